//! The thread that samples the Python processes among the program's descendants.

use super::clock::with_cost;
use super::family::{self, Family, Pid};
use super::frames::Owners;
use super::log::{Log, Process, Program, Tally};
use super::reader::{self, Reader, Stack};
use crate::output;
use debugcaps_core::__private::launcher;
use debugcaps_trace::journal::Folder;
use rustc_hash::FxHashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

const THREAD_NAME: &str = "python stacks";
/// The mean pause between two samples of a process, unless they cost too much for it.
const LEAST_PAUSE: Duration = Duration::from_millis(100);
/// A process that has run for hours is sampled this seldom, so that the journal reaches far back.
const LONG_RUN_PAUSE: Duration = Duration::from_secs(1);
/// A pause is at least this many times the work before it. So sampling a process takes at most
/// 0.5% of a core, and finding new ones 0.25%.
const PAUSE_TO_SAMPLING: u32 = 200;
const PAUSE_TO_LISTING: u32 = 400;
/// An interpreter cannot be read while it starts. One that has failed for this long never will be.
const PATIENCE: Duration = Duration::from_secs(5);
/// A stack that does not change is written again after this, or a twentieth of its age if that is more.
const REPEAT_AFTER: Duration = Duration::from_millis(500);

pub(in crate::run) struct Sampler {
    stop: Sender<ExitStatus>,
    thread: JoinHandle<()>,
}

impl Sampler {
    /// Call it with the signals held back, which the thread then is too.
    pub(in crate::run) fn start(pid: Pid, command: &[OsString], folder: Folder) -> Option<Self> {
        let words = command.iter().map(|word| launcher::shell_word(&word.to_string_lossy()));
        let program = Program { pid, command: Vec::from_iter(words).join(" ") };
        // py-spy may panic on memory that changes under it. That is caught, and is nothing to print.
        let earlier_hook = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if thread::current().name() != Some(THREAD_NAME) {
                earlier_hook(panic);
            }
        }));
        let (stop, stopped) = mpsc::channel();
        let work = move || sample(program, folder, &stopped);
        let thread = thread::Builder::new().name(THREAD_NAME.into()).spawn(work);
        let warn = |error: &_| output::warn(format_args!("cannot read Python's stacks: {error}"));
        Some(Self { stop, thread: thread.inspect_err(warn).ok()? })
    }

    pub(in crate::run) fn finish(self, status: ExitStatus) {
        let _ = self.stop.send(status);
        let _ = self.thread.join();
    }
}

fn sample(program: Program, folder: Folder, stopped: &Receiver<ExitStatus>) {
    let mut family = Family::of(program.pid);
    let mut watched = FxHashMap::<Pid, Watched>::default();
    let mut output = Output { program, folder, log: None, has_warned: false };
    let mut owners = Owners::default();
    let mut next_listing = Instant::now() + LEAST_PAUSE;
    let status = loop {
        let due = watched.values().map(|process| process.due).fold(next_listing, Instant::min);
        match stopped.recv_timeout(due.saturating_duration_since(Instant::now())) {
            Ok(status) => break status,
            Err(RecvTimeoutError::Disconnected) => return,
            Err(RecvTimeoutError::Timeout) => {}
        }
        let now = Instant::now();
        if now >= next_listing {
            let (members, cost) = with_cost(|| family.look());
            next_listing = now + LEAST_PAUSE.max(cost * PAUSE_TO_LISTING).min(PATIENCE);
            for (_, mut gone) in watched.extract_if(|pid, _| !members.contains_key(pid)) {
                gone.end(&mut output);
            }
            for (&pid, &parent) in members {
                if !watched.contains_key(&pid) {
                    // A shell may stand between a launcher and its rank.
                    let mut ancestors =
                        std::iter::successors(Some(parent), |pid| members.get(pid).copied())
                            .take(members.len());
                    let is_sampled =
                        |pid: &Pid| watched.get(pid).is_some_and(|one| one.has_samples);
                    let parent = ancestors.find(is_sampled).unwrap_or(parent);
                    watched.insert(pid, Watched::new(pid, parent, now));
                }
            }
        }
        for process in watched.values_mut().filter(|process| process.due <= now) {
            process.visit(&mut output, &mut owners);
        }
    };
    if let Some(mut log) = output.log {
        watched.values_mut().for_each(|process| process.flush(&mut log));
        // Its time tells how long before the end each process was last seen.
        let pid = output.program.pid;
        let unwatched = Process { pid, parent: std::process::id(), rank: None };
        log.process_ended(watched.get(&pid).map_or(unwatched, |program| program.process));
        log.finish(status);
    }
}

struct Output {
    program: Program,
    folder: Folder,
    /// Made at the first sample, so that a program with no Python leaves nothing.
    log: Option<Log>,
    has_warned: bool,
}

impl Output {
    fn log(&mut self) -> Option<&mut Log> {
        if self.log.is_none() {
            match Log::join(&self.folder, &self.program) {
                Ok(log) => self.log = Some(log),
                Err(error) => {
                    self.warn_once(format_args!("cannot record Python's stacks: {error}"))
                }
            }
        }
        self.log.as_mut()
    }

    fn warn_once(&mut self, message: std::fmt::Arguments<'_>) {
        if !std::mem::replace(&mut self.has_warned, true) {
            output::warn(message);
        }
    }
}

/// A descendant, which may be or become a Python process.
struct Watched {
    process: Process,
    executable: Option<PathBuf>,
    /// When it was first seen to run that file.
    since: Instant,
    due: Instant,
    state: State,
    threads: FxHashMap<u64, Thread>,
    has_samples: bool,
}

