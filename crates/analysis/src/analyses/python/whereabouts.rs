//! Where each Python process was at its end, and whether it had stopped moving.
//!
//! A *stay* is a row of samples with one stack. Healthy loops have long ones too, so a process counts
//! as stuck only in a stay that is both long, and much longer than its earlier ones at that stack.
//! A job is often ended by a timeout or a signal, after which Python takes a moment to shut down. So
//! for a process that has ended, the stay that counts may be a little before its last.
//!
//! A process that is not stuck is placed by its last samples, but only if they speak for its end.

use super::job::{self, Helper, Worker};
use super::samples::{Sample, Samples};
use super::stack::{Call, Frame, Stack};
use crate::analyses::fate::{self, End, FAULTS, Fate};
use crate::content::{Block, shortened};
use crate::examined::{Examined, Member};
use crate::intervals::{Interval, total};
use crate::sorting::Arrange;
use crate::units::{Nanos, counted, duration};
use rustc_hash::FxHashSet;
use serde::Serialize;
use std::collections::BTreeMap;
use std::rc::Rc;

const SECOND: Nanos = 1_000_000_000;
/// Ranks that work together seldom wait this long for one another.
const LONG_WAIT: Nanos = 2 * SECOND;
/// One call that computes may well take seconds, and an import on a network disk far longer.
const LONG_WORK: Nanos = 10 * SECOND;
const LONG_IMPORT: Nanos = 120 * SECOND;
/// Fewer samples than this may agree by chance, however far apart they are.
const LEAST_SAMPLES: u64 = 5;
/// How many times its longest earlier stay at the same stack.
const UNUSUAL: Nanos = 2;
/// PyTorch takes a second or two to shut down, and several on a busy machine.
const SHUTDOWN: Nanos = 15 * SECOND;
/// A thread that keeps moving is placed at the frames that it has not left for this long.
const RECENT: Nanos = 2 * SECOND;
/// The exit status by which `timeout` says that it has stopped a program.
const TIMED_OUT: u64 = 124;
const HELPERS_SHOWN: usize = 8;

pub(in crate::analyses) struct Whereabouts {
    pub(in crate::analyses) member: Member,
    pub(in crate::analyses) pid: u64,
    pub(in crate::analyses) spot: Spot,
    /// When it was seen there. In Unix time, where that is known.
    pub(in crate::analyses) when: Interval,
    pub(in crate::analyses) is_stuck: bool,
    pub(in crate::analyses) has_ended: bool,
    /// False if it may well have been somewhere else at its end.
    pub(in crate::analyses) is_placed: bool,
    /// Whether the program went on without it.
    is_outlived: bool,
    /// The thread or process that it waits for, and that one's place.
    busy_helper: Option<(String, Frame)>,
    /// When another that it may be waiting for ended, in words.
    departed_helper: Option<String>,
    /// Its stack, and then those of its helpers, each under a few words.
    stacks: Vec<(String, Vec<String>)>,
}

/// A place in a program. Ranks with equal ones are doing the same.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(in crate::analyses) struct Spot {
    /// The user's innermost frame.
    #[serde(flatten)]
    frame: Frame,
    /// The collective, or `backward`, in which it waits for other ranks.
    pub(in crate::analyses) waits_in: Option<String>,
    stack: Vec<String>,
    #[serde(skip)]
    inside: Option<String>,
}

impl Spot {
    /// As in `parse (train.py:13), inside match [re/__init__.py:167]`.
    pub(in crate::analyses) fn words(&self) -> String {
        let inside = self.waits_in.as_ref().or(self.inside.as_ref());
        let inside = inside.map(|inside| format!(", inside {}", shortened(inside)));
        format!("{}{}", self.frame(), inside.unwrap_or_default())
    }

    pub(in crate::analyses) fn frame(&self) -> String {
        let function = shortened(&self.frame.function).into();
        Frame { function, ..self.frame.clone() }.to_string()
    }
}

