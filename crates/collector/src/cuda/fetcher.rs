//! The thread that fetches CUPTI's records, so that a crash loses only the last of them.

use super::{buffers, ending, session};
use debugcaps::backend::warn;
use debugcaps_core::__private::guest;
use debugcaps_trace::journal::host::{lock, unnoticed};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

/// A crash loses the records of at most twice this long.
const FETCH_EVERY: Duration = Duration::from_millis(100);
/// How long `_exit` waits for the last records. It may have interrupted a thread inside CUPTI.
const PATIENCE: Duration = Duration::from_secs(2);

/// The process in which the thread runs, or 0.
static RUNS_IN: AtomicU32 = AtomicU32::new(0);
static IS_EXITING: AtomicBool = AtomicBool::new(false);
static WAKE: Condvar = Condvar::new();

pub(super) fn start() {
    RUNS_IN.store(std::process::id(), SeqCst);
    if let Err(error) = guest::spawn_deaf("dcaps-cupti", fetch) {
        RUNS_IN.store(0, SeqCst);
        warn(format_args!(
            "a crash will lose CUDA's kernels, as no thread can fetch them: {error}"
        ));
    }
}

fn fetch() {
    let asleep = Mutex::new(());
    loop {
        drop(WAKE.wait_timeout_while(lock(&asleep), FETCH_EVERY, |()| !IS_EXITING.load(SeqCst)));
        if IS_EXITING.load(SeqCst) {
            ending::at_exit();
        }
        let goes_on = session::while_running(|cupti| {
            cupti.flush(false);
            buffers::read_those_at_rest(cupti);
        });
        if !goes_on {
            return RUNS_IN.store(0, SeqCst);
        }
    }
}

/// For `_exit` and `quick_exit`, which may be called in a signal handler: the thread does the work.
pub(crate) extern "C" fn process_exits_at_once() {
    unnoticed(|| {
        let runs_here = || RUNS_IN.load(SeqCst) == std::process::id();
        if !runs_here() {
            return;
        }
        IS_EXITING.store(true, SeqCst);
        let asked = Instant::now();
        while runs_here() && asked.elapsed() < PATIENCE {
            WAKE.notify_one();
            std::thread::sleep(Duration::from_millis(1));
        }
    });
}
