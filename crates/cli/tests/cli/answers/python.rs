//! What samples of Python's stacks say, in jobs whose every moment is known.

use super::{finding, headline};
use crate::tool::*;
use serde_json::{Value, json};

const LAUNCHER: &str = "<module> (bin/torchrun:8)\nmain [torch/distributed/run.py:9]";
const FORWARD: &str = "main (train.py:20)\nModel.forward (model.py:7)";
const BACKWARD: &str = "main (train.py:21)\nTensor.backward [torch/_tensor.py:631]\n\
                        _engine_run_backward [torch/autograd/graph.py:9]";
const BARRIER: &str = "main (train.py:30)\nwrapper [torch/distributed/c10d_logger.py:81]\n\
                       barrier [torch/distributed/distributed_c10d.py:4]";
const PARSE: &str = "main (train.py:19)\nparse (data.py:13)";
const LOADER: &str = "main (train.py:18)\n__next__ [torch/utils/data/dataloader.py:7]\n\
                      wait [threading.py:3]";
const IMPORT: &str = "<module> (train.py:1)\n_find_and_load [<frozen importlib._bootstrap>:1]";
const QUEUE: &str =
    "consume (main.py:6)\nQueue.get [queue.py:171]\nCondition.wait [threading.py:3]";
const SHUTDOWN: &str = "_del_library [torch/library.py:660]";

