//! `debugcaps diff` of two sets of tensors: the first layer that differs, and how the error grows.

mod compare;
mod listing;
mod map;
mod npy;
mod openvino;
mod pairing;
mod safetensors;
mod show;
mod values;

use crate::output;
use crate::render::terminal;
use anyhow::{Result, bail, ensure};
use compare::{Difference, Tolerance};
use listing::{Entry, Listing};
use serde::Serialize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(clap::Args)]
#[group(id = "tensors")]
#[command(next_help_heading = "Tensors")]
pub(crate) struct Args {
    /// Two values agree if they differ by at most ATOL + RTOL × the larger of them
    #[arg(long, default_value = "1e-5", value_parser = parse_tolerance)]
    atol: f64,
    /// The relative part of that. Integers must be equal
    #[arg(long, default_value = "1e-3", value_parser = parse_tolerance)]
    rtol: f64,
    /// Pair layers whose names differ. Each line is `NAME IN A = NAME IN B`
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
    /// Compare only this inference. The default is all that both have, or the first with a reference
    #[arg(long, value_name = "N")]
    iteration: Option<u64>,
}

fn parse_tolerance(text: &str) -> Result<f64, &'static str> {
    let tolerance = text.trim().parse().ok().filter(|it| (0.0..f64::INFINITY).contains(it));
    tolerance.ok_or("give a number of zero or more, such as 1e-4")
}

/// Whether `path` is meant as tensors. A journal is a folder too, but it is a trace.
pub(super) fn are_at(path: &Path) -> bool {
    if path.is_dir() {
        let mut files = path.read_dir().into_iter().flatten().flatten();
        !listing::has_extension(path, "journal")
            && !files.any(|file| listing::has_extension(&file.path(), "dcj"))
    } else {
        listing::is_index(path) || listing::has_extension(path, "safetensors")
    }
}

/// One pair that was compared.
#[derive(Serialize)]
struct Row<'a> {
    a: &'a Entry,
    b: &'a Entry,
    #[serde(flatten)]
    difference: Difference,
}

#[derive(Serialize)]
struct Outcome<'a> {
    format: u32,
    #[serde(flatten)]
    tolerance: Tolerance,
    /// The place in `tensors` of the first that differs.
    first: Option<usize>,
    tensors: Vec<Row<'a>>,
    only_in_a: Vec<&'a Entry>,
    only_in_b: Vec<&'a Entry>,
    unreadable: Vec<String>,
}

pub(super) fn run(common: &super::Args) -> Result<ExitCode> {
    let (args, paths) = (&common.tensors, [&*common.before, &common.after]);
    let mut sides = [Listing::read(paths[0])?, Listing::read(paths[1])?];
    keep_comparable(&mut sides, paths, args.iteration)?;
    let renames = args.map.as_deref().map(map::read).transpose()?.unwrap_or_default();
    let pairs = pairing::pair(&sides, &renames);
    let [only_in_a, only_in_b] = pairs.unpaired;
    if pairs.paired.is_empty() {
        let some = |entries: &[&Entry]| show::some_of(entries.iter().map(|it| it.label()), 3);
        bail!(
            "no layer of {} pairs with one of {}. The first has {}; the second has {}. \
             Pair differing names with --map FILE, one `NAME IN A = NAME IN B` a line",
            paths[0].display(),
            paths[1].display(),
            some(&only_in_a),
            some(&only_in_b),
        );
    }

    let tolerance = Tolerance { atol: args.atol, rtol: args.rtol };
    let (mut tensors, mut unreadable) = (Vec::new(), Vec::new());
    for (a, b) in pairs.paired {
        match a.load().and_then(|first| Ok(compare::compare(&first, &b.load()?, tolerance))) {
            Ok(difference) => tensors.push(Row { a, b, difference }),
            Err(error) => unreadable.push(format!("{error:#}")),
        }
    }
    ensure!(!tensors.is_empty(), "no pair could be read: {}", unreadable[0]);
    let first = tensors.iter().position(|row| row.difference.differs);
    let outcome =
        Outcome { format: 1, tolerance, first, tensors, only_in_a, only_in_b, unreadable };
    let printed = if common.json {
        output::print_json(&outcome)
    } else {
        let top = if common.top == 0 { usize::MAX } else { common.top };
        output::print(&terminal::render(&show::sections(&outcome, &sides, paths), top))
    };
    // `diff | head` must not hide a difference.
    printed.or_else(|error| if crate::is_closed_pipe(&error) { Ok(()) } else { Err(error) })?;
    Ok(ExitCode::from(match first {
        Some(_) => 1,
        None if outcome.unreadable.is_empty() => 0,
        None => 2,
    }))
}

/// Leaves out the iterations, and the side of the layers, that only one listing has.
fn keep_comparable(sides: &mut [Listing; 2], paths: [&Path; 2], wanted: Option<u64>) -> Result<()> {
    let iterations = sides.each_ref().map(Listing::iterations);
    let describe = |side: usize| {
        let numbers = show::some_of(iterations[side].iter().map(u64::to_string), 10);
        format!("{} has iterations {numbers}", paths[side].display())
    };
    for (side, listing) in sides.iter_mut().enumerate() {
        let (own, other) = (&iterations[side], &iterations[1 - side]);
        if own.is_empty() {
            continue;
        }
        let only = wanted.or(own.first().copied().filter(|_| other.is_empty()));
        let is_kept = |number| only.map_or_else(|| other.contains(&number), |only| only == number);
        listing.entries.retain(|entry| entry.iteration.is_none_or(is_kept));
        match wanted {
            _ if !listing.entries.is_empty() => {}
            Some(number) => bail!("there is no iteration {number}: {}", describe(side)),
            None => bail!("no iteration is in both: {}, and {}", describe(0), describe(1)),
        }
    }
    if wanted.is_none()
        && iterations[0] != iterations[1]
        && !iterations.iter().any(|it| it.is_empty())
    {
        output::warn(format_args!(
            "only the iterations that both have are compared: {}, and {}",
            describe(0),
            describe(1)
        ));
    }
    for is_input in [true, false] {
        let has = |listing: &Listing| listing.entries.iter().any(|it| it.is_input() == is_input);
        let has_others =
            |listing: &Listing| listing.entries.iter().any(|it| it.is_input() != is_input);
        if !sides.iter().all(has) && sides.iter().all(has_others) {
            sides.iter_mut().for_each(|it| it.entries.retain(|entry| entry.is_input() != is_input));
        }
    }
    Ok(())
}
