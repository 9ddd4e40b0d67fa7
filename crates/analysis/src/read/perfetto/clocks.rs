//! Puts the times of Perfetto's many clocks on the trace's own.

use crate::perfetto::{Clock, ClockSnapshot, clock};
use crate::units::Nanos;
use rustc_hash::FxHashMap;

/// What to add to a reading of each clock that all sequences share, by its first snapshot.
#[derive(Default)]
pub(super) struct Clocks {
    offsets: FxHashMap<u32, Nanos>,
}

/// A clock that one sequence defines.
pub(super) struct OwnClock {
    unit: Nanos,
    offset: Nanos,
    /// Its last reading, if a packet gives only the step from that.
    last: Option<u64>,
}

fn nanos(clock: &Clock) -> Nanos {
    (clock.timestamp() as Nanos).wrapping_mul(clock.unit_ns.unwrap_or(1) as Nanos)
}

impl Clocks {
    pub(super) fn learn(&mut self, snapshot: &ClockSnapshot) {
        let shared =
            || snapshot.clocks.iter().filter(|clock| !clock::OF_A_SEQUENCE.contains(&clock.id()));
        if self.offsets.is_empty() {
            let primary = snapshot.primary.unwrap_or(clock::BOOTTIME);
            let base = shared().find(|clock| clock.id() == primary).or(shared().next());
            self.offsets.extend(base.map(|clock| (clock.id(), 0)));
        }
        if let Some(now) = self.now(snapshot) {
            for clock in shared() {
                self.offsets.entry(clock.id()).or_insert(now.wrapping_sub(nanos(clock)));
            }
        }
    }

    /// The clocks that `snapshot` defines for its sequence.
    pub(super) fn own(&self, snapshot: &ClockSnapshot) -> Vec<(u32, OwnClock)> {
        let own = snapshot.clocks.iter().filter(|clock| clock::OF_A_SEQUENCE.contains(&clock.id()));
        let define = |clock: &Clock| OwnClock {
            unit: clock.unit_ns.unwrap_or(1) as Nanos,
            offset: self.now(snapshot).map_or(0, |now| now.wrapping_sub(nanos(clock))),
            last: clock.is_incremental().then_some(clock.timestamp()),
        };
        own.map(|clock| (clock.id(), define(clock))).collect()
    }

    pub(super) fn convert(&self, clock: u32, reading: Nanos) -> Nanos {
        reading.wrapping_add(self.offsets.get(&clock).copied().unwrap_or(0))
    }

    /// The Unix time at which the trace's clock reads zero.
    pub(super) fn anchor(&self) -> Option<Nanos> {
        self.offsets.get(&clock::REALTIME)?.checked_neg()
    }

    fn now(&self, snapshot: &ClockSnapshot) -> Option<Nanos> {
        let known = snapshot
            .clocks
            .iter()
            .filter_map(|clock| Some((clock, *self.offsets.get(&clock.id())?)));
        // The nearest to the trace's own has had the least time to drift from clock.
        let (clock, offset) = known.min_by_key(|(_, offset)| offset.unsigned_abs())?;
        Some(nanos(clock).wrapping_add(offset))
    }
}

impl OwnClock {
    pub(super) fn read(&mut self, mut reading: u64) -> Nanos {
        if let Some(last) = &mut self.last {
            reading = last.wrapping_add(reading);
            *last = reading;
        }
        (reading as Nanos).wrapping_mul(self.unit).wrapping_add(self.offset)
    }
}
