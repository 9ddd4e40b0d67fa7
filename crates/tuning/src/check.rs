//! Constraints that are written once and compiled twice: as bare conditions, and to explain.

use crate::operand::{Operands, Rule};
use crate::reason::Reason;
use crate::text::shortened;
use std::fmt::{self, Debug};

/// One constraint: a stable name and an ordinary condition. It gives a [`Verdict`], for `?`.
///
/// ```
/// # use debugcaps::tuning::{Checks, Verdict, check};
/// fn fits(tile: u32, step: u32, limit: u32, checks: &mut impl Checks) -> Verdict {
///     check!(checks, "whole-steps", step != 0 && tile % step == 0)?;
///     check!(checks, "memory", tile * tile * 4 <= limit, "a tile of {tile} does not fit")
/// }
/// ```
///
/// The condition is evaluated once, and `&&` and `||` stop early as usual. A refusal shows both
/// sides of each comparison that failed, the results of the calls in them, and every variable,
/// field and constant outside a closure. What is not `Debug` is left out, as is a field that the
/// evaluation did not reach. Without the default feature `macros`, it shows no values.
///
/// A message in the form of `format!` may follow. It is evaluated only to explain a refusal.
#[macro_export]
macro_rules! check {
    ($checks:expr, $name:literal, $condition:expr $(,)?) => {
        $crate::check!(@with $checks, $name, $condition, $crate::__private::None)
    };
    ($checks:expr, $name:literal, $condition:expr, $($message:tt)+) => {
        $crate::check!(
            @with $checks, $name, $condition,
            $crate::__private::Some($crate::__private::format_args!($($message)+))
        )
    };
    (@with $checks:expr, $name:literal, $condition:expr, $message:expr) => {
        match $checks.__is_explaining() {
            false => $checks.__verdict($condition),
            true => {
                static __RULE: $crate::__private::Rule = $crate::__private::Rule {
                    name: $name,
                    condition: $crate::__private::__condition_text!($condition),
                    file: $crate::__private::file!(),
                    line: $crate::__private::line!(),
                };
                #[allow(unused_mut)]
                let mut operands = $crate::__private::Operands::default();
                match $crate::__private::__observed_condition!([$crate::__private] operands $condition) {
                    true => $checks.__verdict(true),
                    false => $checks.__refuse(&__RULE, operands, $message),
                }
            }
        }
    };
    ($($other:tt)*) => {
        $crate::__private::compile_error!(
            "expected the checks, a name and a condition: `check!(checks, \"tile-fits\", tile <= limit)`"
        )
    };
}

#[cfg(not(feature = "macros"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __bare_condition {
    ([$($support:tt)*] $operands:ident $condition:expr) => {
        $condition
    };
}

/// Whether a candidate may go on.
pub type Verdict = Result<(), Refused>;

/// A [`check!`] failed. The reason, if anybody wants it, has gone to the [`Checks`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refused(());

/// What a device or a problem demands of a candidate of type `C`. Implement `check` alone.
pub trait Constraints<C: Debug + ?Sized> {
    /// The constraints, each a [`check!`]. The first that fails is the reason.
    fn check(&self, candidate: &C, checks: &mut impl Checks) -> Verdict;

    /// The verdict alone, at the cost of the bare conditions.
    #[inline]
    #[must_use]
    fn allows(&self, candidate: &C) -> bool {
        self.check(candidate, &mut Silent).is_ok()
    }

    /// The verdict, with the reason for a refusal. It works in every build.
    fn explain(&self, candidate: &C) -> Result<(), Reason> {
        Examination::first_failure(self, candidate).map_err(|failure| failure.reason(candidate))
    }

    /// Every check that fails, in order. It works in every build.
    ///
    /// This goes on past a failure. Where a check is safe only after others have passed, such as a
    /// division by a value that they test, put [`Checks::so_far`] before it.
    #[must_use]
    fn explain_all(&self, candidate: &C) -> Vec<Reason> {
        let mut examination = Examination { goes_on: true, ..Examination::default() };
        if self.check(candidate, &mut examination).is_err() && examination.failures.is_empty() {
            examination.failures.push(Failure::remembered());
        }
        examination.failures.into_iter().map(|failure| failure.reason(candidate)).collect()
    }
}

