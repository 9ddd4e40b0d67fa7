//! What keeps a run from standing for its program: it died, or its trace lacks a part.

use crate::analyses::fate::{self, End, Fate};
use crate::examined::Examined;
use crate::units::counted;
use rustc_hash::FxHashSet;
use serde::Serialize;

/// Fewer lost events than one in this many change no figure by a share that a threshold would see.
const NEGLIGIBLE_LOSS: u64 = 1000;

/// A reason why a comparison cannot pass.
#[derive(Clone, Serialize)]
pub struct Flaw {
    /// Whether the program failed, or its trace did.
    pub kind: FlawKind,
    /// The trace or the folder.
    pub file: String,
    /// What happened, to follow the file's name.
    pub text: String,
}

/// The gravest is first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FlawKind {
    /// A process was killed, vanished, or exited with a failure.
    Died,
    /// The trace ends before the program did.
    Unfinished,
    /// Events, files or ranks are missing.
    LostEvents,
}

pub(super) fn of_file(file: &Examined, kernels_stopped: bool) -> Vec<Flaw> {
    let catalog = &file.timeline.catalog;
    let mut flaws = Vec::new();
    let mut add = |kind, text: String| {
        flaws.push(Flaw { kind, file: catalog.path.display().to_string(), text });
    };
    let timeline = &file.timeline;
    let tracks = timeline.tracks.iter().filter(|track| !track.slices.is_empty());
    let with_slices: FxHashSet<_> = tracks.map(|track| &track.pid).collect();
    let last_marks = file.ranks.iter().filter_map(|rank| rank.marks.last());
    let open_marks = last_marks.filter(|mark| timeline[mark.place].is_unfinished());
    let inside_a_step: FxHashSet<_> =
        open_marks.map(|mark| &timeline[mark.place.track].pid).collect();
    // A helper that recorded nothing may fail as it likes.
    let matters = |end: &&End| with_slices.is_empty() || with_slices.contains(end.pid);
    for end in fate::ends(timeline).iter().filter(matters) {
        if let Some((kind, text)) = of_end(end, inside_a_step.contains(end.pid)) {
            add(kind, text);
        }
    }
    let damage = &catalog.document.damage;
    let lost = catalog.dropped().saturating_add(damage.skipped_events);
    if damage.lacks_a_part {
        add(FlawKind::LostEvents, "is cut off or damaged".into());
    } else if lost > catalog.events / NEGLIGIBLE_LOSS {
        add(FlawKind::LostEvents, format!("lost {}", counted(lost, "event")));
    }
    if kernels_stopped {
        add(FlawKind::LostEvents, "lacks CUDA's later kernels".into());
    }
    flaws
}

fn of_end(end: &End, is_inside_a_step: bool) -> Option<(FlawKind, String)> {
    let ending = &end.run.ending;
    let died = |text: String| Some((FlawKind::Died, text));
    match (end.fate, ending.signal, ending.exit_status.or(ending.program_status)) {
        (_, Some(signal), _) => died(format!("was ended by signal {signal}")),
        (Fate::Killed | Fate::Gone, ..) => died(end.words().into()),
        (Fate::Unknown | Fate::Running, ..) => {
            Some((FlawKind::Unfinished, format!("is {}", end.words())))
        }
        (Fate::Finished | Fate::Dismissed, _, Some(status @ 1..)) => {
            died(format!("exited with status {status}"))
        }
        (Fate::Dismissed, ..) if is_inside_a_step => died("vanished inside a step".into()),
        (Fate::Finished | Fate::Dismissed | Fate::WentOn, ..) => None,
    }
}
