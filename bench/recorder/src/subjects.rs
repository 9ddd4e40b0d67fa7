//! What each child process runs: a loop of empty ranges, through the public macros of its library.

use crate::counter;
use fastrace::collector::{Config, Reporter, SpanContext, SpanRecord};
use std::fmt::Write;
use std::hint::black_box;
use std::time::Instant;
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::prelude::*;

debugcaps::switch! {
    /// Record the benchmark's ranges.
    static MARKERS: bool = env("BENCH_MARKERS"), feature("marker");
}

/// puffin and fastrace gather ranges under an outer one, and hand them over when it ends.
const BATCH: u64 = 1000;

/// With this variable, a subject gives its tail in place of its mean.
pub(crate) const TAIL: &str = "BENCH_TAIL";

pub(crate) fn run(subject: &str, count: u64) {
    let nanos = match subject {
        "empty loop" => time(count, |_| {}),
        "two counter reads" => {
            time(count, |_| _ = black_box(counter::read().wrapping_add(counter::read())))
        }
        "debugcaps, off" | "debugcaps" => static_name(count),
        "debugcaps, 3 integers" => {
            time(count, |i| drop(debugcaps::range!(MARKERS, "work", m = i, n = 4096, k = i % 512)))
        }
        "debugcaps, run-time name" => {
            let names = ["Cijk_Ailk_Bljk_SB_SPA_MT32x64", "Cijk_Ailk_Bljk_SB_SPA_MT64x128"]
                .map(String::from);
            time(count, |i| drop(debugcaps::range!(MARKERS, black_box(&names[i as usize % 2]))))
        }
        "debugcaps, new names" => {
            let mut name = String::new();
            time(count, |i| {
                name.clear();
                let _ = write!(name, "request {i}");
                drop(debugcaps::range!(MARKERS, name));
            })
        }
        "debugcaps, 2 threads" => std::thread::scope(|scope| {
            let other = scope.spawn(|| static_name(count));
            static_name(count).max(other.join().unwrap())
        }),
        "tracing, filtered" => {
            tracing::subscriber::set_global_default(
                tracing_subscriber::registry().with(LevelFilter::WARN),
            )
            .unwrap();
            tracing_span(count)
        }
        "bare registry" => {
            tracing_subscriber::registry().init();
            tracing_span(count)
        }
        "idle layer, admitted" | "idle layer, filtered" | "recording layer" => {
            tracing_subscriber::registry().with(debugcaps::layer()).init();
            tracing_span(count)
        }
        "tracing-chrome" => {
            let (layer, _flush) =
                tracing_chrome::ChromeLayerBuilder::new().file("trace.json").build();
            tracing::subscriber::set_global_default(tracing_subscriber::registry().with(layer))
                .unwrap();
            tracing_span(count)
        }
        "puffin" => puffin(count),
        "fastrace" => fastrace(count),
        "measureme" => measureme(count),
        "tracy-client" => {
            let _client = tracy_client::Client::start();
            time(count, |_| drop(tracy_client::span!("work", 0)))
        }
        _ => panic!("no subject is called {subject:?}"),
    };
    println!("ns {nanos}");
}

/// Nanoseconds for each call of `body`. The first call, which sets things up, is timed apart.
#[inline(never)]
fn time(count: u64, mut body: impl FnMut(u64)) -> f64 {
    if std::env::var_os(TAIL).is_some() {
        return tail(count, body);
    }
    let mut run = |count| {
        let start = Instant::now();
        (0..count).for_each(|i| body(black_box(i)));
        start.elapsed().as_secs_f64()
    };
    println!("first_ms {}", run(black_box(1)) * 1e3);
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

fn static_name(count: u64) -> f64 {
    time(count, |_| drop(debugcaps::range!(MARKERS, "work")))
}

fn tracing_span(count: u64) -> f64 {
    time(count, |_| drop(tracing::info_span!("work").entered()))
}

fn puffin(count: u64) -> f64 {
    puffin::set_scopes_on(true);
    let batch = time(count / BATCH, |_| {
        puffin::GlobalProfiler::lock().new_frame();
        puffin::profile_scope!("batch");
        for _ in 0..BATCH {
            puffin::profile_scope!("work");
        }
    });
    batch / BATCH as f64
}

fn fastrace(count: u64) -> f64 {
    struct Discard;
    impl Reporter for Discard {
        fn report(&mut self, spans: Vec<SpanRecord>) {
            black_box(spans);
        }
    }
    fastrace::set_reporter(Discard, Config::default());
    let batch = time(count / BATCH, |_| {
        let root = fastrace::Span::root("batch", SpanContext::random());
        let _parent = root.set_local_parent();
        for _ in 0..BATCH {
            drop(fastrace::local::LocalSpan::enter_with_local_parent("work"));
        }
    });
    fastrace::flush();
    batch / BATCH as f64
}

fn measureme(count: u64) -> f64 {
    let profiler = measureme::Profiler::new("profile").unwrap();
    let (kind, name) = (
        profiler.alloc_string("range"),
        measureme::EventId::from_label(profiler.alloc_string("work")),
    );
    time(count, |_| drop(profiler.start_recording_interval_event(kind, name, 0)))
}
