//! Shows how the times of two traces differ.

use super::Args;
use crate::options::Measure;
use crate::output;
use crate::render::{Block, Cell, Section, Table, Tone, terminal};
use anyhow::{Result, ensure};
use debugcaps_analysis::compare::{Change, Rules, compare};
use debugcaps_analysis::units::{Nanos, counted, duration};
use serde_json::json;
use std::path::Path;
use std::process::ExitCode;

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
    let rules = Rules {
        measure: &|row| args.by.of(row),
        threshold: args.threshold,
        min_change: args.min_change.unwrap_or(0),
        name: args.name.as_ref(),
    };
    let (changes, lengths) = compare([&args.before, &args.after], args.read.reading(), &rules)?;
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

fn cells(change: &Change, by: Measure) -> Vec<Cell> {
    let cell = |value: i64| match by {
        Measure::Count => Cell::Number(value as f64),
        _ => Cell::Time(value),
    };
    let percent = match (change.before.count, change.after.count, change.percent) {
        (0, _, _) => "new".to_owned(),
        (_, 0, _) => "gone".to_owned(),
        (_, _, Some(percent)) => format!("{percent:+.1}%"),
        (_, _, None) => "from 0".to_owned(),
    };
    vec![
        cell(change.change),
        Cell::Text(format!("{percent:>8}")),
        cell(change.before.value),
        cell(change.after.value),
        Cell::Count(change.before.count),
        Cell::Count(change.after.count),
        Cell::text(change.track.label()),
        Cell::text(&change.name),
    ]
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
        let table = Table::new(&columns, changed.map(|change| cells(change, args.by)));
        (!table.rows.is_empty()).then_some(Block::Table(table))
    };
    let side = |label: &str, path: &Path, length| {
        (label.to_owned(), format!("{}, which lasts {}", path.display(), duration(length)))
    };
    let files = vec![side("A", &args.before, lengths[0]), side("B", &args.after, lengths[1])];
    let by = debugcaps_analysis::json::plain(&json!(args.by));
    let limit = format!("by more than {}% ({by})", args.threshold);
    let (tone, title) = match regressions {
        0 => (Tone::Info, format!("Nothing got slower {limit}")),
        count => (Tone::Error, format!("{} got slower {limit}", counted(count as u64, "name"))),
    };
    let blocks = std::iter::once(Block::Facts(files)).chain(table(failed)).collect();
    let others = table(passed).map(|table| Section::plain("Other changes", vec![table]));
    std::iter::once(Section { title, tone, blocks }).chain(others).collect()
}
