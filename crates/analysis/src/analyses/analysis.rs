//! What each analysis implements.

use crate::content::Finding;
use crate::examined::{Examined, Member};
use crate::inputs::Job;
use crate::sorting::Arrange;
use crate::units::counted;
use debugcaps_trace::model::Event;
use std::collections::BTreeMap;

/// Looks at one file. A new one is made for each.
pub(crate) trait Analysis: Default + 'static {
    /// What it keeps of a file, which is then dropped.
    type Summary: Summary;

    /// The categories whose events it wants to see whole.
    const CATEGORIES: &[&str] = &[];
    /// The arguments that it reads from the timeline.
    const KEYS: &[&str] = &[];

    /// Sees one such event, of any sort. Events come in no order.
    fn event(&mut self, _: &Event) {}

    fn summarise(self, file: &Examined) -> Self::Summary;
}

/// What is known of some of a job's files.
pub(crate) trait Summary: Default + Send {
    /// Files come in no order, and the result must not depend on that.
    fn combine(&mut self, other: Self);

    /// Nothing, for a job that it does not concern.
    fn conclude(self, cycles: &Cycles) -> Vec<Finding>;
}

/// For each file that has no rank, the first that shows the same process.
#[derive(Default)]
pub(crate) struct Cycles(BTreeMap<String, String>);

impl Cycles {
    pub(crate) fn of(job: &Job) -> Self {
        let name = |place: usize| job.inputs[place].path.display().to_string();
        let firsts = job.first_cycles.iter().enumerate();
        Self(firsts.map(|(place, first)| (name(place), name(*first))).collect())
    }

    /// The name under which all the cycles of a rank are known.
    pub(crate) fn resolve(&self, member: &Member) -> Member {
        let file = member.file.as_ref().map(|file| self.0.get(file).unwrap_or(file).clone());
        Member { file, ..member.clone() }
    }
}

/// The summary of findings that each file has by itself. A job shows the gravest of each kind.
#[derive(Default)]
pub(crate) struct Gravest(Vec<OfKind>);

struct OfKind {
    finding: Finding,
    /// Among findings of one tone, the lowest is shown.
    precedence: [i64; 3],
    input: usize,
    /// How many files have one.
    files: u64,
}

impl Gravest {
    pub(crate) fn of(file: &Examined, findings: impl IntoIterator<Item = Finding>) -> Self {
        let of_kind = |mut finding: Finding| {
            if !file.is_only_file() {
                finding.headline = format!("{}: {}", file.label(), finding.headline);
                finding.data["file"] = file.timeline.catalog.path.to_string_lossy().into();
            }
            OfKind { finding, precedence: [0; 3], input: file.input, files: 1 }
        };
        Self(findings.into_iter().map(of_kind).collect())
    }

    /// Says how its findings rank among those of other files. The lowest comes first.
    pub(crate) fn with_precedence(mut self, precedence: [i64; 3]) -> Self {
        self.0.iter_mut().for_each(|one| one.precedence = precedence);
        self
    }
}

impl Summary for Gravest {
    fn combine(&mut self, other: Self) {
        let gravity = |one: &OfKind| (one.finding.tone, one.precedence, one.input);
        for new in other.0 {
            let Some(old) = self.0.iter_mut().find(|old| old.finding.kind == new.finding.kind)
            else {
                self.0.push(new);
                self.0.arrange_by_key(|one| one.finding.kind);
                continue;
            };
            let files = old.files + new.files;
            if gravity(&new) < gravity(old) {
                *old = new;
            }
            old.files = files;
        }
    }

    fn conclude(self, _: &Cycles) -> Vec<Finding> {
        let counting = |OfKind { mut finding, files, .. }| {
            if files > 1 {
                finding.headline +=
                    &format!(" (and the like in {})", counted(files - 1, "more file"));
            }
            finding
        };
        self.0.into_iter().map(counting).collect()
    }
}
