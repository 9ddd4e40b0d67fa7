//! Several runs on each side of a comparison.

use crate::tool::*;
use serde_json::Value;
use test_support::Run;

const NAMES: i64 = 40;

/// Compares runs of many names inside one. Each name's time in each run is off by up to `noise`
/// percent, and on the second side `name 0` takes `factor` times as long.
fn compared(random: &mut fastrand::Rng, runs: [usize; 2], noise: f64, factor: f64) -> Value {
    let (tool, mut arguments) = (Tool::new(), String::from("diff --json"));
    for (side, run) in (0..2).flat_map(|side| (0..runs[side]).map(move |run| (side, run))) {
        let (mut events, mut at) = (Vec::new(), 1);
        for name in 0..NAMES {
            let factor = if (side, name) == (1, 0) { factor } else { 1.0 };
            let time = 10_000.0 * factor * (1.0 + (random.f64() - random.f64()) * noise / 100.0);
            events.push(slice(&format!("name {name}"), at, time as i64));
            at += time as i64;
        }
        events.push(slice("main", 0, at + random.i64(1..50)));
        tool.write(&format!("{side}-{run}.json"), list(&events));
        arguments +=
            &format!(" {} {side}-{run}.json", if (side, run) == (1, 0) { "--after" } else { "" });
    }
    let outcome = tool.command(&arguments).outcome();
    let result: Value = serde_json::from_str(&outcome.stdout).unwrap();
    assert_eq!(outcome.status.success(), result["regressions"] == 0);
    result
}

#[test]
fn noise_alone_seldom_fails() {
    let mut random = fastrand::Rng::with_seed(1);
    let failures = (0..40).filter(|_| compared(&mut random, [3, 3], 40.0, 1.0)["regressions"] != 0);
    assert!(failures.count() <= 2);
}

#[test]
fn a_slowdown_is_found_or_uncertain_and_never_unchanged() {
    let mut random = fastrand::Rng::with_seed(2);
    for runs in [[3, 3], [1, 3], [4, 1]].repeat(8) {
        let result = compared(&mut random, runs, 30.0, 1.3);
        let row = row(&result, "name 0");
        assert!(row["verdict"] == "slower" || row["more_runs"].as_u64() >= Some(1), "{row}");
    }
}

#[test]
fn five_runs_find_it_alone_and_its_interval_holds_the_truth() {
    let (mut random, mut held) = (fastrand::Rng::with_seed(3), 0);
    for _ in 0..20 {
        let result = compared(&mut random, [5, 5], 8.0, 1.3);
        assert!(result["regressions"] == 1 && result["names"][0]["name"] == "name 0", "{result}");
        let [low, high] =
            [0, 1].map(|end| result["names"][0]["interval_percent"][end].as_f64().unwrap());
        held += usize::from((low..high).contains(&30.0));
    }
    assert!(held >= 17, "{held}");
}

/// Five runs a side of one name with 50 slices, whose times `time` gives by side, run and place.
fn verdict_of(time: impl Fn(i64, i64, i64) -> i64) -> Value {
    let tool = Tool::new();
    for (side, run) in (0..2).flat_map(|side| (0..5).map(move |run| (side, run))) {
        let slices =
            (0..50).map(|place| slice("work", 1 + place * 100_000, time(side, run, place)));
        tool.write(&format!("{side}{run}"), list(&Vec::from_iter(slices)));
    }
    let outcome = tool.command("diff --json 00 01 02 03 04 --after 10 11 12 13 14").outcome();
    row(&serde_json::from_str(&outcome.stdout).unwrap(), "work")["verdict"].clone()
}

#[test]
fn the_quickest_slices_decide_only_if_they_are_like_the_rest() {
    let disturbed = |run: i64, place: i64| if place < run * 11 { 2 } else { 1 };
    let slowed = |side: i64| 100 + side * 30;
    assert_eq!(verdict_of(|side, run, place| slowed(side) * disturbed(run, place)), "slower");
    assert_ne!(verdict_of(|_, run, place| 100 * disturbed(run, place)), "slower");
    let mostly_large =
        |side, run: i64, place| if place < 30 { slowed(side) } else { 9000 * (1 + run) };
    assert_eq!(verdict_of(mostly_large), "uncertain");
}

#[test]
fn sides_that_are_not_divided_or_hold_a_run_twice_are_refused() {
    let tool = Tool::with(list(&[slice("a", 0, 1)]));
    assert_has(&tool.refuses("diff in.json in.json in.json"), "--after");
    assert_has(&tool.refuses("diff in.json ./in.json --after in.json"), "given twice");
}
