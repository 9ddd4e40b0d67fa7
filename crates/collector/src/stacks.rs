//! Each thread's pushed ranges, a stack for each domain.

use crate::domain::Domain;
use debugcaps::Range;
use debugcaps_core::__private::guest::{self, ThreadEnd};
use debugcaps_trace::journal::host::{self, keeping_errno};
use std::cell::RefCell;
use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;

/// What push and pop return when they do nothing.
const NO_LEVEL: c_int = -1;

struct Pushed {
    range: Range,
    /// A hash of the id by which ITT's metadata can name it, or 0.
    id: u64,
}

thread_local! {
    /// It has no destructor, so markers still work in exit handlers and in the destructors of other
    /// thread-locals. [`thread_ends`] empties it after those.
    static STACKS: RefCell<ManuallyDrop<Vec<Vec<Pushed>>>> =
        const { RefCell::new(ManuallyDrop::new(Vec::new())) };
}

/// Pushes the range that `begin` gives, and returns how many were open in its domain before.
#[inline(always)]
pub(crate) fn push(domain: &Domain, id: u64, begin: impl FnOnce() -> Range) -> c_int {
    let push = |stack: &mut Vec<Pushed>| {
        host::push(stack, Pushed { range: begin(), id });
        Some(stack.len() as c_int - 1)
    };
    with(domain, push).unwrap_or_else(|| {
        guest::count_dropped();
        NO_LEVEL
    })
}

/// Ends the domain's innermost range, and returns how many are still open.
#[inline(always)]
pub(crate) fn pop(domain: &Domain) -> c_int {
    with(domain, |stack| stack.pop().map(|_| stack.len() as c_int)).unwrap_or(NO_LEVEL)
}

/// Gives `action` the domain's innermost range, or if `id` is not 0 the one that has it.
pub(crate) fn find<T>(domain: &Domain, id: u64, action: impl FnOnce(&Range) -> T) -> Option<T> {
    /// A program that never ends its tasks must not make each search longer than the last.
    const SEARCHED: usize = 256;
    let find = |stack: &mut Vec<Pushed>| {
        let found = stack.iter().rev().take(SEARCHED).find(|it| id == 0 || it.id == id)?;
        Some(action(&found.range))
    };
    keeping_errno(|| with(domain, find))
}

/// Does nothing in a signal handler that has interrupted another call.
#[inline(always)]
fn with<T>(domain: &Domain, action: impl FnOnce(&mut Vec<Pushed>) -> Option<T>) -> Option<T> {
    let attempt = STACKS.try_with(
        #[inline(always)]
        |stacks| {
            let mut stacks = stacks.try_borrow_mut().ok()?;
            if stacks.len() <= domain.index {
                keeping_errno(|| grow(&mut stacks, domain.index + 1));
            }
            action(&mut stacks[domain.index])
        },
    );
    attempt.ok().flatten()
}

#[cold]
fn grow(stacks: &mut Vec<Vec<Pushed>>, length: usize) {
    static THREAD_END: ThreadEnd = ThreadEnd::new(thread_ends);
    THREAD_END.watch();
    stacks.resize_with(length, Vec::new);
}

/// Ranges that were never popped are forgotten, not ended, so that they show as unfinished.
extern "C" fn thread_ends(_: *mut c_void) {
    let stacks = STACKS.with(|it| it.try_borrow_mut().map(|mut it| std::mem::take(&mut **it)));
    stacks.into_iter().flatten().flatten().for_each(std::mem::forget);
}
