//! CUDA, through CUPTI. The driver calls us as it starts, because of `CUDA_INJECTION64_PATH`.
//!
//! Calls are recorded as they happen, on their own threads, so that a hang shows the last one. What
//! the device did arrives later, in buffers of records, and is joined to its call by a correlation id.

mod buffers;
mod calls;
mod cupti;
mod ending;
mod fetcher;
mod launches;
mod records;
mod search;
mod session;

pub(crate) use ending::hook;
pub(crate) use fetcher::process_exits_at_once;

use crate::choice::is_collected;
use cupti::Subscriber;
use debugcaps::backend::warn;
use debugcaps_core::__private::guest;
use debugcaps_interfaces::Interface;
use debugcaps_trace::journal::host::unnoticed;
use session::{CUPTI, Stage};
use std::ffi::c_int;
use std::sync::Once;

#[unsafe(no_mangle)]
extern "C" fn InitializeInjection() -> c_int {
    static ONCE: Once = Once::new();
    if is_collected(Interface::Cuda) {
        let attempt =
            || start().unwrap_or_else(|why| warn(format_args!("CUDA is not recorded: {why}")));
        ONCE.call_once(|| unnoticed(attempt));
    }
    1
}

fn start() -> Result<(), String> {
    unsafe extern "C" {
        safe fn at_quick_exit(handler: extern "C" fn()) -> c_int;
    }
    // Outside our lock, since it takes the dynamic loader's.
    let cupti = search::open()?;
    let cupti = CUPTI.get_or_init(|| cupti);
    let begin = |stage: &mut Stage| match stage {
        Stage::NotStarted => take(cupti).map(|subscriber| *stage = Stage::Running(subscriber)),
        _ => Err("the program's own profiler has CUPTI, which serves only one".into()),
    };
    session::with_stage(begin).transpose()?;
    // Handlers run in reverse, so the recorder's must be there first.
    guest::watch_exit();
    at_quick_exit(process_exits_at_once);
    // SAFETY: it is a plain function, and we are never unloaded. It runs before CUDA's own handlers.
    unsafe { libc::atexit(ending::at_exit) };
    fetcher::start();
    Ok(())
}

fn take(cupti: &cupti::Cupti) -> Result<Subscriber, String> {
    // First, since this is what fails if another profiler is there, and nothing has changed yet.
    let subscriber = cupti.subscribe(calls::on_call)?;
    // No kernel may be older than the clock's first reading.
    records::now();
    cupti
        .record(&records::KINDS, records::now, buffers::request, buffers::complete)
        .inspect_err(|_| cupti.unsubscribe(subscriber))?;
    calls::enable(cupti, subscriber);
    Ok(subscriber)
}
