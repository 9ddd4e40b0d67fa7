//! A selection, and whether it admits an entry.

use super::condition::{self, Condition};
use crate::merged::{Entry, Merged};
use crate::units::Nanos;
use debugcaps_trace::model::What;
use regex::Regex;
use std::collections::BTreeMap;

/// The default keeps everything.
#[derive(Clone, Default)]
pub struct Selection {
    /// Drops what ends before this time, counted from the first event.
    pub from: Option<Nanos>,
    /// Drops what starts after this time.
    pub to: Option<Nanos>,
    /// Keeps only this much of the end.
    pub last: Option<Nanos>,
    /// Drops instants, and finished slices shorter than this.
    pub min_duration: Option<Nanos>,
    /// Keeps only what has a match in its name.
    pub name: Option<Regex>,
    /// An event must meet one of the conditions on each key.
    pub conditions: Vec<Condition>,
}

/// A selection on a merge's clock.
pub(super) struct Filter<'a> {
    pub(super) merged: &'a Merged,
    pub(super) from: Nanos,
    pub(super) to: Nanos,
    pub(super) min_duration: Nanos,
    pub(super) name: Option<&'a Regex>,
    pub(super) conditions: BTreeMap<&'a str, Vec<&'a Condition>>,
}

impl<'a> Filter<'a> {
    pub(super) fn new(selection: &'a Selection, merged: &'a Merged) -> Self {
        let (first, last) = merged.span();
        let after_first = |offset| first.saturating_add(offset);
        let from =
            selection.from.map(after_first).or(selection.last.map(|it| last.saturating_sub(it)));
        let (from, to) = (from.unwrap_or(Nanos::MIN), selection.to.map_or(Nanos::MAX, after_first));
        let mut conditions = BTreeMap::<_, Vec<_>>::new();
        for condition in &selection.conditions {
            conditions.entry(condition.key.as_str()).or_default().push(condition);
        }
        let (min_duration, name) = (selection.min_duration.unwrap_or(0), selection.name.as_ref());
        Self { merged, from, to, min_duration, name, conditions }
    }

    /// Whether an event that is neither an arrow's point nor metadata stays.
    pub(super) fn keeps(&self, entry: &Entry) -> bool {
        let event = &entry.item.event;
        let is_long_enough = match event.what {
            What::Slice { end, is_unfinished } => {
                is_unfinished || end.saturating_sub(event.time) >= self.min_duration
            }
            What::Instant => self.min_duration == 0,
            _ => true,
        };
        let meets = |(key, wanted): (&&str, &Vec<&Condition>)| {
            let found = condition::value_of(self.merged, entry, key);
            found.is_some_and(|found| wanted.iter().any(|it| it.accepts(&found)))
        };
        let is_wanted = || {
            is_long_enough
                && self.name.is_none_or(|it| it.is_match(event.name()))
                && self.conditions.iter().all(meets)
        };
        let is_in_window =
            !event.what.is_timed() || (event.time <= self.to && event.end() >= self.from);
        is_in_window && (always_matters(entry) || is_wanted())
    }
}

/// A panic or a loss of events matters whatever else is being looked for.
pub(super) fn always_matters(entry: &Entry) -> bool {
    entry.item.event.what == What::Instant && entry.item.event.category() == "debugcaps"
}
