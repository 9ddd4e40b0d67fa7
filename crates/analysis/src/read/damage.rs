//! What was wrong with a file, and where.

use crate::units::counted;
use serde::Serialize;

/// A file that is damaged throughout must not fill the screen or the memory.
const PLACES_KEPT: usize = 10;
const NOTES_KEPT: usize = 20;

/// The `damage` of `docs/reference/report-json.md`.
#[derive(Clone, Default, Serialize)]
pub struct Damage {
    /// Events that could not be read. A run of unreadable bytes counts as one at least.
    pub skipped_events: u64,
    /// Events that were not strict JSON, and are kept.
    pub(crate) repaired_events: u64,
    /// The first places at which something was skipped.
    places: Vec<Place>,
    /// Whatever else is missing or was guessed.
    notes: Vec<String>,
    /// Whether nobody can say how many events are missing.
    #[serde(skip)]
    pub(crate) lacks_a_part: bool,
}

/// A place in a trace, after decompression. A binary file has only line 0.
#[derive(Clone, Serialize)]
struct Place {
    line: u64,
    byte: u64,
    problem: &'static str,
}

impl Place {
    fn message(&self) -> String {
        match self {
            Self { line: 0, byte, problem } => format!("byte {byte}: {problem}"),
            Self { line, byte, problem } => format!("line {line}, byte {byte}: {problem}"),
        }
    }
}

impl Damage {
    pub(super) fn skip(&mut self, (line, byte): (u64, u64), problem: &'static str) {
        self.skipped_events += 1;
        if self.places.len() < PLACES_KEPT {
            self.places.push(Place { line, byte, problem });
        }
    }

    /// Where something was first skipped, and why.
    pub(super) fn first_problem(&self) -> Option<String> {
        self.places.first().map(Place::message)
    }

    pub(crate) fn note(&mut self, note: String) {
        if self.notes.len() < NOTES_KEPT && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Notes that an unknown number of events is missing.
    pub(super) fn note_a_loss(&mut self, note: String) {
        self.lacks_a_part = true;
        self.note(note);
    }

    /// Adds that of another file of the job.
    pub(crate) fn absorb(&mut self, other: &Self, file: &str) {
        self.skipped_events += other.skipped_events;
        self.repaired_events += other.repaired_events;
        for note in &other.notes {
            self.note(format!("{file}: {note}"));
        }
    }

    /// Whether the file may hold something that a trace made from it lacks.
    pub(crate) fn is_lossy(&self) -> bool {
        self.skipped_events > 0 || !self.notes.is_empty()
    }

    /// Sentences for a person. A sound file has none.
    pub fn messages(&self) -> Vec<String> {
        let mut messages = Vec::new();
        if self.skipped_events > 0 {
            messages.push(format!("skipped {}", counted(self.skipped_events, "damaged event")));
        }
        messages.extend(self.places.iter().map(Place::message));
        if self.repaired_events > 0 {
            let events = counted(self.repaired_events, "event");
            messages.push(format!("repaired {events} with bare NaN, a bad string or the like"));
        }
        messages.extend(self.notes.iter().cloned());
        messages
    }
}
