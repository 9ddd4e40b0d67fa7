//! An instrumented library, with a function that has every kind of marker and its plain twin.
#![deny(warnings, missing_docs, unused_results, clippy::pedantic)]

use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

debugcaps::switch! {
    /// Mark every public call.
    pub static MARKERS: bool = env("MYLIB_ENABLE_MARKER"), feature("marker");
}

/// How many arguments of markers have been evaluated.
pub static EVALUATED: AtomicUsize = AtomicUsize::new(0);

/// A call that may unwind, so that a guard would need a landing pad.
#[inline(never)]
fn step(value: usize) -> usize {
    black_box(value).checked_mul(3).expect("no overflow")
}

/// Without markers.
#[no_mangle]
#[inline(never)]
#[must_use]
pub extern "Rust" fn plain(m: usize, n: usize, _kernel: &str) -> usize {
    let mut sum = 0_usize;
    for row in 0..m {
        sum = sum.wrapping_add(step(row ^ n));
    }
    sum
}

/// With markers.
#[no_mangle]
#[inline(never)]
#[must_use]
#[debugcaps::marker(MARKERS, name = "telltale call", fields(m, n))]
pub extern "Rust" fn marked(m: usize, n: usize, kernel: &str) -> usize {
    let only_for_a_marker = m ^ 5;
    let launch =
        debugcaps::range!(MARKERS, "telltale launch", telltale_key = only_for_a_marker, ?kernel);
    let request =
        debugcaps::async_range!(MARKERS, kernel, effect = EVALUATED.fetch_add(1, Relaxed));
    request.follow(launch.link());
    let mut sum = 0_usize;
    for row in 0..m {
        let _row = debugcaps::range!(MARKERS, "telltale row", %row);
        sum = sum.wrapping_add(step(row ^ n));
        debugcaps::counter!(MARKERS, "telltale counter", sum);
    }
    if MARKERS.is_on() {
        debugcaps::mark!(MARKERS, "telltale mark", extra = step(n));
    }
    launch.record("telltale sum", sum);
    sum
}
