//! The form of `--json`, which docs/reference/report-json.md promises.

use super::args::Args;
use debugcaps_analysis::Damage;
use debugcaps_analysis::content::Finding;
use debugcaps_analysis::points;
use debugcaps_analysis::report::{Group, Instance, NotWork, Report, times, tree};
use debugcaps_analysis::units::Nanos;
use serde::Serialize;
use serde_json::Value;
use std::borrow::Cow;
use std::collections::BTreeMap;

#[derive(Serialize)]
pub(super) struct Form<'a> {
    format: u32,
    file: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    files: Option<Vec<Cow<'a, str>>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    left_out: &'a [String],
    events: u64,
    slices: u64,
    duration_ns: Nanos,
    start_unix_ns: Option<Nanos>,
    dropped: u64,
    damage: &'a Damage,
    runs: Vec<&'a Value>,
    metadata: &'a BTreeMap<String, Value>,
    findings: &'a [Finding],
    names: Vec<&'a times::NameTimes>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    groups: &'a [Group],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    slowest: &'a [Instance],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    not_work: &'a [NotWork],
    counters: &'a [points::Counter],
    instants: &'a [points::Instant],
    #[serde(skip_serializing_if = "Option::is_none")]
    tree: Option<&'a [tree::Node]>,
}

impl<'a> Form<'a> {
    pub(super) fn new(report: &'a Report, args: &'a Args) -> Self {
        let files = report.files.iter().map(|file| file.to_string_lossy());
        Self {
            format: 1,
            file: args.files[0].to_string_lossy(),
            files: (args.files.len() > 1 || report.files != args.files).then(|| files.collect()),
            left_out: &report.left_out,
            events: report.events,
            slices: report.slices,
            duration_ns: report.duration_ns,
            start_unix_ns: report.start_unix_ns,
            dropped: report.dropped,
            damage: &report.damage,
            runs: report.runs.iter().map(|run| &run.description).collect(),
            metadata: &report.metadata,
            findings: &report.findings,
            names: report.names.iter().filter(|row| args.lists(&row.name)).collect(),
            groups: &report.groups,
            slowest: &report.slowest,
            not_work: &report.not_work,
            counters: &report.counters,
            instants: &report.instants,
            tree: args.tree.then_some(&report.tree.nodes),
        }
    }
}