impl Whereabouts {
    /// Of each worker that took part in the end of a program, unless that ended well.
    pub(in crate::analyses) fn of_workers(samples: Samples, file: &Examined) -> Vec<Self> {
        let processes = samples.finish();
        if processes.is_empty() || file.is_trimmed() {
            return Vec::new();
        }
        let ends = fate::ends(&file.timeline);
        let workers = job::workers(&processes, file);
        let whereabouts = |worker: &Worker| {
            let end = ends.iter().find(|end| *end.pid == worker.key.0)?;
            (!end.is_success()).then(|| Self::new(worker, end, file))?
        };
        the_last_of(&workers).filter_map(whereabouts).collect()
    }

    /// `end` is that of the whole program.
    fn new(worker: &Worker, end: &End, file: &Examined) -> Option<Self> {
        let catalog = &file.timeline.catalog;
        let anchor = catalog.anchor().unwrap_or(0);
        let is_over = !matches!(end.fate, Fate::Running | Fate::Unknown);
        let has_ended = is_over || worker.process.ended_at().is_some();
        let is_outlived = worker.process.had_left_python_by(match is_over {
            true => catalog.span().1.saturating_sub(RECENT),
            false => Nanos::MAX,
        });
        let samples = &worker.process.main.samples;
        let stuck = stuck_stay(samples, has_ended);
        let program = if has_ended { before_shutdown(samples) } else { samples };
        let (stack, when) = match &stuck {
            Some(stay) => (stay.stack().clone(), stay.when()),
            None => unleft_frames(program)?,
        };
        let has_ended_itself = is_outlived || was_not_stopped(end);
        let is_placed = stuck.is_some() || !has_ended_itself || speak_for_the_end(program, when);
        let call = stack.call();
        let waits = stuck.as_ref().is_some_and(Stay::waits_for_ranks);
        let inside = match call {
            Call::Import => Some("an import".into()),
            Call::Loader | Call::Backward | Call::Collective(_) => call.name().map(String::from),
            _ => stack.own().and(stack.called().last()).map(Frame::to_string),
        };
        let spot = Spot {
            frame: stack.place()?.clone(),
            waits_in: call.name().filter(|_| waits).map(String::from),
            stack: stack.lines(),
            inside,
        };
        let helpers = busy_helpers(worker, when);
        let whose = |pid| match pid == worker.key.1 {
            true => "another of its threads".to_owned(),
            false => format!("its child process {pid}"),
        };
        let busy = helpers
            .iter()
            .find(|(pid, ..)| worker.may_await(*pid, &call))
            .and_then(|(pid, stack, _)| Some((whose(*pid), stack.own()?.clone())));
        // Beside one that goes on, only an end at about the time of the wait is telling.
        let earliest = if busy.is_some() { when.start.saturating_sub(RECENT) } else { Nanos::MIN };
        let departures = worker.awaited(&call).filter(|helper| had_left(helper, when));
        let departed = departures
            .filter_map(Helper::departure)
            .max()
            .filter(|last| last.at >= earliest)
            .map(|last| format!("{} {}", whose(last.pid), last.words(catalog.span().0)));
        let mut stacks = vec![(format!("for {}", duration(when.length())), stack.lines())];
        stacks.extend(helpers.iter().map(|(pid, stack, time)| {
            (format!("{}, for {}", whose(*pid), duration(*time)), stack.lines())
        }));
        Some(Self {
            member: worker.member.clone(),
            pid: worker.key.1,
            spot,
            when: Interval::new(when.start.saturating_add(anchor), when.end.saturating_add(anchor)),
            is_stuck: stuck.is_some(),
            has_ended,
            is_placed,
            is_outlived,
            busy_helper: busy,
            departed_helper: departed,
            stacks,
        })
    }

    /// Whether its place says anything about how the whole program ended.
    pub(in crate::analyses) fn explains_the_end(&self) -> bool {
        self.is_stuck || (self.is_placed && !self.is_outlived)
    }

    /// What has become of those that it waits for. `verb` is `is` or `was`.
    pub(in crate::analyses) fn helpers(&self, verb: &str) -> Option<String> {
        let busy = self.busy_helper.iter().map(|(who, place)| format!("{who} {verb} in {place}"));
        busy.chain(self.departed_helper.clone()).reduce(|busy, gone| format!("{busy}; {gone}"))
    }

