//! The end of our use of CUPTI: at the exit, or when the program's own profiler wants it.
//!
//! CUPTI serves one profiler. So we stand in front of the calls by which another would begin, and
//! have left before the first of them arrives.

use super::launches::{self, Fate};
use super::session::{self, CATEGORY, CUPTI, Stage};
use super::{buffers, records};
use crate::hook::{Hook, Via};
use crate::system::Address;
use debugcaps::Value;
use debugcaps::backend::{self, Site, warn};
use debugcaps_trace::journal::host::unnoticed;
use debugcaps_trace::schema::event;

/// None takes more than four arguments.
static HOOKS: [Hook; 12] = [
    Hook::new("cuptiSubscribe", make_way as _),
    Hook::new("cuptiSubscribe_v2", make_way as _),
    Hook::new("cuptiActivityRegisterCallbacks", make_way as _),
    Hook::new("cuptiActivityRegisterCallbacks_v2", make_way as _),
    Hook::new("cuptiActivityRegisterTimestampCallback", make_way as _),
    Hook::new("cuptiActivityEnable", make_way as _),
    Hook::new("cuptiActivityEnableContext", make_way as _),
    Hook::new("cuptiActivityEnableAndDump", make_way as _),
    Hook::new("cuptiActivityEnableHWTrace", make_way as _),
    Hook::new("cuptiActivityDisable", make_way as _),
    Hook::new("cuptiActivityDisableContext", make_way as _),
    Hook::new("cuptiFinalize", make_way as _),
];

/// From the launch with that id on, a kernel with no record may well have run.
static STOPPED: Site = Site::new(CATEGORY, event::KERNELS_STOPPED, &["reason", "from_correlation"]);

pub(crate) fn hook(name: &str) -> Option<&'static Hook> {
    HOOKS.iter().find(|hook| hook.name == name)
}

extern "C" fn make_way(a: usize, b: usize, c: usize, d: usize, via: Via) -> u32 {
    unnoticed(|| {
        end(Cause::AnotherProfiler, || {
            let reason = "the program's own profiler took CUPTI";
            warn(format_args!("CUDA is not recorded from here on: {reason}"));
            note_stop(reason, &launches::no_further_than(Fate::Running));
        });
    });
    type Theirs = extern "C" fn(usize, usize, usize, usize, Via) -> u32;
    // SAFETY: on our two architectures, a function ignores words past its own arguments.
    let theirs = unsafe { std::mem::transmute::<Address, Theirs>(via.theirs()) };
    theirs(a, b, c, d, via)
}

pub(super) extern "C" fn at_exit() {
    unnoticed(|| {
        end(Cause::Exit, || {
            let unseen = launches::no_further_than(Fate::Unseen);
            if !unseen.is_empty() {
                let reason = "CUPTI dropped records, or gave them to another profiler";
                let count = unseen.len();
                warn(format_args!("{count} of the CUDA launches got no record: {reason}"));
                note_stop(reason, &unseen);
            }
        });
    });
}

#[derive(PartialEq)]
enum Cause {
    Exit,
    AnotherProfiler,
}

/// Takes all records, and then runs `conclude`, if CUPTI was ours.
fn end(cause: Cause, conclude: impl FnOnce()) {
    session::with_stage(|stage| {
        let (Stage::Running(subscriber), Some(cupti)) =
            (std::mem::replace(stage, Stage::Over), CUPTI.get())
        else {
            return;
        };
        if cause == Cause::AnotherProfiler {
            cupti.unsubscribe(subscriber);
            cupti.stop_recording(&records::KINDS);
        }
        cupti.flush(true);
        buffers::warn_of_dropped();
        conclude();
    });
}

fn note_stop(reason: &str, unrecorded: &[u32]) {
    let first = unrecorded.iter().min().map_or(Value::Absent, |id| Value::Unsigned((*id).into()));
    backend::mark(&STOPPED, None, &[Value::Text(reason), first]);
}
