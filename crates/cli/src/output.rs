//! Results, messages and progress on the terminal.

use crate::render::printable;
use anstyle::{AnsiColor, Style};
use anyhow::Result;
use debugcaps_analysis::{Observer, Progress};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// A smaller file is read before a bar could be seen.
const PROGRESS_FROM_BYTES: u64 = 8 << 20;

/// Shows what the analysis has to say while it works.
pub(crate) struct Terminal;

impl Observer for Terminal {
    fn warn(&self, message: &str) {
        warn(message);
    }

    fn progress(&self, activity: &str, path: &Path, length: Option<u64>) -> Progress {
        let bar = progress(activity, path, length);
        Box::new(move |bytes| bar.inc(bytes))
    }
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

/// Whether the reader of our output, such as `head`, has seen enough.
pub(crate) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe)
}
