//! A lock that a forked child cannot inherit shut.
#![allow(unsafe_code)]

use super::fork::process_identity;
use debugcaps_trace::journal::host::{lock, try_lock};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Mutex, MutexGuard};

/// A value under a lock, of which each process has its own.
///
/// A child makes a new lock at its first use. It gets what `inherit` takes from the parent's value,
/// or the default if another thread was using that at the fork. So no fork handler holds a lock.
pub struct PerProcess<T: 'static> {
    newest: AtomicPtr<Own<T>>,
    inherit: fn(&mut T) -> T,
}

struct Own<T: 'static> {
    process: u32,
    value: Mutex<T>,
    /// Keeps what is left of the parent's within a leak checker's reach.
    _parent: Option<&'static Own<T>>,
}

impl<T: Default + Send> PerProcess<T> {
    /// It starts as the default.
    pub const fn new(inherit: fn(&mut T) -> T) -> Self {
        Self { newest: AtomicPtr::new(ptr::null_mut()), inherit }
    }

    /// Waits only for threads of this process.
    pub fn lock(&self) -> MutexGuard<'static, T> {
        loop {
            let newest = self.newest();
            if let Some(own) = newest.filter(|it| it.process == process_identity()) {
                return lock(&own.value);
            }
            let own = Own { process: process_identity(), value: Mutex::default(), _parent: newest };
            let fresh = Box::into_raw(Box::new(own));
            // SAFETY: it is freed only below, once the guard has gone and if it was never shared.
            let mut guard = lock(unsafe { &(*fresh).value });
            let old = newest.map_or(ptr::null(), ptr::from_ref).cast_mut();
            if self.newest.compare_exchange(old, fresh, Ordering::AcqRel, Ordering::Acquire).is_ok()
            {
                if let Some(mut parents) = newest.and_then(|parent| try_lock(&parent.value)) {
                    *guard = (self.inherit)(&mut parents);
                }
                return guard;
            }
            drop(guard);
            // SAFETY: as above.
            drop(unsafe { Box::from_raw(fresh) });
        }
    }

    /// This process's lock, if it has used it. This never allocates.
    pub fn if_used(&self) -> Option<&'static Mutex<T>> {
        self.newest().filter(|it| it.process == process_identity()).map(|own| &own.value)
    }

    fn newest(&self) -> Option<&'static Own<T>> {
        // SAFETY: it is null, or points to a value that is never freed.
        unsafe { self.newest.load(Ordering::Acquire).as_ref() }
    }
}
