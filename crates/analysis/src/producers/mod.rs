//! What is particular to each profiler: which slices and rows are a device's, which are not work,
//! where steps begin, and how a kernel names its launch.
//!
//! To add one, implement [`Producer`] in a file of its own and list it in [`ALL`].

mod clang;
pub(crate) mod collectives;
pub(crate) mod debugcaps;
mod intercept;
mod nsys;
mod onnxruntime;
pub(crate) mod producer;
pub(crate) mod pytorch;
mod rocprof;
pub(crate) mod set;
mod unitrace;
mod xla;

pub(crate) use producer::{Claim, Step};
pub(crate) use set::Producers;

use crate::intake::catalog::{Catalog, Row};
use debugcaps_trace::model::{Event, Label, Role, TrackFacts};
use producer::Producer;
use regex::Regex;
use std::borrow::Cow;
use std::sync::LazyLock;

/// The first that has an answer gives it.
const ALL: [&dyn Producer; 9] = [
    &debugcaps::Debugcaps,
    &unitrace::Unitrace,
    &onnxruntime::OnnxRuntime,
    &pytorch::PyTorch,
    &nsys::Nsys,
    &rocprof::Rocprof,
    &intercept::Intercept,
    &xla::Xla,
    &clang::Clang,
];

impl Producers {
    pub(crate) const OURS: Self = Self(1);
    pub(crate) const EVERY: Self = Self((1 << ALL.len()) - 1);

    pub(crate) fn step(self, event: &Event, row: &Row) -> Option<Step> {
        self.each().find_map(|producer| producer.step(event, row))
    }

    /// What each of them would say of a slice, for when it is not known which wrote it.
    pub(crate) fn possible_steps(
        self,
        event: &Event,
        row: &Row,
    ) -> impl Iterator<Item = (Step, Self)> {
        self.places().filter_map(|place| Some((ALL[place].step(event, row)?, Self(1 << place))))
    }

    pub(crate) fn correlation_keys(self, role: Role) -> impl Iterator<Item = &'static str> {
        self.each().filter_map(move |producer| producer.correlation_key(role))
    }

    pub(crate) fn remarks_on(self, inner: &str, outer: &str) -> bool {
        self.each().any(|producer| producer.remarks_on(inner, outer))
    }

    pub(crate) fn op_keys(self) -> impl Iterator<Item = &'static str> {
        self.each().flat_map(Producer::op_keys).copied()
    }

    pub(crate) fn loop_keys(self) -> impl Iterator<Item = &'static str> {
        self.each().filter_map(Producer::loop_key)
    }

    fn each(self) -> impl Iterator<Item = &'static dyn Producer> {
        self.places().map(|place| ALL[place])
    }

    fn places(self) -> impl Iterator<Item = usize> {
        (0..ALL.len()).filter(move |place| self.0 >> place & 1 == 1)
    }
}

fn first<T>(ask: impl Fn(&dyn Producer) -> Option<T>) -> Option<(T, Producers)> {
    ALL.iter().enumerate().find_map(|(place, it)| Some((ask(*it)?, Producers(1 << place))))
}

pub(crate) fn claim(label: &Label) -> Option<(Claim, Producers)> {
    first(|producer| producer.claim(label))
}

/// Every argument that a timeline may ask for.
pub(crate) fn keys() -> Vec<&'static str> {
    let all = Producers::EVERY;
    let correlations = Role::ALL.into_iter().flat_map(|role| all.correlation_keys(role));
    let others = all.op_keys().chain(all.loop_keys()).chain(collectives::GROUP_KEYS);
    let mut keys: Vec<_> = correlations.chain(others).collect();
    keys.sort_unstable();
    keys.dedup();
    keys
}

/// The device that a row belongs to. One that has no number goes by the name of its tracks.
pub(crate) fn device(catalog: &Catalog, row: &Row) -> Option<String> {
    let is_ours = || catalog.is_recorded(&row.track.pid);
    let own = || is_ours().then(|| debugcaps::device_of_track(row.name()).into());
    row.facts.device.clone().or_else(own)
}

/// Whether a call of this name waits for a device.
pub(crate) fn is_synchronization(name: &str) -> bool {
    name.contains("Synchronize") || matches!(name, "clFinish" | "clWaitForEvents")
}

pub(crate) fn row(catalog: &Catalog, row: &Row) -> Option<(TrackFacts, Producers)> {
    first(|producer| producer.row(catalog, row))
}

/// `name` with `…` for each address, line number or serial number that a producer puts in names.
pub(crate) fn without_counters(name: &str) -> Cow<'_, str> {
    static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        let patterns = ALL.iter().flat_map(|producer| producer.counters());
        patterns.map(|pattern| Regex::new(pattern).expect("a valid pattern")).collect()
    });
    PATTERNS.iter().fold(name.into(), |name, pattern| match pattern.replace_all(&name, "${1}…") {
        Cow::Owned(changed) => changed.into(),
        Cow::Borrowed(_) => name,
    })
}
