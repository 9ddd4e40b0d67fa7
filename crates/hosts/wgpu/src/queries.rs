//! Timestamp queries, and their way back to the host.

use crate::track::Track;
use debugcaps::{DeviceRange, Link};
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;
use wgpu::{Buffer, BufferUsages, CommandEncoder, Device, QUERY_SIZE, QuerySet};

/// How many passes share a part of a query set. An encoder with more takes several.
pub(crate) const CAPACITY: u32 = 8;
const BYTES_PER_PASS: u64 = 2 * QUERY_SIZE as u64;

/// A part of a query set, with the buffers that read it.
#[derive(Clone, Debug)]
pub(crate) struct Queries {
    set: QuerySet,
    first: u32,
    resolved: Buffer,
    /// A buffer that queries resolve to cannot be mapped.
    readable: Buffer,
}

impl Queries {
    pub(crate) fn new(device: &Device, set: QuerySet, first: u32) -> Self {
        let (label, size) = (Some("debugcaps timestamps"), u64::from(CAPACITY) * BYTES_PER_PASS);
        let buffer = |usage| {
            let descriptor =
                wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: false };
            device.create_buffer(&descriptor)
        };
        Self {
            set,
            first,
            resolved: buffer(BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC),
            readable: buffer(BufferUsages::MAP_READ | BufferUsages::COPY_DST),
        }
    }

    /// The start and end of the first `count` passes. `readable` is mapped, and is left unmapped.
    fn read(&self, count: usize) -> Result<Vec<Range<u64>>, wgpu::MapRangeError> {
        let bytes = self.readable.get_mapped_range(..)?;
        let (stamps, _) = bytes.as_chunks();
        let pairs = stamps.chunks_exact(2).take(count);
        let ticks = pairs.map(|it| u64::from_le_bytes(it[0])..u64::from_le_bytes(it[1])).collect();
        drop(bytes);
        self.readable.unmap();
        Ok(ticks)
    }
}

/// Passes of one encoder that share a part, which goes back to its pool when they are dropped.
#[derive(Debug)]
pub(crate) struct Passes {
    track: Arc<Track>,
    queries: Queries,
    names: Vec<String>,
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
        let describe = |name| debugcaps::device_range!(crate::DEVICE_TIME, name);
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

    fn count(&self) -> u32 {
        self.names.len() as u32
    }
}

impl Drop for Passes {
    fn drop(&mut self) {
        self.track.pool.give_back(self.queries.clone());
    }
}