enum State {
    /// With the time at which attaching first failed, if it has.
    Unread(Option<Instant>),
    Read {
        reader: Box<Reader>,
        last_sample: Instant,
    },
    Unreadable,
}

struct Thread {
    stack: Stack,
    first_seen: Instant,
    last_seen: Instant,
    unwritten: Tally,
}

impl Watched {
    fn new(pid: Pid, parent: Pid, now: Instant) -> Self {
        Self {
            process: Process { pid, parent, rank: None },
            executable: family::executable(pid),
            since: now,
            due: now,
            state: State::Unread(None),
            threads: FxHashMap::default(),
            has_samples: false,
        }
    }

    fn visit(&mut self, output: &mut Output, owners: &mut Owners) {
        let now = Instant::now();
        let executable = family::executable(self.process.pid);
        if executable != self.executable {
            self.end(output);
            *self = Self::new(self.process.pid, self.process.parent, now);
        }
        if let State::Unread(failing_since) = self.state {
            self.state = self.attach(failing_since, output);
        }
        let age = now - self.since;
        let pause = match &self.state {
            State::Read { .. } => {
                let ((), cost) = with_cost(|| self.sample(output, owners));
                let cost = cost.saturating_sub(owners.take_cost());
                let pause = (age / 1000).clamp(LEAST_PAUSE, LONG_RUN_PAUSE);
                // At a steady pace, a loop of the same pace would always be seen at one line.
                let spread = 0.5 + f64::from(now.elapsed().subsec_nanos() % 1000) / 1000.0;
                pause.max(cost * PAUSE_TO_SAMPLING).mul_f64(spread)
            }
            // A script that starts Python does so soon, and a program may load it at any time.
            State::Unread(_) | State::Unreadable => (age / 2).clamp(LEAST_PAUSE, PATIENCE),
        };
        self.due = now + pause;
    }

    fn attach(&mut self, failing_since: Option<Instant>, output: &mut Output) -> State {
        let pid = self.process.pid;
        if !reader::is_python(pid, self.executable.as_deref()) || family::has_ended(pid) {
            return State::Unread(None);
        }
        let error = match Reader::attach(pid) {
            Ok(reader) => {
                self.process.rank = launcher::rank_of(pid);
                let last_sample = Instant::now() - LEAST_PAUSE;
                return State::Read { reader: Box::new(reader), last_sample };
            }
            Err(error) => error,
        };
        let failing_since = failing_since.unwrap_or_else(Instant::now);
        if family::has_ended(pid) {
            return State::Unread(None);
        } else if !reader::may_read(pid) {
            output.warn_once(format_args!(
                "cannot read the Python stacks of process {pid}: this system forbids it. The process \
                 must be your own and dumpable, kernel.yama.ptrace_scope at most 1, and a container \
                 may need --cap-add SYS_PTRACE. To go without, leave python out of --collect"
            ));
        } else if failing_since.elapsed() >= PATIENCE {
            output.warn_once(format_args!(
                "cannot read the Python stacks of process {pid}, whose interpreter is not one that \
                 we know: {error:#}. To go without, leave python out of --collect"
            ));
        } else {
            return State::Unread(Some(failing_since));
        }
        State::Unreadable
    }

    fn sample(&mut self, output: &mut Output, owners: &mut Owners) {
        let State::Read { reader, last_sample } = &mut self.state else { return };
        let Ok(stacks) = reader.stacks(owners) else { return };
        let now = Instant::now();
        let time = now - std::mem::replace(last_sample, now);
        // An interpreter that is starting has none.
        if stacks.is_empty() && !self.has_samples {
            return;
        }
        self.has_samples = true;
        let Some(log) = output.log() else { return };
        let has_ended = |id: &u64, _: &mut Thread| stacks.iter().all(|stack| stack.thread != *id);
        for (id, mut thread) in self.threads.extract_if(has_ended) {
            thread.flush(self.process, log);
            log.thread_ended(self.process, id);
        }
        for stack in stacks {
            let id = stack.thread;
            let is_running = stack.is_running;
            let mut thread = match self.threads.remove(&id) {
                Some(thread) if thread.stack.text == stack.text => thread,
                earlier => {
                    earlier.into_iter().for_each(|mut earlier| earlier.flush(self.process, log));
                    Thread { stack, first_seen: now, last_seen: now, unwritten: Tally::default() }
                }
            };
            thread.last_seen = now;
            thread.unwritten.samples += 1;
            thread.unwritten.time += time;
            thread.unwritten.running += if is_running { time } else { Duration::ZERO };
            let age = now - thread.first_seen;
            if age.is_zero() || thread.unwritten.time >= REPEAT_AFTER.max(age / 20) {
                thread.flush(self.process, log);
            }
            self.threads.insert(id, thread);
        }
    }

    fn flush(&mut self, log: &mut Log) {
        self.threads.values_mut().for_each(|thread| thread.flush(self.process, log));
    }

    fn end(&mut self, output: &mut Output) {
        if let Some(log) = output.log.as_mut().filter(|_| self.has_samples) {
            self.flush(log);
            log.process_ended(self.process);
        }
    }
}

impl Thread {
    fn flush(&mut self, process: Process, log: &mut Log) {
        let tally = std::mem::take(&mut self.unwritten);
        if tally.samples > 0 {
            log.stack(process, &self.stack, &tally, self.last_seen - self.first_seen);
        }
    }
}
