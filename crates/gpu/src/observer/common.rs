//! What all parts of the observer use.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A poisoned lock is still usable: we must not pass on another thread's panic.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
