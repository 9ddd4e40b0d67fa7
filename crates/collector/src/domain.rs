//! A domain: a library's own category of events, with its own stack of ranges on each thread.

use crate::{Interface, shared};
use debugcaps::Value;
use debugcaps::backend::{self, Site};

pub(crate) struct Domain {
    /// Counts from 0, so that it can index a thread's stacks.
    pub(crate) index: usize,
    /// For events with no arguments.
    pub(crate) plain: Site,
    /// For events with NVTX's attributes.
    pub(crate) attributed: Site,
}

pub(crate) static ROCTX: Domain = Domain::new(0, "roctx");
/// NVTX's default domain.
pub(crate) static NVTX: Domain = Domain::new(1, "nvtx");
/// For ITT calls whose domain is null.
pub(crate) static ITT: Domain = Domain::new(2, "itt");
const BUILT_IN: usize = 3;

impl Domain {
    const fn new(index: usize, name: &'static str) -> Self {
        let attributed = Site::new(name, "range", &["payload", "category", "color"]);
        Self { index, plain: Site::new(name, "range", &[]), attributed }
    }

    /// The same name gives the same domain, as both NVTX and ITT promise.
    pub(crate) fn named(interface: Interface, name: &str) -> &'static Self {
        shared::with(|shared| {
            let (name, index) = (shared.intern(name), BUILT_IN + shared.domains.len());
            let entry = shared.domains.entry((interface as u8, name));
            *entry.or_insert_with(|| Box::leak(Box::new(Self::new(index, name))))
        })
    }
}

/// Records the name that a program gave to a thread: `tid`, or else the calling one.
pub(crate) fn note_thread_name(name: &str, tid: Option<u32>) {
    static NAMED: Site = Site::new("debugcaps", "thread named", &["name", "tid"]);
    let tid = tid.map_or(Value::Absent, |tid| Value::Unsigned(tid.into()));
    crate::keeping_errno(|| backend::mark(&NAMED, None, &[Value::Text(name), tid]));
}
