//! Finds the functions that we stand in front of.

use crate::choice::is_collected;
use crate::symbols;
use debugcaps_core::__private::guest;
use debugcaps_interfaces::Interface;
use debugcaps_trace::journal::host::unnoticed;
use libc::{RTLD_LAZY, RTLD_NEXT, RTLD_NOLOAD};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::{MaybeUninit, transmute};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering};

pub(crate) type Address = *mut c_void;

pub(crate) type Dlsym = unsafe extern "C" fn(Address, *const c_char) -> Address;

pub(crate) type Dlopen = unsafe extern "C" fn(*const c_char, c_int) -> Address;

pub(crate) fn real_dlopen() -> Dlopen {
    static REAL: Next = Next::new(c"dlopen");
    // SAFETY: as above.
    unsafe { transmute::<Address, Dlopen>(REAL.get()) }
}

/// The function that one of our exports hides: the C library's, unless another is preloaded.
pub(crate) struct Next {
    pub(crate) name: &'static CStr,
    pub(crate) found: AtomicPtr<c_void>,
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
pub(crate) fn c_library_dlsym() -> Dlsym {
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

/// One of our exports, and the vendor's function that it stands in front of.
pub(crate) struct Hook {
    pub(crate) name: &'static CStr,
    pub(crate) ours: Address,
    pub(crate) theirs: AtomicPtr<c_void>,
}

// SAFETY: `ours` is the address of a function, and is never written through.
unsafe impl Sync for Hook {}

impl Hook {
    /// `name` ends in a zero.
    pub(crate) const fn new(name: &'static str, ours: Address) -> Self {
        let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else { panic!("not a C string") };
        Self { name, ours, theirs: AtomicPtr::new(ptr::null_mut()) }
    }

    /// The vendor's function, if it has been found.
    #[inline]
    pub(crate) fn theirs(&self) -> Option<NonNull<c_void>> {
        NonNull::new(self.theirs.load(Ordering::Acquire))
    }

    /// Makes `function` the vendor's. Returns false if another one is.
    pub(crate) fn adopt(&self, function: Address) -> bool {
        let (set, read) = (Ordering::AcqRel, Ordering::Acquire);
        let earlier = self.theirs.compare_exchange(ptr::null_mut(), function, set, read).err();
        if earlier.is_none() {
            guest::pin(function);
        }
        earlier.is_none_or(|earlier| earlier == function)
    }

    /// What `dlsym` should say of this function in place of what it `found`, if anything.
    pub(crate) fn stand_in_for(&self, found: Address, interface: Interface) -> Option<Address> {
        if found == self.ours {
            // A program that asks whether the library is loaded must get the true answer.
            return self.theirs().or_else(|| self.search()).is_none().then(ptr::null_mut);
        }
        // A second copy of the library is not recorded, rather than have its calls go to the first.
        (!found.is_null() && is_collected(interface) && self.adopt(found)).then_some(self.ours)
    }

    /// Looks for the vendor's function among the libraries that are loaded.
    #[cold]
    pub(crate) fn search(&self) -> Option<NonNull<c_void>> {
        unnoticed(|| symbols::find_after(self.ours, self.name).map(|found| self.adopt(found)));
        self.theirs()
    }
}
