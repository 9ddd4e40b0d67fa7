//! The steps of a timeline's loops.

use super::marks::{Index, Mark, Steps};
use super::possible_steps::{self, PossibleStep};
use super::{Lineage, Place};
use crate::producers::Step;
use crate::units::Nanos;
use debugcaps_trace::model::{Event, Id, Kind, Label, What};
use rustc_hash::FxHashMap;

impl Steps {
    pub(super) fn new(lineage: &Lineage) -> Self {
        match &lineage.timeline.steps[..] {
            [] => Self::numbered(&on_devices(lineage), lineage),
            on_threads => Self::numbered(on_threads, lineage),
        }
    }

    fn numbered(found: &[PossibleStep], lineage: &Lineage) -> Self {
        let mut steps = Self::default();
        let mut latest = FxHashMap::<&Id, Option<Mark>>::default();
        for on_track in found.chunk_by(|a, b| a.track == b.track) {
            let last = latest.entry(&lineage.track(on_track[0].track).pid).or_default();
            for &PossibleStep { track, slice, step, .. } in on_track {
                let number = match step {
                    Step::Is(number) => number,
                    Step::Within(number) => {
                        steps.within.push((slice.key(), number));
                        continue;
                    }
                    // As a range named `step` for the optimizer's, inside the loop's own.
                    Step::IsNext if last.is_some_and(|it| it.holds(track, &slice)) => continue,
                    Step::IsNext => last.map_or(0, |it| it.number.saturating_add(1)),
                };
                steps.marks.push(*last.insert(Mark { number, track, slice }));
            }
        }
        steps
    }

    fn index(&self, lineage: &Lineage) -> &Index {
        self.index.get_or_init(|| {
            let marks = self.marks.iter().map(|it| (it.slice.key(), it.number));
            let numbers = marks.chain(self.within.iter().copied()).collect();
            let mut index = Index { numbers, ..Index::default() };
            for (place, &Mark { track, .. }) in self.marks.iter().enumerate() {
                index.of_process.entry(lineage.track(track).pid.clone()).or_default().push(place);
                index.of_group.entry(lineage.group(track)).or_default().push(place);
            }
            index
        })
    }

    /// The step that a slice is inside, or else the one that was under way when it began.
    pub(super) fn of(&self, place: Place, lineage: &Lineage) -> Option<i64> {
        let numbers = &self.index(lineage).numbers;
        if numbers.is_empty() {
            return None;
        }
        let said = lineage.outwards(place).find_map(|it| numbers.get(&lineage.slice(it).key()));
        said.copied().or_else(|| self.at(place.track, lineage.slice(place).start, lineage))
    }

    /// A process that marks no steps, such as a device's, goes by those of its group.
    fn at(&self, track: u32, time: Nanos, lineage: &Lineage) -> Option<i64> {
        let index = self.index(lineage);
        let own = index.of_process.get(&lineage.track(track).pid);
        let marks = own.or(index.of_group.get(&lineage.group(track)))?;
        let begun = marks.partition_point(|it| self.marks[*it].slice.start <= time);
        let mark = self.marks[marks[begun.checked_sub(1)?]];
        (time < mark.slice.end).then_some(mark.number)
    }
}

/// XLA has a row of steps for each device.
fn on_devices(lineage: &Lineage) -> Vec<PossibleStep> {
    let (catalog, mut found) = (&lineage.timeline.catalog, Vec::new());
    for track in lineage.tracks(Kind::Device) {
        let row = &catalog.rows[track as usize];
        for slice in &lineage.track(track).not_work {
            let label = Label::new("", lineage.timeline.name(slice.name), &[]);
            let event = Event::new(&row.track, slice.start, What::until(slice.end), &label);
            // A row has either steps or none.
            let Some(step) = catalog.producers.step(&event, row) else { break };
            found.push(PossibleStep { track, slice: *slice, step, producers: catalog.producers });
        }
    }
    possible_steps::sort(&mut found);
    found
}

impl<'t> Lineage<'t> {
    pub(crate) fn steps(&self) -> &Steps {
        self.steps.get_or_init(|| Steps::new(self))
    }

    /// A kernel has the step of its launch.
    pub(crate) fn step(&self, place: Place) -> Option<i64> {
        self.steps().of(self.launch(place).unwrap_or(place), self)
    }
}
