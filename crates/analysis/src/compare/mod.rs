//! Compares the times of two traces, or of two sets of runs.

mod change;
mod counters;
mod estimate;
mod judge;
mod run;

pub use change::{Change, Rules, Side, Verdict};

use crate::Measure;
use crate::intake::Reading;
use crate::intervals::median;
use crate::units::Nanos;
use anyhow::{Result, ensure};
use debugcaps_trace::model::Kind;
use judge::Samples;
use run::{Key, Run};
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// Each name's change, the gravest first and then the largest, and the median length of each side's runs.
pub fn compare(
    sides: [&[PathBuf]; 2],
    reading: Reading,
    rules: &Rules,
) -> Result<(Vec<Change>, [Nanos; 2])> {
    let mut runs: Vec<_> =
        sides.concat().iter().map(|path| Run::read(path, reading)).collect::<Result<_>>()?;
    counters::merge(&mut runs);
    let sides = <[_; 2]>::from(runs.split_at(sides[0].len()));
    let have_ops = runs.iter().all(|run| !run.of_ops.is_empty());
    let is_wanted =
        |key: &&Key| (have_ops || !key.is_op) && rules.name.is_none_or(|it| it.is_match(&key.name));
    let keys: BTreeSet<_> =
        runs.iter().flat_map(|run| run.times.keys()).filter(is_wanted).collect();
    // A check that compares nothing would pass for ever.
    ensure!(!keys.is_empty(), "no slice of either trace matches --name");
    let samples = |key: &&Key| {
        Samples(sides.map(|runs| {
            runs.iter().map(|run| run.times.get(*key).copied().unwrap_or_default()).collect()
        }))
    };
    let all: Vec<_> = keys.iter().map(samples).collect();
    let time =
        |it: &Samples| it.means(Measure::SelfTime).map(|it| it as f64).iter().sum::<f64>() + 1.0;
    let whole: f64 = all.iter().map(time).sum();

    let (mut changes, mut own) = (Vec::new(), Vec::new());
    for (key, samples) in keys.iter().zip(&all) {
        let weight = (1.0 / all.len() as f64 + time(samples) / whole) / 2.0;
        let change = samples.judge(rules.measure, rules, weight);
        changes.push(Change {
            name: key.name.clone(),
            track: key.track,
            is_op: key.is_op,
            ..change
        });
        own.push(
            [Measure::SelfTime, Measure::Total]
                .map(|it| samples.means(it))
                .map(|[old, new]| new - old),
        );
    }
    if rules.measure != Measure::Count && rules.measure != Measure::SelfTime {
        blame_the_innermost(&mut changes, &own);
    }
    blame_ops_or_kernels(&mut changes, &runs);
    changes.sort_by_key(|it| {
        (it.verdict.min(Verdict::Inherited), !(it.is_op && it.regression), Reverse(it.change.abs()))
    });
    Ok((changes, sides.map(|runs| median(runs.iter().map(|run| run.length)).unwrap_or(0))))
}

/// Clears the names whose time grew inside their children, as long as one is left to blame. `own` has
/// the growth of each one's self time and total.
fn blame_the_innermost(changes: &mut [Change], own: &[[Nanos; 2]]) {
    let slower: Vec<_> = (0..changes.len()).filter(|it| changes[*it].regression).collect();
    let is_inherited = |place: usize| own[place][0] < own[place][1] / 4;
    let spared =
        slower.iter().copied().min_by_key(|it| (is_inherited(*it), changes[*it].after.value));
    for place in slower.into_iter().filter(|it| is_inherited(*it) && Some(*it) != spared) {
        changes[place].set(Verdict::Inherited);
    }
}

/// The device's time is listed twice. Where the sides have different kernels, only the ops compare.
fn blame_ops_or_kernels(changes: &mut [Change], runs: &[Run]) {
    let is_of_op = |it: &Change| {
        it.track == Kind::Device
            && !it.is_op
            && runs.iter().any(|run| run.of_ops.contains(&it.name))
    };
    let kernels_differ = runs.iter().any(|run| run.of_ops != runs[0].of_ops);
    let (has_ops, has_slower_kernel) =
        (changes.iter().any(|it| it.is_op), changes.iter().any(|it| is_of_op(it) && it.regression));
    for change in changes.iter_mut().filter(|it| has_ops && it.verdict < Verdict::Inherited) {
        let is_second =
            if kernels_differ { is_of_op(change) } else { change.is_op && has_slower_kernel };
        if is_second {
            change.set(Verdict::Inherited);
        }
    }
}
