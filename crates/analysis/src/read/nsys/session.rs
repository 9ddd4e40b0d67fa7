//! The clock of an export, which counts from the start of its session.

use super::database::{Database, Row};
use crate::units::{MAX_NANOS, Nanos};
use anyhow::Result;
use debugcaps_trace::model::What;
use rusqlite::types::ValueRef;

/// How long after its session a sound event may end. Stopping takes milliseconds.
const STOPPING: Nanos = 1_000_000_000;

/// When the session ran, on the machine's own clock.
#[derive(Default)]
pub(super) struct Session {
    start: Nanos,
    stop: Nanos,
}

/// The times of a row.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub(super) start: Nanos,
    pub(super) end: Option<Nanos>,
    /// Whether `end` is only the last time at which it was known to be open.
    pub(super) is_unfinished: bool,
}

impl Span {
    pub(super) fn slice(self) -> What {
        What::Slice { end: self.end.unwrap_or(What::NO_END), is_unfinished: self.is_unfinished }
    }
}

fn time(row: &Row, column: &str) -> Option<Nanos> {
    row.integer(column).filter(|time| (-MAX_NANOS..=MAX_NANOS).contains(time))
}

impl Session {
    pub(super) fn read(database: &mut Database) -> Result<Self> {
        let mut session = Self::default();
        database.each("ANALYSIS_DETAILS", &["startTime", "stopTime"], |row| {
            if let (Some(start @ 1..), Some(stop)) = (time(row, "startTime"), time(row, "stopTime"))
            {
                session = Self { start, stop };
            }
            Ok(())
        })?;
        Ok(session)
    }

    /// `None` if the row's `start` or `end` is damaged.
    ///
    /// A range that was open when its process was killed is written on the machine's clock. It is
    /// known by its end, which lies after the session on the export's clock and inside it on that one.
    pub(super) fn span(&self, row: &Row) -> Option<Span> {
        let start = time(row, "start")?;
        let end = match row.get("end") {
            ValueRef::Null => None,
            _ => Some(time(row, "end")?),
        };
        let is_on_machine_clock = |time: Nanos| {
            let is_after_session = time.saturating_sub(self.stop - self.start) > STOPPING;
            self.start > 0
                && is_after_session
                && (self.start..=self.stop + STOPPING).contains(&time)
        };
        if !is_on_machine_clock(end.unwrap_or(start)) {
            return Some(Span { start, end, is_unfinished: end.is_none() });
        }
        Some(Span {
            start: if start >= self.start { start - self.start } else { start },
            end: end.map(|end| end - self.start),
            is_unfinished: true,
        })
    }
}
