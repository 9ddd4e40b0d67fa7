//! The inference and the layer that a thread is inside.

use super::inference::Inference;
use crate::blame::BadInput;
use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::sync::Arc;

/// What a layer is begun in: an inference, or another layer.
#[derive(Clone)]
pub(super) struct Scope {
    pub(super) inference: Arc<Inference>,
    pub(super) depth: usize,
    /// Of the outermost layer around it that had one.
    pub(super) bad_input: Option<Arc<BadInput>>,
}

thread_local! {
    /// By serial number, since layers may be dropped in any order. An inference with every switch
    /// off has no scope, and hides those around it.
    static ENTERED: RefCell<Vec<(u64, Option<Scope>)>> = const { RefCell::new(Vec::new()) };
    static SERIAL: Cell<u64> = const { Cell::new(0) };
}

/// Keeps a scope current on its thread.
pub(crate) struct Entered(u64, PhantomData<*const ()>);

impl Entered {
    pub(super) fn new(scope: Option<Scope>) -> Self {
        let serial = SERIAL.replace(SERIAL.get() + 1);
        let _ = ENTERED.try_with(|all| all.borrow_mut().push((serial, scope)));
        Self(serial, PhantomData)
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        // Dropped outside the borrow: it may end an inference.
        let _left = ENTERED.try_with(|all| {
            let mut all = all.borrow_mut();
            let place = all.iter().rposition(|(serial, _)| *serial == self.0)?;
            Some(all.remove(place))
        });
    }
}

/// `None` outside any inference.
#[inline]
pub(super) fn scope() -> Option<Option<Scope>> {
    ENTERED.try_with(|all| Some(all.borrow().last()?.1.clone())).ok()?
}
