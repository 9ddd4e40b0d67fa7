//! The public functions of hipSPARSELt.

macro_rules! calls {
    ($($call:ident)+) => {
        /// A function of hipSPARSELt's C interface.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Call {$(
            #[doc = concat!("`hipsparseLt", stringify!($call), "`")]
            $call,
        )+}

        impl Call {
            /// The function's full name, which is also its marker's.
            #[inline]
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$call => concat!("hipsparseLt", stringify!($call)),)+
                }
            }
        }
    };
}

calls! {
    Init Destroy Initialize GetVersion GetProperty GetArchName GetGitRevision
    DenseDescriptorInit StructuredDescriptorInit MatDescriptorDestroy MatDescSetAttribute MatDescGetAttribute
    MatmulDescriptorInit MatmulDescSetAttribute MatmulDescGetAttribute
    MatmulAlgSelectionInit MatmulAlgSetAttribute MatmulAlgGetAttribute
    MatmulGetWorkspace MatmulPlanInit MatmulPlanDestroy Matmul MatmulSearch
    SpMMAPrune SpMMAPruneCheck SpMMAPrune2 SpMMAPruneCheck2
    SpMMACompressedSize SpMMACompressedSize2 SpMMACompress SpMMACompress2
    MatmulAlgSelectionDestroy
}
