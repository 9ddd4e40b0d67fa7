//! How long a run's steps took, and what they were spent on. A job goes at its slowest rank's pace.

use super::times::Times;
use crate::analyses::Functions;
use crate::analyses::time::{LossKind, Outline, Part, Parts};
use crate::examined::Member;
use crate::units::Nanos;
use std::collections::BTreeMap;

/// One rank, over all its files.
#[derive(Default)]
pub(super) struct RankPace {
    /// The durations of all its steps, and of the steady ones.
    steps: Vec<Nanos>,
    steady: Vec<Nanos>,
    warm_up: usize,
    /// The rest are sums over the steady steps, or with no steps, over the judged time.
    length: f64,
    waited: f64,
    unmarked: f64,
    pub(super) functions: Functions,
    parts: Option<Parts>,
    losses: BTreeMap<(LossKind, String), f64>,
}

impl RankPace {
    pub(super) fn new(outline: &Outline, functions: Functions) -> Self {
        let steps: Vec<_> = outline.steps.iter().map(|step| step.length()).collect();
        let losses = outline.losses.iter();
        Self {
            steady: steps[outline.steady.clone()].into(),
            steps,
            warm_up: outline.steady.start,
            length: outline.length as f64,
            waited: outline.waited as f64,
            unmarked: outline.unmarked.unwrap_or(0) as f64,
            functions,
            parts: outline.parts,
            losses: losses
                .map(|(kind, name, loss)| ((kind, name.into()), loss.gain as f64))
                .collect(),
        }
    }

    /// Adds a later file.
    pub(super) fn add(&mut self, later: Self) {
        if self.steps.is_empty() && (!later.steps.is_empty() || self.length == 0.0) {
            *self = later;
            return;
        } else if !self.steps.is_empty() && later.steps.is_empty() {
            return;
        }
        self.steps.extend(later.steps);
        self.steady.extend(later.steady);
        self.length += later.length;
        self.waited += later.waited;
        self.unmarked += later.unmarked;
        self.functions.add(&later.functions);
        if let Some(parts) = later.parts {
            *self.parts.get_or_insert_default() += parts;
        }
        for (loss, gain) in later.losses {
            *self.losses.entry(loss).or_default() += gain;
        }
    }

    pub(super) fn step_time(&self) -> f64 {
        self.per_step(self.length)
    }

    /// What it did not spend on waiting for the others.
    pub(super) fn own_time(&self) -> f64 {
        self.per_step(self.length - self.waited)
    }

    pub(super) fn unmarked_time(&self) -> f64 {
        self.per_step(self.unmarked)
    }

    /// How long its devices did not wait for the host.
    pub(super) fn device_time(&self) -> f64 {
        let of_host = |parts: Parts| parts[Part::Host] as f64 + parts[Part::Sync] as f64;
        self.parts.map_or(0.0, |parts| self.per_step(self.length - of_host(parts)))
    }

    /// Each with its gain in a step.
    pub(super) fn losses(&self) -> impl Iterator<Item = (LossKind, &str, f64)> {
        self.losses.iter().map(|((kind, name), gain)| (*kind, &**name, self.per_step(*gain)))
    }

    pub(super) fn per_step(&self, sum: f64) -> f64 {
        sum / self.steady.len().max(1) as f64
    }
}

/// Its times are of one step, or with no steps, of all the work.
#[derive(Default)]
pub(super) struct Pace {
    /// Of the slowest rank.
    pub(super) steps: Vec<Nanos>,
    pub(super) steady: Times,
    pub(super) warm_up: usize,
    /// How many ranks have numbers, or else one.
    pub(super) ranks: f64,
    /// Summed over the ranks.
    pub(super) step_count: f64,
    pub(super) steady_count: f64,
    /// Means over the ranks that have devices.
    pub(super) parts: BTreeMap<Part, f64>,
    pub(super) losses: BTreeMap<(LossKind, String), f64>,
    /// Each with its number.
    pub(super) members: Vec<(Option<u64>, RankPace)>,
}

impl Pace {
    pub(super) fn new(mut members: BTreeMap<Member, RankPace>) -> Self {
        let has_steps = members.values().any(|rank| !rank.steps.is_empty());
        let has_devices = members.values().any(|rank| rank.parts.is_some());
        members.retain(|_, rank| match has_steps {
            true => !rank.steps.is_empty(),
            false => rank.parts.is_some() == has_devices,
        });
        let slowest = members.values().max_by(|a, b| a.step_time().total_cmp(&b.step_time()));
        let Some(slowest) = slowest else { return Self { ranks: 1.0, ..Self::default() } };
        let count =
            |of_rank: fn(&RankPace) -> usize| members.values().map(of_rank).sum::<usize>() as f64;
        let numbered = members.keys().filter(|member| member.rank.is_some()).count();
        let whole = [slowest.length as Nanos];
        let mut pace = Self {
            steps: slowest.steps.clone(),
            steady: Times::of_leaves(if has_steps { &slowest.steady } else { &whole }),
            warm_up: slowest.warm_up,
            ranks: numbered.max(1) as f64,
            step_count: count(|rank| rank.steps.len()),
            steady_count: count(|rank| rank.steady.len()),
            ..Self::default()
        };
        let with_devices = count(|rank| usize::from(rank.parts.is_some()));
        for rank in members.values() {
            let Some(parts) = rank.parts else { continue };
            for part in Part::ALL {
                *pace.parts.entry(part).or_default() +=
                    rank.per_step(parts[part] as f64) / with_devices;
            }
            for (loss, gain) in &rank.losses {
                *pace.losses.entry(loss.clone()).or_default() +=
                    rank.per_step(*gain) / with_devices;
            }
        }
        pace.members = members.into_iter().map(|(member, rank)| (member.rank, rank)).collect();
        pace
    }
}
