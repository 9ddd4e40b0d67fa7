//! Variables that outlast a `clearenv`.
#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr, OsString, c_char};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicPtr, Ordering};

/// Copies of `NAME=value`, and then nulls.
static KEPT: [AtomicPtr<c_char>; 64] = [const { AtomicPtr::new(std::ptr::null_mut()) }; 64];

/// The variable's value, or if it has been removed, the one that [`keep_variables`] saw.
pub(crate) fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).or_else(|| {
        let entries = KEPT.iter().map(|entry| entry.load(Ordering::Acquire));
        entries.take_while(|entry| !entry.is_null()).find_map(|entry| {
            // SAFETY: an entry is a C string that is never freed.
            let entry = unsafe { CStr::from_ptr(entry) }.to_bytes();
            Some(OsStr::from_bytes(entry.strip_prefix(name.as_bytes())?.strip_prefix(b"=")?).into())
        })
    })
}

/// For a constructor. It keeps clear of Rust's allocator, which may itself hold a marker.
pub(crate) fn keep_variables(is_wanted: fn(&[u8]) -> bool) {
    let (mut entry, mut slots) = (environment(), KEPT.iter());
    // SAFETY: the environment is null, or a list of C strings that ends in a null.
    unsafe {
        while !entry.is_null() && !(*entry).is_null() {
            let name = CStr::from_ptr(*entry).to_bytes().split(|&byte| byte == b'=').next();
            if let Some(slot) = name.filter(|name| is_wanted(name)).and_then(|_| slots.next()) {
                slot.store(libc::strdup(*entry), Ordering::Release);
            }
            entry = entry.add(1);
        }
    }
}

fn environment() -> *const *const c_char {
    cfg_if::cfg_if! {
        if #[cfg(target_vendor = "apple")] {
            // SAFETY: the call gives the address of the C library's own pointer.
            unsafe { (*libc::_NSGetEnviron()).cast_const().cast() }
        } else {
            unsafe extern "C" {
                static mut environ: *const *const c_char;
            }
            // SAFETY: only the pointer is read.
            unsafe { environ }
        }
    }
}
