//! All that is kept of the time of one rank in one file.

use super::device::{Device, Parts};
use super::devices::{self, Busy, Gap};
use super::host::Host;
use super::lanes::Drawing;
use super::loss::Losses;
use super::ranks::pace::{self, Delays, Pace};
use super::steps::of_rank::{self, RankSteps};
use super::turns::Turns;
use super::waits::{Names, Waits};
use super::{phases, transfers};
use crate::catalog::Kept;
use crate::examined::{Examined, Member, Rank};
use crate::intervals::{Interval, Union};
use crate::overview::{Lane, Moment};
use crate::units::{Nanos, share};

/// What Nsight Systems records by default, in place of a graph's kernels.
const WHOLE_GRAPH: &str = "CUDA graph";
/// A device with less than one part in this many of the busiest one's work was only touched.
const BARELY_USED: Nanos = 100;
/// A loss of less than one part in this many of the time is not kept.
const NEGLIGIBLE: Nanos = 500;

/// Its times count from the first event of its file.
pub(crate) struct Account {
    pub(crate) member: Member,
    /// How many ranks its file says that the job has, or 0.
    pub(super) world_size: u64,
    /// The place of its file in the job.
    pub(super) file: usize,
    /// Of its file, where that is known. It puts a rank's files in order.
    pub(super) unix_start: Nanos,
    pub(super) steps: RankSteps,
    /// Of the devices that have selected work.
    pub(super) busy: Vec<Busy>,
    /// `None` if slices have been taken out from among others.
    pub(crate) budget: Option<Budget>,
    /// `None` if that is so, or if the job has no other rank.
    pub(super) pace: Option<Pace>,
    /// For a page.
    pub(super) lanes: Vec<Lane>,
}

pub(crate) struct Budget {
    pub(crate) judged: Interval,
    /// The length of the judged time after warm-up, and its steps. The losses are of that.
    pub(crate) steady: Nanos,
    pub(crate) steady_steps: u64,
    /// How much of that the steps take. The device may first have had work from before them.
    pub(crate) in_steps: Nanos,
    pub(super) share_of_trace: f64,
    /// Whether a graph was recorded as one kernel.
    pub(super) has_whole_graphs: bool,
    /// Whether the report has a selection.
    pub(super) is_selected: bool,
    pub(crate) devices: Vec<DeviceBudget>,
    /// Each gain is a mean over the devices.
    pub(crate) losses: Losses,
}

pub(crate) struct DeviceBudget {
    pub(crate) name: String,
    pub(crate) judged: Parts,
    pub(crate) steady: Parts,
    /// Whether it did enough to speak of.
    pub(crate) is_used: bool,
}

/// The times that a rank is judged by.
pub(super) struct Windows {
    pub(super) judged: Interval,
    steady: Interval,
    steady_steps: u64,
    in_steps: Nanos,
}

impl Account {
    /// Adds the longest gaps of its devices to `gaps`. A rank that has no work has no account.
    pub(super) fn new(
        rank: &Rank,
        file: &Examined,
        names: &Names,
        gaps: &mut Vec<Gap>,
    ) -> Option<Self> {
        let timeline = &file.timeline;
        let recorded = kept_in_the_file(rank, file);
        let turns = Turns::new(rank, timeline, recorded == Kept::Some);
        let steps = of_rank::find(rank, &turns, file);
        let waits = Waits::new(rank, file, names);
        let whole = Windows::whole(rank, &turns, steps.warm_up, recorded, file)?;
        let selected = whole.selected(rank, &turns, file).filter(|_| recorded != Kept::Some);

        let devices = Device::explained(rank, whole.judged, &waits, file);
        let explained = selected.is_some().then_some(&devices[..]);
        let busy = devices::measure(rank, explained, file, gaps);
        let waiting = pace::waiting(&devices, &waits, rank, timeline);
        let losses_in = |window| losses(rank, &devices, &waits, &waiting, window, file);
        let budget = selected
            .as_ref()
            .map(|windows| Budget::new(windows, &devices, losses_in(windows.steady), file));
        let pace = (file.is_of_a_job() && recorded != Kept::Some).then(|| {
            let own = (file.part.is_some() || budget.is_none()).then(|| losses_in(whole.steady));
            let losses = own.as_ref().or(budget.as_ref().map(|budget| &budget.losses));
            let delays = Delays::new(&devices, &waiting);
            Pace::new(rank, &turns, whole.steady, &waits, &delays, losses, file)
        });
        let catalog = &timeline.catalog;
        let unix_start = catalog.anchor().unwrap_or(0).saturating_add(catalog.span().0);
        let drawing = Drawing { rank, turns: &turns, waits: &waits, waiting: &waiting, file };
        let drawn = selected.filter(|_| file.job.is_drawn);
        let lanes =
            drawn.map(|windows| drawing.lanes(&devices, windows.judged)).unwrap_or_default();
        Some(Self {
            member: rank.member.clone(),
            world_size: catalog.world_size().unwrap_or(0),
            file: file.input,
            lanes,
            unix_start,
            steps,
            busy,
            budget,
            pace,
        })
    }
}

/// How much an export's selection has left of a rank.
pub(super) fn kept_in_the_file(rank: &Rank, file: &Examined) -> Kept {
    let tracks = rank.tracks.iter().map(|index| &file.timeline[*index]);
    let kept =
        tracks.map(|track| file.timeline.catalog[track.known].kept).max().unwrap_or_default();
    let follow_each_other =
        || rank.marks.windows(2).all(|pair| pair[0].number.checked_add(1) == Some(pair[1].number));
    if kept == Kept::Window && !follow_each_other() { Kept::Some } else { kept }
}

