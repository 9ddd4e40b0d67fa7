//! Which of the sampled processes do the program's work.
//!
//! ```text
//! torchrun             a launcher: it mostly waits for processes that it has started
//!   rank 0             a worker: no other worker is among its ancestors
//!     loader           a helper of that worker, as the worker's other threads are
//!   rank 1
//! ```

use super::samples::{Process, ProcessKey, Sample, Thread};
use super::stack::{Call, Frame};
use crate::examined::{Examined, Member};
use crate::intervals::total;
use crate::units::{Nanos, duration};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// No real family is deeper, and a damaged file may make one a circle.
const DEEPEST: usize = 64;

pub(super) struct Worker<'a> {
    pub(super) key: &'a ProcessKey,
    pub(super) member: Member,
    pub(super) process: &'a Process,
    pub(super) helpers: Vec<Helper<'a>>,
}

/// Another thread of a worker, or a thread of one of its descendants.
pub(super) struct Helper<'a> {
    pub(super) pid: u64,
    pub(super) thread: &'a Thread,
    process: &'a Process,
}

/// The end of a helper that ran the user's code.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Departure {
    pub(super) at: Nanos,
    pub(super) pid: u64,
    last_seen_in: Frame,
}

impl<'a> Worker<'a> {
    /// Those that its main thread may be waiting for, while that is in `call`.
    pub(super) fn awaited(&self, call: &Call) -> impl Iterator<Item = &Helper<'a>> {
        self.helpers.iter().filter(move |helper| self.may_await(helper.pid, call))
    }

    pub(super) fn may_await(&self, pid: u64, call: &Call) -> bool {
        // A loader has a thread of its own, but its workers are processes.
        call.may_wait_for_a_helper() && (*call != Call::Loader || pid != self.key.1)
    }
}

impl Helper<'_> {
    /// The user's frame in which it was last seen.
    pub(super) fn last_place(&self) -> Option<&Frame> {
        self.thread.samples.iter().rev().find_map(|sample| sample.stack.own())
    }

    /// When it was found gone, by itself or with its process.
    pub(super) fn ended_at(&self) -> Option<Nanos> {
        self.thread.ended_at().or(self.process.ended_at())
    }

    pub(super) fn departure(&self) -> Option<Departure> {
        let last_seen_in = self.last_place()?.clone();
        Some(Departure { at: self.ended_at()?, pid: self.pid, last_seen_in })
    }
}

impl Departure {
    /// What follows its subject. The trace begins at `start`.
    pub(super) fn words(&self, start: Nanos) -> String {
        let time = duration(self.at.saturating_sub(start));
        format!("had ended {time} into the trace, last seen in {}", self.last_seen_in)
    }
}

pub(super) fn workers<'a>(
    processes: &'a BTreeMap<ProcessKey, Process>,
    file: &Examined,
) -> Vec<Worker<'a>> {
    let parent_of = |key: &&'a ProcessKey| {
        let parent = (key.0.clone(), processes[*key].parent);
        processes.get_key_value(&parent).map(|(key, _)| key)
    };
    let parents: FxHashSet<_> = processes.keys().filter_map(|key| parent_of(&key)).collect();
    let recorded_ranks = recorded_ranks(file);
    let rank_of = |key: &ProcessKey| recorded_ranks.get(&key.1).copied().or(processes[key].rank);
    let has_numbers = processes.keys().any(|key| rank_of(key).is_some());
    let works = |key: &&ProcessKey| {
        let samples = &processes[*key].main.samples;
        // Lightning's first rank starts the others, and only they are told their numbers.
        let is_a_rank = !has_numbers
            || rank_of(key).is_some()
            || samples.iter().any(|sample| sample.stack.call().may_wait_for_ranks());
        let is_a_launcher = parents.contains(key) && mostly_launches(samples);
        is_a_rank && !is_a_launcher && !samples.iter().any(|one| one.stack.is_housekeeping())
    };
    let working: FxHashSet<_> = processes.keys().filter(works).collect();

    let mut workers = BTreeMap::new();
    for (key, process) in processes {
        let lineage = std::iter::successors(Some(key), parent_of).take(DEEPEST);
        let is_of_its_rank =
            |other: &&ProcessKey| rank_of(key).is_none() || rank_of(other) == rank_of(key);
        let of_its_rank = lineage.filter(|other| working.contains(other)).filter(is_of_its_rank);
        let Some(eldest) = of_its_rank.last() else { continue };
        let worker = workers.entry(eldest).or_insert_with(|| Worker {
            key: eldest,
            member: Member { rank: rank_of(eldest), ..Member::default() },
            process: &processes[eldest],
            helpers: Vec::new(),
        });
        let threads = process.others.values().chain((key != eldest).then_some(&process.main));
        worker.helpers.extend(threads.map(|thread| Helper { pid: key.1, thread, process }));
    }
    let is_one_of_several = workers.len() > 1;
    for worker in workers.values_mut().filter(|worker| worker.member.rank.is_none()) {
        let path = &file.timeline.catalog.path;
        worker.member.file = (!file.is_only_file()).then(|| path.display().to_string());
        worker.member.process = is_one_of_several.then_some(worker.key.1);
    }
    workers.into_values().collect()
}

/// By real pid. The hooks learn the rank of a process that has it in no variable.
fn recorded_ranks(file: &Examined) -> FxHashMap<u64, u64> {
    let catalog = &file.timeline.catalog;
    let recorders = catalog.runs.iter().filter(|(_, run)| !run.is_sampler);
    let ranked = recorders.filter_map(|(pid, run)| Some((run.pid?, catalog.rank(pid)?)));
    // The processes of different machines may have one pid.
    let mut ranks = FxHashMap::<u64, Option<u64>>::default();
    for (pid, rank) in ranked {
        let known = ranks.entry(pid).or_insert(Some(rank));
        *known = known.filter(|known| *known == rank);
    }
    ranks.into_iter().filter_map(|(pid, rank)| Some((pid, rank?))).collect()
}

fn mostly_launches(samples: &[Sample]) -> bool {
    let after_imports = samples.iter().filter(|sample| sample.stack.call() != Call::Import);
    let launching = after_imports.clone().filter(|sample| sample.stack.is_launching());
    total(launching.map(|sample| sample.time)) > total(after_imports.map(|sample| sample.time)) / 2
}
