//! Tuning searches: what was refused and why, what failed, and what won.

use super::{Analysis, Finding, Gravest};
use crate::content::{Block, Cell, Table, Tone};
use crate::examined::Examined;
use crate::sorting::Arrange;
use crate::units::{Nanos, counted, duration, grouped};
use debugcaps_trace::model::{Event, Id, What};
use debugcaps_trace::schema::{category, event};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};

/// A model may tune hundreds of kernels. People get this many in full, the gravest first.
const SEARCHES_SHOWN: usize = 5;

#[derive(Default)]
pub(super) struct Tuning {
    /// By process and by the search's number in it.
    searches: BTreeMap<(Id, u64), Search>,
    /// Each config that Triton refused, by its process and the name of its search, with its time.
    refused_configs: BTreeMap<(Id, String), Vec<(Nanos, RefusedConfig)>>,
}

/// A search keeps one example of each refusal. For Triton, the trace has them all.
#[derive(Deserialize, Serialize)]
struct RefusedConfig {
    #[serde(skip_serializing)]
    kernel: String,
    config: String,
    resource: String,
    required: u64,
    limit: u64,
    unit: Option<String>,
    #[serde(skip_serializing)]
    advice: Option<String>,
}

impl RefusedConfig {
    fn row(&self) -> Vec<Cell> {
        let unit = self.unit.as_ref().map(|unit| format!("{unit} of ")).unwrap_or_default();
        vec![
            Cell::Count(self.required),
            Cell::Count(self.limit),
            Cell::Text(unit + &self.resource),
            Cell::text(&self.config),
        ]
    }

    fn advice(&self) -> Option<String> {
        Some(format!("{} to fit the limit on {}.", self.advice.as_ref()?, self.resource))
    }
}

#[derive(Default, Serialize)]
struct Search {
    pid: Option<Id>,
    /// `None` if the search never finished.
    #[serde(flatten)]
    totals: Option<Totals>,
    refusals: Vec<Row>,
    failures: Vec<Row>,
    fastest: Vec<Row>,
    nearest_misses: Vec<Row>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    refused_configs: Vec<RefusedConfig>,
    #[serde(skip)]
    ended_at: Nanos,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Totals {
    name: String,
    tried: u64,
    refused: u64,
    failed: u64,
    timed: u64,
    untimed: u64,
    winner: Option<String>,
    slowest_ns: Option<Nanos>,
    elapsed_ns: Nanos,
    untraced_steps: u64,
}

/// The arguments of an event that is one row of a summary.
#[derive(Serialize)]
#[serde(transparent)]
struct Row {
    args: serde_json::Map<String, serde_json::Value>,
    #[serde(skip)]
    rank: u64,
}

impl Row {
    fn text(&self, key: &str) -> &str {
        self.args.get(key).and_then(|value| value.as_str()).unwrap_or_default()
    }

    fn number(&self, key: &str) -> u64 {
        self.args.get(key).and_then(|value| value.as_u64()).unwrap_or_default()
    }

    /// The check's own words and its operands.
    fn why(&self) -> String {
        let parts = [self.text("message"), self.text("operands")];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ")
    }

    /// A reason that was given at run time has no condition, and stands in the place of the check.
    fn refusals(&self) -> Block {
        let condition = self.text("condition");
        let why = self.why();
        let parts = [("needs", condition), ("such as", self.text("candidate")), ("where", &why)];
        let parts = parts.iter().filter(|(_, text)| !text.is_empty());
        let lines: Vec<_> = parts.map(|(label, text)| format!("{label:7} {text}")).collect();
        let count = grouped(self.number("count"));
        let verb = if condition.is_empty() { "refused:" } else { "refused by" };
        Block::Lines {
            caption: format!("{count} {verb} {} ({})", self.text("check"), self.text("location")),
            text: lines.join("\n"),
        }
    }
}

impl Analysis for Tuning {
    type Summary = Gravest;
    const CATEGORIES: &[&str] = &[category::TUNING, category::TRITON];

    fn event(&mut self, event: &Event) {
        if event.category() == category::TRITON {
            if let Ok(config) = serde_json::from_slice::<RefusedConfig>(&event.args.json()) {
                let key = (event.track.pid.clone(), config.kernel.clone());
                self.refused_configs.entry(key).or_default().push((event.time, config));
            }
            return;
        }
        if event.what != What::Instant {
            return;
        }
        let Ok(serde_json::Value::Object(mut args)) = serde_json::from_slice(&event.args.json())
        else {
            return;
        };
        let mut take = |key| args.remove(key).and_then(|value| value.as_u64()).unwrap_or_default();
        let (number, rank) = (take("search"), take("rank"));
        let search = self.searches.entry((event.track.pid.clone(), number)).or_default();
        let rows = match event.name() {
            event::TUNING_REFUSALS => &mut search.refusals,
            event::TUNING_FAILURES => &mut search.failures,
            event::TUNING_TIME => &mut search.fastest,
            event::TUNING_NEAR_MISS => &mut search.nearest_misses,
            event::TUNING_SUMMARY => {
                search.pid = Some(event.track.pid.clone());
                search.ended_at = event.time;
                search.totals = serde_json::from_value(args.into()).ok();
                return;
            }
            _ => return,
        };
        rows.insert(rows.partition_point(|row| row.rank <= rank), Row { args, rank });
    }

