//! `debugcaps report`: where the time went, how the run ended, and what the backends found.

mod flame;
mod page;
mod points;
mod sections;
pub(crate) mod times;
mod tree;

use crate::findings::{self, Analyses, Finding};
use crate::output;
use crate::read::{Damage, Source, key_text};
use crate::render::{self, Section, Tone};
use crate::timeline::{Purpose, Timeline};
use crate::units::Nanos;
use anyhow::{Result, ensure};
use regex::Regex;
use serde::Serialize;
use serde_json::Value;
use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;
use times::Measure;

/// A longer member of the trace's outer object is data, and not a description of the run.
const METADATA_BYTES: usize = 64 << 10;

const EXAMPLES: &str = "\
Examples:
  debugcaps report trace.json
  debugcaps report trace.json.journal                After a crash, or while it hangs
  debugcaps report trace.json --tree
  debugcaps report trace.json --name 'gemm|conv' --sort p99
  debugcaps report trace.json --html report.html     One page to attach to a bug";

/// Show where the time went, what was running at the end, and what the backends found
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A journal or a Chrome trace; `-` is the standard input
    file: PathBuf,
    /// Print the report as JSON, with every row
    #[arg(long)]
    json: bool,
    /// Write the report as one page that works offline
    #[arg(long, value_name = "PAGE")]
    html: Option<PathBuf>,
    /// Add the call tree
    #[arg(long)]
    tree: bool,
    /// What to rank names by
    #[arg(long, value_name = "COLUMN", default_value = "self")]
    sort: Measure,
    /// How many rows of each table to print; 0 prints all
    #[arg(long, value_name = "N", default_value_t = 20)]
    top: usize,
    /// List only slices, instants and counters with a match in their name
    #[arg(long, value_name = "REGEX")]
    name: Option<Regex>,
}

/// The form of `--json`, which docs/report-json.md promises.
#[derive(Serialize)]
struct Report<'a> {
    format: u32,
    file: Cow<'a, str>,
    events: u32,
    slices: u64,
    duration_ns: Nanos,
    start_unix_ns: Option<Nanos>,
    dropped: u64,
    damage: &'a Damage,
    runs: Vec<&'a Value>,
    metadata: BTreeMap<Cow<'a, str>, Value>,
    findings: Vec<Finding>,
    names: Vec<times::Row<'a>>,
    counters: Vec<points::Counter>,
    instants: Vec<points::Instant>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tree: Option<&'a [tree::Node<'a>]>,
    /// The self time of each kind of track, whatever names are listed.
    #[serde(skip)]
    busy_ns: BTreeMap<crate::timeline::Kind, Nanos>,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    if let Some(page) = &args.html {
        let is_input = output::replaces(page, &args.file);
        ensure!(!is_input, "{} is the trace itself; give --html another name", page.display());
    }
    let source = Source::open(&args.file)?;
    let (mut analyses, mut points) = (Analyses::new(), points::Points::default());
    let timeline = Timeline::load(&source, Purpose::Report, |event, _| {
        analyses.event(event);
        points.event(event);
    })?;
    timeline.document.damage.warn(&args.file);
    let findings = analyses.finish(&findings::Trace { path: &args.file, timeline: &timeline });
    let tree = (args.tree || args.html.is_some()).then(|| tree::Tree::new(&timeline));
    let mut report = Report::new(args, &timeline, findings, points);
    let shown_tree = tree.as_ref().filter(|_| args.tree);
    report.tree = shown_tree.map(|tree| tree.nodes.as_slice());
    if args.json {
        output::print_json(&report)?;
    }
    if let (Some(path), Some(tree)) = (&args.html, &tree) {
        let page = page::render(report, &timeline, tree, args.tree)?;
        output::write_file(path, |out| Ok(out.write_all(page.as_bytes())?))?;
        output::note(format_args!("wrote {}", path.display()));
    } else if !args.json {
        let top = if args.top == 0 { usize::MAX } else { args.top };
        let (mut all, findings) = report.take_findings();
        all.push(sections::summary(&report, &timeline));
        all.extend(sections::tables(&report, top));
        all.extend(shown_tree.into_iter().flat_map(|tree| sections::trees(tree, args.top == 0)));
        all.extend(findings);
        output::print(&render::terminal::render(&all, top))?;
    }
    Ok(ExitCode::SUCCESS)
}

impl<'a> Report<'a> {
    fn new(
        args: &'a Args,
        timeline: &'a Timeline,
        findings: Vec<Finding>,
        points: points::Points,
    ) -> Self {
        let mut names = times::by_name(timeline);
        let slices = names.iter().map(|row| row.count).sum();
        let mut busy_ns = BTreeMap::new();
        for row in &names {
            let sum = busy_ns.entry(row.track).or_insert(0);
            *sum = row.self_ns.saturating_add(*sum);
        }
        let (mut counters, mut instants) = points.finish();
        if let Some(pattern) = &args.name {
            names.retain(|row| pattern.is_match(row.name));
            counters.retain(|counter| pattern.is_match(&counter.name));
            instants.retain(|instant| pattern.is_match(&instant.name));
            if names.is_empty() && counters.is_empty() && instants.is_empty() {
                output::warn(format_args!("no name matches --name {pattern}; (?i) ignores case"));
            }
        }
        names.sort_unstable_by_key(|row| (row.track, Reverse(row.get(args.sort)), row.name));
        let (first, last) = timeline.span();
        let metadata = (timeline.document.fields.iter())
            .filter(|(_, json)| json.len() <= METADATA_BYTES)
            .filter_map(|(key, json)| {
                Some((key_text(key.as_bytes()), serde_json::from_slice(json).ok()?))
            });
        Self {
            format: 1,
            file: args.file.to_string_lossy(),
            events: timeline.document.events,
            slices,
            duration_ns: last.saturating_sub(first),
            start_unix_ns: timeline.anchor().map(|anchor| anchor + first),
            dropped: timeline.dropped(),
            damage: &timeline.document.damage,
            runs: timeline.runs.iter().map(|(_, run)| run).collect(),
            metadata: metadata.collect(),
            findings,
            names,
            counters,
            instants,
            tree: None,
            busy_ns,
        }
    }

    /// The findings that come before everything else, and those that follow the tables.
    fn take_findings(&mut self) -> (Vec<Section>, Vec<Section>) {
        let sections = self.findings.drain(..).map(Section::from);
        sections.partition(|section| section.tone != Tone::Info)
    }
}

/// A JSON value for people: a string without its quotes, and nothing for `null`.
pub(crate) fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        value => value.to_string(),
    }
}
