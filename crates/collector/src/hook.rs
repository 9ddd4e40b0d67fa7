//! Stands between one caller and the vendor's function that it would have reached.
//!
//! The collector exports none of the vendors' names, so a library that is absent stays absent. The
//! dynamic loader binds each reference as it always does, and we then put a *stub* in its place. A stub
//! belongs to one [`Binding`], and jumps to our function with that binding as one more argument:
//!
//! ```text
//! caller -> stub 3 -> ours(arguments, via 3) -> binding 3's theirs(arguments)
//! ```

use crate::system::Address;
use debugcaps::backend::warn;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

/// Enough for each of our hundred functions to be reached in forty ways.
const STUBS: usize = 4096;
const STUB_SIZE: usize = 32;

/// A vendor's function, and ours that records it.
pub(crate) struct Hook {
    pub(crate) name: &'static str,
    /// Takes the vendor's arguments, which are all integers or pointers, and then a [`Via`].
    ours: Address,
}

// SAFETY: `ours` is the address of a function, and is never written through.
unsafe impl Sync for Hook {}

/// The assembly below knows these offsets.
#[repr(C)]
struct Binding {
    ours: AtomicPtr<()>,
    /// Null where we stand in for a library that is not there.
    theirs: AtomicPtr<()>,
    /// For a reference that the loader binds at its first call: where that lies.
    slot: AtomicPtr<()>,
    /// And the code by which that first call enters the loader.
    binder: AtomicPtr<()>,
}

static BINDINGS: [Binding; STUBS] = [const {
    Binding {
        ours: AtomicPtr::new(ptr::null_mut()),
        theirs: AtomicPtr::new(ptr::null_mut()),
        slot: AtomicPtr::new(ptr::null_mut()),
        binder: AtomicPtr::new(ptr::null_mut()),
    }
}; STUBS];
static TAKEN: AtomicUsize = AtomicUsize::new(0);

/// The binding by which a call came. It travels in the first register for floats, which none of the
/// vendors' functions uses, so their own arguments stay where they are. Only a stub makes one.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Via(f64);

impl Via {
    /// The vendor's function. Call it with its own arguments, and then `self`.
    #[inline(always)]
    pub(crate) fn theirs(self) -> Address {
        let binding = ptr::with_exposed_provenance::<Binding>(self.0.to_bits() as usize);
        // SAFETY: a stub passes the address of its own binding.
        unsafe { (*binding).theirs.load(Acquire).cast() }
    }
}

/// A stub for a reference that is not bound yet.
pub(crate) struct Unbound {
    pub(crate) stub: Address,
    /// Where the loader must write the function's address once it has found it.
    pub(crate) answer: usize,
}

impl Hook {
    pub(crate) const fn new(name: &'static str, ours: Address) -> Self {
        Self { name, ours }
    }

    /// What to call in place of `theirs`. Equal functions get equal stubs, so pointers still compare.
    pub(crate) fn in_front_of(&self, theirs: Address) -> Option<Address> {
        if is_stub(theirs) {
            return Some(theirs);
        }
        let index = self.binding(|binding| {
            binding.slot.load(Relaxed).is_null() && binding.theirs.load(Relaxed) == theirs.cast()
        })?;
        BINDINGS[index].theirs.store(theirs.cast(), Relaxed);
        Some(self.publish(index))
    }

    /// For the reference at `slot`, which holds `binder` until its first call.
    pub(crate) fn in_front_of_binder(&self, slot: Address, binder: Address) -> Option<Unbound> {
        // A library that is opened again and again mostly lies where it did before.
        let index = self.binding(|binding| binding.slot.load(Relaxed) == slot.cast())?;
        let binding = &BINDINGS[index];
        binding.slot.store(slot.cast(), Relaxed);
        binding.binder.store(binder.cast(), Relaxed);
        binding.theirs.store(enter_binder as *mut (), Relaxed);
        Some(Unbound { stub: self.publish(index), answer: binding.theirs.as_ptr() as usize })
    }

    /// One of this hook's that `fits`, or else a new one. No lock, since a fork may come at any time.
    fn binding(&self, fits: impl Fn(&Binding) -> bool) -> Option<usize> {
        let taken = &BINDINGS[..TAKEN.load(Relaxed).min(STUBS)];
        let is_ours = |binding: &Binding| binding.ours.load(Acquire) == self.ours.cast();
        let known = taken.iter().position(|binding| is_ours(binding) && fits(binding));
        let index = known.unwrap_or_else(|| TAKEN.fetch_add(1, Relaxed));
        if index == STUBS {
            warn(format_args!(
                "the program has loaded its libraries over {STUBS} ways of calling them. Calls from \
                 those that it loads from now on are not recorded"
            ));
        }
        (index < STUBS).then_some(index)
    }

    fn publish(&self, index: usize) -> Address {
        BINDINGS[index].ours.store(self.ours.cast(), Release);
        (first_stub() + index * STUB_SIZE) as Address
    }
}

pub(crate) fn is_stub(address: Address) -> bool {
    (address as usize).wrapping_sub(first_stub()) < STUBS * STUB_SIZE
}

/// The vendor's function if `address` is the stub in front of one, and otherwise `address`.
pub(crate) fn behind(address: Address) -> Address {
    let index = (address as usize).wrapping_sub(first_stub()) / STUB_SIZE;
    let theirs = BINDINGS.get(index).map(|binding| binding.theirs.load(Acquire));
    theirs.filter(|theirs| !theirs.is_null()).map_or(address, <*mut ()>::cast)
}

fn first_stub() -> usize {
    (stubs as Address as usize).next_multiple_of(STUB_SIZE)
}

#[unsafe(naked)]
unsafe extern "C" fn stubs() {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!(
        ".set .Ldebugcaps_offset, 0",
        ".rept {count}",
        ".balign {size}",
        "endbr64",
        "lea r11, [rip + {bindings} + .Ldebugcaps_offset]",
        "movq xmm0, r11",
        "jmp qword ptr [r11]",
        ".set .Ldebugcaps_offset, .Ldebugcaps_offset + {step}",
        ".endr",
        count = const STUBS, size = const STUB_SIZE,
        bindings = sym BINDINGS, step = const size_of::<Binding>(),
    );
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!(
        ".set .Ldebugcaps_offset, 0",
        ".rept {count}",
        ".balign {size}",
        "adrp x16, {bindings} + .Ldebugcaps_offset",
        "add x16, x16, :lo12:{bindings} + .Ldebugcaps_offset",
        "fmov d0, x16",
        "ldr x17, [x16]",
        "br x17",
        ".set .Ldebugcaps_offset, .Ldebugcaps_offset + {step}",
        ".endr",
        count = const STUBS, size = const STUB_SIZE,
        bindings = sym BINDINGS, step = const size_of::<Binding>(),
    );
}

/// Goes on as the caller's own jump through an unbound slot would have. It takes a [`Via`].
#[unsafe(naked)]
unsafe extern "C" fn enter_binder() {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!("endbr64", "movq r11, xmm0", "jmp qword ptr [r11 + 24]");
    // There the loader tells references apart by the slot's address in x16.
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!("fmov x17, d0", "ldp x16, x17, [x17, 16]", "br x17");
}
