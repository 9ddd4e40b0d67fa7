//! How one name changed, and the rules that it is judged by.

use crate::Measure;
use debugcaps_trace::model::Kind;
use regex::Regex;
use serde::Serialize;

/// What is compared, and what counts as slower.
pub struct Rules<'a> {
    /// The figure of a name that is compared.
    pub measure: Measure,
    /// By how many percent it may grow.
    pub threshold: f64,
    /// By how much it may grow in any case.
    pub min_change: i64,
    /// Matches the names that are compared.
    pub name: Option<&'a Regex>,
}

/// One name on one side, as the mean of its runs.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Side {
    /// How many slices have it.
    pub count: u64,
    /// Their measure.
    pub value: i64,
}

/// What has become of a name. The gravest is first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// By more than the threshold, and more than the noise.
    Slower,
    /// The runs are too few or too noisy to tell.
    Uncertain,
    /// It got slower through another that is blamed: its child, its kernel or its op.
    Inherited,
    /// By more than the threshold, and more than the noise.
    Faster,
    /// None of those.
    #[default]
    Unchanged,
}

/// One name on both sides.
#[derive(Default, Serialize)]
#[expect(missing_docs, reason = "the fields are the keys of docs/report-json.md")]
pub struct Change {
    pub name: String,
    pub track: Kind,
    pub is_op: bool,
    pub before: Side,
    pub after: Side,
    pub change: i64,
    pub percent: Option<f64>,
    #[serde(rename = "interval_percent")]
    pub interval: Option<[f64; 2]>,
    pub regression: bool,
    pub verdict: Verdict,
    pub more_runs: Option<usize>,
}

impl Change {
    pub(super) fn set(&mut self, verdict: Verdict) {
        (self.verdict, self.regression) = (verdict, verdict == Verdict::Slower);
    }
}
