//! Which step is under way.
//!
//! A slice belongs to the step that was open when it began: on its own thread if one was, else in its
//! process, else in its rank. A step's number is only a label. It may start again, as in a new epoch.

use super::entry::Entry;
use crate::catalog::{Kept, Layout, PRODUCER_COUNT, ProducerId};
use crate::conventions::steps::{StepName, step_name};
use crate::json::{integer, member};
use crate::units::Nanos;
use debugcaps_trace::model::{Kind, Label, Memo, Role};
use debugcaps_trace::schema::{category, event::INFERENCE, export};
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

/// The argument that numbers a step whose name does not.
const NUMBER_KEY: &str = "step";
/// The arguments of our inferences and layers.
const ITERATION_KEY: &str = "iteration";
const NETWORK_KEY: &str = "network";
pub(super) const KEYS: [&str; 3] = [NUMBER_KEY, ITERATION_KEY, NETWORK_KEY];

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Step {
    pub(crate) number: i64,
    /// The start of its mark, which tells it from other steps of that number.
    pub(crate) began: Nanos,
}

/// Tells apart the loops of a process, such as an encoder's and a decoder's.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct LoopName {
    pub(crate) family: &'static str,
    network: u64,
}

/// Who marks a step, the most trusted first. Once one has, those after it no longer count in that rank.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Marker {
    Producer,
    Convention,
    Device,
}

/// What a slice says of steps.
enum Said {
    Is(Marker, LoopName, Option<i64>),
    /// It belongs to that step, which may overlap others.
    Within(i64),
}

#[derive(Clone, Copy)]
struct Open {
    step: Step,
    end: Nanos,
}

#[derive(Clone, Copy, Default)]
struct OnThread {
    mark: Option<Open>,
    within: Option<Open>,
}

struct KnownLabel {
    by_convention: Option<StepName>,
    by_producer: Option<Box<[Option<StepName>; PRODUCER_COUNT]>>,
    is_of_a_network: bool,
}

impl KnownLabel {
    fn new(label: &Label) -> Self {
        let names: [_; PRODUCER_COUNT] =
            std::array::from_fn(|place| ProducerId(place as u8).rules().step(label));
        Self {
            by_convention: step_name(label.name()),
            by_producer: names.iter().any(Option::is_some).then(|| Box::new(names)),
            is_of_a_network: label.category() == category::GPU,
        }
    }
}

/// Whether a range may be a step by its label alone. Any may be one by its arguments.
pub(crate) fn may_mark_a_step(label: &Label) -> bool {
    let known = KnownLabel::new(label);
    known.by_convention.is_some() || known.by_producer.is_some()
}

pub(super) struct Steps<'a> {
    layout: &'a Layout,
    known: Memo<KnownLabel>,
    of_slots: Vec<OnThread>,
    of_processes: Vec<Option<Open>>,
    of_ranks: Vec<Option<(Open, Marker)>>,
}

impl<'a> Steps<'a> {
    pub(super) fn new(layout: &'a Layout) -> Self {
        Self {
            layout,
            known: Memo::default(),
            of_slots: vec![OnThread::default(); layout.slots.len()],
            of_processes: vec![None; layout.processes.len()],
            of_ranks: vec![None; layout.rank_numbers.len()],
        }
    }

    /// An event's step, and the loop of that step if the event is its mark.
    #[inline]
    pub(super) fn follow(&mut self, entry: &Entry) -> (Option<Step>, Option<LoopName>) {
        if !entry.is_slice() {
            return (self.under_way(entry), None);
        }
        let is_trimmed = entry.track.kept != Kept::All;
        let noted = is_trimmed.then(|| integer(&entry.event.args.json(), export::STEP));
        let starts = self.said(entry).and_then(|said| self.note(entry, said, noted.flatten()));
        let step = self.under_way(entry);
        // A selection may have removed the marks, and has noted each slice's step on the slice.
        let as_noted = |number| {
            let same = step.filter(|step| step.number == number);
            same.unwrap_or(Step { number, began: Nanos::MIN })
        };
        (noted.map_or(step, |noted| noted.map(as_noted)), starts)
    }

