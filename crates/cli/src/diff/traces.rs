//! Shows how the times of traces differ.

use super::args::Args;
use crate::render::{Block, Cell, Section, Table, Tone};
use anyhow::{Result, ensure};
use debugcaps_analysis::Measure;
use debugcaps_analysis::compare::{Change, Rules, Verdict, compare};
use debugcaps_analysis::content::shortened;
use debugcaps_analysis::json::plain;
use debugcaps_analysis::units::{counted, duration};
use serde_json::json;
use std::collections::BTreeSet;
use std::path::PathBuf;

const ONE_RUN: &str = "One run a side cannot tell a change from noise. For a verdict to rely on, give \
    three or more: diff A1 A2 A3 --after B1 B2 B3";

pub(super) fn run(sides: [&[PathBuf]; 2], common: &Args) -> Result<u8> {
    let (args, has_runs) = (&common.traces, sides.iter().any(|side| side.len() > 1));
    let measure = args.by.unwrap_or(if has_runs && args.name.is_none() {
        Measure::SelfTime
    } else {
        Measure::Total
    });
    ensure!(
        measure != Measure::Count || args.min_change.is_none(),
        "--min-change is a time, and does not go with --by count"
    );
    for side in sides {
        let distinct: BTreeSet<_> =
            side.iter().map(|it| it.canonicalize().unwrap_or(it.clone())).collect();
        ensure!(
            distinct.len() == side.len(),
            "a run is given twice, which would hide the noise; give each once"
        );
    }
    let rules = Rules {
        measure,
        threshold: args.threshold,
        min_change: args.min_change.unwrap_or(0),
        name: args.name.as_ref(),
    };
    let (changes, lengths) = compare(sides, args.read.reading(), &rules)?;
    let count = |verdict| changes.iter().filter(|it| it.verdict == verdict).count();
    let json = json!({
        "format": 1,
        "by": measure,
        "threshold_percent": args.threshold,
        "runs": { "before": sides[0].len(), "after": sides[1].len() },
        "regressions": count(Verdict::Slower),
        "uncertain": count(Verdict::Uncertain),
        "duration_ns": { "before": lengths[0], "after": lengths[1] },
        "names": changes,
    });
    let side = |(label, place): (&str, usize)| match sides[place] {
        [only] => {
            (label.into(), format!("{}, which lasts {}", only.display(), duration(lengths[place])))
        }
        all => (
            label.into(),
            format!(
                "{} runs from {} on, of about {}",
                all.len(),
                all[0].display(),
                duration(lengths[place])
            ),
        ),
    };
    let shown = Shown { changes: &changes, rules: &rules, has_runs };
    common.show(&json, &shown.sections(Block::Facts([("A", 0), ("B", 1)].map(side).into())))?;
    Ok(u8::from(count(Verdict::Slower) > 0))
}

struct Shown<'a> {
    changes: &'a [Change],
    rules: &'a Rules<'a>,
    has_runs: bool,
}

