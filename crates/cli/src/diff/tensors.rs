//! Shows how two sets of tensors differ.

use super::args::{Args, OfTensors};
use crate::output::Terminal;
use crate::render::{Block, Cell, Section, Table, Tone};
use anyhow::Result;
use debugcaps_analysis::content::Bar;
use debugcaps_analysis::tensors::{
    Difference, Entry, Options, Order, Outcome, Row, Sides, Sign, logarithmic_plot,
};
use debugcaps_analysis::units::{counted, grouped};
use std::path::Path;

/// All that have no partner are listed further down.
const RESULTS_NAMED: usize = 4;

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
        None if outcome.unreadable.is_empty() && outcome.uncompared_results.is_empty() => 0,
        None => 2,
    })
}

fn sections(outcome: &Outcome, paths: [&Path; 2]) -> Vec<Section> {
    let mut sections = match outcome.first {
        Some(first) => vec![first_difference(outcome, first), growth(outcome, first)],
        None if outcome.uncompared_results.is_empty() => vec![agreement(outcome)],
        None => vec![uncompared(outcome), agreement(outcome)],
    };
    sections[0].title += &reservations(outcome);
    sections[0].blocks.extend(outcome.notes.iter().cloned().map(Block::Text));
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
        sections.extend(list(title, "layer", entries.iter().map(|entry| entry.place()).collect()));
    }
    let title = format!("{} could not be read", counted(outcome.unreadable.len() as u64, "pair"));
    sections.extend(list(title, "cause", outcome.unreadable.clone()));
    sections
}

/// What the first line must not leave unsaid.
fn reservations(outcome: &Outcome) -> String {
    let unpaired = outcome.only_in_a.len() + outcome.only_in_b.len();
    let mut parts = Vec::new();
    if outcome.unread_before > 0 {
        let before = if outcome.first.is_some() { " before it" } else { "" };
        parts.push(format!(
            "{}{before} could not be read",
            counted(outcome.unread_before as u64, "pair")
        ));
    }
    if unpaired > 0 && outcome.first.is_none() && outcome.uncompared_results.is_empty() {
        parts.push(format!("{} found no partner", counted(unpaired as u64, "tensor")));
    }
    if let Some(first) = outcome.first {
        if let Some(origin) = outcome.origin {
            let place = entry(&outcome.tensors[origin]).place();
            parts.push(format!("its error begins within the tolerance, in {place}"));
        }
        if outcome.has_unsettled_calls {
            parts.push("some calls of repeated layers could not be paired".into());
        } else if unpaired > 0 && outcome.tensors[first].a.is_input() {
            parts.push("it is an input, which a layer with no partner may have made".into());
        }
    }
    let differing = outcome.tensors.iter().filter(|row| row.difference.differs).count();
    let has_a_jump = outcome.tensors.iter().any(|row| row.unexplained);
    if (differing > 1 || has_a_jump) && outcome.order == Order::Unknown {
        parts.push("the order is only that of the names".into());
    }
    if parts.is_empty() { String::new() } else { format!(", but {}", parts.join(" and ")) }
}

fn tolerance(atol: f64, outcome: &Outcome) -> String {
    // Two figures are enough of one that follows from a tensor's scale.
    let atol = if outcome.is_tolerance_given {
        outcome.tolerance.atol
    } else {
        format!("{atol:.1e}").parse().unwrap_or(atol)
    };
    format!("--atol {atol:e} and --rtol {:e}", outcome.tolerance.rtol)
}

/// Where all that was compared agrees, but that is not the result.
fn uncompared(outcome: &Outcome) -> Section {
    let results = &outcome.uncompared_results;
    let fact = |entry: &&Entry| {
        let role = match outcome.order {
            _ if entry.is_declared_output() => "declared output",
            Order::Recorded => "last tensor",
            _ => "may be the last",
        };
        (role.to_owned(), format!("{} in {}", entry.place(), entry.file.display()))
    };
    let cure = "If it has another name there, pair the two with --map FILE. If one run has more \
                inferences, choose one with --iteration N.";
    Section {
        title: format!(
            "The result was not compared: {} has no partner on the other side",
            results[0].place()
        ),
        tone: Tone::Error,
        blocks: vec![
            Block::Facts(results.iter().take(RESULTS_NAMED).map(fact).collect()),
            Block::Text(cure.into()),
        ],
    }
}

/// The side with the layer's true id, which a file's name or a reference lacks.
fn entry<'a>(row: &Row<'a>) -> &'a Entry {
    let rank = |entry: &Entry| (entry.iteration.is_some(), entry.id.contains(':'));
    if rank(row.b) > rank(row.a) { row.b } else { row.a }
}

