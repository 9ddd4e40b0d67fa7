//! `--check-values` and `--dump`.

use super::torchrun;
use crate::answers::finding;
use crate::tool::{Tool, assert_has};
use test_support::Run;

#[test]
fn a_nan_between_two_modules_is_blamed_on_its_op_with_its_step_and_line() {
    let tool = Tool::with_program("train.py");
    tool.traced(&mut tool.pytorch("--check-values", "train.py nan"));
    let report = tool.report("t.json");
    let first = &finding(&report, "bad_layer")["data"]["first"];
    let line = tool.line_with("train.py", "the bad line");
    assert_eq!(first["layer"], format!("log in Model (forward, {line})"));
    assert_eq!((&first["iteration"], &first["inputs_finite"]), (&2.into(), &true.into()));
    assert_has(first["inputs"].as_str().unwrap(), "input 0: f32[8,6,8] from -");
}

#[test]
fn a_run_says_what_it_checked_or_that_it_checked_nothing() {
    let tool = Tool::new();
    let healthy = "import os, torch\nmodel = torch.nn.ReLU()\nmodel(torch.ones(2) * 2)\n";
    let last_line = |arguments: &str, ending: &str| {
        tool.write("main.py", format!("{healthy}{ending}"));
        let stderr = tool.pytorch("--check-values", arguments).succeeds().stderr;
        stderr.lines().last().unwrap().to_owned()
    };
    let clean = "--check-values checked 3 tensors, and no NaN or infinity reached a result";
    assert_eq!(last_line("main.py", ""), format!("debugcaps: {clean}"));
    assert_eq!(tool.run("report t.json").stdout.lines().nth(1).unwrap(), format!("  {clean}."));

    assert_has(&last_line("main.py", "model(torch.ones(1))\nos._exit(0)"), "checked 4 tensors");
    assert_has(&last_line("-I main.py", ""), "--check-values checked nothing");
    let broken = "torch.Tensor.sum = None\ntorch.ones(1)";
    assert_has(&last_line("main.py", broken), "gave up after 4 tensors");
    assert_has(&last_line("main.py", "(-torch.ones(1)).log().item()"), "found a NaN");
    assert!(!tool.run("report t.json").stdout.contains("no NaN"));
}

#[test]
fn a_nan_in_a_package_on_pythonpath_has_its_line_and_then_the_users() {
    let tool = Tool::new();
    std::fs::create_dir_all(tool.folder.path("deps/models-1.dist-info")).unwrap();
    tool.write("deps/models-1.dist-info/RECORD", "models.py,,\n");
    tool.write("deps/models.py", "def score(x): return x.log()");
    tool.write("main.py", "import models, torch\nmodels.score(-torch.ones(1)).item()");
    let mut command = tool.pytorch("--check-values", "main.py");
    let (_, outcome) = tool.traced(command.env("PYTHONPATH", "deps"));
    assert_has(&outcome.stderr, "log (forward, models.py:1, from main.py:2)");
}

#[test]
fn each_kind_of_fault_is_named_and_no_healthy_program_raises_an_alarm() {
    let tool = Tool::with_program("values.py");
    let (_, outcome) = tool.traced(&mut tool.pytorch("--check-values --dump d", "values.py"));
    // That case did overflow, or its scale would have stayed.
    assert!(!outcome.stdout.contains("1073741824"), "{}", outcome.stdout);
    let cases = outcome.stderr.split("case ").skip(1);
    let (healthy, bad): (Vec<_>, Vec<_>) = cases.partition(|case| case.starts_with("healthy"));
    assert_eq!(healthy.len(), 8);
    let messages = healthy.iter().flat_map(|case| case.lines());
    let mut ours = messages.filter(|line| line.starts_with("debugcaps:"));
    assert!(ours.all(|line| line.contains("holds another run's dumps")), "{healthy:?}");
    let expected = [
        "step 0: div in Sequential.1 (backward, SqrtBackward0, values.py:",
        // By then the scale has come down to 1.
        "step 3: div in Sequential.1 (backward, SqrtBackward0, values.py:",
        "step 0: log in Sequential.1 (forward, values.py:",
        "step 0: _softmax in Sequential.1 (forward, values.py:",
        "step 0: to in Sequential.1 (forward, values.py:",
        "step 0: div (forward, values.py:",
        "step 0: addmm in Sequential.0 (forward, values.py:",
        "step 0: addcdiv_ (optimizer, values.py:",
    ];
    assert_eq!(bad.len(), expected.len());
    for (case, message) in bad.iter().zip(expected) {
        assert_has(case, message);
        assert_has(case, if case.starts_with("bad_weight") { "received" } else { "produced" });
    }
}

#[test]
fn the_rank_that_made_a_nan_is_named_and_each_rank_dumps_in_its_own_folder() {
    let tool = Tool::with_program("ranks.py");
    let options = "--check-values --dump d --dump-steps 1 --dump-modules 0";
    let (trace, outcome) = tool.traced(&mut tool.pytorch(options, &torchrun(2, "ranks.py nan")));
    let [bad] = trace.events("i", "bad value")[..] else { panic!("{}", outcome.stderr) };
    let line = tool.line_with("ranks.py", "the bad line");
    assert_eq!(bad["args"]["layer"], format!("div (backward, SqrtBackward0, {line})"));
    assert_has(&outcome.stderr, "came from another rank");
    for rank in ["rank0", "rank1"] {
        let index = tool.read(&format!("d/{rank}/debugcaps-index.jsonl"));
        let index = String::from_utf8(index).unwrap();
        assert_has(&index, r#""id":"linear:0""#);
        assert!(!index.contains("linear:1") && !index.contains(r#""iteration":0"#), "{index}");
    }
}

#[test]
fn diff_names_the_module_whose_weight_changed_and_dumping_changes_no_bit() {
    let tool = Tool::with_program("train.py");
    let before = tool.pytorch("--dump before", "train.py").succeeds();
    tool.pytorch("--dump after", "train.py changed-weight").succeeds();
    assert_eq!(before.stdout, tool.plain_pytorch("train.py").succeeds().stdout);
    let difference = tool.command("diff before after").outcome();
    assert_eq!(difference.status.code(), Some(1));
    assert_has(difference.stdout.lines().next().unwrap(), "linear:mlp.2");

    // The ReLU works in place, so these differ only if the dump was written before it ran.
    let script = "import glob, numpy
load = lambda id: numpy.load(*glob.glob(f'before/*_{id}_dst0.npy'))
assert load('linear_mlp.0').min() < 0 and (load('relu_mlp.1') == load('linear_mlp.0').clip(0)).all()
output = load('result_output')
assert numpy.allclose(load('gradient_mlp.2.grad'), 2 * output / output.size)";
    tool.plain_pytorch("-c").arg(script).succeeds();
}
