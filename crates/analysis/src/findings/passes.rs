//! A compiler's passes: the time that each took, and what each changed.

use super::finding::{Analysis, Finding};
use crate::content::{Block, Cell, Table, Tone};
use crate::timeline::Timeline;
use crate::units::{Nanos, counted, duration, grouped};
use debugcaps_trace::model::{Event, Track, What};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// More diffs than this make the page too large to attach. `--json` has them all.
const DIFF_BYTES_SHOWN: usize = 8 << 20;

#[derive(Default)]
pub(super) struct Passes {
    slices: Vec<Slice>,
    skipped: u64,
}

struct Slice {
    thread: Track,
    start: Nanos,
    end: Nanos,
    /// Without the passes and dumps inside it.
    own: Nanos,
    name: String,
    args: Args,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Args {
    /// Only a slice of dump time has this.
    pass: Option<String>,
    subgraph: String,
    size_before: Option<u32>,
    size_after: Option<u32>,
    changed: Option<bool>,
    diff: Option<String>,
    diff_is_cut: bool,
    diff_file: Option<String>,
}

impl Args {
    /// The rest of a diff that was cut, if its file is here or beside the trace and fits in `room`.
    fn whole_diff(&self, trace: &Path, room: usize) -> Option<String> {
        // The page is passed around, so a trace must not be able to put any other file on it.
        let start = self.diff.as_ref().filter(|start| start.starts_with("--- before "))?;
        let file = Path::new(self.diff_file.as_ref().filter(|_| self.diff_is_cut)?);
        let fits =
            |file: &PathBuf| file.metadata().is_ok_and(|m| m.is_file() && m.len() <= room as u64);
        [file.to_owned(), trace.parent()?.join(file)].into_iter().filter(fits).find_map(|file| {
            std::fs::read_to_string(file).ok().filter(|all| all.starts_with(start))
        })
    }
}

#[derive(Default, Serialize)]
struct Total<'a> {
    name: &'a str,
    runs: u64,
    time_ns: Nanos,
    /// Of the runs that were dumped, and so compared.
    changed: Option<u64>,
    size_change: Option<i64>,
}

impl Analysis for Passes {
    fn categories(&self) -> &'static [&'static str] {
        &["debugcaps_snippets"]
    }

    fn event(&mut self, event: &Event) {
        match event.what {
            What::Slice { end, .. } => self.slices.push(Slice {
                thread: event.track.clone(),
                start: event.time,
                end,
                own: end - event.time,
                name: event.name().into(),
                args: serde_json::from_slice(&event.args.json()).unwrap_or_default(),
            }),
            What::Instant if event.name() == "pass skipped" => self.skipped += 1,
            _ => {}
        }
    }

    fn finish(mut self: Box<Self>, timeline: &Timeline) -> Vec<Finding> {
        if self.slices.is_empty() && self.skipped == 0 {
            return Vec::new();
        }
        self.subtract_inner_slices();
        self.slices.sort_by_key(|slice| slice.start);
        let mut room = DIFF_BYTES_SHOWN / 2;
        for Slice { args, .. } in &mut self.slices {
            if let Some(whole) = args.whole_diff(&timeline.catalog.path, room) {
                room = room.saturating_sub(whole.len());
                (args.diff, args.diff_is_cut) = (Some(whole), false);
            }
        }
        let (dumps, passes): (Vec<_>, Vec<_>) =
            self.slices.iter().partition(|slice| slice.args.pass.is_some());
        let times = times(&passes, sum(&dumps), self.skipped);
        std::iter::once(times).chain(changes(&passes, timeline.catalog.span().0)).collect()
    }
}

impl Passes {
    fn subtract_inner_slices(&mut self) {
        let slices = &mut self.slices;
        slices.sort_by_cached_key(|slice| (slice.thread.clone(), slice.start, Reverse(slice.end)));
        let mut open: Vec<usize> = Vec::new();
        for at in 0..slices.len() {
            let inner = &slices[at];
            let is_apart = |outer: &Slice| outer.thread != inner.thread || outer.end < inner.end;
            while open.pop_if(|outer| is_apart(&slices[*outer])).is_some() {}
            let length = inner.own;
            if let Some(&outer) = open.last() {
                slices[outer].own = slices[outer].own.saturating_sub(length).max(0);
            }
            open.push(at);
        }
    }
}

fn sum(slices: &[&Slice]) -> Nanos {
    slices.iter().map(|slice| slice.own).fold(0, Nanos::saturating_add)
}

