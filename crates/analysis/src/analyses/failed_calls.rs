//! The calls of OpenCL and CUDA that failed, and the logs of failed builds.

use super::{Analysis, Finding, Gravest};
use crate::content::{Block, Cell, Table, Tone};
use crate::examined::Examined;
use crate::json::{member, text};
use crate::sorting::Arrange;
use crate::timeline::Timeline;
use crate::units::Nanos;
use debugcaps_trace::model::Event;
use debugcaps_trace::schema::category;
use serde::Serialize;
use serde_json::json;
use std::collections::BTreeMap;

/// By call and error.
#[derive(Default)]
pub(super) struct FailedCalls(BTreeMap<(String, String), Failure>);

/// The time and the log are those of the first.
#[derive(Serialize)]
struct Failure {
    call: String,
    error: String,
    count: u64,
    time_ns: Nanos,
    log: Option<String>,
}

impl Analysis for FailedCalls {
    type Summary = Gravest;
    const CATEGORIES: &[&str] = &[category::OPENCL, category::CUDA, category::COPY];

    fn event(&mut self, event: &Event) {
        let args = event.args.json();
        // A query's error is its answer, as when a platform has no GPU.
        let Some(error) = member(&args, "error").filter(|_| !event.name().starts_with("clGet"))
        else {
            return;
        };
        let (call, error) = (event.name().to_owned(), text(error).into_owned());
        let entry = self.0.entry((call.clone(), error.clone()));
        let failure =
            entry.or_insert(Failure { call, error, count: 0, time_ns: Nanos::MAX, log: None });
        failure.count += 1;
        if event.time < failure.time_ns {
            (failure.time_ns, failure.log) =
                (event.time, member(&args, "log").map(|log| text(log).into()));
        }
    }

    fn summarise(self, file: &Examined) -> Gravest {
        Gravest::of(file, self.findings(&file.timeline))
    }
}

impl FailedCalls {
    fn findings(self, timeline: &Timeline) -> Vec<Finding> {
        let mut failures: Vec<_> = self.0.into_values().collect();
        failures.iter_mut().for_each(|failure| failure.time_ns -= timeline.catalog.span().0);
        failures.arrange_by_key(|failure| failure.time_ns);
        let Some(Failure { call, error, .. }) = failures.first() else { return Vec::new() };
        let headline = match failures.iter().map(|failure| failure.count).sum::<u64>() {
            1 => format!("{call} failed with {error}"),
            count => format!("{count} calls failed; the first is {call}, with {error}"),
        };
        let row = |it: &Failure| {
            vec![
                Cell::Count(it.count),
                Cell::Time(it.time_ns),
                Cell::text(&it.error),
                Cell::text(&it.call),
            ]
        };
        let mut blocks = vec![Block::Table(Table::new(
            &["count", "first", "error", "call"],
            failures.iter().map(row),
        ))];
        let log = |it: &Failure| {
            Some(Block::Lines {
                caption: format!("The log of {}:", it.call),
                text: it.log.clone()?,
            })
        };
        blocks.extend(failures.iter().filter_map(log));
        vec![Finding {
            kind: "failed_calls",
            tone: Tone::Warning,
            headline,
            blocks,
            data: json!({ "failures": failures }),
        }]
    }
}
