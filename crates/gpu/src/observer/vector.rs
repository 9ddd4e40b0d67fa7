//! What only some processors can do: wide vector instructions, and fetching memory ahead.
#![allow(unsafe_code)]

/// Calls `work`. Only what is inlined into it is compiled for the wider instructions.
#[inline(always)]
pub(super) fn widest<T>(work: impl FnOnce() -> T) -> T {
    cfg_if::cfg_if! {
        if #[cfg(any(target_arch = "x86", target_arch = "x86_64"))] {
            x86::up_to_avx512(work)
        } else {
            // AArch64's vectors are always there.
            work()
        }
    }
}

/// Starts to bring `value` into the cache, and does not wait for it.
#[inline(always)]
pub(super) fn prefetch<T: ?Sized>(value: &T) {
    prefetch_at(std::ptr::from_ref(value).addr(), size_of_val(value));
}

/// As [`prefetch`], for bytes that may have been freed.
#[inline(always)]
pub(super) fn prefetch_at(address: usize, length: usize) {
    const LINE: usize = 64;
    for line in address / LINE..(address + length).div_ceil(LINE) {
        prefetch_line(std::ptr::without_provenance(line * LINE));
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn prefetch_line(address: *const i8) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: every x86-64 processor has this instruction, and it faults at no address.
    unsafe { _mm_prefetch(address, _MM_HINT_T0) }
}

#[cfg(not(target_arch = "x86_64"))]
fn prefetch_line(_: *const i8) {}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
mod x86 {
    #[cfg(compiler_has_avx512)]
    pub(super) fn up_to_avx512<T>(work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx512f,avx512bw")]
        unsafe fn with_avx512<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        if is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bw") {
            // SAFETY: the processor has these instructions.
            return unsafe { with_avx512(work) };
        }
        up_to_avx2(work)
    }

    #[cfg(not(compiler_has_avx512))]
    pub(super) fn up_to_avx512<T>(work: impl FnOnce() -> T) -> T {
        up_to_avx2(work)
    }

    fn up_to_avx2<T>(work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx2")]
        unsafe fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has these instructions.
            return unsafe { with_avx2(work) };
        }
        work()
    }
}
