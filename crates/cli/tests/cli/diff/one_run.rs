//! One run a side settles only a large change.

use super::{device_loop, host_loop, sides, verdict};
use crate::tensors::diff;
use crate::tool::*;
use serde_json::Value;

/// A run whose speed is off by up to 8%, and whose thread loses its core for `lost` of the time, 3 ms at a go.
fn run(random: &mut fastrand::Rng, factor: f64, lost: f64) -> Vec<Value> {
    let speed = factor * (0.92 + 0.16 * random.f64());
    let mut stage = |name, micros: f64| {
        let own = micros * speed * (0.98 + 0.04 * random.f64());
        let turns = (own * lost / (1.0 - lost) / 3000.0 + random.f64()).floor();
        (name, (own + 3000.0 * turns) as i64)
    };
    host_loop(8, |_| {
        let mut stages = Vec::from_iter((0..20).map(|_| stage("small", 200.0)));
        stages.push(stage("large", 20_000.0));
        stages
    })
}

#[test]
fn equal_runs_seldom_fail_however_busy_the_machine() {
    let mut random = fastrand::Rng::with_seed(1);
    let fails = |_: &i32| {
        let [a, b] = [(); 2].map(|()| {
            let lost = 0.7 * random.f64();
            run(&mut random, 1.0, lost)
        });
        verdict(&sides(&a, &b), "a.json b.json").1 != 0
    };
    assert!((0..40).filter(fails).count() <= 2);
}

#[test]
fn half_as_long_again_fails_on_a_quiet_machine() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..10 {
        let tool = sides(&run(&mut random, 1.0, 0.0), &run(&mut random, 1.55, 0.0));
        let result = diff(&tool, "a.json b.json", 1);
        assert!(result["step"]["verdict"] == "slower" && result["names"][0]["name"] == "large");
    }
}

#[test]
fn a_smaller_change_is_uncertain_unless_a_threshold_is_given() {
    let run = |time| host_loop(8, |_| vec![("work", time)]);
    let tool = sides(&run(10_000), &run(12_000));
    let (line, status) = verdict(&tool, "a.json b.json");
    assert_has(
        &line,
        "(+20%): it measured slower, but one run cannot settle that. The change is in work",
    );
    assert_eq!(diff(&tool, "a.json b.json", status)["verdict"], "uncertain");
    assert_eq!([status, verdict(&tool, "a.json b.json --threshold 10").1], [0, 1]);
}

#[test]
fn one_slice_of_a_thread_settles_nothing_but_one_kernel_does() {
    let host = |time| host_loop(1, |_| vec![("work", time)]);
    let result = diff(&sides(&host(10_000), &host(20_000)), "a.json b.json", 0);
    assert_eq!(result["step"]["verdict"], "uncertain");
    let device = |time| device_loop(1, 100, &[("aten::mm", "gemm", time)]).0;
    let result = diff(&sides(&device(10_000), &device(15_000)), "a.json b.json", 1);
    assert_eq!(result["step"]["verdict"], "slower");
}

#[test]
fn with_no_steps_the_calls_of_a_name_are_the_evidence() {
    let calls =
        |count, time| Vec::from_iter((0..count).map(|at| slice("work", 1 + at * time, time)));
    diff(&sides(&calls(20, 1000), &calls(20, 1500)), "a.json b.json", 1);
    let longer = diff(&sides(&calls(20, 1000), &calls(60, 1000)), "a.json b.json", 0);
    assert_eq!(longer["verdict"], "uncertain");
}

#[test]
fn a_tiny_name_leaves_the_whole_in_no_doubt() {
    let run = |time| host_loop(8, |_| vec![("work", 10_000), ("tiny", time)]);
    let result = diff(&sides(&run(5), &run(10)), "a.json b.json", 0);
    assert_eq!([&result["verdict"], &row(&result, "tiny")["verdict"]], ["unchanged", "uncertain"]);
}
