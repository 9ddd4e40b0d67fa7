//! How one name changed, and the rules that it is judged by.

use crate::Measure;
use debugcaps_trace::model::Kind;
use regex::Regex;
use serde::{Serialize, Serializer};

/// In percent.
const USUAL_THRESHOLD: f64 = 10.0;

/// What is compared, and what counts as slower.
pub struct Rules<'a> {
    /// The figure of a name that is compared.
    pub measure: Measure,
    /// By how many percent it may grow, if the user has said. Then any name past that fails.
    pub given_threshold: Option<f64>,
    /// By how much it may grow in any case, over the whole run.
    pub min_change: i64,
    /// Matches the names that are compared.
    pub name: Option<&'a Regex>,
}

impl Rules<'_> {
    /// In percent.
    pub fn threshold(&self) -> f64 {
        self.given_threshold.unwrap_or(USUAL_THRESHOLD)
    }

    /// Whether the question is about the program, and not about chosen names or their counts.
    pub fn are_about_the_program(&self) -> bool {
        self.name.is_none() && self.measure != Measure::Count
    }
}

/// One name on one side, as the mean of its runs.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Side {
    /// How many slices have it.
    #[serde(serialize_with = "whole_if_it_is")]
    pub count: f64,
    /// Their measure.
    #[serde(serialize_with = "whole_if_it_is")]
    pub value: f64,
}

/// Only a count per step has a fraction.
fn whole_if_it_is<S: Serializer>(number: &f64, out: S) -> Result<S::Ok, S::Error> {
    if number.fract() == 0.0 {
        out.serialize_i64(*number as i64)
    } else {
        out.serialize_f64(*number)
    }
}

/// What has become of a name or a step. The gravest is first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// By more than the threshold, and more than the noise.
    Slower,
    /// The runs are too few or too noisy to tell.
    Uncertain,
    /// It got slower through other work: its child, its kernel, its op, what it waits for or what it replaces.
    Inherited,
    /// By more than the threshold, and more than the noise.
    Faster,
    /// None of those.
    #[default]
    Unchanged,
}

/// One name on both sides.
#[derive(Default, Serialize)]
#[expect(missing_docs, reason = "the fields are the keys of docs/reference/report-json.md")]
pub struct Change {
    pub name: String,
    pub renamed_from: Option<String>,
    pub track: Kind,
    pub is_op: bool,
    pub per_step: bool,
    pub before: Side,
    pub after: Side,
    #[serde(serialize_with = "whole_if_it_is")]
    pub change: f64,
    pub percent: Option<f64>,
    #[serde(rename = "interval_percent")]
    pub interval: Option<[f64; 2]>,
    pub regression: bool,
    pub verdict: Verdict,
    pub more_runs: Option<usize>,
    /// Whether it is too small a part of the whole to make that uncertain.
    #[serde(skip)]
    pub is_slight: bool,
}

impl Change {
    pub(super) fn set(&mut self, verdict: Verdict) {
        self.verdict = verdict;
        self.regression = verdict == Verdict::Slower;
    }

    /// Whether it measured more than this many percent higher.
    pub fn is_over(&self, threshold: f64) -> bool {
        self.change > 0.0 && self.percent.is_none_or(|percent| percent > threshold)
    }

    /// Whether it measured lower by as much as would be over the threshold the other way.
    pub fn is_under(&self, threshold: f64) -> bool {
        self.percent.is_some_and(|percent| (100.0 + percent) * (100.0 + threshold) < 1e4)
    }
}
