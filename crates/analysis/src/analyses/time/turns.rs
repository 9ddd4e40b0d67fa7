//! How long each step of one rank lasted.
//!
//! A step begins when its mark does, or when the device has finished the step before, whichever is
//! later. So it lasts from start to start on the side that holds the loop back:
//!
//! ```text
//! host      |1|2|3|.......waits......|            |....1....|....2....|
//! device     |...1...|...2...|...3...|              |.1.|     |.2.|
//! steps     |....1...|...2...|...3...|            |....1....|....2....|
//! ```

use crate::examined::{Mark, Rank};
use crate::intervals::Interval;
use crate::producers::pytorch::PROFILER_STEP;
use crate::timeline::Timeline;
use crate::units::Nanos;
use debugcaps_trace::model::Role;

/// These are calls that a program makes when it likes, so the time between two belongs to neither.
const REQUESTS: [&str; 3] = ["inference", "model_run", "OpenVINO"];

/// An empty last step that is this many times shorter than the one before is no step.
const STUB: Nanos = 10;

#[derive(Default)]
pub(super) struct Turns {
    /// One for each of the rank's marks, but for a last one that the recording has cut short.
    pub(super) all: Vec<Interval>,
    /// Whether each ends where the next begins.
    pub(super) are_end_to_end: bool,
    /// From the start of the first mark to the end of the last step's work.
    pub(super) judged: Option<Interval>,
}

impl Turns {
    /// If the trace `has_gaps`, steps may be missing between its marks.
    pub(super) fn new(rank: &Rank, timeline: &Timeline, has_gaps: bool) -> Self {
        let marks = &rank.marks;
        let marked = |index: usize| marks[index].when;
        let count =
            marks.len() - usize::from(is_cut_short(marks, rank.family == PROFILER_STEP, timeline));
        if count == 0 {
            return Self::default();
        }
        let (work_ends, leftover_end) = ends_of_work(rank);
        let work_end = |index: usize| work_ends.get(index).copied().unwrap_or(Nanos::MIN);
        let are_concurrent = (1..count).any(|index| {
            let (before, after) = (marked(index - 1), marked(index));
            before.end > after.start.midpoint(after.end)
        });
        let are_end_to_end = !are_concurrent && !has_gaps && !serves_requests(rank);

        // A lone step that the host waits for shows no sign that the device was behind.
        let was_behind = count > 1 || work_end(0) > marked(0).end;
        let mut free_from = if was_behind { leftover_end } else { Nanos::MIN };
        let mut all = Vec::with_capacity(count);
        for index in 0..count {
            let start = if are_concurrent {
                marked(index).start
            } else {
                marked(index).start.max(free_from)
            };
            let host_end = match marks.get(index + 1) {
                Some(_) if are_end_to_end => marked(index + 1).start,
                None if rank.family == PROFILER_STEP => last_recorded(marks[index], rank, timeline),
                _ => marked(index).end,
            };
            free_from = host_end.max(work_end(index)).max(start);
            all.push(Interval::new(start, free_from));
        }
        let end = all.iter().map(|turn| turn.end).max();
        Self { judged: end.map(|end| Interval::new(marked(0).start, end)), all, are_end_to_end }
    }
}

pub(super) fn serves_requests(rank: &Rank) -> bool {
    REQUESTS.contains(&rank.family)
}

/// The end of each step's work on the devices, and that of the work which was queued before the first.
fn ends_of_work(rank: &Rank) -> (Vec<Nanos>, Nanos) {
    let mut ends = vec![Nanos::MIN; if rank.work.is_empty() { 0 } else { rank.marks.len() }];
    let mut leftover_end = Nanos::MIN;
    let mut has_begun = false;
    for work in &rank.work {
        match step_index(rank, work.step_began) {
            Some(index) => {
                ends[index] = ends[index].max(work.when.end);
                has_begun = true;
            }
            None if !has_begun => leftover_end = leftover_end.max(work.when.end),
            None => {}
        }
    }
    (ends, if has_begun { leftover_end } else { Nanos::MIN })
}

/// The place among the rank's marks of the one that began then.
pub(super) fn step_index(rank: &Rank, began: Option<Nanos>) -> Option<usize> {
    rank.marks.binary_search_by_key(&began?, |mark| mark.when.start).ok()
}

/// PyTorch's profiler begins one more step just as it stops.
fn is_cut_short(marks: &[Mark], is_profilers: bool, timeline: &Timeline) -> bool {
    let is_empty = |mark: &Mark| {
        let track = &timeline[mark.place.track];
        let inside = &track.slices[track.starting_in(mark.when)];
        inside.iter().filter(|slice| slice.role() == Role::Range).nth(1).is_none()
    };
    let length = |mark: &Mark| mark.when.length();
    match marks {
        [.., last] if timeline[last.place].is_unfinished() => true,
        [.., before, last] if is_profilers => {
            is_empty(last) && (!is_empty(before) || length(last) < length(before) / STUB)
        }
        _ => false,
    }
}

/// The profiler ends its last step only when it has stopped, which takes time.
fn last_recorded(mark: Mark, rank: &Rank, timeline: &Timeline) -> Nanos {
    let when = mark.when;
    let slices = rank.threads(timeline).flat_map(|thread| {
        let track = &timeline[thread];
        &track.slices[track.starting_in(when)]
    });
    let own = slices.filter(|slice| matches!(slice.role(), Role::Range | Role::Call));
    let inner = own.filter(|slice| slice.interval() != when && slice.end <= when.end);
    inner.map(|slice| slice.end).max().unwrap_or(when.end)
}
