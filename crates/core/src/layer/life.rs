//! The whole life of an instrumented future, as a slice on an async track.
//!
//! `tracing` does not say which spans are futures', and a model may keep a span for hours and enter
//! it at each inference. But a future's span is entered for each poll, and once more, for no time,
//! when the future is dropped. The first span of a callsite to end so is recorded afterwards, and
//! teaches us to begin the lives of the others as they are made.
//!
//! A snapshot or a crash may come before any has ended. So a span that was entered as soon as it was
//! made, and then again, gets its life on trust, and loses it if it does not end as a future does.

use super::callsites::Callsite;
use super::fields::Fields;
use super::filter;
use crate::recorder::{self, Token};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// Longer than it takes to go from one step of `Instrumented` to the next, even unoptimised.
const AT_ONCE: Duration = Duration::from_micros(200);

/// A callsite's habit counts its spans that were entered only once, up to this.
const NEVER_A_FUTURE: u8 = 16;
const FUTURES: u8 = u8::MAX;

pub(super) struct Life {
    callsite: &'static Callsite,
    /// The filter's generation at its birth. It has no place in a later recording.
    generation: u32,
    born: Instant,
    entered: Instant,
    left: Instant,
    /// How often it has been entered, not counting entries inside another.
    visits: u32,
    depth: u32,
    was_entered_at_once: bool,
    /// Whether the latest visit took no time and held no other span.
    was_left_at_once: bool,
    range: Token,
}

impl Life {
    #[inline]
    pub(super) fn begin(callsite: &'static Callsite, fields: &Fields) -> Option<Self> {
        let habit = Some(callsite.habit.load(Relaxed)).filter(|&it| it != NEVER_A_FUTURE)?;
        let born = Instant::now();
        let mut life = Self {
            callsite,
            generation: filter::generation(),
            born,
            entered: born,
            left: born,
            visits: 0,
            depth: 0,
            was_entered_at_once: false,
            was_left_at_once: false,
            range: Token::default(),
        };
        if habit == FUTURES {
            life.record(fields, None);
        }
        Some(life)
    }

    pub(super) fn range(&self) -> Token {
        self.range
    }

    pub(super) fn enter(&mut self, fields: &Fields, was_just_made: bool) {
        self.depth += 1;
        if self.depth > 1 {
            return;
        }
        (self.visits, self.entered) = (self.visits.saturating_add(1), Instant::now());
        match self.visits {
            1 => self.was_entered_at_once = was_just_made && self.entered - self.born < AT_ONCE,
            2 if self.was_entered_at_once => self.record(fields, Some(self.born)),
            _ => {}
        }
    }

    pub(super) fn leave(&mut self, was_just_entered: bool) {
        (self.depth, self.left) = (self.depth.saturating_sub(1), Instant::now());
        self.was_left_at_once = was_just_entered && self.left - self.entered < AT_ONCE;
    }

    pub(super) fn end(mut self, fields: &Fields, was_just_left: bool) {
        let is_closed_at_once = was_just_left && self.left.elapsed() < AT_ONCE;
        let habit = &self.callsite.habit;
        if self.visits > 1
            && self.was_left_at_once
            && (self.was_entered_at_once || is_closed_at_once)
        {
            habit.store(FUTURES, Relaxed);
        } else if self.visits == 1 {
            let once_more = |count| (count < NEVER_A_FUTURE).then(|| count + 1);
            let _ = habit.fetch_update(Relaxed, Relaxed, once_more);
        }
        if habit.load(Relaxed) == FUTURES && self.visits > 0 {
            self.record(fields, None);
            // Not now: a child span that lives on keeps this one from closing.
            recorder::end_life(self.range, self.born..self.left);
        } else if self.range.is_on() {
            recorder::withdraw_life(self.range);
        }
    }

    fn record(&mut self, fields: &Fields, since: Option<Instant>) {
        if !self.range.is_on() && self.generation == filter::generation() {
            let site = &self.callsite.site;
            self.range =
                fields.with_values(None, |_, values| recorder::begin_life(site, values, since));
        }
    }
}
