//! A selection at work on one trace or merge.

use super::explain::{NoMatch, explain};
use super::{Condition, Key, OwnKey, Selection};
use crate::catalog::Layout;
use crate::intervals::Interval;
use crate::lineage::{Source, Traced, Tracer};
use crate::observer::Observer;
use crate::units::{Nanos, duration};
use anyhow::{Result, ensure};
use debugcaps_trace::model::What;
use debugcaps_trace::schema::category;

pub(crate) struct Filter<'a> {
    selection: &'a Selection,
    layout: &'a Layout,
    pub(crate) window: Interval,
    trace_length: Nanos,
    /// Each key once, with the conditions of which an event must meet one.
    pub(super) conditions: Vec<(&'a Key, Vec<&'a Condition>)>,
    has_matched: bool,
    /// Those that are asked for, and that nothing has shown so far.
    missing_steps: Vec<i64>,
}

impl<'a> Filter<'a> {
    /// Fails if `selection` makes no sense for a trace with these first and last times.
    pub(crate) fn new(
        selection: &'a Selection,
        layout: &'a Layout,
        (first, last): (Nanos, Nanos),
    ) -> Result<Self> {
        let after_first = |offset| first.saturating_add(offset);
        let before_last = |length| last.saturating_sub(length);
        let start = selection.from.map(after_first).or(selection.last.map(before_last));
        let window = Interval {
            start: start.unwrap_or(Nanos::MIN),
            end: selection.to.map_or(Nanos::MAX, after_first),
        };
        let trace_length = last.saturating_sub(first);
        ensure!(window.start <= window.end, "--from is later than --to");
        let length = duration(trace_length);
        let past_the_end = format!("--from is past the end of the trace, which lasts {length}");
        ensure!(window.start <= last, NoMatch(past_the_end));

        let mut conditions = Vec::<(&Key, Vec<_>)>::new();
        for condition in &selection.conditions {
            match conditions.iter_mut().find(|(key, _)| **key == condition.key) {
                Some((_, others)) => others.push(condition),
                None => conditions.push((&condition.key, vec![condition])),
            }
        }
        let on_steps = selection.conditions.iter().filter(|one| one.key.own == Some(OwnKey::Step));
        let missing_steps = on_steps.filter_map(|condition| condition.number).collect();
        Ok(Self {
            selection,
            layout,
            window,
            trace_length,
            conditions,
            has_matched: false,
            missing_steps,
        })
    }

    /// Whether an event that is neither an arrow's point nor metadata stays.
    #[inline]
    pub(crate) fn keeps(&mut self, traced: &Traced) -> bool {
        let event = &traced.event;
        if !self.missing_steps.is_empty()
            && let Some(step) = traced.lineage.step
        {
            self.missing_steps.retain(|missing| *missing != step.number);
        }
        if event.what.is_timed()
            && (event.time > self.window.end || event.end() < self.window.start)
        {
            return false;
        }
        // A panic or a loss of events matters whatever else is being looked for.
        if event.what == What::Instant && event.category() == category::RECORDER {
            return true;
        }
        let least = self.selection.min_duration.unwrap_or(0);
        let is_long_enough = match event.what {
            What::Slice { end, is_unfinished } => {
                is_unfinished || end.saturating_sub(event.time) >= least
            }
            What::Instant => least == 0,
            _ => true,
        };
        let meets = |(key, wanted): &(&Key, Vec<&Condition>)| {
            let found = key.value(traced, self.layout);
            found.is_some_and(|found| wanted.iter().any(|condition| condition.accepts(&found)))
        };
        let is_kept = is_long_enough
            && self.selection.name.as_ref().is_none_or(|name| name.is_match(event.name()))
            && self.conditions.iter().all(meets);
        self.has_matched |= is_kept;
        is_kept
    }

    /// Once it has seen every event: fails if none met the conditions, and warns of lesser surprises.
    pub(crate) fn check(
        &self,
        source: &impl Source,
        tracer: Option<&Tracer>,
        observer: &dyn Observer,
    ) -> Result<()> {
        if !self.has_matched {
            ensure!(self.conditions.is_empty(), NoMatch(explain(self, source, tracer)?));
            let length = duration(self.trace_length);
            observer.warn(&format!(
                "nothing matches the selection; the trace lasts {length}, and `debugcaps report` lists its names"
            ));
        }
        // A lone step may have matched as an argument.
        if self.selection.conditions.len() > 1 {
            for step in &self.missing_steps {
                observer.warn(&format!("the trace has no step {step}"));
            }
        }
        Ok(())
    }
}
