//! Which part of the budget, which rank and which names account for the change of a step.

use super::blame::{Judged, are_kernels_different};
use super::run::Run;
use crate::analyses::time::{LossKind, Part};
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
/// A part that has changed by less than this share of the step gets none.
const SLIGHT: f64 = 0.01;
/// A rank stands out if its own work has changed by this many times the median rank's.
const STANDS_OUT: f64 = 2.0;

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

/// The rank whose own work, without its waits for the others, has changed far more than theirs.
#[derive(Serialize)]
#[expect(missing_docs, reason = "the fields are the keys of docs/reference/report-json.md")]
pub struct RankChange {
    pub rank: u64,
    pub before_ns: Nanos,
    pub after_ns: Nanos,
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
pub(super) fn parts(sides: [&[Run]; 2], names: &[&Judged], all: &[Judged]) -> Vec<PartChange> {
    if sides.into_iter().flatten().any(|run| run.pace.parts.is_empty()) {
        return Vec::new();
    }
    let losses = means(sides, |run| {
        let loss = |((kind, name), gain): (&(LossKind, String), &f64)| {
            ((*kind, without_counters(name).into_owned()), *gain)
        };
        Vec::from_iter(run.pace.losses.iter().map(loss)).into_iter()
    });
    let by_op = are_kernels_different(all) && names.iter().any(|name| name.change.is_op);
    let computes = |name: &&&Judged| {
        let traits = &name.samples.traits;
        let is_listed = if by_op { traits.op.is_none() } else { !name.change.is_op };
        name.change.track == Kind::Device && traits.is_kernel && !traits.waits && is_listed
    };
    let growths = |part: Part| -> Vec<(&str, f64)> {
        if part == Part::Compute {
            return names
                .iter()
                .filter(computes)
                .map(|name| (&*name.change.name, name.growth()))
                .collect();
        }
        let of_part = losses.iter().filter(|((kind, _), _)| part_of(*kind) == Some(part));
        of_part.map(|((_, name), [old, new])| (&**name, new - old)).collect()
    };
    let parts = means(sides, |run| run.pace.parts.clone().into_iter());
    let whole: f64 = parts.values().map(|[old, _]| old).sum();
    let names_of = |part, change: f64| match largest(growths(part), change) {
        _ if change.abs() < SLIGHT * whole => Vec::new(),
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

fn part_of(kind: LossKind) -> Option<Part> {
    match kind {
        LossKind::Host | LossKind::Compile => Some(Part::Host),
        LossKind::Sync => Some(Part::Sync),
        LossKind::Communication => Some(Part::Communication),
        LossKind::Copy => Some(Part::Copy),
        // Their names would only repeat the part's.
        _ => None,
    }
}

/// Where there is no budget, the names whose own time has changed as the step has.
pub(super) fn names(names: &[&Judged], change: f64) -> Vec<Contribution> {
    let growths = |waits: bool| {
        let wanted =
            names.iter().filter(|name| !name.change.is_op && name.samples.traits.waits == waits);
        wanted.map(|name| (&*name.change.name, name.growth())).collect()
    };
    let of_work = largest(growths(false), change);
    if of_work.is_empty() { largest(growths(true), change) } else { of_work }
}

fn largest(mut growths: Vec<(&str, f64)>, change: f64) -> Vec<Contribution> {
    growths.retain(|(_, growth)| change != 0.0 && growth / change >= LEAST_SHARE);
    growths.arrange_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    let contribution = |(name, growth): (&str, f64)| Contribution {
        name: name.into(),
        change_ns: growth.round() as Nanos,
    };
    growths.into_iter().take(NAMES).map(contribution).collect()
}

/// `change` is that of the step.
pub(super) fn rank(sides: [&[Run]; 2], change: f64) -> Option<RankChange> {
    let own_times = means(sides, |run| run.pace.own_times.clone().into_iter());
    let mut shares: Vec<_> = own_times
        .into_iter()
        .filter(|(_, times)| !times.contains(&0.0))
        .map(|(rank, [old, new])| ((new - old) / change, rank, [old, new]))
        .collect();
    shares.arrange_by(|a, b| a.0.total_cmp(&b.0));
    let &(share, rank, [old, new]) = shares.last().filter(|_| shares.len() > 1 && change != 0.0)?;
    let usual = shares[(shares.len() - 1) / 2].0;
    (share >= 0.5 && share >= STANDS_OUT * usual).then(|| RankChange {
        rank,
        before_ns: old.round() as Nanos,
        after_ns: new.round() as Nanos,
    })
}
