use crate::*;
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

fn assert_whole(trace: &Trace) {
    assert_eq!(numbers(trace, "step"), Vec::from_iter(0..1000));
    assert_eq!(trace.one("still open").args["layer"], 7);
    assert_eq!(trace.run()["metadata"]["model"], "tiny");
}

#[test]
fn an_orderly_end_writes_the_trace_and_keeps_the_exit_status() {
    for (way, status, is_unfinished) in
        [("return", 0, true), ("exit", 3, true), ("panic", 101, false)]
    {
        let sandbox = Sandbox::new();
        assert_eq!(
            scenario(&sandbox, &format!("dies {way}")).outcome().status.code(),
            Some(status)
        );
        let trace = sandbox.only_trace();
        assert_whole(&trace);
        assert_eq!(trace.one("still open").is_unfinished(), is_unfinished, "{way}");
    }
}

#[test]
fn the_panic_hook_records_the_message_and_runs_the_earlier_hook() {
    let sandbox = Sandbox::new();
    assert_says_once(&scenario(&sandbox, "dies panic").outcome().stderr, "out of cheese");
    let trace = sandbox.only_trace();
    let panic = &trace.events("i", "panic")[0]["args"];
    assert_eq!(panic["message"], "out of cheese");
    assert_says_once(panic["location"].as_str().unwrap(), "deaths.rs:");
}

#[test]
fn a_fatal_signal_leaves_a_journal_that_names_the_open_range() {
    let ways = [
        ("abort", libc::SIGABRT),
        ("segfault", libc::SIGSEGV),
        ("interrupt", libc::SIGINT),
        ("kill", libc::SIGKILL),
    ];
    for (way, signal) in ways {
        let sandbox = Sandbox::new();
        assert_eq!(
            scenario(&sandbox, &format!("dies {way}")).outcome().status.signal(),
            Some(signal)
        );
        let trace = recovered(&sandbox.path(JOURNAL));
        assert_whole(&trace);
        assert!(trace.one("still open").is_unfinished());
        assert_eq!(trace.run()["ended"], "crashed");
    }
}

#[test]
fn a_kill_at_a_random_moment_loses_nothing_and_garbles_nothing() {
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let sandbox = Sandbox::new();
        let mut command = scenario(&sandbox, "counts_aloud");
        // Every other run is killed while it is reusing chunks.
        let is_small = seed % 2 == 1;
        let mut child = command
            .env("DEBUGCAPS_MAX_SIZE", if is_small { "64K" } else { "64M" })
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        let mut said: Vec<_> = lines.by_ref().take(random.usize(1..20)).collect();
        std::thread::sleep(Duration::from_micros(random.u64(..3000)));
        child.kill().unwrap();
        child.wait().unwrap();
        said.extend(lines);

        let trace = recovered(&sandbox.path(JOURNAL));
        let accounted_for = trace.slices.len() + dropped(&trace);
        assert!(accounted_for >= said.len().saturating_sub(2) * 500, "seed {seed}");
        for name in ["a", "b"] {
            let last_said = said
                .iter()
                .rev()
                .find_map(|line| line.strip_prefix(name)?.trim().parse::<u64>().ok());
            let kept = numbers(&trace, name);
            assert!(kept.windows(2).all(|pair| pair[1] == pair[0] + 1), "seed {seed}: a gap");
            // A small journal may have just reused all that a thread wrote before its newest chunk.
            assert!(
                kept.last().copied() >= last_said || (is_small && kept.is_empty()),
                "seed {seed}: {last_said:?} is lost"
            );
            assert!(is_small || kept.first().is_none_or(|first| *first == 0), "seed {seed}");
            for (slice, i) in trace.named(name).iter().zip(kept) {
                assert_eq!(
                    slice.args["check"],
                    "0123456789abcdefghijklmnopqrstuvwxyz"[..i as usize % 37]
                );
                assert_eq!(slice.path, format!("thread/{name}"));
            }
        }
    }
}

#[test]
fn a_kill_during_export_leaves_the_journal_and_the_earlier_trace() {
    let sandbox = Sandbox::new();
    scenario(&sandbox, "many_steps 1").succeeds();
    // If the export outruns us, it is tried again.
    let was_cut_short = (0..5).any(|_| {
        let earlier = std::fs::read(sandbox.path("trace.json")).unwrap();
        let mut child =
            scenario(&sandbox, "many_steps 100000").stderr(Stdio::null()).spawn().unwrap();
        let partial = sandbox.path(JOURNAL).join("trace.partial");
        while !partial.metadata().is_ok_and(|file| file.len() > 0)
            && child.try_wait().unwrap().is_none()
        {
            std::thread::sleep(Duration::from_micros(200));
        }
        child.kill().unwrap();
        child.wait().unwrap();
        partial.exists() && std::fs::read(sandbox.path("trace.json")).unwrap() == earlier
    });
    assert!(was_cut_short);
    assert_eq!(recovered(&sandbox.path(JOURNAL)).named("step").len(), 100_000);
}

#[test]
fn a_rerun_moves_the_journal_of_a_crash_and_says_where() {
    let sandbox = Sandbox::new();
    scenario(&sandbox, "dies kill").outcome();
    scenario(&sandbox, "dies abort").outcome();
    let outcome = scenario(&sandbox, "many_steps 1").succeeds();
    let kept = ["trace.json.earlier-1.journal", "trace.json.earlier-2.journal"];
    assert_eq!(sandbox.files(), ["trace.json", kept[0], kept[1]]);
    assert_says_once(
        &outcome.stderr,
        &format!("debugcaps export {}", sandbox.path(kept[1]).display()),
    );
    assert_eq!(sandbox.trace("trace.json").paths(), ["outer", "outer/step"]);
    kept.into_iter().for_each(|name| assert_whole(&recovered(&sandbox.path(name))));
}

#[test]
fn the_journal_of_a_hung_process_can_be_read_while_it_lives() {
    for words in ["hangs", "hangs busy"] {
        let sandbox = Sandbox::new();
        let child = hanging(scenario(&sandbox, words).env("DEBUGCAPS_MAX_SIZE", "64K"));
        for round in 1..=10 {
            std::thread::sleep(Duration::from_millis(5));
            let trace = recovered(&sandbox.path(JOURNAL));
            let waiting = trace.one("waiting for the driver");
            assert!(waiting.is_unfinished() && waiting.millis() >= 4.9 * f64::from(round));
            assert_eq!(trace.run()["ended"], "running");
            let kept = numbers(&trace, "step");
            assert!(kept.is_sorted_by(|a, b| a < b));
            let had = kept.last().map_or(0, |last| *last as usize + 1);
            assert!(kept.len() + dropped(&trace) >= had, "what was overwritten is counted");
        }
        released(child);
        assert!(!sandbox.only_trace().one("waiting for the driver").is_unfinished());
    }
}

#[test]
fn times_in_a_recovered_journal_agree_with_instant_to_a_thousandth() {
    let sandbox = Sandbox::new();
    let printed = scenario(&sandbox, "one_second").outcome().stdout;
    let bounds: Vec<f64> =
        printed.split_whitespace().map(|nanos| nanos.parse::<f64>().unwrap() / 1e6).collect();
    let millis = recovered(&sandbox.path(JOURNAL)).one("second").millis();
    assert!(
        (bounds[0] * 0.999..bounds[1] * 1.001).contains(&millis),
        "{millis} is not in {bounds:?}"
    );
}
