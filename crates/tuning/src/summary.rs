//! What became of the candidates of a search.

use crate::reason::Reason;
use crate::text::is_of_a_kind;
use debugcaps_core::backend::printable;
use std::fmt;
use std::time::Duration;

/// What [`Search::finish`](crate::Search::finish) gives. `Display` is what stderr shows.
///
/// `tried` is always `refused + failed + timed + untimed`. The lists have a bounded length.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The name of the search.
    pub name: String,
    /// False if the search was switched off or compiled out. All else is then empty, and `Display`
    /// says how to get it.
    pub is_recorded: bool,
    /// How many candidates were checked.
    pub tried: u64,
    /// How many failed a check, or were given to [`Search::refuse`](crate::Search::refuse).
    pub refused: u64,
    /// How many passed the checks, and then failed at some [`Stage`].
    pub failed: u64,
    /// How many were timed.
    pub timed: u64,
    /// How many passed the checks, and were neither timed nor reported as failed.
    pub untimed: u64,
    /// The refusals by the name of the check or the kind of reason, the commonest first.
    pub refusals: Vec<Refusals>,
    /// The failures by stage and by the first line of the error, the commonest first.
    pub failures: Vec<Failures>,
    /// The ten fastest candidates, the fastest first.
    pub fastest: Vec<Timing>,
    /// The slowest candidate.
    pub slowest: Option<Timing>,
    /// The candidate given to [`Search::choose`](crate::Search::choose), or else the fastest.
    pub winner: Option<String>,
    /// If none survived, the five refused candidates that passed the most checks. Of equals, those
    /// whose numbers came closest are first.
    pub nearest_misses: Vec<Reason>,
    /// How long the search took.
    pub elapsed: Duration,
    pub(crate) how_to_record: String,
}

/// The candidates that one check refused, or that were refused for one kind of reason.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Refusals {
    /// How many.
    pub count: u64,
    /// The first of them.
    pub example: Reason,
    /// Whether these are all that one call of `refuse` gave past its first 64 kinds of reason.
    pub is_mixed: bool,
}

/// The candidates that failed in one way.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Failures {
    /// Where.
    pub stage: Stage,
    /// How many.
    pub count: u64,
    /// The first of them.
    pub candidate: String,
    /// Its error.
    pub error: String,
    /// Whether these are all the stage's errors past the first sixteen kinds, and so may differ.
    pub is_mixed: bool,
}

/// A candidate and its time.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timing {
    /// Its `Debug` text.
    pub candidate: String,
    /// What was given to [`Trial::timed`](crate::Trial::timed).
    pub time: Duration,
}

/// A step at which a candidate that passed the checks can still fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// Building its kernel.
    Compile,
    /// Running it.
    Launch,
    /// Checking its result.
    Verify,
}

impl Stage {
    /// `compile`, `launch` or `verify`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Compile => "compile",
            Self::Launch => "launch",
            Self::Verify => "verify",
        }
    }
}

impl Summary {
    /// How many candidates were neither refused nor failed.
    pub fn survivors(&self) -> u64 {
        self.timed + self.untimed
    }

    /// How many candidates were refused by the check called `name`, or for a reason of that kind.
    pub fn refused_by(&self, name: &str) -> u64 {
        let is_named = |group: &&Refusals| match group.example.is_a_check() {
            true => group.title() == name,
            false => is_of_a_kind(group.title(), name),
        };
        self.refusals.iter().filter(is_named).map(|group| group.count).sum()
    }

    fn lines(&self) -> Vec<String> {
        let Self { name, tried, refused, failed, timed, untimed, elapsed, .. } = self;
        let survivors = match (timed, untimed) {
            (0, _) => format!("{untimed} accepted"),
            (_, 0) => format!("{timed} timed"),
            _ => format!("{timed} timed, {untimed} not timed"),
        };
        let mut lines = vec![format!(
            "tuning {name}: {tried} tried in {elapsed:.1?}: {refused} refused, {failed} failed, \
             {survivors}"
        )];
        match &self.winner {
            Some(winner) => lines.push(format!("  winner: {winner}")),
            None if self.survivors() == 0 => lines.push("  no candidate survived".into()),
            None => {}
        }
        let mut section = |title: &str, rows: Vec<String>| {
            if !rows.is_empty() {
                lines.push(format!("  {title}:"));
                lines.extend(rows.into_iter().map(|row| format!("    {row}")));
            }
        };
        let width = self.refused.max(self.failed).to_string().len();
        let refusals = self.refusals.iter().flat_map(|refusals| refusals.lines(width));
        section("refused", refusals.collect());
        section("failed", self.failures.iter().flat_map(|it| it.lines(width)).collect());
        let timing = |it: &Timing| format!("{:>9.2?}  {}", it.time, it.candidate);
        section("fastest", self.fastest.iter().map(timing).collect());
        let has_more = self.timed > self.fastest.len() as u64;
        section("slowest", self.slowest.iter().filter(|_| has_more).map(timing).collect());
        let miss = |it: &Reason| [it.candidate().into(), format!("  {}: {}", it.name(), why(it))];
        section("nearest misses", self.nearest_misses.iter().flat_map(miss).collect());
        lines
    }
}

fn why(reason: &Reason) -> String {
    match (reason.message(), reason.operands_text()) {
        (Some(message), values) if values.is_empty() => message.into(),
        (Some(message), values) => format!("{message}; {values}"),
        (None, values) if values.is_empty() => format!("needs {}", reason.condition()),
        (None, values) => values,
    }
}

impl Refusals {
    pub(crate) fn title(&self) -> &str {
        if self.is_mixed { "other reasons" } else { self.example.title() }
    }

    fn lines(&self, width: usize) -> Vec<String> {
        let Self { count, example, .. } = self;
        let title = self.title();
        let place = format!("({}:{})", example.file(), example.line());
        let such_as = format!("{:width$}    such as {}", "", example.candidate());
        let detail = format!("{:width$}    where {}", "", why(example));
        if example.is_a_check() {
            let condition = example.condition();
            return vec![format!("{count:width$}  {title}: {condition}  {place}"), such_as, detail];
        }
        let mut lines = vec![format!("{count:width$}  {title}  {place}"), such_as];
        lines.extend((example.message() != Some(title)).then_some(detail));
        lines
    }
}

impl Failures {
    fn lines(&self, width: usize) -> Vec<String> {
        let Self { stage, count, candidate, error, is_mixed } = self;
        let mixed = if *is_mixed { " with other errors" } else { "" };
        let head = format!("{count:width$}  at {}{mixed}, such as {candidate}", stage.name());
        let error = error.lines().map(|line| format!("{:width$}    {line}", ""));
        std::iter::once(head).chain(error).collect()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.is_recorded {
            let name = printable(&self.name);
            return write!(out, "tuning {name}: to see why, {}", self.how_to_record);
        }
        let lines: Vec<_> = self.lines().iter().map(|line| printable(line).into_owned()).collect();
        out.write_str(&lines.join("\n"))
    }
}