/// A stack, and for how many tenths of a second a main thread has it.
type Stay = (&'static str, i64);

fn steps(count: usize) -> Vec<Stay> {
    [(FORWARD, 1), (BACKWARD, 2)].repeat(count)
}

fn after_steps(stays: &[Stay]) -> Vec<Stay> {
    [&steps(10), stays].concat()
}

struct Job(Vec<Value>);

impl Job {
    fn new(ending: Value) -> Self {
        let run = with(json!({"pid": 10, "is_sampler": true, "ended": "finished"}), ending);
        Self(vec![metadata("debugcaps_run", run)])
    }

    /// Ranks 0, 1 and so on are processes 20, 21 and so on, under a launcher.
    fn of_ranks(ending: Value, ranks: &[Vec<Stay>]) -> Self {
        let launcher = Self::new(ending).process(10, 1, None, &[(LAUNCHER, 100)]);
        (0..)
            .zip(ranks)
            .fold(launcher, |job, (rank, stays)| job.process(20 + rank, 10, Some(rank), stays))
    }

    fn process(mut self, pid: u64, parent: u64, rank: Option<u64>, stays: &[Stay]) -> Self {
        let samples =
            stays.iter().flat_map(|&(stack, tenths)| (0..tenths).map(move |age| (stack, age)));
        for (tenth, (stack, age)) in (0..).zip(samples) {
            let is_running = ![BACKWARD, BARRIER, LOADER, LAUNCHER, QUEUE].contains(&stack);
            let args = json!({
                "pid": pid, "parent": parent, "rank": rank, "thread": "0x1", "main": true,
                "samples": 1, "time_ns": 100_000_000, "running_ns": 100_000_000 * u64::from(is_running),
                "unchanged_ns": age * 100_000_000, "stack": stack,
            });
            let sample = event("i", "stack", tenth * 100_000);
            self.0.push(with(sample, json!({"cat": "debugcaps_python", "tid": pid, "args": args})));
        }
        self
    }

    /// The sampler finds the process gone after that many tenths of a second.
    fn ended(mut self, pid: u64, tenths: i64) -> Self {
        let about = json!({"cat": "debugcaps_python", "tid": pid, "args": {"pid": pid}});
        self.0.push(with(event("i", "process ended", tenths * 100_000), about));
        self
    }

    /// Process 10 has another thread from its start, which ends after that many tenths of a second.
    fn thread(mut self, stay: Stay) -> Self {
        let mut events = Self(Vec::new()).process(10, 1, None, &[stay]).ended(10, stay.1).0;
        events.last_mut().unwrap()["name"] = "thread ended".into();
        for event in &mut events {
            event["args"]["thread"] = stay.0.into();
            event["args"]["main"] = false.into();
        }
        self.0.extend(events);
        self
    }

    fn report(&self) -> Value {
        Tool::with(list(&self.0)).report("in.json")
    }
}

fn running() -> Value {
    json!({"ended": "running"})
}

fn failed() -> Value {
    json!({"exit_status": 1})
}

#[test]
fn the_rank_that_does_not_wait_is_named_even_beside_only_one_other() {
    let waiting = after_steps(&[(BACKWARD, 40)]);
    let hung = after_steps(&[(PARSE, 40)]);
    let report =
        Job::of_ranks(running(), &[waiting.clone(), hung.clone(), waiting.clone()]).report();
    assert_eq!(
        headline(&report, "stuck_ranks"),
        "The odd one out: rank 1 is in parse (data.py:13), while the other 2 ranks wait in \
         backward, at main (train.py:21)"
    );
    let report = Job::of_ranks(running(), &[waiting, hung]).report();
    assert_has(&headline(&report, "stuck_ranks"), "The odd one out: rank 1");
    let odd = &finding(&report, "stuck_ranks")["data"]["groups"][0];
    assert_eq!(
        json!([odd["ranks"], odd["python"]["file"], odd["python"]["line"]]),
        json!([[1], "data.py", 13])
    );
}

#[test]
fn no_rank_of_a_hung_job_is_said_to_be_running() {
    for (tenths, state) in [(40, "alive"), (120, "stuck")] {
        let waiting = after_steps(&[(BARRIER, tenths)]);
        let ranks = [waiting.clone(), after_steps(&[(PARSE, tenths)]), waiting];
        let job = Job::of_ranks(running(), &ranks);
        let printed = Tool::with(list(&job.0)).run("report in.json").stdout;
        assert_has(&printed, &format!("rank 1      {state}"));
        assert_has(&printed, "ranks 0, 2  blocked");
        assert!(!printed.contains("running"), "{printed}");
    }
}

#[test]
fn a_crash_is_placed_only_by_samples_that_speak_for_it() {
    let ending = |signal: u32, stays: &[Stay]| {
        let job = Job::new(json!({"signal": signal})).process(10, 1, None, stays);
        headline(&job.report(), "ending")
    };
    assert_eq!(ending(6, &[(IMPORT, 50)]), "The program died");
    assert_eq!(ending(6, &[(PARSE, 1)]), "The program died");
    assert_has(&ending(6, &[(PARSE, 30)]), "last seen in parse (data.py:13)");
    // A signal from outside comes at any moment, as a sample does.
    assert_has(&ending(15, &[(IMPORT, 50)]), "<module> (train.py:1), inside an import");

    let config = ("main [server/cli.py:3]\n<module> (config.py:1)", 1);
    let serving = ("main [server/cli.py:4]\nserve [server/loop.py:9]", 50);
    assert_has(&ending(9, &[config, serving]), "last seen in serve [server/loop.py:9]");
}

#[test]
fn a_python_that_a_script_has_outlived_has_no_part_in_its_death() {
    let job = Job::new(json!({"signal": 9})).process(11, 10, None, &[(PARSE, 30)]);
    assert_eq!(
        headline(&job.ended(11, 31).ended(10, 90).report(), "ending"),
        "The program was killed"
    );
}

#[test]
fn a_rank_that_failed_after_its_imports_is_not_placed_in_them() {
    let waiting = vec![(IMPORT, 30), (BARRIER, 300)];
    let job = Job::of_ranks(failed(), &[waiting.clone(), vec![(IMPORT, 30)], waiting]);
    let story = headline(&job.ended(21, 31).report(), "stuck_ranks");
    assert_has(
        &story,
        "The odd one out: rank 1 had ended, while the other 2 ranks wait in barrier",
    );
}

#[test]
fn a_rank_in_an_endless_loop_is_placed_at_the_function_that_it_never_leaves() {
    let turn = [
        ("main (train.py:19)\nretry (data.py:5)\nfetch (data.py:40)", 1),
        ("main (train.py:19)\nretry (data.py:6)\ncheck (data.py:50)", 1),
    ];
    let waiting = after_steps(&[(BARRIER, 40)]);
    let ranks = [waiting.clone(), waiting, after_steps(&turn.repeat(20))];
    let story = headline(&Job::of_ranks(running(), &ranks).report(), "stuck_ranks");
    assert_has(&story, "rank 2 is in retry (data.py:6), while the other 2 ranks wait in barrier");
}

#[test]
fn a_hang_is_told_as_it_was_before_a_timeout_ended_it() {
    let waiting = after_steps(&[(BACKWARD, 300), ("main (train.py:40)", 1), (SHUTDOWN, 20)]);
    let ranks = [after_steps(&[(PARSE, 330)]), waiting.clone(), waiting];
    let story = headline(&Job::of_ranks(failed(), &ranks).report(), "stuck_ranks");
    assert_has(&story, "rank 0 is in parse (data.py:13), while the other 2 ranks wait in backward");
}

#[test]
fn a_rank_that_has_left_is_not_said_to_hang_where_it_was_last_seen() {
    let waiting = after_steps(&[(BACKWARD, 300)]);
    let ranks = [waiting.clone(), after_steps(&[(FORWARD, 1), (SHUTDOWN, 10)]), waiting];
    let story = headline(&Job::of_ranks(failed(), &ranks).report(), "stuck_ranks");
    assert_has(&story, "rank 1 had ended, last seen in ");
}

#[test]
fn a_hung_worker_of_a_loader_is_named_with_its_rank() {
    let waiting = after_steps(&[(BACKWARD, 40)]);
    let job = Job::of_ranks(running(), &[waiting.clone(), after_steps(&[(LOADER, 40)]), waiting]);
    let job = job.process(31, 21, Some(1), &[("Set.__getitem__ (data.py:9)", 70)]);
    assert_has(
        &headline(&job.report(), "stuck_ranks"),
        "rank 1 is in main (train.py:18), inside DataLoader (its child process 31 is in \
         Set.__getitem__ (data.py:9)), while",
    );
}

#[test]
fn no_rank_of_a_healthy_job_is_blamed_wherever_it_is_stopped() {
    // A step takes 6 s, and rank 1 is late in each.
    let prompt = [(FORWARD, 10), (BACKWARD, 50)].repeat(4);
    let late = [(FORWARD, 10), (PARSE, 40), (BACKWARD, 10)].repeat(4);
    let until = |stays: &[Stay], mut tenths: i64| {
        let cut = |&(stack, length): &Stay| {
            let kept = length.min(tenths);
            tenths -= kept;
            (stack, kept)
        };
        Vec::from_iter([(IMPORT, 300)].iter().chain(stays).map(cut))
    };
    for tenths in [290].into_iter().chain((365..540).step_by(37)) {
        let ranks = [until(&prompt, tenths), until(&late, tenths), until(&prompt, tenths)];
        for ending in [running(), json!({"signal": 9})] {
            let report = Job::of_ranks(ending, &ranks).report();
            assert_eq!(finding(&report, "stuck_ranks")["severity"], "info", "after {tenths}");
        }
    }
}

#[test]
fn a_program_that_ended_well_has_no_alarm_however_long_its_last_wait() {
    let ranks = [after_steps(&[(PARSE, 300)]), after_steps(&[(BARRIER, 300)])];
    assert_eq!(alarms(&Job::of_ranks(json!({"exit_status": 0}), &ranks).report()), json!([]));
}

#[test]
fn one_process_has_its_place_in_its_ending_and_earlier_programs_of_a_script_do_not_count() {
    let earlier = |job: Job| job.process(11, 10, None, &[(FORWARD, 5)]);
    let mut job = earlier(Job::new(json!({"signal": 9})));
    job = job.process(12, 10, None, &after_steps(&[(PARSE, 121)]));
    job.0.retain(|event| event["tid"] != 12 || event["ts"].as_i64() > Some(1_000_000));
    assert_eq!(
        headline(&job.report(), "ending"),
        "The program was killed. Python was in parse (data.py:13), for 12.0 s"
    );
}

#[test]
fn time_goes_to_the_users_functions_without_imports_and_is_no_slice() {
    let turn = [(LOADER, 6), (FORWARD, 1), (BACKWARD, 1)];
    let stays = [&[(IMPORT, 500)], &turn.repeat(10)[..]].concat();
    let job = Job::new(json!({"exit_status": 0})).process(10, 1, None, &stays);
    let report = job.process(11, 10, None, &[("decode (data.py:9)", 60)]).report();
    assert_eq!(
        headline(&report, "python_time"),
        "By its samples, Python spends about 75% of its time in main (train.py:18), inside \
         DataLoader. Meanwhile its workers are most often in decode (data.py:9)"
    );
    let data = &finding(&report, "python_time")["data"];
    assert_eq!(json!([data["samples"], data["importing_ns"]]), json!([80, 50_000_000_000_u64]));
    assert_eq!(json!([report["slices"], report["names"], report["instants"]]), json!([0, [], []]));
}

#[test]
fn a_helper_that_has_ended_is_said_to_have_ended_and_when() {
    let waiting = || Job::new(json!({"signal": 15})).process(10, 1, None, &[(QUEUE, 140)]);
    let producer = "produce (main.py:4)";
    let ended = "had ended 900 ms into the trace, last seen in produce (main.py:4)";
    let report = waiting().thread((producer, 9)).report();
    assert_has(&headline(&report, "ending"), &format!("; another of its threads {ended}"));
    assert_has(&headline(&report, "python_time"), &format!("it had no workers: the last {ended}"));

    let report = waiting().thread((producer, 9)).thread(("watch (main.py:9)", 140)).report();
    assert_has(
        &headline(&report, "ending"),
        &format!("was in watch (main.py:9); another of its threads {ended}"),
    );

    let report = waiting().process(11, 10, None, &[(producer, 100)]).ended(11, 100).report();
    assert_has(&headline(&report, "ending"), "13.9 s; its child process 11 had ended 10.0 s into");

    // This one was stopped with the program.
    let report = waiting().process(11, 10, None, &[(producer, 138)]).ended(11, 138).report();
    assert!(headline(&report, "ending").ends_with("process 11 was in produce (main.py:4)"));
    assert_has(
        &headline(&report, "python_time"),
        "Meanwhile its workers are most often in produce",
    );
}

#[test]
fn a_signal_from_outside_is_no_crash() {
    let stops = [
        (1, "stopped by SIGHUP"),
        (2, "stopped by SIGINT"),
        (9, "killed"),
        (15, "stopped by SIGTERM"),
    ];
    let printed = |signal: u32| {
        let job = Job::new(json!({"signal": signal})).process(10, 1, None, &[(PARSE, 30)]);
        Tool::with(list(&job.0)).run("report in.json").stdout
    };
    for (signal, words) in stops {
        let printed = printed(signal);
        assert!(printed.starts_with(&format!("The program was {words}. Python")), "{printed}");
        assert!(!printed.contains("crashed"), "{printed}");
    }
    assert_has(&printed(11), "crashed");
}

#[test]
fn a_slow_rank_is_named_and_not_the_wait_for_it() {
    let prompt = [(FORWARD, 1), (BACKWARD, 9)].repeat(10);
    let slow = [(FORWARD, 1), (PARSE, 8), (BACKWARD, 1)].repeat(10);
    let ended = || json!({"exit_status": 0});
    let report = Job::of_ranks(ended(), &[prompt.clone(), prompt.clone(), slow]).report();
    assert_has(&headline(&report, "python_time"), "rank 2 spends about 80% of its time in parse");
    let report = Job::of_ranks(ended(), &[prompt.clone(), prompt]).report();
    assert_has(&headline(&report, "python_time"), "Python spends about 90% of its time in main");
}

#[test]
fn damaged_samples_give_a_report() {
    let values =
        [json!(0), json!(20), json!(21), json!(u64::MAX), json!(i64::MAX), json!(-1), json!(null)];
    let texts = ["", "…", "f (:1)", "f (a.py:4294967296)", "行 (列:1)\n\n[", LOADER];
    let keys = ["pid", "parent", "samples", "time_ns", "running_ns", "unchanged_ns"];
    let mut random = fastrand::Rng::with_seed(29);
    for _ in 0..12 {
        let mut job = Job::of_ranks(failed(), &[after_steps(&[(BACKWARD, 30)]), steps(20)]);
        for _ in 0..random.usize(1..200) {
            let place = random.usize(1..job.0.len());
            let args = &mut job.0[place]["args"];
            args[*random.choice(&keys).unwrap()] = random.choice(&values).unwrap().clone();
            args["stack"] = (*random.choice(&texts).unwrap()).into();
            args["rank"] = random.choice([None, Some(0), Some(5)]).unwrap().into();
            args["main"] = random.bool().into();
        }
        assert_eq!(job.report()["slices"], 0);
    }
}

#[test]
fn a_stored_hang_of_two_processes_with_no_ranks_reads_as_it_did() {
    let tool = Tool::with(include_bytes!("../../samples/readers/python-stacks.json"));
    let story = headline(&tool.report("in.json"), "stuck_ranks");
    assert_has(
        &story,
        "process 7027 is in work (hl.py:10), inside DataLoader (its child process 7046",
    );
    assert_has(&story, "while process 7025 waits in all_reduce, at work (hl.py:11)");
}
