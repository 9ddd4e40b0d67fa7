//! One rank of one file.

use super::member::Member;
use crate::catalog::{RankIndex, SlotIndex};
use crate::intervals::{Interval, total};
use crate::lineage::{LoopName, Traced, Tracer};
use crate::timeline::{Name, Place, Timeline};
use crate::units::Nanos;
use anyhow::Result;
use debugcaps_trace::model::{Kind, Role};
use std::collections::BTreeMap;
use string_interner::DefaultStringInterner;

#[derive(Default)]
pub(crate) struct Rank {
    pub(crate) index: RankIndex,
    pub(crate) member: Member,
    /// Whether it has no number among ranks that do, as the program that started them has none.
    /// The tool's own samples count as such a one.
    pub(crate) is_launcher: bool,
    pub(crate) tracks: Vec<SlotIndex>,
    /// What its devices did, by start. A loop is left out for the work inside it.
    pub(crate) work: Vec<Work>,
    /// The steps of the loop that took the longest, by start.
    pub(crate) marks: Vec<Mark>,
    /// What that loop calls its steps.
    pub(crate) family: &'static str,
}

/// A slice that is a step.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub(crate) place: Place,
    pub(crate) when: Interval,
    pub(crate) number: i64,
}

/// A slice of a device.
#[derive(Clone, Copy)]
pub(crate) struct Work {
    pub(crate) place: Place,
    pub(crate) when: Interval,
    pub(crate) activity: Activity,
    pub(crate) launch: Option<Place>,
    /// The start of its step's mark.
    pub(crate) step_began: Option<Nanos>,
    /// Its place among the file's ops.
    pub(crate) op: Option<Name>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Activity {
    Compute,
    Communication,
    Copy,
}

/// By process and name.
type Loops = BTreeMap<(usize, LoopName), Vec<Mark>>;

pub(super) fn find(
    timeline: &Timeline,
    tracer: &Tracer,
    is_only_file: bool,
    ops: &mut DefaultStringInterner,
) -> Result<Vec<Rank>> {
    let layout = &timeline.layout;
    let new = |index| Rank { index: RankIndex(index), ..Rank::default() };
    let mut ranks: Vec<_> = (0..layout.rank_numbers.len() as u32).map(new).collect();
    for (index, track) in (0..).zip(&timeline.tracks) {
        ranks[track.rank.0 as usize].tracks.push(SlotIndex(index));
    }
    let mut loops = vec![Loops::new(); ranks.len()];
    let mut pass = tracer.start(layout)?;
    timeline.replay_work_and_steps(|entry| {
        let traced = pass.follow(entry)?;
        let slot = &layout[entry.slot];
        let place = Place::at(entry.position);
        if let Some((name, step)) = traced.lineage.starts.zip(traced.lineage.step) {
            let marks = loops[slot.rank.0 as usize].entry((slot.process, name)).or_default();
            marks.push(Mark { place, when: timeline[place].interval(), number: step.number });
        }
        if entry.is_work_of(Kind::Device) && !holds_other_work(timeline, place) {
            ranks[slot.rank.0 as usize].work.push(Work::new(&traced, ops));
        }
        Ok(())
    })?;
    for (rank, loops) in ranks.iter_mut().zip(loops) {
        // A device's own steps stand in only where the host marks none.
        let weight = |(_, marks): &(_, Vec<Mark>)| {
            let is_on_a_host = timeline[marks[0].place.track].kind != Kind::Device;
            (is_on_a_host, total(marks.iter().map(|mark| mark.when.length())))
        };
        if let Some(((_, name), marks)) = loops.into_iter().max_by_key(weight) {
            rank.marks = marks;
            rank.family = name.family;
        }
    }
    ranks.retain(|rank| !rank.tracks.is_empty());
    name_members(&mut ranks, timeline, is_only_file);
    Ok(ranks)
}

fn holds_other_work(timeline: &Timeline, place: Place) -> bool {
    let slice = &timeline[place];
    let next = timeline[place.track].slices.get(place.index as usize + 1);
    slice.role() == Role::Range
        && next.is_some_and(|next| next.start < slice.end && next.end <= slice.end)
}

fn name_members(ranks: &mut [Rank], timeline: &Timeline, is_only_file: bool) {
    let layout = &timeline.layout;
    let has_numbers = ranks.iter().any(|rank| layout.rank_number(rank.index).is_some());
    let is_only_samples = |rank: &Rank| {
        rank.tracks.iter().all(|index| timeline.catalog.is_sampler(&timeline[*index].pid))
    };
    let is_one_of_several = ranks.iter().filter(|rank| !is_only_samples(rank)).count() > 1;
    for rank in ranks {
        let number = layout.rank_number(rank.index);
        let tracks = rank.tracks.iter().map(|index| &timeline[*index]);
        let busiest = tracks.max_by_key(|track| (track.kind == Kind::Host, track.slices.len()));
        let pid = busiest.and_then(|track| track.pid.number());
        let file = (!is_only_file).then(|| timeline.catalog.path.display().to_string());
        rank.is_launcher = (has_numbers && number.is_none()) || is_only_samples(rank);
        rank.member = match number {
            Some(_) => Member { rank: number, ..Member::default() },
            None => Member { rank: None, file, process: pid.filter(|_| is_one_of_several) },
        };
    }
}

impl Work {
    fn new(traced: &Traced, ops: &mut DefaultStringInterner) -> Self {
        let lineage = &traced.lineage;
        let activity = match traced.role {
            Role::Copy => Activity::Copy,
            _ if lineage.is_communication => Activity::Communication,
            _ => Activity::Compute,
        };
        Self {
            place: Place::at(traced.position),
            when: Interval::new(traced.event.time, traced.event.end()),
            activity,
            launch: lineage.launch.map(Place::at),
            step_began: lineage.step.map(|step| step.began),
            op: lineage.op.as_ref().map(|op| ops.get_or_intern(op)),
        }
    }
}

impl Rank {
    /// Its tracks that are no device's.
    pub(crate) fn threads<'a>(
        &'a self,
        timeline: &'a Timeline,
    ) -> impl Iterator<Item = SlotIndex> + Clone + 'a {
        self.tracks.iter().copied().filter(|index| timeline[*index].kind != Kind::Device)
    }

    /// Whether an interval holds a whole step, as a mark does, and what is around the loop.
    pub(crate) fn has_a_step_in(&self, when: Interval) -> bool {
        let first = self.marks.partition_point(|mark| mark.when.start < when.start);
        self.marks.get(first).is_some_and(|mark| mark.when.end <= when.end)
    }
}
