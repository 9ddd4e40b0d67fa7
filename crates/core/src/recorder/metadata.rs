//! What `debugcaps::metadata` has been told, for every later trace of this process and its children.
//!
//! Callers have the lifecycle's lock. A fork may still come in the middle of a change, so there are
//! two copies, which are changed in turn: a child always finds one of them whole.

use crate::os::PerProcess;
use crate::value::{OwnedValue, ToValue};
use debugcaps_trace::Value;
use std::collections::BTreeMap;

static COPIES: [PerProcess<BTreeMap<String, OwnedValue>>; 2] =
    [const { PerProcess::new(std::mem::take) }; 2];

pub(super) fn set(key: &str, value: Value<'_>) {
    mend();
    for copy in &COPIES {
        copy.lock().insert(key.into(), value.into());
    }
}

pub(super) fn for_each(mut visit: impl FnMut(&str, Value<'_>)) {
    mend();
    for (key, value) in COPIES[0].lock().iter() {
        visit(key, value.to_value());
    }
}

/// The copy that was in use at a fork is empty in the child.
fn mend() {
    let [first, second] = COPIES.each_ref().map(|copy| copy.lock().len());
    if first != second {
        let whole = COPIES[usize::from(second > first)].lock().clone();
        *COPIES[usize::from(second < first)].lock() = whole;
    }
}
