//! What is particular to each profiler: which slices and tracks are a device's, which are not work,
//! where steps begin, and how a kernel names its launch.
//!
//! A process has one producer. While a file is read, each track gathers evidence for every producer
//! that claims one of its labels. The first in [`ALL`] that has evidence then wrote the process, and
//! only its rules apply. To add one, implement [`Producer`] in a file of its own and list it there.

mod clang;
pub(crate) mod debugcaps;
mod intercept;
mod onnxruntime;
mod producer;
pub(crate) mod pytorch;
mod rocprof;
mod unitrace;
mod xla;

pub(crate) use producer::{Claim, Producer, Standing};

use crate::catalog::{Catalog, KnownTrack, PRODUCER_COUNT, Process, ProducerId};
use debugcaps_trace::model::{Kind, Label, Role};

const ALL: [&dyn Producer; PRODUCER_COUNT] = [
    &Unknown,
    &debugcaps::Debugcaps,
    &unitrace::Unitrace,
    &pytorch::PyTorch,
    &onnxruntime::OnnxRuntime,
    &rocprof::Rocprof,
    &intercept::Intercept,
    &xla::Xla,
    &clang::Clang,
];

struct Unknown;

impl Producer for Unknown {
    fn name(&self) -> &'static str {
        "unknown"
    }
}

impl ProducerId {
    pub(crate) const OURS: Self = Self(1);
    const PYTORCH: Self = Self(3);

    pub(crate) fn all() -> impl Iterator<Item = Self> {
        (0..PRODUCER_COUNT as u8).map(Self)
    }

    #[inline]
    pub(crate) fn rules(self) -> &'static dyn Producer {
        ALL[usize::from(self.0)]
    }

    /// Who wrote a process, once its file has been read.
    pub(crate) fn settle(catalog: &Catalog, process: &Process) -> Self {
        let stated = process.source.producer.as_deref();
        if let Some(stated) = Self::all().find(|id| Some(id.rules().name()) == stated) {
            return stated;
        }
        let tracks = || process.tracks.iter().map(|index| &catalog[*index]);
        if process.run.is_some() {
            // In our own traces a category is a user's crate, and is evidence of nothing. But a merge
            // may hold PyTorch's view of the process too.
            let has_ops = || tracks().any(|track| track.has_shown(Self::PYTORCH, Role::Range));
            return if process.origin.is_some() && has_ops() { Self::PYTORCH } else { Self::OURS };
        }
        let has_evidence = |id: &Self| {
            tracks().any(|track| {
                track.evidence[usize::from(id.0)] != 0
                    || (*id != Self::OURS && id.rules().track(catalog, track).is_some())
            })
        };
        Self::all().find(has_evidence).unwrap_or_default()
    }
}

/// What each producer would take a label for.
#[derive(Clone, Copy)]
pub(crate) struct Claims {
    /// Our own categories mean the same in any process.
    own: Option<Role>,
    of_producers: [Option<Claim>; PRODUCER_COUNT],
}

impl Claims {
    pub(crate) fn of(label: &Label) -> Self {
        Self { own: debugcaps::role(label), of_producers: ALL.map(|rules| rules.claim(label)) }
    }

    pub(crate) fn each(&self) -> impl Iterator<Item = (ProducerId, Claim)> {
        ProducerId::all().zip(self.of_producers).filter_map(|(id, claim)| Some((id, claim?)))
    }

    pub(crate) fn is_own_device_work(&self) -> bool {
        self.own.is_some_and(Role::is_device_work)
    }

    /// The role of a slice with this label, on a track that has been settled.
    #[inline]
    pub(crate) fn role_on(&self, track: &KnownTrack) -> Role {
        let claimed = self.of_producers[usize::from(track.producer.0)].map(|claim| claim.role);
        let shown = claimed.filter(|role| track.has_shown(track.producer, *role));
        let own = self.own.or(shown).unwrap_or(Role::Range);
        match (track.facts.role, own) {
            (Some(role), _) if own.is_work() && (own == Role::Range || !role.is_work()) => role,
            (None, Role::Range | Role::Call) if track.facts.kind == Kind::Device => Role::Kernel,
            _ => own,
        }
    }
}

/// Every argument that a producer's rule may read.
pub(crate) fn keys() -> impl Iterator<Item = &'static str> {
    ALL.into_iter().flat_map(|rules| {
        let correlations = Role::ALL.into_iter().filter_map(|role| rules.correlation_key(role));
        correlations.chain(rules.step_key()).chain(rules.op_keys().iter().copied())
    })
}
