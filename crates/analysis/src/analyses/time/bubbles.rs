//! The idle time of a pipeline's stage that no quicker host would fill.
//!
//! A stage that goes on to wait in a receive would have waited that much longer. And a stage that has
//! passed on its last microbatch has nothing to do until the others have finished the step.

use super::idle::Idle;
use super::waits::Waits;
use crate::conventions::collectives::is_send_or_receive;
use crate::examined::{Activity, Examined, Rank, Work};
use crate::intervals::Interval;
use crate::units::Nanos;

/// A send or a receive that takes this many times as long as the device's quickest has waited.
const HAS_WAITED: Nanos = 4;

/// Marks the bubbles among a device's `idle` time. Its `work` is by start.
pub(super) fn mark(
    idle: &mut Vec<Idle>,
    work: &[&Work],
    rank: &Rank,
    waits: &Waits,
    file: &Examined,
) {
    let timeline = &file.timeline;
    let mut known = rustc_hash::FxHashMap::default();
    let mut is_a_send = |work: &Work| {
        let name = || file.op(work).unwrap_or(file.kernel(work));
        work.activity == Activity::Communication
            && *known.entry(name()).or_insert_with(|| is_send_or_receive(name()))
    };
    let sends = work.iter().filter(|work| is_a_send(work));
    let Some(quickest) = sends.map(|send| send.when.length()).min() else { return };

    let end_of_the_step = |one: &Idle| {
        let later = rank.marks.partition_point(|mark| mark.when.start <= one.when.start);
        let next_start = rank.marks.get(later).map(|mark| mark.when.start);
        let at_the_very_end = one.next.is_none().then_some(one.when.end);
        next_start.filter(|start| *start <= one.when.end).or(at_the_very_end)
    };
    let is_unmarked = |when: Interval| {
        let middle = when.start.midpoint(when.end);
        let around = waits
            .main_thread
            .and_then(|main| timeline.around(main, Interval::new(middle, middle + 1)));
        around.is_none_or(|slice| rank.has_a_step_in(timeline[slice].interval()))
    };
    for one in std::mem::take(idle) {
        let next = one.next.map(|next| work[next]);
        let goes_on_to_wait = next.is_some_and(|next| {
            next.when.length() > quickest.saturating_mul(HAS_WAITED) && is_a_send(next)
        });
        let until = match goes_on_to_wait {
            true => Some(one.when.end),
            false => {
                end_of_the_step(&one).filter(|end| is_unmarked(Interval::new(one.when.start, *end)))
            }
        };
        let until = until.unwrap_or(one.when.start);
        let pieces = [
            Idle { when: Interval::new(one.when.start, until), is_bubble: true, ..one },
            Idle { when: Interval::new(until, one.when.end), ..one },
        ];
        idle.extend(pieces.into_iter().filter(|piece| piece.when.length() > 0));
    }
}
