//! Leaves one finding for each slowdown, and none for time that has only moved.

use super::change::{Change, Verdict};
use super::names::Key;
use super::samples::Samples;
use crate::Measure;
use crate::sorting::Arrange;
use debugcaps_trace::model::Kind;

/// With one run a side, a name fails only if it adds this share to the step.
const MATERIAL: f64 = 0.1;

pub(super) struct Judged {
    pub(super) key: Key,
    pub(super) change: Change,
    pub(super) samples: Samples,
}

impl Judged {
    pub(super) fn is_suspect(&self) -> bool {
        self.change.verdict < Verdict::Inherited
    }

    /// What it has added to one step, or to a whole run.
    pub(super) fn growth(&self) -> f64 {
        self.samples.growth(Measure::SelfTime)
    }

    fn is_on_one_side(&self) -> bool {
        self.change.before.count == 0.0 || self.change.after.count == 0.0
    }
}

/// Clears the names whose time grew inside their children, as long as one is left to blame.
pub(super) fn the_innermost(names: &mut [Judged]) {
    let is_inherited = |name: &Judged| name.growth() < name.samples.growth(Measure::Total) / 4.0;
    let mut slower: Vec<_> = names.iter_mut().filter(|name| name.change.regression).collect();
    slower.arrange_by_key(|name| (is_inherited(name), name.change.after.value as i64));
    for name in slower.into_iter().skip(1).filter(|name| is_inherited(name)) {
        name.change.set(Verdict::Inherited);
    }
}

/// The device's time is listed twice. Where the sides have different kernels, only the ops compare.
pub(super) fn ops_or_kernels(names: &mut [Judged]) {
    if !names.iter().any(|name| name.change.is_op) {
        return;
    }
    let is_of_op = |name: &Judged| name.samples.traits.op.is_some();
    let by_op = are_kernels_different(names);
    let has_slower_kernel = names.iter().any(|name| is_of_op(name) && name.change.regression);
    for name in names.iter_mut().filter(|name| name.is_suspect()) {
        let is_second = if by_op { is_of_op(name) } else { name.change.is_op && has_slower_kernel };
        if is_second {
            name.change.set(Verdict::Inherited);
        }
    }
}

pub(super) fn are_kernels_different(names: &[Judged]) -> bool {
    names.iter().any(|name| {
        name.samples.traits.op.is_some()
            && (name.is_on_one_side() || name.change.renamed_from.is_some())
    })
}

/// Clears new names that take no longer than those that have gone, as a fused kernel does.
pub(super) fn spare_replacements(names: &mut [Judged], threshold: f64) {
    let group = |change: &Change| (change.track, change.is_op, change.per_step);
    let mut sums = std::collections::BTreeMap::<(Kind, bool, bool), [f64; 2]>::new();
    for name in names.iter().filter(|name| name.is_on_one_side()) {
        let [gone, new] = sums.entry(group(&name.change)).or_default();
        let [before, after] = name.samples.means(Measure::SelfTime);
        *gone += before;
        *new += after;
    }
    for name in names.iter_mut().filter(|name| name.is_suspect() && name.is_on_one_side()) {
        let [gone, new] = sums[&group(&name.change)];
        if new <= gone * (1.0 + threshold / 100.0) {
            name.change.set(Verdict::Inherited);
        }
    }
}

/// One run settles only what is large beside the whole. Among thousands of small names, some differ by chance.
pub(super) fn doubt_the_small(
    names: &mut [Judged],
    measure: Measure,
    whole: impl Fn(&Judged) -> f64,
) {
    let sum = if measure == Measure::SelfTime { measure } else { Measure::Total };
    for name in names.iter_mut().filter(|name| name.change.regression) {
        if name.samples.growth(sum) < MATERIAL * whole(name) {
            name.change.set(Verdict::Uncertain);
        }
    }
}
