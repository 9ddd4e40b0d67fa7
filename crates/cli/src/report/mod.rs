//! `debugcaps report`: where the time went, how the run ended, and what the backends found.

mod flame;
mod page;
mod sections;

use crate::options::{Measure, Read, Select};
use crate::render::{self, Section, Tone};
use crate::{output, whole_file};
use anyhow::{Result, ensure};
use debugcaps_analysis::findings::Finding;
use debugcaps_analysis::timeline::{Timeline, points, times, tree};
use debugcaps_analysis::units::Nanos;
use debugcaps_analysis::{Damage, Examined, Kind, examine};
use regex::Regex;
use serde::Serialize;
use serde_json::Value;
use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

/// A longer member of the trace's outer object is data, and not a description of the run.
const METADATA_BYTES: usize = 64 << 10;

const EXAMPLES: &str = "\
Examples:
  debugcaps report trace.json
  debugcaps report trace.json.journal                After a crash, or while it hangs
  debugcaps report trace.json --tree
  debugcaps report trace.json --step 6 --where kind=device
  debugcaps report trace.json --name 'gemm|conv' --sort p99
  debugcaps report trace.json --html report.html     One page to attach to a bug";

/// Show where the time went, what was running at the end, and what the backends found
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A trace; `-` is the standard input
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
    #[command(flatten)]
    read: Read,
    #[command(flatten)]
    select: Select,
}

/// The form of `--json`, which docs/report-json.md promises.
#[derive(Serialize)]
struct Report<'a> {
    format: u32,
    file: Cow<'a, str>,
    events: u64,
    slices: u64,
    duration_ns: Nanos,
    start_unix_ns: Option<Nanos>,
    dropped: u64,
    damage: &'a Damage,
    runs: Vec<&'a Value>,
    #[serde(skip)]
    fates: Vec<(&'a Value, &'static str)>,
    metadata: BTreeMap<&'a str, Value>,
    findings: Vec<Finding>,
    names: Vec<times::Row<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    not_work: Vec<times::NotWork<'a>>,
    counters: Vec<points::Counter>,
    instants: Vec<points::Instant>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tree: Option<&'a [tree::Node<'a>]>,
    /// The self time of each kind of track, whatever names are listed.
    #[serde(skip)]
    busy_ns: BTreeMap<Kind, Nanos>,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    if let Some(page) = &args.html {
        let is_input = whole_file::replaces(page, &args.file);
        ensure!(!is_input, "{} is the trace itself; give --html another name", page.display());
    }
    let Examined { timeline, points, findings } =
        examine(&args.file, args.read.reading(), &args.select.selection())?;
    let tree = (args.tree || args.html.is_some()).then(|| tree::Tree::new(&timeline));
    let mut report = Report::new(args, &timeline, findings, points);
    let shown_tree = tree.as_ref().filter(|_| args.tree);
    report.tree = shown_tree.map(|tree| tree.nodes.as_slice());
    if args.json {
        output::print_json(&report)?;
    }
    if let (Some(path), Some(tree)) = (&args.html, &tree) {
        let page = page::render(report, &timeline, tree, args.tree)?;
        whole_file::write(path, |out| Ok(out.write_all(page.as_bytes())?))?;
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
        let (mut names, mut not_work) = (times::by_name(timeline), times::not_work(timeline));
        let catalog = &timeline.catalog;
        let mut busy_ns = BTreeMap::new();
        for row in &names {
            let sum = busy_ns.entry(row.track).or_insert(0);
            *sum = row.self_ns.saturating_add(*sum);
        }
        let (mut counters, mut instants) = points.finish();
        if let Some(pattern) = &args.name {
            names.retain(|row| pattern.is_match(row.name));
            not_work.retain(|row| pattern.is_match(row.name));
            counters.retain(|counter| pattern.is_match(&counter.name));
            instants.retain(|instant| pattern.is_match(&instant.name));
            if names.is_empty() && not_work.is_empty() && counters.is_empty() && instants.is_empty()
            {
                output::warn(format_args!("no name matches --name {pattern}; (?i) ignores case"));
            }
        }
        names.sort_unstable_by_key(|row| (row.track, Reverse(args.sort.of(row)), row.name));
        let (first, last) = catalog.span();
        let metadata = (catalog.document.fields.iter())
            .filter(|(_, json)| json.len() <= METADATA_BYTES)
            .filter_map(|(key, json)| Some((key.as_str(), serde_json::from_slice(json).ok()?)));
        Self {
            format: 1,
            file: args.file.to_string_lossy(),
            events: catalog.events,
            slices: timeline.slice_count(),
            duration_ns: last.saturating_sub(first),
            start_unix_ns: catalog.anchor().map(|anchor| anchor.saturating_add(first)),
            dropped: catalog.dropped(),
            damage: &catalog.document.damage,
            fates: debugcaps_analysis::findings::fates(timeline),
            runs: catalog.runs.iter().map(|(_, run)| run).collect(),
            metadata: metadata.collect(),
            findings,
            names,
            not_work,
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
