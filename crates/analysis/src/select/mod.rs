//! Which events a command looks at. `report`, `export` and `view` all select here.

mod condition;
mod filter;
mod survey;

pub use condition::Condition;
pub(crate) use condition::OWN_KEYS;
pub use filter::Selection;

use crate::merged::{Entry, Merged, Visitor};
use crate::observer::Observer;
use crate::units::{Nanos, duration};
use anyhow::{Result, ensure};
use debugcaps_trace::model::What;
use debugcaps_trace::stages::{Sorted, SortedReader};
use filter::Filter;
use survey::Survey;

impl Selection {
    /// Whether it may drop anything.
    pub fn is_active(&self) -> bool {
        self.from.or(self.to).or(self.last).or(self.min_duration).is_some()
            || self.name.is_some()
            || !self.conditions.is_empty()
    }

    /// Fails if it makes no sense for `merged`, or if nothing meets its conditions.
    pub(crate) fn apply(&self, merged: &mut Merged, observer: &dyn Observer) -> Result<Selected> {
        if !self.is_active() {
            return Ok(Selected { selection: self.clone(), dropped_points: None });
        }
        if self.conditions.iter().any(|it| matches!(it.key.as_str(), "op" | "step")) {
            merged.trace_lineage()?;
        }
        let (filter, (first, last)) = (Filter::new(self, merged), merged.span());
        let length = duration(last.saturating_sub(first));
        ensure!(filter.from <= filter.to, "--from is later than --to");
        let past_the_end = format!("--from is past the end of the trace, which lasts {length}");
        ensure!(filter.from <= last, NoMatch(past_the_end));
        let mut survey = Survey::new(&filter);
        merged.walk(&mut survey)?;
        if survey.matched == 0 {
            ensure!(self.conditions.is_empty(), NoMatch(survey.explanation()));
            observer.warn(&format!(
                "nothing matches the selection; the trace lasts {length}, and `debugcaps report` lists its names"
            ));
        }
        for step in &survey.missing_steps {
            observer.warn(&format!("the trace has no step {}", step.value));
        }
        Ok(Selected { selection: self.clone(), dropped_points: Some(survey.dropped_points()?) })
    }
}

/// The error of a selection that keeps nothing. Another file of the job may have a match.
#[derive(Debug)]
pub(crate) struct NoMatch(String);

impl std::fmt::Display for NoMatch {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

/// A selection that has been applied to a merge.
pub(crate) struct Selected {
    selection: Selection,
    /// `None` if everything is kept.
    dropped_points: Option<Sorted>,
}

impl Selected {
    /// Shows `visitor` what is kept. Returns how many events were not.
    pub(crate) fn walk(&self, merged: &Merged, visitor: &mut impl Visitor) -> Result<u64> {
        let Some(dropped_points) = &self.dropped_points else {
            return merged.walk(visitor).map(|()| 0);
        };
        let (filter, mut dropped_points) =
            (Filter::new(&self.selection, merged), dropped_points.read()?);
        let next_dropped = dropped_points.next_record()?.map(|([number, ..], _)| number);
        let mut sieve =
            Sieve { filter, visitor, dropped_points, next_dropped, point_count: 0, dropped: 0 };
        merged.walk(&mut sieve).map(|()| sieve.dropped)
    }
}

/// Stands between a walk and a visitor.
struct Sieve<'a, V> {
    filter: Filter<'a>,
    visitor: &'a mut V,
    dropped_points: SortedReader<'a>,
    next_dropped: Option<i64>,
    point_count: i64,
    dropped: u64,
}

impl<V: Visitor> Visitor for Sieve<'_, V> {
    type Mark = Option<V::Mark>;

    fn slice(&mut self, entry: &Entry) -> Result<Self::Mark> {
        let is_kept = self.filter.keeps(entry);
        self.dropped += u64::from(!is_kept);
        is_kept.then(|| self.visitor.slice(entry)).transpose()
    }

    fn point(&mut self, entry: &Entry, on: Option<&Self::Mark>) -> Result<()> {
        let is_kept = match entry.item.event.what {
            What::Metadata => true,
            What::Link(_) => {
                self.point_count += 1;
                let is_dropped = self.next_dropped == Some(self.point_count);
                if is_dropped {
                    self.next_dropped =
                        self.dropped_points.next_record()?.map(|([number, ..], _)| number);
                }
                !is_dropped
            }
            _ => self.filter.keeps(entry),
        };
        self.dropped += u64::from(!is_kept);
        if is_kept { self.visitor.point(entry, on.and_then(Option::as_ref)) } else { Ok(()) }
    }

    fn close(&mut self, mark: Self::Mark, self_time: Nanos) -> Result<()> {
        mark.map_or(Ok(()), |mark| self.visitor.close(mark, self_time))
    }
}
