//! What each analysis implements, and gives.

use crate::content::{Block, Tone};
use crate::timeline::Timeline;
use debugcaps_trace::model::Event;
use serde::Serialize;
use serde_json::Value;

pub(crate) trait Analysis {
    /// The categories whose events it wants. Ours are the names of our crates, such as `debugcaps_gpu`.
    fn categories(&self) -> &'static [&'static str];

    /// Sees one such event, of any sort. Events come in no order.
    fn event(&mut self, event: &Event);

    /// What it found, which is nothing for a trace without its events.
    fn finish(self: Box<Self>, timeline: &Timeline) -> Vec<Finding>;
}

/// An answer that a trace gives.
#[derive(Serialize)]
pub struct Finding {
    /// What scripts know it by. It never changes.
    pub kind: &'static str,
    /// Errors and warnings stand first.
    #[serde(rename = "severity")]
    pub tone: Tone,
    /// The answer in one line.
    pub headline: String,
    /// The details, for people.
    #[serde(skip)]
    pub blocks: Vec<Block>,
    /// The details, for scripts. Its form is promised, and described in docs/report-json.md.
    pub data: Value,
}
