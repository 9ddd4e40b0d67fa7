//! OpenCL, as a layer of its loader. Each call is a slice, and each command a slice of its queue.
//!
//! The driver times a command only if its queue has profiling, and tells only through its event. So
//! we add both where the program has not, and hide that from its queries.

mod builds;
mod call;
mod commands;
mod driver;
mod environment;
mod errors;
mod functions;
mod queues;

use crate::choice::is_collected;
use crate::system::Address;
use debugcaps::backend::warn;
use debugcaps_interfaces::Interface;
use driver::{Driver, INVALID_VALUE, MAX_LOADERS, SLOTS};
use std::ffi::c_void;

#[unsafe(no_mangle)]
extern "C" fn clGetLayerInfo(
    name: u32,
    room: usize,
    out: *mut c_void,
    size: Option<&mut usize>,
) -> i32 {
    let answer: &[u8] = match name {
        0x4240 => &100_u32.to_ne_bytes(),
        0x4241 => b"debugcaps\0",
        _ => return INVALID_VALUE,
    };
    // SAFETY: the loader has that much room.
    unsafe { driver::answer(answer, room, out, size) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayer(
    count: u32,
    next: *const Address,
    our_count: &mut u32,
    ours: &mut *const Address,
) -> i32 {
    // SAFETY: the loader passes a table of that many slots.
    let next = unsafe { std::slice::from_raw_parts(next, SLOTS.min(count as usize)) };
    // A slot that is left null passes through.
    let table = Box::leak(Box::new([std::ptr::null_mut(); SLOTS]));
    (*our_count, *ours) = (next.len() as u32, table.as_ptr());
    if !is_collected(Interface::OpenCl) {
        return 0;
    }
    let Some(loader) = Driver::add(next) else {
        warn(format_args!(
            "the program has more than {MAX_LOADERS} OpenCL loaders, and the last is not recorded"
        ));
        return 0;
    };
    for (slot, entries) in
        functions::all().filter(|(slot, _)| next.get(*slot).is_some_and(|it| !it.is_null()))
    {
        table[slot] = entries[loader];
    }
    0
}

/// Newer loaders pass over a layer that lacks this.
#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayerWithProperties(
    count: u32,
    next: *const Address,
    our_count: &mut u32,
    ours: &mut *const Address,
    _: *const c_void,
) -> i32 {
    // SAFETY: these are the same arguments.
    unsafe { clInitLayer(count, next, our_count, ours) }
}
