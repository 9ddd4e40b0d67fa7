//! The calls that launch work, wait for it or manage memory, recorded as they happen.
//!
//! A call of the runtime makes calls of the driver. Only the outermost is a slice, and the work may
//! carry the correlation id of any of them.

use super::cupti::{Cupti, Subscriber};
use super::launches::{self, Fate};
use super::session::{self, CATEGORY};
use crate::system::Address;
use crate::text::{Foreign, Narrow};
use debugcaps::backend::{self, Site};
use debugcaps::{Range, Value};
use debugcaps_trace::journal::host::keeping_errno;
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// The driver's and the runtime's.
const DOMAINS: [u32; 2] = [1, 2];
/// Above the id of any function.
const IDS: u32 = 2000;
/// Parts of the names of the calls that launch work, or that can keep the device waiting.
const WANTED: &[&str] = &[
    "Launch",
    "Memcpy",
    "Memset",
    "Synchronize",
    "Malloc",
    "MemAlloc",
    "Free",
    "HostAlloc",
    "HostRegister",
    "MemCreate",
    "MemMap",
    "MemSetAccess",
    "MemUnmap",
    "MemRelease",
    "StreamWaitEvent",
    "BeginCapture",
    "BeginRecapture",
    "EndCapture",
    "GraphInstantiate",
    "ModuleLoad",
    "LibraryLoad",
    "FuncLoad",
    "DeviceReset",
];
const ENTERS: u32 = 0;

static CALL: Site = Site::new(CATEGORY, "call", &["correlation", "command"]);
/// How many streams are being captured into graphs. What is launched there does not run yet.
static CAPTURES: AtomicU32 = AtomicU32::new(0);

/// The start of `CUpti_CallbackData`.
#[repr(C)]
struct Data {
    site: u32,
    function: Narrow,
    parameters: Address,
    result: Option<&'static u32>,
    kernel: Narrow,
    context: Address,
    context_id: u32,
    scratch: Address,
    correlation: u32,
}

struct Outermost {
    range: Range,
    domain: u32,
    correlation: u32,
    launches_work: bool,
}

thread_local! {
    /// It has no destructor, since programs call CUDA from those of other thread-locals.
    static CURRENT: Cell<ManuallyDrop<Option<Outermost>>> = const { Cell::new(ManuallyDrop::new(None)) };
}

pub(super) fn enable(cupti: &Cupti, subscriber: Subscriber) {
    for (domain, id) in DOMAINS.into_iter().flat_map(|domain| (1..IDS).map(move |id| (domain, id)))
    {
        cupti.watch(subscriber, domain, id, |name| {
            WANTED.iter().any(|part| name.contains(part)) && !name.contains("Node")
        });
    }
}

pub(super) unsafe extern "C" fn on_call(_: Address, domain: u32, _: u32, data: Address) {
    if !DOMAINS.contains(&domain) {
        return;
    }
    // SAFETY: these domains pass this structure.
    let data = unsafe { &*data.cast::<Data>() };
    keeping_errno(|| {
        let current = match (ManuallyDrop::into_inner(CURRENT.take()), data.site == ENTERS) {
            (None, true) => Some(enter(domain, data)),
            (Some(outer), true) => {
                if data.correlation != outer.correlation {
                    launches::add(
                        data.correlation,
                        outer.correlation,
                        outer.range.link(),
                        Fate::Over,
                    );
                }
                Some(outer)
            }
            (Some(call), false)
                if (call.domain, call.correlation) == (domain, data.correlation) =>
            {
                leave(call, data);
                None
            }
            // An inner call's exit, or that of the call in which CUDA started us.
            (current, false) => current,
        };
        CURRENT.set(ManuallyDrop::new(current));
    });
}

fn enter(domain: u32, data: &Data) -> Outermost {
    let (function, correlation) = (data.function.name(), data.correlation);
    let is_kernel = function.contains("LaunchKernel")
        || (function.contains("LaunchCooperativeKernel") && !function.contains("MultiDevice"));
    let command = match CAPTURES.load(Relaxed) {
        // Only these calls have a kernel's name, and it is no valid pointer before there is a context.
        0 if is_kernel && data.context.is_null() => Some("kernel".into()),
        0 if is_kernel => Some(launches::names(&data.kernel.name()).short),
        0 if function.contains("GraphLaunch") => Some("graph".into()),
        _ => None,
    };
    if function.contains("DeviceReset") {
        session::while_running(|cupti| cupti.flush(true));
    }
    let values = [
        Value::Unsigned(correlation.into()),
        command.as_deref().map_or(Value::Absent, Value::Text),
    ];
    let range = backend::range(&CALL, Some(&function), &values);
    let launches_work = command.is_some() && range.is_on();
    if range.is_on() && ["Launch", "Memcpy", "Memset"].iter().any(|it| function.contains(it)) {
        let fate = if launches_work { Fate::Unseen } else { Fate::Over };
        launches::add(correlation, correlation, range.link(), fate);
    }
    Outermost { range, domain, correlation, launches_work }
}

fn leave(call: Outermost, data: &Data) {
    let (function, error) = (data.function.name(), data.result.copied().filter(|it| *it != 0));
    if let Some(error) = error {
        call.range.record("error", error);
        if call.launches_work {
            launches::settle(call.correlation, Fate::Over);
        }
    }
    let begins_capture = function.contains("BeginCapture") || function.contains("BeginRecapture");
    if begins_capture && error.is_none() {
        CAPTURES.fetch_add(1, Relaxed);
    } else if function.contains("EndCapture") {
        let _ = CAPTURES.fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1));
    }
}
