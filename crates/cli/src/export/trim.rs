//! Which events an export keeps.

use super::Input;
use crate::read::Event;
use crate::units::{Nanos, duration, parse_duration};
use anyhow::{Result, ensure};
use regex::Regex;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// The default keeps everything.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Trimming")]
pub(crate) struct Trim {
    /// Drop what ends before this time, counted from the first event, such as 1.5s
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    from: Option<Nanos>,
    /// Drop what starts after this time
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    to: Option<Nanos>,
    /// Keep only this much of the end
    #[arg(long, value_name = "TIME", value_parser = parse_duration, conflicts_with_all = ["from", "to"])]
    last: Option<Nanos>,
    /// Drop instants, and finished slices shorter than this, such as 50us
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    min_duration: Option<Nanos>,
    /// Keep only slices, instants and counters with a match in their name
    #[arg(long, value_name = "REGEX")]
    name: Option<Regex>,
}

impl Trim {
    pub(super) fn is_active(&self) -> bool {
        self.from.or(self.to).or(self.last).or(self.min_duration).is_some() || self.name.is_some()
    }

    pub(super) fn filter(&self, inputs: &[Input]) -> Result<Filter<'_>> {
        let spans = inputs.iter().filter(|input| input.timeline.has_times()).map(Input::span);
        let (first, last) = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
        let after_first = |offset| first.saturating_add(offset);
        let from = self.from.map(after_first).or(self.last.map(|time| last.saturating_sub(time)));
        let (from, to) = (from.unwrap_or(Nanos::MIN), self.to.map_or(Nanos::MAX, after_first));
        ensure!(from <= to, "--from is later than --to");
        let length = duration(last.saturating_sub(first));
        ensure!(from <= last, "--from is past the end of the trace, which lasts {length}");
        let min_duration = self.min_duration.unwrap_or(0);
        Ok(Filter { from, to, min_duration, name: self.name.as_ref() })
    }
}

/// A [`Trim`] on the output's clock.
pub(super) struct Filter<'a> {
    from: Nanos,
    to: Nanos,
    pub(super) min_duration: Nanos,
    name: Option<&'a Regex>,
}

impl Filter<'_> {
    /// Whether any of the time from `start` to `end` is in the window.
    pub(super) fn overlaps(&self, start: Nanos, end: Nanos) -> bool {
        start <= self.to && end >= self.from
    }

    pub(super) fn matches(&self, name: &str) -> bool {
        self.name.is_none_or(|pattern| pattern.is_match(name))
    }

    /// Whether an event that is neither a slice, an arrow nor metadata stays.
    pub(super) fn keeps(&self, event: &Event, time: Option<Nanos>) -> bool {
        let is_instant = matches!(event.phase, b'i' | b'I' | b'R' | b'n');
        // A panic or a loss of events matters whatever else is being looked for.
        let is_wanted = event.category() == b"debugcaps"
            || (!(is_instant && self.min_duration > 0)
                && (self.name.is_none() || self.matches(&event.name())));
        is_wanted && time.is_none_or(|time| self.overlaps(time, time))
    }
}

/// One end of an arrow, or a step on its way.
pub(super) struct FlowPoint {
    pub(super) arrow: u64,
    pub(super) time: Nanos,
    pub(super) track: u32,
    /// Whether it belongs to the next slice, and not to the one around it.
    pub(super) binds_to_next: bool,
}

impl FlowPoint {
    pub(super) fn new(event: &Event, track: usize) -> Option<Self> {
        matches!(event.phase, b's' | b't' | b'f').then(|| Self {
            arrow: arrow(event),
            time: event.ts.unwrap_or_default(),
            track: track as u32,
            binds_to_next: binds_to_next(event),
        })
    }
}

pub(super) fn binds_to_next(event: &Event) -> bool {
    event.phase == b'f' && crate::read::member(event.json, "bp").is_none()
}

/// What the events of one arrow have in common.
pub(super) fn arrow(event: &Event) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one((event.category(), event.id()))
}
