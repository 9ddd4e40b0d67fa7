//! `dlopen` and `dlsym`, for programs that open a library themselves.
//!
//! Where `dlsym` finds one of our few functions, it gives a stub in front of it. Both look at their
//! return address, for the caller's scope and its `RUNPATH`, so every other call is passed on by a
//! jump, and cannot tell that we were there.

use crate::choice::stands_in_for;
use crate::hooked::{self, Wanted};
use crate::library::Library;
use crate::roctx;
use crate::search_path::is_within_reach;
use crate::system::{Address, clear_error, own_handle, real_dlopen, real_dlsym, symbol};
use debugcaps_interfaces::Interface;
use debugcaps_trace::journal::host::unnoticed;
use libc::{RTLD_DEFAULT, RTLD_LAZY, RTLD_NEXT, RTLD_NOLOAD};
use std::ffi::{CStr, c_char, c_int};
use std::ptr;

/// Where a call goes on to, and with which first argument.
#[repr(C)]
struct Jump {
    function: Address,
    first: Address,
}

/// Exports `$name`, which makes the [`Jump`] that `$route` picks for its two arguments and for the
/// return address.
macro_rules! routed {
    ($name:ident, $route:ident) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            #[cfg(target_arch = "x86_64")]
            std::arch::naked_asm!(
                "endbr64",
                "mov rdx, [rsp]",
                "push rsi",
                "call {route}",
                "pop rsi",
                "mov rdi, rdx",
                "jmp rax",
                route = sym $route,
            );
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!(
                "stp x29, x30, [sp, -32]!", "str x1, [sp, 16]",
                "mov x2, x30",
                "bl {route}",
                "mov x16, x0", "mov x0, x1",
                "ldr x1, [sp, 16]", "ldp x29, x30, [sp], 32",
                "br x16",
                route = sym $route,
            );
        }
    };
}

routed!(dlsym, route_dlsym);
routed!(dlopen, route_dlopen);

unsafe extern "C" fn route_dlsym(handle: Address, name: *const c_char, caller: usize) -> Jump {
    extern "C" fn answer(function: Address) -> Address {
        // Our own searches have disturbed what `dlerror` says, which some callers go by.
        clear_error();
        function
    }
    // SAFETY: the caller of `dlsym` passes a C string.
    let ours = unsafe { hooked::wanted(name) }.and_then(|wanted| {
        // SAFETY: as above.
        unnoticed(|| our_answer(&wanted, handle, unsafe { CStr::from_ptr(name) }, caller))
    });
    match ours {
        Some(function) => Jump { function: answer as Address, first: function },
        None => Jump { function: real_dlsym() as Address, first: handle },
    }
}

/// `None` where the loader's own answer stands.
fn our_answer(wanted: &Wanted<'_>, handle: Address, name: &CStr, caller: usize) -> Option<Address> {
    let found = as_found_by(caller, handle, name)?;
    if !found.is_null() {
        return wanted.hook?.in_front_of(found);
    }
    if !stands_in_for(wanted.interface) {
        return None;
    }
    // SAFETY: a null path is the program, which is loaded.
    let program = unsafe { real_dlopen()(ptr::null(), RTLD_LAZY) };
    match wanted.hook {
        Some(hook) if [RTLD_DEFAULT, program, own_handle()].contains(&handle) => {
            hook.in_front_of(found)
        }
        None if handle == own_handle() => roctx::stand_in(wanted.name),
        _ => None,
    }
}

/// What `dlsym` gives the code at `caller`. `None` where only a call from there can tell.
fn as_found_by(caller: usize, handle: Address, name: &CStr) -> Option<Address> {
    // SAFETY: the handle is one that `dlsym` takes, and the name is a C string.
    let find = |handle| unsafe { real_dlsym()(handle, name.as_ptr()) };
    if handle != RTLD_DEFAULT && handle != RTLD_NEXT {
        return Some(find(handle));
    }
    let library = Library::holding(caller);
    let Some(path) = library.as_ref().and_then(Library::path) else {
        // The program has only the global scope, in which we are next after it.
        return Some(if handle == RTLD_NEXT { symbol(handle, name) } else { find(handle) });
    };
    if handle == RTLD_NEXT {
        // A wrapper asks this, and the calls that reach the wrapper are recorded already.
        return None;
    }
    // SAFETY: the caller's own library is loaded, so this runs no code, and it stays so.
    let private = unsafe {
        let own = real_dlopen()(path.as_ptr(), RTLD_LAZY | RTLD_NOLOAD);
        let private = (!own.is_null()).then(|| find(own))?;
        libc::dlclose(own);
        private
    };
    match find(RTLD_DEFAULT) {
        global if global.is_null() => Some(private),
        global if private.is_null() || private == global => Some(global),
        // Which of two copies comes first depends on how the caller was opened.
        _ => None,
    }
}

unsafe extern "C" fn route_dlopen(path: *const c_char, flags: c_int, caller: Address) -> Jump {
    // SAFETY: the caller of `dlopen` passes null or a C string.
    let name = (!path.is_null()).then(|| unsafe { CStr::from_ptr(path) });
    let may_stand_in = name.is_some_and(|name| {
        flags & RTLD_NOLOAD == 0
            && roctx::is_library(name)
            && stands_in_for(Interface::Roctx)
            // Our own call would search our folders, and not the caller's.
            && !is_within_reach(name, caller)
    });
    let function = if may_stand_in { open_roctx as Address } else { real_dlopen() as Address };
    Jump { function, first: path.cast_mut().cast() }
}

/// Where the library is not installed, we stand in for it.
unsafe extern "C" fn open_roctx(path: *const c_char, flags: c_int) -> Address {
    // SAFETY: these are the arguments of a call of `dlopen`.
    let opened = unsafe { real_dlopen()(path, flags) };
    if opened.is_null() { own_handle() } else { opened }
}
