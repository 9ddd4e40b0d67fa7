//! What ITT's stub holds for a domain, a string and a task.

use crate::domain::Domain;
use crate::text::Narrow;
use debugcaps::AsyncRange;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::ffi::c_int;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, AtomicPtr};

/// `__itt_domain`. The stub makes those that are created before it has loaded us.
#[repr(C)]
pub(super) struct IttDomain {
    /// The client makes no call in a domain while this is 0.
    pub(super) flags: AtomicI32,
    pub(super) name: Narrow,
    pub(super) wide_name: usize,
    pub(super) reserved: c_int,
    /// The collector's to use.
    pub(super) ours: AtomicPtr<Domain>,
    pub(super) next: Option<&'static IttDomain>,
}

/// `__itt_string_handle`.
#[repr(C)]
pub(super) struct IttString {
    pub(super) text: Narrow,
    pub(super) reserved: [usize; 4],
}

// SAFETY: the name is never freed or changed, and the fields that change are atomic.
unsafe impl Sync for IttDomain {}

// SAFETY: the text is never freed or changed.
unsafe impl Sync for IttString {}

pub(super) type DomainHandle = Option<&'static IttDomain>;

pub(super) type StringHandle = Option<&'static IttString>;

/// `__itt_id`, which is passed by value. All zeros is no id.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub(super) struct Id(pub(super) [u64; 3]);

impl Id {
    pub(super) fn short(self) -> u64 {
        if self == Self::default() { 0 } else { FxBuildHasher.hash_one(self) | 1 }
    }
}

/// ITT's part of what all threads share.
#[derive(Default)]
pub(crate) struct Tables {
    pub(super) domains: FxHashMap<&'static str, &'static IttDomain>,
    pub(super) strings: FxHashMap<&'static str, &'static IttString>,
    /// Regions and overlapped tasks, by domain and id. The last to begin is the first to end.
    pub(super) open: FxHashMap<(usize, Id), Vec<Arc<AsyncRange>>>,
}
