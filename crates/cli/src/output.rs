//! Where results and messages go: files that appear whole or not at all, and the terminal.

use crate::render::printable;
use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// A smaller file is read before a bar could be seen.
const PROGRESS_FROM_BYTES: u64 = 8 << 20;

/// Has `write` fill the file at `path`, which is replaced only if that succeeds. `-` is the
/// standard output.
pub(crate) fn write_file<T>(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<T>,
) -> Result<T> {
    let cannot_write = || format!("cannot write {}", path.display());
    let fill = |file: &mut dyn Write| {
        let mut buffered = BufWriter::with_capacity(1 << 16, file);
        let value = write(&mut buffered).with_context(cannot_write)?;
        buffered.flush().with_context(cannot_write)?;
        Ok(value)
    };
    if path == Path::new("-") {
        return fill(&mut io::stdout().lock());
    }
    let existing = path.metadata().ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return fill(&mut File::create(path).with_context(cannot_write)?);
    }
    // A symbolic link is written through, not replaced.
    let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    // Not hidden, since a kill leaves it behind.
    let mut partial = tempfile::Builder::new()
        .prefix("debugcaps-partial-")
        .make_in(target.parent().unwrap_or(&target), |path| File::create_new(path))
        .with_context(cannot_write)?;
    if let Some(existing) = existing {
        partial.as_file().set_permissions(existing.permissions()).with_context(cannot_write)?;
    }
    let value = fill(partial.as_file_mut())?;
    partial.persist(target).map_err(io::Error::from).with_context(cannot_write)?;
    Ok(value)
}

/// Whether writing `output` would replace `input`, or a file of that journal.
pub(crate) fn replaces(output: &Path, input: &Path) -> bool {
    matches!((output.canonicalize(), input.canonicalize()), (Ok(o), Ok(i)) if o.starts_with(&i))
}

/// A file with no name, which is gone once closed.
pub(crate) fn scratch_file() -> Result<File> {
    tempfile::tempfile().context("cannot make a temporary file; set TMPDIR to a writable folder")
}

/// Prints `text`, with its colours only on a terminal.
pub(crate) fn print(text: &str) -> Result<()> {
    Ok(anstream::stdout().lock().write_all(text.as_bytes())?)
}

/// Prints `value` as JSON.
pub(crate) fn print_json(value: &impl serde::Serialize) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    serde_json::to_writer_pretty(&mut out, value).map_err(io::Error::from)?;
    writeln!(out)?;
    Ok(out.flush()?)
}

/// Says on stderr what was done.
pub(crate) fn note(message: impl Display) {
    say("debugcaps", Style::new(), message);
}

pub(crate) fn warn(message: impl Display) {
    say("warning", AnsiColor::Yellow.on_default(), message);
}

pub(crate) fn error(message: impl Display) {
    say("error", AnsiColor::Red.on_default(), message);
}

fn say(label: &str, style: Style, message: impl Display) {
    let style = style.bold();
    // With stderr closed there is nobody left to tell.
    let _ = writeln!(
        anstream::stderr(),
        "{style}{label}:{style:#} {}",
        printable(&message.to_string())
    );
}

/// A bar for `length` bytes of `path`, or a spinner if that is unknown. It is drawn only on a
/// terminal, and wiped when dropped.
pub(crate) fn progress(activity: &str, path: &Path, length: Option<u64>) -> ProgressBar {
    let (bar, template) = match length {
        Some(..PROGRESS_FROM_BYTES) => return ProgressBar::hidden(),
        Some(length) => (ProgressBar::new(length), "{msg} {wide_bar} {percent}%, {eta} left"),
        None => (ProgressBar::new_spinner(), "{msg} {spinner} {elapsed}"),
    };
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let bar = bar
        .with_style(ProgressStyle::with_template(template).expect("the template is valid"))
        .with_message(format!("{activity} {}", printable(&name)))
        .with_finish(ProgressFinish::AndClear);
    if length.is_none() && !bar.is_hidden() {
        bar.enable_steady_tick(std::time::Duration::from_millis(100));
    }
    bar
}