impl Shown<'_> {
    fn those(&self, test: impl Fn(&Change) -> bool) -> Vec<&Change> {
        self.changes.iter().filter(|it| test(it)).collect()
    }

    fn sections(&self, files: Block) -> Vec<Section> {
        let mut ops = self.those(|it| it.is_op);
        ops.sort_by_key(|it| std::cmp::Reverse(it.change.abs()));
        let (tone, title) = self.headline(ops.first().copied());
        let mut first = Section { title, tone, blocks: vec![files] };
        first.blocks.extend((!self.has_runs).then(|| Block::Text(ONE_RUN.into())));
        let section = |title: &str, changes: Vec<&Change>| {
            Some(Section::plain(title, vec![self.table(&changes)?]))
        };
        let (mut rest, slower) = (Vec::new(), self.those(|it| it.regression && !it.is_op));
        if ops.is_empty() {
            first.blocks.extend(self.table(&slower));
        } else {
            rest.extend(section("Device time by op", ops));
            rest.extend(section("Slower names", slower));
        }
        rest.extend(section(
            "Too noisy to tell",
            self.those(|it| it.verdict == Verdict::Uncertain && !it.is_op),
        ));
        rest.extend(section(
            "Other changes",
            self.those(|it| it.verdict > Verdict::Uncertain && !it.is_op),
        ));
        std::iter::once(first).chain(rest).collect()
    }

    fn headline(&self, op: Option<&Change>) -> (Tone, String) {
        let limit = format!(
            "by more than {}% ({})",
            self.rules.threshold,
            plain(&json!(self.rules.measure))
        );
        let names = |all: &[&Change]| counted(all.len() as u64, "name");
        let (slower, uncertain) =
            (self.those(|it| it.regression), self.those(|it| it.verdict == Verdict::Uncertain));
        let op = op.filter(|it| {
            it.change != 0 && it.percent.is_none_or(|it| it.abs() > self.rules.threshold)
        });
        let lead = match (op, slower.first()) {
            (Some(op), _) => {
                let [old, new] =
                    [op.before.value, op.after.value].map(|it| self.value(it).shown().into_owned());
                format!(
                    ". On the device, {} changed most, from {old} to {new}",
                    shortened(&op.name)
                )
            }
            (_, Some(first)) => format!(", led by {}", shortened(&first.name)),
            _ => String::new(),
        };
        match (&slower[..], &uncertain[..]) {
            ([], []) => (Tone::Info, format!("Nothing got slower {limit}{lead}")),
            ([], [first, ..]) => {
                let (name, more) = (
                    shortened(&first.name),
                    counted(first.more_runs.unwrap_or(1) as u64, "more run"),
                );
                let is_over = |it: &&Change| it.percent.is_none_or(|it| it > self.rules.threshold);
                let which = match uncertain.iter().any(is_over) {
                    true => {
                        format!("It is uncertain whether {} got slower {limit}", names(&uncertain))
                    }
                    false => format!(
                        "Nothing measured slower {limit}, but noise leaves that uncertain for {}",
                        names(&uncertain)
                    ),
                };
                (Tone::Warning, format!("{which}. For {name}, {more} a side would settle it"))
            }
            _ => (Tone::Error, format!("{} got slower {limit}{lead}", names(&slower))),
        }
    }

    fn value(&self, value: i64) -> Cell {
        if self.rules.measure == Measure::Count {
            Cell::Number(value as f64)
        } else {
            Cell::Time(value)
        }
    }

    fn table(&self, changes: &[&Change]) -> Option<Block> {
        let are_uncertain = changes.iter().any(|it| it.verdict == Verdict::Uncertain);
        let mut columns = vec!["change", "       %"];
        columns.extend(self.has_runs.then_some("95% interval"));
        columns.extend(are_uncertain.then_some("more runs"));
        columns.extend(["A", "B", "count A", "count B", "track", "name"]);
        let cells = |it: &&Change| {
            let percent = match (it.before.count, it.after.count, it.percent) {
                (0, _, _) => "new".to_owned(),
                (_, 0, _) => "gone".to_owned(),
                (_, _, Some(percent)) => format!("{percent:+.1}%"),
                (_, _, None) => "from 0".to_owned(),
            };
            let interval = it.interval.map(|[low, high]| format!("{low:+.0}% to {high:+.0}%"));
            let mut cells = vec![self.value(it.change), Cell::Text(format!("{percent:>8}"))];
            cells.extend(self.has_runs.then(|| Cell::Text(interval.unwrap_or_default())));
            cells.extend(are_uncertain.then(|| Cell::Count(it.more_runs.unwrap_or(0) as u64)));
            cells.extend([self.value(it.before.value), self.value(it.after.value)]);
            cells.extend([it.before.count, it.after.count].map(Cell::Count));
            cells.into_iter().chain([it.track.label(), &it.name].map(Cell::text)).collect()
        };
        let changed =
            changes.iter().filter(|it| it.change != 0 || it.before.count != it.after.count);
        let table = Table::new(&columns, changed.map(cells));
        (!table.rows.is_empty()).then_some(Block::Table(table))
    }
}
