//! Which step is under way.

use super::layout::Layout;
use crate::producers::Step;
use crate::units::Nanos;

/// The latest step of each process and of each group, with its end.
pub(super) struct Steps {
    of_process: Vec<Option<(i64, Nanos)>>,
    of_group: Vec<Option<(i64, Nanos)>>,
}

impl Steps {
    pub(super) fn new(layout: &Layout) -> Self {
        Self {
            of_process: vec![None; layout.processes.len()],
            of_group: vec![None; layout.group_count],
        }
    }

    /// Notes what a slice that ends at `end` says, and returns its step. `parents` is its parent's.
    pub(super) fn mark(
        &mut self,
        step: Step,
        parents: Option<i64>,
        [process, group]: [usize; 2],
        end: Nanos,
    ) -> i64 {
        let number = match step {
            Step::Within(number) => return number,
            Step::Is(number) => number,
            Step::IsNext if let Some(outer) = parents => return outer,
            Step::IsNext => self.of_process[process].map_or(0, |(last, _)| last.saturating_add(1)),
        };
        (self.of_process[process], self.of_group[group]) =
            (Some((number, end)), Some((number, end)));
        number
    }

    /// A process that marks no steps, such as a device's, goes by those of its group.
    pub(super) fn at(&self, time: Nanos, [process, group]: [usize; 2]) -> Option<i64> {
        let (number, end) = self.of_process[process].or(self.of_group[group])?;
        (time < end).then_some(number)
    }
}
