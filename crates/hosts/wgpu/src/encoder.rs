//! An encoder that adds timestamp queries to its passes.

use crate::passes::Passes;
use crate::track::{DEVICE_TIME, Track};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use wgpu::{
    CommandBuffer, CommandEncoder, ComputePass, ComputePassDescriptor, ComputePassTimestampWrites,
    QuerySet, RenderPass, RenderPassDescriptor, RenderPassTimestampWrites,
};

/// A [`CommandEncoder`] whose passes are timed, each under its label. Give it to
/// [`Timer::submit`](crate::Timer::submit).
///
/// A pass is left alone if it brings timestamp writes of its own, or is begun on the plain encoder
/// that this dereferences to.
#[derive(Debug)]
#[must_use = "its commands run only once it is submitted"]
pub struct Encoder {
    inner: CommandEncoder,
    timing: Timing,
}

#[derive(Debug)]
struct Timing {
    /// `None` when switched off.
    track: Option<Arc<Track>>,
    groups: Vec<Passes>,
}

impl Encoder {
    pub(crate) fn new(inner: CommandEncoder, track: Option<Arc<Track>>) -> Self {
        Self { inner, timing: Timing { track, groups: Vec::new() } }
    }

    /// As [`CommandEncoder::begin_compute_pass`].
    #[inline]
    pub fn begin_compute_pass(&mut self, pass: &ComputePassDescriptor<'_>) -> ComputePass<'_> {
        let name = pass.label.unwrap_or("compute pass");
        if let Some((query_set, first)) = self.timing.add(name, pass.timestamp_writes.is_some()) {
            let timestamp_writes = Some(ComputePassTimestampWrites {
                query_set,
                beginning_of_pass_write_index: Some(first),
                end_of_pass_write_index: Some(first + 1),
            });
            let timed = ComputePassDescriptor { timestamp_writes, ..pass.clone() };
            return self.inner.begin_compute_pass(&timed);
        }
        self.inner.begin_compute_pass(pass)
    }

    /// As [`CommandEncoder::begin_render_pass`].
    #[inline]
    pub fn begin_render_pass(&mut self, pass: &RenderPassDescriptor<'_>) -> RenderPass<'_> {
        let name = pass.label.unwrap_or("render pass");
        if let Some((query_set, first)) = self.timing.add(name, pass.timestamp_writes.is_some()) {
            let timestamp_writes = Some(RenderPassTimestampWrites {
                query_set,
                beginning_of_pass_write_index: Some(first),
                end_of_pass_write_index: Some(first + 1),
            });
            let timed = RenderPassDescriptor { timestamp_writes, ..pass.clone() };
            return self.inner.begin_render_pass(&timed);
        }
        self.inner.begin_render_pass(pass)
    }

    pub(crate) fn finish(mut self) -> (CommandBuffer, Vec<Passes>) {
        for passes in &self.timing.groups {
            passes.resolve(&mut self.inner);
        }
        (self.inner.finish(), self.timing.groups)
    }

    pub(crate) fn finish_untimed(self) -> CommandBuffer {
        self.inner.finish()
    }
}

impl Timing {
    /// The query set of a new pass, and the first of its two places there.
    #[inline]
    fn add(&mut self, name: &str, has_own_timestamps: bool) -> Option<(&QuerySet, u32)> {
        let track = self.track.as_ref().filter(|_| DEVICE_TIME.is_on())?;
        if has_own_timestamps {
            track.warn_once("it brings its own `timestamp_writes`");
        } else if self.groups.last().is_none_or(Passes::is_full) {
            self.groups.extend(Passes::new(track));
        }
        let passes =
            self.groups.last_mut().filter(|passes| !has_own_timestamps && !passes.is_full());
        if passes.is_none() {
            // Work that is never finished is counted in the trace as dropped.
            drop(debugcaps::device_range!(DEVICE_TIME, name));
        }
        passes.map(|passes| passes.add(name))
    }
}

impl Deref for Encoder {
    type Target = CommandEncoder;

    fn deref(&self) -> &CommandEncoder {
        &self.inner
    }
}

impl DerefMut for Encoder {
    fn deref_mut(&mut self) -> &mut CommandEncoder {
        &mut self.inner
    }
}
