//! What each child process runs: a loop of empty ranges, through the public macros of its library.

use crate::counter;
use crate::timing::{BATCH, time};
use std::fmt::Write;
use std::hint::black_box;
use std::time::Instant;
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::prelude::*;

debugcaps::switch! {
    /// Record the benchmark's ranges.
    static MARKERS: bool = env("BENCH_MARKERS"), feature("marker");
}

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
        "debugcaps, 2 integers, text" => time(count, |i| {
            let kernel = black_box("gemm_64x64");
            drop(debugcaps::range!(MARKERS, "work", m = i, n = 4096, kernel));
        }),
        "debugcaps, counter" => time(count, |i| debugcaps::counter!(MARKERS, "bytes", i)),
        "debugcaps, device range" => device_range(count),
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
        "measureme" => measureme(count),
        "tracy-client" => {
            let _client = tracy_client::Client::start();
            time(count, |_| drop(tracy_client::span!("work", 0)))
        }
        _ => panic!("no subject is called {subject:?}"),
    };
    println!("ns {nanos}");
}

fn static_name(count: u64) -> f64 {
    time(count, |_| drop(debugcaps::range!(MARKERS, "work")))
}

/// A launch's range, a device range, a calibration and the arrow, with no driver.
fn device_range(count: u64) -> f64 {
    let mut clock = debugcaps::DeviceClock::new(1.0);
    time(count, |i| {
        let link = debugcaps::range!(MARKERS, "launch").link();
        let kernel = debugcaps::device_range!(MARKERS, "kernel").launched_by(link);
        let (ticks, now) = (i * 100, Instant::now());
        clock.calibrate(ticks, now..now);
        kernel.finish("device", clock.to_host(ticks..ticks + 10));
    })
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

fn measureme(count: u64) -> f64 {
    let profiler = measureme::Profiler::new("profile").unwrap();
    let (kind, name) = (
        profiler.alloc_string("range"),
        measureme::EventId::from_label(profiler.alloc_string("work")),
    );
    time(count, |_| drop(profiler.start_recording_interval_event(kind, name, 0)))
}
