//! What is particular to each profiler: which slices and rows are a device's, which are not work,
//! where steps begin, and how a kernel names its launch.
//!
//! To add one, implement [`Producer`] in a file of its own and list it in [`ALL`].

mod clang;
pub(crate) mod collectives;
mod debugcaps;
mod intercept;
mod nsys;
mod onnxruntime;
pub(crate) mod pytorch;
mod rocprof;
mod unitrace;
mod xla;

pub(crate) use debugcaps::UNTIMED;

use crate::intake::{Catalog, Row};
use debugcaps_trace::model::{Event, Kind, Label, Role, TrackFacts};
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

trait Producer {
    /// What slices of this category and name are, if it writes such.
    fn claim(&self, _: &Label) -> Option<Claim> {
        None
    }

    /// What a row holds, if it writes rows like this one.
    fn row(&self, _: &Catalog, _: &Row) -> Option<TrackFacts> {
        None
    }

    /// What a slice says of steps.
    fn step(&self, _: &Event, _: &Row) -> Option<Step> {
        None
    }

    /// The argument that a kernel shares with its launch.
    fn correlation_key(&self, _: Role) -> Option<&'static str> {
        None
    }

    /// Whether slices of the category `inner` only remark on those of `outer`, which stay the op of
    /// what is launched in both.
    fn remarks_on(&self, _inner: &str, _outer: &str) -> bool {
        false
    }

    /// The arguments by which a kernel names its op, the best first.
    fn op_keys(&self) -> &'static [&'static str] {
        &[]
    }

    /// The argument that tells apart the steps of different loops in one process.
    fn loop_key(&self) -> Option<&'static str> {
        None
    }

    /// Patterns for the parts of names that differ from run to run. Group 1 of each is kept.
    fn counters(&self) -> &'static [&'static str] {
        &[]
    }
}

/// What slices of one label are.
#[derive(Clone, Copy)]
pub(crate) struct Claim {
    pub(crate) role: Role,
    /// If others might use the label too: arguments of which a slice must have one.
    pub(crate) evidence: &'static [&'static str],
    /// Whether all streams share a tid, so that only the argument `stream` tells them apart.
    pub(crate) shares_a_row: bool,
}

impl Claim {
    fn of(role: Role) -> Option<Self> {
        Self::given(role, &[])
    }

    fn given(role: Role, evidence: &'static [&'static str]) -> Option<Self> {
        Some(Self { role, evidence, shares_a_row: false })
    }
}

/// A slice's part in the steps of a training or serving loop.
#[derive(Clone, Copy)]
pub(crate) enum Step {
    /// It is the step with this number.
    Is(i64),
    /// It is a step that has no number.
    IsNext,
    /// It belongs to that step, which may overlap others.
    Within(i64),
}

/// The producers that have left their mark on a trace.
#[derive(Clone, Copy, Default)]
pub(crate) struct Producers(u16);

impl Producers {
    pub(crate) const OURS: Self = Self(1);

    pub(crate) fn add(&mut self, others: Self) {
        self.0 |= others.0;
    }

    /// Whether the two are surely different profilers.
    pub(crate) fn are_apart(self, others: Self) -> bool {
        self.0 & others.0 == 0 && self.0 | others.0 != 0
    }

    pub(crate) fn has_any_of(self, others: Self) -> bool {
        self.0 & others.0 != 0
    }

    pub(crate) fn step(self, event: &Event, row: &Row) -> Option<Step> {
        self.each().find_map(|producer| producer.step(event, row))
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
        (0..ALL.len()).filter(move |place| self.0 >> place & 1 == 1).map(|place| ALL[place])
    }
}

fn first<T>(ask: impl Fn(&dyn Producer) -> Option<T>) -> Option<(T, Producers)> {
    ALL.iter().enumerate().find_map(|(place, it)| Some((ask(*it)?, Producers(1 << place))))
}

pub(crate) fn claim(label: &Label) -> Option<(Claim, Producers)> {
    first(|producer| producer.claim(label))
}

/// What a slice of a host's thread says of steps, if the trace turns out to be that producer's.
pub(crate) fn possible_step(event: &Event, row: &Row) -> Option<(Step, Producers)> {
    let steps = ALL.iter().enumerate();
    let steps = steps.filter_map(|(place, it)| Some((it.step(event, row)?, Producers(1 << place))));
    steps.reduce(|(step, some), (_, more)| (step, Producers(some.0 | more.0)))
}

/// Every argument that a timeline may ask for.
pub(crate) fn keys() -> Vec<&'static str> {
    let all = Producers(u16::MAX);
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

/// The step of a range that its program has named `step`, `train_step`, `iteration 12` or the like.
fn marked_step(name: &str) -> Option<Step> {
    let word = name.trim_end_matches(|it: char| it.is_ascii_digit());
    let number = name[word.len()..].parse().ok();
    let word = word.trim_end_matches([' ', '_', '#', ':', '-', '=']);
    let is_step = ["step", "train_step", "training_step", "iteration", "iter"]
        .iter()
        .any(|it| it.eq_ignore_ascii_case(word));
    is_step.then(|| number.map_or(Step::IsNext, Step::Is))
}

fn host_row(role: Option<Role>) -> Option<TrackFacts> {
    Some(TrackFacts { role, ..TrackFacts::of(Kind::Host) })
}

fn device_row(
    role: Option<Role>,
    device: Option<&str>,
    stream: Option<&str>,
) -> Option<TrackFacts> {
    let (device, stream) = (device.map(String::from), stream.map(String::from));
    Some(TrackFacts { role, device, stream, ..TrackFacts::of(Kind::Device) })
}

/// The digits that follow `prefix` in `text`.
fn digits_after<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(prefix)?;
    let length = rest.bytes().take_while(u8::is_ascii_digit).count();
    (length > 0).then(|| &rest[..length])
}
