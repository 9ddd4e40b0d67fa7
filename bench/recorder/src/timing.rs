//! The loop around a subject.

use crate::counter;
use harness::thread_cpu_time;
use std::hint::black_box;
use std::time::Instant;

/// puffin and fastrace gather ranges under an outer one, and hand them over when it ends.
pub(crate) const BATCH: u64 = 1000;

/// With this variable, a subject gives its tail in place of its mean.
pub(crate) const TAIL: &str = "BENCH_TAIL";

/// Nanoseconds of this thread's CPU time for each call of `body`. The first call, which sets things up, is timed apart.
#[inline(never)]
pub(crate) fn time(count: u64, mut body: impl FnMut(u64)) -> f64 {
    if std::env::var_os(TAIL).is_some() {
        return tail(count, body);
    }
    let mut run = |count| {
        let start = thread_cpu_time();
        (0..count).for_each(|i| body(black_box(i)));
        (thread_cpu_time() - start).as_secs_f64()
    };
    // It may wait for the disk.
    let start = Instant::now();
    run(black_box(1));
    println!("first_ms {}", start.elapsed().as_secs_f64() * 1e3);
    run(count) * 1e9 / count as f64
}

/// The 99.99th percentile of single calls, each with one more read of the counter.
#[inline(never)]
fn tail(count: u64, mut body: impl FnMut(u64)) -> f64 {
    // Not zeros, whose pages would be faulted in during the calls.
    let mut ticks = vec![1; count as usize];
    body(0);
    let (start, first) = (Instant::now(), counter::read());
    let mut last = first;
    for (i, each) in (0..).zip(&mut ticks) {
        body(black_box(i));
        let now = counter::read();
        *each = now - std::mem::replace(&mut last, now);
    }
    let tick = start.elapsed().as_secs_f64() * 1e9 / (last - first) as f64;
    ticks.sort_unstable();
    println!("longest {}", ticks[ticks.len() - 1] as f64 * tick);
    ticks[ticks.len() - 1 - ticks.len() / 10_000] as f64 * tick
}
