//! roctx, AMD's markers. Each call is passed on to the real library, and returns what that does.

use crate::domain::{self, ROCTX};
use crate::hook::{Hook, Via};
use crate::shared::{self, Started};
use crate::system::Address;
use crate::text::{Foreign, Narrow};
use crate::{sparselt, stacks};
use debugcaps::{Range, backend};
use debugcaps_core::__private::guest;
use debugcaps_trace::journal::host::keeping_errno;
use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

static HOOKS: [Hook; 5] = [
    Hook::new("roctxMarkA", mark as _),
    Hook::new("roctxRangePushA", push as _),
    Hook::new("roctxRangePop", pop as _),
    Hook::new("roctxRangeStartA", start as _),
    Hook::new("roctxRangeStop", stop as _),
];

thread_local! {
    /// While this thread is inside one of our functions, the address of that call's message, or 0.
    static INSIDE: Cell<Option<usize>> = const { Cell::new(None) };
}

/// Calls the real library's function, whose result and arguments these are. `None` if there is none.
macro_rules! forward {
    ($via:ident -> $result:ty $(, $argument:ident: $type:ty)?) => {{
        type Theirs = Option<extern "C" fn($($type,)? Via) -> $result>;
        // SAFETY: it was found by the name that has this type in roctx.h.
        let theirs = unsafe { std::mem::transmute::<Address, Theirs>($via.theirs()) };
        theirs.map(|theirs| theirs($($argument,)? $via))
    }};
}

/// Runs `call`, and tells it whether to record. Inside another call it must not: it comes from a
/// library that only wraps another, and so repeats the `message`, or from a signal handler.
#[inline(always)]
fn outermost<T>(message: Option<Narrow>, call: impl FnOnce(bool) -> T) -> T {
    let address = message.map(Narrow::address);
    let outer = INSIDE.replace(Some(address.unwrap_or(0)));
    if outer.is_some() && address.is_some() && outer != address {
        guest::count_dropped();
    }
    let result = call(outer.is_none());
    INSIDE.set(outer);
    result
}

extern "C" fn mark(message: Narrow, via: Via) {
    outermost(Some(message), |is_recorded| {
        forward!(via -> (), message: Narrow);
        if is_recorded {
            keeping_errno(|| backend::mark(&ROCTX.plain, Some(&message.name()), &[]));
        }
    });
}

extern "C" fn push(message: Narrow, via: Via) -> c_int {
    outermost(Some(message), |is_recorded| {
        let theirs = forward!(via -> c_int, message: Narrow);
        let ours = is_recorded.then(|| {
            let name = message.name();
            stacks::push(&ROCTX, 0, || match sparselt::is_marker_of_current_call(&name) {
                true => Range::default(),
                false => backend::range(&ROCTX.plain, Some(&name), &[]),
            })
        });
        theirs.or(ours).unwrap_or(0)
    })
}

extern "C" fn pop(via: Via) -> c_int {
    outermost(None, |is_recorded| {
        let ours = is_recorded.then(|| stacks::pop(&ROCTX));
        forward!(via -> c_int).or(ours).unwrap_or(0)
    })
}

extern "C" fn start(message: Narrow, via: Via) -> u64 {
    static LAST_ID: AtomicU64 = AtomicU64::new(0);
    outermost(Some(message), |is_recorded| {
        let id = forward!(via -> u64, message: Narrow);
        let id = id.unwrap_or_else(|| LAST_ID.fetch_add(1, Relaxed) + 1);
        if is_recorded {
            keeping_errno(|| {
                let range = backend::async_range(&ROCTX.plain, Some(&message.name()), &[]);
                shared::start(id, Started { _range: range, function: via.theirs() as usize });
            });
        }
        id
    })
}

extern "C" fn stop(id: u64, via: Via) {
    outermost(None, |is_recorded| {
        forward!(via -> (), id: u64);
        if is_recorded {
            keeping_errno(|| drop(shared::stop(id, via.theirs() as usize)));
        }
    });
}

/// Whether `path` names either generation of the library.
pub(crate) fn is_library(path: &CStr) -> bool {
    let file = path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    file.starts_with(b"libroctx64.so") || file.starts_with(b"librocprofiler-sdk-roctx.so")
}

pub(crate) fn hook(name: &str) -> Option<&'static Hook> {
    HOOKS.iter().find(|hook| hook.name == name)
}

/// The rest of the library, for a program that has opened us in its place.
pub(crate) fn stand_in(name: &str) -> Option<Address> {
    extern "C" fn returns<const VALUE: u32>() -> u32 {
        VALUE
    }
    extern "C" fn name_thread(name: Narrow) -> c_int {
        domain::name_thread(&name.name(), None);
        0
    }
    extern "C" fn thread_id(id: Option<&mut u64>) -> c_int {
        id.into_iter().for_each(|id| *id = guest::thread_id());
        0
    }
    Some(match name {
        "roctx_version_major" => returns::<4> as Address,
        "roctx_version_minor" => returns::<1> as Address,
        "roctxNameOsThread" => name_thread as Address,
        "roctxGetThreadId" => thread_id as Address,
        "roctxRegisterTracerCallback"
        | "roctxProfilerPause"
        | "roctxProfilerResume"
        | "roctxNameHipDevice"
        | "roctxNameHipStream"
        | "roctxNameHsaAgent" => returns::<0> as Address,
        _ => return None,
    })
}
