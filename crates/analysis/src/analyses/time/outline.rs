//! What a comparison needs of one rank's time: its steps, and how the steady ones were spent.

use super::account::{Windows, kept_in_the_file, losses, used};
use super::device::{Device, Part, Parts};
use super::loss::Losses;
use super::ranks::pace;
use super::steps::of_rank;
use super::turns::Turns;
use super::waits::{Names, Waits};
use crate::catalog::{Kept, SlotIndex};
use crate::examined::{Examined, Rank};
use crate::intervals::{Interval, Union, total};
use crate::timeline::{Slice, Timeline};
use crate::units::Nanos;
use std::ops::Range;

/// Less than one part in this many of a loop's time, between its marks, hardly shortens its last step.
const NEGLIGIBLE_GAPS: Nanos = 50;

pub(crate) struct Outline {
    /// Each step, on the side that holds the loop back.
    pub(crate) steps: Vec<Interval>,
    /// The places of those that stand for all.
    pub(crate) steady: Range<usize>,
    /// The rest is of the steady steps, or with no steps, of the judged time.
    pub(crate) length: Nanos,
    /// How long it only communicated, or waited for other ranks.
    pub(crate) waited: Nanos,
    /// The mean of its devices, if it has any.
    pub(crate) parts: Option<Parts>,
    pub(crate) losses: Losses,
    /// From its start to its end.
    pub(crate) hull: Interval,
    /// How long the loop's thread was in no range but the loop's own, and did not wait for other ranks.
    /// Only steps that follow each other on a thread have such time.
    pub(crate) unmarked: Option<Nanos>,
    /// With no device, the loop's thread, and when that waited for other ranks.
    waiting: Option<(SlotIndex, Union)>,
}

impl Outline {
    /// One for each of the file's ranks. A rank that has no work has none.
    pub(crate) fn of_ranks(file: &Examined) -> Vec<Option<Self>> {
        let names = Names::new(&file.timeline);
        file.ranks.iter().map(|rank| Self::new(rank, file, &names)).collect()
    }

    fn new(rank: &Rank, file: &Examined, names: &Names) -> Option<Self> {
        let recorded = kept_in_the_file(rank, file);
        let turns = Turns::new(rank, &file.timeline, recorded == Kept::Some);
        let warm_up = of_rank::find(rank, &turns, file).warm_up;
        let judged = Windows::whole(rank, &turns, warm_up, recorded, file)?.judged;
        let mut steady = warm_up..turns.all.len();
        if steady.len() > 1 && lacks_a_gap_after_the_last(rank, &turns, file) {
            steady.end -= 1;
        }
        let windows = if steady.is_empty() { &[judged][..] } else { &turns.all[steady.clone()] };
        let hull = windows.iter().copied().reduce(Interval::hull)?;

        let waits = Waits::new(rank, file, names);
        let devices = Device::explained(rank, judged, &waits, file);
        let waiting = pace::waiting(&devices, &waits, rank, &file.timeline);
        let thread = waits.main_thread.filter(|_| rank.work.is_empty());
        let is_a_loop = turns.are_end_to_end && !steady.is_empty();
        Some(Self {
            length: total(windows.iter().map(|window| window.length())),
            waited: total(windows.iter().map(|window| waiting.within(*window))),
            parts: mean_parts(&used(&devices, hull), windows).filter(|_| recorded != Kept::Some),
            losses: losses(rank, &devices, &waits, &waiting, hull, file),
            hull,
            unmarked: waits
                .main_thread
                .filter(|_| is_a_loop)
                .and_then(|thread| unmarked(rank, thread, hull, &waiting, &file.timeline)),
            waiting: thread.filter(|_| !waiting.parts().is_empty()).map(|thread| (thread, waiting)),
            steps: turns.all,
            steady,
        })
    }

    /// How much of each slice's self time went on waiting for other ranks, as `backward` waits for an
    /// all-reduce on another track. It is empty for a track that never did.
    pub(crate) fn self_waits(&self, track: SlotIndex, timeline: &Timeline) -> Vec<Nanos> {
        let Some((_, waiting)) = self.waiting.as_ref().filter(|(thread, _)| *thread == track)
        else {
            return Vec::new();
        };
        let slices = &timeline[track].slices;
        let mut waits = vec![0; slices.len()];
        let mut open: Vec<usize> = Vec::new();
        for (index, slice) in slices.iter().enumerate().filter(|(_, one)| one.role().is_work()) {
            while open.last().is_some_and(|outer| slices[*outer].end <= slice.start) {
                open.pop();
            }
            waits[index] = waiting.within(slice.interval());
            if let Some(&parent) = open.last() {
                waits[parent] = (waits[parent] - waits[index]).max(0);
            }
            open.push(index);
        }
        waits
    }
}

fn unmarked(
    rank: &Rank,
    thread: SlotIndex,
    window: Interval,
    waiting: &Union,
    timeline: &Timeline,
) -> Option<Nanos> {
    let track = &timeline[thread];
    rank.marks.first().filter(|mark| mark.place.track == thread)?;
    let is_of_the_loop = |slice: &Slice| {
        let next = rank.marks.partition_point(|mark| mark.when.start < slice.start);
        match &rank.marks[next..] {
            [_, second, ..] if second.when.end <= slice.end => true,
            [mark, ..] => std::ptr::eq(&timeline[mark.place], slice),
            [] => false,
        }
    };
    let ranges = track.work().filter(|slice| !is_of_the_loop(slice)).map(|slice| slice.interval());
    let known: Union = ranges.chain(waiting.parts().iter().copied()).collect();
    Some(window.length() - known.within(window))
}

/// The last step has no next one to end at. Its share of a mean would depend on the trace's length.
fn lacks_a_gap_after_the_last(rank: &Rank, turns: &Turns, file: &Examined) -> bool {
    let gaps = rank
        .marks
        .windows(2)
        .map(|pair| (file.timeline[pair[1].place].start - file.timeline[pair[0].place].end).max(0));
    let length = total(turns.all.iter().map(|turn| turn.length()));
    turns.are_end_to_end
        && rank.marks.len() == turns.all.len()
        && total(gaps) > length / NEGLIGIBLE_GAPS
}

fn mean_parts(devices: &[&Device], windows: &[Interval]) -> Option<Parts> {
    let mut parts = Parts::default();
    for device in devices {
        windows.iter().for_each(|window| parts += device.parts(*window));
    }
    for part in Part::ALL {
        parts[part] = parts[part].checked_div(devices.len() as Nanos)?;
    }
    Some(parts)
}