    fn summarise(self, file: &Examined) -> Gravest {
        Gravest::of(file, self.findings())
    }
}

impl Tuning {
    /// A kernel is tuned again under the same name for other types, so the times decide.
    fn add_refused_configs(&mut self) {
        self.refused_configs.values_mut().for_each(|all| all.arrange_by_key(|(time, _)| *time));
        for ((pid, _), search) in &mut self.searches {
            let Some(totals) = &search.totals else { continue };
            if let Some(all) = self.refused_configs.get_mut(&(pid.clone(), totals.name.clone())) {
                let own = all.drain(..all.partition_point(|(time, _)| *time <= search.ended_at));
                search.refused_configs = own.map(|(_, config)| config).collect();
            }
        }
    }

    fn findings(mut self) -> Vec<Finding> {
        self.add_refused_configs();
        let mut searches: Vec<_> = self
            .searches
            .values()
            .filter_map(|search| Some((search.totals.as_ref()?, search)))
            .collect();
        searches.arrange_by_key(|(totals, _)| totals.tone());
        let (headline, mut blocks) = match searches.as_slice() {
            [] => return Vec::new(),
            [(totals, search)] => (totals.headline(), search.blocks(totals)),
            _ => overview(&searches),
        };
        if searches.len() > SEARCHES_SHOWN {
            blocks.push(Block::Hint("--json has the details of every search.".into()));
        }
        let data = json!({ "searches": Vec::from_iter(searches.iter().map(|(_, it)| it)) });
        vec![Finding { kind: "tuning", tone: searches[0].0.tone(), headline, blocks, data }]
    }
}

fn overview(searches: &[(&Totals, &Search)]) -> (String, Vec<Block>) {
    let mut headline = format!("{} tuning searches", grouped(searches.len() as u64));
    let empty = searches.iter().filter(|(totals, _)| totals.tone() == Tone::Error).count();
    if empty > 0 {
        headline += &format!(", {} with no survivor", grouped(empty as u64));
    }
    let row = |(totals, _): &(&Totals, _)| {
        let counts = [totals.tried, totals.refused, totals.failed, totals.timed].map(Cell::Count);
        let winner = Cell::text(totals.winner.as_deref().unwrap_or("none"));
        [Cell::text(&totals.name)].into_iter().chain(counts).chain([winner]).collect()
    };
    let columns = ["search", "tried", "refused", "failed", "timed", "winner"];
    let mut blocks = vec![Block::Table(Table::new(&columns, searches.iter().map(row)))];
    for (totals, search) in searches.iter().take(SEARCHES_SHOWN) {
        blocks.push(Block::Text(totals.headline()));
        blocks.extend(search.blocks(totals));
    }
    (headline, blocks)
}

impl Totals {
    fn tone(&self) -> Tone {
        match (self.timed, self.untimed, self.failed) {
            (0, 0, _) => Tone::Error,
            (_, _, 1..) => Tone::Warning,
            _ => Tone::Info,
        }
    }

    fn headline(&self) -> String {
        let (name, tried) = (&self.name, counted(self.tried, "candidate"));
        match &self.winner {
            _ if self.tone() == Tone::Error => format!("Tuning {name}: none of {tried} survived"),
            Some(winner) => format!("Tuning {name}: of {tried}, the winner is {winner}"),
            None => format!("Tuning {name}: of {tried}, {} passed", grouped(self.untimed)),
        }
    }
}

impl Search {
    fn blocks(&self, totals: &Totals) -> Vec<Block> {
        let [refused, failed, timed, untimed] =
            [totals.refused, totals.failed, totals.timed, totals.untimed].map(grouped);
        let survivors = match totals.timed {
            0 => format!(" and {untimed} accepted"),
            _ => format!(", {timed} timed and {untimed} not timed"),
        };
        let mut blocks = vec![Block::Text(format!(
            "{refused} refused, {failed} failed{survivors}, in {}.",
            duration(totals.elapsed_ns)
        ))];
        if !self.refused_configs.is_empty() {
            let columns = ["needs", "limit", "resource", "refused config"];
            let rows = self.refused_configs.iter().map(RefusedConfig::row);
            blocks.push(Block::Table(Table::new(&columns, rows)));
            let advice = self.refused_configs.iter().filter_map(RefusedConfig::advice);
            blocks.extend(BTreeSet::from_iter(advice).into_iter().map(Block::Text));
        }
        let examples = self.refusals.iter().filter(|_| self.refused_configs.is_empty());
        blocks.extend(examples.map(Row::refusals));
        blocks.extend(self.failures.iter().map(|row| {
            let (count, stage) = (grouped(row.number("count")), row.text("stage"));
            let is_mixed = row.args.get("mixed").is_some_and(|mixed| mixed == true);
            let mixed = if is_mixed { " with other errors" } else { "" };
            Block::Lines {
                caption: format!(
                    "{count} failed at {stage}{mixed}, such as {}",
                    row.text("candidate")
                ),
                text: row.text("error").into(),
            }
        }));
        let timing = |row: &Row| {
            let time = row.number("time_ns").try_into().unwrap_or(Nanos::MAX);
            vec![Cell::Time(time), Cell::text(row.text("candidate"))]
        };
        let miss = |row: &Row| {
            [row.text("candidate"), row.text("check"), &row.why()].map(Cell::text).into()
        };
        let tables = [
            Table::new(&["time", "fastest candidates"], self.fastest.iter().map(timing)),
            Table::new(&["nearest misses", "check", "where"], self.nearest_misses.iter().map(miss)),
        ];
        blocks.extend(tables.into_iter().filter(|table| !table.rows.is_empty()).map(Block::Table));
        blocks
    }
}
