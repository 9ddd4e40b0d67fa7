//! `debugcaps export`: one clean trace from any number of journals and traces.
//!
//! A first pass over each input collects its slices, and decides where each goes and whether it
//! stays. A second pass streams the events out.

mod clocks;
mod events;
mod header;
mod ids;
mod lanes;
mod plan;
mod trim;
mod writer;

pub(crate) use trim::Trim;

use crate::output;
use crate::read::{Scratch, Source};
use crate::timeline::{Purpose, Timeline};
use crate::units::{Nanos, counted};
use anyhow::{Result, bail};
use flate2::{Compression, write::GzEncoder};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  debugcaps export trace.json.journal -o trace.json     Recover a crashed run
  debugcaps export rank*.json.gz -o all.json.gz         Merge ranks
  debugcaps export big.json --last 2s -o end.json       Keep the end
  debugcaps export big.json --min-duration 50us -o coarse.json";

/// Recover, repair, merge and trim traces into one that every viewer opens
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Journals or Chrome traces; `-` is the standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The trace to write: gzipped if it ends in .gz; `-` is the standard output
    #[arg(short, long, value_name = "TRACE")]
    output: PathBuf,
    #[command(flatten)]
    trim: Trim,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let summary = export(&args.files, &args.output, &args.trim)?;
    let mut message =
        format!("wrote {} to {}", counted(summary.events, "event"), args.output.display());
    for (count, verb, noun, rest) in [
        (summary.moved, "moved", "crossing slice", " to extra lanes"),
        (summary.unfinished, "closed", "unfinished slice", ""),
        (summary.trimmed, "trimmed", "event", ""),
    ] {
        if count > 0 {
            message += &format!("; {verb} {}{rest}", counted(count, noun));
        }
    }
    output::note(message);
    Ok(ExitCode::SUCCESS)
}

/// What an export did.
#[derive(Default)]
pub(crate) struct Summary {
    /// The events written, metadata aside.
    pub(crate) events: u64,
    pub(crate) moved: u64,
    pub(crate) unfinished: u64,
    pub(crate) trimmed: u64,
    /// By the recorders.
    pub(crate) dropped: u64,
    /// Whether part of an input could not be read.
    pub(crate) is_damaged: bool,
}

/// Writes `files` as one trace at `path`, whole or not at all. Warnings go to stderr.
pub(crate) fn export(files: &[PathBuf], path: &Path, trim: &Trim) -> Result<Summary> {
    let replaced = files.iter().position(|file| output::replaces(path, file));
    let refuse = |reason: &str| {
        bail!("{} is an input, and {reason}; give -o another name", path.display());
    };
    if replaced.is_some() && trim.is_active() {
        return refuse("trimming would lose some of it");
    }
    // The second time that `export *.json -o all.json` is run.
    if replaced.is_some() && files.len() > 1 {
        return refuse("if it is an earlier merge of the others, every event would be there twice");
    }
    let export = Export::load(files, trim)?;
    if replaced.is_some_and(|place| export.inputs[place].would_lose_data()) {
        return refuse("what could not be read from it would be lost");
    }
    output::write_file(path, |out| {
        if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
            return export.write(out);
        }
        let mut gzip = GzEncoder::new(out, Compression::new(3));
        let summary = export.write(&mut gzip)?;
        gzip.try_finish()?;
        Ok(summary)
    })
}

/// An export after its first pass.
pub(crate) struct Export<'a> {
    inputs: Vec<Input>,
    anchor: Option<Nanos>,
    filter: trim::Filter<'a>,
}

impl<'a> Export<'a> {
    pub(crate) fn load(files: &[PathBuf], trim: &'a Trim) -> Result<Self> {
        let mut scratch = Scratch::default();
        let mut inputs: Vec<_> =
            files.iter().map(|f| Input::load(f, trim, &mut scratch)).collect::<Result<_>>()?;
        let anchor = clocks::align(&mut inputs);
        Ok(Self { filter: trim.filter(&inputs)?, inputs, anchor })
    }

    pub(crate) fn write(self, out: &mut dyn Write) -> Result<Summary> {
        let Self { mut inputs, anchor, filter } = self;
        let dropped =
            inputs.iter().map(|input| input.timeline.dropped()).fold(0, u64::saturating_add);
        let is_damaged = inputs.iter().any(Input::would_lose_data);
        let mut summary = Summary { dropped, is_damaged, ..Summary::default() };
        let mut writer = writer::Writer::new(out)?;
        let mut pids = ids::Numbers::for_processes(&inputs);
        let (labels, count) = (header::labels(&inputs), inputs.len());
        for (place, (input, labels)) in inputs.iter_mut().zip(labels).enumerate() {
            let plan = plan::Plan::new(input, &filter, &mut pids, &mut summary);
            let scope = ids::Scope { place, count };
            events::write(input, plan, &filter, scope, &labels, &mut writer, &mut summary)?;
        }
        writer.finish(&header::fields(&inputs, anchor))?;
        Ok(summary)
    }
}

/// One input after the first pass.
struct Input {
    source: Source,
    timeline: Timeline,
    /// The ends of its arrows, if trimming may take their slices away.
    flow_points: Vec<trim::FlowPoint>,
    /// What is added to its times.
    shift: Nanos,
}

impl Input {
    fn load(file: &Path, trim: &Trim, scratch: &mut Scratch) -> Result<Self> {
        let source = Source::snapshot(file, scratch)?;
        let mut flow_points = Vec::new();
        let timeline = Timeline::load(&source, Purpose::Export, |event, track| {
            if trim.is_active() {
                flow_points.extend(trim::FlowPoint::new(event, track));
            }
        })?;
        timeline.document.damage.warn(file);
        Ok(Self { source, timeline, flow_points, shift: 0 })
    }

    fn would_lose_data(&self) -> bool {
        let damage = &self.timeline.document.damage;
        damage.skipped_events > 0 || !damage.notes.is_empty()
    }
}
