//! What a producer can say, and the words that producers say it in.

use crate::catalog::{Catalog, KnownTrack};
use crate::conventions::steps::StepName;
use debugcaps_trace::model::{Kind, Label, Role, TrackFacts};

pub(crate) trait Producer {
    /// What an export calls it.
    fn name(&self) -> &'static str;

    /// What slices of this category and name are, if it writes such.
    fn claim(&self, _: &Label) -> Option<Claim> {
        None
    }

    /// What a track holds, if it writes tracks like this one.
    fn track(&self, _: &Catalog, _: &KnownTrack) -> Option<TrackFacts> {
        None
    }

    /// The step that a host's slice of this label is.
    fn step(&self, _: &Label) -> Option<StepName> {
        None
    }

    /// The argument that makes a host's slice a step, and numbers it.
    fn step_key(&self) -> Option<&'static str> {
        None
    }

    /// The step that a slice of this name is, on a device's track that is not work.
    fn device_step(&self, _: &KnownTrack, _name: &str) -> Option<i64> {
        None
    }

    /// The argument that a kernel shares with its launch.
    fn correlation_key(&self, _: Role) -> Option<&'static str> {
        None
    }

    /// How good a range of this label is as the op of what is launched in it.
    fn standing(&self, _: &Label) -> Standing {
        Standing::Plain
    }

    /// The arguments by which a kernel names its op, the best first.
    fn op_keys(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether it is sure that no rule needs the arguments of this label, which are then not scanned.
    fn has_plain_arguments(&self, _: &Label) -> bool {
        false
    }
}

/// The innermost range around a launch is its op, but for these exceptions.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Standing {
    Plain,
    /// An operator of a framework.
    Operator,
    /// A note that does not replace an operator around it.
    Remark,
    /// The profiler's own record, which no user would recognise.
    Bookkeeping,
}

/// What slices of one label are.
#[derive(Clone, Copy)]
pub(crate) struct Claim {
    pub(crate) role: Role,
    /// If others might use the label too: arguments of which a slice of the track must have one.
    pub(crate) evidence: &'static [&'static str],
    /// Whether all streams share a tid, so that only the argument `stream` tells them apart.
    pub(crate) shares_a_track: bool,
}

impl Claim {
    pub(super) fn of(role: Role) -> Option<Self> {
        Self::given(role, &[])
    }

    pub(super) fn given(role: Role, evidence: &'static [&'static str]) -> Option<Self> {
        Some(Self { role, evidence, shares_a_track: false })
    }
}

pub(super) fn host_track(role: Option<Role>) -> Option<TrackFacts> {
    Some(TrackFacts { role, ..TrackFacts::of(Kind::Host) })
}

pub(super) fn device_track(
    role: Option<Role>,
    device: Option<&str>,
    stream: Option<&str>,
) -> Option<TrackFacts> {
    Some(TrackFacts {
        role,
        device: device.map(String::from),
        stream: stream.map(String::from),
        ..TrackFacts::of(Kind::Device)
    })
}

/// The digits that follow `prefix` in `text`.
pub(super) fn digits_after<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(prefix)?;
    let length = rest.bytes().take_while(u8::is_ascii_digit).count();
    (length > 0).then(|| &rest[..length])
}
