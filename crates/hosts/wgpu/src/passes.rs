//! The timed passes of one encoder.

use crate::queries::{BYTES_PER_PASS, CAPACITY, Queries};
use crate::track::{DEVICE_TIME, Track};
use debugcaps::{DeviceRange, Link};
use std::sync::Arc;
use std::time::Instant;
use wgpu::{CommandEncoder, QuerySet};

/// Passes of one encoder that share a part, which goes back to its pool when they are dropped.
#[derive(Debug)]
pub(crate) struct Passes {
    pub(crate) track: Arc<Track>,
    pub(crate) queries: Queries,
    pub(crate) names: Vec<String>,
}

impl Passes {
    pub(crate) fn new(track: &Arc<Track>) -> Option<Self> {
        Some(Self { queries: track.take_queries()?, track: Arc::clone(track), names: Vec::new() })
    }

    pub(crate) fn is_full(&self) -> bool {
        self.count() == CAPACITY
    }

    pub(crate) fn add(&mut self, name: &str) -> (&QuerySet, u32) {
        let first = self.queries.first + 2 * self.count();
        self.names.push(name.into());
        (&self.queries.set, first)
    }

    pub(crate) fn resolve(&self, encoder: &mut CommandEncoder) {
        let Queries { set, first, resolved, readable } = &self.queries;
        encoder.resolve_query_set(set, *first..first + 2 * self.count(), resolved, 0);
        let size = u64::from(self.count()) * BYTES_PER_PASS;
        encoder.copy_buffer_to_buffer(resolved, 0, readable, 0, size);
    }

    /// Has wgpu call back once the submission that holds these passes has finished.
    pub(crate) fn watch(self, launch: Link, submitted: Instant) {
        let describe = |name| debugcaps::device_range!(DEVICE_TIME, name);
        let ranges: Vec<DeviceRange> =
            self.names.iter().map(|name| describe(name).launched_by(launch)).collect();
        self.queries.readable.clone().map_async(wgpu::MapMode::Read, .., move |mapped| {
            let (Self { track, queries, .. }, seen) = (&self, Instant::now());
            match mapped.map(|()| queries.read(ranges.len())) {
                Ok(Ok(ticks)) => track.record(ranges, ticks, submitted..seen),
                Ok(Err(error)) => track.warn_once(error),
                Err(error) => track.warn_once(error),
            }
        });
    }

    pub(crate) fn count(&self) -> u32 {
        self.names.len() as u32
    }
}

impl Drop for Passes {
    fn drop(&mut self) {
        self.track.pool.give_back(self.queries.clone());
    }
}
