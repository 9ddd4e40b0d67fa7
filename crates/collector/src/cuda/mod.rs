//! CUDA, through CUPTI. The driver calls us as it starts, because of `CUDA_INJECTION64_PATH`.
//!
//! Calls are recorded as they happen, on their own threads, so that a hang shows the last one. What
//! the device did arrives later, in buffers of records, and is joined to its call by a correlation id.

mod calls;
mod cupti;
mod launches;
mod records;
mod search;
mod session;

use crate::choice::is_collected;
use debugcaps::backend::warn;
use debugcaps_core::__private::guest;
use debugcaps_interfaces::Interface;
use debugcaps_trace::journal::host::{lock, unnoticed};
use session::{IS_OVER, STARTED, flush};
use std::ffi::c_int;
use std::sync::Once;
use std::time::Duration;

/// A crash loses the records of at most this long, and any that share a buffer with a running kernel.
const FLUSH_EVERY: Duration = Duration::from_millis(100);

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
    let cupti = search::open()?;
    // First, since this is what fails if another profiler is there, and nothing has changed yet.
    let subscriber = cupti.subscribe(calls::on_call)?;
    let (cupti, _) = STARTED.get_or_init(|| (cupti, std::process::id()));
    records::enable(cupti).inspect_err(|_| cupti.unsubscribe(subscriber))?;
    calls::enable(cupti, subscriber);
    // SAFETY: it is a plain function, and we are never unloaded. It runs before CUDA's own handlers.
    unsafe { libc::atexit(at_exit) };
    let flush_often = || {
        std::thread::sleep(FLUSH_EVERY);
        while flush(false) {
            std::thread::sleep(FLUSH_EVERY);
        }
    };
    if let Err(error) = guest::spawn_deaf("dcaps-cupti", flush_often) {
        warn(format_args!(
            "a crash will lose CUDA's kernels, as no thread can fetch them: {error}"
        ));
    }
    Ok(())
}

extern "C" fn at_exit() {
    if STARTED.get().is_some_and(|(_, pid)| *pid == std::process::id()) {
        unnoticed(|| {
            flush(true);
            *lock(&IS_OVER) = true;
            launches::warn_of_missing();
            records::warn_of_dropped();
        });
    }
}
