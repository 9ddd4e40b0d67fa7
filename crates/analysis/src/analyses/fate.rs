//! What the evidence says of how each recorded process ended.

use crate::content::Tone;
use crate::timeline::Timeline;
use debugcaps_trace::model::Id;
use rustc_hash::FxHashSet;
use serde_json::Value;
use std::time::{Duration, SystemTime};

/// The gravest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fate {
    /// Its parent was told of a fatal signal.
    Killed,
    /// It is gone, and nobody saw how.
    Gone,
    /// Nobody holds its journal, which may be a copy.
    Unknown,
    Running,
    /// It is gone, and whoever started it went on. A pool ends its idle workers so.
    Dismissed,
    Finished,
}

/// One recorder's end.
pub(super) struct End<'a> {
    pub(super) fate: Fate,
    pub(super) pid: &'a Id,
    run: &'a Value,
}

pub(super) fn ends(timeline: &Timeline) -> Vec<End<'_>> {
    let process = |run: &'_ Value, key| Some((run["host"].to_string(), run[key].as_u64()?));
    let runs = timeline.catalog.runs.iter().map(|(_, run)| run);
    let survivors: FxHashSet<_> = runs
        .filter(|run| run["ended"] != "crashed")
        .filter_map(|run| process(run, "pid"))
        .collect();
    let fate = |run: &Value| {
        let parent_went_on = process(run, "parent_pid").is_some_and(|it| survivors.contains(&it));
        Some(match run["ended"].as_str()? {
            _ if run["signal"].is_u64() => Fate::Killed,
            // A trace of journal 1 gives only this verdict, and not what it rests on.
            "crashed" if run["gone"].is_null() => Fate::Killed,
            "crashed" if run["gone"] == false => Fate::Unknown,
            "crashed" if parent_went_on || run["program_status"] == 0 => Fate::Dismissed,
            "crashed" => Fate::Gone,
            "running" => Fate::Running,
            _ => Fate::Finished,
        })
    };
    timeline
        .catalog
        .runs
        .iter()
        .filter_map(|(pid, run)| Some(End { fate: fate(run)?, pid, run }))
        .collect()
}

impl End<'_> {
    /// Whether its unfinished slices are what it was doing when it met its fate.
    pub(super) fn was_recording(&self) -> bool {
        self.fate == Fate::Finished || self.run["ended"] != "finished"
    }

    /// A headline, which ends in `inside`. `None` if there is nothing to say.
    pub(super) fn verdict(&self, inside: Option<String>) -> Option<(Tone, String)> {
        let (is_inside, inside) = (inside.is_some(), inside.unwrap_or_default());
        let comma = if is_inside { "," } else { "" };
        Some(match self.fate {
            Fate::Killed => (Tone::Error, format!("The program died{inside}")),
            Fate::Gone => {
                (Tone::Error, format!("The program ended without finishing{comma}{inside}"))
            }
            Fate::Unknown => (
                Tone::Warning,
                format!(
                    "The program ended without finishing, or is running elsewhere{comma}{inside}"
                ),
            ),
            Fate::Running => (Tone::Warning, format!("The program is running{inside}")),
            Fate::Dismissed if is_inside => {
                (Tone::Warning, format!("A child process vanished{inside}"))
            }
            Fate::Finished if is_inside => (Tone::Warning, format!("The trace ends{inside}")),
            Fate::Dismissed | Fate::Finished => return None,
        })
    }

    /// What the verdict rests on.
    pub(super) fn evidence(&self) -> Option<String> {
        let (run, pid) = (self.run, &self.run["pid"]);
        let fact = match (self.fate, run["program_status"].as_u64()) {
            (Fate::Killed, _) => {
                format!("Process {pid} was ended by signal {}.", run["signal"].as_u64()?)
            }
            (Fate::Finished, _) => {
                format!("Process {pid} exited with status {}.", run["exit_status"].as_u64()?)
            }
            (Fate::Running, _) => return None,
            (Fate::Unknown, _) => {
                format!("Nothing here shows whether process {pid} is still alive.")
            }
            (_, Some(status)) => format!(
                "Process {pid} is gone. The program that started it ended with status {status}."
            ),
            (_, None) => format!(
                "Process {pid} is gone: it crashed, was killed, or left by `_exit` or `exec`."
            ),
        };
        let last = run["last_event_unix_ns"].as_u64();
        let when = last.map(|nanos| SystemTime::UNIX_EPOCH + Duration::from_nanos(nanos));
        let when = when.map(|when| {
            format!(" Its last event was at {}.", humantime::format_rfc3339_seconds(when))
        });
        Some(fact + &when.unwrap_or_default())
    }
}

impl Fate {
    fn words(self) -> &'static str {
        match self {
            Self::Killed => "crashed",
            Self::Gone => "ended without finishing",
            Self::Unknown => "unfinished, or running elsewhere",
            Self::Running => "running",
            Self::Dismissed => "ended, and its parent went on",
            Self::Finished => "finished",
        }
    }
}

/// Each recorder's description, with how grave its end is (the gravest is 0) and a few words on it.
pub(crate) fn fates(timeline: &Timeline) -> Vec<(&Value, u8, &'static str)> {
    let words = |end: &End| match end.fate {
        // A window or a capture ends while its process goes on.
        Fate::Finished if end.run["exit_status"].is_null() => "its recording finished",
        fate => fate.words(),
    };
    ends(timeline).iter().map(|end| (end.run, end.fate as u8, words(end))).collect()
}

/// How each recorded process ended, as in `was ended by signal 11`. Nothing for one that runs.
pub(crate) fn ways_of_ending(timeline: &Timeline) -> Vec<(&Id, Option<String>)> {
    let way = |end: &End| match (end.fate, end.run["signal"].as_u64()) {
        (Fate::Running | Fate::Unknown, _) => None,
        (_, Some(signal)) => Some(format!("ended by signal {signal}")),
        (Fate::Finished, _) => Some(match end.run["exit_status"].as_u64() {
            Some(status @ 1..) => format!("exited with status {status}"),
            _ => "finished".into(),
        }),
        (fate, _) => Some(fate.words().into()),
    };
    ends(timeline).iter().map(|end| (end.pid, way(end))).collect()
}