    /// The end of a headline about this process alone.
    pub(in crate::analyses) fn words(&self) -> String {
        let helper = self.helpers("was").map(|helper| format!("; {helper}")).unwrap_or_default();
        match self.is_stuck {
            true => {
                format!("in {}, for {}{helper}", self.spot.words(), duration(self.when.length()))
            }
            false => format!("last seen in {}{helper}", self.spot.words()),
        }
    }

    pub(in crate::analyses) fn blocks(&self) -> Vec<Block> {
        let who = match self.member.rank {
            Some(rank) => format!("rank {rank} (pid {})", self.pid),
            None => format!("process {}", self.pid),
        };
        let block = |(about, lines): &(String, Vec<String>)| Block::Lines {
            caption: format!("Python's stack in {who}, {about}:"),
            text: lines.join("\n"),
        };
        let mut blocks: Vec<_> = self.stacks.iter().take(1 + HELPERS_SHOWN).map(block).collect();
        if let more @ 1.. = self.stacks.len() - blocks.len() {
            blocks.push(Block::Text(format!("It has {}.", counted(more as u64, "more thread"))));
        }
        blocks
    }
}

/// Whether the program exited or crashed, at a moment of its own making.
fn was_not_stopped(end: &End) -> bool {
    let ending = &end.run.ending;
    match ending.signal {
        Some(signal) => FAULTS.contains(&signal),
        None => ending.exit_status.is_some_and(|status| status != TIMED_OUT),
    }
}

/// Whether a process that ended itself was still where the `samples` in `when` found it. It does much
/// after its last sample, and a script that fails at its first lines is seen only in its imports.
fn speak_for_the_end(samples: &[Sample], when: Interval) -> bool {
    let agreeing = samples.iter().filter(|sample| sample.at >= when.start);
    agreeing.map(|sample| sample.count).sum::<u64>() >= LEAST_SAMPLES
        && samples.last().is_some_and(|last| last.stack.call() != Call::Import)
}

/// A script may run one program after another, and a launcher may start its ranks again.
fn the_last_of<'w, 'a>(workers: &'w [Worker<'a>]) -> impl Iterator<Item = &'w Worker<'a>> {
    let seen = |worker: &Worker| worker.process.main.seen();
    let last = workers.iter().map(seen).max_by_key(|when| when.end).unwrap_or_default();
    let mut latest = BTreeMap::new();
    for worker in workers.iter().filter(|worker| seen(worker).end >= last.start) {
        let known = latest.entry(&worker.member).or_insert(worker);
        if seen(worker).end > seen(known).end {
            *known = worker;
        }
    }
    latest.into_values()
}

/// Samples in a row with one stack. There is at least one.
#[derive(Clone, Copy)]
struct Stay<'a>(&'a [Sample]);

impl Stay<'_> {
    fn stack(&self) -> &Stack {
        &self.0[0].stack
    }

    fn when(&self) -> Interval {
        let last = &self.0[self.0.len() - 1];
        Interval::new(last.at.saturating_sub(last.unchanged), last.at)
    }

    fn is_idle(&self) -> bool {
        let running = total(self.0.iter().map(|sample| sample.running));
        running < total(self.0.iter().map(|sample| sample.time)) / 2
    }

    /// A library may spin while it waits, but a backward pass that runs is computing.
    fn waits_for_ranks(&self) -> bool {
        let call = self.stack().call();
        call.may_wait_for_ranks() && (call != Call::Backward || self.is_idle())
    }

    fn is_long(&self) -> bool {
        let least = match self.stack().call() {
            Call::Import => LONG_IMPORT,
            _ if self.waits_for_ranks() => LONG_WAIT,
            _ => LONG_WORK,
        };
        let samples: u64 = self.0.iter().map(|sample| sample.count).sum();
        self.when().length() >= least && samples >= LEAST_SAMPLES
    }
}

