//! A first walk with a selection: does anything match, and which arrows keep all their slices?

use super::condition::{Condition, OWN_KEYS, value_of};
use super::filter::{Filter, always_matters};
use crate::content::shortened;
use crate::json::{key_text, members};
use crate::merged::{Entry, Visitor, arrow_of};
use crate::read::on_disk;
use anyhow::Result;
use debugcaps_trace::model::{Link, What};
use debugcaps_trace::stages::{Sorted, Sorter};
use std::collections::{BTreeMap, BTreeSet};

/// How many of the values or keys that there are, a message names.
const NAMED: usize = 12;
/// How many are gathered to choose those from.
const GATHERED: usize = 4096;

pub(super) struct Survey<'a> {
    filter: &'a Filter<'a>,
    pub(super) matched: u64,
    /// While nothing matches: the values of each key that is asked for, and the arguments' keys.
    values: BTreeMap<&'a str, BTreeSet<String>>,
    keys: BTreeSet<String>,
    /// Those that are asked for, and that nothing has shown so far.
    pub(super) missing_steps: Vec<&'a Condition>,
    /// The points of arrows, by arrow and in the order of the walk.
    points: Sorter,
    point_count: i64,
}

impl<'a> Survey<'a> {
    pub(super) fn new(filter: &'a Filter<'a>) -> Self {
        let values = filter.conditions.keys().map(|key| (*key, BTreeSet::new())).collect();
        let (keys, points) = (BTreeSet::new(), Sorter::new(on_disk));
        let missing_steps = filter.conditions.get("step").cloned().unwrap_or_default();
        Self { filter, matched: 0, values, keys, missing_steps, points, point_count: 0 }
    }

    fn look_at(&mut self, entry: &Entry) -> bool {
        let is_kept = self.filter.keeps(entry);
        self.matched += u64::from(is_kept && !always_matters(entry));
        if !self.missing_steps.is_empty()
            && let Some(step) = value_of(self.filter.merged, entry, "step")
        {
            self.missing_steps.retain(|wanted| !wanted.accepts(&step));
        }
        if self.matched == 0 && !self.values.is_empty() {
            for (key, values) in &mut self.values {
                let value = value_of(self.filter.merged, entry, key).map(String::from);
                let is_asked_for = |it: &String| {
                    self.filter.conditions[key].iter().any(|wanted| wanted.accepts(it))
                };
                values.extend(value.filter(|it| values.len() < GATHERED || is_asked_for(it)));
            }
            members(&entry.item.event.args.json(), |key, _| {
                if self.keys.len() < GATHERED {
                    self.keys.insert(key_text(key).into());
                }
            });
        }
        is_kept
    }

    /// Says why nothing meets the conditions, and what there is.
    pub(super) fn explanation(&self) -> String {
        let explain = |(key, values): (&&str, &BTreeSet<String>)| {
            let wanted = &self.filter.conditions[key];
            if values.iter().any(|value| wanted.iter().any(|it| it.accepts(value))) {
                return None;
            }
            let asked = wanted
                .iter()
                .map(|it| format!("{key}={}", it.value))
                .collect::<Vec<_>>()
                .join(" or ");
            let hint = wanted[0].value.trim().to_lowercase();
            Some(match (values.is_empty(), OWN_KEYS.contains(key)) {
                (false, _) => format!(
                    "nothing has {asked}; the values of {key} are {}",
                    listed(values, &hint)
                ),
                (true, true) => {
                    format!("nothing has {asked}, as nothing in the trace has any {key}")
                }
                (true, false) => format!(
                    "nothing has the key {key}; the keys are {}, and of arguments {}",
                    OWN_KEYS.join(", "),
                    listed(&self.keys, &key.to_lowercase())
                ),
            })
        };
        let together = "each part of the selection matches something, but nothing matches them all";
        self.values.iter().find_map(explain).unwrap_or_else(|| together.into())
    }

    /// The numbers of the points whose arrows have lost a slice.
    pub(super) fn dropped_points(self) -> Result<Sorted> {
        let (points, mut dropped) = (self.points.finish()?, Sorter::new(on_disk));
        let (mut points, mut arrow) = (points.read()?, Vec::<Point>::new());
        loop {
            let point =
                points.next_record()?.map(|([id, number, flags], _)| Point { id, number, flags });
            // An id may be used again once its arrow is whole.
            let is_whole =
                || arrow.len() > 1 && arrow.iter().take(2).any(|it| it.flags & IS_START != 0);
            let goes_on = point.is_some_and(|it| {
                arrow.first().is_none_or(|first| first.id == it.id)
                    && !(it.flags & IS_START != 0 && is_whole())
            });
            if !goes_on {
                if arrow.iter().any(|it| it.flags & IS_KEPT == 0) {
                    arrow.iter().try_for_each(|it| dropped.push([it.number, 0, 0], |_| {}))?;
                }
                arrow.clear();
            }
            let Some(point) = point else { return Ok(dropped.finish()?) };
            arrow.push(point);
        }
    }
}

const IS_KEPT: i64 = 1;
const IS_START: i64 = 2;

#[derive(Clone, Copy)]
struct Point {
    id: i64,
    number: i64,
    flags: i64,
}

impl Visitor for Survey<'_> {
    type Mark = bool;

    fn slice(&mut self, entry: &Entry) -> Result<bool> {
        Ok(self.look_at(entry))
    }

    fn point(&mut self, entry: &Entry, on: Option<&bool>) -> Result<()> {
        match entry.item.event.what {
            What::Link(link) => {
                self.point_count += 1;
                let flags = i64::from(on == Some(&true)) * IS_KEPT
                    + i64::from(link == Link::From) * IS_START;
                self.points.push([arrow_of(entry), self.point_count, flags], |_| {})?;
            }
            What::Metadata => {}
            _ => _ = self.look_at(entry),
        }
        Ok(())
    }
}

/// Some of `all`: first those that hold `hint`, and numbers in their order.
fn listed(all: &BTreeSet<String>, hint: &str) -> String {
    let mut sorted: Vec<_> = all.iter().collect();
    sorted.sort_by_cached_key(|it| match it.parse::<i64>() {
        Ok(number) => (true, Some(number)),
        Err(_) => (!it.to_lowercase().contains(hint), None),
    });
    let named = sorted.iter().take(NAMED).map(|it| shortened(it)).collect::<Vec<_>>().join(", ");
    match sorted.len() {
        0 => "none".into(),
        1..=NAMED => named,
        _ => format!("{named} and more"),
    }
}