impl Windows {
    pub(super) fn whole(
        rank: &Rank,
        turns: &Turns,
        warm_up: usize,
        kept: Kept,
        file: &Examined,
    ) -> Option<Self> {
        let timeline = &file.timeline;
        let of_devices = rank.work.iter().map(|work| {
            let launch = work.launch.map_or(work.when.start, |launch| timeline[launch].start);
            Interval::new(launch.min(work.when.start), work.when.end)
        });
        let of_threads = rank.threads(timeline).flat_map(|thread| timeline[thread].work());
        let mut judged = (turns.judged)
            .or_else(|| of_devices.reduce(Interval::hull))
            .or_else(|| of_threads.map(|slice| slice.interval()).reduce(Interval::hull))?;
        // Until then the device may have run what the selection has removed.
        if let Some(first) = rank.work.first().filter(|_| kept == Kept::Window) {
            judged.start = first.when.start.clamp(judged.start, judged.end);
        }
        let settled =
            turns.all.get(warm_up).filter(|_| warm_up > 0).map_or(judged.start, |turn| turn.start);
        let steady = Interval::new(settled.max(judged.start), judged.end);
        let first_step = turns.all.get(warm_up).map_or(steady.start, |turn| turn.start);
        let in_steps = steady.shared(Interval::new(first_step, steady.end));
        Some(Self { judged, steady, steady_steps: (turns.all.len() - warm_up) as u64, in_steps })
    }

    /// What the report's own selection leaves of them, if that is one stretch of time.
    fn selected(&self, rank: &Rank, turns: &Turns, file: &Examined) -> Option<Self> {
        let Some(part) = &file.part else { return Some(Self { ..*self }) };
        let has_any =
            rank.tracks.iter().any(|track| !part.tracks[track.0 as usize].slices.is_empty());
        match part.kept {
            _ if !has_any => return None,
            Kept::All => return Some(Self { ..*self }),
            Kept::Some => return None,
            Kept::Window => {}
        }
        let steps: Vec<_> = (0..turns.all.len())
            .filter(|index| file.is_selected(rank.marks[*index].place))
            .collect();
        let mut judged = self.judged.within(part.window);
        if let (Some(&first), Some(&last)) = (steps.first(), steps.last()) {
            (last - first + 1 == steps.len()).then_some(())?;
            if part.window == Interval::ALWAYS {
                judged = turns.all[first].hull(turns.all[last]);
            }
        }
        let are_whole_steps = part.window == Interval::ALWAYS;
        let steady_steps = if are_whole_steps { steps.len() as u64 } else { 0 };
        (judged.length() > 0 && (steady_steps > 0 || !are_whole_steps)).then_some(Self {
            judged,
            steady: judged,
            steady_steps,
            in_steps: judged.length(),
        })
    }
}

pub(super) fn used<'a, 'w>(devices: &'a [Device<'w>], window: Interval) -> Vec<&'a Device<'w>> {
    let most = devices.iter().map(|device| device.busy.within(window)).max().unwrap_or(0);
    devices.iter().filter(|device| device.busy.within(window) >= most / BARELY_USED).collect()
}

pub(super) fn losses(
    rank: &Rank,
    devices: &[Device],
    waits: &Waits,
    waiting: &Union,
    window: Interval,
    file: &Examined,
) -> Losses {
    let timeline = &file.timeline;
    let mut losses = Losses::default();
    let devices = used(devices, window);
    if devices.is_empty() {
        phases::add_losses(rank, waits, waiting, window, timeline, &mut losses);
    } else {
        Host { rank, waits, timeline }.add_losses(&devices, window, &mut losses);
        devices.iter().for_each(|device| transfers::add_losses(device, window, file, &mut losses));
    }
    losses.finish();
    losses.each_mut().for_each(|loss| loss.gain /= devices.len().max(1) as Nanos);
    losses.drop_smaller_than(window.length() / NEGLIGIBLE);
    for loss in losses.each_mut() {
        loss.worst = timeline.relative(loss.worst);
        loss.seen = Some(Moment::new(file.input, loss.worst, std::slice::from_ref(&rank.member)));
    }
    losses
}

impl Budget {
    fn new(windows: &Windows, devices: &[Device], losses: Losses, file: &Examined) -> Self {
        let Windows { judged, steady, steady_steps, in_steps } = *windows;
        let most = devices.iter().map(|device| device.busy.within(steady)).max().unwrap_or(0);
        let budget = |device: &Device| DeviceBudget {
            name: device.name.clone(),
            judged: device.parts(judged),
            steady: device.parts(steady),
            is_used: device.busy.within(steady) >= most / BARELY_USED,
        };
        let (first, last) = file.timeline.catalog.span();
        let shown =
            file.part.as_ref().and_then(|part| part.span).unwrap_or(Interval::new(first, last));
        Self {
            judged: file.timeline.relative(judged),
            steady: steady.length(),
            steady_steps,
            in_steps,
            share_of_trace: share(judged.length(), shown.length()),
            has_whole_graphs: file.timeline.names.get(WHOLE_GRAPH).is_some(),
            is_selected: file.part.is_some(),
            devices: devices.iter().map(budget).collect(),
            losses,
        }
    }
}
