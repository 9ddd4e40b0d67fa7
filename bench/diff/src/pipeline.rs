//! A program to record: stages from 5 µs to 10 ms long, of which one can be given more work.

use debugcaps::range;
use std::hint::black_box;

debugcaps::switch! {
    /// Record the pipeline's ranges.
    static MARKERS: bool = env("BENCH_MARKERS"), feature("marker");
}

/// About a microsecond of arithmetic.
const ROUNDS: u64 = 500;
const STEPS: usize = 8;
const SMALL_STAGES: usize = 20;
/// Stands for every stage.
pub(crate) const WHOLE_STEP: &str = "all";

/// Runs the pipeline, with 30% more work in the stage called `slow`, or 50% more in [`WHOLE_STEP`].
pub(crate) fn run(slow: &str) {
    let stage = |name: &str, micros: u64| {
        let _stage = range!(MARKERS, name);
        let percent = match slow {
            WHOLE_STEP => 150,
            _ if slow == name => 130,
            _ => 100,
        };
        work(micros * ROUNDS * percent / 100);
    };
    stage("load", 3000);
    for _ in 0..STEPS {
        let _step = range!(MARKERS, "step");
        for _ in 0..4 {
            let _layer = range!(MARKERS, "layer");
            stage("medium", 1000);
            (0..10).for_each(|_| stage("short", 40));
            (0..SMALL_STAGES)
                .for_each(|number| stage(&format!("small {}", (b'a' + number as u8) as char), 5));
        }
        stage("long", 10_000);
    }
}

fn work(rounds: u64) {
    let step = |state: u64, _| black_box((state ^ state >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    black_box((0..rounds).fold(1, step));
}
