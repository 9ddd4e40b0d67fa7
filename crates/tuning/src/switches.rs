//! The backend's switch and its channel.

debugcaps_core::switch! {
    /// Record why each tuning search refuses candidates, and print its summary.
    pub static TUNING: bool = env("DEBUGCAPS_TUNING"), feature("tuning-debug"), package("debugcaps"), lazy();
}

debugcaps_core::channel! {
    /// Each candidate that a tuning search refuses, that fails or that is timed, as it happens.
    pub(crate) static CANDIDATES = name("tuning"), feature("tuning-debug"), package("debugcaps");
}

pub(crate) const HOW_TO_RECORD: &str =
    match cfg!(all(feature = "tuning-debug", not(target_family = "wasm"))) {
        true => "set DEBUGCAPS_TUNING=1",
        false => "rebuild with `--features debugcaps/tuning-debug` and set DEBUGCAPS_TUNING=1",
    };
