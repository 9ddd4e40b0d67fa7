//! Where each slice comes from: its step, and a kernel's launch and op.
//!
//! This is worked out from events in order of time, wherever those are kept. A report replays them
//! from memory, and an export from disk.
//!
//! ```text
//! first replay    launches and kernels are noted by the id that they share, and then paired
//! later replays   each event gets the step that is under way, and each kernel what its launch had
//! ```

mod entry;
mod launches;
mod ops;
mod steps;

pub(crate) use entry::{Entry, Lineage, Source, Traced, arrow_of, time_order};
pub(crate) use steps::{LoopName, may_mark_a_step};

use crate::catalog::{Kept, Layout};
use crate::conventions::collectives::{NAME_KEY, kernel_communicates};
use crate::json::{member, text};
use crate::producers;
use anyhow::Result;
use debugcaps_trace::model::{Kind, Memo, Role};
use debugcaps_trace::schema::export;
use debugcaps_trace::stages::{Sorted, Spill};
use launches::Launches;
use std::borrow::Cow;
use steps::Steps;

/// Every argument that a lineage may rest on. A source need keep no others.
pub(crate) fn keys() -> impl Iterator<Item = &'static str> {
    let own = [NAME_KEY, export::STEP, export::OP, export::COMMUNICATION];
    producers::keys().chain(steps::KEYS).chain(own)
}

/// What the first replay has found.
pub(crate) struct Tracer {
    /// By kernel, in order of time. `None` if no kernel has a launch.
    launches: Option<Sorted>,
}

impl Tracer {
    /// A kernel inherits its op's arguments of the keys `inherited`.
    pub(crate) fn new(source: &impl Source, inherited: &[String], spill: Spill) -> Result<Self> {
        let launches = source.has_devices().then(|| launches::pair(source, inherited, spill));
        Ok(Self { launches: launches.transpose()?.flatten() })
    }

    /// Begins a replay. It may leave out any events but the marks of steps.
    pub(crate) fn start<'a>(&'a self, layout: &'a Layout) -> Result<Pass<'a>> {
        Ok(Pass {
            steps: Steps::new(layout),
            launches: self.launches.as_ref().map(Launches::new).transpose()?,
            kernel_names: Memo::default(),
        })
    }
}

/// Follows one replay.
pub(crate) struct Pass<'a> {
    steps: Steps<'a>,
    launches: Option<Launches<'a>>,
    /// What each kernel's name says of whether it communicates.
    kernel_names: Memo<Option<bool>>,
}

impl Pass<'_> {
    #[inline]
    pub(crate) fn follow<'a>(&'a mut self, entry: &'a Entry<'a>) -> Result<Traced<'a>> {
        let (step, starts) = self.steps.follow(entry);
        let mut lineage = Lineage { step, starts, ..Lineage::default() };
        if entry.is_work_of(Kind::Device) {
            self.add_launch(entry, &mut lineage)?;
        }
        Ok(Traced { entry, lineage })
    }

    fn add_launch<'a>(&'a mut self, kernel: &Entry, lineage: &mut Lineage<'a>) -> Result<()> {
        let args = kernel.event.args.json();
        let argument = |key| member(&args, key).map(text).filter(|value| !value.is_empty());
        let has_launches = self.launches.is_some();
        let launch = self.launches.as_mut().map(|all| all.of(kernel)).transpose()?.flatten();
        lineage.launch = launch.as_ref().map(|launch| launch.position);

        if kernel.track.kept != Kept::All {
            // A selection may have removed the op and the launch, and has noted what they said.
            if let Some((step, launched)) = lineage.step.as_mut().zip(launch.and_then(|l| l.step)) {
                step.began = launched.began;
            }
            lineage.op = argument(export::OP).map(|op| op.into_owned().into());
            lineage.is_communication = argument(export::COMMUNICATION).is_some();
            return Ok(());
        }
        let mut is_in_a_collective = argument(NAME_KEY).is_some();
        if let Some(launch) = launch {
            lineage.step = launch.step;
            lineage.op = launch.op.map(Cow::from);
            lineage.op_args = launch.op_args;
            is_in_a_collective |= launch.is_in_a_collective;
        } else if has_launches && kernel.correlation().is_some() {
            // It was launched before the recording began, so it is of none of its steps.
            lineage.step = None;
        }
        let op_keys = kernel.track.producer.rules().op_keys();
        if let Some(own) = op_keys.iter().find_map(|key| argument(key)) {
            is_in_a_collective |= kernel_communicates(&own) == Some(true);
            lineage.op = Some(own.into_owned().into());
        }
        let label = kernel.event.label;
        let by_name = self.kernel_names.get(label, || kernel_communicates(label.name()));
        lineage.is_communication =
            kernel.role != Role::Copy && by_name.unwrap_or(is_in_a_collective);
        Ok(())
    }
}
