//! The arrows of a trace.

use crate::{Slice, Trace};
use serde_json::Value;

impl Trace {
    /// The slice that each arrow starts in and the one that it ends in, by the start of the latter.
    pub fn arrows(&self) -> Vec<(&Slice, &Slice)> {
        let innermost = |event: &Value| {
            let at = (event["ts"].as_f64().unwrap() * 1e3).round() as u64;
            let on_track = |it: &&Slice| event["pid"] == it.pid && event["tid"] == it.tid;
            let around = |it: &&Slice| (it.start..it.end).contains(&at);
            self.slices.iter().filter(around).rfind(on_track).expect("an arrow is tied to slices")
        };
        let tails = self.phase("s");
        let arrow = |head: &Value| {
            let tail = tails.iter().find(|tail| tail["id"] == head["id"]).expect("a tail");
            (innermost(tail), innermost(head))
        };
        let mut arrows: Vec<_> = self.phase("f").into_iter().map(arrow).collect();
        arrows.sort_by_key(|(_, to)| to.start);
        arrows
    }
}
