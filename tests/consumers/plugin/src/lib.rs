//! A Rust library for a C program.

use std::ffi::{c_char, CStr};
use unused as _;

/// # Safety
///
/// `name` is a C string.
#[no_mangle]
pub unsafe extern "C" fn plugin_work(name: *const c_char) {
    debugcaps::init();
    let _work = debugcaps::range!(library::MARKERS, CStr::from_ptr(name).to_string_lossy());
}
