//! Where the backend's output goes: the terminal, or the file of `LOG_TO_FILE`.

use super::common::lock;
use crate::switches::Switches;
use debugcaps_core::backend::{self, printable};
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

#[derive(Clone)]
pub(super) struct Log(Option<Arc<File>>);

impl Log {
    /// A file is emptied when it is first used, and shared by all the models that name it.
    pub(super) fn of(switches: &Switches<true>) -> Self {
        static OPEN: Mutex<Vec<(PathBuf, Log)>> = Mutex::new(Vec::new());
        if !switches.log_path.is_on() {
            return Self(None);
        }
        let (path, mut open) = (switches.log_path.get(), lock(&OPEN));
        if let Some((_, log)) = open.iter().find(|(known, _)| *known == path) {
            return log.clone();
        }
        let file = backend::create_or_replace(&path, &path).inspect_err(|error| {
            let (variable, path) = (switches.log_path.variable(), path.display());
            backend::warn(format_args!("cannot write {path}: {error}. {variable} is ignored"));
        });
        let log = Self(file.ok().map(|(file, _)| Arc::new(file)));
        open.push((path, log.clone()));
        log
    }

    /// Whole lines that were asked for, which go to stdout as upstream's do.
    pub(super) fn print(&self, lines: &str) {
        if !self.write_file(lines) {
            // A reader such as `head` may have left.
            let _ = backend::writing(|| io::stdout().write_all(lines.as_bytes()));
        }
    }

    /// A message, which goes to stderr.
    pub(super) fn say(&self, message: impl Display) {
        let message = message.to_string();
        let lines: String =
            message.split('\n').map(|line| format!("{}\n", printable(line))).collect();
        if !self.write_file(&lines) {
            backend::say(message);
        }
    }

    fn write_file(&self, lines: &str) -> bool {
        self.0
            .as_deref()
            .is_some_and(|mut file| backend::writing(|| file.write_all(lines.as_bytes())).is_ok())
    }
}
