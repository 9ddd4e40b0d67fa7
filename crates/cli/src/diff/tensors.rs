//! Shows how two sets of tensors differ.

use super::args::{Args, OfTensors};
use crate::output::Terminal;
use crate::render::{Block, Cell, Section, Table, Tone};
use anyhow::Result;
use debugcaps_analysis::content::{Bar, Plot};
use debugcaps_analysis::tensors::{Difference, Entry, Options, Order, Outcome, Row, Sides};
use debugcaps_analysis::units::{counted, grouped};
use std::path::Path;

pub(super) fn run(paths: [&Path; 2], common: &Args) -> Result<u8> {
    let OfTensors { atol, rtol, precision, ref map, iteration } = common.tensors;
    let sides = Sides::list(
        paths,
        Options { atol, rtol, precision, map: map.as_deref(), iteration },
        &Terminal,
    )?;
    let outcome = sides.compare(&Terminal)?;
    common.show(&outcome, &sections(&outcome, paths))?;
    Ok(match outcome.first {
        Some(_) => 1,
        None if outcome.unreadable.is_empty() => 0,
        None => 2,
    })
}

fn sections(outcome: &Outcome, paths: [&Path; 2]) -> Vec<Section> {
    let mut sections = match outcome.first {
        Some(first) => vec![first_difference(outcome, first), growth(outcome, first)],
        None => vec![agreement(outcome)],
    };
    sections[0].title += &reservations(outcome);
    if outcome.left_out > 0 {
        let count = counted(outcome.left_out as u64, "tensor");
        sections[0].blocks.push(Block::Text(format!("One side lacks the layers' inputs or their outputs, so {count} of the other went unread.")));
    }
    let list = |title: String, column, lines: Vec<String>| {
        let table = Table::new(&[column], lines.into_iter().map(|line| vec![Cell::Text(line)]));
        (!table.rows.is_empty()).then(|| Section {
            title,
            tone: Tone::Warning,
            blocks: vec![Block::Table(table)],
        })
    };
    for (entries, path) in [&outcome.only_in_a, &outcome.only_in_b].into_iter().zip(paths) {
        let title = format!(
            "{} of {} found no partner",
            counted(entries.len() as u64, "tensor"),
            path.display()
        );
        sections.extend(list(title, "layer", entries.iter().map(|it| it.place()).collect()));
    }
    let title = format!("{} could not be read", counted(outcome.unreadable.len() as u64, "pair"));
    sections.extend(list(title, "cause", outcome.unreadable.clone()));
    sections
}

/// What the first line must not leave unsaid.
fn reservations(outcome: &Outcome) -> String {
    let (unpaired, mut parts) = (outcome.only_in_a.len() + outcome.only_in_b.len(), Vec::new());
    if outcome.unread_before > 0 {
        let before = if outcome.first.is_some() { " before it" } else { "" };
        parts.push(format!(
            "{}{before} could not be read",
            counted(outcome.unread_before as u64, "pair")
        ));
    }
    if unpaired > 0 && outcome.first.is_none() {
        parts.push(format!("{} found no partner", counted(unpaired as u64, "tensor")));
    }
    let differing = outcome.tensors.iter().filter(|row| row.difference.differs).count();
    if differing > 1 && outcome.order == Order::Unknown {
        parts.push("the order is only that of the names".into());
    }
    if parts.is_empty() { String::new() } else { format!(", but {}", parts.join(" and ")) }
}

fn tolerance(outcome: &Outcome) -> String {
    format!("--atol {:e} and --rtol {:e}", outcome.tolerance.atol, outcome.tolerance.rtol)
}

/// The side with the layer's true id, which a file's name or a reference lacks.
fn entry<'a>(row: &Row<'a>) -> &'a Entry {
    let rank = |entry: &Entry| (entry.iteration.is_some(), entry.id.contains(':'));
    if rank(row.b) > rank(row.a) { row.b } else { row.a }
}

fn agreement(outcome: &Outcome) -> Section {
    let (rows, count) = (&outcome.tensors, counted(outcome.tensors.len() as u64, "tensor"));
    let largest = |figure: fn(&Difference) -> f64| {
        let row =
            rows.iter().max_by(|a, b| figure(&a.difference).total_cmp(&figure(&b.difference)));
        row.map(|row| (figure(&row.difference), entry(row).place()))
            .filter(|(error, _)| *error > 0.0)
    };
    if let Some(precision) =
        outcome.precision.filter(|_| rows.iter().any(|it| it.difference.outside > 0))
    {
        let detail = largest(|it| it.relative_error).map(|(error, place)| {
            Block::Text(format!(
                "The relative error is largest in {place}, at {error:.1e}. A fault of up to a few \
                 times that can pass for rounding; to rule one out, run both sides in one precision."
            ))
        });
        let title =
            format!("The sides differ by rounding only: {precision} explains the error in {count}");
        return Section::plain(title, detail.into_iter().chain(plot(rows)).collect());
    }
    let detail = match largest(|it| it.max_error) {
        Some((error, place)) => format!("The largest error is {error:.3e}, in {place}."),
        None => "Their values are equal.".to_owned(),
    };
    Section::plain(
        format!("No difference in {count}, within {}", tolerance(outcome)),
        vec![Block::Text(detail)],
    )
}