    #[inline]
    fn under_way(&self, entry: &Entry) -> Option<Step> {
        let slot = &self.layout[entry.slot];
        let is_open =
            |open: &Open| entry.event.time < open.end || entry.event.time == open.step.began;
        let OnThread { mark, within } = match entry.kind() {
            Kind::Async => OnThread::default(),
            _ => self.of_slots[entry.slot.0 as usize],
        };
        let of_rank = || Some(self.of_ranks[slot.rank.0 as usize]?.0);
        let elsewhere = || self.of_processes[slot.process].or_else(of_rank).filter(is_open);
        Some(within.filter(is_open).or(mark.filter(is_open)).or_else(elsewhere)?.step)
    }

    #[inline]
    fn said(&mut self, entry: &Entry) -> Option<Said> {
        let event = &entry.event;
        let known = self.known.get(event.label, || KnownLabel::new(event.label));
        let number = |key| integer(&event.args.json(), key);
        let named = |family| LoopName { family, network: 0 };
        if known.is_of_a_network {
            let iteration = number(ITERATION_KEY)?;
            if event.name() != INFERENCE {
                return Some(Said::Within(iteration));
            }
            let network = FxBuildHasher.hash_one(member(&event.args.json(), NETWORK_KEY));
            let name = LoopName { family: "inference", network };
            return Some(Said::Is(Marker::Producer, name, Some(iteration)));
        }
        let producer = entry.track.producer;
        if entry.kind() == Kind::Device {
            let number = producer.rules().device_step(entry.track, event.name())?;
            return Some(Said::Is(Marker::Device, named("device"), Some(number)));
        }
        if entry.role != Role::Range {
            return None;
        }
        if let Some(name) = known.by_producer.as_ref().and_then(|all| all[usize::from(producer.0)])
        {
            return Some(Said::Is(Marker::Producer, named(name.family), name.number));
        }
        if !event.args.is_empty()
            && let Some(key) = producer.rules().step_key()
            && let Some(number) = number(key)
        {
            return Some(Said::Is(Marker::Producer, named(key), Some(number)));
        }
        let name = known.by_convention?;
        let number = name.number.or_else(|| number(NUMBER_KEY));
        Some(Said::Is(Marker::Convention, named(name.family), number))
    }

    /// Returns the loop, if the slice begins a step.
    fn note(&mut self, entry: &Entry, said: Said, noted: Option<i64>) -> Option<LoopName> {
        let (start, end) = (entry.event.time, entry.event.end());
        let slot = &self.layout[entry.slot];
        let is_on_a_thread = entry.kind() != Kind::Async;
        let thread = &mut self.of_slots[entry.slot.0 as usize];
        let of_process = &mut self.of_processes[slot.process];
        let of_rank = &mut self.of_ranks[slot.rank.0 as usize];
        let trusted = of_rank.map(|(_, marker)| marker);
        match said {
            // The inferences of this program lie inside steps of its own.
            Said::Within(_) if trusted == Some(Marker::Convention) => None,
            Said::Within(number) => {
                let same = of_process.filter(|open| open.step.number == number);
                let step = same.map_or(Step { number, began: Nanos::MIN }, |open| open.step);
                let outer_end = thread.within.filter(|open| open.step == step).map(|open| open.end);
                thread.within = Some(Open { step, end: end.max(outer_end.unwrap_or(end)) });
                None
            }
            Said::Is(marker, name, number) => {
                // As a range named `step` for the optimizer's, inside the loop's own.
                let is_inside = |outer: Open| outer.end > start.midpoint(end);
                if trusted.is_some_and(|trusted| trusted < marker)
                    || (is_on_a_thread && thread.mark.is_some_and(is_inside))
                {
                    return None;
                }
                let next = of_process.map_or(0, |last| last.step.number.saturating_add(1));
                let step = Step { number: noted.or(number).unwrap_or(next), began: start };
                let open = Open { step, end };
                if is_on_a_thread {
                    *thread = OnThread { mark: Some(open), within: None };
                }
                *of_process = Some(open);
                *of_rank = Some((open, marker));
                Some(name)
            }
        }
    }
}
