//! What adds up over the files of a job.

use super::groups::Group;
use super::slowest::Instance;
use crate::Damage;
use crate::answers::{Answer, Subject};
use crate::findings::{Finding, fates};
use crate::tally::Tally;
use crate::timeline::Timeline;
use crate::timeline::points::{Counter, Instant, Points};
use crate::timeline::times::{self, Row};
use crate::timeline::tree::{Growing, Tree};
use crate::units::{Nanos, counted};
use debugcaps_trace::model::{Kind, Role};
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::Value;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// All that is said of a job.
#[derive(Default)]
#[expect(missing_docs, reason = "the fields are the keys of docs/report-json.md")]
pub struct Report {
    /// Those that were read.
    pub files: Vec<PathBuf>,
    pub events: u64,
    pub slices: u64,
    pub tracks: u64,
    pub duration_ns: Nanos,
    pub start_unix_ns: Option<Nanos>,
    pub dropped: u64,
    pub damage: Damage,
    pub runs: Vec<Run>,
    /// That of the first file.
    pub metadata: BTreeMap<String, Value>,
    pub findings: Vec<Finding>,
    /// The most important first.
    pub answers: Vec<Answer>,
    pub names: Vec<times::Row>,
    pub not_work: Vec<NotWork>,
    pub counters: Vec<Counter>,
    pub instants: Vec<Instant>,
    pub groups: Vec<Group>,
    pub slowest: Vec<Instance>,
    pub tree: Tree,
}

/// A longer member of the trace's outer object is data, and not a description of the run.
const METADATA_BYTES: usize = 64 << 10;

/// One of our recorders.
pub struct Run {
    /// Its `debugcaps_run`.
    pub description: Value,
    /// How its process ended, in a few words.
    pub fate: &'static str,
    /// The gravest end is 0.
    pub mildness: u8,
}

/// The slices of one name that are not work.
#[derive(Serialize)]
#[expect(missing_docs, reason = "the fields are the keys of docs/report-json.md")]
pub struct NotWork {
    pub name: String,
    pub track: Kind,
    pub role: Role,
    pub count: u64,
    pub total_ns: Nanos,
}

/// What is listed file by file.
struct OfFile {
    path: PathBuf,
    runs: Vec<Run>,
    counters: Vec<Counter>,
}

/// The gravest finding of one kind in any file.
struct Gravest {
    finding: Finding,
    input: usize,
    /// How many files have one.
    files: u64,
}

#[derive(Default)]
pub(super) struct Totals {
    report: Report,
    files: BTreeMap<usize, OfFile>,
    /// The first and the last Unix time of the files that have an anchor.
    unix_span: Option<(Nanos, Nanos)>,
    names: FxHashMap<(Kind, String), Tally>,
    not_work: BTreeMap<(Kind, Role, String), (u64, Nanos)>,
    instants: FxHashMap<String, u64>,
    gravest: BTreeMap<&'static str, Gravest>,
    tree: Growing,
}

impl Totals {
    pub(super) fn add(
        &mut self,
        subject: &Subject,
        points: Points,
        findings: Vec<Finding>,
        with_tree: bool,
    ) {
        let timeline = subject.selected;
        self.add_description(subject);
        times::each_name(timeline, |kind, name, durations, own| {
            let tally = self.names.entry((kind, name.into())).or_default();
            tally.add(durations, own, subject.is_only_file);
        });
        self.add_not_work(timeline);
        if with_tree {
            self.tree.add(timeline);
        }
        let (counters, instants) = points.finish();
        for (name, count) in instants {
            *self.instants.entry(name).or_default() += count;
        }
        let run = |(run, mildness, fate): (&Value, _, _)| Run {
            description: run.clone(),
            fate,
            mildness,
        };
        let (path, runs) =
            (timeline.catalog.path.clone(), fates(timeline).into_iter().map(run).collect());
        self.files.insert(subject.input, OfFile { path, runs, counters });
        if subject.is_only_file {
            self.report.findings = findings;
        } else {
            findings.into_iter().for_each(|finding| self.add_finding(finding, subject));
        }
    }

