//! `dlopen` and `dlsym`, for programs that open a library themselves, and the search for the real
//! function behind each of ours.
//!
//! A preloaded symbol replaces a linked one, but `dlsym` on a library's handle goes straight to
//! that library. So we replace `dlsym` too, for our few names. Both functions look at their return
//! address, for `RTLD_NEXT` and for the caller's `RUNPATH`, so every other call is passed on by a
//! jump, and cannot tell that we were there.

use crate::search_path::is_within_reach;
use crate::{Interface, is_collected, level_zero, roctx, sparselt, symbols, unnoticed};
use debugcaps_core::__private::guest;
use libc::{RTLD_LAZY, RTLD_NEXT, RTLD_NOLOAD};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::{MaybeUninit, transmute};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering};

pub(crate) type Address = *mut c_void;
type Dlsym = unsafe extern "C" fn(Address, *const c_char) -> Address;
type Dlopen = unsafe extern "C" fn(*const c_char, c_int) -> Address;

/// Exports `$name`, which jumps with its two arguments to the function that `$route` picks for them
/// and for the return address.
macro_rules! routed {
    ($name:ident, $route:ident) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            #[cfg(target_arch = "x86_64")]
            std::arch::naked_asm!(
                "endbr64",
                "push rdi", "push rsi", "push rax",
                "mov rdx, [rsp + 24]",
                "call {route}",
                "pop rsi", "pop rsi", "pop rdi",
                "jmp rax",
                route = sym $route,
            );
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!(
                "stp x29, x30, [sp, -32]!", "stp x0, x1, [sp, 16]",
                "mov x2, x30",
                "bl {route}",
                "mov x16, x0",
                "ldp x0, x1, [sp, 16]", "ldp x29, x30, [sp], 32",
                "br x16",
                route = sym $route,
            );
        }
    };
}

routed!(dlsym, route_dlsym);
routed!(dlopen, route_dlopen);

/// Allocators and sanitizers call `dlsym` while they set themselves up, so for other names than
/// ours this calls nothing that they could have replaced.
unsafe extern "C" fn route_dlsym(handle: Address, name: *const c_char, _: Address) -> Dlsym {
    // SAFETY: the caller of `dlsym` passes a C string.
    let begins = |prefix| unsafe { begins_with(name, prefix) };
    let may_be_ours =
        begins(b"roctx") || begins(b"hipsparseLt") || begins(b"cusparseLt") || begins(b"zeInit");
    if !may_be_ours || handle == RTLD_NEXT {
        return real_dlsym();
    }
    // SAFETY: as above.
    let name = unsafe { CStr::from_ptr(name) };
    // The default scope has the caller's private libraries too, which only the real one can search.
    let is_hooked = roctx::hook(name).or(sparselt::hook(name)).or(level_zero::hook(name)).is_some();
    if is_hooked || handle != libc::RTLD_DEFAULT { our_dlsym } else { real_dlsym() }
}

unsafe extern "C" fn route_dlopen(path: *const c_char, flags: c_int, caller: Address) -> Dlopen {
    // SAFETY: the caller of `dlopen` passes null or a C string.
    let path = (!path.is_null()).then(|| unsafe { CStr::from_ptr(path) });
    let roctx = path.filter(|path| flags & RTLD_NOLOAD == 0 && roctx::is_wanted_library(path));
    // Our own call would search our folders, and not the caller's.
    if roctx.is_some_and(|path| !is_within_reach(path, caller)) {
        open_roctx
    } else {
        real_dlopen()
    }
}

unsafe fn begins_with(text: *const c_char, prefix: &[u8]) -> bool {
    let mut at = 0;
    // SAFETY: `text` is a C string, and its zero differs from every byte of the prefix.
    while at < prefix.len() && unsafe { *text.cast::<u8>().add(at) } == prefix[at] {
        at += 1;
    }
    at == prefix.len()
}

unsafe extern "C" fn our_dlsym(handle: Address, name: *const c_char) -> Address {
    // SAFETY: these are the arguments of a call of `dlsym`.
    let (found, name) = unsafe { (real_dlsym()(handle, name), CStr::from_ptr(name)) };
    let answer = roctx::look_up(name, found, handle)
        .or_else(|| sparselt::look_up(name, found))
        .or_else(|| level_zero::look_up(name, found));
    // Our own searches have disturbed what `dlerror` says, which some callers go by.
    match answer.unwrap_or(found) {
        // No library has the function, so this fails in the usual words.
        answer if answer.is_null() && !found.is_null() => symbol(RTLD_NEXT, name),
        // SAFETY: as above.
        answer if answer.is_null() => unsafe { real_dlsym()(handle, name.as_ptr()) },
        answer => {
            clear_error();
            answer
        }
    }
}

/// Where the library is not installed, we stand in for it.
unsafe extern "C" fn open_roctx(path: *const c_char, flags: c_int) -> Address {
    // SAFETY: these are the arguments of a call of `dlopen`.
    let opened = unsafe { real_dlopen()(path, flags) };
    if opened.is_null() { own_handle() } else { opened }
}

/// The next one after ours, which may be that of a library that the user preloads.
fn real_dlsym() -> Dlsym {
    static REAL: Next = Next::new(c"dlsym");
    // SAFETY: the function of that name has this type.
    unsafe { transmute::<Address, Dlsym>(REAL.get()) }
}

fn real_dlopen() -> Dlopen {
    static REAL: Next = Next::new(c"dlopen");
    // SAFETY: as above.
    unsafe { transmute::<Address, Dlopen>(REAL.get()) }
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
fn symbol(handle: Address, name: &CStr) -> Address {
    // SAFETY: the handle is `RTLD_NEXT` or comes from `dlopen`.
    std::hint::black_box(unsafe { c_library_dlsym()(handle, name.as_ptr()) })
}

fn clear_error() {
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
    theirs: AtomicPtr<c_void>,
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
