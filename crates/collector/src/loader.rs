//! `dlopen` and `dlsym`, for programs that open a library themselves, and the search for the real
//! function behind each of ours.
//!
//! A preloaded symbol replaces a linked one, but `dlsym` on a library's handle goes straight to
//! that library. So we replace `dlsym` too, for our few names. Both functions look at their return
//! address, for `RTLD_NEXT` and for the caller's `RUNPATH`, so every other call is passed on by a
//! jump, and cannot tell that we were there.

use crate::hook::{Address, Dlopen, Dlsym, Next, clear_error, own_handle, real_dlopen, symbol};
use crate::search_path::is_within_reach;
use crate::{level_zero, roctx, sparselt};
use libc::{RTLD_NEXT, RTLD_NOLOAD};
use std::ffi::{CStr, c_char, c_int};
use std::mem::transmute;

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
