//! A domain: a library's own category of events, with its own stack of ranges on each thread.

use debugcaps::Value;
use debugcaps::backend::{self, Site};
use debugcaps_core::__private::guest;
use debugcaps_trace::journal::host::keeping_errno;
use std::sync::atomic::AtomicPtr;

pub(crate) struct Domain {
    /// Counts from 0, so that it can index a thread's stacks.
    pub(crate) index: usize,
    /// For events with no arguments.
    pub(crate) plain: Site,
    /// For events with NVTX's attributes.
    pub(crate) attributed: Site,
    /// The names of NVTX's first categories, which take no lock. The rest are in `Shared`.
    pub(crate) categories: [AtomicPtr<String>; 64],
}

pub(crate) static ROCTX: Domain = Domain::new(0, "roctx");
/// NVTX's default domain.
pub(crate) static NVTX: Domain = Domain::new(1, "nvtx");
/// For ITT calls whose domain is null.
pub(crate) static ITT: Domain = Domain::new(2, "itt");

impl Domain {
    pub(crate) const fn new(index: usize, name: &'static str) -> Self {
        let attributed = Site::new(name, "range", &["payload", "category", "color"]);
        let categories = [const { AtomicPtr::new(std::ptr::null_mut()) }; _];
        Self { index, plain: Site::new(name, "range", &[]), attributed, categories }
    }
}

/// Names the calling thread's track. A name for another thread, `tid`, can only be an instant.
pub(crate) fn name_thread(name: &str, tid: Option<u32>) {
    static NAMED: Site = Site::new("nvtx", "thread named", &["name", "tid"]);
    keeping_errno(|| match tid.filter(|&tid| u64::from(tid) != guest::thread_id()) {
        Some(tid) => backend::mark(&NAMED, None, &[Value::Text(name), Value::Unsigned(tid.into())]),
        None => guest::name_thread(name),
    });
}
