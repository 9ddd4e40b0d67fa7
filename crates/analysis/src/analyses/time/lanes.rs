//! Divides the time of one rank into the cells that the page draws.

use super::device::{Device, Part, Parts};
use super::turns::Turns;
use super::waits::Waits;
use crate::content::shortened;
use crate::conventions::collectives::is_blocking_collective;
use crate::conventions::counters::without_counters;
use crate::examined::{Examined, Mark, Rank};
use crate::intervals::{Interval, Union};
use crate::overview::{Cell, Lane, StepBudget};
use crate::units::{Nanos, share};
use debugcaps_trace::model::Role;
use string_interner::{DefaultStringInterner, Symbol};

/// The lanes of a job share this many cells, which keeps its page to a few MB.
const CELLS_IN_ALL: usize = 150_000;
/// A lane has enough to fill a phone's screen, and at most enough to zoom in ten times on a wide one.
const FEWEST_CELLS: usize = 200;
const MOST_CELLS: usize = 12_000;
/// A step takes as much of the page as this many cells.
const STEP_IN_CELLS: usize = 8;

pub(super) struct Drawing<'a> {
    pub(super) rank: &'a Rank,
    pub(super) turns: &'a Turns,
    pub(super) waits: &'a Waits,
    /// When the rank did nothing but wait for others.
    pub(super) waiting: &'a Union,
    pub(super) file: &'a Examined,
}

impl Drawing<'_> {
    /// One for each device, or else one for the host. Their labels are only their devices' names.
    pub(super) fn lanes(&self, devices: &[Device], judged: Interval) -> Vec<Lane> {
        let timeline = &self.file.timeline;
        // What a rank was inside when it hung is part of the story.
        let open = self.rank.tracks.iter().flat_map(|track| &timeline[*track].unfinished);
        let open = open.filter(|_| self.file.part.is_none());
        let window = open
            .fold(judged, |window, (slice, _)| window.hull(Interval::new(window.start, slice.end)));
        let in_the_job = self.file.job.files * self.file.ranks.len() * devices.len().max(1);
        let cells = (CELLS_IN_ALL / in_the_job).clamp(FEWEST_CELLS, MOST_CELLS);
        if devices.is_empty() {
            let host = self.host();
            return vec![self.lane("", window, cells, |when| host.parts(when), |_| None)];
        }
        let lane = |device: &Device| {
            let running = |time| {
                let begun = device.work.partition_point(|work| work.when.start <= time);
                let work = device.work[..begun].last().filter(|work| work.when.end > time)?;
                Some(self.file.op(work).unwrap_or(self.file.kernel(work)))
            };
            self.lane(&device.name, window, cells, |when| device.parts(when), running)
        };
        devices.iter().map(lane).collect()
    }

    /// `running` names the device's work at a time, if it has any.
    fn lane<'f>(
        &'f self,
        label: &str,
        window: Interval,
        cell_count: usize,
        parts: impl Fn(Interval) -> Parts,
        running: impl Fn(Nanos) -> Option<&'f str>,
    ) -> Lane {
        let timeline = &self.file.timeline;
        let cell_count = (cell_count as Nanos).min(window.length()).max(1);
        let edge = |cell: Nanos| {
            window.start
                + (i128::from(window.length()) * i128::from(cell) / i128::from(cell_count)) as Nanos
        };
        let mut names = DefaultStringInterner::default();
        let cell = |place| {
            let when = Interval::new(edge(place), edge(place + 1));
            let parts = parts(when);
            let middle = when.start.midpoint(when.end);
            let name = running(middle).or_else(|| self.inside(middle)).unwrap_or_default();
            Cell {
                percents: Part::ALL
                    .map(|part| (share(parts[part], when.length()) * 100.0).round() as u8),
                name: names.get_or_intern(name).to_usize() as u32,
            }
        };
        let cells = (0..cell_count).map(cell).collect();
        let Interval { start, end } = timeline.relative(window);
        Lane {
            label: label.into(),
            member: self.rank.member.clone(),
            file: self.file.input,
            start,
            end,
            cells,
            names: names
                .iter()
                .map(|(_, name)| shortened(&without_counters(name)).into())
                .collect(),
            steps: self.steps(window, cell_count as usize / STEP_IN_CELLS, parts),
        }
    }

    fn steps(
        &self,
        window: Interval,
        most: usize,
        parts: impl Fn(Interval) -> Parts,
    ) -> Vec<StepBudget> {
        let steps = self.rank.marks.iter().zip(&self.turns.all);
        let steps: Vec<_> = steps.filter(|(_, turn)| turn.shared(window) > 0).collect();
        let budget = |group: &[(&Mark, &Interval)]| {
            let (first, last) = (group[0], group[group.len() - 1]);
            let when = first.1.hull(*last.1).within(window);
            let name = match group.len() {
                1 => format!("step {}", first.0.number),
                _ => format!("steps {} to {}", first.0.number, last.0.number),
            };
            let parts = parts(when);
            let Interval { start, end } = self.file.timeline.relative(when);
            StepBudget { name, start, end, times: Part::ALL.map(|part| parts[part]) }
        };
        steps.chunks(steps.len().div_ceil(most.max(1)).max(1)).map(budget).collect()
    }

    /// The range that the main thread was in, as a person would name it: the outermost in a step.
    fn inside(&self, time: Nanos) -> Option<&str> {
        let timeline = &self.file.timeline;
        let innermost = timeline.around(self.waits.main_thread?, Interval::new(time, time + 1))?;
        let around = timeline.outwards(innermost).map(|place| &timeline[place]);
        let in_the_step = around.take_while(|slice| !self.rank.has_a_step_in(slice.interval()));
        let mut ranges = in_the_step.filter(|slice| slice.role() == Role::Range);
        // With no steps, the outermost is the whole program. So is one that never ended.
        let first = ranges.next().unwrap_or(&timeline[innermost]);
        let outer = ranges.filter(|slice| !self.rank.marks.is_empty() && !slice.is_unfinished());
        Some(timeline.name(outer.last().unwrap_or(first)))
    }

    fn host(&self) -> HostTime {
        let timeline = &self.file.timeline;
        let open = self.rank.threads(timeline).flat_map(|thread| &timeline[thread].unfinished);
        let stuck = open.filter(|(slice, _)| is_blocking_collective(timeline.name(slice)));
        let waiting =
            self.waiting.parts().iter().copied().chain(stuck.map(|(slice, _)| slice.interval()));
        let communicating: Union = waiting.collect();
        let work = self.waits.main_thread.into_iter().flat_map(|main| timeline[main].work());
        let marked =
            work.map(|slice| slice.interval()).filter(|when| !self.rank.has_a_step_in(*when));
        HostTime {
            known: marked.chain(communicating.parts().iter().copied()).collect(),
            communicating,
        }
    }
}

/// The budget of a rank that has no device.
struct HostTime {
    communicating: Union,
    /// When it did that, or was inside a slice.
    known: Union,
}

impl HostTime {
    fn parts(&self, when: Interval) -> Parts {
        let mut parts = Parts::default();
        parts[Part::Communication] = self.communicating.within(when);
        parts[Part::Host] = self.known.within(when) - parts[Part::Communication];
        parts[Part::Unknown] = when.length() - self.known.within(when);
        parts
    }
}
