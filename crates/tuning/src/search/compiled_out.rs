//! The recording of a build without `tuning-debug`: there is never one.

use crate::{Constraints, Stage, Summary};
use debugcaps_core::Range;
use std::fmt::{Debug, Display};
use std::panic::Location;
use std::time::Duration;

pub(super) enum Recording {}

impl Recording {
    pub(super) fn start(_: &str, _: bool) -> Option<Box<Self>> {
        None
    }

    #[inline(always)]
    pub(super) fn of(_: &Option<Box<Self>>) -> Option<&Self> {
        None
    }

    pub(super) fn admit<C: Debug + ?Sized>(
        &self,
        _: &(impl Constraints<C> + ?Sized),
        _: &C,
    ) -> bool {
        match *self {}
    }

    #[inline(always)]
    pub(super) fn accept(&self, _: &dyn Debug) {}

    #[inline(always)]
    pub(super) fn refuse(&self, _: &dyn Debug, _: &dyn Display, _: &Location<'_>, _: (&str, u32)) {}

    #[inline(always)]
    pub(super) fn begin(&self, _: Stage, _: &dyn Debug) -> Range {
        match *self {}
    }

    #[inline(always)]
    pub(super) fn failed(&self, _: Stage, _: &dyn Debug, _: &dyn Display) {}

    #[inline(always)]
    pub(super) fn timed(&self, _: &dyn Debug, _: Duration) {}

    #[inline(always)]
    pub(super) fn choose(&self, _: &dyn Debug) {}

    pub(super) fn finish(self, _: &str) -> Summary {
        match self {}
    }
}
