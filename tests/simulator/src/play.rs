//! Plays the ranks' programs, and gives each range and command its time.
//!
//! Each host and each stream goes as far as the times known so far allow. They take turns until
//! all have ended. Every time follows from earlier ones, so the order of the turns does not matter.

use crate::program::{Category, Instruction, Meeting, Stream, Thread, Work};
use std::collections::{HashMap, VecDeque};

/// From the end of a launch to the start of its kernel, on an idle device.
const LAUNCH_LATENCY: f64 = 3e3;
/// Between two commands that were queued in time.
const COMMAND_GAP: f64 = 1.2e3;
/// From the end of the work that a host waits for, to the return of its call.
const WAKE_UP: f64 = 4e3;
/// A call of the runtime that launches nothing, and the time between a range and its neighbours.
const SHORT_CALL: f64 = 1.5e3;
const RANGE_EDGE: f64 = 300.0;

/// What one rank did.
#[derive(Default)]
pub(crate) struct History {
    /// In the order of their starts.
    pub(crate) ranges: Vec<HostRange>,
    /// In the order of their launches.
    pub(crate) commands: Vec<Command>,
}

pub(crate) struct HostRange {
    pub(crate) category: Category,
    pub(crate) name: String,
    pub(crate) thread: Thread,
    pub(crate) step: usize,
    /// The index of the range around it, on its thread.
    pub(crate) parent: Option<usize>,
    pub(crate) start: f64,
    pub(crate) end: f64,
}

pub(crate) struct Command {
    pub(crate) work: Work,
    pub(crate) stream: Stream,
    pub(crate) step: usize,
    /// The index of the call that launched it.
    pub(crate) launch: usize,
    pub(crate) start: f64,
    pub(crate) end: f64,
}

/// Panics if the programs wait for each other for ever.
pub(crate) fn play(programs: &[Vec<Instruction>], queue_depth: usize) -> Vec<History> {
    let mut ranks: Vec<_> =
        programs.iter().map(|program| Rank::new(program, queue_depth)).collect();
    let mut meetings = HashMap::new();
    let mut has_moved = true;
    while has_moved {
        has_moved = false;
        for rank in &mut ranks {
            while rank.run_instruction().is_some() {
                has_moved = true;
            }
            for stream in 0..Stream::COUNT {
                while rank.run_stream(stream, &mut meetings).is_some() {
                    has_moved = true;
                }
            }
        }
    }
    assert!(ranks.iter().all(|rank| rank.program.is_empty()), "the job hangs");
    ranks.into_iter().map(|rank| rank.history).collect()
}

/// The members that have come to an exchange so far.
#[derive(Default)]
struct Arrivals {
    count: usize,
    last: f64,
    transfer: f64,
}

/// A command that has not ended.
struct Queued {
    command: usize,
    earliest: f64,
    time: f64,
    after: Vec<usize>,
    has_started: bool,
}

struct Rank<'a> {
    /// What the host has still to do.
    program: &'a [Instruction],
    queue_depth: usize,
    now: f64,
    step: usize,
    thread: Thread,
    open: Vec<usize>,
    /// A copy that has been queued by a call that has not returned.
    blocking_copy: Option<usize>,
    queues: [VecDeque<Queued>; Stream::COUNT],
    /// The commands that the next one on each stream must follow.
    frontiers: [Vec<usize>; Stream::COUNT],
    has_ended: Vec<bool>,
    history: History,
}

impl<'a> Rank<'a> {
    fn new(program: &'a [Instruction], queue_depth: usize) -> Self {
        Self {
            program,
            queue_depth,
            now: 0.0,
            step: 0,
            thread: Thread::Main,
            open: Vec::new(),
            blocking_copy: None,
            queues: Default::default(),
            frontiers: Default::default(),
            has_ended: Vec::new(),
            history: History::default(),
        }
    }

    /// When the last of `commands` ends, if all are known to.
    fn end_of(&self, commands: &[usize]) -> Option<f64> {
        commands.iter().try_fold(0.0, |last: f64, &command| {
            self.has_ended[command].then(|| last.max(self.history.commands[command].end))
        })
    }

    /// Gives `None`, and changes nothing, if the host has ended or waits for a time not yet known.
    fn run_instruction(&mut self) -> Option<()> {
        if let Some(copy) = self.blocking_copy {
            self.now = self.end_of(&[copy])? + WAKE_UP;
            self.blocking_copy = None;
            self.leave();
            return Some(());
        }
        let (instruction, rest) = self.program.split_first()?;
        match instruction {
            Instruction::Step(step) => self.step = *step,
            Instruction::Switch(thread) => self.thread = *thread,
            Instruction::Enter(category, name) => self.enter(*category, name),
            Instruction::Leave => self.leave(),
            Instruction::Work(time) => self.now += time,
            Instruction::Launch { stream, work, time, call_time } => {
                self.launch(*stream, work, *time, *call_time)?;
            }
            Instruction::StreamWaits { stream, on } => {
                self.call("cudaEventRecord", 0.0);
                self.call("cudaStreamWaitEvent", 0.0);
                let awaited = self.frontiers[*on as usize].clone();
                self.frontiers[*stream as usize].extend(awaited);
            }
            Instruction::HostWaits(Some(stream)) => {
                let end = self.end_of(&self.frontiers[*stream as usize])?;
                self.call("cudaStreamSynchronize", end + WAKE_UP);
            }
            Instruction::HostWaits(None) => {
                let end = self.end_of(&self.frontiers.concat())?;
                self.call("cudaDeviceSynchronize", end + WAKE_UP);
            }
        }
        self.program = rest;
        Some(())
    }

