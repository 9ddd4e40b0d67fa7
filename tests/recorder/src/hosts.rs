//! What hosts do to a library that lives in them.

use crate::{MARKERS, argument, deaths, os, scenarios, steps};
use debugcaps::{mark, range};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

scenarios!(
    short_threads,
    leaky_threads,
    crowd,
    deep,
    forks,
    forks_under_load,
    listens,
    orphan,
    execs,
    spawns,
    closes_descriptors,
    moves,
    signals,
    keeps_sigpipe,
    checks_errno,
    marks_allocations,
);

/// Prints the size of the journal.
fn short_threads() {
    (0..10_000).for_each(|_| std::thread::spawn(|| steps(1)).join().unwrap());
    let files = std::fs::read_dir("trace.json.journal").unwrap();
    println!("{}", files.map(|file| file.unwrap().metadata().unwrap().len()).sum::<u64>());
}

fn leaky_threads() {
    let leak = || {
        std::mem::forget(range!(MARKERS, "leaked"));
        steps(100);
    };
    (0..200).for_each(|_| std::thread::spawn(leak).join().unwrap());
}

/// More threads at once than a small journal has blocks.
fn crowd() {
    let all = std::sync::Barrier::new(40);
    std::thread::scope(|scope| {
        for _ in 0..40 {
            scope.spawn(|| {
                steps(1);
                all.wait();
                steps(999);
            });
        }
    });
}

fn deep() {
    let mut open: Vec<_> = (0..50_000).map(|depth| range!(MARKERS, "level", depth)).collect();
    steps(50_000);
    while open.pop().is_some() {}
}

fn forks() {
    debugcaps::metadata("model", "tiny");
    let mut open = Some(range!(MARKERS, "parent"));
    os::wait_for_success(os::fork(|| {
        let _child = range!(MARKERS, "child");
        drop(open.take());
        steps(2000);
    }));
    steps(3);
}

fn forks_under_load() {
    for _ in 0..2 {
        os::Thread::start(|| {
            for i in 0..100_000_000 {
                debugcaps::metadata("i", i);
                drop(debugcaps::async_range!(MARKERS, "busy"));
            }
        });
    }
    let _parent = range!(MARKERS, "parent");
    (0..20).for_each(|_| {
        os::wait_for_success(os::fork(|| drop(debugcaps::async_range!(MARKERS, "child"))))
    });
}

/// Prints how many threads it has.
fn listens() {
    debugcaps::allow_attach();
    println!("{}", std::fs::read_dir("/proc/self/task").unwrap().count());
}

/// The parent is killed, and leaves a child that records nothing.
fn orphan() {
    let _parent = range!(MARKERS, "parent");
    os::fork(|| std::io::stdin().lines().for_each(drop));
    os::raise(libc::SIGKILL);
}

fn this_program() -> Command {
    let mut words =
        std::env::var_os("TEST_EMULATOR").into_iter().chain(std::env::args_os().take(1));
    let mut command = Command::new(words.next().unwrap());
    command.args(words).args(["many_steps", "2"]);
    command
}

fn execs() {
    let _before = range!(MARKERS, "before exec");
    panic!("{}", this_program().exec());
}

/// With the argument `late`, its first event comes after its children have finished.
fn spawns() {
    let _early = (argument() != "late").then(|| range!(MARKERS, "parent"));
    let children = if argument() == "late" { 1 } else { 3 };
    let children: Vec<_> = (0..children).map(|_| this_program().spawn().unwrap()).collect();
    children.into_iter().for_each(|mut child| assert!(child.wait().unwrap().success()));
    drop(range!(MARKERS, "afterwards"));
}

/// Closes all it does not know of, and opens files of its own under the same numbers.
fn closes_descriptors() {
    steps(1);
    os::close_descriptors_from(3);
    let mut own: Vec<_> =
        (0..4).map(|number| std::fs::File::create(format!("own-{number}")).unwrap()).collect();
    steps(50_000);
    own.iter_mut().for_each(|file| file.write_all(b"mine").unwrap());
    deaths::hangs();
}

fn moves() {
    steps(1);
    std::env::set_current_dir(argument()).unwrap();
    steps(50_000);
}

/// A handler marks whatever it interrupts. Prints how many times it ran.
fn signals() {
    static HANDLED: AtomicU64 = AtomicU64::new(0);
    extern "C" fn handle(_: std::ffi::c_int) {
        HANDLED.fetch_add(1, Relaxed);
        mark!(MARKERS, "signal");
    }
    steps(1);
    os::on_signal(libc::SIGALRM, Some(handle));
    os::rapid_alarms(true);
    steps(49_999);
    os::rapid_alarms(false);
    println!("{}", HANDLED.load(Relaxed));
}

/// As a C program does: Rust's runtime ignores the signal.
fn keeps_sigpipe() {
    os::on_signal(libc::SIGPIPE, None);
    steps(20_000);
}

/// Every kind of marker stands between a call that fails and its check.
fn checks_errno() {
    for i in 0..3000 {
        let cause = std::fs::File::open("no such file").unwrap_err().raw_os_error();
        let range = range!(MARKERS, "range", i);
        range.record("key", 1);
        mark!(MARKERS, "mark");
        drop((debugcaps::async_range!(MARKERS, "async"), range));
        assert_eq!(std::io::Error::last_os_error().raw_os_error(), cause);
    }
}

fn marks_allocations() {
    os::MARKS_ALLOCATIONS.store(true, Relaxed);
    drop(std::hint::black_box(vec![1_u8; 12_345]));
    steps(2000);
}
