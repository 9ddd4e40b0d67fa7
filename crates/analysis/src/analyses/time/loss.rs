//! Time that a rank has lost, under the name of what is behind it.

use crate::conventions::collectives::is_send_or_receive;
use crate::examined::Member;
use crate::intervals::Interval;
use crate::overview::Moment;
use crate::units::Nanos;
use serde::Serialize;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum LossKind {
    Host,
    Sync,
    Communication,
    Copy,
    Latency,
    Unknown,
    Compile,
    Rank,
    Imbalance,
}

/// The names of losses that no slice gives its name to.
pub(super) const BETWEEN_LAUNCHES: &str = "launching kernels";
pub(crate) const UNMARKED: &str = "unmarked code";
pub(super) const SMALL_GAPS: &str = "gaps between kernels";
pub(super) const NOT_LAUNCHED: &str = "work with no recorded launch";
pub(super) const BUBBLE: &str = "idle before a wait for another stage";
pub(super) const QUEUED: &str = "queued work that did not start";

/// What decides the cure of a loss, besides its name.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Nature {
    #[default]
    Plain,
    /// Most slices of its name are far quicker.
    Rare,
    /// The main thread was inside it, waiting for other threads to launch.
    Delegated,
    /// It is of the busiest of several threads, where no step says which one matters.
    OfOneThread,
    /// A synchronisation that follows a copy to the device.
    Upload,
}

#[derive(Clone, Default)]
pub(crate) struct Loss {
    /// How much shorter the judged time would be without it.
    pub(crate) gain: Nanos,
    /// How often it happened.
    pub(crate) count: u64,
    /// The instance that lost the most, and how much.
    pub(crate) worst: Interval,
    pub(super) worst_gain: Nanos,
    /// What that instance was like.
    pub(super) nature: Nature,
    /// Where in the job that is.
    pub(super) seen: Option<Moment>,
    /// What its copies moved, and how long those took whose sizes are known.
    pub(crate) bytes: u64,
    pub(crate) transfer_time: Nanos,
    /// A second name. For a synchronisation, the call that blocks. For the host's work, the
    /// synchronisation that keeps it from overlapping the device's.
    pub(crate) blocker: Option<String>,
    /// For communication, how long each instance lasted, until [`Losses::finish`] has read that.
    pub(super) lengths: Vec<Nanos>,
    /// For communication, the time that a quarter of them keep within.
    pub(super) quickest: Option<Nanos>,
    /// In a job, the mean gain of an instance on the rank where that is the least.
    pub(super) least_on_a_rank: Option<Nanos>,
}

impl Loss {
    pub(super) fn once(gain: Nanos, when: Interval) -> Self {
        Self { gain, count: 1, worst: when, worst_gain: gain, ..Self::default() }
    }

    /// One instance of communication, of which so much was `exposed`.
    pub(super) fn communicating(exposed: Nanos, when: Interval) -> Self {
        Self { lengths: vec![when.length()], ..Self::once(exposed, when) }
    }

    pub(super) fn mean(&self) -> Nanos {
        self.gain / self.count.max(1) as Nanos
    }

    pub(super) fn add(&mut self, other: Self) {
        self.gain = self.gain.saturating_add(other.gain);
        self.quickest = self.quickest.into_iter().chain(other.quickest).min();
        self.lengths.extend(other.lengths);
        self.count += other.count;
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.transfer_time = self.transfer_time.saturating_add(other.transfer_time);
        if other.worst_gain > self.worst_gain {
            self.worst = other.worst;
            self.worst_gain = other.worst_gain;
            self.nature = other.nature;
            self.blocker = other.blocker;
            self.seen = other.seen;
        }
    }
}

/// By kind, and then by name. A job keeps one for each rank, so each is boxed to leave no large gaps.
#[derive(Default)]
pub(crate) struct Losses(BTreeMap<(LossKind, String), Box<Loss>>);

impl Losses {
    pub(super) fn add(&mut self, kind: LossKind, name: &str, loss: Loss) {
        match self.0.entry((kind, name.into())) {
            Entry::Occupied(known) => known.into_mut().add(loss),
            Entry::Vacant(place) => _ = place.insert(Box::new(loss)),
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (LossKind, &str, &Loss)> {
        self.0.iter().map(|((kind, name), loss)| (*kind, &**name, &**loss))
    }

    pub(super) fn each_mut(&mut self) -> impl Iterator<Item = &mut Loss> {
        self.0.values_mut().map(Box::as_mut)
    }

    /// Leaves a few figures in place of each list of instances.
    pub(super) fn finish(&mut self) {
        for loss in self.each_mut().filter(|loss| !loss.lengths.is_empty()) {
            let mut lengths = std::mem::take(&mut loss.lengths);
            let quartile = lengths.len() / 4;
            loss.quickest = Some(*lengths.select_nth_unstable(quartile).1);
        }
    }

    pub(super) fn drop_smaller_than(&mut self, least: Nanos) {
        self.0.retain(|(_, name), loss| {
            loss.gain >= least.max(1) || (loss.quickest.is_some() && is_send_or_receive(name))
        });
    }
}

/// A loss of a whole job.
#[derive(Clone)]
pub(super) struct Cause {
    pub(super) kind: LossKind,
    pub(super) name: String,
    pub(super) members: Vec<Member>,
    /// Its gain and its count are means over the ranks.
    pub(super) loss: Loss,
}
