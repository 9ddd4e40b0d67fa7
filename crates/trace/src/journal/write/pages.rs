//! Advice to the kernel about a journal's pages.
#![allow(unsafe_code)]

#[cfg(not(target_os = "linux"))]
pub(super) use elsewhere::*;
#[cfg(target_os = "linux")]
pub(super) use linux::*;

/// After a failure the journal only takes more time or memory, so failures are ignored.
#[cfg(target_os = "linux")]
mod linux {
    use memmap2::{Advice, MmapOptions, MmapRaw, UncheckedAdvice};
    use std::ops::Range;

    /// A child that kept the mapping would keep the file's lock.
    pub(crate) fn keep_from_children(memory: &MmapRaw) {
        if !is_searched_for_leaks() {
            let _ = memory.advise(Advice::DontFork);
        }
    }

    /// Valgrind reads every word that it believes is mapped. Where a child has a hole, or the file has
    /// ended, each read faults, and an exit takes minutes.
    pub(crate) fn is_searched_for_leaks() -> bool {
        let preloaded = std::env::var_os("LD_PRELOAD").unwrap_or_default();
        preloaded.to_string_lossy().contains("vgpreload_memcheck")
    }

    /// One call instead of a fault for each page.
    pub(crate) fn populate(memory: &MmapRaw, bytes: &Range<usize>) {
        let _ = memory.advise_range(Advice::PopulateWrite, bytes.start, bytes.len());
    }

    /// Takes bytes of a file out of resident memory.
    pub(crate) fn unload(memory: &MmapRaw, bytes: &Range<usize>) {
        // SAFETY: only called on a shared mapping of a file, whose contents this leaves as they are.
        let _ = unsafe {
            memory.unchecked_advise_range(UncheckedAdvice::DontNeed, bytes.start, bytes.len())
        };
    }

    /// Puts blank pages in the mapping's place, in one step.
    pub(crate) fn blank(memory: &MmapRaw) {
        let length = memory.len();
        let Ok(mut blank) = MmapOptions::new().len(length).no_reserve_swap().map_anon() else {
            return;
        };
        let (from, to) = (blank.as_mut_ptr().cast(), memory.as_mut_ptr().cast::<libc::c_void>());
        // SAFETY: both mappings are ours and have this length. Every address of `memory` stays
        // valid, and its users expect any bytes.
        if unsafe {
            libc::mremap(from, length, length, libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED, to)
        } == to
        {
            // Its pages have moved, and its addresses may be somebody else's by now.
            std::mem::forget(blank);
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod elsewhere {
    use memmap2::MmapRaw;
    use std::ops::Range;

    pub(crate) fn keep_from_children(_: &MmapRaw) {}
    pub(crate) fn is_searched_for_leaks() -> bool {
        false
    }
    pub(crate) fn populate(_: &MmapRaw, _: &Range<usize>) {}
    pub(crate) fn unload(_: &MmapRaw, _: &Range<usize>) {}
    pub(crate) fn blank(_: &MmapRaw) {}
}