fn agreement(outcome: &Outcome) -> Section {
    let (rows, count) = (&outcome.tensors, counted(outcome.tensors.len() as u64, "tensor"));
    let largest = |figure: fn(&Difference) -> f64| {
        let row = rows
            .iter()
            .filter(|row| !row.cancelled)
            .max_by(|a, b| figure(&a.difference).total_cmp(&figure(&b.difference)));
        row.map(|row| (figure(&row.difference), entry(row).place()))
            .filter(|(error, _)| *error > 0.0)
    };
    let is_outside = rows.iter().any(|row| row.difference.outside > 0);
    if let Some(precision) = outcome.precision.filter(|_| is_outside) {
        if let Some(jump) = rows.iter().rfind(|row| row.unexplained).filter(|_| precision == "f32")
        {
            let title = format!(
                "The error jumps in {}, past f32's rounding. The values cannot tell whether that is a fault",
                entry(jump).place()
            );
            let blocks = jumps(rows).into_iter().chain(plot(rows)).collect();
            return Section { title, tone: Tone::Warning, blocks };
        }
        let cure = if precision == "f32" {
            "--atol 0 --rtol 0 names the first layer that differs at all"
        } else {
            "to rule one out, run both sides in one precision"
        };
        let detail = largest(|difference| difference.damped_error).map(|(error, place)| {
            Block::Text(format!(
                "The relative error is largest in {place}, at {error:.1e}. A fault of up to a few \
                 times that can pass for rounding; {cure}."
            ))
        });
        let title =
            format!("The sides differ by rounding only: {precision} explains the error in {count}");
        return Section::plain(title, detail.into_iter().chain(plot(rows)).collect());
    }
    let detail = match largest(|difference| difference.max_error) {
        Some((error, place)) => format!("The largest error is {error:.3e}, in {place}."),
        None => "Their values are equal.".to_owned(),
    };
    Section::plain(
        format!("No difference in {count}, within {}", tolerance(outcome.tolerance.atol, outcome)),
        std::iter::once(Block::Text(detail)).chain(jumps(rows)).collect(),
    )
}

/// The errors that f32's rounding does not explain, and that nothing shows to be faults.
fn jumps(rows: &[Row]) -> Vec<Block> {
    let Some(last) = rows.iter().rposition(|row| row.unexplained) else { return Vec::new() };
    let jump = |row: &Row| {
        let error = row.difference.damped_error;
        Block::Text(format!("The relative error jumps to {error:.1e} in {}.", entry(row).place()))
    };
    let mut causes =
        "TF32 or an approximate function can do that, and so can a small fault.".to_owned();
    // Half its largest error, to one figure, is still under that error.
    let atol = format!("{:.0e}", rows[last].difference.max_error / 2.0);
    let passes = |row: &Row| atol.parse().is_ok_and(|atol| row.difference.max_error <= atol);
    if rows[..last].iter().all(passes) {
        causes += &format!(" If neither side uses those, --atol {atol} --rtol 0 fails there.");
    }
    rows.iter().filter(|row| row.unexplained).map(jump).chain([Block::Text(causes)]).collect()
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
        Vec::from_iter(outcome.pattern.as_ref().map(|pattern| Block::Text(pattern.text.clone())));
    blocks
        .push(Block::Facts(facts.into_iter().map(|(label, text)| (label.into(), text)).collect()));
    if a.is_input() {
        blocks.push(Block::Text(
            "It is an input: a weight, or the output of a layer that was not compared.".into(),
        ));
    }
    blocks.extend(coarse_on_both_sides(row, outcome));
    blocks.extend(coarse_inside_f32(row, outcome));
    blocks.extend(outcome.order.guess().map(|guess| {
        Block::Text(format!("Neither side records execution order, so it is taken from {guess}."))
    }));
    Section {
        title: format!("The first layer that differs is {}", entry(row).place()),
        tone: Tone::Error,
        blocks,
    }
}

/// Two runtimes that both compute in f16 differ by its rounding, which two runs of one do not.
fn coarse_on_both_sides(row: &Row, outcome: &Outcome) -> Option<Block> {
    let name = row.shared_precision?.name;
    let may_be_rounding = row.explained_error.is_none() && row.difference.damped_error < 0.05;
    (matches!(name, "f16" | "bf16") && may_be_rounding && !outcome.is_tolerance_given).then(|| {
        Block::Text(format!(
            "Both sides are {name}. If they ran different kernels, --precision {name} allows for their rounding."
        ))
    })
}

