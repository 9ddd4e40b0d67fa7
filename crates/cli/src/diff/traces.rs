//! Shows how the times of traces differ.

use super::args::Args;
use super::headline::headline;
use anyhow::{Result, ensure};
use debugcaps_analysis::Measure;
use debugcaps_analysis::compare::{
    Change, Comparison, Flaw, Outcome, PartChange, Rules, Verdict, compare,
};
use debugcaps_analysis::content::{Block, Cell, Section, Table, Tone, shortened};
use debugcaps_analysis::units::{counted, duration};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::path::PathBuf;

const ONE_RUN: &str = "One run a side settles only a large change. For a small one, give three or \
    more: diff A1 A2 A3 --after B1 B2 B3";
/// A job that has died may have a flaw in every rank.
const FLAWS_SHOWN: usize = 5;

pub(super) fn run(sides: [&[PathBuf]; 2], common: &Args) -> Result<u8> {
    let args = &common.traces;
    let has_runs = sides.iter().any(|side| side.len() > 1);
    let is_by_total = args.name.is_some() || (args.threshold.is_some() && !has_runs);
    let measure = args.by.unwrap_or(if is_by_total { Measure::Total } else { Measure::SelfTime });
    ensure!(
        measure != Measure::Count || args.min_change.is_none(),
        "--min-change is a time, and does not go with --by count"
    );
    for side in sides {
        let distinct: BTreeSet<_> =
            side.iter().map(|path| path.canonicalize().unwrap_or(path.clone())).collect();
        ensure!(
            distinct.len() == side.len(),
            "a run is given twice, which would hide the noise; give each once"
        );
    }
    let rules = Rules {
        measure,
        given_threshold: args.threshold,
        min_change: args.min_change.unwrap_or(0),
        name: args.name.as_ref(),
    };
    let result = compare(sides, args.read.reading(), &rules)?;
    let shown = Shown { result: &result, rules: &rules, sides, has_runs };
    common.show(&shown.json(), &shown.sections())?;
    Ok(match result.outcome {
        Outcome::Died | Outcome::Slower => 1,
        Outcome::Incomplete => 2,
        Outcome::Uncertain | Outcome::Faster | Outcome::Unchanged => 0,
    })
}

struct Shown<'a> {
    result: &'a Comparison,
    rules: &'a Rules<'a>,
    sides: [&'a [PathBuf]; 2],
    has_runs: bool,
}

