//! Finds names that differ only by a counter, among those that no producer is known to number.
//!
//! `layer 3` and `layer 4` are different work, and `job 103` and `job 104` are not. What tells them
//! apart is that a counter's values change from run to run.

use super::run::{Key, Run, Times};
use crate::intervals::median;
use crate::tally::Figures;
use crate::units::Nanos;
use std::collections::{BTreeMap, BTreeSet};

/// With fewer values in a run, a number may be a size or a version.
const FEWEST: usize = 4;

pub(super) fn merge(runs: &mut [Run]) {
    let mut families = BTreeMap::<Key, Vec<BTreeSet<Key>>>::new();
    for (place, run) in runs.iter().enumerate() {
        for key in run.times.keys().filter(|key| key.name.contains(|it: char| it.is_ascii_digit()))
        {
            let family = families.entry(Key { name: blanked(&key.name), ..*key });
            family.or_insert_with(|| vec![BTreeSet::new(); runs.len()])[place].insert(key.clone());
        }
    }
    // A run with more layers has all the other's too.
    let moves = |members: &[BTreeSet<Key>]| {
        members.iter().all(|it| it.len() >= FEWEST)
            && members.iter().any(|it| !it.is_subset(&members[0]) && !it.is_superset(&members[0]))
    };
    for (family, members) in families.into_iter().filter(|(_, members)| moves(members)) {
        for (run, members) in runs.iter_mut().zip(members) {
            let parts: Vec<_> = members.iter().filter_map(|key| run.times.remove(key)).collect();
            run.times.insert(family.clone(), sum(&parts));
            if members.iter().any(|key| run.of_ops.contains(&key.name)) {
                run.of_ops.insert(family.name.clone());
            }
        }
    }
}

fn blanked(name: &str) -> String {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| if run[0].is_ascii_digit() { "…".into() } else { String::from_utf8_lossy(run) })
        .collect()
}

/// A counter's values have one slice each as a rule, and then the percentiles are exact.
fn sum(parts: &[Times]) -> Times {
    let total = |figure: fn(&Figures) -> Nanos| {
        parts.iter().map(|it| figure(&it.figures)).fold(0, Nanos::saturating_add)
    };
    let (count, total_ns) = (total(|it| it.count as Nanos), total(|it| it.total_ns));
    let of_parts = |figure: fn(&Figures) -> Nanos| {
        Figures::of(&mut Vec::from_iter(parts.iter().map(|it| figure(&it.figures))), 0)
    };
    let figures = Figures {
        count: count as u64,
        total_ns,
        self_ns: total(|it| it.self_ns),
        mean_ns: total_ns / count,
        p50_ns: of_parts(|it| it.p50_ns).p50_ns,
        p99_ns: of_parts(|it| it.p99_ns).p99_ns,
        max_ns: of_parts(|it| it.max_ns).max_ns,
    };
    let undisturbed =
        |part: usize| median(parts.iter().map(|it| it.undisturbed[part])).unwrap_or(0);
    Times { figures, undisturbed: [0, 1].map(undisturbed) }
}
