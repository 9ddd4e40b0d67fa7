//! What the evidence says of how each recorded process ended.

use crate::content::Tone;
use crate::timeline::Timeline;
use debugcaps_trace::model::Id;
use debugcaps_trace::schema::{Ended, Run};
use rustc_hash::FxHashSet;
use std::time::{Duration, SystemTime};

/// SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV and SIGSYS on Linux, where signals are recorded.
/// A program brings these on itself, and any other comes from outside.
pub(super) const FAULTS: [u64; 7] = [4, 5, 6, 7, 8, 11, 31];

/// The gravest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fate {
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
    /// A window or a capture ended, and the process went on with whatever it was inside.
    WentOn,
}

/// One recorder's end.
pub(crate) struct End<'a> {
    pub(crate) fate: Fate,
    pub(crate) pid: &'a Id,
    pub(crate) run: &'a Run,
}

pub(crate) fn ends(timeline: &Timeline) -> Vec<End<'_>> {
    let runs = &timeline.catalog.runs;
    // A sampler finishes whatever has become of its program.
    let survivors: FxHashSet<_> = runs
        .iter()
        .filter(|(_, run)| run.ending.ended != Some(Ended::Crashed) && !run.is_sampler)
        .filter_map(|(_, run)| Some((&run.host, run.pid?)))
        .collect();
    let fate = |run: &Run| {
        let ending = &run.ending;
        let parent_went_on =
            ending.parent_pid.is_some_and(|pid| survivors.contains(&(&run.host, pid)));
        Some(match (ending.ended?, ending.gone) {
            _ if ending.signal.is_some() => Fate::Killed,
            // A trace of journal 1 gives only this verdict, and not what it rests on.
            (Ended::Crashed, None) => Fate::Killed,
            (Ended::Crashed, Some(false)) => Fate::Unknown,
            (Ended::Crashed, _) if parent_went_on || ending.program_status == Some(0) => {
                Fate::Dismissed
            }
            (Ended::Crashed, _) => Fate::Gone,
            (Ended::Running, _) => Fate::Running,
            (Ended::Finished, _) if run.is_capture && ending.exit_status.is_none() => Fate::WentOn,
            (Ended::Finished, _) => Fate::Finished,
        })
    };
    runs.iter().filter_map(|(pid, run)| Some(End { fate: fate(run)?, pid, run })).collect()
}

impl End<'_> {
    pub(super) fn is_success(&self) -> bool {
        self.fate == Fate::Finished && self.run.ending.exit_status == Some(0)
    }

    /// Whether its unfinished slices are what it was doing when it met its fate.
    pub(super) fn was_recording(&self) -> bool {
        self.fate == Fate::Finished || self.run.ending.ended != Some(Ended::Finished)
    }

    /// A headline, which ends in `inside`. `None` if there is nothing to say.
    pub(super) fn verdict(&self, inside: Option<String>) -> Option<(Tone, String)> {
        let (is_inside, inside) = (inside.is_some(), inside.unwrap_or_default());
        let comma = if is_inside { "," } else { "" };
        Some(match self.fate {
            Fate::Killed => match self.stopped_from_outside() {
                Some(how) => (Tone::Error, format!("The program was {how}{inside}")),
                None => (Tone::Error, format!("The program died{inside}")),
            },
            Fate::Gone => {
                (Tone::Error, format!("The program ended without finishing{comma}{inside}"))
            }
            Fate::Unknown => (
                Tone::Warning,
                format!(
                    "The program ended without finishing, or is running elsewhere{comma}{inside}"
                ),
            ),
            Fate::Running => (Tone::Warning, format!("The program is still alive{comma}{inside}")),
            Fate::Dismissed if is_inside => {
                (Tone::Warning, format!("A child process vanished{inside}"))
            }
            Fate::Finished if is_inside => (Tone::Warning, format!("The trace ends{inside}")),
            Fate::Dismissed | Fate::Finished | Fate::WentOn => return None,
        })
    }

    /// How, if its signal was no fault of its own.
    fn stopped_from_outside(&self) -> Option<&'static str> {
        let signal = self.run.ending.signal.filter(|signal| !FAULTS.contains(signal))?;
        Some(match signal {
            1 => "stopped by SIGHUP",
            2 => "stopped by SIGINT",
            9 => "killed",
            15 => "stopped by SIGTERM",
            _ => "stopped by a signal",
        })
    }

    /// What the verdict rests on.
    pub(super) fn evidence(&self) -> Option<String> {
        let ending = &self.run.ending;
        let pid = self.run.pid.map_or_else(|| self.pid.to_string(), |pid| pid.to_string());
        let fact = match (self.fate, ending.program_status) {
            (Fate::Killed, _) => format!("Process {pid} was ended by signal {}.", ending.signal?),
            (Fate::Finished, _) => {
                format!("Process {pid} exited with status {}.", ending.exit_status?)
            }
            (Fate::Running | Fate::WentOn, _) => return None,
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
        let last = ending.last_event_unix_ns;
        let when = last.map(|nanos| SystemTime::UNIX_EPOCH + Duration::from_nanos(nanos));
        let when = when.map(|when| {
            format!(" Its last event was at {}.", humantime::format_rfc3339_seconds(when))
        });
        Some(fact + &when.unwrap_or_default())
    }

    /// A few words on its fate.
    pub(crate) fn words(&self) -> &'static str {
        match self.fate {
            Fate::Killed => self.stopped_from_outside().unwrap_or("crashed"),
            Fate::Gone => "ended without finishing",
            Fate::Unknown => "unfinished, or running elsewhere",
            Fate::Running => "still alive",
            Fate::Dismissed => "ended, and its parent went on",
            Fate::Finished if self.run.ending.exit_status.is_some() => "finished",
            Fate::Finished | Fate::WentOn => "its recording finished",
        }
    }
}

/// How each recorded process ended, as in `was ended by signal 11`. Nothing for one that runs.
pub(crate) fn ways_of_ending(timeline: &Timeline) -> Vec<(&Id, Option<String>)> {
    let way = |end: &End| match (end.fate, end.run.ending.signal) {
        (Fate::Running | Fate::Unknown | Fate::WentOn, _) => None,
        (_, Some(signal)) => Some(format!("ended by signal {signal}")),
        (Fate::Finished, _) => Some(match end.run.ending.exit_status {
            Some(status @ 1..) => format!("exited with status {status}"),
            _ => "finished".into(),
        }),
        _ => Some(end.words().into()),
    };
    ends(timeline).iter().map(|end| (end.pid, way(end))).collect()
}