    fn add_description(&mut self, subject: &Subject) {
        let (report, timeline) = (&mut self.report, subject.selected);
        let (catalog, (first, last)) = (&timeline.catalog, timeline.catalog.span());
        report.events += catalog.events;
        report.slices += timeline.slice_count();
        report.tracks += timeline.track_count();
        report.dropped = report.dropped.saturating_add(catalog.dropped());
        report.duration_ns = report.duration_ns.max(last.saturating_sub(first));
        if let Some(anchor) = catalog.anchor() {
            let [first, last] = [first, last].map(|time| anchor.saturating_add(time));
            let span = self.unix_span.get_or_insert((first, last));
            *span = (span.0.min(first), span.1.max(last));
        }
        if subject.is_only_file {
            report.damage = catalog.document.damage.clone();
        } else {
            report.damage.absorb(&catalog.document.damage, &catalog.path.to_string_lossy());
        }
        if self.files.keys().next().is_none_or(|first| subject.input < *first) {
            let short = catalog.document.fields.iter().filter(|it| it.1.len() <= METADATA_BYTES);
            let parsed = |(key, json): (&String, &Vec<u8>)| {
                Some((key.clone(), serde_json::from_slice(json).ok()?))
            };
            report.metadata = short.filter_map(parsed).collect();
        }
    }

    fn add_not_work(&mut self, timeline: &Timeline) {
        for track in &timeline.tracks {
            for slice in &track.not_work {
                let key = (track.kind, slice.role(), timeline.name(slice.name).into());
                let (count, total) = self.not_work.entry(key).or_default();
                (*count, *total) = (*count + 1, total.saturating_add(slice.duration()));
            }
        }
    }

    fn add_finding(&mut self, mut finding: Finding, subject: &Subject) {
        finding.headline = format!("{}: {}", subject.file_label(), finding.headline);
        finding.data["file"] = subject.selected.catalog.path.to_string_lossy().into();
        let mut new = Gravest { finding, input: subject.input, files: 1 };
        if let Some(old) = self.gravest.remove(new.finding.kind) {
            let files = old.files + 1;
            new = std::cmp::min_by_key(old, new, |it| (it.finding.tone, it.input));
            new.files = files;
        }
        self.gravest.insert(new.finding.kind, new);
    }

    pub(super) fn finish(self) -> Report {
        let mut report = self.report;
        for file in self.files.into_values() {
            report.files.push(file.path);
            report.runs.extend(file.runs);
            report.counters.extend(file.counters);
        }
        report.counters.sort_by(|a, b| a.name.cmp(&b.name));
        if let Some((first, last)) = self.unix_span {
            report.start_unix_ns = Some(first);
            report.duration_ns = report.duration_ns.max(last.saturating_sub(first));
        }
        for Gravest { mut finding, files, .. } in self.gravest.into_values() {
            if files > 1 {
                finding.headline +=
                    &format!(" (and the like in {})", counted(files - 1, "more file"));
            }
            report.findings.push(finding);
        }
        report.findings.sort_by_key(|finding| finding.tone);
        let row =
            |((track, name), tally): (_, Tally)| Row { name, track, figures: tally.figures() };
        report.names = self.names.into_iter().map(row).collect();
        let row = |((track, role, name), (count, total_ns))| NotWork {
            name,
            track,
            role,
            count,
            total_ns,
        };
        report.not_work = self.not_work.into_iter().map(row).collect();
        report.not_work.sort_by_key(|row| Reverse(row.total_ns));
        report.instants =
            self.instants.into_iter().map(|(name, count)| Instant { name, count }).collect();
        report.instants.sort_by(|a, b| b.count.cmp(&a.count).then_with(|| a.name.cmp(&b.name)));
        report.tree = self.tree.finish();
        report
    }
}
