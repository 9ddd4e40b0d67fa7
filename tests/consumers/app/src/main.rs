//! `app WAY` uses the library in one way.

use library::MARKERS;
use std::hint::black_box;
use unused as _;

fn main() {
    match std::env::args().nth(1).unwrap_or_default().as_str() {
        "init" => (0..2).for_each(|_| debugcaps::init()),
        "read" => (0..2).for_each(|_| assert!(!MARKERS.get())),
        "capture" => println!(
            "{}",
            debugcaps::capture("a.json").set("MYLIB_ENABLE_MARKER", "1").start().unwrap_err()
        ),
        "panic" => {
            debugcaps::record_panics();
            let _doomed = debugcaps::range!(MARKERS, "doomed");
            panic!("no kernel fits");
        }
        "flood" => return flood(),
        _ => {}
    }
    let [marked, plain] =
        black_box([library::marked, library::plain]).map(|function| function(3, 4, "gemm"));
    assert_eq!(marked, plain);
    println!("{:?} arguments evaluated", library::EVALUATED);
}

fn flood() {
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                (0..50_000_000 / 8).for_each(|_| drop(debugcaps::range!(MARKERS, "drop")))
            });
        }
    });
}
