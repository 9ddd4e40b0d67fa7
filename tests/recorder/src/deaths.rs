//! Every way for a program to end.

use crate::{MARKERS, argument, os, scenarios, steps};
use debugcaps::{async_range, range};
use std::time::{Duration, Instant};

scenarios!(dies, counts_aloud, many_steps, hangs, one_second, busy_at_exit, wraps);

/// A library's set-up returns early, and leaves nothing for `main` to hold.
fn set_up() -> Option<()> {
    debugcaps::init();
    debugcaps::record_panics();
    None?
}

fn dies() {
    set_up();
    debugcaps::metadata("model", "tiny");
    steps(1000);
    let open = range!(MARKERS, "still open", layer = 7);
    match argument().as_str() {
        "return" => std::mem::forget(open),
        "exit" => std::process::exit(3),
        "panic" => panic!("out of {}", "cheese"),
        "abort" => std::process::abort(),
        "segfault" => os::segfault(),
        "interrupt" => {
            os::on_signal(libc::SIGINT, None);
            os::raise(libc::SIGINT);
        }
        _ => os::raise(libc::SIGKILL),
    }
}

/// Two threads record until killed, and now and then say how far they have got.
fn counts_aloud() {
    let count = |name: &str| {
        let _thread = range!(MARKERS, "thread");
        for i in 0..2_000_000_usize {
            drop(range!(
                MARKERS,
                name,
                i,
                check = &"0123456789abcdefghijklmnopqrstuvwxyz"[..i % 37]
            ));
            if i % 500 == 0 {
                println!("{name} {i}");
            }
        }
    };
    std::thread::spawn(move || count("a"));
    count("b");
}

fn many_steps() {
    let _outer = range!(MARKERS, "outer");
    steps(argument().parse().unwrap());
}

/// Waits for its input to end. With the argument `busy`, another thread goes on recording.
pub(crate) fn hangs() {
    let _waiting = range!(MARKERS, "waiting for the driver");
    if argument() == "busy" {
        std::thread::spawn(|| steps(100_000_000));
    }
    println!("hanging");
    std::io::stdin().lines().for_each(drop);
}

/// Prints the least and the most that the range can have lasted, in nanoseconds.
fn one_second() {
    drop(range!(MARKERS, "first"));
    let outside = Instant::now();
    let range = range!(MARKERS, "second");
    let inside = Instant::now();
    std::thread::sleep(Duration::from_secs(1));
    let least = inside.elapsed();
    drop(range);
    println!("{} {}", least.as_nanos(), outside.elapsed().as_nanos());
    os::raise(libc::SIGKILL);
}

fn busy_at_exit() {
    let (started, all_started) = std::sync::mpsc::channel();
    for _ in 0..3 {
        let started = started.clone();
        std::thread::spawn(move || {
            let _busy = range!(MARKERS, "busy");
            started.send(()).unwrap();
            steps(100_000_000);
        });
    }
    all_started.iter().take(3).for_each(drop);
}

/// Records far more than the journal holds, after things that must outlast that.
fn wraps() {
    debugcaps::metadata("model", "tiny");
    let (hung, has_hung) = std::sync::mpsc::channel();
    let hang = move || {
        let _stuck = range!(MARKERS, "hung long ago", lock = "weights");
        steps(3);
        hung.send(()).unwrap();
        loop {
            std::thread::park();
        }
    };
    std::thread::Builder::new().name("stuck".into()).spawn(hang).unwrap();
    has_hung.recv().unwrap();
    let (job, name) = (async_range!(MARKERS, "job"), String::from("epoch 1"));
    let epoch = range!(MARKERS, name, size = 9);
    epoch.record("loss", 0.5);
    for i in 0..100_000 {
        debugcaps::metadata("step", i);
        drop(range!(MARKERS, format!("name {i}"), i));
        drop(async_range!(MARKERS, "task"));
    }
    std::mem::forget((job, epoch));
}
