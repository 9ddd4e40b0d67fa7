//! Work on a device: its record, and the count of work whose times have not arrived.

use super::event::RangeId;
use crate::Value;
use crate::journal::record::{
    LONG_HEAD, MAX_NAME, MAX_NUMBER, long_head, name_bound, put_text, put_value, tag,
};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// The fields of a `DEVICE`.
pub(super) struct DeviceWork<'a> {
    pub(super) start: u64,
    pub(super) length: u64,
    pub(super) launch: RangeId,
    pub(super) track: &'a str,
    pub(super) encoded_values: &'a [u8],
}

const NUMBERS_AT: usize = LONG_HEAD + size_of::<u16>();

impl DeviceWork<'_> {
    /// The most that `encode` writes.
    #[inline(always)]
    pub(super) fn bound(&self) -> usize {
        NUMBERS_AT + 4 * MAX_NUMBER + 1 + name_bound(self.track) + self.encoded_values.len()
    }

    /// Writes the record at the start of `free`, and returns its length if it fits.
    #[inline(always)]
    pub(super) fn encode(&self, label: u16, free: &mut [u8]) -> Option<usize> {
        let room = free.len();
        let (start, mut rest) = free.split_first_chunk_mut::<NUMBERS_AT>()?;
        for number in [self.start, self.length, self.launch.stream.into(), self.launch.serial] {
            rest = put_value(rest, &Value::Unsigned(number))?;
        }
        rest = put_text(rest, self.track, MAX_NAME)?;
        if !self.encoded_values.is_empty() {
            rest.get_mut(..self.encoded_values.len())?.copy_from_slice(self.encoded_values);
        }
        let length = room - rest.len() + self.encoded_values.len();
        start[..LONG_HEAD].copy_from_slice(&long_head(tag::DEVICE, length - LONG_HEAD));
        start[LONG_HEAD..].copy_from_slice(&label.to_le_bytes());
        Some(length)
    }
}

/// What one stream has seen of device work. Only that stream writes it, so a launch needs no atomic
/// addition, and shares no cache line with the thread that the driver calls back on.
#[derive(Default)]
#[repr(align(64))]
pub(super) struct Launches {
    made: AtomicU64,
    arrived: AtomicU64,
}

impl Launches {
    #[inline(always)]
    pub(super) fn count_launch(&self) {
        self.made.store(self.made.load(Relaxed) + 1, Relaxed);
    }

    #[inline(always)]
    pub(super) fn count_arrival(&self) {
        self.arrived.store(self.arrived.load(Relaxed) + 1, Release);
    }

    /// How much work was launched on any of `all`, and has arrived on none.
    pub(super) fn awaited(all: &[impl AsRef<Self>]) -> u64 {
        // Arrivals first, so that the launch of each is among those counted.
        let arrived: u64 = all.iter().map(|stream| stream.as_ref().arrived.load(Acquire)).sum();
        let made: u64 = all.iter().map(|stream| stream.as_ref().made.load(Relaxed)).sum();
        made.saturating_sub(arrived)
    }
}
