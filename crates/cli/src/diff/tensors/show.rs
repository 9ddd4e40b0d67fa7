//! The comparison, for people.

use super::compare::Difference;
use super::listing::{Entry, Listing, Order};
use super::{Outcome, Row};
use crate::render::{Block, Cell, Section, Table, Tone};
use debugcaps_analysis::units::{counted, grouped};
use std::path::Path;

pub(super) fn sections(outcome: &Outcome, sides: &[Listing; 2], paths: [&Path; 2]) -> Vec<Section> {
    let rows = &outcome.tensors;
    let tolerance =
        format!("--atol {:e} and --rtol {:e}", outcome.tolerance.atol, outcome.tolerance.rtol);
    let mut sections = match outcome.first {
        Some(first) => {
            let mut answer = first_difference(rows, first, &tolerance);
            let guess = if sides.iter().any(|side| side.order == Order::ByFileTimes) {
                "the files' times"
            } else {
                "the names"
            };
            if sides.iter().all(|side| side.order != Order::Recorded) {
                let caveat =
                    format!("Neither side records execution order, so it is taken from {guess}.");
                answer.blocks.push(Block::Text(caveat));
            }
            vec![answer, growth(rows, first)]
        }
        None => {
            let largest = rows
                .iter()
                .max_by(|a, b| a.difference.max_error.total_cmp(&b.difference.max_error));
            let detail = match largest.filter(|row| row.difference.max_error > 0.0) {
                Some(row) => format!(
                    "The largest error is {:.3e}, in {}.",
                    row.difference.max_error,
                    row.label()
                ),
                None => "Their values are equal.".to_owned(),
            };
            let title = format!(
                "No difference in {}, within {tolerance}",
                counted(rows.len() as u64, "tensor")
            );
            vec![Section::plain(title, vec![Block::Text(detail)])]
        }
    };
    let list = |title: String, column, lines: Vec<String>| {
        let table = Table::new(&[column], lines.into_iter().map(|line| vec![Cell::Text(line)]));
        Some(Section { title, tone: Tone::Warning, blocks: vec![Block::Table(table)] })
    };
    for (entries, path) in [&outcome.only_in_a, &outcome.only_in_b].into_iter().zip(paths) {
        if !entries.is_empty() {
            let title = format!(
                "{} of {} found no partner",
                counted(entries.len() as u64, "tensor"),
                path.display()
            );
            sections.extend(list(
                title,
                "layer",
                entries.iter().map(|it| it.label() + &when(it)).collect(),
            ));
        }
    }
    if !outcome.unreadable.is_empty() {
        let title =
            format!("{} could not be read", counted(outcome.unreadable.len() as u64, "pair"));
        sections.extend(list(title, "cause", outcome.unreadable.clone()));
    }
    sections
}

fn when(entry: &Entry) -> String {
    entry.iteration.map(|number| format!(" at iteration {number}")).unwrap_or_default()
}

impl Row<'_> {
    /// The side with the layer's true id, which a file's name or a reference lacks.
    fn entry(&self) -> &Entry {
        let rank = |entry: &Entry| (entry.iteration.is_some(), entry.id.contains(':'));
        if rank(self.b) > rank(self.a) { self.b } else { self.a }
    }

    fn label(&self) -> String {
        self.entry().label() + &when(self.entry())
    }
}

fn first_difference(rows: &[Row], first: usize, tolerance: &str) -> Section {
    let row @ Row { a, b, difference } = &rows[first];
    let Difference { shape_a, shape_b, elements, outside, max_error, cosine, .. } = difference;
    let side =
        |entry: &Entry, shape| format!("{} {shape:?} in {}", entry.label(), entry.file.display());
    let mut facts = vec![("A", side(a, shape_a)), ("B", side(b, shape_b))];
    match &difference.worst {
        Some(worst) => facts.extend([
            (
                "outside",
                format!(
                    "{} of {} values, with {tolerance}",
                    grouped(*outside as u64),
                    grouped(*elements as u64)
                ),
            ),
            ("max error", format!("{max_error:.3e}")),
            ("cosine", format!("{cosine:.6}")),
            (
                "worst index",
                format!(
                    "{:?}, where A has {} and B has {}",
                    worst.index,
                    number(worst.a),
                    number(worst.b)
                ),
            ),
        ]),
        None => facts.push(("shapes", "differ in size, so no values were compared".to_owned())),
    }
    if let Some(last) = first.checked_sub(1) {
        facts.push((
            "agreed before it",
            format!("{}, up to {}", counted(first as u64, "tensor"), rows[last].label()),
        ));
    }
    let mut blocks = vec![Block::Facts(
        facts.into_iter().map(|(label, text)| (label.to_owned(), text)).collect(),
    )];
    let long_axes =
        |shape: &[usize]| shape.iter().copied().filter(|&length| length != 1).collect::<Vec<_>>();
    let size = |shape: &[usize]| shape.iter().product::<usize>();
    if difference.worst.is_some()
        && size(shape_a) == size(shape_b)
        && long_axes(shape_a) != long_axes(shape_b)
    {
        blocks.push(Block::Text("The shapes differ, so one side may be transposed.".to_owned()));
    }
    if a.is_input() {
        blocks.push(Block::Text(
            "It is an input: a weight, or the output of a layer that was not compared.".to_owned(),
        ));
    }
    Section {
        title: format!("The first layer that differs is {}", row.label()),
        tone: Tone::Error,
        blocks,
    }
}

/// Each output from the first difference on. Inputs would only repeat them.
fn growth(rows: &[Row], first: usize) -> Section {
    let later = rows[first + 1..].iter().filter(|row| !row.a.is_input());
    let shown: Vec<_> = std::iter::once(&rows[first]).chain(later).collect();
    let cells = |row: &&Row| {
        let Difference { max_error, cosine, outside, elements, differs, .. } = row.difference;
        let share =
            if elements == 0 { f64::from(differs) } else { outside as f64 / elements as f64 };
        let figures = [format!("{max_error:>9.3e}"), format!("{cosine:>9.6}")].map(Cell::Text);
        let layer = if row.entry().iteration == rows[first].entry().iteration {
            row.entry().label()
        } else {
            row.label()
        };
        figures.into_iter().chain([Cell::Share(share), Cell::Text(layer)]).collect()
    };
    let table =
        Table::new(&["max error", "   cosine", "outside", "layer"], shown.iter().map(cells));
    let last = shown[shown.len() - 1];
    let ending = format!(
        "{} of {} differ. The last, {}, has max error {:.3e} and cosine {:.6}.",
        grouped(shown.iter().filter(|row| row.difference.differs).count() as u64),
        counted(shown.len() as u64, "tensor"),
        last.label(),
        last.difference.max_error,
        last.difference.cosine,
    );
    Section::plain("How the error grows", vec![Block::Table(table), Block::Text(ending)])
}

/// A value that came from an f32 is shown with an f32's digits.
fn number(value: f64) -> String {
    if f64::from(value as f32) == value {
        format!("{:?}", value as f32)
    } else {
        format!("{value:?}")
    }
}

/// The first `limit` of `items`, and how many more there are.
pub(super) fn some_of(items: impl ExactSizeIterator<Item = String>, limit: usize) -> String {
    let more = items.len().saturating_sub(limit);
    let shown = items.take(limit).collect::<Vec<_>>().join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}
