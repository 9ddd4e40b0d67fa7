//! Binary search in which some points cannot be tested.

use std::collections::BTreeSet;

/// How many points between two that cannot be tested are tried. Each may be a build of minutes, and
/// a longer row of such points is most likely one stretch.
const MOST_PROBES: usize = 8;

/// What a test at one point gave.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    /// All is well.
    Succeeds,
    /// The fault shows.
    Fails,
    /// Status 125.
    CannotTest,
}

/// The last point that is known to succeed, and the first that is known to fail.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    /// It succeeds.
    pub good: usize,
    /// It fails.
    pub bad: usize,
}

impl Span {
    /// Whether no point lies between the two.
    pub fn is_exact(self) -> bool {
        self.bad - self.good == 1
    }
}

/// Narrows `span` as far as `test` allows.
pub fn first_failing<E>(
    mut span: Span,
    mut test: impl FnMut(usize) -> Result<Answer, E>,
) -> Result<Span, E> {
    let mut untestable = BTreeSet::new();
    let mut probes = 0;
    loop {
        let inside = untestable.range(span.good + 1..span.bad.max(span.good + 1)).copied();
        let known: Vec<_> = [span.good].into_iter().chain(inside).chain([span.bad]).collect();
        let gaps =
            known.windows(2).map(|pair| (pair[0], pair[1])).filter(|(low, high)| high - low > 1);
        let is_at_an_end = |&(low, high): &(usize, usize)| low == span.good || high == span.bad;
        let Some(gap) = gaps.max_by_key(|gap| (is_at_an_end(gap), gap.1 - gap.0)) else {
            return Ok(span);
        };
        probes += usize::from(!is_at_an_end(&gap));
        if probes > MOST_PROBES {
            return Ok(span);
        }
        // Rounding up spares a run when the last pass is to blame, which is run in any case.
        let point = (gap.0 + gap.1).div_ceil(2);
        match test(point)? {
            Answer::Succeeds => span.good = point,
            Answer::Fails => span.bad = point,
            Answer::CannotTest => _ = untestable.insert(point),
        }
    }
}

/// Among `count` items that fail when all are chosen and succeed when none is, some that fail
/// together, and of which each is needed. It takes about log₂ `count` tests for each. If tests that
/// cannot be made hide the answer, it gives `Err` with the items that are left in doubt.
pub fn needed_together<E>(
    count: usize,
    mut test: impl FnMut(&[usize]) -> Result<Answer, E>,
) -> Result<Result<Vec<usize>, Vec<usize>>, E> {
    let mut needed = Vec::new();
    // With `needed`, the items before this one are enough to fail.
    let mut enough = count;
    while enough > 0 {
        let with_first = |length| (0..length).chain(needed.iter().copied()).collect::<Vec<_>>();
        let span =
            first_failing(Span { good: 0, bad: enough }, |length| test(&with_first(length)))?;
        if !span.is_exact() {
            return Ok(Err((span.good..span.bad).collect()));
        }
        needed.push(span.good);
        enough = span.good;
        match if enough == 0 { Answer::Fails } else { test(&needed)? } {
            Answer::Fails => break,
            Answer::Succeeds => {}
            Answer::CannotTest => return Ok(Err((0..enough).chain(needed).collect())),
        }
    }
    Ok(Ok(needed))
}
