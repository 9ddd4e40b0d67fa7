//! Level Zero. Its calls are seen through the loader's tracing layer: we stand in front of the two
//! init functions only to learn when to register there.
//!
//! Initialising it ourselves at start-up would open the GPU in every shell of a run, choose the
//! program's loader for it, and freeze variables such as `ZE_AFFINITY_MASK` before it sets them.

use crate::hook::{Hook, Via};
use crate::system::Address;
use debugcaps::backend::warn;
use debugcaps_trace::journal::host::unnoticed;
use std::cell::Cell;

const UNINITIALIZED: u32 = 0x7800_0001;

static INIT: Hook = Hook::new("zeInit", init as _);
static INIT_DRIVERS: Hook = Hook::new("zeInitDrivers", init_drivers as _);

extern "C-unwind" fn init(flags: u32, via: Via) -> u32 {
    initialise(&INIT, [flags as usize, 0, 0], via)
}

extern "C-unwind" fn init_drivers(count: usize, drivers: usize, about: usize, via: Via) -> u32 {
    initialise(&INIT_DRIVERS, [count, drivers, about], via)
}

fn initialise(hook: &Hook, [a, b, c]: [usize; 3], via: Via) -> u32 {
    thread_local!(static DEPTH: Cell<u32> = const { Cell::new(0) });
    type Theirs = extern "C-unwind" fn(usize, usize, usize, Via) -> u32;
    // SAFETY: on our two architectures, a function ignores words past its own arguments.
    let theirs = unsafe { std::mem::transmute::<Address, Theirs>(via.theirs()) };
    // Neither the loader nor our own attaching can register from inside an init call.
    let depth = DEPTH.replace(DEPTH.get() + 1);
    let result = theirs(a, b, c, via);
    if depth == 0 {
        unnoticed(|| attach(hook.name, result));
    }
    DEPTH.set(depth);
    result
}

fn attach(function: &str, result: u32) {
    match (result == 0).then(debugcaps::l0::attach) {
        Some(Ok(())) => {}
        Some(Err(error)) => warn(format_args!("Level Zero is not traced: {error}")),
        None => {
            let meaning =
                if result == UNINITIALIZED { " (ZE_RESULT_ERROR_UNINITIALIZED)" } else { "" };
            warn(format_args!(
                "the program's {function} failed with {result:#x}{meaning}. Check that a Level Zero \
                 driver is installed, and that you may open its device"
            ));
        }
    }
}

pub(crate) fn hook(name: &str) -> Option<&'static Hook> {
    [&INIT, &INIT_DRIVERS].into_iter().find(|hook| hook.name == name)
}
