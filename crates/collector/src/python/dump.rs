//! `--dump`: each of PyTorch's steps is an inference of the `gpu` backend, which writes the files.

use super::tensor::{Passed, slice};
use crate::text::{Foreign, Narrow};
use debugcaps::gpu::{self, Network, Step};
use debugcaps_core::__private::guest::PerProcess;
use debugcaps_core::__private::launcher;
use debugcaps_interfaces::python::DUMP;
use std::path::PathBuf;

gpu::switches! {
    /// The tool sets these from the options of `--dump`.
    static SWITCHES = prefix("DCAPS_TORCH_"), feature("dump"), lazy();
}

#[derive(Default)]
struct Dump {
    network: Option<Network>,
    /// Present while a step is being dumped.
    step: Option<Step>,
}

/// A forked child leaves its parent's step to the parent.
static STATE: PerProcess<Dump> = PerProcess::new(|parents| {
    std::mem::forget(std::mem::take(parents));
    Dump::default()
});

/// Begins the next step, and returns whether it is one to dump. A negative `rank` is not known.
#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_dump_step(model: Narrow, rank: i64) -> bool {
    let mut dump = STATE.lock();
    dump.step = None;
    let network = dump.network.get_or_insert_with(|| {
        choose_folder(u64::try_from(rank).ok().or_else(|| launcher::rank_of(std::process::id())));
        SWITCHES.network(model.name())
    });
    dump.step = Some(network.step()).filter(Step::reads_tensors);
    dump.step.is_some()
}

fn choose_folder(rank: Option<u64>) {
    let mut folder = PathBuf::from(std::env::var_os(DUMP).unwrap_or_default());
    folder.extend(rank.map(|rank| format!("rank{rank}")));
    // SAFETY: this is what `os.environ` does, under the same GIL. The tool has set the variable, so
    // the C library only replaces a pointer, and frees nothing that another thread may be reading.
    unsafe { std::env::set_var(SWITCHES.dump_path.variable(), folder) };
}

#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_dump_input(name: Narrow, tensor: &Passed) {
    if let Some(step) = &STATE.lock().step {
        step.input(&name.name(), tensor.view());
    }
}

#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_dump_output(name: Narrow, tensor: &Passed) {
    if let Some(step) = &STATE.lock().step {
        step.output(&name.name(), tensor.view());
    }
}

/// A module that has ended. So an inner one comes before the one around it, as their outputs do.
///
/// # Safety
///
/// `outputs` must point to `count` tensors.
#[unsafe(no_mangle)]
unsafe extern "C" fn debugcaps_python_dump_layer(
    class: Narrow,
    name: Narrow,
    outputs: *const Passed,
    count: usize,
) {
    // SAFETY: the caller promises it.
    let outputs = unsafe { slice(outputs, count) };
    if let Some(step) = &STATE.lock().step {
        step.layer(&class.name(), &name.name(), []).finish(outputs.iter().map(Passed::view));
    }
}

#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_end_dump() {
    STATE.lock().step = None;
}
