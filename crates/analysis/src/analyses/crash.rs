//! How the run ended: panics, and what each thread was inside.

use super::Finding;
use super::fate::{self, Fate};
use super::python::Whereabouts;
use crate::content::{Block, Tone, printable};
use crate::json::{key_text, members, plain, text};
use crate::sorting::Arrange;
use crate::timeline::{Slice, Timeline, Track};
use crate::units::{Nanos, counted, duration};
use debugcaps_trace::model::{Event, Id, Kind, What};
use debugcaps_trace::schema::{Ended, event};
use rustc_hash::FxHashSet;
use serde::Serialize;
use serde_json::{Value, json};

/// A server may catch a panic for every request. The latest are the ones that matter.
const PANICS_KEPT: usize = 10;
/// How many threads are shown to people, and how many of the innermost slices of each.
const THREADS_SHOWN: usize = 32;
const SLICES_SHOWN: usize = 24;
const NAMES_IN_HEADLINE: usize = 3;
/// How many of a thread's innermost open slices scripts get.
const SLICES_KEPT: usize = 1000;

#[derive(Default)]
pub(super) struct Crash {
    panics: Vec<Panic>,
    panic_count: u64,
}

#[derive(Serialize)]
struct Panic {
    pid: Id,
    tid: Id,
    time_ns: Nanos,
    message: String,
    location: String,
}

/// A thread or track on which slices never ended.
#[derive(Serialize)]
struct Thread<'a> {
    pid: &'a Id,
    tid: Option<&'a Id>,
    name: Option<&'a str>,
    track: Kind,
    open_count: usize,
    /// The outermost first.
    open: Vec<Open<'a>>,
}

#[derive(Serialize)]
struct Open<'a> {
    name: &'a str,
    start_ns: Nanos,
    open_ns: Nanos,
    args: serde_json::Map<String, Value>,
    /// The name and the arguments, in the order in which they were recorded.
    #[serde(skip)]
    call: String,
}

impl Crash {
    pub(super) fn event(&mut self, event: &Event) {
        if event.what == What::Instant && event.name() == event::PANIC {
            let args: Value = serde_json::from_slice(&event.args.json()).unwrap_or_default();
            self.panic_count += 1;
            self.panics.push(Panic {
                pid: event.track.pid.clone(),
                tid: event.track.tid.clone(),
                time_ns: event.time,
                message: plain(&args["message"]),
                location: plain(&args["location"]),
            });
            self.panics.arrange_by_key(|panic| panic.time_ns);
            self.panics.drain(..self.panics.len().saturating_sub(PANICS_KEPT));
        }
    }

    /// `python` is where the program's only Python process was, if it has one.
    pub(super) fn ending(
        mut self,
        timeline: &Timeline,
        python: Option<&Whereabouts>,
    ) -> Option<Finding> {
        let ends = fate::ends(timeline);
        let any_run = |state: &Ended| ends.iter().any(|end| end.run.ending.ended == Some(*state));
        // A process can be killed after its recorder has finished.
        let killed = ends.iter().any(|end| end.fate == Fate::Killed).then_some(Ended::Crashed);
        let ended = killed.or(Ended::ALL.into_iter().find(any_run));
        let open_tracks = timeline.tracks.iter().filter(|track| !track.unfinished.is_empty());
        let with_open_slices: FxHashSet<_> = open_tracks.map(|track| &track.pid).collect();
        let is_notable =
            |end: &&fate::End| end.fate < Fate::Dismissed || with_open_slices.contains(end.pid);
        let gravest = ends.iter().filter(is_notable).min_by_key(|end| end.fate);
        // The headline names only what those processes were inside.
        let alike = ends.iter().filter(|end| {
            gravest.is_some_and(|worst| worst.fate == end.fate) && end.was_recording()
        });
        let concerned: FxHashSet<_> = alike.map(|end| end.pid).collect();
        let is_concerned = |pid: &Id| gravest.is_none() || concerned.contains(pid);
        let mut threads = self.threads(timeline);
        threads.arrange_by_key(|thread| !is_concerned(thread.pid));
        let is_panic_past = match ended {
            Some(Ended::Crashed) => {
                self.panics.last().is_some_and(|panic| panic.was_survived(timeline))
            }
            other => other == Some(Ended::Running),
        };
        for panic in &mut self.panics {
            panic.time_ns -= timeline.catalog.span().0;
        }
        let inside = inside(&threads[..threads.partition_point(|thread| is_concerned(thread.pid))]);
        let panic =
            self.panics.last().map(|panic| panic.message.lines().next().unwrap_or_default());
        let (tone, mut headline) = match (panic.filter(|_| !is_panic_past), gravest) {
            (Some(panic), _) => (Tone::Error, format!("The program panicked: {panic}")),
            (None, Some(end)) => end.verdict(inside)?,
            (None, None) => match inside {
                Some(inside) => (Tone::Warning, format!("The trace ends{inside}")),
                // A timeout of the program's own has ended its hang with an error.
                None if python.is_some_and(|python| python.is_stuck) => {
                    (Tone::Warning, "The program failed".to_owned())
                }
                None => (Tone::Warning, panic.map(|_| "The program went on".to_owned())?),
            },
        };
        headline.extend(
            panic.filter(|_| is_panic_past).map(|message| format!(", after a panic: {message}")),
        );
        headline.extend(python.map(|python| format!(". Python was {}", python.words())));
        let mut blocks: Vec<_> = self.panics.iter().map(|panic| panic.block(timeline)).collect();
        if self.panic_count > PANICS_KEPT as u64 {
            blocks.push(Block::Text(format!("Those are the last of {}.", self.panic_count)));
        }
        blocks.extend(threads.iter().take(THREADS_SHOWN).map(|thread| thread.block(timeline)));
        if threads.len() > THREADS_SHOWN {
            let more = counted((threads.len() - THREADS_SHOWN) as u64, "more thread");
            blocks.push(Block::Text(format!("That leaves out {more}.")));
            blocks.push(Block::Hint("--json lists them.".into()));
        }
        blocks.extend(python.into_iter().flat_map(Whereabouts::blocks));
        blocks.extend(gravest.and_then(fate::End::evidence).map(Block::Text));
        if tone == Tone::Error {
            if threads.is_empty() && self.panics.is_empty() && python.is_none() {
                blocks.push(Block::Text("No thread was inside a marked range.".to_owned()));
            }
            let path = timeline.catalog.path.display();
            blocks.push(Block::Hint(format!("See how it got there: debugcaps view {path}")));
        }
        let data = json!({
            "ended": ended.map(Ended::label),
            "panic_count": self.panic_count,
            "panics": self.panics,
            "threads": threads,
            "python": python.map(|python| &python.spot),
        });
        Some(Finding { kind: "ending", tone, headline, blocks, data })
    }

