//! What adds up over the files of a job.

use super::groups::Group;
use super::slowest::Instance;
use super::times::{self, NameTimes};
use super::tree::{Growing, Tree};
use crate::analyses::fate;
use crate::content::Finding;
use crate::examined::Examined;
use crate::intervals::Interval;
use crate::overview::Overview;
use crate::points::{Counter, Instant, Points};
use crate::read::Damage;
use crate::sorting::Arrange;
use crate::tally::Tally;
use crate::units::Nanos;
use debugcaps_trace::model::{Kind, Role};
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::Value;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// All that is said of a job.
#[derive(Default)]
#[expect(missing_docs, reason = "the fields are the keys of docs/reference/report-json.md")]
pub struct Report {
    /// Those that were read.
    pub files: Vec<PathBuf>,
    /// A sentence on each of the others.
    pub left_out: Vec<String>,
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
    /// The gravest first.
    pub findings: Vec<Finding>,
    pub names: Vec<NameTimes>,
    pub not_work: Vec<NotWork>,
    pub counters: Vec<Counter>,
    pub instants: Vec<Instant>,
    pub groups: Vec<Group>,
    pub slowest: Vec<Instance>,
    pub tree: Tree,
    pub overview: Overview,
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
#[expect(missing_docs, reason = "the fields are the keys of docs/reference/report-json.md")]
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

#[derive(Default)]
pub(super) struct Totals {
    report: Report,
    files: BTreeMap<usize, OfFile>,
    /// The first and the last Unix time of the files that have an anchor.
    unix_span: Option<Interval>,
    names: FxHashMap<(Kind, String), Tally>,
    not_work: BTreeMap<(Kind, Role, String), (u64, Nanos)>,
    instants: FxHashMap<String, u64>,
    tree: Growing,
}

impl Totals {
    pub(super) fn add(&mut self, file: &Examined, points: Points, with_tree: bool) {
        let timeline = &file.timeline;
        let tracks = file.selected_tracks();
        self.add_description(file);
        times::each_name(tracks, timeline, |kind, name, durations, own| {
            let tally = self.names.entry((kind, name.into())).or_default();
            tally.add(durations, own, file.is_only_file());
        });
        self.add_not_work(file);
        if with_tree {
            self.tree.add(tracks, timeline);
        }
        let (counters, instants) = points.finish();
        for (name, count) in instants {
            *self.instants.entry(name).or_default() += count;
        }
        let ends = fate::ends(timeline);
        // A sampler describes the program, which may have done so itself.
        let is_a_repeat = |end: &fate::End| {
            let is_its_own =
                |other: &fate::End| !other.run.is_sampler && other.run.pid == end.run.pid;
            end.run.is_sampler && ends.iter().any(is_its_own)
        };
        let runs = ends.iter().filter(|end| !is_a_repeat(end)).map(|end| Run {
            description: end.run.description.clone(),
            fate: end.words(),
            mildness: end.fate as u8,
        });
        let path = timeline.catalog.path.clone();
        self.files.insert(file.input, OfFile { path, runs: runs.collect(), counters });
    }

    fn add_description(&mut self, file: &Examined) {
        let report = &mut self.report;
        let catalog = &file.timeline.catalog;
        let (first, last) = catalog.span();
        let span = file
            .part
            .as_ref()
            .map_or(Interval::new(first, last), |part| part.span.unwrap_or_default());
        report.events += catalog.events;
        for track in file.selected_tracks() {
            report.slices += track.slices.len() as u64;
            report.tracks += u64::from(!track.slices.is_empty());
        }
        report.dropped = report.dropped.saturating_add(catalog.dropped());
        report.duration_ns = report.duration_ns.max(span.length());
        if let Some(anchor) = catalog.anchor() {
            let span =
                Interval::new(anchor.saturating_add(span.start), anchor.saturating_add(span.end));
            self.unix_span = Some(self.unix_span.map_or(span, |others| others.hull(span)));
        }
        if file.is_only_file() {
            report.damage = catalog.document.damage.clone();
        } else {
            report.damage.absorb(&catalog.document.damage, &catalog.path.to_string_lossy());
        }
        if self.files.keys().next().is_none_or(|first| file.input < *first) {
            let short =
                catalog.document.fields.iter().filter(|(_, json)| json.len() <= METADATA_BYTES);
            let parsed = |(key, json): (&String, &Vec<u8>)| {
                Some((key.clone(), serde_json::from_slice(json).ok()?))
            };
            report.metadata = short.filter_map(parsed).collect();
        }
    }

    fn add_not_work(&mut self, file: &Examined) {
        for track in file.selected_tracks().iter().filter(|track| track.has_not_work) {
            for slice in track.slices.iter().filter(|slice| !slice.role().is_work()) {
                let key = (track.kind, slice.role(), file.timeline.name(slice).into());
                let (count, total) = self.not_work.entry(key).or_default();
                *count += 1;
                *total = total.saturating_add(slice.duration());
            }
        }
    }

    pub(super) fn finish(self) -> Report {
        let mut report = self.report;
        for file in self.files.into_values() {
            report.files.push(file.path);
            report.runs.extend(file.runs);
            report.counters.extend(file.counters);
        }
        report.counters.arrange_by(|a, b| a.name.cmp(&b.name));
        if let Some(span) = self.unix_span {
            report.start_unix_ns = Some(span.start);
            report.duration_ns = report.duration_ns.max(span.length());
        }
        let row = |((track, name), tally): (_, Tally)| NameTimes {
            name,
            track,
            figures: tally.figures(),
        };
        report.names = self.names.into_iter().map(row).collect();
        let row = |((track, role, name), (count, total_ns))| NotWork {
            name,
            track,
            role,
            count,
            total_ns,
        };
        report.not_work = self.not_work.into_iter().map(row).collect();
        report.not_work.arrange_by_key(|row| Reverse(row.total_ns));
        report.instants =
            self.instants.into_iter().map(|(name, count)| Instant { name, count }).collect();
        report.instants.arrange_by(|a, b| b.count.cmp(&a.count).then_with(|| a.name.cmp(&b.name)));
        report.tree = self.tree.finish();
        report
    }
}
