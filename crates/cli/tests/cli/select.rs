//! `--where` and `--step`, and that every command selects alike.

use crate::tool::*;
use crate::training;
use serde_json::json;

fn names(report: &serde_json::Value) -> String {
    let words = times(report).into_iter().map(|line| {
        let words: Vec<_> = line.split(' ').collect();
        format!("{}*{}", words[1], words[2])
    });
    words.collect::<Vec<_>>().join(" ")
}

#[test]
fn report_and_export_keep_the_same_slices() {
    let tool = Tool::with(training::rank(0));
    let step =
        "allreduce*1 gemm*1 ProfilerStep#5*1 aten::mm*1 cudaLaunchKernel*2 record_param_comms*1";
    for (options, expected) in [
        // The step's last kernel starts after the step has ended on the host.
        ("--step 5", step),
        ("--where step=5", step),
        ("--step 5,6 --where kind=device", "allreduce*2 gemm*2"),
        ("--where op=aten::mm", "gemm*2"),
        ("--where stream=20", "allreduce*2"),
        ("--where name=gemm --where name=aten::mm", "gemm*2 aten::mm*2"),
        ("--where category=kernel --where correlation=110", "gemm*1"),
        ("--where rank=0 --where role=call --to 1ms", "cudaLaunchKernel*2"),
        ("--last 800us", "allreduce*1"),
    ] {
        assert_eq!(names(&tool.report(&format!("in.json {options}"))), expected, "{options}");
        for output in ["out.json", "out.pftrace"] {
            tool.run(&format!("export in.json {options} -o {output}"));
            assert_eq!(names(&tool.report(output)), expected, "{options} -o {output}");
        }
    }
}

#[test]
fn a_selection_that_matches_nothing_says_what_there_is() {
    let tool = Tool::with(training::rank(0));
    for command in ["report in.json", "export in.json -o out.json", "view in.json --no-browser"] {
        for (options, hint) in [
            ("--step 9", "5, 6"),
            ("--where stream=8", "7, 20"),
            ("--where op=mm", "aten::mm"),
            ("--where colour=red", "correlation"),
            ("--where gemm", "name=gemm"),
        ] {
            assert_has(&tool.refuses(&format!("{command} {options}")), hint);
        }
    }
    assert_eq!(tool.folder.files(), ["in.json"]);
}

#[test]
fn a_step_that_is_missing_among_others_is_named() {
    let tool = Tool::with(training::rank(0));
    let warned = tool.run("report in.json --step 5,999").stderr;
    assert_has(&warned, "the trace has no step 999");
    assert!(!warned.contains("step 5"), "{warned}");
}

#[test]
fn a_kernel_that_lacks_the_id_of_its_launch_is_joined_by_the_arrow() {
    let mut events = Vec::new();
    for (id, op, kernel_args) in
        [(1, "aten::mm", json!({"correlation": 1})), (2, "aten::add", json!({}))]
    {
        let start = 100 * id;
        let call = json!({"cat": "cuda_runtime", "args": {"correlation": id}});
        let kernel =
            json!({"cat": "kernel", "pid": 0, "args": with(kernel_args, json!({"stream": 7}))});
        events.extend([
            with(slice(op, start, 10), json!({"cat": "cpu_op"})),
            with(slice("cudaLaunchKernel", start + 1, 5), call),
            with(event("s", "ac2g", start + 1), json!({"id": id})),
            with(slice(&format!("kernel{id}"), start + 20, 30), kernel),
            with(event("f", "ac2g", start + 20), json!({"id": id, "pid": 0, "bp": "e"})),
        ]);
    }
    let tool = Tool::with(list(&events));
    assert_eq!(times(&tool.report("in.json --where op=aten::mm")), ["device kernel1 1 30 30"]);
    assert_eq!(times(&tool.report("in.json --where op=aten::add")), ["device kernel2 1 30 30"]);
}
