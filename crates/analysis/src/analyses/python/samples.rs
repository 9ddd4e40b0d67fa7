//! The sampler's events, gathered by process and thread. docs/reference/trace-format.md describes
//! them.

use super::stack::Stack;
use crate::intervals::Interval;
use crate::sorting::Arrange;
use crate::units::Nanos;
use debugcaps_trace::model::{Event, Id, What};
use debugcaps_trace::schema::event::{PROCESS_ENDED, STACK, THREAD_ENDED};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::rc::Rc;

/// The pid of a sampler in the trace, and the real pid of a process that it has read.
pub(super) type ProcessKey = (Id, u64);

#[derive(Default)]
pub(crate) struct Samples {
    processes: BTreeMap<ProcessKey, Process>,
    /// Each text is parsed once, and equal stacks are one allocation.
    stacks: FxHashMap<String, Rc<Stack>>,
}

#[derive(Default)]
pub(super) struct Process {
    /// The nearest of its ancestors that was sampled, or else its parent.
    pub(super) parent: u64,
    pub(super) rank: Option<u64>,
    /// When the sampler found it gone, or running another program.
    ends: Vec<Nanos>,
    main_id: String,
    pub(super) main: Thread,
    /// By Python's id, which a later thread may get again.
    pub(super) others: BTreeMap<String, Thread>,
}

#[derive(Default)]
pub(super) struct Thread {
    /// In order of time, once all are in.
    pub(super) samples: Vec<Sample>,
    ended_at: Option<Nanos>,
}

/// One sample, or several in a row that found one stack.
pub(super) struct Sample {
    pub(super) stack: Rc<Stack>,
    pub(super) at: Nanos,
    pub(super) count: u64,
    /// The time that they stand for, and the part of it in which the thread was running.
    pub(super) time: Nanos,
    pub(super) running: Nanos,
    /// How long the thread had been seen with no other stack.
    pub(super) unchanged: Nanos,
}

/// Times are unsigned here, so that a damaged file cannot give a negative one.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    pid: u64,
    parent: u64,
    rank: Option<u64>,
    thread: String,
    main: bool,
    samples: u32,
    time_ns: u64,
    running_ns: u64,
    unchanged_ns: u64,
    stack: String,
}

impl Samples {
    pub(in crate::analyses) fn event(&mut self, event: &Event) {
        if event.what != What::Instant {
            return;
        }
        let Ok(args) = serde_json::from_slice::<Arguments>(&event.args.json()) else { return };
        let process = self.processes.entry((event.track.pid.clone(), args.pid)).or_default();
        match event.name() {
            PROCESS_ENDED => process.ends.push(event.time),
            THREAD_ENDED => {
                let ended_at = &mut process.others.entry(args.thread).or_default().ended_at;
                *ended_at = Some(event.time).max(*ended_at);
            }
            STACK if !args.stack.is_empty() => {
                let nanos = |time: u64| Nanos::try_from(time).unwrap_or(0);
                let parse = |text: &String| Rc::new(Stack::parse(text));
                process.parent = args.parent;
                process.rank = process.rank.max(args.rank);
                let thread = match args.main {
                    true => {
                        process.main_id = args.thread;
                        &mut process.main
                    }
                    false => process.others.entry(args.thread).or_default(),
                };
                thread.samples.push(Sample {
                    stack: self.stacks.entry(args.stack).or_insert_with_key(parse).clone(),
                    at: event.time,
                    count: args.samples.into(),
                    time: nanos(args.time_ns),
                    running: nanos(args.running_ns.min(args.time_ns)),
                    unchanged: nanos(args.unchanged_ns),
                });
            }
            _ => {}
        }
    }

    /// The processes whose main thread was seen.
    pub(super) fn finish(mut self) -> BTreeMap<ProcessKey, Process> {
        self.processes.retain(|_, process| !process.main.samples.is_empty());
        for process in self.processes.values_mut() {
            process.main.ended_at =
                process.others.get(&process.main_id).and_then(|main| main.ended_at);
            process.others.retain(|_, thread| !thread.samples.is_empty());
            for thread in process.others.values_mut().chain([&mut process.main]) {
                thread.samples.arrange_by_key(|sample| (sample.at, sample.count));
            }
        }
        self.processes
    }
}

impl Process {
    /// When it was first found gone, after its last sample.
    pub(super) fn ended_at(&self) -> Option<Nanos> {
        let last_seen = self.main.seen().end;
        self.ends.iter().copied().filter(|end| *end >= last_seen).min()
    }

    /// Whether it ran no more Python by `time`. A program that embeds Python goes on without it.
    pub(super) fn had_left_python_by(&self, time: Nanos) -> bool {
        self.main.had_ended_by(time) || self.ended_at().is_some_and(|end| end < time)
    }
}

impl Thread {
    /// From its first sample to its last.
    pub(super) fn seen(&self) -> Interval {
        let at = |sample: Option<&Sample>| sample.map_or(0, |sample| sample.at);
        Interval::new(at(self.samples.first()), at(self.samples.last()))
    }

    /// Unless a later thread has its id.
    pub(super) fn ended_at(&self) -> Option<Nanos> {
        self.ended_at.filter(|ended| self.seen().end <= *ended)
    }

    pub(super) fn had_ended_by(&self, time: Nanos) -> bool {
        self.ended_at().is_some_and(|ended| ended < time)
    }
}
