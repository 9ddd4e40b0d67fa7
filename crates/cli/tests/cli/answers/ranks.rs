use super::*;

const STEPS: i64 = 30;

/// A job whose ranks come to each step's collective after `work`, and whose clocks are `ahead`.
/// Each leaves out the collectives that `is_kept` refuses.
pub(crate) fn job(
    ahead: &[i64],
    mut work: impl FnMut(usize, i64) -> i64,
    mut is_kept: impl FnMut() -> bool,
) -> Tool {
    let (mut ranks, mut at): (Vec<_>, _) = (ahead.iter().map(|_| Torch::default()).collect(), 0);
    for step in 0..STEPS {
        let works: Vec<_> = (0..ahead.len()).map(|rank| work(rank, step)).collect();
        let end = at + works.iter().max().unwrap() + 500 + step * step % 17 * 150;
        for (torch, work) in ranks.iter_mut().zip(works) {
            torch.step(step, at, end - at);
            torch.kernel("gemm", Some(at + 1), at + 10, work - 10);
            if is_kept() {
                torch.kernel("ncclDevKernel_AllReduce", Some(at + 20), at + work, end - at - work);
            }
        }
        at = end + 10;
    }
    let tool = Tool::new();
    std::fs::create_dir(tool.folder.path("job")).unwrap();
    for ((rank, torch), ahead) in (0..).zip(ranks).zip(ahead) {
        tool.write(&format!("job/rank{rank}.json"), torch.of_rank(rank, *ahead));
    }
    tool
}

#[test]
fn the_late_rank_is_named_with_its_true_delays_whatever_the_clocks_say() {
    let mut random = fastrand::Rng::with_seed(4);
    for round in 0..24 {
        let (count, is_sampled) = (random.usize(2..7), round % 2 == 1);
        let ahead: Vec<_> =
            (0..count).map(|_| random.i64(-3_000_000..3_000_000) >> (round % 3 * 10)).collect();
        let (late, delays) =
            (random.usize(0..count), Vec::from_iter((0..STEPS).map(|_| random.i64(1000..4000))));
        let work = |rank, step| 10_000 + if rank == late { delays[step as usize] } else { 0 };
        let report = job(&ahead, work, || !is_sampled || random.u8(0..4) > 0).report("job");
        let found = finding(&report, "ranks");
        let first = &found["data"]["ranks"][0];
        assert_eq!(
            (&found["severity"], &first["rank"]),
            (&json!("warning"), &json!(late)),
            "{round}: {found}"
        );
        let mut planted = delays.iter().map(|delay| delay * 1000);
        assert!(
            first["delays_ns"].as_array().unwrap().iter().all(|seen| planted.any(|it| *seen == it)),
            "{round}: {first}"
        );
        assert!(is_sampled || first["last"] == STEPS);
    }
}

#[test]
fn ranks_that_differ_by_chance_are_balanced() {
    let mut random = fastrand::Rng::with_seed(6);
    for count in [2, 2, 2, 3, 4, 8, 16] {
        let ahead: Vec<_> = (0..count).map(|_| random.i64(0..50_000)).collect();
        let report = job(&ahead, |_, _| random.i64(9500..10_500), || true).report("job");
        assert_has(&headline(&report, "ranks"), "are balanced");
        assert!(
            column(&report["findings"], "severity")
                .as_array()
                .unwrap()
                .iter()
                .all(|it| it == "info")
        );
    }
}

#[test]
fn a_step_that_one_rank_made_slow_names_that_rank_and_not_the_waiting() {
    let tool =
        job(&[0; 4], |rank, step| if (rank, step) == (2, 11) { 90_000 } else { 10_000 }, || true);
    tool.run("export job/rank0.json job/rank1.json job/rank2.json job/rank3.json -o merged.json");
    for input in ["job", "merged.json"] {
        let report = tool.report(input);
        assert_has(&headline(&report, "steps"), "gemm on the device of rank 2 grew by 80.0 ms");
        assert_has(
            &headline(&report, "ranks"),
            "wait for rank 2, where gemm on the device took 80.0 ms longer",
        );
    }
}

#[test]
fn with_no_collectives_the_report_says_what_to_record() {
    let report = job(&[0; 2], |_, _| 1000, || false).report("job");
    assert_has(&headline(&report, "ranks"), "none can be called late. Record");
}

/// A folder with these ranks of 48, each killed inside the range that `inside` gives.
fn hung(ranks: impl Iterator<Item = u64>, inside: impl Fn(u64) -> &'static str) -> Tool {
    let tool = Tool::new();
    for rank in ranks {
        let run =
            json!({"rank": rank, "world_size": 48, "pid": 1, "ended": "crashed", "signal": 15});
        let open =
            |name, ts| with(slice(name, ts, 5_000_000 - ts), json!({"args": {"unfinished": true}}));
        tool.write(
            &format!("{rank}.json"),
            list(&[metadata("debugcaps_run", run), open("train", 0), open(inside(rank), 9)]),
        );
    }
    tool
}

#[test]
fn the_rank_that_hung_comes_first() {
    let text = hung(0..48, |rank| if rank == 37 { "load_batch" } else { "all_reduce" })
        .run("report .")
        .stdout;
    let expected = "The odd one out: rank 37 is inside load_batch, while the other 47 ranks wait in the collective all_reduce";
    assert_eq!(text.lines().next(), Some(expected));
    assert_has(&text, "ranks 0-36, 38-47");
    assert!(text.lines().count() < 30, "{text}");
}

#[test]
fn a_rank_that_left_no_file_is_named_even_the_last() {
    let tool = hung((0..47).filter(|rank| *rank != 5), |_| "all_reduce");
    tool.write("5.json", "");
    let outcome = tool.run("report .");
    assert_has(
        outcome.stdout.lines().next().unwrap(),
        "no file of ranks 5, 47, and the other 46 ranks wait",
    );
    assert_has(&outcome.stderr, "5.json");
}
