//! Timestamp queries, and their way back to the host.

use crate::track::Track;
use debugcaps::{DeviceRange, Link};
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;
use wgpu::{Buffer, BufferUsages, CommandEncoder, Device, QUERY_SIZE, QuerySet};

/// How many passes share a query set. An encoder with more takes several.
const CAPACITY: u32 = 128;
const BYTES_PER_PASS: u64 = 2 * QUERY_SIZE as u64;

/// A query set with the buffers that read it.
#[derive(Debug)]
pub(crate) struct Queries {
    set: QuerySet,
    resolved: Buffer,
    /// A buffer that queries resolve to cannot be mapped.
    readable: Buffer,
}

impl Queries {
    pub(crate) fn new(device: &Device) -> Self {
        let (label, size) = (Some("debugcaps timestamps"), u64::from(CAPACITY) * BYTES_PER_PASS);
        let buffer = |usage| {
            let descriptor =
                wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: false };
            device.create_buffer(&descriptor)
        };
        let (ty, count) = (wgpu::QueryType::Timestamp, 2 * CAPACITY);
        Self {
            set: device.create_query_set(&wgpu::QuerySetDescriptor { label, ty, count }),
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

/// Passes of one encoder that share a query set.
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
        let first = 2 * self.count();
        self.names.push(name.into());
        (&self.queries.set, first)
    }

    pub(crate) fn resolve(&self, encoder: &mut CommandEncoder) {
        let Queries { set, resolved, readable } = &self.queries;
        encoder.resolve_query_set(set, 0..2 * self.count(), resolved, 0);
        let size = u64::from(self.count()) * BYTES_PER_PASS;
        encoder.copy_buffer_to_buffer(resolved, 0, readable, 0, size);
    }

    /// Has wgpu call back once the submission that holds these passes has finished.
    pub(crate) fn watch(self, launch: Link, submitted: Instant) {
        let Self { track, queries, names } = self;
        let describe = |name| debugcaps::device_range!(crate::DEVICE_TIME, name);
        let ranges: Vec<DeviceRange> =
            names.iter().map(|name| describe(name).launched_by(launch)).collect();
        queries.readable.clone().map_async(wgpu::MapMode::Read, .., move |mapped| {
            let seen = Instant::now();
            match mapped.map(|()| queries.read(ranges.len())) {
                Ok(Ok(ticks)) => {
                    track.record(ranges, ticks, submitted..seen);
                    track.give_back(queries);
                }
                Ok(Err(error)) => track.warn_once(error),
                Err(error) => track.warn_once(error),
            }
        });
    }

    fn count(&self) -> u32 {
        self.names.len() as u32
    }
}
