//! A capture that someone outside has asked for. Dropping it puts the switches back.

use super::protocol::fresh_name;
use crate::layer;
use crate::recorder::{self, Occupation};
use crate::settings::{CHANNELS, MAX_SIZE, SINKS};
use crate::switch::outside;
use serde_json::{Value, json};
use std::cell::Cell;
use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::Instant;

thread_local!(static IS_OPEN: Cell<bool> = const { Cell::new(false) });

pub(super) struct Window {
    pub(super) deadline: Option<Instant>,
    capture: Option<u32>,
    /// Holds the journal until the tool has opened that.
    folder: PathBuf,
    variables: Vec<String>,
}

impl Window {
    /// Also returns the path of its journal's file.
    pub(super) fn begin(
        settings: Vec<(String, String)>,
        deadline: Option<Instant>,
    ) -> Result<(Self, PathBuf), String> {
        let folder = std::env::temp_dir().join(fresh_name());
        let cannot_write = |why: &dyn std::fmt::Display| {
            let place = std::env::temp_dir();
            format!(
                "it cannot keep a journal in {}: {why}. Give it a TMPDIR that it may write",
                place.display()
            )
        };
        DirBuilder::new().mode(0o700).create(&folder).map_err(|error| cannot_write(&error))?;
        let variables = settings.iter().map(|(variable, _)| variable.clone()).collect();
        let mut window = Self { deadline, capture: None, folder, variables };
        let capture =
            recorder::start_window(&window.folder, settings).map_err(|it| it.to_string())?;
        window.capture = Some(capture);
        IS_OPEN.set(true);
        layer::recording_began();
        match recorder::occupation() {
            Occupation::Recording(Some(journal)) => Ok((window, journal)),
            _ => Err(cannot_write(&"it cannot map a file there")),
        }
    }

    /// For the listener's thread.
    pub(super) fn is_open() -> bool {
        IS_OPEN.get()
    }

    /// What the tool should know.
    pub(super) fn end(mut self) -> Value {
        let read_by_the_recorder = [MAX_SIZE.variable(), SINKS.variable(), CHANNELS.variable()];
        let mut unread = std::mem::take(&mut self.variables);
        unread.retain(|it| {
            !outside::override_was_read(it) && !read_by_the_recorder.contains(&it.as_str())
        });
        json!({ "unread": unread, "complaint": self.finish() })
    }

    fn finish(&mut self) -> Option<String> {
        recorder::finish_capture(self.capture.take()?);
        IS_OPEN.set(false);
        layer::recording_ended()
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        self.finish();
        let _ = fs::remove_dir_all(&self.folder);
    }
}
