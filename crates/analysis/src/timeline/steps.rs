//! The steps of a timeline's loops.

use super::marks::{Mark, Steps};
use super::slice::Slice;
use super::{Lineage, Place};
use crate::producers::Step;
use crate::units::Nanos;
use debugcaps_trace::model::{Event, Kind, Label, What};

impl Steps {
    pub(super) fn new(lineage: &Lineage) -> Self {
        let mut found = on_threads(lineage);
        if found.is_empty() {
            found = on_devices(lineage);
        }
        found.sort_by_key(|(_, slice, _)| (slice.start, -slice.end));
        let mut steps = Self::default();
        for (track, slice, step) in found {
            let of_process = steps.of_process.entry(lineage.track(track).pid.clone()).or_default();
            let last = of_process.last().map(|it| steps.marks[*it]);
            let number = match step {
                Step::Is(number) | Step::Within(number) => number,
                // As a range named `step` for the optimizer's, inside the loop's own.
                Step::IsNext if last.is_some_and(|it| it.holds(track, &slice)) => continue,
                Step::IsNext => last.map_or(0, |it| it.number.saturating_add(1)),
            };
            if let Step::Within(_) = step {
                steps.within.push((slice.key(), number));
            } else {
                of_process.push(steps.marks.len());
                steps.of_group.entry(lineage.group(track)).or_default().push(steps.marks.len());
                steps.marks.push(Mark { number, track, slice });
            }
        }
        steps
    }

    /// The step that a slice is inside, or else the one that was under way when it began.
    pub(super) fn of(&self, place: Place, lineage: &Lineage) -> Option<i64> {
        let marks = self.marks.iter().map(|it| (it.slice.key(), it.number));
        let numbers =
            self.numbers.get_or_init(|| marks.chain(self.within.iter().copied()).collect());
        if numbers.is_empty() {
            return None;
        }
        let said = lineage.outwards(place).find_map(|it| numbers.get(&lineage.slice(it).key()));
        said.copied().or_else(|| self.at(place.track, lineage.slice(place).start, lineage))
    }

    /// A process that marks no steps, such as a device's, goes by those of its group.
    fn at(&self, track: u32, time: Nanos, lineage: &Lineage) -> Option<i64> {
        let own = self.of_process.get(&lineage.track(track).pid);
        let marks = own.or(self.of_group.get(&lineage.group(track)))?;
        let begun = marks.partition_point(|it| self.marks[*it].slice.start <= time);
        let mark = self.marks[marks[begun.checked_sub(1)?]];
        (time < mark.slice.end).then_some(mark.number)
    }
}

fn on_threads(lineage: &Lineage) -> Vec<(u32, Slice, Step)> {
    let (catalog, steps) = (&lineage.timeline.catalog, lineage.timeline.kept.steps.iter());
    let steps = steps.filter(|it| catalog.producers.has_any_of(it.producers));
    let steps = steps.map(|it| (catalog.rows[it.row].home as u32, it.slice, it.step));
    steps.filter(|(track, ..)| lineage.track(*track).kind == Kind::Host).collect()
}

/// XLA has a row of steps for each device.
fn on_devices(lineage: &Lineage) -> Vec<(u32, Slice, Step)> {
    let (catalog, mut found) = (&lineage.timeline.catalog, Vec::new());
    for track in lineage.tracks(Kind::Device) {
        let row = &catalog.rows[track as usize];
        for slice in &lineage.track(track).not_work {
            let label = Label::new("", lineage.timeline.name(slice.name), &[]);
            let event = Event::new(&row.track, slice.start, What::until(slice.end), &label);
            // A row has either steps or none.
            let Some(step) = catalog.producers.step(&event, row) else { break };
            found.push((track, *slice, step));
        }
    }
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