fn stuck_stay(samples: &[Sample], has_ended: bool) -> Option<Stay<'_>> {
    let stays: Vec<_> = samples.chunk_by(|a, b| Rc::ptr_eq(&a.stack, &b.stack)).map(Stay).collect();
    let end = stays.last()?.when().end;
    let is_late_enough = |(place, stay): &(usize, &Stay)| {
        let since = end.saturating_sub(stay.when().end);
        *place == stays.len() - 1 || (has_ended && since <= SHUTDOWN)
    };
    let mut late = stays.iter().enumerate().rev().take_while(is_late_enough);
    let (place, stay) = late.find(|(_, stay)| stay.is_long())?;
    let is_the_same = |other: &&Stay| Rc::ptr_eq(&other.0[0].stack, &stay.0[0].stack);
    let earlier = stays[..place].iter().filter(is_the_same).map(|other| other.when().length());
    let is_unusual = stay.when().length() / UNUSUAL > earlier.max().unwrap_or(0);
    // An error unwinds a program quickly, and by lines that its loop never reached.
    let program = before_shutdown(samples);
    let (before, after) =
        program.split_at(program.partition_point(|sample| sample.at <= stay.when().end));
    let known: FxHashSet<_> = before.iter().map(|sample| Rc::as_ptr(&sample.stack)).collect();
    let went_on = total(after.iter().map(|sample| sample.time)) > RECENT
        || after.iter().any(|sample| known.contains(&Rc::as_ptr(&sample.stack)));
    (is_unusual && !went_on).then_some(*stay)
}

/// While Python shuts down, its stacks have none of the user's frames, nor the frame that called them.
/// A framework that has called the user's code once keeps that frame while it works on.
fn before_shutdown(samples: &[Sample]) -> &[Sample] {
    let last_own = samples.iter().rfind(|sample| sample.stack.own().is_some());
    let Some(root) = last_own.and_then(|sample| sample.stack.0.first()) else { return samples };
    let is_of_the_program = |sample: &Sample| {
        sample.stack.0.first().is_some_and(|outermost| outermost.has_the_function_of(root))
    };
    let last = samples.iter().rposition(is_of_the_program);
    last.map_or(samples, |last| &samples[..=last])
}

/// The frames that the newest samples all have, each at its latest line, and since when.
fn unleft_frames(samples: &[Sample]) -> Option<(Stack, Interval)> {
    let (last, earlier) = samples.split_last()?;
    let mut frames = &last.stack.0[..];
    let mut since = last.at.saturating_sub(last.unchanged);
    // The time at one line is not that in its function.
    let earlier = if last.unchanged >= RECENT { &[] } else { earlier };
    for sample in earlier.iter().rev() {
        let pairs = frames.iter().zip(&sample.stack.0);
        let shared = pairs.take_while(|(ours, theirs)| ours.has_the_function_of(theirs)).count();
        let is_recent = last.at.saturating_sub(since) < RECENT;
        if shared == 0 || (shared < frames.len() && !is_recent) {
            break;
        }
        frames = &frames[..shared];
        since = since.min(sample.at.saturating_sub(sample.unchanged));
    }
    Some((Stack(frames.to_vec()), Interval::new(since, last.at)))
}

/// Whether it had ended well before the end of `when`. What stops a program stops its helpers too,
/// and they may be the first to go.
fn had_left(helper: &Helper, when: Interval) -> bool {
    helper.ended_at().is_some_and(|ended| ended < when.end.saturating_sub(RECENT))
}

/// The helpers that were in the user's code at the end of `when`, each with its pid, its stack, and
/// for how long. The longest comes first.
fn busy_helpers(worker: &Worker, when: Interval) -> Vec<(u64, Stack, Nanos)> {
    let was_there = |helper: &&Helper| {
        let last_seen = helper.thread.seen().end;
        let is_gone = helper.thread.had_ended_by(when.end) || had_left(helper, when);
        !is_gone && last_seen >= when.start.midpoint(when.end)
    };
    let place = |helper: &Helper| {
        let samples = &helper.thread.samples;
        let until_then = &samples[..samples.partition_point(|sample| sample.at <= when.end)];
        let (stack, seen) = unleft_frames(until_then)?;
        stack.own().is_some().then_some((helper.pid, stack, seen.length()))
    };
    let mut helpers: Vec<_> = worker.helpers.iter().filter(was_there).filter_map(place).collect();
    helpers.arrange_by_key(|(pid, _, time)| (std::cmp::Reverse(*time), *pid));
    helpers
}
