//! The options that several commands share, so that each means the same in all.

use crate::output::Terminal;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use debugcaps_analysis::units::{Nanos, parse_duration};
use debugcaps_analysis::{Condition, Measure, Reading, Selection};
use regex::Regex;

/// How traces are read.
#[derive(clap::Args, Default)]
pub(crate) struct Read {
    /// Take the threads or processes with a match in their name for a device's
    #[arg(long, value_name = "REGEX")]
    device_tracks: Option<Regex>,
}

impl Read {
    pub(crate) fn reading(&self) -> Reading<'_> {
        Reading { observer: &Terminal, device_tracks: self.device_tracks.as_ref() }
    }
}

/// Which part of a trace is looked at.
#[derive(clap::Args)]
#[command(next_help_heading = "Selecting")]
pub(crate) struct Select {
    /// Keep only what has this value. A key is name, op, category, rank, stream, device, step,
    /// kind, role, track, pid, tid or an argument's. Repeat a key to allow several values
    #[arg(long = "where", value_name = "KEY=VALUE")]
    conditions: Vec<Condition>,
    /// Keep only this step or these steps, with the kernels that they launched
    #[arg(long, value_name = "N", value_delimiter = ',')]
    step: Vec<i64>,
    /// Drop what ends before this time, counted from the first event, such as 1.5s
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    from: Option<Nanos>,
    /// Drop what starts after this time
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    to: Option<Nanos>,
    /// Keep only this much of the end
    #[arg(long, value_name = "TIME", value_parser = parse_duration, conflicts_with_all = ["from", "to"])]
    last: Option<Nanos>,
}

impl Select {
    pub(crate) fn selection(&self) -> Selection {
        let steps = self.step.iter().copied().map(Condition::step);
        let conditions = self.conditions.iter().cloned().chain(steps).collect();
        Selection {
            from: self.from,
            to: self.to,
            last: self.last,
            conditions,
            ..Selection::default()
        }
    }
}

/// [`Select`], with the ways to make a trace small enough for a viewer.
#[derive(clap::Args)]
pub(crate) struct Trim {
    #[command(flatten)]
    select: Select,
    /// Drop instants, and finished slices shorter than this, such as 50us
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    min_duration: Option<Nanos>,
    /// Keep only slices, instants and counters with a match in their name
    #[arg(long, value_name = "REGEX")]
    name: Option<Regex>,
}

impl Trim {
    pub(crate) fn selection(&self) -> Selection {
        Selection {
            min_duration: self.min_duration,
            name: self.name.clone(),
            ..self.select.selection()
        }
    }
}

/// Reads what rows are ranked or compared by.
pub(crate) fn measure() -> impl TypedValueParser<Value = Measure> {
    let named = |name: String| {
        Measure::ALL.into_iter().find(|it| it.1 == name).map(|it| it.0).ok_or("no such column")
    };
    PossibleValuesParser::new(Measure::ALL.map(|(_, name)| name)).try_map(named)
}

/// The rows to print for `--top`.
pub(crate) fn rows(top: usize) -> usize {
    if top == 0 { usize::MAX } else { top }
}
