//! PyTorch's steps, modules, collectives and other ranges.

use crate::text::{Foreign, Narrow};
use debugcaps::backend::{self, Site};
use debugcaps::{Range, Value};
use debugcaps_core::__private::guest;
use debugcaps_trace::schema::category::TORCH;
use std::cell::RefCell;
use std::mem::ManuallyDrop;

/// A thread's open ranges, each with the token that Python holds. They may end in any order.
struct Open {
    ranges: Vec<(u64, Range)>,
    last_token: u64,
}

thread_local! {
    /// It is never dropped, so that what a thread leaves open shows as unfinished.
    static OPEN: RefCell<ManuallyDrop<Open>> =
        const { RefCell::new(ManuallyDrop::new(Open { ranges: Vec::new(), last_token: 0 })) };
}

/// Keeps `range` open, and returns its token, which is never 0.
pub(super) fn keep(range: Range) -> u64 {
    OPEN.with_borrow_mut(|open| {
        open.last_token += 1;
        let token = open.last_token;
        open.ranges.push((token, range));
        token
    })
}

/// Adds an argument to the range of `token`, if this thread has it open.
pub(super) fn note(token: u64, key: &str, value: Value<'_>) {
    OPEN.with_borrow(|open| {
        if let Some((_, range)) = open.ranges.iter().rfind(|(kept, _)| *kept == token) {
            range.record(key, value);
        }
    });
}

#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_begin(name: Narrow) -> u64 {
    static RANGE: Site = Site::new(TORCH, "range", &[]);
    keep(backend::range(&RANGE, Some(&name.name()), &[]))
}

#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_begin_step(number: u64) -> u64 {
    static STEP: Site = Site::new(TORCH, "step", &["step"]);
    keep(backend::range(&STEP, None, &[Value::Unsigned(number)]))
}

#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_begin_module(name: Narrow, class: Narrow) -> u64 {
    static MODULE: Site = Site::new(TORCH, "module", &["module"]);
    keep(backend::range(&MODULE, Some(&name.name()), &[Value::Text(&class.name())]))
}

#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_note(token: u64, key: Narrow, text: Narrow) {
    note(token, &key.name(), Value::Text(&text.name()));
}

#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_end(token: u64) {
    OPEN.with_borrow_mut(|open| {
        if let Some(place) = open.ranges.iter().rposition(|(kept, _)| *kept == token) {
            drop(open.ranges.remove(place));
        }
    });
}

/// One that the host carries out ends on any thread, by `end_collective`. A device's is only
/// launched here, and is a range of this thread. A negative number is left out.
#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_begin_collective(
    name: Narrow,
    group: Narrow,
    number: i64,
    group_size: i64,
    elements: i64,
    peer: i64,
    is_on_host: bool,
) -> u64 {
    // As PyTorch's own profiler spells them.
    const KEYS: &[&str] = &["Process Group Name", "Seq", "Group size", "In msg nelems", "peer"];
    static COLLECTIVE: Site = Site::new(TORCH, "collective", KEYS);
    let known = |number: i64| u64::try_from(number).map_or(Value::Absent, Value::Unsigned);
    let name = name.name();
    let group = group.name();
    let values =
        [Value::Text(&group), known(number), known(group_size), known(elements), known(peer)];
    if is_on_host {
        guest::begin_numbered(&COLLECTIVE, Some(&name), &values)
    } else {
        keep(backend::range(&COLLECTIVE, Some(&name), &values))
    }
}

#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_end_collective(token: u64) {
    guest::end_numbered(token);
}
