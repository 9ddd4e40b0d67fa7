//! Who makes the calls that block a host, and how much idle time follows from each.

use super::loss::{Loss, Nature};
use super::waits::Waits;
use crate::examined::Rank;
use crate::intervals::Interval;
use crate::timeline::{Place, Timeline};
use debugcaps_trace::model::Role;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// `following` is the idle time that follows from each blocking call. A loss counts the caller's calls.
pub(super) fn by_caller<'t>(
    mut following: FxHashMap<Place, Loss>,
    window: Interval,
    rank: &Rank,
    waits: &Waits,
    timeline: &'t Timeline,
) -> BTreeMap<&'t str, Loss> {
    let mut syncs = BTreeMap::<_, Loss>::new();
    if following.is_empty() {
        return syncs;
    }
    let mut last_caller = None;
    for &call in
        waits.blocking_calls.iter().filter(|call| timeline[**call].interval().shared(window) > 0)
    {
        let caller = caller(call, rank, timeline);
        let loss = Loss {
            count: u64::from(last_caller.replace(caller) != Some(caller)),
            blocker: Some(timeline.name(&timeline[call]).into()),
            nature: if uploads(caller, waits, timeline) { Nature::Upload } else { Nature::Plain },
            ..following.remove(&call).unwrap_or_default()
        };
        syncs.entry(timeline.name(&timeline[caller])).or_default().add(loss);
    }
    syncs
}

/// What the program called: `aten::item`, and not the `aten::_local_scalar_dense` inside it.
fn caller(call: Place, rank: &Rank, timeline: &Timeline) -> Place {
    let ranges = timeline.outwards(call).filter(|place| timeline[*place].role() == Role::Range);
    let mut in_the_step =
        ranges.take_while(|place| !rank.has_a_step_in(timeline[*place].interval()));
    let Some(inner) = in_the_step.next() else { return call };
    let namespace = |place: Place| Some(timeline.name(&timeline[place]).split_once("::")?.0);
    let is_alike =
        |outer: &Place| namespace(inner).is_some() && namespace(*outer) == namespace(inner);
    in_the_step.take_while(is_alike).last().unwrap_or(inner)
}

/// Whether all that a caller launches is a copy to the device.
fn uploads(caller: Place, waits: &Waits, timeline: &Timeline) -> bool {
    let when = timeline[caller].interval();
    let uploads_before =
        |time| waits.uploads.partition_point(|upload| timeline[*upload].start < time);
    let launches = waits.launches.get(&caller.track).map_or(&[][..], Vec::as_slice);
    let launches_before = |time| launches.partition_point(|start| *start < time);
    let count = uploads_before(when.end) - uploads_before(when.start);
    count > 0 && count >= launches_before(when.end) - launches_before(when.start)
}
