//! The folders in which `dlopen` looks, which depend on who calls it.

use crate::system::Address;
use std::ffi::{CStr, OsStr, c_char, c_int, c_uint};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;

const RTLD_DL_LINKMAP: c_int = 2;

/// The start of `Dl_serinfo`. The folders follow it, and then their names.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Header {
    size: usize,
    count: c_uint,
}

/// `Dl_serpath`.
#[repr(C)]
struct Folder {
    name: *const c_char,
    flags: c_uint,
}

/// Whether the code at `caller` may find `library` by its own `RUNPATH` or `$ORIGIN`.
pub(crate) fn is_within_reach(library: &CStr, caller: Address) -> bool {
    if library.to_bytes().contains(&b'/') {
        return library.to_bytes().contains(&b'$');
    }
    let (mut about, mut handle) = (MaybeUninit::uninit(), ptr::null_mut());
    let mut header = Header::default();
    // SAFETY: a link map is a handle. The loader fills as many bytes as it has asked for, with
    // `count` folders whose names are C strings.
    unsafe {
        if libc::dladdr1(caller, about.as_mut_ptr(), &mut handle, RTLD_DL_LINKMAP) == 0
            || libc::dlinfo(handle, libc::RTLD_DI_SERINFOSIZE, (&raw mut header).cast()) != 0
        {
            return false;
        }
        let mut answer = vec![header; 1 + header.size / size_of::<Header>()];
        let answer = answer.as_mut_ptr();
        libc::dlinfo(handle, libc::RTLD_DI_SERINFO, answer.cast()) == 0
            && std::slice::from_raw_parts(answer.add(1).cast::<Folder>(), header.count as usize)
                .iter()
                .any(|folder| path(CStr::from_ptr(folder.name)).join(path(library)).exists())
    }
}

fn path(text: &CStr) -> &Path {
    OsStr::from_bytes(text.to_bytes()).as_ref()
}
