//! `--collect torch`.

use super::torchrun;
use crate::answers::{finding, headline};
use crate::tool::{Tool, assert_has};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use test_support::Run;

#[test]
fn training_has_its_steps_and_modules_and_the_same_bits_and_imports() {
    let tool = Tool::with_program("train.py");
    let plain = tool.plain_pytorch("train.py").succeeds();
    let (trace, ours) = tool.traced(&mut tool.pytorch("--collect torch", "train.py"));
    assert_eq!(ours.stdout, plain.stdout);

    let steps: Vec<_> = trace.named("step").iter().map(|step| step.args["step"].clone()).collect();
    assert_eq!(steps, [0, 1, 2, 3, 4, 5]);
    let paths = trace.paths();
    for path in ["step/Model/attention/attention.query", "step/Model/mlp/mlp.2", "step/optimizer"] {
        assert_eq!(paths.iter().filter(|found| **found == path).count(), 6, "{path} in {paths:?}");
    }
    assert_eq!(trace.named("backward").len(), 6);
    assert_eq!(trace.named("DataLoader.next").len(), 7);
}

#[test]
fn torch_compile_builds_the_same_graphs_and_each_compile_has_its_reason() {
    let tool = Tool::with_program("compiled.py");
    let plain = tool.plain_pytorch("compiled.py").succeeds();
    let (trace, ours) = tool.traced(&mut tool.pytorch("--collect torch", "compiled.py"));
    assert_eq!(ours.stdout, plain.stdout);
    assert_eq!(ours.stderr.lines().count(), plain.stderr.lines().count() + 1, "{}", ours.stderr);

    let compiles = trace.named("torch.compile");
    let reasons: Vec<_> = compiles.iter().map(|slice| slice.args["reason"].to_string()).collect();
    for reason in [
        "first call of Sequential",
        "first call of forward after its graph break at line",
        "recompile of forward: tensor 'x' size mismatch at index 0. expected 2, actual 3",
        "first backward pass of a graph",
    ] {
        assert_has(&reasons.join("\n"), reason);
    }
    // Three of these have their optimiser inside the compiled function.
    assert_eq!(trace.named("step").len(), 7);
}

#[test]
fn collectives_have_their_group_and_the_same_numbers_on_each_rank_and_show_the_slow_one() {
    let tool = Tool::with_program("ranks.py");
    let (trace, _) =
        tool.traced(&mut tool.pytorch("--collect torch", &torchrun(2, "ranks.py slow fsdp")));
    let mut of_process = BTreeMap::<u64, Vec<Value>>::new();
    for slice in trace.slices.iter().filter(|slice| !slice.args["Seq"].is_null()) {
        let args = &slice.args;
        assert_eq!((&args["Process Group Name"], slice.is_unfinished()), (&json!("0"), false));
        let collective = json!([args["Seq"], slice.name, args["In msg nelems"]]);
        of_process.entry(slice.pid).or_default().push(collective);
    }
    let [mut first, mut second] = Vec::from_iter(of_process.into_values()).try_into().unwrap();
    for collectives in [&mut first, &mut second] {
        collectives.sort_by_key(|collective| collective[0].as_u64());
    }
    assert_eq!(first, second);
    // The model has 81 parameters.
    let of_gradients = |collective: &&Value| collective[1] == "all_reduce" && collective[2] == 81;
    assert_eq!(first.iter().filter(of_gradients).count(), 4);
    assert_eq!(trace.one("send").args["peer"], 1);
    assert_eq!(trace.one("recv").args["peer"], 0);
    for of_fsdp in ["all_gather_into_tensor", "reduce_scatter_tensor"] {
        assert!(first.iter().any(|collective| collective[1] == of_fsdp), "{first:?}");
    }

    let report = tool.report("t.json");
    assert_has(&headline(&report, "ranks"), "The others wait for rank 1");
}

#[test]
fn a_slow_loader_is_the_first_cause_and_the_samples_have_its_line() {
    let tool = Tool::with_program("train.py");
    tool.traced(&mut tool.pytorch("--collect python,torch", "train.py slow-loader"));
    let report = tool.report("t.json");
    assert_eq!(finding(&report, "causes")["data"]["causes"][0]["name"], "DataLoader.next");
    let line = tool.line_with("train.py", "the slow line");
    assert_has(
        &headline(&report, "python_time"),
        &format!(
            "DataLoader. Meanwhile its workers are most often in Samples.__getitem__ ({line})"
        ),
    );
}
