//! Runs a loop with the widest vector instructions that this processor has.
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