/// Where [`check!`] sends its result. Only this crate implements it.
pub trait Checks: sealed::Sealed {
    /// Refuses the candidate if any check has failed, even in [`Constraints::explain_all`].
    fn so_far(&self) -> Verdict;

    #[doc(hidden)]
    fn __is_explaining(&self) -> bool;

    #[doc(hidden)]
    fn __verdict(&mut self, holds: bool) -> Verdict;

    #[doc(hidden)]
    fn __refuse(
        &mut self,
        rule: &'static Rule,
        operands: Operands,
        message: Option<fmt::Arguments<'_>>,
    ) -> Verdict;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for super::Silent {}
    impl Sealed for super::Examination {}
}

pub(crate) struct Silent;

impl Checks for Silent {
    #[inline(always)]
    fn so_far(&self) -> Verdict {
        Ok(())
    }

    #[inline(always)]
    fn __is_explaining(&self) -> bool {
        false
    }

    #[inline(always)]
    fn __verdict(&mut self, holds: bool) -> Verdict {
        if holds { Ok(()) } else { Err(Refused(())) }
    }

    fn __refuse(&mut self, _: &Rule, _: Operands, _: Option<fmt::Arguments<'_>>) -> Verdict {
        Err(Refused(()))
    }
}

/// A failed check, before the cost of formatting its candidate.
pub(crate) struct Failure {
    pub(crate) rule: &'static Rule,
    pub(crate) operands: Operands,
    message: Option<String>,
    /// How many checks the candidate had passed.
    #[cfg_attr(any(not(feature = "tuning-debug"), target_family = "wasm"), expect(dead_code))]
    pub(crate) passed: u32,
}

impl Failure {
    /// For a [`Refused`] that was kept from another candidate, as by a cache of verdicts.
    fn remembered() -> Self {
        static RULE: Rule =
            Rule { name: "remembered", condition: "an earlier verdict", file: "", line: 0 };
        Self { rule: &RULE, operands: Operands::default(), message: None, passed: 0 }
    }

    pub(crate) fn reason(&self, candidate: &(impl Debug + ?Sized)) -> Reason {
        Reason {
            rule: Box::new(*self.rule),
            operands: self.operands.in_order_of(self.rule.condition),
            message: self.message.clone(),
            candidate: shortened(format_args!("{candidate:?}")),
        }
    }
}

#[derive(Default)]
pub(crate) struct Examination {
    goes_on: bool,
    passed: u32,
    failures: Vec<Failure>,
}

impl Examination {
    pub(crate) fn first_failure<C: Debug + ?Sized>(
        constraints: &(impl Constraints<C> + ?Sized),
        candidate: &C,
    ) -> Result<(), Failure> {
        let mut examination = Self::default();
        constraints.check(candidate, &mut examination).map_err(|_| {
            // Any before the last were alternatives that the author went on from.
            examination.failures.pop().unwrap_or_else(Failure::remembered)
        })
    }
}

impl Checks for Examination {
    fn so_far(&self) -> Verdict {
        if self.goes_on && !self.failures.is_empty() { Err(Refused(())) } else { Ok(()) }
    }

    #[inline]
    fn __is_explaining(&self) -> bool {
        true
    }

    #[inline]
    fn __verdict(&mut self, holds: bool) -> Verdict {
        self.passed = self.passed.saturating_add(holds.into());
        Silent.__verdict(holds)
    }

    fn __refuse(
        &mut self,
        rule: &'static Rule,
        operands: Operands,
        message: Option<fmt::Arguments<'_>>,
    ) -> Verdict {
        let message = message.map(shortened);
        self.failures.push(Failure { rule, operands, message, passed: self.passed });
        Silent.__verdict(self.goes_on)
    }
}
