//! A search that is switched on.
//!
//! A candidate is formatted only if the tally wants to keep it, and never under the lock: its
//! `Debug` is the user's code.

use super::tally::{Closeness, Tally};
use super::trace::Tracer;
use crate::check::{Constraints, Examination, Failure};
use crate::operand::Rule;
use crate::reason::Reason;
use crate::summary::{Stage, Summary, Timing};
use crate::switches::CANDIDATES;
use crate::text::shortened;
use debugcaps_core::{Range, backend, debug};
use std::fmt::{Debug, Display};
use std::panic::Location;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

pub(super) struct Recording {
    tally: Mutex<Tally>,
    start: Instant,
    /// `None` if the summary is for the caller alone.
    tracer: Option<Tracer>,
}

impl Recording {
    pub(super) fn start(name: &str, is_reported: bool) -> Option<Box<Self>> {
        let tracer = is_reported.then(|| Tracer::start(name));
        Some(Box::new(Self { tally: Mutex::default(), start: Instant::now(), tracer }))
    }

    #[inline(always)]
    pub(super) fn of(recording: &Option<Box<Self>>) -> Option<&Self> {
        recording.as_deref()
    }

    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[cold]
    #[inline(never)]
    pub(super) fn admit<C: Debug + ?Sized>(
        &self,
        constraints: &(impl Constraints<C> + ?Sized),
        candidate: &C,
    ) -> bool {
        let verdict = Examination::first_failure(constraints, candidate);
        match &verdict {
            Ok(()) => self.tally().count_admitted(),
            Err(failure) => self.refused(failure, &candidate),
        }
        verdict.is_ok()
    }

    fn refused(&self, failure: &Failure, candidate: &dyn Debug) {
        debug!(CANDIDATES, "{}", failure.reason(candidate));
        let closeness = Closeness { passed: failure.passed, gap: failure.operands.gap() };
        let is_wanted = self.tally().count_refusal(failure.rule.name, closeness);
        if is_wanted {
            let reason = failure.reason(candidate);
            self.tally().keep_refusal(reason, closeness);
        }
    }

    #[cold]
    pub(super) fn accept(&self, candidate: &dyn Debug) {
        debug!(CANDIDATES, "{candidate:?} accepted");
        self.tally().count_admitted();
    }

    #[cold]
    pub(super) fn refuse(
        &self,
        candidate: &dyn Debug,
        reason: &dyn Display,
        place: &'static Location<'static>,
        (file, line): (&'static str, u32),
    ) {
        let message = shortened(format_args!("{reason:#}"));
        let message = message.trim();
        let reason = || Reason {
            rule: Box::new(Rule { name: "", condition: "", file, line }),
            operands: Vec::new(),
            message: Some(message.into()),
            candidate: text(candidate),
        };
        debug!(CANDIDATES, "{}", reason());
        let wanted = self.tally().count_given_reason(place, message);
        if let Some(index) = wanted {
            let example = reason();
            self.tally().keep_given_reason(index, example);
        }
    }

    pub(super) fn begin(&self, stage: Stage, candidate: &dyn Debug) -> Range {
        self.tracer.as_ref().map(|tracer| tracer.step(stage, candidate)).unwrap_or_default()
    }

    #[cold]
    pub(super) fn failed(&self, stage: Stage, candidate: &dyn Debug, error: &dyn Display) {
        let (candidate, error) = (text(candidate), shortened(format_args!("{error:#}")));
        debug!(CANDIDATES, "{candidate} failed at {}: {error}", stage.name());
        self.tally().add_failure(stage, candidate, error.trim());
    }

    #[cold]
    pub(super) fn timed(&self, candidate: &dyn Debug, time: Duration) {
        debug!(CANDIDATES, "{candidate:?} took {time:.2?}");
        let is_wanted = self.tally().count_timing(time);
        if is_wanted {
            let timing = Timing { candidate: text(candidate), time };
            self.tally().keep_timing(timing);
        }
    }

    #[cold]
    pub(super) fn choose(&self, candidate: &dyn Debug) {
        let candidate = text(candidate);
        self.tally().chosen = Some(candidate);
    }

    pub(super) fn finish(self, name: &str) -> Summary {
        let tally = self.tally.into_inner().unwrap_or_else(PoisonError::into_inner);
        let summary = tally.into_summary(name, self.start.elapsed());
        if let Some(tracer) = self.tracer {
            tracer.finish(&summary);
            backend::say(&summary);
        }
        summary
    }
}

fn text(candidate: &dyn Debug) -> String {
    shortened(format_args!("{candidate:?}"))
}
