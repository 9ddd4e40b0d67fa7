//! Finds the lowest pass limit at which the command fails, and confirms it.

use super::trial::{Trial, in_words};
use anyhow::Result;
use debugcaps_passes::bisect::{Answer, Pass, Span, first_failing};

pub(super) enum Verdict {
    Found(Box<Found>),
    Not(Reason),
}

/// `failing` ran just one pass more than `passing`.
pub(super) struct Found {
    pub(super) passing: Trial,
    pub(super) failing: Trial,
}

impl Found {
    pub(super) fn number(&self) -> usize {
        self.failing.limit.unwrap_or_default()
    }

    /// The pass that is to blame.
    pub(super) fn pass(&self) -> &Pass {
        &self.failing.passes[self.number() - 1]
    }

    /// The passes that ran, of which the last is to blame.
    #[cfg(has_collector)]
    pub(super) fn passes(&self) -> &[Pass] {
        &self.failing.passes[..self.number()]
    }
}

/// Why no pass can be blamed.
pub(super) enum Reason {
    NeverFails {
        /// How many passes or files there are, in words.
        scope: String,
    },
    AlwaysFails(Trial),
    /// It both failed and succeeded with the same passes.
    Flaky {
        setting: String,
    },
    /// The two runs disagree on which pass has this number.
    Unsteady {
        number: usize,
        first: Option<Pass>,
        later: Option<Pass>,
    },
    /// It gave 125 at an end of the search.
    CannotTest(Trial),
    /// It gave 125 between these, each with its label. One of them is to blame.
    OneOf(Vec<(String, String)>),
}

/// What ends a search early.
enum Stop {
    Because(Reason),
    Error(anyhow::Error),
}

/// `first` is a run with every pass.
pub(super) fn search(
    mut first: Trial,
    run: impl FnMut(Option<usize>) -> Result<Trial>,
) -> Result<Verdict> {
    let all = std::mem::take(&mut first.passes);
    match first.answer() {
        Answer::CannotTest => return Ok(Verdict::Not(Reason::CannotTest(first))),
        Answer::Succeeds => {
            return Ok(Verdict::Not(Reason::NeverFails { scope: format!("{} in all", all.len()) }));
        }
        Answer::Fails => {}
    }
    match narrow(&all, run) {
        Ok(found) => Ok(Verdict::Found(Box::new(found))),
        Err(Stop::Because(reason)) => Ok(Verdict::Not(reason)),
        Err(Stop::Error(error)) => Err(error),
    }
}

fn narrow(
    all: &[Pass],
    mut run: impl FnMut(Option<usize>) -> Result<Trial>,
) -> Result<Found, Stop> {
    let mut steady_run = |limit: usize| {
        let trial = run(Some(limit)).map_err(Stop::Error)?;
        // Up to the first pass that is skipped, nothing differs from the first run.
        match (0..=limit).find(|&at| all.get(at) != trial.passes.get(at)) {
            Some(at) if !trial.cannot_test() => {
                let (first, later) = (all.get(at).cloned(), trial.passes.get(at).cloned());
                Err(Stop::Because(Reason::Unsteady { number: at + 1, first, later }))
            }
            _ => Ok(trial),
        }
    };
    let lowest = steady_run(0)?;
    // With none run, a command may be unable to test and still have a limit at which all is well.
    let (mut passing, untested) = match lowest.answer() {
        Answer::Succeeds => (Some(lowest), None),
        Answer::Fails => return Err(Stop::Because(Reason::AlwaysFails(lowest))),
        Answer::CannotTest => (None, Some(lowest)),
    };
    let mut failing = None;
    let span = first_failing(Span { good: 0, bad: all.len() }, |limit| {
        let trial = steady_run(limit)?;
        let answer = trial.answer();
        match answer {
            Answer::Succeeds => passing = Some(trial),
            Answer::Fails => failing = Some(trial),
            Answer::CannotTest => {}
        }
        Ok(answer)
    })?;
    let passing = match (passing, untested) {
        (Some(passing), _) if span.is_exact() => passing,
        (None, Some(untested)) => return Err(Stop::Because(Reason::CannotTest(untested))),
        _ => {
            let labelled = |at: usize| (format!("Pass {}", at + 1), all[at].to_string());
            return Err(Stop::Because(Reason::OneOf(
                (span.good..span.bad).map(labelled).collect(),
            )));
        }
    };
    // Only a run whose limit is a pass keeps the IR around it.
    let failing = failing.map_or_else(|| steady_run(span.bad), Ok)?;
    if failing.answer() != Answer::Fails {
        return Err(Stop::Because(Reason::Flaky { setting: in_words(None) }));
    }
    Ok(Found { passing, failing })
}

/// Repeats the runs that `verdict` rests on. A search over a command that fails at random still
/// ends somewhere, and only this tells that from a cause.
pub(super) fn confirm(
    verdict: Verdict,
    rounds: u32,
    mut run: impl FnMut(Option<usize>) -> Result<Trial>,
) -> Result<Verdict> {
    let claims = match &verdict {
        Verdict::Found(found) => {
            vec![(found.passing.limit, Answer::Succeeds), (found.failing.limit, Answer::Fails)]
        }
        Verdict::Not(Reason::NeverFails { .. }) => vec![(None, Answer::Succeeds)],
        Verdict::Not(Reason::AlwaysFails(_)) => vec![(Some(0), Answer::Fails)],
        Verdict::Not(_) => Vec::new(),
    };
    for &(limit, answer) in (0..rounds).flat_map(|_| &claims) {
        if run(limit)?.answer() != answer {
            return Ok(Verdict::Not(Reason::Flaky { setting: in_words(limit) }));
        }
    }
    Ok(verdict)
}