    /// Those that panicked come first, and then those that were busy last.
    fn threads<'a>(&self, timeline: &'a Timeline) -> Vec<Thread<'a>> {
        let mut tracks: Vec<_> =
            timeline.tracks.iter().filter(|track| !track.unfinished.is_empty()).collect();
        tracks.arrange_by_key(|track| {
            let has_panicked = self.panics.iter().any(|panic| panic.is_on(track));
            let latest = track.work().next_back().map(|slice| slice.start);
            (!has_panicked, track.kind, std::cmp::Reverse(latest))
        });
        let thread = |track: &'a Track| {
            let innermost = &track.unfinished[track.unfinished.len().saturating_sub(SLICES_KEPT)..];
            Thread {
                pid: &track.pid,
                tid: track.tid.as_ref(),
                name: track.name.as_deref(),
                track: track.kind,
                open_count: track.unfinished.len(),
                open: innermost
                    .iter()
                    .map(|(slice, args)| Open::new(slice, args, timeline))
                    .collect(),
            }
        };
        tracks.into_iter().map(thread).collect()
    }
}

/// The end of a headline: the innermost call of the only thread, or the outermost of several.
fn inside(threads: &[Thread]) -> Option<String> {
    // An async range, such as a request, says less than the call that its thread was in.
    let hosts: Vec<_> = threads.iter().filter(|thread| thread.track == Kind::Host).collect();
    let candidates = if threads.len() == 1 { vec![&threads[0]] } else { hosts };
    if let [only] = candidates[..] {
        return only.open.last().map(|open| format!(" inside {}", open.name));
    }
    let mut names = Vec::new();
    for open in threads.iter().filter_map(|thread| thread.open.first()) {
        if names.len() == NAMES_IN_HEADLINE && !names.contains(&open.name) {
            names.push("others");
            break;
        } else if !names.contains(&open.name) {
            names.push(open.name);
        }
    }
    Some(match names.split_last()? {
        (only, []) => format!(" inside {only}"),
        (last, others) => format!(" inside {} and {last}", others.join(", ")),
    })
}

impl Panic {
    fn is_on(&self, track: &Track) -> bool {
        self.pid == track.pid && Some(&self.tid) == track.tid.as_ref()
    }

    /// Whether its thread went on to begin another slice.
    fn was_survived(&self, timeline: &Timeline) -> bool {
        let tracks = timeline.tracks.iter().filter(|track| self.is_on(track));
        tracks.filter_map(|track| track.work().next_back()).any(|slice| slice.start > self.time_ns)
    }

    fn block(&self, timeline: &Timeline) -> Block {
        let thread = timeline.describe_thread(&self.pid, &self.tid);
        let (location, time) = (&self.location, duration(self.time_ns));
        let caption = format!("{thread} panicked at {location}, {time} into the trace:");
        Block::Lines { caption, text: self.message.clone() }
    }
}

impl<'a> Open<'a> {
    fn new(slice: &Slice, json: &[u8], timeline: &'a Timeline) -> Self {
        let (name, args) = (timeline.name(slice), serde_json::from_slice(json).unwrap_or_default());
        let mut call = name.to_owned();
        members(json, |key, value| call += &format!(" {}={}", key_text(key), text(value)));
        let start_ns = slice.start - timeline.catalog.span().0;
        Self { name, start_ns, open_ns: slice.duration(), args, call }
    }
}

impl Thread<'_> {
    fn block(&self, timeline: &Timeline) -> Block {
        let shown = &self.open[self.open.len().saturating_sub(SLICES_SHOWN)..];
        let mut lines = Vec::new();
        if self.open_count > shown.len() {
            lines.push(format!("… {} further out", self.open_count - shown.len()));
        }
        for (depth, open) in shown.iter().enumerate() {
            let indent = "  ".repeat(if self.tid.is_some() { depth } else { 0 });
            let (call, time) = (printable(&open.call), duration(open.open_ns));
            lines.push(format!("{indent}{call}  (for at least {time})"));
        }
        let caption = match self.tid {
            Some(tid) => format!("{} was inside:", timeline.describe_thread(self.pid, tid)),
            None => format!("Async slices of pid {} that never ended:", self.pid),
        };
        Block::Lines { caption, text: lines.join("\n") }
    }
}
