//! Puts the inputs on one clock.

use super::Catalog;
use crate::observer::Observer;
use crate::units::{Nanos, counted, duration};

/// A gap between inputs that suggests different runs, or a clock that is wrong.
const SUSPICIOUS_GAP: Nanos = 3_600_000_000_000;

pub(crate) struct Clock {
    /// What is added to each input's times.
    pub(crate) shifts: Vec<Nanos>,
    /// The Unix time at which it reads zero, if that is not the only input's own.
    pub(crate) new_anchor: Option<Nanos>,
}

impl Clock {
    /// Leaves the times of one input as they are.
    pub(crate) fn unchanged() -> Self {
        Self { shifts: vec![0], new_anchor: None }
    }

    /// Aligns `inputs` by their anchors, and moves times that viewers would misread.
    pub(crate) fn shared(inputs: &[Catalog], observer: &dyn Observer) -> Self {
        let is_merge = inputs.len() > 1;
        let timed = || inputs.iter().filter(|input| input.span.is_some());
        let unix_start = |input: &Catalog| Some(input.anchor()?.saturating_add(input.span().0));
        let origin = timed().filter_map(unix_start).min().map(whole_micros);
        // Perfetto drops events before zero, and rounds large fractional times.
        let is_misread = inputs.iter().any(|input| input.span().0 < 0 || input.has_inexact_times);
        if let Some(origin) = origin.filter(|_| is_merge || is_misread) {
            let shift = |input: &Catalog| match (input.span, input.anchor()) {
                (None, _) => 0,
                (_, Some(anchor)) => anchor.saturating_sub(origin),
                (Some((first, _)), None) => {
                    observer.warn(&format!(
                        "{} has no clock anchor (baseTimeNanoseconds), so it is placed at the \
                         start, and its times do not compare with the others'",
                        input.path.display()
                    ));
                    -first
                }
            };
            let clock =
                Self { shifts: inputs.iter().map(shift).collect(), new_anchor: Some(origin) };
            clock.warn_of_gaps(inputs, observer);
            return clock;
        }
        if is_merge {
            observer.warn(&format!(
                "there is no clock anchor (baseTimeNanoseconds) in any of the {}, so their times \
                 compare only if they come from one clock on one machine",
                counted(inputs.len() as u64, "input"),
            ));
        }
        let first = timed().map(|input| input.span().0).min().filter(|_| is_misread);
        Self { shifts: vec![-first.map_or(0, whole_micros); inputs.len()], new_anchor: None }
    }

    /// The first and the last time of the input at `place`, on this clock.
    pub(crate) fn span(&self, inputs: &[Catalog], place: usize) -> Option<(Nanos, Nanos)> {
        let ((first, last), shift) = (inputs[place].span?, self.shifts[place]);
        Some((first.saturating_add(shift), last.saturating_add(shift)))
    }

    fn warn_of_gaps(&self, inputs: &[Catalog], observer: &dyn Observer) {
        let span = |place| Some((self.span(inputs, place)?, &inputs[place].path));
        let mut spans: Vec<_> = (0..inputs.len()).filter_map(span).collect();
        spans.sort();
        let mut covered: Nanos = 0;
        for ((first, last), path) in spans {
            let gap = first.saturating_sub(covered);
            if gap > SUSPICIOUS_GAP {
                let (path, gap) = (path.display(), duration(gap));
                observer.warn(&format!("{path} starts {gap} after the inputs before it end"));
            }
            covered = covered.max(last);
        }
    }
}

fn whole_micros(time: Nanos) -> Nanos {
    time - time.rem_euclid(1000)
}
