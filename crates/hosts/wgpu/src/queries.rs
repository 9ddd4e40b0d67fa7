//! Timestamp queries, and their way back to the host.

use std::ops::Range;
use wgpu::{Buffer, BufferUsages, Device, QUERY_SIZE, QuerySet};

/// How many passes share a part of a query set. An encoder with more takes several.
pub(crate) const CAPACITY: u32 = 8;
pub(crate) const BYTES_PER_PASS: u64 = 2 * QUERY_SIZE as u64;

/// A part of a query set, with the buffers that read it.
#[derive(Clone, Debug)]
pub(crate) struct Queries {
    pub(crate) set: QuerySet,
    pub(crate) first: u32,
    pub(crate) resolved: Buffer,
    /// A buffer that queries resolve to cannot be mapped.
    pub(crate) readable: Buffer,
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
    pub(crate) fn read(&self, count: usize) -> Result<Vec<Range<u64>>, wgpu::MapRangeError> {
        let bytes = self.readable.get_mapped_range(..)?;
        let (stamps, _) = bytes.as_chunks();
        let pairs = stamps.chunks_exact(2).take(count);
        let ticks = pairs.map(|it| u64::from_le_bytes(it[0])..u64::from_le_bytes(it[1])).collect();
        drop(bytes);
        self.readable.unmap();
        Ok(ticks)
    }
}
