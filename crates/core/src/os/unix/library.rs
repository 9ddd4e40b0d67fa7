//! Keeping a shared library loaded, without disturbing the `dlerror` that its host has yet to read.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_UNLOADING: AtomicBool = AtomicBool::new(false);

/// Says that destructors are running, so that it is too late to stay.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub(crate) fn began_unloading() {
    IS_UNLOADING.store(true, Relaxed);
}

/// Keeps this code loaded until the process ends. Returns false if it is too late for that.
pub(crate) fn stay_loaded() -> bool {
    static IS_PINNED: AtomicBool = AtomicBool::new(false);
    let is_in_time = !IS_UNLOADING.load(Relaxed);
    if is_in_time && !IS_PINNED.swap(true, Relaxed) {
        pin(stay_loaded as *mut c_void);
    }
    is_in_time || IS_PINNED.load(Relaxed)
}

/// Keeps the library that holds `address` loaded until the process ends.
fn pin(address: *mut c_void) {
    cfg_if::cfg_if! {
        if #[cfg(all(target_os = "linux", target_env = "gnu"))] {
            type Destructor = extern "C" fn(*mut c_void);
            unsafe extern "C" {
                fn __cxa_thread_atexit_impl(run: Destructor, on: *mut c_void, of: *mut c_void) -> libc::c_int;
            }
            // SAFETY: the call takes no pointer.
            let program = library_of(unsafe { libc::getauxval(libc::AT_PHDR) } as _);
            if library_of(address).is_some_and(|it| Some(it.dli_fbase) != program.map(|it| it.dli_fbase)) {
                // glibc keeps a library that has a thread's destructor waiting, and by the time
                // that runs, nobody will ask for this thread's `dlerror`.
                // SAFETY: the destructor is a plain function, and the address is only looked up.
                unsafe { __cxa_thread_atexit_impl(open_for_good, address, address) };
            }
        } else if #[cfg(target_env = "musl")] {
            // It never unloads a library.
            let _ = (address, open_for_good);
        } else {
            open_for_good(address);
        }
    }
}

extern "C" fn open_for_good(address: *mut c_void) {
    let Some(library) = library_of(address) else { return };
    let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
    // SAFETY: the name lives as long as its library, and `RTLD_NOLOAD` runs no code.
    unsafe {
        if libc::dlopen(library.dli_fname, flags).is_null() {
            libc::dlerror();
        }
    }
}

fn library_of(address: *mut c_void) -> Option<libc::Dl_info> {
    let mut library = MaybeUninit::zeroed();
    // SAFETY: the address is only looked up, and `dladdr` fills the structure when it succeeds.
    unsafe { (libc::dladdr(address, library.as_mut_ptr()) != 0).then(|| library.assume_init()) }
}
