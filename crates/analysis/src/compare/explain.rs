//! Which part of the budget, and which names in it, account for the change of a step.

use super::blame::{Judged, are_kernels_different};
use super::run::Run;
use crate::analyses::time::{LossKind, Part, UNMARKED};
use crate::conventions::counters::without_counters;
use crate::sorting::Arrange;
use crate::units::Nanos;
use debugcaps_trace::model::Kind;
use serde::Serialize;
use std::collections::BTreeMap;

/// How many names are given for one part.
const NAMES: usize = 3;
/// A name that is given has at least this share of the change.
const LEAST_SHARE: f64 = 0.15;
/// Unmarked code that has this share of a change is its only name.
const NEARLY_ALL: f64 = 0.75;
/// A part that has changed by less than this share of the step gets none.
const SLIGHT: f64 = 0.01;

/// One part of the budget on both sides. Its times are of one step, or with no steps, of all the work.
#[derive(Serialize)]
#[expect(missing_docs, reason = "the fields are the keys of docs/reference/report-json.md")]
pub struct PartChange {
    pub part: &'static str,
    pub before_ns: Nanos,
    pub after_ns: Nanos,
    pub names: Vec<Contribution>,
}

impl PartChange {
    /// By how much it grew.
    pub fn change(&self) -> Nanos {
        self.after_ns - self.before_ns
    }
}

/// What one name adds to a change.
#[derive(Serialize)]
#[expect(missing_docs, reason = "the fields are the keys of docs/reference/report-json.md")]
pub struct Contribution {
    pub name: String,
    pub change_ns: Nanos,
}

/// The mean of each side, for each key that `of_run` gives.
fn means<K: Ord, I: Iterator<Item = (K, f64)>>(
    sides: [&[Run]; 2],
    of_run: impl Fn(&Run) -> I,
) -> BTreeMap<K, [f64; 2]> {
    let mut means = BTreeMap::<K, [f64; 2]>::new();
    for (side, runs) in sides.into_iter().enumerate() {
        for (key, value) in runs.iter().flat_map(&of_run) {
            means.entry(key).or_default()[side] += value / runs.len() as f64;
        }
    }
    means
}

/// Each part that either side has. There are none unless all the runs have devices.
/// `unmarked` is what unmarked code has added to a step.
pub(super) fn parts(
    sides: [&[Run]; 2],
    names: &[&Judged],
    all: &[Judged],
    unmarked: f64,
) -> Vec<PartChange> {
    if sides.into_iter().flatten().any(|run| run.pace.parts.is_empty()) {
        return Vec::new();
    }
    let losses = means(sides, |run| {
        let loss = |((kind, name), gain): (&(LossKind, String), &f64)| {
            ((*kind, without_counters(name).into_owned()), *gain)
        };
        Vec::from_iter(run.pace.losses.iter().map(loss)).into_iter()
    });
    let growths = |part: Part| -> Vec<(&str, f64)> {
        if part == Part::Compute {
            return computing(names, all).map(|name| (&*name.change.name, name.growth())).collect();
        }
        let of_part = losses.iter().filter(|((kind, _), _)| part_of(*kind) == Some(part));
        of_part.map(|((_, name), [old, new])| (&**name, new - old)).collect()
    };
    let parts = means(sides, |run| run.pace.parts.clone().into_iter());
    let whole: f64 = parts.values().map(|[old, _]| old).sum();
    let growth = |part| parts.get(&part).map_or(0.0, |[old, new]| new - old);
    let is_unmarked = is_all_unmarked(unmarked, growth(Part::Host) + growth(Part::Sync));
    let names_of = |part, change: f64| match largest(growths(part), change) {
        _ if change.abs() < SLIGHT * whole => Vec::new(),
        _ if matches!(part, Part::Host | Part::Sync) && is_unmarked => {
            largest(vec![(UNMARKED, change)], change)
        }
        // One piece of the host's work that follows a synchronisation is listed as the host's.
        names if names.is_empty() && part == Part::Sync => largest(growths(Part::Host), change),
        names => names,
    };
    let change = |(part, [old, new]): (Part, [f64; 2])| PartChange {
        part: part.label(),
        before_ns: old.round() as Nanos,
        after_ns: new.round() as Nanos,
        names: names_of(part, new - old),
    };
    parts.into_iter().filter(|(_, times)| *times != [0.0; 2]).map(change).collect()
}

/// The losses would then name the synchronisation that lays the host's time bare, though it has not changed.
pub(super) fn is_all_unmarked(unmarked: f64, change: f64) -> bool {
    change != 0.0 && unmarked / change >= NEARLY_ALL
}

/// The kernels among `names`, or their ops where the sides have different kernels.
pub(super) fn computing<'a>(
    names: &[&'a Judged],
    all: &[Judged],
) -> impl Iterator<Item = &'a Judged> {
    let by_op = are_kernels_different(all) && names.iter().any(|name| name.change.is_op);
    names.iter().copied().filter(move |name| {
        let traits = &name.samples.traits;
        let is_listed = if by_op { traits.op.is_none() } else { !name.change.is_op };
        name.change.track == Kind::Device && traits.is_kernel && !traits.waits && is_listed
    })
}

pub(super) fn part_of(kind: LossKind) -> Option<Part> {
    match kind {
        LossKind::Host | LossKind::Compile => Some(Part::Host),
        LossKind::Sync => Some(Part::Sync),
        LossKind::Communication => Some(Part::Communication),
        LossKind::Copy => Some(Part::Copy),
        // Their names would only repeat the part's.
        _ => None,
    }
}

pub(super) fn largest(mut growths: Vec<(&str, f64)>, change: f64) -> Vec<Contribution> {
    growths.retain(|(_, growth)| change != 0.0 && growth / change >= LEAST_SHARE);
    growths.arrange_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    let contribution = |(name, growth): (&str, f64)| Contribution {
        name: name.into(),
        change_ns: growth.round() as Nanos,
    };
    growths.into_iter().take(NAMES).map(contribution).collect()
}
