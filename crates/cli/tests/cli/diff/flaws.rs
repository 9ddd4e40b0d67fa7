//! A side that died or lost events never passes.

use super::{device_loop, host_loop, sides, verdict};
use crate::tensors::diff;
use crate::tool::*;
use serde_json::{Value, json};

fn recorded(steps: i64, ending: Value) -> Vec<Value> {
    let run = with(json!({"format": 1, "pid": 1, "ended": "finished", "exit_status": 0}), ending);
    [vec![metadata("debugcaps_run", run)], host_loop(steps, |_| vec![("work", 1000)])].concat()
}

#[test]
fn a_bad_ending_is_in_the_verdict_of_every_output() {
    for (ending, status, words) in [
        (json!({"ended": "crashed", "exit_status": null, "signal": 9}), 1, "was ended by signal 9"),
        (
            json!({"ended": "crashed", "exit_status": null, "gone": true}),
            1,
            "ended without finishing",
        ),
        (json!({"exit_status": 3}), 1, "exited with status 3"),
        (json!({"ended": "running", "exit_status": null}), 2, "is still alive"),
        (json!({"dropped": 700}), 2, "lost 700 events"),
    ] {
        let tool = sides(&recorded(30, json!({})), &recorded(10, ending));
        for form in ["", "--markdown", "--threshold 50", "--html page.html"] {
            let (line, got) = verdict(&tool, &format!("a.json b.json {form}"));
            assert_has(&line, words);
            assert_eq!(got, status, "{line}");
        }
        assert_has(&String::from_utf8(tool.read("page.html")).unwrap(), words);
        let result = diff(&tool, "a.json b.json", status);
        assert_eq!(result["verdict"], if status == 1 { "died" } else { "incomplete" });
        assert_eq!(
            json!([result["flaws"]["after"][0]["text"], result["step"]["verdict"]]),
            json!([words, "uncertain"])
        );
        assert_has(&verdict(&tool, "b.json a.json").0, "A is incomplete");
        diff(&tool, "b.json a.json", 2);
    }
}

#[test]
fn a_few_lost_events_and_a_shorter_run_do_not_matter() {
    diff(
        &sides(&recorded(900, json!({"dropped": 1})), &recorded(10, json!({}))),
        "a.json b.json",
        0,
    );
}

#[test]
fn a_program_that_died_before_its_first_slice_fails() {
    let killed = json!({"ended": "crashed", "exit_status": null, "signal": 11});
    let mut events = recorded(0, killed);
    events.push(with(event("i", "starting", 5), json!({"s": "t"})));
    assert_eq!(
        diff(&sides(&recorded(5, json!({})), &events), "a.json b.json", 1)["verdict"],
        "died"
    );
}

#[test]
fn a_file_that_is_cut_off_anywhere_does_not_pass() {
    let whole = json!({"traceEvents": host_loop(1200, |_| vec![("work", 1000)])}).to_string();
    let tool = Tool::with(&whole);
    let between_events = whole[..whole.len() - 200].rfind("},").unwrap() + 1;
    let packed = gzip(whole.as_bytes());
    let bytes = whole.as_bytes();
    for cut in
        [&bytes[..between_events], &bytes[..between_events + 9], &packed[..packed.len() - 40]]
    {
        tool.write("cut.json", cut);
        assert_has(&verdict(&tool, "in.json cut.json").0, "cut.json is cut off or damaged");
        diff(&tool, "in.json cut.json", 2);
    }
}

#[test]
fn a_trace_that_alone_ends_inside_a_slice_does_not_pass() {
    let steps = host_loop(5, |_| vec![("work", 1000)]);
    let open = [&steps[..], &[event("B", "step", 9000), event("B", "work", 9001)]].concat();
    let tool = sides(&steps, &open);
    assert_eq!(diff(&tool, "a.json b.json", 2)["flaws"]["after"][0]["text"], "ends inside work");
    tool.run("diff b.json b.json");
}

#[test]
fn a_job_that_lacks_a_rank_does_not_pass() {
    let tool = Tool::new();
    let events = device_loop(3, 100, &[("aten::mm", "gemm", 1000)]).0;
    for (folder, ranks) in [("whole", 3), ("short", 2), ("damaged", 3)] {
        std::fs::create_dir(tool.folder.path(folder)).unwrap();
        for rank in 0..ranks {
            let trace =
                json!({"distributedInfo": {"rank": rank, "world_size": 3}, "traceEvents": events});
            tool.write(&format!("{folder}/rank{rank}.json"), trace.to_string());
        }
    }
    tool.write("damaged/rank1.json", "");
    assert_has(&verdict(&tool, "whole short").0, "short lacks 1 rank, from rank 2 on");
    assert_has(&verdict(&tool, "damaged damaged").0, "rank1.json cannot be read");
    diff(&tool, "whole short", 2);
    tool.run("diff short short");
}
