//! Gathers the findings of inferences for `check`.

use super::common::lock;
use crate::verdict::{BadValue, Verdict};
use std::cell::RefCell;
use std::sync::{Arc, Mutex};

#[derive(Default)]
struct Tally {
    begun: u64,
    wholly_checked: u64,
    found: Vec<BadValue>,
}

thread_local! {
    /// One for each `check` that the thread is in.
    static TALLIES: RefCell<Vec<Arc<Mutex<Tally>>>> = const { RefCell::new(Vec::new()) };
}

pub(crate) fn check<T>(work: impl FnOnce() -> T) -> (T, Verdict) {
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            let _ = TALLIES.try_with(|all| all.borrow_mut().pop());
        }
    }
    let (tally, _leave) = (Arc::default(), Leave);
    let _ = TALLIES.try_with(|all| all.borrow_mut().push(Arc::clone(&tally)));
    let result = work();
    let verdict = match std::mem::take(&mut *lock(&tally)) {
        Tally { found, .. } if !found.is_empty() => Verdict::Bad(found),
        Tally { begun: begun @ 1.., wholly_checked, .. } if begun == wholly_checked => {
            Verdict::Clean
        }
        _ => Verdict::NotChecked,
    };
    (result, verdict)
}

/// The checks that one inference answers to. It counts as not checked until it says otherwise.
pub(super) struct Checks(Vec<Arc<Mutex<Tally>>>);

impl Checks {
    pub(super) fn of_a_new_inference() -> Self {
        let tallies = TALLIES.try_with(|all| all.borrow().clone()).unwrap_or_default();
        for tally in &tallies {
            lock(tally).begun += 1;
        }
        Self(tallies)
    }

    pub(super) fn found(&self, value: &BadValue) {
        for tally in &self.0 {
            lock(tally).found.push(value.clone());
        }
    }

    pub(super) fn wholly_checked(&self) {
        for tally in &self.0 {
            lock(tally).wholly_checked += 1;
        }
    }
}