impl Shown<'_> {
    fn those(&self, test: impl Fn(&Change) -> bool) -> Vec<&Change> {
        self.result.names.iter().filter(|name| test(name)).collect()
    }

    fn json(&self) -> Value {
        let Comparison { pace, parts, leading_names, rank, flaws, lengths, steps, .. } =
            self.result;
        let step = json!({
            "before_ns": pace.before.value as i64,
            "after_ns": pace.after.value as i64,
            "verdict": pace.verdict,
            "percent": pace.percent,
            "interval_percent": pace.interval,
            "count": { "before": steps[0], "after": steps[1] },
        });
        let regressions =
            self.those(|name| name.regression).len().max(usize::from(pace.regression));
        json!({
            "format": 1,
            "verdict": self.result.outcome,
            "headline": headline(self.result, self.rules, self.has_runs),
            "flaws": { "before": flaws[0], "after": flaws[1] },
            "step": pace.per_step.then_some(step),
            "parts": parts,
            "leading_names": leading_names,
            "leading_rank": rank,
            "unmarked_function": self.result.unmarked_function,
            "by": self.rules.measure,
            "threshold_percent": self.rules.threshold(),
            "runs": { "before": self.sides[0].len(), "after": self.sides[1].len() },
            "regressions": regressions,
            "uncertain": self.those(|name| name.verdict == Verdict::Uncertain).len(),
            "duration_ns": { "before": lengths[0], "after": lengths[1] },
            "names": self.result.names,
        })
    }

    fn sections(&self) -> Vec<Section> {
        let mut sections = vec![self.verdict()];
        let mut list = |title: &str, names: Vec<&Change>| {
            let tables = self.tables(&names);
            sections.extend((!tables.is_empty()).then(|| Section::plain(title, tables)));
        };
        let mut ops = self.those(|name| name.is_op);
        ops.sort_by(|a, b| b.change.abs().total_cmp(&a.change.abs()));
        let names = |test: fn(&Change) -> bool| self.those(|name| !name.is_op && test(name));
        list("Slower names", names(|name| name.regression));
        list("Device time by op", ops);
        list("Faster names", names(|name| name.verdict == Verdict::Faster));
        list("Too noisy to tell", names(|name| name.verdict == Verdict::Uncertain));
        let is_other = |name: &Change| {
            !name.regression && !matches!(name.verdict, Verdict::Faster | Verdict::Uncertain)
        };
        list("Other changes", names(is_other));
        sections
    }

    fn verdict(&self) -> Section {
        let result = self.result;
        let mut facts = vec![("A".into(), self.side(0)), ("B".into(), self.side(1))];
        for (label, flaws) in ["flaw of A", "flaw of B"].into_iter().zip(&result.flaws) {
            let fact = |flaw: &Flaw| (label.into(), format!("{} {}", flaw.file, flaw.text));
            facts.extend(flaws.iter().take(FLAWS_SHOWN).map(fact));
        }
        let mut blocks = vec![Block::Facts(facts)];
        if !self.has_runs && result.outcome == Outcome::Uncertain {
            blocks.push(Block::Text(ONE_RUN.into()));
        }
        blocks.extend(budget(&result.parts));
        let tone = match result.outcome {
            Outcome::Died | Outcome::Incomplete | Outcome::Slower => Tone::Error,
            Outcome::Uncertain => Tone::Warning,
            Outcome::Faster | Outcome::Unchanged => Tone::Info,
        };
        Section { title: headline(result, self.rules, self.has_runs), tone, blocks }
    }

    fn side(&self, place: usize) -> String {
        let length = duration(self.result.lengths[place]);
        let steps = match self.result.steps[place] {
            0 => String::new(),
            count => format!(" and {}", counted(count as u64, "step")),
        };
        match self.sides[place] {
            [only] => format!("{}, of {length}{steps}", only.display()),
            all => {
                format!("{} runs from {} on, of about {length}{steps}", all.len(), all[0].display())
            }
        }
    }

    /// One for the names of the loop, and one for the rest.
    fn tables(&self, names: &[&Change]) -> Vec<Block> {
        let has_changed = |name: &Change| {
            name.change != 0.0
                || name.before.count != name.after.count
                || name.renamed_from.is_some()
        };
        let table = |per_step: bool| {
            let mut rows = names.to_vec();
            rows.retain(|name| name.per_step == per_step && has_changed(name));
            let unit = match (self.result.pace.per_step, per_step) {
                (false, _) => "change",
                (true, true) => "per step",
                (true, false) => "per run",
            };
            (!rows.is_empty()).then(|| Block::Table(self.table(unit, &rows)))
        };
        [true, false].into_iter().filter_map(table).collect()
    }

    fn table(&self, unit: &str, names: &[&Change]) -> Table {
        let needs_runs = names.iter().any(|name| name.more_runs.is_some());
        let mut columns = vec![unit, "       %"];
        columns.extend(self.has_runs.then_some("95% interval"));
        columns.extend(needs_runs.then_some("more runs"));
        columns.extend(["A", "B", "count A", "count B", "track", "name"]);
        let value = |value: f64| match self.rules.measure {
            Measure::Count => Cell::Number(value),
            _ => Cell::Time(value as i64),
        };
        let cells = |name: &&Change| {
            let percent = match name.percent {
                _ if name.before.count == 0.0 => "new".to_owned(),
                _ if name.after.count == 0.0 => "gone".to_owned(),
                Some(percent) => format!("{percent:+.1}%"),
                None => "from 0".to_owned(),
            };
            let interval = name.interval.map(|[low, high]| format!("{low:+.0}% to {high:+.0}%"));
            let mut cells = vec![
                value(name.change),
                Cell::Figure(name.percent.unwrap_or(f64::INFINITY), format!("{percent:>8}")),
            ];
            cells.extend(self.has_runs.then(|| Cell::Text(interval.unwrap_or_default())));
            cells.extend(needs_runs.then(|| Cell::Count(name.more_runs.unwrap_or(0) as u64)));
            cells.extend([name.before.value, name.after.value].map(value));
            cells.extend([name.before.count, name.after.count].map(Cell::Number));
            cells.push(Cell::text(name.track.label()));
            cells.push(Cell::Text(match &name.renamed_from {
                Some(former) => format!("{} (was {})", name.name, shortened(former)),
                None => name.name.clone(),
            }));
            cells
        };
        Table::new(&columns, names.iter().map(cells))
    }
}

fn budget(parts: &[PartChange]) -> Option<Block> {
    let row = |part: &PartChange| {
        let names: Vec<_> = part.names.iter().map(|one| shortened(&one.name)).collect();
        let times = [part.change(), part.before_ns, part.after_ns].map(Cell::Time);
        times.into_iter().chain([Cell::text(part.part), Cell::Text(names.join(", "))]).collect()
    };
    let mut sorted: Vec<_> = parts.iter().collect();
    sorted.sort_by_key(|part| std::cmp::Reverse(part.change().abs()));
    let table = Table::new(&["change", "A", "B", "part", "mostly in"], sorted.into_iter().map(row));
    (!parts.is_empty()).then_some(Block::Table(table))
}
