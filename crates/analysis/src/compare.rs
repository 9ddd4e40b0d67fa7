//! Compares the times of two traces by name.

use crate::intake::{Consumer, Item, Reading, take_in};
use crate::producers::without_counters;
use crate::tally::Figures;
use crate::timeline::Builder;
use crate::timeline::times;
use crate::units::{Nanos, counted};
use anyhow::{Result, ensure};
use debugcaps_trace::model::Kind;
use regex::Regex;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;
use std::path::Path;

/// What is compared, and what counts as slower.
pub struct Rules<'a> {
    /// The figure of a name that is compared.
    pub measure: &'a dyn Fn(&Figures) -> i64,
    /// By how many percent it may grow.
    pub threshold: f64,
    /// By how much it may grow in any case.
    pub min_change: i64,
    /// Matches the names that are compared.
    pub name: Option<&'a Regex>,
}

/// One name in one trace.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Side {
    /// How many slices have it.
    pub count: u64,
    /// Their measure.
    pub value: i64,
}

/// One name in both.
#[derive(Serialize)]
#[expect(missing_docs, reason = "the fields are the keys of docs/report-json.md")]
pub struct Change {
    pub name: String,
    pub track: Kind,
    pub before: Side,
    pub after: Side,
    pub change: i64,
    pub percent: Option<f64>,
    pub regression: bool,
}

/// Each name's change, the regressions first and then the largest, and the length of each trace.
pub fn compare(
    paths: [&Path; 2],
    reading: Reading,
    rules: &Rules,
) -> Result<(Vec<Change>, [Nanos; 2])> {
    let (mut sides, mut lengths) = (BTreeMap::<_, [Side; 2]>::new(), [0; 2]);
    for (side, path) in paths.into_iter().enumerate() {
        let mut slices = Builder::default();
        let catalog = take_in(path, reading, &mut slices)?;
        if let dropped @ 1.. = catalog.dropped() {
            let (path, events) = (path.display(), counted(dropped, "event"));
            reading
                .observer
                .warn(&format!("{path} lost {events}, so its counts and totals are too low"));
        }
        lengths[side] = catalog.span().1.saturating_sub(catalog.span().0);
        let mut timeline = slices.finish(catalog);
        timeline.rename(without_counters);
        let rows = times::by_name(&timeline);
        ensure!(!rows.is_empty(), "{} has no slices to compare", path.display());
        for row in rows.iter().filter(|row| rules.name.is_none_or(|it| it.is_match(&row.name))) {
            let entry = sides.entry((row.track, row.name.clone())).or_default();
            entry[side] = Side { count: row.figures.count, value: (rules.measure)(&row.figures) };
        }
    }
    // A check that compares nothing would pass for ever.
    ensure!(!sides.is_empty(), "no slice of either trace matches --name");
    let mut changes: Vec<_> = sides.into_iter().map(|entry| Change::new(entry, rules)).collect();
    changes.sort_by_key(|change| (!change.regression, Reverse(change.change.abs())));
    Ok((changes, lengths))
}

impl Change {
    fn new(((track, name), [before, after]): ((Kind, String), [Side; 2]), rules: &Rules) -> Self {
        let change = after.value - before.value;
        let percent = (before.value > 0).then(|| change as f64 * 100.0 / before.value as f64);
        let regression = change > 0
            && change >= rules.min_change
            && percent.is_none_or(|it| it > rules.threshold);
        Self { name, track, before, after, change, percent, regression }
    }
}

impl Consumer for Builder {
    fn item(&mut self, item: &Item) -> io::Result<()> {
        self.add(item);
        Ok(())
    }
}