fn times(passes: &[&Slice], dump_time: Nanos, skipped: u64) -> Finding {
    let mut totals = BTreeMap::<&str, Total>::new();
    for Slice { name, own, args, .. } in passes {
        let total = totals.entry(name).or_insert_with(|| Total { name, ..Total::default() });
        total.runs += 1;
        total.time_ns = total.time_ns.saturating_add(*own);
        if let Some(changed) = args.changed {
            *total.changed.get_or_insert(0) += u64::from(changed);
        }
        if let (Some(before), Some(after)) = (args.size_before, args.size_after) {
            *total.size_change.get_or_insert(0) += i64::from(after) - i64::from(before);
        }
    }
    let mut totals: Vec<_> = totals.into_values().collect();
    totals.sort_by_key(|total| Reverse(total.time_ns));

    let time = sum(passes);
    let rows = totals.iter().map(|total| {
        vec![
            Cell::text(total.name),
            Cell::Count(total.runs),
            Cell::Time(total.time_ns),
            Cell::Share(total.time_ns as f64 / time.max(1) as f64),
            total.changed.map_or(Cell::text(""), Cell::Count),
            total.size_change.map_or(Cell::text(""), |change| Cell::Number(change as f64)),
        ]
    });
    let columns = ["Pass", "Runs", "Time", "Share", "Changed", "Size change"];
    let mut blocks = vec![Block::Table(Table::new(&columns, rows))];
    blocks.push(Block::Text(if dump_time > 0 {
        format!("Dumping the IR took {}, which is left out of these times.", duration(dump_time))
    } else {
        "For each pass's diff, also set OV_SNIPPETS_DUMP_LIR=\"passes=all changed_only\", under the \
         library's own prefix if it has one."
            .into()
    }));
    if skipped > 0 {
        blocks
            .push(Block::Text(format!("DEBUGCAPS_PASS_LIMIT skipped {} more.", grouped(skipped))));
    }
    let subgraphs = passes.iter().map(|pass| &pass.args.subgraph).collect::<BTreeSet<_>>().len();
    Finding {
        kind: "passes",
        tone: Tone::Info,
        headline: format!(
            "Compiler passes took {} on {}",
            duration(time),
            counted(subgraphs as u64, "subgraph")
        ),
        blocks,
        data: json!({"passes": totals, "subgraphs": subgraphs, "dump_ns": dump_time, "skipped": skipped}),
    }
}

fn changes(passes: &[&Slice], origin: Nanos) -> Option<Finding> {
    let changes: Vec<_> =
        passes.iter().filter_map(|pass| Some((pass, pass.args.diff.as_deref()?))).collect();
    if changes.is_empty() {
        return None;
    }
    let mut bytes = 0;
    let shown = changes.iter().take_while(|(_, diff)| {
        bytes += diff.len();
        bytes <= DIFF_BYTES_SHOWN
    });
    let folded = shown.map(|(pass, diff)| {
        let body = diff.splitn(3, '\n').last().unwrap_or_default();
        (caption(pass), body.to_owned())
    });
    let folded: Vec<_> = folded.collect();
    let left_out = (changes.len() - folded.len()) as u64;
    let mut blocks = vec![Block::Folded(folded)];
    if left_out > 0 {
        blocks.push(Block::Text(format!(
            "{} in the output of --json.",
            counted(left_out, "more diff")
        )));
    }
    let data = changes.iter().map(|(Slice { name, start, args, .. }, diff)| {
        json!({
            "pass": name, "subgraph": args.subgraph, "time_ns": start.saturating_sub(origin),
            "size_before": args.size_before, "size_after": args.size_after,
            "diff": diff, "diff_is_cut": args.diff_is_cut, "diff_file": args.diff_file,
        })
    });
    Some(Finding {
        kind: "pass_changes",
        tone: Tone::Info,
        headline: format!("Passes made {} to the IR", counted(changes.len() as u64, "change")),
        blocks,
        data: json!({"changes": data.collect::<Vec<_>>()}),
    })
}

fn caption(Slice { name, args, .. }: &Slice) -> String {
    let mut caption = format!("{name} on {}", args.subgraph);
    if let (Some(before), Some(after)) = (args.size_before, args.size_after) {
        caption += &format!(": size {} → {}", grouped(before.into()), grouped(after.into()));
    }
    if args.diff_is_cut {
        let whole = args.diff_file.as_deref().unwrap_or("the file that `changed_only` writes");
        caption += &format!(" (cut short; all of it is in {whole})");
    }
    caption
}