fn first_difference(outcome: &Outcome, first: usize) -> Section {
    let row @ Row { a, b, difference, .. } = &outcome.tensors[first];
    let side =
        |entry: &Entry, shape| format!("{} {shape:?} in {}", entry.label(), entry.file.display());
    let mut facts = vec![("A", side(a, &difference.shape_a)), ("B", side(b, &difference.shape_b))];
    if difference.shapes_differ() {
        let Difference { shape_a, shape_b, .. } = difference;
        facts.push((
            "shapes",
            format!("{shape_a:?} and {shape_b:?} differ by more than ones or flattening"),
        ));
    } else if difference.elements == 0 {
        facts.push(("shapes", "differ in size, so no values were compared".to_owned()));
    }
    facts.extend(errors(row, outcome));
    if let Some(last) = first.checked_sub(1) {
        let last = entry(&outcome.tensors[last]).place();
        facts.push((
            "agreed before it",
            format!("{}, up to {last}", counted(first as u64, "tensor")),
        ));
    }
    let mut blocks =
        Vec::from_iter(outcome.pattern.as_ref().map(|it| Block::Text(it.text.clone())));
    blocks
        .push(Block::Facts(facts.into_iter().map(|(label, text)| (label.into(), text)).collect()));
    if a.is_input() {
        blocks.push(Block::Text(
            "It is an input: a weight, or the output of a layer that was not compared.".into(),
        ));
    }
    let guess = match outcome.order {
        Order::Recorded => None,
        Order::ByFileTimes => Some("the files' times"),
        Order::Unknown => Some(
            "the names. A .npz file keeps its order, and so does the manual's recipe for PyTorch",
        ),
    };
    blocks.extend(guess.map(|it| {
        Block::Text(format!("Neither side records execution order, so it is taken from {it}."))
    }));
    Section {
        title: format!("The first layer that differs is {}", entry(row).place()),
        tone: Tone::Error,
        blocks,
    }
}

fn errors(
    Row { difference, explained_error, .. }: &Row,
    outcome: &Outcome,
) -> Vec<(&'static str, String)> {
    let Difference {
        elements, outside, max_error, relative_error, cosine, worst: Some(worst), ..
    } = difference
    else {
        return Vec::new();
    };
    let [outside, elements] = [outside, elements].map(|it| grouped(*it as u64));
    let rule = match (explained_error, outcome.precision) {
        (Some(explained), Some(precision)) if relative_error > explained => (
            "relative error",
            format!("{relative_error:.1e}, where {precision} explains up to {explained:.1e}"),
        ),
        (Some(_), Some(precision)) => (
            "relative error",
            format!(
                "{relative_error:.1e}, but single values are further off than {precision} explains"
            ),
        ),
        _ if difference.outside == 0 => {
            ("whole numbers", "must be equal, and these are not".into())
        }
        _ => ("outside", format!("{outside} of {elements} values, with {}", tolerance(outcome))),
    };
    let values =
        format!("{:?}, where A has {} and B has {}", worst.index, number(worst.a), number(worst.b));
    vec![
        rule,
        ("max error", format!("{max_error:.3e}")),
        ("cosine", format!("{cosine:.6}")),
        ("worst index", values),
    ]
}

/// Each output from the first difference on. Inputs would only repeat them.
fn growth(outcome: &Outcome, first: usize) -> Section {
    let rows = &outcome.tensors;
    let later = rows[first + 1..].iter().filter(|row| !row.a.is_input());
    let shown: Vec<_> = std::iter::once(&rows[first]).chain(later).collect();
    let cells = |row: &&Row| {
        let Difference { max_error, relative_error, cosine, outside, elements, differs, .. } =
            row.difference;
        let share =
            if elements == 0 { f64::from(differs) } else { outside as f64 / elements as f64 };
        let figures = [
            format!("{max_error:>9.3e}"),
            format!("{relative_error:>8.1e}"),
            format!("{cosine:>9.6}"),
        ]
        .map(Cell::Text);
        let is_same_inference = entry(row).iteration == entry(&rows[first]).iteration;
        let layer = if is_same_inference { entry(row).label() } else { entry(row).place() };
        figures.into_iter().chain([Cell::Share(share), Cell::Text(layer)]).collect()
    };
    let table = Table::new(
        &["max error", "relative", "   cosine", "outside", "layer"],
        shown.iter().map(cells),
    );
    let last = shown[shown.len() - 1];
    let ending = format!(
        "{} of {} differ. The last, {}, has max error {:.3e} and cosine {:.6}.",
        grouped(shown.iter().filter(|row| row.difference.differs).count() as u64),
        counted(shown.len() as u64, "tensor"),
        entry(last).place(),
        last.difference.max_error,
        last.difference.cosine,
    );
    Section::plain(
        "How the error grows",
        plot(rows).into_iter().chain([Block::Table(table), Block::Text(ending)]).collect(),
    )
}

/// The relative error of each output, on a logarithmic scale.
fn plot(rows: &[Row]) -> Option<Block> {
    let outputs: Vec<_> = rows.iter().filter(|row| !row.a.is_input()).collect();
    let [first, _, .., last] = outputs[..] else { return None };
    let error = |row: &Row| {
        if row.difference.max_error.is_finite() { row.difference.relative_error } else { 1.0 }
    };
    let powers = outputs.iter().map(|row| error(row).log10()).filter(|it| it.is_finite());
    let high = powers.clone().reduce(f64::max)?.ceil();
    let low = powers.fold(high - 1.0, f64::min).floor().max(high - 8.0);
    let bar = |row: &&Row| Bar {
        label: format!("{}: {:.1e}", entry(row).place(), error(row)),
        value: ((error(row).log10() - low) / (high - low)).clamp(0.0, 1.0),
        is_marked: row.difference.differs,
    };
    let plot = Plot::Bars {
        bars: outputs.iter().map(bar).collect(),
        ends: [first, last].map(|it| entry(it).label()),
    };
    Some(Block::Plot(format!("Relative error by layer, from 1e{low} to 1e{high}"), plot))
}

/// A value that came from an f32 is shown with an f32's digits.
fn number(value: f64) -> String {
    if f64::from(value as f32) == value {
        format!("{:?}", value as f32)
    } else {
        format!("{value:?}")
    }
}
