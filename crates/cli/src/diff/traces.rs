//! Compares the times of two traces by name.

use super::Args;
use crate::output;
use crate::read::Source;
use crate::render::{Block, Cell, Section, Table, Tone, terminal};
use crate::report::times::{self, Measure};
use crate::timeline::{Kind, Purpose, Timeline};
use crate::units::{Nanos, counted, duration};
use anyhow::{Result, ensure};
use regex::Regex;
use serde::Serialize;
use serde_json::json;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;

/// One name in one trace.
#[derive(Clone, Copy, Default, Serialize)]
struct Side {
    count: u64,
    value: i64,
}

#[derive(Serialize)]
struct Change {
    name: String,
    track: Kind,
    before: Side,
    after: Side,
    change: i64,
    /// None for a name that had nothing to grow from.
    percent: Option<f64>,
    regression: bool,
}

pub(super) fn parse_percent(text: &str) -> Result<f64, String> {
    let percent = text.trim().trim_end_matches('%').trim_end().parse().ok();
    percent
        .filter(|percent: &f64| percent.is_finite() && *percent >= 0.0)
        .ok_or_else(|| "give a percentage of zero or more, such as 5%".to_owned())
}

pub(super) fn run(args: &Args) -> Result<ExitCode> {
    ensure!(
        args.by != Measure::Count || args.min_change.is_none(),
        "--min-change is a time, and does not go with --by count"
    );
    let mut sides = BTreeMap::new();
    let lengths =
        [measure(&args.before, args, &mut sides, 0)?, measure(&args.after, args, &mut sides, 1)?];
    // A check that compares nothing would pass for ever.
    ensure!(!sides.is_empty(), "no slice of either trace matches --name");
    let mut changes: Vec<_> = sides.into_iter().map(|entry| Change::new(entry, args)).collect();
    changes.sort_by_key(|change| (!change.regression, Reverse(change.change.abs())));
    let regressions = changes.iter().filter(|change| change.regression).count();
    let printed = if args.json {
        output::print_json(&json!({
            "format": 1,
            "by": args.by,
            "threshold_percent": args.threshold,
            "regressions": regressions,
            "duration_ns": { "before": lengths[0], "after": lengths[1] },
            "names": changes,
        }))
    } else {
        let top = if args.top == 0 { usize::MAX } else { args.top };
        output::print(&terminal::render(&sections(&changes, regressions, lengths, args), top))
    };
    // `diff | head` must not hide a regression.
    printed.or_else(|error| if crate::is_closed_pipe(&error) { Ok(()) } else { Err(error) })?;
    Ok(ExitCode::from(u8::from(regressions > 0)))
}

/// Fills one side of `sides`, and returns the trace's length.
fn measure(
    path: &Path,
    args: &Args,
    sides: &mut BTreeMap<(Kind, String), [Side; 2]>,
    side: usize,
) -> Result<Nanos> {
    let mut timeline = Timeline::load(&Source::open(path)?, Purpose::Report, |_, _| {})?;
    // Python's profilers put these in names, and they differ from one run or version to the next.
    let incidental = Regex::new(r"( at 0x)[0-9a-fA-F]{6,}|(\.py[(:]|^ProfilerStep#)[0-9]+")?;
    timeline.rename(|name| incidental.replace_all(name, "${1}${2}…"));
    timeline.document.damage.warn(path);
    if timeline.dropped() > 0 {
        let (path, events) = (path.display(), counted(timeline.dropped(), "event"));
        output::warn(format_args!("{path} lost {events}, so its counts and totals are too low"));
    }
    let rows = times::by_name(&timeline);
    ensure!(!rows.is_empty(), "{} has no slices to compare", path.display());
    for row in rows.iter().filter(|row| args.name.as_ref().is_none_or(|n| n.is_match(row.name))) {
        let entry = sides.entry((row.track, row.name.to_owned())).or_default();
        entry[side] = Side { count: row.count, value: row.get(args.by) };
    }
    let (first, last) = timeline.span();
    Ok(last.saturating_sub(first))
}

impl Change {
    fn new(((track, name), [before, after]): ((Kind, String), [Side; 2]), args: &Args) -> Self {
        let change = after.value - before.value;
        let percent = (before.value > 0).then(|| change as f64 * 100.0 / before.value as f64);
        let regression = change > 0
            && change >= args.min_change.unwrap_or(0)
            && percent.is_none_or(|percent| percent > args.threshold);
        Self { name, track, before, after, change, percent, regression }
    }

    fn cells(&self, by: Measure) -> Vec<Cell> {
        let cell = |value: i64| match by {
            Measure::Count => Cell::Number(value as f64),
            _ => Cell::Time(value),
        };
        let percent = match (self.before.count, self.after.count, self.percent) {
            (0, _, _) => "new".to_owned(),
            (_, 0, _) => "gone".to_owned(),
            (_, _, Some(percent)) => format!("{percent:+.1}%"),
            (_, _, None) => "from 0".to_owned(),
        };
        vec![
            cell(self.change),
            Cell::Text(format!("{percent:>8}")),
            cell(self.before.value),
            cell(self.after.value),
            Cell::Count(self.before.count),
            Cell::Count(self.after.count),
            Cell::text(self.track.label()),
            Cell::text(&self.name),
        ]
    }
}

fn sections(
    changes: &[Change],
    regressions: usize,
    lengths: [Nanos; 2],
    args: &Args,
) -> Vec<Section> {
    let (failed, passed) = changes.split_at(regressions);
    let table = |changes: &[Change]| {
        let columns = ["change", "       %", "A", "B", "count A", "count B", "track", "name"];
        let changed = changes.iter().filter(|c| c.change != 0 || c.before.count != c.after.count);
        let table = Table::new(&columns, changed.map(|change| change.cells(args.by)));
        (!table.rows.is_empty()).then_some(Block::Table(table))
    };
    let side = |label: &str, path: &Path, length| {
        (label.to_owned(), format!("{}, which lasts {}", path.display(), duration(length)))
    };
    let files = vec![side("A", &args.before, lengths[0]), side("B", &args.after, lengths[1])];
    let by = crate::report::plain(&json!(args.by));
    let limit = format!("by more than {}% ({by})", args.threshold);
    let (tone, title) = match regressions {
        0 => (Tone::Info, format!("Nothing got slower {limit}")),
        count => (Tone::Error, format!("{} got slower {limit}", counted(count as u64, "name"))),
    };
    let blocks = std::iter::once(Block::Facts(files)).chain(table(failed)).collect();
    let others = table(passed).map(|table| Section::plain("Other changes", vec![table]));
    std::iter::once(Section { title, tone, blocks }).chain(others).collect()
}
