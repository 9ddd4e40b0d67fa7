//! The samples' file in the run's journal. It is the tool's own, so that when it is full, it pushes
//! out its oldest samples and never a marker. docs/reference/trace-format.md describes the events.

use super::family::Pid;
use super::reader::Stack;
use crate::output;
use debugcaps_core::__private::launcher;
use debugcaps_trace::journal::{Event, Folder, Journal, Section, Settings, Stream};
use debugcaps_trace::schema::category::PYTHON;
use debugcaps_trace::schema::event::{PROCESS_ENDED, STACK, THREAD_ENDED};
use debugcaps_trace::schema::{Ending, run_key};
use debugcaps_trace::{Point, Site, Value};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

/// A sample is as large as fifty markers, so a trace of a whole journal's size would be slow to open.
const SHARE_OF_A_JOURNAL: u64 = 4;
/// Added to a pid for the id of its track, which so is no real thread's: Linux's stay below this.
const FIRST_TRACK: u64 = 1 << 22;

/// What the tool has started.
pub(super) struct Program {
    pub(super) pid: Pid,
    pub(super) command: String,
}

#[derive(Clone, Copy)]
pub(super) struct Process {
    pub(super) pid: Pid,
    /// The nearest of its ancestors that has been sampled, or else its parent.
    pub(super) parent: Pid,
    pub(super) rank: Option<u64>,
}

/// Samples in a row that found one stack.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) samples: u64,
    /// The time that they stand for.
    pub(super) time: Duration,
    /// The part of that in which the thread was running.
    pub(super) running: Duration,
}

pub(super) struct Log {
    journal: Arc<Journal>,
    stream: Stream,
}

impl Log {
    /// It describes the program and not the tool, since that is whose end a reader asks about.
    pub(super) fn join(folder: &Folder, program: &Program) -> io::Result<Self> {
        let settings = Settings {
            process: launcher::this_process(),
            limit: launcher::max_size() / SHARE_OF_A_JOURNAL,
            warn: |message| output::warn(message),
        };
        let journal = folder.join(&settings, SystemTime::now())?.journal;
        let facts = [
            ("program", Value::Text("Python's stacks")),
            (run_key::IS_SAMPLER, Value::Bool(true)),
            ("version", Value::Text(env!("CARGO_PKG_VERSION"))),
            (run_key::PID, Value::Unsigned(program.pid.into())),
            (run_key::COMMAND, Value::Text(&program.command)),
        ];
        for (key, value) in facts {
            // A new journal has room for these.
            let _ = journal.describe(Section::Run, key, &value);
        }
        Ok(Self { stream: journal.stream(), journal })
    }

    /// `unchanged` is how long the thread has been seen with this stack and no other.
    pub(super) fn stack(&mut self, of: Process, stack: &Stack, tally: &Tally, unchanged: Duration) {
        #[rustfmt::skip]
        static SAMPLE: Site = Site::new(PYTHON, STACK, &[
            "pid", "parent", "rank", "thread", "main", "samples", "time_ns", "running_ns",
            "unchanged_ns", "stack",
        ]);
        let nanos = |time: Duration| Value::Unsigned(time.as_nanos() as u64);
        let values = [
            Value::Unsigned(of.pid.into()),
            Value::Unsigned(of.parent.into()),
            of.rank.map_or(Value::Absent, Value::Unsigned),
            Value::Address(stack.thread),
            Value::Bool(stack.is_main),
            Value::Unsigned(tally.samples),
            nanos(tally.time),
            nanos(tally.running),
            nanos(unchanged),
            Value::Text(&stack.text),
        ];
        self.mark(of, &SAMPLE, &values);
    }

    pub(super) fn thread_ended(&mut self, of: Process, thread: u64) {
        static ENDED: Site = Site::new(PYTHON, THREAD_ENDED, &["pid", "thread"]);
        self.mark(of, &ENDED, &[Value::Unsigned(of.pid.into()), Value::Address(thread)]);
    }

    pub(super) fn process_ended(&mut self, process: Process) {
        static ENDED: Site = Site::new(PYTHON, PROCESS_ENDED, &["pid"]);
        self.mark(process, &ENDED, &[Value::Unsigned(process.pid.into())]);
    }

    /// Only the tool knows how the program ended, and so whether its last stacks are a hang's.
    pub(super) fn finish(self, status: ExitStatus) {
        let code = status.code().map(|code| (Ending::EXIT_STATUS, code));
        if let Some((key, number)) = code.or(status.signal().map(|signal| (Ending::SIGNAL, signal)))
        {
            let _ = self.journal.describe(Section::Run, key, &Value::Signed(number.into()));
        }
        self.journal.finish();
    }

    fn mark(&mut self, Process { pid, rank, .. }: Process, site: &'static Site, values: &[Value]) {
        let name = match rank {
            Some(rank) => format!("process {pid} (rank {rank})"),
            None => format!("process {pid}"),
        };
        self.stream.start_thread(FIRST_TRACK + u64::from(pid), &name);
        self.stream.point(Point::Mark, &Event { site, name: None, values });
    }
}
