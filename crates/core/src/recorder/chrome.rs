//! The `chrome` sink: a journal while the program runs, and Chrome JSON when it ends.

use super::destination::{Destination, Spared};
use super::run::{Run, shell_word};
use crate::message::{say, warn};
use crate::os::{self, lineage::this_process};
use crate::settings::{self, AtExit};
use crate::switch::{ByteSize, SwitchValue};
use debugcaps_trace::Value;
use debugcaps_trace::journal::{Folder, Journal, Leaving, Recording, Section, Settings, Summary};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A larger journal would hold up the exit for seconds, and give a trace that no viewer opens.
const MAX_EXPORT_AT_EXIT: u64 = 256 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    WholeRun,
    Capture,
    /// A capture whose journal `debugcaps attach` exports.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    Window,
}

pub(super) struct ChromeSink {
    pub(super) journal: Arc<Journal>,
    /// `None` for a journal in memory.
    folder: Option<Folder>,
    /// Our own, in that folder.
    pub(super) file: Option<PathBuf>,
    trace: Destination,
    purpose: Purpose,
    at_exit: AtExit,
    run: Run,
    is_first: bool,
}

impl ChromeSink {
    /// Nobody is there to handle an error, so this falls back to the temporary folder.
    pub(super) fn for_the_run(trace: &Destination) -> Option<Self> {
        let start = |trace| Self::start(trace, Purpose::WholeRun, settings::MAX_SIZE.get());
        let elsewhere = Destination::temporary();
        let started = start(trace).or_else(|error| {
            warn(format_args!(
                "{error}. It goes to {} instead; DEBUGCAPS_TRACE sets the path",
                elsewhere.path.display()
            ));
            start(&elsewhere)
        });
        started.inspect_err(|error| warn(format_args!("{error}. Nothing is recorded"))).ok()
    }

    pub(super) fn start(
        trace: &Destination,
        purpose: Purpose,
        limit: ByteSize,
    ) -> io::Result<Self> {
        let settings = Settings {
            process: this_process(),
            limit: size_limit(limit),
            warn: |message| warn(message),
        };
        let folder = Folder::of_trace(&if trace.is_stream {
            Destination::temporary().path
        } else {
            trace.path.clone()
        });
        let refused = |error: io::Error| {
            explained(error, format!("cannot write the trace {}", trace.path.display()))
        };
        let run = Run::current();
        let (journal, folder, file, is_first) = match folder.join(&settings, run.start) {
            Ok(joined) => {
                if let Some(earlier) = joined.set_aside {
                    let command = export_command(&earlier, &earlier.with_extension("json"));
                    say(format_args!(
                        "an earlier run left its journal here. It has been moved; to read it, run: {command}"
                    ));
                }
                (joined.journal, Some(folder), Some(joined.file), joined.is_first)
            }
            Err(error) => {
                if !trace.is_stream {
                    trace.check_writable().map_err(refused)?;
                }
                let journal = Journal::in_memory(&settings).map_err(|error| {
                    explained(
                        error,
                        "no memory for a journal of this DEBUGCAPS_MAX_SIZE; set a smaller one"
                            .into(),
                    )
                })?;
                let path = folder.path().display();
                warn(format_args!(
                    "cannot map a journal in {path} ({error}). It is kept in memory, so a crash will lose it"
                ));
                (journal, None, None, true)
            }
        };
        let at_exit = match purpose {
            Purpose::WholeRun => settings::AT_EXIT.get(),
            _ => AtExit::Export,
        };
        if at_exit == AtExit::Discard {
            os::watch_exit_status();
        }
        Ok(Self { journal, folder, file, trace: trace.clone(), purpose, at_exit, run, is_first })
    }

    /// What this process has recorded so far, through any copy of debugcaps.
    pub(super) fn own_recording(&self) -> io::Result<Recording> {
        let stored = self.folder.as_ref().and_then(|folder| Recording::open(folder.path()).ok());
        let own = stored.and_then(|all| all.of_process(&this_process()));
        own.map_or_else(|| Recording::of_memory(&self.journal), Ok)
    }

    pub(super) fn metadata(&self, key: &str, value: &Value<'_>) {
        self.describe(Section::Metadata, key, value);
    }

    pub(super) fn describe(&self, section: Section, key: &str, value: &Value<'_>) {
        if !self.journal.describe(section, key, value) {
            self.journal.count_dropped(1);
            warn(
                "some metadata was refused: it may take an eighth of the journal. Raise DEBUGCAPS_MAX_SIZE",
            );
        }
    }

