//! The collectives that several ranks have a record of, and who came to each last.

use super::pace::{Collective, Pace};
use super::pairing::Lists;
use crate::sorting::Arrange;
use crate::units::Nanos;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;

const DELAYS_KEPT: usize = 1000;

/// One collective.
pub(super) struct Meeting<'a>(pub(super) Vec<Attendance<'a>>);

#[derive(Clone, Copy)]
pub(super) struct Attendance<'a> {
    /// Its rank's place in the job.
    pub(super) rank: usize,
    pub(super) record: &'a Collective,
    /// Its start, on the clock of the first that attends.
    arrival: Nanos,
}

/// The meetings of each process group, in order of time. One that no other rank has a record of has
/// only the rank with the most records.
pub(super) fn of_groups<'a>(paces: &[&'a Pace]) -> Vec<Vec<Meeting<'a>>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (rank, pace) in paces.iter().enumerate() {
        for (group, list) in &pace.collectives {
            groups.entry(group).or_default().push((rank, list));
        }
    }
    let meetings = |mut lists: Vec<(usize, &'a Vec<Collective>)>| {
        lists.arrange_by_key(|(_, list)| Reverse(list.len()));
        let (first, ours) = lists[0];
        let alone = |record: &'a Collective| {
            Meeting(vec![Attendance { rank: first, record, arrival: record.start }])
        };
        let mut meetings: Vec<_> = ours.iter().map(alone).collect();
        for &(rank, theirs) in
            lists[1..].iter().filter(|(rank, _)| may_share_steps(paces[first], paces[*rank]))
        {
            let by_the_clocks = paces[first].anchor.saturating_sub(paces[rank].anchor);
            for (pair, ahead) in (Lists { ours, theirs, by_the_clocks }).pair() {
                let record = &theirs[pair.theirs];
                meetings[pair.ours].0.push(Attendance {
                    rank,
                    record,
                    arrival: record.start.saturating_sub(ahead),
                });
            }
        }
        meetings
    };
    groups.into_values().map(meetings).collect()
}

/// The steps of a loop are so alike that those of different times would seem to pair.
pub(super) fn may_share_steps(a: &Pace, b: &Pace) -> bool {
    let numbers = |pace: &Pace| {
        let all = pace.steps.iter().map(|(number, _)| *number);
        all.clone().min().zip(all.max())
    };
    numbers(a).zip(numbers(b)).is_none_or(|(a, b)| a.0 <= b.1 && b.0 <= a.1)
}

/// How one rank came to its collectives.
#[derive(Clone, Default, Serialize)]
pub(super) struct Arrivals {
    /// How many of them were found on another rank too.
    pub(super) paired: u64,
    /// To how many of those it came last, and how long after the others in all.
    pub(super) last: u64,
    pub(super) late_ns: Nanos,
    /// Each of those delays, in order of time.
    delays_ns: Vec<Nanos>,
    /// How long it waited for a rank whose recording had not begun.
    #[serde(skip)]
    pub(super) for_a_late_start: Nanos,
}

/// Charges each collective of a group to its last rank, by how long after the middle of the others
/// that came. Returns how many were found on several ranks.
pub(super) fn add_arrivals(group: &[Meeting], paces: &[&Pace], all: &mut [Arrivals]) -> u64 {
    let mut count = 0;
    for Meeting(attending) in group.iter().filter(|meeting| meeting.0.len() > 1) {
        count += 1;
        let mut attending = attending.clone();
        attending.arrange_by_key(|one| (one.arrival, one.rank));
        attending.iter().for_each(|one| all[one.rank].paired += 1);
        let last = attending[attending.len() - 1];
        let usual = attending[(attending.len() - 2) / 2];
        // A profiler takes long to start, and longer on some ranks than on others.
        let recorded_from =
            last.arrival.saturating_sub(last.record.start - paces[last.rank].first_event);
        if count == 1 && recorded_from > usual.arrival {
            for one in
                attending.iter().filter(|one| one.record.end > paces[one.rank].steady.when.start)
            {
                all[one.rank].for_a_late_start += recorded_from.saturating_sub(one.arrival).max(0);
            }
        } else if let delay @ 1.. = last.arrival.saturating_sub(usual.arrival) {
            let late = &mut all[last.rank];
            late.last += 1;
            late.late_ns = late.late_ns.saturating_add(delay);
            late.delays_ns.extend((late.delays_ns.len() < DELAYS_KEPT).then_some(delay));
        }
    }
    count
}
