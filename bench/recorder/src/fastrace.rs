//! The subject fastrace: `bench-fastrace COUNT`.
//!
//! It is a program of its own, since merely linking fastrace makes a process spend some 20 ms at its
//! start on calibrating a clock, which would be counted in every subject's CPU time.

mod counter;
mod timing;

use fastrace::collector::{Config, Reporter, SpanContext, SpanRecord};
use std::hint::black_box;
use timing::{BATCH, time};

fn main() {
    let count = std::env::args().nth(1).and_then(|count| count.parse().ok());
    println!("ns {}", fastrace(count.expect("COUNT is a number")));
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
