//! Hosts that use `tracing` themselves.

use crate::{MARKERS, argument, markers, os, scenarios};
use debugcaps::{mark, range};
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::prelude::*;

scenarios!(
    host_subscriber,
    both_directions,
    layer_in_capture,
    stored_spans,
    idle_layer,
    global_filter,
    profiling_scopes,
    kept_and_reentered,
    hostile_moments
);

fn log_to_stdout<S>() -> impl tracing_subscriber::Layer<S>
where
    S: tracing::Subscriber + for<'a> tracing_subscriber::registry::LookupSpan<'a>,
{
    tracing_subscriber::fmt::layer()
        .with_ansi(false)
        .without_time()
        .with_span_events(FmtSpan::NEW | FmtSpan::CLOSE)
}

/// Sets its subscriber `before` or `after` two libraries start, twice each.
fn host_subscriber() {
    let install = || {
        tracing_subscriber::registry()
            .with(log_to_stdout())
            .try_init()
            .expect("the global one is free")
    };
    if argument() == "before" {
        install();
    }
    for _ in 0..2 {
        debugcaps::init();
        debugcaps::sparselt::init();
        mark!(MARKERS, "library started");
    }
    if argument() == "after" {
        install();
    }
    tracing::info!("the host's own line");
    markers::nested();
}

fn host_work() {
    let span = tracing::info_span!("request", id = 7, user = "ada", status = tracing::field::Empty)
        .entered();
    let _ours = range!(MARKERS, "ours");
    tracing::info_span!("query").in_scope(|| tracing::warn!(rows = 2.5, "slow {}", "query"));
    span.record("status", 200);
}

fn both_directions() {
    tracing_subscriber::registry().with(log_to_stdout()).with(debugcaps::layer()).init();
    host_work();
}

fn layer_in_capture() {
    tracing_subscriber::registry().with(debugcaps::layer()).init();

    host_work();
    let window = debugcaps::capture("window.json").start().unwrap();
    host_work();
    window.finish().unwrap();
    host_work();
}

/// As a model does that makes its spans when it is loaded.
fn stored_spans() {
    tracing_subscriber::registry().with(debugcaps::layer()).init();
    struct Costly;
    impl std::fmt::Display for Costly {
        fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            std::process::exit(9)
        }
    }
    let spans = [
        tracing::trace_span!(target: "model", "linear", width = 8, detail = %Costly),
        tracing::info_span!(target: "server", "request"),
    ];
    println!("{:?}", spans.each_ref().map(tracing::Span::is_disabled));
    let window = debugcaps::capture("window.json").start().unwrap();
    spans.iter().for_each(|span| drop(span.enter()));
    tracing::debug!(target: "server", "detail");
    window.finish().unwrap();
}

fn idle_layer() {
    let log = log_to_stdout().with_filter(tracing::level_filters::LevelFilter::INFO);
    tracing_subscriber::registry().with(log).with(debugcaps::layer()).init();
    tracing::trace!(argument = std::fs::write("evaluated", "").is_ok());
    tracing::info!("logged");
}

/// With the argument `cured`, the filter stands where the message says.
fn global_filter() {
    let (registry, filter) =
        (tracing_subscriber::registry(), tracing::level_filters::LevelFilter::INFO);
    if argument() == "cured" {
        registry.with(log_to_stdout().with_filter(filter)).with(debugcaps::layer()).init();
    } else {
        registry.with(filter).with(log_to_stdout()).with(debugcaps::layer()).init();
    }
    drop(tracing::trace_span!("linear").entered());
}

fn profiling_scopes() {
    tracing_subscriber::registry().with(debugcaps::layer()).init();
    profiling::function_scope!();
    profiling::scope!("inner");
}

/// Spans that are entered again and again, and are no futures.
fn kept_and_reentered() {
    tracing_subscriber::registry().with(debugcaps::layer()).init();
    for _ in 0..3 {
        let span = tracing::info_span!("layer");
        for _ in 0..3 {
            span.in_scope(|| std::thread::sleep(std::time::Duration::from_millis(1)));
        }
    }
}

struct MarksWhenDropped;

impl Drop for MarksWhenDropped {
    fn drop(&mut self) {
        let _range = range!(MARKERS, "destructor");
        mark!(MARKERS, "in destructor");
    }
}

/// Markers in a thread-local's destructor, in a forked child and in an exit handler.
fn hostile_moments() {
    extern "C" fn late() {
        drop(range!(MARKERS, "exit handler"));
    }
    thread_local!(static EARLIER_THAN_OURS: MarksWhenDropped = const { MarksWhenDropped });

    os::at_exit(late);
    tracing_subscriber::registry().with(log_to_stdout()).init();
    let work = || {
        EARLIER_THAN_OURS.with(|_| ());
        let _range = range!(MARKERS, "work");
        mark!(MARKERS, "at work");
    };
    std::thread::spawn(work).join().unwrap();
    let _open = range!(MARKERS, "open at fork");
    os::wait_for_success(os::fork(|| drop(range!(MARKERS, "child"))));
}
