//! Windows of a run.

use crate::{MARKERS, os, scenarios, steps};
use debugcaps::{Capture, async_range, capture, range};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

scenarios!(
    two_windows,
    windows_of_one_name,
    capture_errors,
    windows_under_load,
    windows_beside_a_pool,
    capture_left_open,
    fork_in_capture,
    fork_beside_a_reader,
    whole_run_after_a_window
);

pub(crate) fn start(path: &str) -> Capture {
    capture(path).set("SCENARIO_MARKERS", "1").start().unwrap()
}

fn windows_of_one_name() {
    for count in 1..=3 {
        let window = start("slow.json");
        steps(count);
        println!("{}", window.finish().unwrap().file_name().unwrap().to_string_lossy());
    }
}

fn two_windows() {
    debugcaps::metadata("model", "tiny");
    drop(range!(MARKERS, "before"));
    let first = start("first.json");
    let (left, left_async) = (range!(MARKERS, "left open"), async_range!(MARKERS, "left open too"));
    let stale = left.link();
    steps(2);
    assert_eq!(first.finish().unwrap(), std::env::current_dir().unwrap().join("first.json"));
    assert!(!MARKERS.is_on());
    drop(range!(MARKERS, "between"));

    let second = start("second.json");
    let (outer, outer_async) = (range!(MARKERS, "outer"), async_range!(MARKERS, "outer too"));
    outer.follow(stale);
    left.record("stale", true);
    drop((left, left_async));
    steps(3);
    drop((outer, outer_async));
    drop(second);
    drop(range!(MARKERS, "after"));
}

fn capture_errors() {
    let attempt = |path, variable, value| {
        println!("{}", capture(path).set(variable, value).start().unwrap_err())
    };
    attempt("a.json", "SCENARIO_MARKER", "1");
    attempt("a.json", "SCENARIO_MARKERS", "maybe");
    attempt("/sys/no/a.json", "SCENARIO_MARKERS", "1");
    assert!(!MARKERS.is_on());
    let _running = start("running.json");
    attempt("a.json", "SCENARIO_MARKERS", "0");
    steps(1);
}

fn windows_under_load() {
    let stop = AtomicBool::new(false);
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                while !stop.load(Relaxed) {
                    let _both = (range!(MARKERS, "busy"), async_range!(MARKERS, "busy too"));
                    steps(3);
                }
            });
        }
        for _ in 0..40 {
            let _ = std::fs::remove_file("window.json");
            let window = capture("window.json")
                .set("SCENARIO_MARKERS", "1")
                .set("DEBUGCAPS_MAX_SIZE", "128K");
            let window = window.start().unwrap();
            drop(range!(MARKERS, "own"));
            window.finish().unwrap();
        }
        stop.store(true, Relaxed);
    });
    println!("{}", std::fs::read_to_string("/proc/self/maps").unwrap().matches(".dcj").count());
}

/// Each window wakes one thread of a pool, which then idles with its stream. Prints what the
/// process holds after each.
fn windows_beside_a_pool() {
    let (done, is_done) = std::sync::mpsc::channel();
    let worker = |_| {
        let ((wake, is_woken), done) = (std::sync::mpsc::channel::<()>(), done.clone());
        std::thread::spawn(move || {
            is_woken.iter().map(|()| steps(2)).try_for_each(|()| done.send(()))
        });
        wake
    };
    for wake in &Vec::from_iter((0..50).map(worker)) {
        let _ = std::fs::remove_file("window.json");
        let window = start("window.json");
        wake.send(()).unwrap();
        is_done.recv().unwrap();
        window.finish().unwrap();
        let descriptors = std::fs::read_dir("/proc/self/fd").unwrap().count();
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        println!("{descriptors} descriptors, {} journals", maps.matches(".dcj").count());
    }
}

fn capture_left_open() {
    std::mem::forget(start("open.json"));
    steps(2);
}

fn fork_in_capture() {
    let mut window = Some(start("parent.json"));
    steps(1);
    os::wait_for_success(os::fork(|| {
        steps(5);
        assert!(window.take().unwrap().finish().is_err());
    }));
    steps(1);
}

fn fork_beside_a_reader() {
    let _window = start("parent.json");
    os::Thread::start(|| (0..u32::MAX).for_each(|_| _ = MARKERS.get()));
    for _ in 0..10 {
        let _ = std::fs::remove_file("child.json");
        os::wait_for_success(os::fork(|| drop(start("child.json"))));
    }
}

fn whole_run_after_a_window() {
    debugcaps::switch! {
        /// On unless it is turned off.
        static ALWAYS: bool = env("SCENARIO_ALWAYS"), feature("marker"), default(true);
    }
    drop(start("window.json"));
    drop(range!(ALWAYS, "later"));
}
