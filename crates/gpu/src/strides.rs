//! A tensor's strides, borrowed in whichever type its runtime keeps them.

/// A type that [`Tensor::strided`](crate::Tensor::strided) takes: `usize`, `isize`, `i64` or `i32`.
pub trait Stride: sealed::Sealed {}

pub(crate) use sealed::Strides;

mod sealed {
    pub trait Sealed: Sized {
        fn borrowed(strides: &[Self]) -> Strides<'_>;
    }

    #[derive(Clone, Copy)]
    pub enum Strides<'a> {
        Usize(&'a [usize]),
        Isize(&'a [isize]),
        I64(&'a [i64]),
        /// The type of bare literals.
        I32(&'a [i32]),
    }
}

macro_rules! strides {
    ($($type:ty => $variant:ident),+) => {
        $(
            impl Stride for $type {}

            impl sealed::Sealed for $type {
                #[inline(always)]
                fn borrowed(strides: &[Self]) -> Strides<'_> {
                    Strides::$variant(strides)
                }
            }
        )+

        #[cfg(feature = "gpu-debug")]
        impl Strides<'_> {
            /// One that is too large for `isize` becomes the largest, and so fits no buffer.
            #[allow(clippy::useless_conversion, reason = "one of the types is `isize`")]
            pub(crate) fn to_vec(self) -> Vec<isize> {
                match self {$(
                    Self::$variant(strides) => {
                        strides.iter().map(|&stride| stride.try_into().unwrap_or(isize::MAX)).collect()
                    }
                )+}
            }
        }
    };
}

strides!(usize => Usize, isize => Isize, i64 => I64, i32 => I32);
