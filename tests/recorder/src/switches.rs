//! A switch of each type.

use crate::scenarios;
use debugcaps::Options;
use std::path::PathBuf;

scenarios!(print_switches, braces);

#[derive(Clone, Copy, Debug, Default, Options)]
enum Format {
    #[default]
    Text,
    ControlFlow,
}

#[derive(Clone, Debug, Default, Options)]
struct Dump {
    passes: Vec<String>,
    #[options(name = "dir")]
    folder: PathBuf,
    format: Format,
    changed_only: bool,
}

debugcaps::switch! {
    /// How many kernels
    /// to keep.
    ///
    /// This paragraph is not for the help.
    static CACHED: u8 = env("SCENARIO_CACHED"), feature("marker"), default(64);
    /// What to dump.
    static DUMP: Dump = env(concat!("SCENARIO", "_DUMP")), feature("marker");
    /// Two libraries may read one variable.
    static SHARED: bool = env("SCENARIO_SHARED"), feature("marker");
    static SHARED_TOO: bool = env("SCENARIO_SHARED"), feature("marker"), package("other");
    #[cfg(any())]
    static ABSENT: bool = env("SCENARIO_ABSENT"), feature("marker");
}

/// Reads each twice, so that the tests can count warnings.
fn print_switches() {
    for _ in 0..2 {
        debugcaps::init();
        println!("{} {} {:?} {}", crate::MARKERS.is_on(), CACHED.get(), DUMP.get(), DUMP.is_on());
    }
}

fn braces() {
    const ROUTE: &str = "GET /{id}";
    for i in 0..3 {
        let _layer = debugcaps::range!(crate::MARKERS, "layer {i}", i);
        let _route = debugcaps::range!(crate::MARKERS, ROUTE);
    }
}
