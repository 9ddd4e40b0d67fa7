use crate::*;
use serde_json::json;

#[test]
fn a_full_journal_keeps_the_newest_events_and_all_that_is_still_open() {
    let (trace, outcome) = traced("wraps", &[("DEBUGCAPS_MAX_SIZE", "256K")]);
    let kept: Vec<_> =
        trace.slices.iter().filter(|slice| slice.name.starts_with("name ")).collect();
    assert!(kept.len() > 2000, "only {} are kept", kept.len());
    for (slice, i) in kept.iter().zip(100_000 - kept.len()..) {
        assert_eq!((&slice.path, &slice.args["i"]), (&format!("epoch 1/name {i}"), &json!(i)));
    }
    assert_eq!(trace.one("epoch 1").args, json!({"size": 9, "loss": 0.5, "unfinished": true}));
    assert!(
        trace.one("job").is_unfinished() && trace.one("job").start < trace.one("epoch 1").start
    );
    let hung = trace.one("hung long ago");
    assert_eq!(
        (&hung.args, trace.track_of(hung)),
        (&json!({"lock": "weights", "unfinished": true}), "stuck")
    );
    assert_eq!(trace.run()["metadata"], json!({"model": "tiny", "step": 99_999}));

    assert_eq!(trace.slices.len() + dropped(&trace), 200_006, "every event is kept or counted");
    assert_eq!(trace.events("i", "events dropped")[0]["args"]["count"], dropped(&trace));
    assert_says_once(
        &outcome.stderr,
        &format!("{} events were dropped; if the journal was full", dropped(&trace)),
    );
}

#[test]
fn the_file_never_passes_its_limit() {
    let sandbox = Sandbox::new();
    let mut child =
        hanging(scenario(&sandbox, "closes_descriptors").env("DEBUGCAPS_MAX_SIZE", "100K"));
    let size = Recording::open(sandbox.path(JOURNAL)).unwrap().size();
    assert!((90 << 10..=100 << 10).contains(&size), "{size}");
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn a_limit_with_no_unit_is_raised_to_the_least_and_explained() {
    let (trace, outcome) = traced("many_steps 10", &[("DEBUGCAPS_MAX_SIZE", "64")]);
    assert_says_once(&outcome.stderr, "DEBUGCAPS_MAX_SIZE is 64 bytes, so the least, 64K, is used");
    assert_eq!(trace.slices.len(), 11);
}

#[test]
fn with_more_live_threads_than_room_every_event_is_kept_or_counted() {
    let (trace, _) = traced("crowd", &[("DEBUGCAPS_MAX_SIZE", "64K")]);
    assert!(!trace.slices.is_empty() && !trace.slices.iter().any(|slice| slice.is_unfinished()));
    assert_eq!(trace.slices.len() + dropped(&trace), 40 * 1000);
}

#[test]
fn more_open_ranges_than_a_chunk_can_repeat_still_end_properly() {
    let sandbox = Sandbox::new();
    scenario(&sandbox, "deep").succeeds();
    // Read as text, since the checking reader is quadratic in depth.
    let text = std::fs::read_to_string(sandbox.path("trace.json")).unwrap();
    assert_eq!(
        (text.matches(r#""name":"level""#).count(), text.matches(r#""name":"step""#).count()),
        (50_000, 50_000)
    );
    assert!(
        !text.contains("unfinished")
            && !text.contains("overlap")
            && text.contains(r#""dropped":0,"#)
    );
}

#[test]
fn open_ranges_that_a_full_journal_cannot_keep_are_counted() {
    let (trace, _) = traced("deep", &[("DEBUGCAPS_MAX_SIZE", "64K")]);
    assert!(trace.named("level").len() < 1000);
    assert_eq!(trace.slices.len() + dropped(&trace), 100_000);
}

#[test]
fn a_range_that_its_thread_left_open_is_kept_or_counted() {
    let (trace, _) = traced("leaky_threads", &[("DEBUGCAPS_MAX_SIZE", "64K")]);
    assert!(dropped(&trace) > 0 && trace.named("leaked").iter().all(|it| it.is_unfinished()));
    assert_eq!(trace.slices.len() + dropped(&trace), 200 * 101);
}

/// An emulator takes minutes and gigabytes over so many threads.
mod native {
    use super::*;

    #[test]
    fn ten_thousand_short_threads_share_a_few_chunks() {
        let (trace, outcome) = traced("short_threads", &[]);
        assert_eq!((trace.slices.len(), dropped(&trace)), (10_000, 0));
        let bytes: u64 = outcome.stdout.trim().parse().unwrap();
        assert!(bytes < 10_000 * 200, "{bytes} bytes");
    }
}
