//! What was enqueued on a device and had not finished, from the collector's OpenCL and CUDA.

use super::fate::{self, Fate};
use super::{Analysis, Finding, Gravest};
use crate::content::{Block, Cell, Table, Tone, shortened};
use crate::examined::Examined;
use crate::json::{integer, member, text};
use crate::sorting::Arrange;
use crate::timeline::Timeline;
use crate::units::{Nanos, counted, duration};
use debugcaps_trace::model::{Event, Id, What};
use debugcaps_trace::schema::{category, event};
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::json;

/// Of more commands than twice this, only the first and the last are listed.
const KEPT_AT_EACH_END: usize = 500;
/// A program that is running always has some work waiting, but seldom for this long.
const LINGERS: Nanos = 1_000_000_000;
const CUDA_IS_LATE: &str = "CUDA tells of a kernel's end up to a fifth of a second late, and may \
    hold back some 300 kernels for a running one. So the first of these may have finished.";

#[derive(Default)]
pub(super) struct Commands {
    /// A launch is `None` once its work has been seen.
    launches: FxHashMap<Command, Option<Box<Launch>>>,
    stops: Vec<Stop>,
}

/// Whose ids a command is numbered among.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Series {
    pid: Id,
    is_cuda: bool,
}

#[derive(PartialEq, Eq, Hash)]
struct Command {
    series: Series,
    id: i64,
}

#[derive(Serialize)]
struct Launch {
    command: String,
    call: String,
    pid: Id,
    tid: Id,
    time_ns: Nanos,
    #[serde(skip)]
    is_cuda: bool,
}

/// The collector's notice that it gets no more of a process's kernels.
#[derive(Serialize)]
struct Stop {
    pid: Id,
    time_ns: Nanos,
    reason: String,
    /// The first launch that lacks its record for that reason.
    #[serde(skip)]
    first_id: Option<i64>,
}

impl Analysis for Commands {
    type Summary = Gravest;
    const CATEGORIES: &[&str] = &[category::OPENCL, category::CUDA, category::COPY];

    fn event(&mut self, event: &Event) {
        let args = event.args.json();
        let pid = event.track.pid.clone();
        if !matches!(event.what, What::Slice { .. }) {
            if event.name() == event::KERNELS_STOPPED {
                let reason = member(&args, "reason").map(text).unwrap_or_default().into();
                let first_id = integer(&args, "from_correlation");
                self.stops.push(Stop { pid, time_ns: event.time, reason, first_id });
            }
            return;
        }
        let opencl_id = integer(&args, "command_id");
        let Some(id) = opencl_id.or_else(|| integer(&args, "correlation")) else { return };
        let is_cuda = opencl_id.is_none();
        let entry = self.launches.entry(Command { series: Series { pid, is_cuda }, id });
        match member(&args, "command") {
            Some(command) if member(&args, "error").is_none() => {
                entry.or_insert_with(|| {
                    Some(Box::new(Launch {
                        command: text(command).into(),
                        call: event.name().into(),
                        pid: event.track.pid.clone(),
                        tid: event.track.tid.clone(),
                        time_ns: event.time,
                        is_cuda,
                    }))
                });
            }
            None if !is_cuda || member(&args, "stream").is_some() => _ = entry.insert_entry(None),
            _ => {}
        }
    }

    fn summarise(self, file: &Examined) -> Gravest {
        let mut findings = self.findings(&file.timeline);
        // A selection may have kept a launch and removed its work.
        findings.retain(|finding| finding.kind != "unfinished_commands" || !file.is_trimmed());
        Gravest::of(file, findings)
    }
}

impl Commands {
    fn findings(mut self, timeline: &Timeline) -> Vec<Finding> {
        let waiting = self.take_waiting(timeline.catalog.dropped() > 0);
        let findings = [unfinished(waiting, timeline), stopped(self.stops, timeline)];
        findings.into_iter().flatten().collect()
    }

