//! Why a device did nothing, judged by when the work that ended each gap was launched.
//!
//! Until that launch, the host was late. But a host that has been blocked on the device would otherwise
//! have been that much further on. So the time for which it was blocked is a credit, and lateness is
//! put down to synchronisation until the credit is used up:
//!
//! ```text
//! host      launch |..blocked..| prepares...............| launch
//! device      |....kernel......|                          |kernel
//!                              |...sync....|....host.....|
//! ```

use super::device::Part;
use super::waits::Waits;
use crate::catalog::SlotIndex;
use crate::examined::{Activity, Work};
use crate::intervals::{Interval, Union};
use crate::timeline::{Place, Timeline};
use crate::units::Nanos;
use std::collections::BTreeMap;

/// The longest that a device takes from one queued kernel to the next.
const LATENCY: Nanos = 30_000;
/// The longest that an idle device takes to start what has just been launched.
const WAKE_UP: Nanos = 100_000;

/// A gap, or a part of one.
#[derive(Clone, Copy)]
pub(super) struct Idle {
    pub(super) when: Interval,
    pub(super) part: Part,
    /// The place among the device's work of that which ended the gap.
    pub(super) next: Option<usize>,
    /// For `Sync`, the call that blocked.
    pub(super) blocker: Option<Place>,
    /// Whether a pipeline had nothing for the device to do, whatever its host did.
    pub(super) is_bubble: bool,
}

/// All idle time of a device in `window`, in order. `work` is by start. Calls that blocked before
/// `counted_from` earn no credit.
pub(super) fn explain(
    work: &[&Work],
    busy: &Union,
    window: Interval,
    counted_from: Nanos,
    waits: &Waits,
    timeline: &Timeline,
) -> Vec<Idle> {
    let mut credits = Credits { calls: &waits.blocking_calls, timeline, unspent: BTreeMap::new() };
    let mut all = Vec::new();
    let mut busy_from = window.start;
    let mut begun = 0;
    for gap in busy.gaps_in(window) {
        credits.earn(Interval::new(busy_from.max(counted_from), gap.start));
        busy_from = gap.end;
        begun += work[begun..].iter().take_while(|one| one.when.start < gap.end).count();
        let next = (begun < work.len()).then_some(begun);
        let mut add = |when: Interval, part, blocker| {
            all.extend((when.length() > 0).then_some(Idle {
                when,
                part,
                next,
                blocker,
                is_bubble: false,
            }));
        };
        let Some(next_work) = next.map(|index| work[index]) else {
            // The step goes on without the device.
            add(gap, if waits.launches.is_empty() { Part::Unknown } else { Part::Host }, None);
            continue;
        };
        let Some(queued) = queued_at(next_work, gap, timeline) else {
            add(gap, Part::Unknown, None);
            continue;
        };
        let mut late = Interval::new(gap.start, queued);
        // A blocked thread holds up its own launches, and the main one those that it hands to others.
        for thread in
            next_work.launch.map(|launch| launch.track).into_iter().chain(waits.main_thread)
        {
            while let Some((blocker, length)) = credits.spend(thread, late.length()) {
                add(Interval::new(late.start, late.start + length), Part::Sync, Some(blocker));
                late.start += length;
            }
        }
        add(late, Part::Host, None);
        let rest = Interval::new(queued, gap.end);
        add(rest, if rest.length() <= LATENCY { Part::Latency } else { Part::Unknown }, None);
    }
    all
}

/// The moment of a gap from which the host is no longer to blame for it.
fn queued_at(work: &Work, gap: Interval, timeline: &Timeline) -> Option<Nanos> {
    let call = timeline[work.launch?].interval();
    if call.start <= gap.start && (call.end <= gap.start || gap.length() <= LATENCY) {
        return Some(gap.start);
    }
    // A call that outlasts its work's start, or that fetches a result, has waited with that work.
    let fetches =
        work.activity == Activity::Copy && timeline.name(&timeline[work.place]).contains("DtoH");
    let has_waited = fetches || call.end > gap.end.saturating_add(LATENCY);
    let handed_over = if has_waited { call.start } else { call.end };
    if handed_over <= gap.start {
        return Some(gap.start);
    }
    Some(handed_over.saturating_add(WAKE_UP).min(gap.end))
}

struct Credits<'a> {
    /// By start.
    calls: &'a [Place],
    timeline: &'a Timeline,
    unspent: BTreeMap<SlotIndex, OfThread>,
}

#[derive(Default)]
struct OfThread {
    /// The latest last, which is spent first.
    credits: Vec<(Place, Nanos)>,
    /// Calls may lie inside each other, and their time counts once.
    counted_until: Option<Nanos>,
}

impl Credits<'_> {
    /// Notes the calls that were blocked while the device was `busy`.
    fn earn(&mut self, busy: Interval) {
        let interval = |call: &Place| self.timeline[*call].interval();
        let first = self.calls.partition_point(|call| interval(call).start < busy.start);
        let around = &self.calls[first.saturating_sub(1)..];
        for call in around.iter().take_while(|call| interval(call).start < busy.end) {
            let thread = self.unspent.entry(call.track).or_default();
            let from = thread.counted_until.map_or(busy.start, |until| until.max(busy.start));
            let blocked = interval(call).within(Interval::new(from, busy.end));
            if blocked.length() == 0 {
                continue;
            }
            thread.counted_until = Some(blocked.end);
            match thread.credits.last_mut() {
                Some((last, credit)) if last == call => *credit += blocked.length(),
                _ => thread.credits.push((*call, blocked.length())),
            }
        }
    }

    /// Takes up to `wanted` from a thread's latest call that has any left.
    fn spend(&mut self, thread: SlotIndex, wanted: Nanos) -> Option<(Place, Nanos)> {
        let credits = &mut self.unspent.get_mut(&thread).filter(|_| wanted > 0)?.credits;
        let (call, credit) = credits.last_mut()?;
        let spent = (*call, wanted.min(*credit));
        *credit -= spent.1;
        credits.pop_if(|(_, credit)| *credit == 0);
        Some(spent)
    }
}
