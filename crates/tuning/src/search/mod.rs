//! The handle of a search. What it keeps is in `recording`, which is empty when compiled out.

cfg_if::cfg_if! {
    // WebAssembly has no clock to time a search with.
    if #[cfg(all(feature = "tuning-debug", not(target_family = "wasm")))] {
        mod recording;
        mod tally;
        mod trace;
    } else {
        #[path = "compiled_out.rs"]
        mod recording;
    }
}

use crate::check::{Constraints, Silent};
use crate::summary::{Stage, Summary};
use crate::switches::{CANDIDATES, Switches, TUNING};
use debugcaps_core::Switch;
use recording::Recording;
use std::fmt::{self, Debug, Display};
use std::panic::{Location, RefUnwindSafe};
use std::time::Duration;

/// One search for the best candidate. Threads share it by reference.
///
/// It only watches: what is tried and which candidate is used stay the tuner's own business, and so
/// are the same in every build. Dropping it reports as [`finish`](Self::finish) does.
#[must_use = "the search ends when this is dropped"]
pub struct Search {
    name: String,
    recording: Option<Box<Recording>>,
    /// For a summary that has nothing else to say.
    switch: &'static dyn HowToRecord,
}

impl Search {
    /// A search that is recorded and reported if `DEBUGCAPS_TUNING` is on.
    pub fn new(name: impl Display) -> Self {
        Self::when(false, name)
    }

    /// As `new`, but also recorded and reported if `is_on`: for a condition of your library's own,
    /// whose feature must turn on `debugcaps/tuning-debug`.
    pub fn when(is_on: bool, name: impl Display) -> Self {
        Self::start(&TUNING, name.to_string(), is_on, false)
    }

    /// As `new`, but the summary is kept even if `DEBUGCAPS_TUNING` is off: for a test or an error
    /// message. It still needs the feature `tuning-debug`.
    pub fn recorded(name: impl Display) -> Self {
        Self::start(&TUNING, name.to_string(), false, true)
    }

    fn start<const COMPILED_IN: bool>(
        switch: &'static Switch<bool, COMPILED_IN>,
        name: String,
        is_reported: bool,
        is_kept: bool,
    ) -> Self {
        let is_reported = switch.get() || is_reported;
        let is_wanted = is_reported || is_kept || CANDIDATES.is_on();
        let recording = is_wanted.then(|| Recording::start(&name, is_reported)).flatten();
        Self { name, recording, switch }
    }

    /// Whether the search is being recorded: for skipping work that only its summary needs.
    #[inline(always)]
    pub fn is_on(&self) -> bool {
        Recording::of(&self.recording).is_some()
    }

