//! Finds names that differ only by a counter, among those that no producer is known to number.
//!
//! `layer 3` and `layer 4` are different work, and `job 103` and `job 104` are not. What tells them
//! apart is that a counter's values change from run to run. Kernels are never counted so.

use super::names::{Key, Named};
use super::run::Run;
use debugcaps_trace::model::Kind;
use std::collections::{BTreeMap, BTreeSet};

/// With fewer values in a run, a number may be a size or a version.
const FEWEST: usize = 4;

pub(super) fn merge(runs: &mut [Run]) {
    let may_count = |key: &&Key| {
        (key.track != Kind::Device || key.is_op)
            && key.name.contains(|letter: char| letter.is_ascii_digit())
    };
    let mut families = BTreeMap::<Key, Vec<BTreeSet<Key>>>::new();
    for (place, run) in runs.iter().enumerate() {
        for key in run.names.keys().filter(may_count) {
            let family = families.entry(Key { name: blanked(&key.name), ..*key });
            family.or_insert_with(|| vec![BTreeSet::new(); runs.len()])[place].insert(key.clone());
        }
    }
    // A run with more layers has all the other's too.
    let moves = |members: &[BTreeSet<Key>]| {
        let first = &members[0];
        members.iter().all(|of_run| of_run.len() >= FEWEST)
            && members.iter().any(|of_run| !of_run.is_subset(first) && !of_run.is_superset(first))
    };
    // A longer run has more of a loop's, and each of them once.
    let grows = |members: &[BTreeSet<Key>], runs: &[Run]| {
        members.iter().any(|of_run| of_run.len() != members[0].len())
            && members.iter().zip(runs).all(|(of_run, run)| {
                let is_once = |key| run.names[key].all.figures.count <= run.pace.ranks as u64;
                run.pace.steps.len() > 1
                    && of_run.len() >= run.pace.steps.len()
                    && of_run.iter().all(is_once)
            })
    };
    for (family, members) in families {
        if !moves(&members) && !grows(&members, runs) {
            continue;
        }
        for (run, members) in runs.iter_mut().zip(members) {
            let keys = members.iter().chain([&family]);
            let parts: Vec<_> = keys.filter_map(|key| run.names.remove(key)).collect();
            run.names.insert(family.clone(), Named::sum(&parts));
        }
    }
}

fn blanked(name: &str) -> String {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| if run[0].is_ascii_digit() { "…".into() } else { String::from_utf8_lossy(run) })
        .collect()
}