/// Files in f32 do not show that a product or a constant had fewer bits.
fn coarse_inside_f32(row: &Row, outcome: &Outcome) -> Option<Block> {
    /// The most that rounding to tf32 or f16 changes a number, as a share of it.
    const UNIT: f64 = 1.0 / 2048.0;
    let (most, cause) = match row.sign {
        Some(Sign::Scale | Sign::Offset) => (UNIT, "holds a constant in f16"),
        None if row.difference.outside == 0 => return None,
        // A product has two rounded factors.
        _ => (2.0 * UNIT, "uses TF32"),
    };
    let is_f32 = row.shared_precision.is_some_and(|shared| shared.name == "f32")
        && outcome.precision.is_none_or(|name| name == "f32");
    (is_f32 && row.difference.damped_error <= most && !outcome.is_tolerance_given)
        .then(|| Block::Text(format!("If one side {cause}, --precision tf32 allows for that.")))
}

fn errors(row: &Row, outcome: &Outcome) -> Vec<(&'static str, String)> {
    let Difference {
        elements,
        outside,
        max_error,
        damped_error,
        cosine,
        atol,
        worst: Some(worst),
        ..
    } = &row.difference
    else {
        return Vec::new();
    };
    let rule = match (row.sign, row.explained_error, outcome.precision) {
        (Some(sign), Some(explained), Some(precision)) => {
            let why = match sign {
                Sign::Jump => format!("where {precision} explains up to {explained:.1e}"),
                Sign::Scale => {
                    format!("and in proportion to the values, which {precision}'s rounding is not")
                }
                Sign::Offset => {
                    format!("and the same in all the values, which {precision}'s rounding is not")
                }
                Sign::Element => {
                    format!("but single values are further off than {precision} explains")
                }
                Sign::Channel => {
                    format!("but one channel is further off than {precision} explains")
                }
            };
            ("relative error", format!("{damped_error:.1e}, {why}"))
        }
        _ if *outside == 0 => ("exact numbers", "must be equal, and these are not".into()),
        _ => {
            let [outside, elements] = [outside, elements].map(|count| grouped(*count as u64));
            (
                "outside",
                format!("{outside} of {elements} values, with {}", tolerance(*atol, outcome)),
            )
        }
    };
    let values =
        format!("{:?}, where A has {} and B has {}", worst.index, number(worst.a), number(worst.b));
    let mut facts = vec![rule, ("max error", format!("{max_error:.3e}"))];
    facts.extend((!cosine.is_nan()).then(|| ("cosine", format!("{cosine:.6}"))));
    facts.push(("worst index", values));
    facts
}

/// Each output from the first difference on. Inputs would only repeat them.
fn growth(outcome: &Outcome, first: usize) -> Section {
    let rows = &outcome.tensors;
    let later = rows[first + 1..].iter().filter(|row| !row.a.is_input());
    let shown: Vec<_> = std::iter::once(&rows[first]).chain(later).collect();
    let cells = |row: &&Row| {
        let Difference { max_error, damped_error, cosine, outside, elements, differs, .. } =
            row.difference;
        let share =
            if elements == 0 { f64::from(differs) } else { outside as f64 / elements as f64 };
        let figures = [
            Cell::Figure(max_error, format!("{max_error:.3e}")),
            Cell::Figure(damped_error, format!("{damped_error:.1e}")),
            Cell::Figure(cosine, format!("{cosine:.6}")),
        ];
        let is_same_inference = entry(row).iteration == entry(&rows[first]).iteration;
        let layer = if is_same_inference { entry(row).label() } else { entry(row).place() };
        figures.into_iter().chain([Cell::Share(share), Cell::Text(layer)]).collect()
    };
    let table = Table::new(
        &["max error", "relative", "cosine", "outside", "layer"],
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
    let outputs: Vec<_> = rows.iter().filter(|row| !row.a.is_input() && !row.cancelled).collect();
    let [first, _, .., last] = outputs[..] else { return None };
    let bar = |row: &&Row| {
        let Difference { damped_error, differs, .. } = row.difference;
        Bar {
            label: format!("{}: {damped_error:.1e}", entry(row).place()),
            value: if damped_error.is_finite() { damped_error } else { 1.0 },
            is_marked: differs || row.unexplained,
        }
    };
    logarithmic_plot(
        "Relative error by layer",
        outputs.iter().map(bar).collect(),
        [first, last].map(|row| entry(row)),
    )
}

/// A value that came from an f32 is shown with an f32's digits.
fn number(value: f64) -> String {
    if f64::from(value as f32) == value {
        format!("{:?}", value as f32)
    } else {
        format!("{value:?}")
    }
}
