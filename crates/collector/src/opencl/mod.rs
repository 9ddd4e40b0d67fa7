//! OpenCL, as a layer of its loader. Each call is a slice, and each command a slice of its queue.
//!
//! The driver times a command only if its queue has profiling, and tells only through its event. So
//! we add both where the program has not, and hide that from its queries.

mod builds;
mod call;
mod commands;
mod driver;
mod errors;
mod functions;
mod queues;

use crate::loader::Address;
use crate::{Interface, is_collected};
use debugcaps::backend::{Site, warn};
use debugcaps_interfaces::COPY_OF;
use driver::{Driver, SLOTS};
use std::ffi::{CString, c_void};
use std::os::unix::ffi::OsStringExt;
use std::sync::Once;

const CATEGORY: &str = "debugcaps_opencl";
/// A process may have the system's loader and those that its packages bring, each with its own table.
const MAX_LOADERS: usize = 3;
const INVALID_VALUE: i32 = -30;

struct Function {
    slot: usize,
    site: Site,
    outcome: call::Outcome,
    job: call::Job,
}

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

/// Debian's loader cuts the list of layers at its first colon, in the environment itself. That is
/// after ours, so the program's children would lose the user's layer.
fn mend_the_list() {
    static MENDED: Once = Once::new();
    MENDED.call_once(|| {
        let [now, whole] = ["", COPY_OF].map(|it| {
            std::env::var_os(format!("{it}OPENCL_LAYERS")).unwrap_or_default().into_vec()
        });
        let is_cut =
            !now.is_empty() && whole.strip_prefix(&*now).is_some_and(|rest| rest.starts_with(b":"));
        if let (true, Ok(whole)) = (is_cut, CString::new(whole)) {
            // SAFETY: for a variable that exists, glibc only replaces one pointer and frees nothing.
            unsafe { libc::setenv(c"OPENCL_LAYERS".as_ptr(), whole.as_ptr(), 1) };
        }
    });
}
