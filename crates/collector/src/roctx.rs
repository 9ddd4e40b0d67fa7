//! roctx, AMD's markers. Each call is also passed on to the real library if there is one, so that
//! a profiler in the same process still sees it.

use crate::choice::is_collected;
use crate::domain::{self, ROCTX};
use crate::hook::{Address, Hook, own_handle};
use crate::shared::{self, Started};
use crate::text::{Foreign, Narrow};
use crate::{sparselt, stacks};
use debugcaps::{AsyncRange, Range, backend};
use debugcaps_core::__private::guest;
use debugcaps_interfaces::Interface;
use debugcaps_trace::journal::host::keeping_errno;
use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::sync::atomic::{AtomicBool, Ordering};

static MARK: Hook = Hook::new("roctxMarkA\0", roctxMarkA as _);
static PUSH: Hook = Hook::new("roctxRangePushA\0", roctxRangePushA as _);
static POP: Hook = Hook::new("roctxRangePop\0", roctxRangePop as _);
static START: Hook = Hook::new("roctxRangeStartA\0", roctxRangeStartA as _);
static STOP: Hook = Hook::new("roctxRangeStop\0", roctxRangeStop as _);
static HOOKS: [&Hook; 5] = [&MARK, &PUSH, &POP, &START, &STOP];

thread_local!(static IS_FORWARDING: Cell<bool> = const { Cell::new(false) });

/// Calls the real library's `$hook`, whose type in roctx.h is `$type`.
macro_rules! forward {
    ($hook:ident as $type:ty $(, $argument:ident)?) => {
        forward(&$hook, |theirs| {
            // SAFETY: it was found by the name that has this type.
            let theirs = unsafe { std::mem::transmute::<Address, $type>(theirs) };
            theirs($($argument)?)
        })
    };
}

#[inline]
fn forward<T>(hook: &Hook, call: impl FnOnce(Address) -> T) -> Option<T> {
    static HAS_SEARCHED: AtomicBool = AtomicBool::new(false);
    if !HAS_SEARCHED.load(Ordering::Acquire) {
        for hook in HOOKS {
            hook.search();
        }
        HAS_SEARCHED.store(true, Ordering::Release);
    }
    let theirs = hook.theirs().filter(|_| !IS_FORWARDING.replace(true))?;
    let result = call(theirs.as_ptr());
    IS_FORWARDING.set(false);
    Some(result)
}

/// A library that only wraps another one calls us again, and that call is not a second event.
#[inline]
fn is_recorded() -> bool {
    is_collected(Interface::Roctx) && !IS_FORWARDING.get()
}

#[unsafe(no_mangle)]
extern "C" fn roctxMarkA(message: Narrow) {
    forward!(MARK as extern "C" fn(Narrow), message);
    if is_recorded() {
        keeping_errno(|| backend::mark(&ROCTX.plain, Some(&message.name()), &[]));
    }
}

#[unsafe(no_mangle)]
extern "C" fn roctxRangePushA(message: Narrow) -> c_int {
    let theirs = forward!(PUSH as extern "C" fn(Narrow) -> c_int, message);
    if !is_recorded() {
        return theirs.unwrap_or(0);
    }
    let name = message.name();
    stacks::push(&ROCTX, 0, || match sparselt::is_marker_of_current_call(&name) {
        true => Range::default(),
        false => backend::range(&ROCTX.plain, Some(&name), &[]),
    })
}

#[unsafe(no_mangle)]
extern "C" fn roctxRangePop() -> c_int {
    let ours = is_recorded().then(|| stacks::pop(&ROCTX));
    ours.or(forward!(POP as extern "C" fn() -> c_int)).unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn roctxRangeStartA(message: Narrow) -> u64 {
    let their_id = forward!(START as extern "C" fn(Narrow) -> u64, message).unwrap_or(0);
    keeping_errno(|| {
        let range = match is_recorded() {
            true => backend::async_range(&ROCTX.plain, Some(&message.name()), &[]),
            false => AsyncRange::default(),
        };
        shared::start(Started { _range: range, their_id })
    })
}

#[unsafe(no_mangle)]
extern "C" fn roctxRangeStop(id: u64) {
    if let Some(their_id) = keeping_errno(|| shared::stop(id).map(|started| started.their_id)) {
        forward!(STOP as extern "C" fn(u64), their_id);
    }
}

/// Whether `path` names either generation of the library, and its markers are collected.
pub(crate) fn is_wanted_library(path: &CStr) -> bool {
    let file = path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    (file.starts_with(b"libroctx64.so") || file.starts_with(b"librocprofiler-sdk-roctx.so"))
        && is_collected(Interface::Roctx)
}

pub(crate) fn hook(name: &CStr) -> Option<&'static Hook> {
    HOOKS.into_iter().find(|hook| hook.name == name)
}

/// What `dlsym` should say of `name`, given what it `found` through `handle`.
pub(crate) fn look_up(name: &CStr, found: Address, handle: Address) -> Option<Address> {
    let Some(hook) = hook(name) else {
        return stand_in(name).filter(|_| handle == own_handle());
    };
    if found.is_null() {
        return None;
    }
    if !is_collected(Interface::Roctx) {
        return (found == hook.ours)
            .then(|| hook.search().map_or(std::ptr::null_mut(), |it| it.as_ptr()));
    }
    if found != hook.ours {
        hook.adopt(found);
    }
    Some(hook.ours)
}

/// The rest of the library, for a program that has opened us in its place.
fn stand_in(name: &CStr) -> Option<Address> {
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
    Some(match name.to_bytes() {
        b"roctx_version_major" => returns::<4> as Address,
        b"roctx_version_minor" => returns::<1> as Address,
        b"roctxNameOsThread" => name_thread as Address,
        b"roctxGetThreadId" => thread_id as Address,
        b"roctxRegisterTracerCallback"
        | b"roctxProfilerPause"
        | b"roctxProfilerResume"
        | b"roctxNameHipDevice"
        | b"roctxNameHipStream"
        | b"roctxNameHsaAgent" => returns::<0> as Address,
        _ => return None,
    })
}
