//! Puts our stubs in the references of each library that is linked to a vendor's.
//!
//! That must happen after the loader has bound them, and before the library runs. The C library's
//! start files give such a moment: the first thing that each library or program does is to call
//! `__gmon_start__`, if anyone has it. It is meant for gprof.

use crate::choice::{can_be_read, stands_in_for};
use crate::hook::{Hook, is_stub};
use crate::hooked;
use crate::library::{Library, Reference};
use crate::system::Address;
use debugcaps::backend::warn;
use debugcaps_trace::journal::host::unnoticed;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn __gmon_start__() {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!("endbr64", "mov rdi, [rsp]", "jmp {next}", next = sym library_starts);
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!("mov x0, x30", "b {next}", next = sym library_starts);
}

extern "C" fn library_starts(caller: usize) {
    if can_be_read() && !hook_those_of_the_start() {
        unnoticed(|| Library::holding(caller).inspect(hook));
    }
}

/// Hooks the program and all that it was loaded with, even those with no start files. Returns false
/// if that has been done.
pub(crate) fn hook_those_of_the_start() -> bool {
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    let is_first = !IS_DONE.swap(true, Relaxed);
    if is_first {
        unnoticed(|| {
            Library::any(|library| {
                hook(&library);
                false
            });
        });
    }
    is_first
}

/// A second time changes nothing.
fn hook(library: &Library) {
    // A library tests one weak reference, and then calls others that are not bound yet.
    let mut stood_in_for = None;
    for reference in library.references() {
        // SAFETY: it is in the library's table of names.
        let Some(wanted) = (unsafe { hooked::wanted(reference.name) }) else { continue };
        let (Some(hook), Some(target)) = (wanted.hook, library.target(&reference)) else {
            continue;
        };
        let is_absent =
            reference.is_weak && (target == 0 || stood_in_for == Some(wanted.interface));
        let hooked = if is_stub(target as Address) {
            Ok(())
        } else if is_absent && stands_in_for(wanted.interface) {
            stood_in_for = Some(wanted.interface);
            redirect(library, &reference, hook, 0)
        } else if is_absent {
            Ok(())
        } else if library.is_unbound(&reference, target) {
            redirect_unbound(library, &reference, hook, target)
        } else {
            redirect(library, &reference, hook, target)
        };
        if let Err(error) = hooked {
            let caller = library.path().map_or("the program".into(), |path| path.to_string_lossy());
            return warn(format_args!(
                "calls of {} from {caller} are not recorded, as its memory cannot be written: {error}",
                wanted.name
            ));
        }
    }
}

fn redirect(
    library: &Library,
    reference: &Reference,
    hook: &Hook,
    target: usize,
) -> io::Result<()> {
    let stub = hook.in_front_of(target as Address);
    stub.map_or(Ok(()), |stub| library.write(reference.slot, stub as usize))
}

/// Only the loader knows which copy the first call will reach. So it still binds the reference then,
/// and gives its answer to our stub.
fn redirect_unbound(
    library: &Library,
    reference: &Reference,
    hook: &Hook,
    binder: usize,
) -> io::Result<()> {
    let Some(unbound) = hook.in_front_of_binder(reference.slot.cast(), binder as Address) else {
        return Ok(());
    };
    library.divert(reference, unbound.answer)?;
    library.write(reference.slot, unbound.stub as usize)
}
