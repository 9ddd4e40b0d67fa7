//! Runs real programs for the tests, and reads their traces back.
//!
//! A test that needs more than Rust and a C compiler lives in a module named `interop`.
//! `cargo xtask test` leaves those out, and `cargo xtask interop` runs them. One that runs Cargo
//! lives in a module named `builds`, which only `cargo xtask test --all` runs. One that an emulator
//! cannot run lives in a module named `native`.

mod arrows;
pub mod build;
mod child;
pub mod interop;
pub mod level_zero;
pub mod minilm;
pub mod python;
mod sandbox;
mod trace;
pub mod turns;

pub use sandbox::{Outcome, Run, Sandbox};
pub use trace::{Slice, Trace};

use std::path::{Path, PathBuf};

/// The root of the repository.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// Cargo's output folder, under which the tests keep what they build and install.
pub fn target_dir() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// The program that runs these tests, if they were built for another processor.
pub fn emulator() -> Option<std::ffi::OsString> {
    std::env::var_os("TEST_EMULATOR")
}

/// Keeps other tests, in this process or another, out of the job `name` until dropped.
fn exclusive(name: &str) -> std::fs::File {
    let folder = target_dir().join("locks");
    std::fs::create_dir_all(&folder).unwrap();
    let lock = std::fs::File::create(folder.join(name)).unwrap();
    lock_file(&lock);
    lock
}

/// Locks `file` until it is closed.
pub fn lock_file(file: &std::fs::File) {
    fs4::fs_std::FileExt::lock_exclusive(file).unwrap();
}

/// Fails the test unless the file at `path` holds `actual`. With `UPDATE_SNAPSHOTS=1` it is rewritten.
#[track_caller]
pub fn assert_snapshot(path: &Path, actual: &str) {
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, actual).unwrap();
    }
    let stored = std::fs::read_to_string(path).unwrap_or_default();
    let only_in = |sign, text: &str, other: &str| -> String {
        let other: std::collections::HashSet<_> = other.lines().collect();
        text.lines()
            .filter(|line| !other.contains(line))
            .map(|line| format!("{sign} {line}\n"))
            .collect()
    };
    assert!(
        stored == actual,
        "{path:?} is out of date. To accept this, run the test with UPDATE_SNAPSHOTS=1:\n{}{}",
        only_in('-', &stored, actual),
        only_in('+', actual, &stored)
    );
}

/// Fails the test unless `text` contains `part`.
#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