    /// Checks a candidate. If it passes, the [`Trial`] takes what becomes of it.
    #[inline(always)]
    #[must_use = "`None` means that the candidate is refused"]
    pub fn admit<'a, C: Debug + ?Sized>(
        &'a self,
        constraints: &(impl Constraints<C> + ?Sized),
        candidate: &'a C,
    ) -> Option<Trial<'a, C>> {
        let recording = Recording::of(&self.recording);
        let passes = match recording {
            None => constraints.check(candidate, &mut Silent).is_ok(),
            Some(recording) => recording.admit(constraints, candidate),
        };
        passes.then_some(Trial { recording, candidate })
    }

    /// Counts a candidate that your own code has let through. The [`Trial`] takes its failure or its
    /// time, and may be dropped at once in a search that measures nothing.
    #[inline(always)]
    pub fn accept<'a, C: Debug + ?Sized>(&'a self, candidate: &'a C) -> Trial<'a, C> {
        let recording = Recording::of(&self.recording);
        if let Some(recording) = recording {
            recording.accept(&candidate);
        }
        Trial { recording, candidate }
    }

    /// Counts a candidate that your own code has turned down, for a reason known only at run time.
    ///
    /// The reasons of one call in the source are counted together if their first lines differ only in
    /// unsigned numbers. With the search off, neither argument is formatted.
    ///
    /// ```
    /// let search = debugcaps::tuning::Search::new("fuse");
    /// for (node, rank) in [("Add_1", 2), ("Add_7", 5)] {
    ///     if rank > 4 {
    ///         search.refuse(node, format_args!("rank {rank} is not supported"));
    ///     } else {
    ///         search.accept(node);
    ///     }
    /// }
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn refuse(&self, candidate: &(impl Debug + ?Sized), reason: impl Display) {
        if let Some(recording) = Recording::of(&self.recording) {
            let call = Location::caller();
            recording.refuse(&candidate, &reason, call, (call.file(), call.line()));
        }
    }

    /// For the collector: as `refuse`, but `source` is the file and line that the user is shown.
    #[doc(hidden)]
    #[track_caller]
    pub fn refuse_at(&self, source: (&'static str, u32), candidate: &dyn Debug, reason: &str) {
        if let Some(recording) = Recording::of(&self.recording) {
            recording.refuse(candidate, &reason, Location::caller(), source);
        }
    }

    /// Names the winner, if the tuner takes another than the fastest: the first valid, say.
    #[inline]
    pub fn choose(&self, candidate: &(impl Debug + ?Sized)) {
        if let Some(recording) = Recording::of(&self.recording) {
            recording.choose(&candidate);
        }
    }

    /// Ends the search. If it is switched on, the summary also goes to stderr and the trace.
    pub fn finish(mut self) -> Summary {
        self.end().unwrap_or_else(|| Summary {
            name: self.name.clone(),
            how_to_record: self.switch.how_to_record(),
            ..Summary::default()
        })
    }

    fn end(&mut self) -> Option<Summary> {
        self.recording.take().map(|recording| recording.finish(&self.name))
    }
}

impl<const COMPILED_IN: bool> Switches<COMPILED_IN> {
    /// A search that is recorded and reported if this switch is on.
    pub fn search(&self, name: impl Display) -> Search {
        Search::start(self.tuning, name.to_string(), false, false)
    }
}

/// A switch, whether or not it is compiled in. The bounds are those that `Search` promises.
trait HowToRecord: Sync + RefUnwindSafe {
    fn how_to_record(&self) -> String;
}

impl<const COMPILED_IN: bool> HowToRecord for Switch<bool, COMPILED_IN> {
    fn how_to_record(&self) -> String {
        let set = format!("set {}=1", self.variable());
        if COMPILED_IN {
            set
        } else {
            format!("rebuild with `--features {}` and {set}", self.feature())
        }
    }
}

impl Drop for Search {
    fn drop(&mut self) {
        self.end();
    }
}

impl Debug for Search {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Search").field("name", &self.name).finish_non_exhaustive()
    }
}

/// A candidate that has passed the checks. Only its first failure or time counts.
pub struct Trial<'a, C: ?Sized> {
    /// `None` also once the outcome is known.
    recording: Option<&'a Recording>,
    candidate: &'a C,
}

impl<C: Debug + ?Sized> Trial<'_, C> {
    /// Runs `step` and gives its result. An error counts as a failure at `stage`.
    ///
    /// The step is a range in the trace, so a crash or a hang names the candidate.
    #[inline]
    pub fn attempt<T, E: Display>(
        &mut self,
        stage: Stage,
        step: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let range = self.recording.map(|recording| recording.begin(stage, &self.candidate));
        step().inspect_err(|error| {
            if let Some(range) = &range {
                range.record("failed", true);
            }
            self.failed(stage, error);
        })
    }

    /// Counts the candidate as a failure at `stage`.
    #[inline]
    pub fn failed(&mut self, stage: Stage, error: impl Display) {
        if let Some(recording) = self.recording.take() {
            recording.failed(stage, &self.candidate, &error);
        }
    }

    /// Gives the candidate's time. The least is the winner's.
    #[inline]
    pub fn timed(self, time: Duration) {
        if let Some(recording) = self.recording {
            recording.timed(&self.candidate, time);
        }
    }
}

impl<C: Debug + ?Sized> Debug for Trial<'_, C> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Trial").field("candidate", &self.candidate).finish_non_exhaustive()
    }
}
