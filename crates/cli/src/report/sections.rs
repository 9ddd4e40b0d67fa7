//! A report's figures, laid out for people.

use super::Report;
use crate::render::{Block, Cell, Section, Table, printable};
use debugcaps_analysis::Kind;
use debugcaps_analysis::json::plain;
use debugcaps_analysis::timeline::{Timeline, tree::Tree};
use debugcaps_analysis::units::{Nanos, counted, duration, grouped};
use serde_json::Value;

/// A job can have thousands of ranks. Those that did not finish are described first.
const RUNS_SHOWN: usize = 4;
/// A node with less of its tree's time is left out, unless everything is asked for.
const SMALLEST_SHARE: f64 = 0.005;

pub(super) fn title(kind: Kind) -> &'static str {
    match kind {
        Kind::Host => "Host",
        Kind::Device => "Device",
        Kind::Async => "Async",
    }
}

pub(super) fn summary(report: &Report, timeline: &Timeline) -> Section {
    let mut text = format!(
        "{} over {}: {} on {}",
        counted(report.events, "event"),
        duration(report.duration_ns),
        counted(report.slices, "slice"),
        counted(timeline.track_count(), "track"),
    );
    if report.damage.skipped_events > 0 {
        text += &format!("; {} skipped", counted(report.damage.skipped_events, "damaged event"));
    }
    let blocks = std::iter::once(Block::Text(text)).chain(description(report));
    Section::plain(&*report.file, blocks.collect())
}

/// What ran, where, and with which switches.
pub(super) fn description(report: &Report) -> Vec<Block> {
    let runs = &report.fates;
    let mut blocks: Vec<_> =
        runs.iter().take(RUNS_SHOWN).map(|(run, fate)| run_facts(run, fate)).collect();
    if runs.len() > RUNS_SHOWN {
        let more = counted((runs.len() - RUNS_SHOWN) as u64, "more recorder");
        blocks.push(Block::Text(format!("--json describes {more}.")));
    }
    let field = |key: &str| report.metadata.get(key).unwrap_or(&Value::Null);
    let mut devices: Vec<_> = (field("deviceProperties").as_array().into_iter().flatten())
        .map(|device| plain(&device["name"]))
        .collect();
    devices.dedup();
    let rank = plain(&field("distributedInfo")["rank"]);
    let facts = [("rank".to_owned(), rank), ("device".to_owned(), devices.join(", "))];
    let facts: Vec<_> = facts.into_iter().filter(|(_, value)| !value.is_empty()).collect();
    blocks.extend((!facts.is_empty()).then_some(Block::Facts(facts)));
    blocks
}

fn run_facts(run: &Value, fate: &str) -> Block {
    let command = match &run["command"] {
        Value::Array(words) => words.iter().map(plain).collect::<Vec<_>>().join(" "),
        command => plain(command),
    };
    let process = format!("{} on {}, {fate}", run["pid"], plain(&run["host"]));
    let entries = |key| run[key].as_object().into_iter().flatten();
    let switches: Vec<_> = entries("switches").map(|(k, v)| format!("{k}={}", plain(v))).collect();
    let own = [
        ("command", command),
        ("process", process),
        ("rank", plain(&run["rank"])),
        ("switches", switches.join(" ")),
    ];
    let own = own.into_iter().filter(|(_, value)| !value.is_empty());
    let metadata = entries("metadata").map(|(key, value)| (key.clone(), plain(value)));
    Block::Facts(own.map(|(label, value)| (label.to_owned(), value)).chain(metadata).collect())
}

pub(super) fn share(part: Nanos, whole: Nanos) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// The times of each kind of track, the counters and the instants, with up to `top` rows each.
pub(super) fn tables(report: &Report, top: usize) -> Vec<Section> {
    let mut sections = Vec::new();
    let mut add =
        |title: &str, columns, count: usize, rows: &mut dyn Iterator<Item = Vec<Cell>>| {
            if count > 0 {
                let omitted = count.saturating_sub(top);
                let table = Table { omitted, ..Table::new(columns, rows.take(top)) };
                sections.push(Section::plain(title, vec![Block::Table(table)]));
            }
        };
    for rows in report.names.chunk_by(|a, b| a.track == b.track) {
        let kind = rows[0].track;
        let mut cells = rows.iter().map(|row| {
            let mut cells = vec![Cell::Count(row.count)];
            cells.extend([row.total_ns, row.self_ns].map(Cell::Time));
            cells.push(Cell::Share(share(row.self_ns, report.busy_ns[&kind])));
            cells.extend([row.mean_ns, row.p50_ns, row.p99_ns, row.max_ns].map(Cell::Time));
            cells.push(Cell::text(row.name));
            cells
        });
        let columns = &["count", "total", "self", "self %", "mean", "p50", "p99", "max", "name"];
        add(&format!("{} time", title(kind)), &columns[..], rows.len(), &mut cells);
    }
    let mut not_work = report.not_work.iter().map(|row| {
        let words = [row.track.label(), row.role.label(), row.name].map(Cell::text);
        [Cell::Count(row.count), Cell::Time(row.total_ns)].into_iter().chain(words).collect()
    });
    let columns = &["count", "total", "track", "role", "name"];
    add("Not work, so left out above", columns, report.not_work.len(), &mut not_work);
    let mut counters = report.counters.iter().map(|counter| {
        let mut cells = vec![Cell::Count(counter.samples)];
        cells.extend([counter.min, counter.mean, counter.max, counter.last].map(Cell::Number));
        let name = match counter.not_finite {
            0 => counter.name.clone(),
            count => format!("{} ({} not finite)", counter.name, grouped(count)),
        };
        cells.extend([Cell::text(&counter.pid), Cell::Text(name)]);
        cells
    });
    let columns = &["samples", "min", "mean", "max", "last", "pid", "name"];
    add("Counters", columns, report.counters.len(), &mut counters);
    let mut instants =
        report.instants.iter().map(|i| vec![Cell::Count(i.count), Cell::text(&i.name)]);
    add("Instants", &["count", "name"], report.instants.len(), &mut instants);
    sections
}

/// A call tree for each kind of track.
pub(super) fn trees(tree: &Tree, everything: bool) -> Vec<Section> {
    let section = |kind| {
        let (nodes, whole) = tree.of(kind);
        let mut lines =
            vec![format!("{:>9} {:>6} {:>9} {:>9}  name", "total", "%", "self", "count")];
        let mut small = 0;
        for node in nodes {
            let share = share(node.total_ns, whole);
            if share < SMALLEST_SHARE && !everything {
                small += 1;
                continue;
            }
            let (total, own) = (duration(node.total_ns), duration(node.self_ns));
            let (percent, count) = (share * 100.0, grouped(node.count));
            let (indent, name) = ("  ".repeat(node.depth as usize), printable(node.name));
            lines.push(format!("{total:>9} {percent:>5.1}% {own:>9} {count:>9}  {indent}{name}"));
        }
        let mut caption = "Slices merged by the names that lead to them".to_owned();
        if small > 0 {
            caption += &format!(", less {} under 0.5%", counted(small, "node"));
        }
        if tree.omitted > 0 {
            caption += &format!("; {} did not fit the tree", counted(tree.omitted, "slice"));
        }
        let block = Block::Lines { caption: caption + ":", text: lines.join("\n") };
        (lines.len() > 1).then(|| Section::plain(format!("{} call tree", title(kind)), vec![block]))
    };
    Kind::ALL.into_iter().filter_map(section).collect()
}
