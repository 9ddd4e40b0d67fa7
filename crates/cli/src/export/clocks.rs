//! Puts the inputs on one clock.

use super::Input;
use crate::output;
use crate::units::{Nanos, counted, duration};

/// Viewers read a fractional time as a float, which past this cannot hold nanoseconds. Slices
/// that only touch would then cross.
const FLOAT_EXACT: Nanos = 1 << 52;
/// A gap between inputs that suggests different runs, or a clock that is wrong.
const SUSPICIOUS_GAP: Nanos = 3_600_000_000_000;

/// Sets each input's shift. Returns the output's anchor, if it needs a new one.
pub(super) fn align(inputs: &mut [Input]) -> Option<Nanos> {
    let is_merge = inputs.len() > 1;
    let mut timed: Vec<_> = inputs.iter_mut().filter(|input| input.timeline.has_times()).collect();
    let unix_start = |input: &Input| Some(input.timeline.anchor()? + input.timeline.span().0);
    let origin = timed.iter().filter_map(|input| unix_start(input)).min().map(whole_micros);
    if let Some(origin) = origin
        && (is_merge || timed.iter().any(|input| viewers_would_misread(input)))
    {
        for input in &mut timed {
            let path = input.source.path.display();
            input.shift = match input.timeline.anchor() {
                Some(anchor) => anchor.saturating_sub(origin),
                None => {
                    output::warn(format_args!(
                        "{path} has no clock anchor (baseTimeNanoseconds), so it is placed at \
                         the start, and its times do not compare with the others'"
                    ));
                    -input.timeline.span().0
                }
            };
        }
        warn_of_gaps(&timed);
        return Some(origin);
    }
    if is_merge {
        output::warn(format_args!(
            "there is no clock anchor (baseTimeNanoseconds) in any of the {}, so their times \
             compare only if they come from one clock on one machine",
            counted(inputs.len() as u64, "input"),
        ));
    }
    if inputs.iter().any(viewers_would_misread) {
        let first = inputs.iter().map(|input| input.timeline.span().0).min().unwrap_or(0);
        inputs.iter_mut().for_each(|input| input.shift = -whole_micros(first));
    }
    None
}

fn whole_micros(time: Nanos) -> Nanos {
    time - time.rem_euclid(1000)
}

/// Perfetto drops events before zero, and rounds large fractional times.
fn viewers_would_misread(input: &Input) -> bool {
    let (first, last) = input.timeline.span();
    let mut slices = input.timeline.tracks.iter().flat_map(|track| &track.slices);
    first < 0 || (last > FLOAT_EXACT && slices.any(|s| s.start % 1000 != 0 || s.end % 1000 != 0))
}

fn warn_of_gaps(inputs: &[&mut Input]) {
    let mut spans: Vec<_> = inputs.iter().map(|input| (input.span(), &input.source.path)).collect();
    spans.sort();
    let mut covered: Nanos = 0;
    for ((first, last), path) in spans {
        let gap = first.saturating_sub(covered);
        if gap > SUSPICIOUS_GAP {
            let (path, gap) = (path.display(), duration(gap));
            output::warn(format_args!("{path} starts {gap} after the inputs before it end"));
        }
        covered = covered.max(last);
    }
}

impl Input {
    /// A time of this input on the output's clock.
    pub(super) fn shifted(&self, time: Nanos) -> Nanos {
        time.saturating_add(self.shift)
    }

    /// Its first and last time on the output's clock.
    pub(super) fn span(&self) -> (Nanos, Nanos) {
        let (first, last) = self.timeline.span();
        (self.shifted(first), self.shifted(last))
    }
}
