//! `debugcaps export`: one clean trace or table from any number of traces.

use crate::options::{Read, Trim};
use crate::{output, whole_file};
use anyhow::{Result, bail};
use debugcaps_analysis::units::counted;
use debugcaps_analysis::{Export, Format, Reading, Selection, Summary};
use flate2::{Compression, write::GzEncoder};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  debugcaps export trace.json.journal -o trace.json     Recover a crashed run
  debugcaps export rank*.json.gz -o all.pftrace         Merge ranks, for Perfetto
  debugcaps export profile.sqlite -o slices.parquet     A table, for DuckDB or Spark
  debugcaps export big.json --last 2s -o end.json       Keep the end
  debugcaps export big.json --step 6 -o step.json       Keep one step";

/// Extensions that promise something other than Chrome JSON.
const OTHER_FORMATS: [&str; 22] = [
    "perfetto-trace",
    "perfetto",
    "pb",
    "proto",
    "pq",
    "arrow",
    "feather",
    "csv",
    "tsv",
    "sqlite",
    "db",
    "nsys-rep",
    "otf2",
    "html",
    "svg",
    "xml",
    "zst",
    "zstd",
    "zip",
    "xz",
    "bz2",
    "tar",
];

/// Recover, repair, merge, trim and convert traces
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Traces; `-` is the standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// What to write: NAME.pftrace for Perfetto's protobuf, NAME.parquet for a table, and else
    /// Chrome JSON. A further .gz gzips it, and `-` is the standard output
    #[arg(short, long, value_name = "TRACE")]
    output: PathBuf,
    #[command(flatten)]
    read: Read,
    #[command(flatten)]
    trim: Trim,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let summary = export(&args.files, &args.output, args.read.reading(), &args.trim.selection())?;
    let mut message = wrote(&summary, &args.output);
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

/// How a closing line begins.
pub(crate) fn wrote(summary: &Summary, path: &Path) -> String {
    let noun = if holds_everything(path) { "event" } else { "row" };
    format!("wrote {} to {}", counted(summary.events, noun), path.display())
}

/// Whether the format that `path` asks for can take a journal's place. A table has only slices.
pub(crate) fn holds_everything(path: &Path) -> bool {
    format_of(path).0 != Format::Parquet
}

/// Writes `files` as one trace at `path`, whole or not at all. Warnings go to stderr.
pub(crate) fn export(
    files: &[PathBuf],
    path: &Path,
    reading: Reading,
    selection: &Selection,
) -> Result<Summary> {
    let (format, extension, is_gzipped) = format_of(path);
    let export = Export::load(files, reading, selection, format)?;
    let is_named = files.iter().any(|file| whole_file::replaces(path, file));
    let inputs = export.inputs();
    let counts = inputs.iter().any(|file| whole_file::replaces(path, file));
    let refuse = |reason: &str| {
        bail!("{} is an input, and {reason}; give -o another name", path.display());
    };
    if (is_named || counts) && selection.is_active() {
        return refuse("trimming would lose some of it");
    }
    if counts && inputs.len() > 1 {
        return refuse("the merge would take its place");
    }
    if (is_named || counts) && export.is_lossy() {
        return refuse("what could not be read from it would be lost");
    }
    if OTHER_FORMATS.contains(&extension.as_str()) {
        output::warn(format_args!(
            "{} gets Chrome JSON, whatever its name says; the other formats are .pftrace and .parquet",
            path.display()
        ));
    }
    whole_file::write(path, |out| {
        if !is_gzipped {
            return export.write(out, path);
        }
        let mut gzip = GzEncoder::new(out, Compression::new(3));
        let summary = export.write(&mut gzip, path)?;
        gzip.try_finish()?;
        Ok(summary)
    })
}

/// The format that a name asks for, the extension that says so, and whether `.gz` follows that.
fn format_of(path: &Path) -> (Format, String, bool) {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let plain = name.strip_suffix(".gz");
    let extension = plain.unwrap_or(&name).rsplit_once('.').map_or("", |(_, extension)| extension);
    let format = match extension {
        "pftrace" => Format::Perfetto,
        "parquet" => Format::Parquet,
        _ => Format::Chrome,
    };
    (format, extension.into(), plain.is_some())
}
