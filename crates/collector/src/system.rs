//! The C library's own functions, behind those of ours that have their names.

use libc::{RTLD_LAZY, RTLD_NEXT, RTLD_NOLOAD};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::{MaybeUninit, transmute};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

pub(crate) type Address = *mut c_void;

pub(crate) type Dlsym = unsafe extern "C" fn(Address, *const c_char) -> Address;

pub(crate) type Dlopen = unsafe extern "C" fn(*const c_char, c_int) -> Address;

pub(crate) fn real_dlopen() -> Dlopen {
    static REAL: Next = Next::new(c"dlopen");
    // SAFETY: the function of that name has this type.
    unsafe { transmute::<Address, Dlopen>(REAL.get()) }
}

/// The next one after ours, which may be that of a library that the user preloads.
pub(crate) fn real_dlsym() -> Dlsym {
    static REAL: Next = Next::new(c"dlsym");
    // SAFETY: the function of that name has this type.
    unsafe { transmute::<Address, Dlsym>(REAL.get()) }
}

/// The function that one of our exports hides: the C library's, unless another is preloaded.
pub(crate) struct Next {
    name: &'static CStr,
    found: AtomicPtr<c_void>,
}

impl Next {
    pub(crate) const fn new(name: &'static CStr) -> Self {
        Self { name, found: AtomicPtr::new(ptr::null_mut()) }
    }

    pub(crate) fn get(&self) -> Address {
        if self.found.load(Ordering::Relaxed).is_null() {
            self.found.store(symbol(RTLD_NEXT, self.name), Ordering::Relaxed);
        }
        self.found.load(Ordering::Relaxed)
    }
}

/// A search by version passes over ours and those of other preloaded libraries.
fn c_library_dlsym() -> Dlsym {
    /// Its version in every glibc since the architecture's first.
    const VERSION: &CStr =
        if cfg!(target_arch = "x86_64") { c"GLIBC_2.2.5" } else { c"GLIBC_2.17" };
    static REAL: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
    if REAL.load(Ordering::Relaxed).is_null() {
        // SAFETY: both are C strings.
        let found = unsafe { libc::dlvsym(RTLD_NEXT, c"dlsym".as_ptr(), VERSION.as_ptr()) };
        REAL.store(found, Ordering::Relaxed);
    }
    // SAFETY: the C library comes after us in every search, and has the function with this type.
    unsafe { transmute::<Address, Dlsym>(REAL.load(Ordering::Relaxed)) }
}

/// Never a tail call, which would make `RTLD_NEXT` mean "after our caller".
pub(crate) fn symbol(handle: Address, name: &CStr) -> Address {
    // SAFETY: the handle is `RTLD_NEXT` or comes from `dlopen`.
    std::hint::black_box(unsafe { c_library_dlsym()(handle, name.as_ptr()) })
}

pub(crate) fn clear_error() {
    // SAFETY: the call takes no argument, and its result is not read.
    unsafe { libc::dlerror() };
}

/// Only for a program's own call of the loader, since it discards any earlier error.
pub(crate) fn own_handle() -> Address {
    let mut library = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: `dladdr` fills the structure when it succeeds, and `RTLD_NOLOAD` runs no code.
    unsafe {
        if libc::dladdr(own_handle as Address, library.as_mut_ptr()) == 0 {
            return ptr::null_mut();
        }
        real_dlopen()(library.assume_init().dli_fname, RTLD_LAZY | RTLD_NOLOAD)
    }
}
