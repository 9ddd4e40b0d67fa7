//! Chooses the steps that can be compared with each other.

use crate::json::member;
use crate::timeline::{Lineage, Mark};
use crate::units::Nanos;
use std::borrow::Cow;
use std::collections::BTreeMap;

type Loop<'l> = Cow<'l, [Mark]>;

/// For each group of processes, the steps of the loop that took the longest, by start. A process may
/// have several loops, such as an encoder's and a decoder's.
pub(in crate::answers) fn main_loops<'l>(lineage: &'l Lineage) -> Vec<Loop<'l>> {
    let (timeline, mut loops) = (lineage.timeline, BTreeMap::<_, BTreeMap<_, Loop>>::new());
    let kept = |it: &Mark| Some(timeline.arguments(&it.slice)).filter(|args| !args.is_empty());
    let likeness = |it: &Mark| (it.track, it.slice.name, kept(it));
    for alike in lineage.steps().marks.chunk_by(|a, b| likeness(a) == likeness(b)) {
        let mark = &alike[0];
        let (track, args) = (lineage.track(mark.track), timeline.arguments(&mark.slice));
        let name = timeline.name(mark.slice.name).trim_end_matches(|it: char| it.is_ascii_digit());
        let told_apart = timeline.catalog.producers.loop_keys().find_map(|key| member(args, key));
        let of_group = loops.entry(lineage.group(mark.track)).or_default();
        (of_group.entry((&track.pid, name, told_apart)))
            .and_modify(|marks| marks.to_mut().extend_from_slice(alike))
            .or_insert(alike.into());
    }
    let time =
        |marks: &Loop| marks.iter().map(|it| it.slice.duration()).fold(0, Nanos::saturating_add);
    let longest = loops.into_values().filter_map(|loops| loops.into_values().max_by_key(time));
    longest.map(|marks| whole(marks, lineage)).collect()
}

/// Leaves out a last step that the end of the recording has cut short.
fn whole<'l>(mut marks: Loop<'l>, lineage: &Lineage) -> Loop<'l> {
    let is_unfinished = |mark: &Mark| {
        lineage
            .track(mark.track)
            .unfinished
            .iter()
            .any(|(slice, _)| slice.key() == mark.slice.key())
    };
    // PyTorch's profiler begins one more step just as it stops.
    let is_empty = |mark: &Mark| {
        let slices = &lineage.track(mark.track).slices;
        let begun_before = |time| slices.partition_point(|it| it.start < time);
        begun_before(mark.slice.end) <= begun_before(mark.slice.start) + 1
    };
    let is_cut = match &marks[..] {
        [.., last] if is_unfinished(last) => true,
        [.., before, last] => is_empty(last) && !is_empty(before),
        _ => false,
    };
    if is_cut {
        marks.to_mut().pop();
    }
    marks
}
