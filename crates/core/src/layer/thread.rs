//! The spans that the calling thread is inside, and what it did with a span last.

use super::callsites::Callsite;
use crate::recorder::Token;
use std::cell::{Cell, RefCell};

/// Each has a span's id.
#[derive(Clone, Copy)]
pub(super) enum Latest {
    /// With its callsite, if it is recorded and nothing is kept with it.
    Made(u64, Option<&'static Callsite>),
    Entered(u64),
    /// With whether it has a life.
    Left(u64, bool),
    Other,
}

pub(super) struct Entry {
    pub(super) span: u64,
    pub(super) range: Token,
    pub(super) has_life: bool,
}

thread_local! {
    static LATEST: Cell<Latest> = const { Cell::new(Latest::Other) };
    static ENTERED: RefCell<Vec<Entry>> = const { RefCell::new(Vec::new()) };
}

/// Returns what was the latest before.
#[inline]
pub(super) fn set_latest(latest: Latest) -> Latest {
    LATEST.replace(latest)
}

/// For when a span gets fields after it was made.
pub(super) fn no_longer_bare() {
    if let Latest::Made(span, _) = LATEST.get() {
        LATEST.set(Latest::Made(span, None));
    }
}

/// So late in a thread's life that its stack is gone, the slice ends at once.
#[inline]
pub(super) fn push(entry: Entry) {
    let range = entry.range;
    if with(|entered| entered.push(entry)).is_none() {
        crate::recorder::end(range);
    }
}

/// Spans may be left in any order.
#[inline]
pub(super) fn pop(span: u64) -> Option<Entry> {
    with(|entered| match entered.iter().rposition(|entry| entry.span == span)? {
        last if last + 1 == entered.len() => entered.pop(),
        place => Some(entered.remove(place)),
    })?
}

pub(super) fn ranges_of(span: u64) -> Vec<Token> {
    let ranges = |entered: &mut Vec<Entry>| {
        entered.iter().filter(|it| it.span == span).map(|it| it.range).collect()
    };
    with(ranges).unwrap_or_default()
}

#[inline]
fn with<T>(action: impl FnOnce(&mut Vec<Entry>) -> T) -> Option<T> {
    ENTERED.try_with(|entered| Some(action(&mut *entered.try_borrow_mut().ok()?))).ok()?
}
