//! A report's tables, for the terminal, the page and `--csv`.

use super::args::Args;
use crate::render::{self, Block, Cell, Section, Table};
use anyhow::{Result, bail};
use debugcaps_analysis::content::first_table;
use debugcaps_analysis::json::plain;
use debugcaps_analysis::report::{Group, Report};
use debugcaps_analysis::units::{Nanos, grouped, share};
use debugcaps_analysis::{Figures, Kind};
use serde_json::Value;

const FIGURES: [&str; 8] = ["count", "total", "self", "self %", "mean", "p50", "p99", "max"];

pub(super) fn title(kind: Kind) -> &'static str {
    match kind {
        Kind::Host => "Host",
        Kind::Device => "Device",
        Kind::Async => "Async",
    }
}

/// The self time of one kind of track.
pub(super) fn busy(report: &Report, kind: Kind) -> Nanos {
    let rows = report.names.iter().filter(|row| row.track == kind);
    rows.map(|row| row.figures.self_ns).fold(0, Nanos::saturating_add)
}

/// The times of each kind of track, the counters and the instants, with up to `top` rows each.
pub(super) fn sections(report: &Report, args: &Args, top: usize) -> Vec<Section> {
    let times =
        Kind::ALL.map(|kind| (format!("{} time", title(kind)), times(report, args, kind, top)));
    let others = others(report, top).into_iter().filter(|_| report.groups.is_empty());
    let tables = times.into_iter().chain(others.map(|(_, title, table)| (title.into(), table)));
    let tables = tables.filter(|(_, table)| !table.rows.is_empty());
    tables.map(|(title, table)| Section::plain(title, vec![Block::Table(table)])).collect()
}

fn cut(
    columns: &[&str],
    mut rows: impl Iterator<Item = impl FnOnce() -> Vec<Cell>>,
    top: usize,
) -> Table {
    let table = Table::new(columns, rows.by_ref().take(top).map(|row| row()));
    Table { omitted: rows.count(), ..table }
}

/// By the keys of `--group-by`, or else by name.
fn times(report: &Report, args: &Args, kind: Kind, top: usize) -> Table {
    let (whole, keys) = (busy(report, kind), args.keys());
    let row = |figures: &Figures, words: Vec<Cell>| {
        let mut cells = vec![
            Cell::Count(figures.count),
            Cell::Time(figures.total_ns),
            Cell::Time(figures.self_ns),
        ];
        cells.push(Cell::Share(share(figures.self_ns, whole)));
        cells.extend(
            [figures.mean_ns, figures.p50_ns, figures.p99_ns, figures.max_ns].map(Cell::Time),
        );
        cells.into_iter().chain(words).collect()
    };
    if keys.is_empty() {
        let rows = report.names.iter().filter(|name| name.track == kind && args.lists(&name.name));
        let rows = rows.map(|name| || row(&name.figures, vec![Cell::text(&name.name)]));
        return cut(&[&FIGURES[..], &["name"]].concat(), rows, top);
    }
    let columns: Vec<_> = FIGURES.into_iter().chain(keys.iter().map(String::as_str)).collect();
    let groups = report.groups.iter().filter(|group| group.track == kind);
    let word = |group: &Group, key: &String| match &group.keys[key] {
        Value::Null => Cell::Text(format!("(no {key})")),
        value => Cell::Text(plain(value)),
    };
    let rows = groups
        .map(|group| || row(&group.figures, keys.iter().map(|key| word(group, key)).collect()));
    cut(&columns, rows, top)
}

/// Each with its name for `--table` and its title.
fn others(report: &Report, top: usize) -> [(&'static str, &'static str, Table); 3] {
    let not_work = report.not_work.iter().map(|row| {
        || {
            let words = [row.track.label(), row.role.label(), &row.name].map(Cell::text);
            [Cell::Count(row.count), Cell::Time(row.total_ns)].into_iter().chain(words).collect()
        }
    });
    let counters = report.counters.iter().map(|counter| {
        || {
            let mut cells = vec![Cell::Count(counter.samples)];
            cells.extend([counter.min, counter.mean, counter.max, counter.last].map(Cell::Number));
            let name = match counter.not_finite {
                0 => counter.name.clone(),
                count => format!("{} ({} not finite)", counter.name, grouped(count)),
            };
            cells.extend([Cell::Text(plain(&counter.pid)), Cell::Text(name)]);
            cells
        }
    });
    let instants = report
        .instants
        .iter()
        .map(|instant| || vec![Cell::Count(instant.count), Cell::text(&instant.name)]);
    [
        (
            "not_work",
            "Not work, so left out above",
            cut(&["count", "total", "track", "role", "name"], not_work, top),
        ),
        (
            "counters",
            "Counters",
            cut(&["samples", "min", "mean", "max", "last", "pid", "name"], counters, top),
        ),
        ("instants", "Instants", cut(&["count", "name"], instants, top)),
    ]
}

/// The times of all kinds of track, with a column for the kind.
fn all_times(report: &Report, args: &Args) -> Table {
    let mut all = Table::new(&[], []);
    for kind in Kind::ALL {
        let Table { columns, rows, .. } = times(report, args, kind, usize::MAX);
        all.columns = std::iter::once("track".into()).chain(columns).collect();
        all.rows.extend(
            rows.into_iter()
                .map(|row| std::iter::once(Cell::text(kind.label())).chain(row).collect()),
        );
    }
    all
}

fn slowest(report: &Report) -> Table {
    let rows = report.slowest.iter().map(|slice| {
        let times = [slice.start_ns, slice.duration_ns, slice.self_ns].map(Cell::Time);
        let (step, op) = (slice.step.map(|step| step.to_string()), slice.op.clone());
        let words = [
            slice.name.clone(),
            slice.member.to_string(),
            step.unwrap_or_default(),
            op.unwrap_or_default(),
            slice.stack.join(" > "),
            slice.args.to_string(),
        ];
        times.into_iter().chain(words.map(Cell::Text)).collect()
    });
    Table::new(&["start", "duration", "self", "name", "rank", "step", "op", "stack", "args"], rows)
}

fn tree(report: &Report) -> Table {
    let rows = report.tree.nodes.iter().map(|node| {
        let figures = [
            Cell::Count(node.depth.into()),
            Cell::Count(node.count),
            Cell::Time(node.total_ns),
            Cell::Time(node.self_ns),
        ];
        [Cell::text(node.track.label())]
            .into_iter()
            .chain(figures)
            .chain([Cell::text(&node.name)])
            .collect()
    });
    Table::new(&["track", "depth", "count", "total", "self", "name"], rows)
}

pub(super) fn print_csv(report: &Report, args: &Args) -> Result<()> {
    let mut own = Vec::new();
    own.extend(args.slowest.is_some().then(|| ("slowest", slowest(report))));
    own.extend(args.tree.then(|| ("tree", tree(report))));
    own.push((if report.groups.is_empty() { "names" } else { "groups" }, all_times(report, args)));
    own.extend(others(report, usize::MAX).map(|(name, _, table)| (name, table)));
    let findings = report.findings.iter();
    let of_findings =
        findings.filter_map(|finding| Some((finding.kind, first_table(&finding.blocks)?)));
    let all: Vec<_> = own.iter().map(|(name, table)| (*name, table)).chain(of_findings).collect();
    let wanted = args.table.as_deref().map_or(all[0].0, str::trim);
    let Some((_, table)) = all.iter().find(|(name, _)| *name == wanted) else {
        let names: Vec<_> = all.iter().map(|(name, _)| *name).collect();
        bail!("this report has no table {wanted}; it has {}", names.join(", "));
    };
    render::csv::print(table)
}