    /// Writes the trace if no other recorder is still live, and returns its path.
    pub(super) fn finish(&self, is_exit: bool) -> io::Result<PathBuf> {
        if self.purpose == Purpose::Window {
            self.journal.finish();
            return Ok(PathBuf::new());
        }
        // A program may clear the folder for its output. Our mapping outlives the file.
        let is_removed =
            self.file.as_ref().is_some_and(|file| matches!(file.try_exists(), Ok(false)));
        let Some(folder) = self.folder.as_ref().filter(|_| !is_removed) else {
            self.journal.finish();
            let failed = |error| {
                explained(error, format!("cannot write the trace {}", self.trace.path.display()))
            };
            return self
                .export(&Recording::of_memory(&self.journal)?, None, is_exit)
                .map_err(failed);
        };
        let _newcomers_wait = match folder.leave(&self.journal) {
            Leaving::Last(lock) => lock,
            Leaving::Before(live) => {
                if self.is_first && live != this_process() {
                    let (path, pid) = (self.trace.path.display(), live.pid);
                    say(format_args!(
                        "process {pid} is still recording; the last to finish will write {path}"
                    ));
                }
                return Ok(self.trace.path.clone());
            }
        };
        let output = if self.trace.is_stream { Path::new("trace.json") } else { &self.trace.path };
        let command = export_command(folder.path(), output);
        let gone = |error| {
            explained(error, format!("cannot read back the journal {}", folder.path().display()))
        };
        let recording = Recording::open(folder.path()).map_err(gone)?;
        match self.at_exit {
            AtExit::Export => {}
            AtExit::Discard if !os::exit_is_a_failure() && recording.ended_well() => {
                return folder.remove().map(|()| PathBuf::new());
            }
            AtExit::Keep | AtExit::Discard => {
                say(format_args!("the journal is kept. To get the trace, run: {command}"));
                return Ok(folder.path().into());
            }
        }
        if is_exit && recording.size() > MAX_EXPORT_AT_EXIT {
            let size = recording.size() >> 20;
            say(format_args!(
                "the journal has {size} MB, too much to convert at exit. To get the trace, run: {command}"
            ));
            return Ok(folder.path().into());
        }
        let path = self.export(&recording, Some(folder), is_exit).map_err(|error| {
            let path = self.trace.path.display();
            let message = format!("cannot write the trace {path}: {error}. The journal is kept; to get the trace, run: {command}");
            io::Error::new(error.kind(), message)
        })?;
        Ok(path)
    }

    fn export(
        &self,
        recording: &Recording,
        folder: Option<&Folder>,
        is_exit: bool,
    ) -> io::Result<PathBuf> {
        let write = |file: &std::fs::File| recording.write_chrome(file);
        let scratch = folder.map(Folder::path);
        let (path, summary) = self.trace.write(scratch, Spared::OfRun(self.run), write)?;
        if is_exit || summary.dropped > 0 {
            say(closing_line(&path, &summary));
        }
        match summary.damage.first() {
            Some(damage) => {
                warn(format_args!("part of the journal could not be read, so it is kept: {damage}"))
            }
            None => drop(folder.map(Folder::remove)),
        }
        Ok(path)
    }
}

fn size_limit(ByteSize(limit): ByteSize) -> u64 {
    if limit < Settings::MIN_LIMIT {
        let least = ByteSize(Settings::MIN_LIMIT).to_text();
        warn(format_args!(
            "DEBUGCAPS_MAX_SIZE is {limit} bytes, so the least, {least}, is used. It takes a unit, as in 64M"
        ));
    }
    limit
}

fn closing_line(path: &Path, summary: &Summary) -> String {
    let (count, noun) = (summary.events, if summary.events == 1 { "event" } else { "events" });
    let line =
        format!("wrote {count} {noun} to {}; open it at https://ui.perfetto.dev", path.display());
    match summary.dropped {
        0 => line,
        dropped => {
            format!(
                "{line}. {dropped} events were dropped; if the journal was full, raise DEBUGCAPS_MAX_SIZE"
            )
        }
    }
}

fn export_command(journal: &Path, trace: &Path) -> String {
    let [journal, trace] = [journal, trace].map(|path| shell_word(&path.to_string_lossy()));
    format!("debugcaps export {journal} -o {trace}")
}

fn explained(error: io::Error, what: String) -> io::Error {
    io::Error::new(error.kind(), format!("{what}: {error}"))
}
