//! What was enqueued on a device and had not finished, from the collector's OpenCL and CUDA.

use super::fate::{self, Fate};
use super::finding::{Analysis, Finding};
use crate::content::{Block, Cell, Table, Tone, shortened};
use crate::json::{integer, member, text};
use crate::timeline::Timeline;
use crate::units::{Nanos, counted};
use debugcaps_trace::model::{Event, Id, What};
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::json;

const KEPT: usize = 1000;
/// A program that is running always has some work waiting, but seldom for this long.
const LINGERS: Nanos = 1_000_000_000;
const CUDA_IS_LATE: &str = "CUDA reports kernels every tenth of a second, and holds back those that \
    share a buffer with a running one. So the first few of these may have finished.";

/// By process, by whether it is CUDA's, and by id. A launch is `None` once its work has been seen.
#[derive(Default)]
pub(super) struct Commands(FxHashMap<(Id, bool, i64), Option<Box<Launch>>>);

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

impl Analysis for Commands {
    fn categories(&self) -> &'static [&'static str] {
        &["debugcaps_opencl", "debugcaps_cuda", "debugcaps_copy"]
    }

    fn event(&mut self, event: &Event) {
        let args = event.args.json();
        let mut ids = [(false, "command_id"), (true, "correlation")].into_iter();
        let (What::Slice { .. }, Some((is_cuda, id))) =
            (event.what, ids.find_map(|(is_cuda, key)| Some((is_cuda, integer(&args, key)?))))
        else {
            return;
        };
        let (pid, tid) = (event.track.pid.clone(), event.track.tid.clone());
        let entry = self.0.entry((pid.clone(), is_cuda, id));
        match member(&args, "command") {
            Some(command) if member(&args, "error").is_none() => {
                let (command, call, time_ns) =
                    (text(command).into(), event.name().into(), event.time);
                entry.or_insert_with(|| {
                    Some(Box::new(Launch { command, call, pid, tid, time_ns, is_cuda }))
                });
            }
            None if !is_cuda || member(&args, "stream").is_some() => _ = entry.insert_entry(None),
            _ => {}
        }
    }

    fn finish(self: Box<Self>, timeline: &Timeline) -> Vec<Finding> {
        // The journal drops old work and old launches apart, so only the newest launches can be judged.
        let mut newest = FxHashMap::<_, i64>::default();
        for ((pid, is_cuda, id), _) in
            self.0.iter().filter(|(_, it)| it.is_none() && timeline.catalog.dropped() > 0)
        {
            newest
                .entry((pid.clone(), *is_cuda))
                .and_modify(|it| *it = (*it).max(*id))
                .or_insert(*id);
        }
        let can_be_judged = |(pid, is_cuda, id): &(Id, bool, i64)| {
            newest.get(&(pid.clone(), *is_cuda)).is_none_or(|it| id > it)
        };
        let mut waiting: Vec<_> = self
            .0
            .into_iter()
            .filter(|(key, _)| can_be_judged(key))
            .filter_map(|it| it.1)
            .collect();
        waiting.sort_by_key(|it| it.time_ns);
        let (count, (start, end)) = (waiting.len() as u64, timeline.catalog.span());
        waiting.truncate(KEPT);
        let Some(first) = waiting.first() else { return Vec::new() };
        let has_died =
            fate::ends(timeline).iter().any(|it| it.fate <= Fate::Gone && *it.pid == first.pid);
        let tone =
            if has_died || end - first.time_ns >= LINGERS { Tone::Warning } else { Tone::Info };
        let headline = match count {
            1 => format!("{} was enqueued and had not finished", shortened(&first.command)),
            _ => format!(
                "{} were enqueued and had not finished; the first is {}",
                counted(count, "command"),
                shortened(&first.command)
            ),
        };
        let caveat = first.is_cuda.then(|| Block::Text(CUDA_IS_LATE.into()));
        waiting.iter_mut().for_each(|it| it.time_ns -= start);
        let row = |it: &Launch| {
            vec![
                Cell::Time(it.time_ns),
                Cell::Time(end - start - it.time_ns),
                Cell::text(&it.pid),
                Cell::text(&it.call),
                Cell::text(&it.command),
            ]
        };
        let table = Table::new(
            &["enqueued", "waiting for", "pid", "call", "command"],
            waiting.iter().map(|it| row(it)),
        );
        let blocks = [Block::Table(table)].into_iter().chain(caveat).collect();
        vec![Finding {
            kind: "unfinished_commands",
            tone,
            headline,
            blocks,
            data: json!({ "count": count, "commands": waiting }),
        }]
    }
}
