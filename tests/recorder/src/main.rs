//! `scenario NAME [ARGUMENT]` runs one of the programs that the tests read back.

mod captures;
mod deaths;
mod hosts;
mod markers;
mod os;
mod stress;
mod subscribers;
mod switches;

debugcaps::switch! {
    /// Mark everything.
    static MARKERS: bool = env("SCENARIO_MARKERS"), feature("marker");
}

/// The scenario's own argument.
fn argument() -> String {
    std::env::args().nth(2).unwrap_or_default()
}

/// Records `count` ranges named `step`, numbered by the argument `i`.
fn steps(count: u64) {
    (0..count).for_each(|i| drop(debugcaps::range!(MARKERS, "step", i)));
}

fn main() {
    let wanted = std::env::args().nth(1).expect("the name of a scenario");
    let modules = [
        captures::ALL,
        deaths::ALL,
        hosts::ALL,
        markers::ALL,
        stress::ALL,
        subscribers::ALL,
        switches::ALL,
    ];
    let (_, run) =
        modules.concat().into_iter().find(|(name, _)| *name == wanted).expect("a known scenario");
    run();
}

/// Lists a module's scenarios by name, in `ALL`.
macro_rules! scenarios {
    ($($name:ident),+ $(,)?) => {
        pub(crate) const ALL: &[(&str, fn())] = &[$((stringify!($name), $name)),+];
    };
}
use scenarios;
