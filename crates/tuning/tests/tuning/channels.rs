//! `DEBUGCAPS_DEBUG`.

use crate::assert_has;
use debugcaps::tuning::Constraints;
use debugcaps::tuning::rocmlir::Target;
use debugcaps::{CaptureError, debug};
use test_support::Sandbox;

debugcaps::channel! {
    /// How each tile is chosen.
    static TILES = name("mylib-tiles"), feature("tuning-debug");
    static CACHE = name("mylib-cache"), feature("tuning-debug");
}

#[allow(unexpected_cfgs, reason = "a feature that is never on")]
mod absent {
    debugcaps::channel! {
        pub(super) static KERNELS = name("other-kernels"), feature("absent");
    }
}

fn program() {
    debug!(TILES, "tile {}", 64);
    debug!(CACHE, "miss");
    debug!(absent::KERNELS, "{}", never_evaluated());
}

fn never_evaluated() -> u8 {
    std::process::abort()
}

fn printed(selection: &str) -> String {
    let sandbox = Sandbox::new();
    let stderr = sandbox.run(&[("DEBUGCAPS_DEBUG", selection)], program).stderr;
    assert_eq!(sandbox.files(), [""; 0], "a channel starts no trace");
    stderr
}

#[test]
fn names_globs_and_all_select_channels() {
    let (tiles, both) = ("[mylib-tiles] tile 64\n", "[mylib-tiles] tile 64\n[mylib-cache] miss\n");
    assert_eq!(printed(""), "");
    for selection in ["mylib-tiles", " MYLIB-TILES, ", "'*-til?s'"] {
        assert_eq!(printed(selection), tiles);
    }
    for selection in ["all", "*", "mylib-*", "mylib-cache,,mylib-tiles,mylib-tiles"] {
        assert_eq!(printed(selection), both);
    }
}

#[test]
fn an_unknown_channel_is_reported_once_with_the_nearest_and_the_rest_work() {
    let stderr = printed("mylib_tile,mylib-cache");
    assert_eq!(stderr.lines().count(), 2, "{stderr}");
    assert_has(&stderr, "DEBUGCAPS_DEBUG=mylib_tile is ignored");
    assert_has(&stderr, "The nearest: mylib-tiles, mylib-cache");
    assert_has(&stderr, "[mylib-cache] miss");
}

#[test]
fn a_channel_that_is_compiled_out_says_how_to_rebuild() {
    assert_has(&printed("other-*"), "`--features debugcaps-tuning/absent`");
}

#[test]
fn the_help_lists_the_channels() {
    let variables = [("DEBUGCAPS_HELP", "1"), ("DEBUGCAPS_DEBUG", "*tiles")];
    let help = Sandbox::new().run(&variables, program).stderr;
    assert_has(&help, "mylib-tiles\n    How each tile is chosen.\n    current: on;");
    assert_has(&help, "other-kernels\n    current: off; feature: debugcaps-tuning/absent, not");
    assert!(!help.contains("rock") && !help.contains("DEBUGCAPS_FILTER"), "{help}");
    let all = Sandbox::new().run(&[("DEBUGCAPS_HELP", "all")], program).stderr;
    assert_has(&all, "\nrock-tuning-parameter\n");
}

#[test]
fn messages_join_a_trace_and_stay_text() {
    let (sandbox, text) = (Sandbox::new(), "\"two\"\nlines \u{1b}[2J");
    let variables = [("DEBUGCAPS_DEBUG", "all"), ("DEBUGCAPS_TRACE", "t.json")];
    let stderr = sandbox.run(&variables, || debug!(TILES, "{text}")).stderr;
    assert_has(&stderr, "[mylib-tiles] \"two\"\n[mylib-tiles] lines \\u{1b}[2J\n");
    assert_eq!(sandbox.trace("t.json").events("i", "mylib-tiles")[0]["args"]["message"], text);
}

#[test]
fn a_capture_selects_channels_while_it_runs() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.run(&[], || {
        let start = |names| debugcaps::capture("t.json").set("DEBUGCAPS_DEBUG", names).start();
        assert!(matches!(start("tiles"), Err(CaptureError::BadSetting(_))));
        debug!(TILES, "before");
        let capture = start("mylib-tiles").unwrap();
        debug!(TILES, "during");
        capture.finish().unwrap();
        debug!(TILES, "after");
    });
    assert_eq!(outcome.stderr.matches("[mylib-tiles]").count(), 1, "{outcome:?}");
    assert_eq!(sandbox.only_trace().events("i", "mylib-tiles")[0]["args"]["message"], "during");
}

#[test]
fn the_channel_of_rocmlir_gives_the_reason_behind_a_bare_verdict() {
    let outcome = Sandbox::new().run(&[("DEBUGCAPS_DEBUG", "rock-tuning-parameter")], || {
        let target = Target::new("gfx1030", "f32").unwrap();
        let config = target.parse("64,64,64,8,8,2").unwrap();
        assert!(!target.allows(&config));
        assert!(!target.nearest_valid(&config).is_empty());
    });
    assert_eq!(outcome.stderr.lines().count(), 1, "{outcome:?}");
    assert_has(&outcome.stderr, "gemmMPerThread is not in the range [2, 4]: 8");
}
