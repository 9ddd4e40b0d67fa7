//! Level Zero. Its calls are seen through the loader's tracing layer: we stand in front of the two
//! init functions only to learn when to register there.
//!
//! Initialising it ourselves at start-up would open the GPU in every shell of a run, choose the
//! program's loader for it, and freeze variables such as `ZE_AFFINITY_MASK` before it sets them.

use crate::choice::is_collected;
use crate::hook::{Address, Hook};
use debugcaps::backend::warn;
use debugcaps_interfaces::Interface;
use debugcaps_trace::journal::host::unnoticed;
use std::cell::Cell;
use std::ffi::CStr;

const UNINITIALIZED: u32 = 0x7800_0001;

static INIT: Hook = Hook::new("zeInit\0", zeInit as _);
static INIT_DRIVERS: Hook = Hook::new("zeInitDrivers\0", zeInitDrivers as _);

#[unsafe(no_mangle)]
extern "C-unwind" fn zeInit(flags: u32) -> u32 {
    initialise(&INIT, flags as usize, 0, 0)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zeInitDrivers(count: usize, drivers: usize, descriptor: usize) -> u32 {
    initialise(&INIT_DRIVERS, count, drivers, descriptor)
}

fn initialise(hook: &Hook, a: usize, b: usize, c: usize) -> u32 {
    thread_local!(static DEPTH: Cell<u32> = const { Cell::new(0) });
    type Theirs = extern "C-unwind" fn(usize, usize, usize) -> u32;
    let Some(theirs) = hook.theirs().or_else(|| hook.search()) else { return UNINITIALIZED };
    // SAFETY: on our two architectures, a function ignores words past its own arguments.
    let theirs = unsafe { std::mem::transmute::<Address, Theirs>(theirs.as_ptr()) };
    // Neither the loader nor our own attaching can register from inside an init call.
    let depth = DEPTH.replace(DEPTH.get() + 1);
    let result = theirs(a, b, c);
    if depth == 0 && is_collected(Interface::L0) {
        unnoticed(|| attach(hook.name, result));
    }
    DEPTH.set(depth);
    result
}

fn attach(function: &CStr, result: u32) {
    let function = function.to_string_lossy();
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

pub(crate) fn hook(name: &CStr) -> Option<&'static Hook> {
    [&INIT, &INIT_DRIVERS].into_iter().find(|hook| hook.name == name)
}

/// What `dlsym` should say of `name`, given what it `found`.
pub(crate) fn look_up(name: &CStr, found: Address) -> Option<Address> {
    hook(name)?.stand_in_for(found, Interface::L0)
}
