//! What a backend has to say about a trace, beyond where the time went.
//!
//! To add a backend, implement `Analysis` in a file of its own and list it in `analyses`.
//! `report` shows the result on the terminal, in `--json` and on the page.

mod commands;
mod crash;
mod failed_calls;
mod fate;
pub(crate) mod finding;
mod late_ends;
mod layers;
mod level_zero;
mod passes;
mod tuning;

pub(crate) use fate::{fates, ways_of_ending};
pub(crate) use finding::Analysis;
pub use finding::Finding;

use crate::content::Section;
use crate::timeline::Timeline;
use debugcaps_trace::model::{Event, Memo};

/// Findings of one tone are shown in this order.
fn analyses() -> Vec<Box<dyn Analysis>> {
    vec![
        // One line for each backend.
        Box::<crash::Crash>::default(),
        Box::<commands::Commands>::default(),
        Box::<failed_calls::FailedCalls>::default(),
        Box::<late_ends::LateEnds>::default(),
        Box::<layers::Layers>::default(),
        Box::<passes::Passes>::default(),
        Box::<tuning::Tuning>::default(),
        Box::<level_zero::LevelZero>::default(),
    ]
}

impl From<Finding> for Section {
    fn from(finding: Finding) -> Self {
        Self { title: finding.headline, tone: finding.tone, blocks: finding.blocks }
    }
}

/// Every analysis, at work on one trace.
pub(crate) struct Analyses {
    all: Vec<Box<dyn Analysis>>,
    /// The places in `all` of those who want a label's events.
    routes: Memo<Vec<usize>>,
}

impl Analyses {
    pub(crate) fn new() -> Self {
        Self { all: analyses(), routes: Memo::default() }
    }

    #[inline]
    pub(crate) fn event(&mut self, event: &Event) {
        let wants = |place: &usize| self.all[*place].categories().contains(&event.category());
        for &place in self.routes.get(event.label, || (0..self.all.len()).filter(wants).collect()) {
            self.all[place].event(event);
        }
    }

    /// The findings, the gravest first.
    pub(crate) fn finish(self, timeline: &Timeline) -> Vec<Finding> {
        let mut findings: Vec<_> = self.all.into_iter().flat_map(|a| a.finish(timeline)).collect();
        findings.sort_by_key(|finding| finding.tone);
        findings
    }
}
