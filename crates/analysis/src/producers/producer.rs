//! What a producer can say, and the words that producers say it in.

use crate::intake::catalog::{Catalog, Row};
use debugcaps_trace::model::{Event, Kind, Label, Role, TrackFacts};

pub(super) trait Producer {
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
    pub(super) fn of(role: Role) -> Option<Self> {
        Self::given(role, &[])
    }

    pub(super) fn given(role: Role, evidence: &'static [&'static str]) -> Option<Self> {
        Some(Self { role, evidence, shares_a_row: false })
    }
}

/// A slice's part in the steps of a training or serving loop.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Step {
    /// It is the step with this number.
    Is(i64),
    /// It is a step that has no number.
    IsNext,
    /// It belongs to that step, which may overlap others.
    Within(i64),
}

/// The step of a range that its program has named `step`, `train_step`, `iteration 12` or the like.
pub(super) fn marked_step(name: &str) -> Option<Step> {
    let word = name.trim_end_matches(|it: char| it.is_ascii_digit());
    let number = name[word.len()..].parse().ok();
    let word = word.trim_end_matches([' ', '_', '#', ':', '-', '=']);
    let is_step = ["step", "train_step", "training_step", "iteration", "iter"]
        .iter()
        .any(|it| it.eq_ignore_ascii_case(word));
    is_step.then(|| number.map_or(Step::IsNext, Step::Is))
}

pub(super) fn host_row(role: Option<Role>) -> Option<TrackFacts> {
    Some(TrackFacts { role, ..TrackFacts::of(Kind::Host) })
}

pub(super) fn device_row(
    role: Option<Role>,
    device: Option<&str>,
    stream: Option<&str>,
) -> Option<TrackFacts> {
    let (device, stream) = (device.map(String::from), stream.map(String::from));
    Some(TrackFacts { role, device, stream, ..TrackFacts::of(Kind::Device) })
}

/// The digits that follow `prefix` in `text`.
pub(super) fn digits_after<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(prefix)?;
    let length = rest.bytes().take_while(u8::is_ascii_digit).count();
    (length > 0).then(|| &rest[..length])
}
