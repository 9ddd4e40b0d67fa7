//! Threads, forks, captures and kills in a seeded mix.
//!
//! Each writer is a thread with a name of its own, and numbers its ranges. It tells the test how far
//! it has got on stdout, which a kill does not lose.

use crate::{MARKERS, argument, captures, os, scenarios};
use debugcaps::{async_range, range};
use fastrand::Rng;
use std::io::Write;
use std::os::fd::AsFd;

scenarios!(stress_whole_run, stress_windows);

const DEEPEST: usize = 3;

fn random() -> Rng {
    // It is made under a lock, at its first use.
    drop(std::io::stdout());
    Rng::with_seed(argument().parse().unwrap())
}

fn stress_whole_run() {
    writer("w", &mut random(), 0, |_, work| work());
}

/// Each process records a window, while a thread of the first marks on across the windows' ends.
fn stress_windows() {
    let mut random = random();
    os::Thread::start(|| {
        loop {
            drop((range!(MARKERS, "noise"), async_range!(MARKERS, "noise")));
            std::thread::sleep(std::time::Duration::from_micros(20));
        }
    });
    let in_a_window: InProcess = |name, work| {
        let _window = captures::start(&format!("{name}.json"));
        work();
    };
    for name in ["a", "b", "c"] {
        in_a_window(name, &mut || writer(name, &mut random, 0, in_a_window));
    }
}

/// Runs the work of a new process, which has that name.
type InProcess = fn(&str, &mut dyn FnMut());

fn writer(name: &str, random: &mut Rng, depth: usize, in_process: InProcess) {
    let (mut written, mut threads) = (0, Vec::new());
    for turn in 0..random.usize(2..6) {
        let _open = range!(MARKERS, "turn");
        let _task = random.bool().then(|| async_range!(MARKERS, "task"));
        for _ in 0..1 << random.u32(..10) {
            drop(range!(MARKERS, "work", writer = name, i = written));
            written += 1;
        }
        debugcaps::metadata("turn", turn);
        say(&format!("{name} {} {written}\n", std::process::id()));
        let (child, mut seed) = (format!("{name}{turn}"), random.fork());
        let (choice, is_killed) = (random.u8(..3), random.bool());
        match choice {
            _ if depth == DEEPEST => {}
            0 => threads
                .push(os::Thread::start(move || writer(&child, &mut seed, depth + 1, in_process))),
            1 => os::wait_for(
                os::fork(|| {
                    in_process(&child, &mut || {
                        writer(&child, &mut seed, depth + 1, in_process);
                        if is_killed {
                            os::raise(libc::SIGKILL);
                        }
                    });
                }),
                if is_killed { libc::SIGKILL } else { 0 },
            ),
            _ => {}
        }
    }
    threads.into_iter().for_each(os::Thread::join);
}

/// One write, and not under the lock of `println!`, which a fork could copy while it is held.
fn say(line: &str) {
    let stdout = std::io::stdout().as_fd().try_clone_to_owned().unwrap();
    std::fs::File::from(stdout).write_all(line.as_bytes()).unwrap();
}