    fn launch(&mut self, stream: Stream, work: &Work, time: f64, call_time: f64) -> Option<()> {
        let command = self.history.commands.len();
        let has_room_at = self.end_of(command.checked_sub(self.queue_depth).as_slice())?;
        let call = match work {
            Work::Kernel(_) => "cudaLaunchKernel",
            Work::Copy { .. } => "cudaMemcpyAsync",
            Work::Exchange(_) => "cudaLaunchKernelExC",
        };
        let launch = self.history.ranges.len();
        self.enter(Category::Runtime, call);
        self.now = self.now.max(has_room_at) + call_time;
        self.queues[stream as usize].push_back(Queued {
            command,
            earliest: self.now + LAUNCH_LATENCY,
            time,
            after: std::mem::replace(&mut self.frontiers[stream as usize], vec![command]),
            has_started: false,
        });
        self.history.commands.push(Command {
            work: work.clone(),
            stream,
            step: self.step,
            launch,
            start: 0.0,
            end: 0.0,
        });
        self.has_ended.push(false);
        match work {
            Work::Copy { blocks_host: true, .. } => self.blocking_copy = Some(command),
            _ => self.leave(),
        }
        Some(())
    }

    /// Starts or ends the first command of `stream`, if it can.
    fn run_stream(
        &mut self,
        stream: usize,
        meetings: &mut HashMap<Meeting, Arrivals>,
    ) -> Option<()> {
        let queued = self.queues[stream].front()?;
        let start = queued.earliest.max(self.end_of(&queued.after)? + COMMAND_GAP);
        let queued = &mut self.queues[stream][0];
        let command = &mut self.history.commands[queued.command];
        command.start = start;
        command.end = start + queued.time;
        if let Work::Exchange(exchange) = &command.work {
            let arrivals = meetings.entry(exchange.meeting).or_default();
            if !queued.has_started {
                queued.has_started = true;
                arrivals.count += 1;
                arrivals.last = arrivals.last.max(start);
                arrivals.transfer = arrivals.transfer.max(queued.time);
                return Some(());
            }
            if arrivals.count < exchange.members {
                return None;
            }
            // The members leave a ring at nearly the same time, but not quite.
            command.end = arrivals.last + 0.9 * arrivals.transfer + 0.1 * queued.time;
        }
        self.has_ended[queued.command] = true;
        self.queues[stream].pop_front();
        Some(())
    }

    /// A call of the runtime that returns no sooner than `until`.
    fn call(&mut self, name: &str, until: f64) {
        self.enter(Category::Runtime, name);
        self.now = until.max(self.now + SHORT_CALL);
        self.leave();
    }

    fn enter(&mut self, category: Category, name: &str) {
        let ranges = &mut self.history.ranges;
        let parent = self.open.last().copied().filter(|&open| ranges[open].thread == self.thread);
        self.open.push(ranges.len());
        self.now += RANGE_EDGE;
        ranges.push(HostRange {
            category,
            name: name.into(),
            thread: self.thread,
            step: self.step,
            parent,
            start: self.now,
            end: self.now,
        });
    }

    fn leave(&mut self) {
        let range = self.open.pop().expect("a range is open");
        self.now += RANGE_EDGE;
        self.history.ranges[range].end = self.now;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::job::Axis;
    use crate::program::{Exchange, Verb};

    const MS: f64 = 1e6;

    fn launch(stream: Stream, work: Work, ms: f64) -> Instruction {
        Instruction::Launch { stream, work, time: ms * MS, call_time: 0.0 }
    }

    fn kernel(ms: f64) -> Instruction {
        launch(Stream::Compute, Work::Kernel("kernel"), ms)
    }

    /// Each command's start and end, to the nearest millisecond.
    fn spans(history: &History) -> Vec<[f64; 2]> {
        let span = |command: &Command| [command.start, command.end].map(|time| (time / MS).round());
        history.commands.iter().map(span).collect()
    }

    #[test]
    fn a_host_that_waits_for_the_device_leaves_it_idle() {
        let program =
            |between| vec![kernel(10.0), between, Instruction::Work(4.0 * MS), kernel(10.0)];
        let ahead = play(&[program(Instruction::Work(0.0))], 8);
        let waiting = play(&[program(Instruction::HostWaits(None))], 8);
        assert_eq!(spans(&ahead[0]), [[0.0, 10.0], [10.0, 20.0]]);
        assert_eq!(spans(&waiting[0]), [[0.0, 10.0], [14.0, 24.0]]);
    }

    #[test]
    fn a_launch_blocks_while_the_queue_is_full() {
        let played = play(&[(0..4).map(|_| kernel(10.0)).collect()], 2);
        let returns: Vec<_> = played[0].ranges.iter().map(|call| (call.end / MS).round()).collect();
        assert_eq!(returns, [0.0, 0.0, 10.0, 20.0]);
    }

    #[test]
    fn a_collective_ends_a_transfer_after_its_last_member_comes() {
        let program = |ms| {
            let axis = Axis::Data;
            let meeting = Meeting { axis, lowest_rank: 0, number: 0 };
            let verb = Verb::AllReduce;
            let exchange = Exchange { verb, axis, meeting, members: 2, peer: None, sequence: 1 };
            vec![
                kernel(ms),
                Instruction::StreamWaits { stream: Stream::Data, on: Stream::Compute },
                launch(Stream::Data, Work::Exchange(exchange), 2.0),
                Instruction::StreamWaits { stream: Stream::Compute, on: Stream::Data },
                kernel(1.0),
            ]
        };
        let played = play(&[program(5.0), program(9.0)], 8);
        assert_eq!(spans(&played[0]), [[0.0, 5.0], [5.0, 11.0], [11.0, 12.0]]);
        assert_eq!(spans(&played[1]), [[0.0, 9.0], [9.0, 11.0], [11.0, 12.0]]);
    }
}
