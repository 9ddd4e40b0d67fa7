//! The passes in a trace, read into the model that a compiler's log has too.

use super::{Analysis, Finding, Gravest};
use crate::examined::Examined;
use crate::passes::{DIFF_BYTES_SHOWN, changes, totals_of_trace};
use crate::sorting::Arrange;
use crate::timeline::Timeline;
use crate::units::Nanos;
use debugcaps_passes::summary::{Change, Run, Summary};
use debugcaps_trace::model::{Event, Track, What};
use debugcaps_trace::schema::{category, event, run_key};
use serde::Deserialize;
use std::cmp::Reverse;
use std::path::{Path, PathBuf};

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

impl Analysis for Passes {
    type Summary = Gravest;
    const CATEGORIES: &[&str] = &[category::SNIPPETS];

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
            What::Instant if event.name() == event::PASS_SKIPPED => self.skipped += 1,
            _ => {}
        }
    }

    fn summarise(self, file: &Examined) -> Gravest {
        Gravest::of(file, self.findings(&file.timeline))
    }
}

impl Passes {
    fn findings(mut self, timeline: &Timeline) -> Vec<Finding> {
        if self.slices.is_empty() && self.skipped == 0 {
            return Vec::new();
        }
        self.subtract_inner_slices();
        self.slices.arrange_by_key(|slice| slice.start);
        let mut room = DIFF_BYTES_SHOWN / 2;
        for Slice { args, .. } in &mut self.slices {
            if let Some(whole) = args.whole_diff(&timeline.catalog.path, room) {
                room = room.saturating_sub(whole.len());
                (args.diff, args.diff_is_cut) = (Some(whole), false);
            }
        }
        let (dumps, passes): (Vec<_>, Vec<_>) =
            self.slices.iter().partition(|slice| slice.args.pass.is_some());
        let summary = summary(&passes, timeline.catalog.span().0);
        let dump_time = dumps.iter().map(|slice| slice.own).fold(0, Nanos::saturating_add);
        let totals = totals_of_trace(&summary, dump_time, self.skipped, prefix(timeline));
        std::iter::once(totals).chain(changes(&summary)).collect()
    }

    fn subtract_inner_slices(&mut self) {
        let slices = &mut self.slices;
        slices.arrange_by_key(|slice| (slice.thread.clone(), slice.start, Reverse(slice.end)));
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

/// That of the switch that marked the passes, unless several may have.
fn prefix(timeline: &Timeline) -> Option<&str> {
    const OF_OTHER_BACKENDS: [&str; 3] = ["OV_GPU_", "HIPSPARSELT_", "TENSILE_"];
    let runs = timeline.catalog.runs.iter();
    let switches = runs.filter_map(|(_, run)| run.description[run_key::SWITCHES].as_object());
    let mut prefixes = switches
        .flatten()
        .filter_map(|(variable, _)| variable.strip_suffix("ENABLE_MARKER"))
        .filter(|prefix| !OF_OTHER_BACKENDS.contains(prefix));
    let first = prefixes.next()?;
    prefixes.all(|other| other == first).then_some(first)
}

/// Times count from `origin`.
fn summary(passes: &[&Slice], origin: Nanos) -> Summary {
    let mut summary = Summary::default();
    for (number, Slice { name, start, own, args, .. }) in (0..).zip(passes) {
        let sizes = args.size_before.zip(args.size_after);
        summary.add(&Run {
            number,
            pass: name,
            subgraph: &args.subgraph,
            time_ns: Some(*own),
            changed: args.changed,
            size_change: sizes.map(|(before, after)| i64::from(after) - i64::from(before)),
            size_after: args.size_after,
        });
        summary.changes.extend(args.diff.clone().map(|diff| Change {
            pass: name.clone(),
            subgraph: args.subgraph.clone(),
            time_ns: Some(start.saturating_sub(origin)),
            size_before: args.size_before,
            size_after: args.size_after,
            diff,
            diff_is_cut: args.diff_is_cut,
            diff_file: args.diff_file.clone(),
            ..Change::default()
        }));
    }
    summary
}
