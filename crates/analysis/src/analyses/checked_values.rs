//! What `--check-values` has checked. Without this, a clean run would look like an unchecked one.

use super::{Analysis, Cycles, Summary};
use crate::content::{Finding, Tone};
use crate::examined::Examined;
use crate::read::read_journal;
use crate::units::counted;
use anyhow::Result;
use debugcaps_trace::journal::Recording;
use debugcaps_trace::model::{Description, Event, Id, Sink, Track, What};
use debugcaps_trace::schema::{Run, category, event};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::json;
use std::io;

/// By process.
#[derive(Default)]
pub(super) struct CheckedValues(FxHashMap<Id, Progress>);

/// The totals of one process. Each of them only grows.
#[derive(Default, Deserialize)]
struct Progress {
    tensors: u64,
    steps: u64,
    outcome: Outcome,
}

/// The mildest first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    #[default]
    Clean,
    /// The hooks met an error, and gave up.
    Failed,
    Found,
}

#[derive(Default)]
pub(super) struct Checked {
    processes: u64,
    tensors: u64,
    /// Of the process that has the most, since ranks take theirs together.
    steps: u64,
    outcome: Outcome,
}

impl Analysis for CheckedValues {
    type Summary = Checked;
    const CATEGORIES: &[&str] = &[category::TORCH];

    fn event(&mut self, event: &Event) {
        if event.what != What::Instant || event.name() != event::VALUES_CHECKED {
            return;
        }
        let Ok(told) = serde_json::from_slice::<Progress>(&event.args.json()) else { return };
        let known = self.0.entry(event.track.pid.clone()).or_default();
        known.tensors = known.tensors.max(told.tensors);
        known.steps = known.steps.max(told.steps);
        known.outcome = known.outcome.max(told.outcome);
    }

    fn summarise(self, _: &Examined) -> Checked {
        self.total()
    }
}

impl CheckedValues {
    fn total(self) -> Checked {
        let mut total = Checked::default();
        for Progress { tensors, steps, outcome } in self.0.into_values() {
            total.combine(Checked { processes: 1, tensors, steps, outcome });
        }
        total
    }
}

impl Summary for Checked {
    fn combine(&mut self, other: Self) {
        self.processes += other.processes;
        self.tensors = self.tensors.saturating_add(other.tensors);
        self.steps = self.steps.max(other.steps);
        self.outcome = self.outcome.max(other.outcome);
    }

    fn conclude(self, _: &Cycles) -> Vec<Finding> {
        let tone = match self.outcome {
            Outcome::Clean if self.processes > 0 => Tone::Info,
            Outcome::Failed => Tone::Warning,
            // What was found has a finding of its own.
            Outcome::Clean | Outcome::Found => return Vec::new(),
        };
        let data = json!({
            "processes": self.processes,
            "tensors": self.tensors,
            "steps": self.steps,
            "gave_up": self.outcome == Outcome::Failed,
        });
        let headline = self.sentence();
        vec![Finding { kind: "checked_values", tone, headline, blocks: Vec::new(), data }]
    }
}

impl Checked {
    fn sentence(&self) -> String {
        let mut extent = counted(self.tensors, "tensor");
        if self.steps > 0 {
            extent += &format!(" in {}", counted(self.steps, "step"));
        }
        if self.processes > 1 {
            extent += &format!(" of {} processes", self.processes);
        }
        match self.outcome {
            Outcome::Clean => {
                format!("--check-values checked {extent}, and no NaN or infinity reached a result")
            }
            Outcome::Failed => format!(
                "--check-values gave up after {extent}, at an error in its hooks. The rest is unchecked"
            ),
            Outcome::Found => "--check-values found a NaN or an infinity".to_owned(),
        }
    }
}

/// The last line of a `debugcaps run --check-values` that made `recording`.
pub fn what_was_checked(recording: &Recording) -> Result<String> {
    let mut reader = Reader::default();
    read_journal(recording, &mut reader)?;
    let checked = reader.checked.total();
    Ok(match checked.processes {
        0 if reader.has_dropped => {
            "the trace has dropped events, and does not show what --check-values checked".to_owned()
        }
        0 => "--check-values checked nothing: it saw no PyTorch op give a floating-point tensor. \
              Its hooks do not load under python -I, -E or -S, or if PYTHONPATH is replaced"
            .to_owned(),
        _ => checked.sentence(),
    })
}

#[derive(Default)]
struct Reader {
    checked: CheckedValues,
    has_dropped: bool,
}

impl Sink for Reader {
    fn event(&mut self, event: &Event) -> io::Result<()> {
        if event.category() == category::TORCH {
            self.checked.event(event);
        }
        Ok(())
    }

    fn describe(&mut self, _: &Track, description: Description) -> io::Result<()> {
        if let Description::Run(run) = description {
            self.has_dropped |= Run::read(run).dropped > 0;
        }
        Ok(())
    }
}