    /// The launches whose work would have been seen had it finished, the oldest first. A stop's time
    /// goes back to that of the first launch that it cost its record.
    fn take_waiting(&mut self, has_dropped_events: bool) -> Vec<Launch> {
        // The journal drops old work and old launches apart, so only the newest launches can be judged.
        let mut newest_seen = FxHashMap::<Series, i64>::default();
        for (Command { series, id }, launch) in &self.launches {
            if has_dropped_events && launch.is_none() {
                let newest = newest_seen.entry(series.clone()).or_insert(*id);
                *newest = (*newest).max(*id);
            }
        }
        let mut stops: FxHashMap<Id, &mut Stop> =
            self.stops.iter_mut().map(|stop| (stop.pid.clone(), stop)).collect();
        let mut waiting = Vec::new();
        for (Command { series, id }, launch) in self.launches.drain() {
            let Some(launch) = launch else { continue };
            let stop = stops.get_mut(&series.pid).filter(|stop| {
                series.is_cuda
                    && stop.first_id.map_or(launch.time_ns >= stop.time_ns, |first| id >= first)
            });
            if let Some(stop) = stop {
                stop.time_ns = stop.time_ns.min(launch.time_ns);
            } else if newest_seen.get(&series).is_none_or(|newest| id > *newest) {
                waiting.push(*launch);
            }
        }
        waiting.arrange_by_key(|launch| launch.time_ns);
        waiting
    }
}

fn unfinished(mut waiting: Vec<Launch>, timeline: &Timeline) -> Option<Finding> {
    let count = waiting.len();
    if count > 2 * KEPT_AT_EACH_END {
        waiting.drain(KEPT_AT_EACH_END..count - KEPT_AT_EACH_END);
    }
    let (start, end) = timeline.catalog.span();
    let (first, last) = (waiting.first()?, waiting.last()?);
    let has_died = fate::ends(timeline)
        .iter()
        .any(|ending| ending.fate <= Fate::Gone && *ending.pid == first.pid);
    let tone = if has_died || end - first.time_ns >= LINGERS { Tone::Warning } else { Tone::Info };
    let mut headline = match count {
        1 => format!("{} was enqueued and had not finished", shortened(&first.command)),
        _ => format!(
            "{} were enqueued and had not finished; the first is {}",
            counted(count as u64, "command"),
            shortened(&first.command)
        ),
    };
    if last.command != first.command {
        headline += &format!(", and the last is {}", shortened(&last.command));
    }
    let caveat = (first.is_cuda && count > 1).then(|| Block::Text(CUDA_IS_LATE.into()));
    for launch in &mut waiting {
        launch.time_ns -= start;
    }
    let row = |launch: &Launch| {
        vec![
            Cell::Time(launch.time_ns),
            Cell::Time(end - start - launch.time_ns),
            Cell::text(&launch.pid),
            Cell::text(&launch.call),
            Cell::text(&launch.command),
        ]
    };
    let columns = ["enqueued", "waiting for", "pid", "call", "command"];
    let table = Table::new(&columns, waiting.iter().map(row));
    Some(Finding {
        kind: "unfinished_commands",
        tone,
        headline,
        blocks: [Block::Table(table)].into_iter().chain(caveat).collect(),
        data: json!({ "count": count, "commands": waiting }),
    })
}

fn stopped(mut stops: Vec<Stop>, timeline: &Timeline) -> Option<Finding> {
    let (start, _) = timeline.catalog.span();
    for stop in &mut stops {
        stop.time_ns -= start;
    }
    stops.arrange_by_key(|stop| stop.time_ns);
    let first = stops.first()?;
    let headline =
        format!("CUDA's kernels are missing from {} on: {}", duration(first.time_ns), first.reason);
    Some(Finding {
        kind: "kernels_stopped",
        tone: Tone::Warning,
        headline,
        blocks: vec![Block::Text("After that, the device may look idle where it was not.".into())],
        data: json!({ "processes": stops }),
    })
}
