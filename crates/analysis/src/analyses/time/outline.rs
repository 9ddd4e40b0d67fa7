//! What a comparison needs of one rank's time: its steps, and how the steady ones were spent.

use super::account::{Windows, kept_in_the_file, losses, used};
use super::device::{Device, Part, Parts};
use super::loss::Losses;
use super::ranks::pace;
use super::steps::of_rank;
use super::turns::Turns;
use super::waits::{Names, Waits};
use crate::catalog::Kept;
use crate::examined::{Examined, Rank};
use crate::intervals::{Interval, total};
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
        Some(Self {
            length: total(windows.iter().map(|window| window.length())),
            waited: total(windows.iter().map(|window| waiting.within(*window))),
            parts: mean_parts(&used(&devices, hull), windows).filter(|_| recorded != Kept::Some),
            losses: losses(rank, &devices, &waits, &waiting, hull, file),
            steps: turns.all,
            steady,
        })
    }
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
