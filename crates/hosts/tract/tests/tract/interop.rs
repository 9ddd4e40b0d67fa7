//! all-MiniLM-L6-v2 through the example, checked by NumPy, ONNX Runtime and Perfetto.

use serde_json::Value;
use std::path::Path;
use std::process::Command;
use test_support::interop::{assert_perfetto_imports, onnx};
use test_support::{Outcome, Run, Sandbox, assert_has, build, minilm, root};

/// tract fuses [`minilm::NODE`] with the next, whose name it keeps.
const LAYER: &str = "optmatmul:/encoder/layer.3/intermediate/dense/Add";
const OUTPUTS_AS_NPY: [(&str, &str); 2] =
    [("OV_GPU_DUMP_TENSORS", "out"), ("OV_GPU_DUMP_TENSORS_FORMAT", "npy")];

fn example(folder: &Sandbox, model: impl AsRef<Path>, arguments: &str) -> Command {
    let mut command = folder.command(build::example("onnx"));
    command.arg(model.as_ref()).args(arguments.split_whitespace());
    command
}

fn dump(folder: &Sandbox, model: impl AsRef<Path>, arguments: &str, path: &str) {
    let mut command = example(folder, model, arguments);
    command.env("OV_GPU_DUMP_TENSORS_PATH", path).envs(OUTPUTS_AS_NPY).succeeds();
}

fn tool(folder: &Sandbox, arguments: &str) -> Outcome {
    folder.command(build::program("debugcaps")).args(arguments.split_whitespace()).outcome()
}

fn python(folder: &Sandbox, script: &str) -> Command {
    let mut command = folder.command("python3");
    command.env("PYTHONPATH", onnx()).args(["-c", script]);
    command
}

#[test]
fn minilm_is_observed_by_every_switch_and_gives_the_same_bits() {
    let (folder, model) = (Sandbox::new(), minilm::model());
    let listed = example(&folder, &model, "").env("OV_GPU_LIST_LAYERS", "1").succeeds().stdout;
    assert!(listed.lines().count() > 100 && !listed.contains("output 0"), "{listed}");
    assert_has(&listed, "parameter:input_ids\n");
    assert!(listed.ends_with("result:last_hidden_state\n"), "{listed}");
    assert_has(&listed, &format!("{LAYER}\n"));

    example(&folder, &model, "--save off").succeeds();
    let variables = [
        ("OV_GPU_LIST_LAYERS", "continue"),
        ("OV_GPU_PRINT_INPUT_DATA_SHAPES", "1"),
        ("OV_GPU_DUMP_TENSORS_PATH", "dump"),
        ("OV_GPU_DUMP_TENSORS_FORMAT", "npy"),
        ("OV_GPU_VALIDATE_OUTPUT_BUFFER", "1"),
        ("OV_GPU_ENABLE_MARKER", "1"),
        ("OV_GPU_DUMP_PROFILING_DATA_PATH", "."),
        ("OV_GPU_LOG_TO_FILE", "gpu.log"),
        ("DEBUGCAPS_TRACE", "trace.json"),
    ];
    example(&folder, &model, "--save on").envs(variables).succeeds();
    let read = |name: &str| std::fs::read(folder.path(name)).unwrap();
    assert!(read("on/output0.npy") == read("off/output0.npy"));
    let log = String::from_utf8(read("gpu.log")).unwrap();
    assert!(log.starts_with(&listed) && !log.contains("WAS FOUND"), "{log}");
    assert_has(&log, "input_ids[1,8]");

    let check = "
import csv, json, numpy
entries = [json.loads(line) for line in open('dump/debugcaps-index.jsonl')][1:]
for entry in entries:
    last = numpy.load('dump/' + entry['file'])
    assert list(last.shape) == entry['shape'], entry
assert last.shape == (1, 8, 384) and last.std() > 0.01
assert last.tobytes() == numpy.load('off/output0.npy').tobytes()
for row in csv.DictReader(open('perf_raw1.csv')):
    print(row['prim_id'])
";
    assert_eq!(python(&folder, check).succeeds().stdout, listed);

    assert_perfetto_imports(&folder.path("trace.json"));
    let trace = folder.trace("trace.json");
    let slices = trace.slices.iter().filter(|slice| slice.args["type"].is_string());
    assert_eq!(slices.map(|slice| format!("{}\n", slice.name)).collect::<String>(), listed);
    let report = tool(&folder, "report trace.json").stdout;
    assert_has(&report, &format!("{} layers ran", listed.lines().count()));
}

#[test]
fn a_changed_weight_makes_diff_name_its_layer() {
    let folder = Sandbox::new();
    minilm::change_weight(&folder, "weight[5, 100] += 0.5");
    dump(&folder, minilm::model(), "", "a");
    dump(&folder, "changed.onnx", "", "b");
    let outcome = tool(&folder, "diff a b");
    assert_eq!(outcome.status.code(), Some(1), "{outcome:?}");
    assert_has(
        &outcome.stdout,
        &format!("The first layer that differs is {LAYER} at iteration 0\n"),
    );
    assert_has(&outcome.stdout, "100], where A has");
}

#[test]
fn a_planted_overflow_is_blamed_on_its_producer() {
    let folder = Sandbox::new();
    minilm::change_weight(&folder, "weight[:, 100] = 3e38");
    let variables = [("OV_GPU_VALIDATE_OUTPUT_BUFFER", "1"), ("DEBUGCAPS_TRACE", "trace.json")];
    let said = example(&folder, "changed.onnx", "").envs(variables).succeeds().stderr;
    assert_eq!(said.matches("WAS FOUND").count(), 1, "{said}");
    assert_has(&said, &format!("WAS FOUND: {LAYER}(0) at iteration 0"));
    assert_has(&said, "384] from -");
    assert_has(&said, "passed bad values on");
    assert_has(&tool(&folder, "report trace.json").stdout, &format!("{LAYER} produced the first"));
}

#[test]
fn the_manuals_recipe_makes_a_reference_that_tract_agrees_with() {
    let manual = std::fs::read_to_string(root().join("docs/reference/tensor-diff.md")).unwrap();
    let scripts = manual.split("```python\n").filter_map(|rest| rest.split("```").next());
    let recipe = scripts.skip(1).find(|script| script.contains("import onnx")).unwrap();
    let folder = Sandbox::new();
    let inputs = "
import numpy
numpy.save('input_ids.npy', [[101, 7592, 2088, 999, 102, 0]])
numpy.save('attention_mask.npy', [[1, 1, 1, 1, 1, 0]])
numpy.save('token_type_ids.npy', [[0] * 6])
";
    python(&folder, inputs).succeeds();
    python(&folder, recipe).arg(minilm::model()).succeeds();
    let names = ["input_ids", "attention_mask", "token_type_ids"];
    let arguments =
        names.map(|name| format!("--input {name}={name}.npy ")).concat() + "--no-optimize";
    dump(&folder, minilm::model(), &arguments, "dump");
    let outcome = tool(&folder, "diff dump reference --atol 1e-4 --json");
    let result: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let first = result["first"].as_u64().map(|first| &result["tensors"][first as usize]);
    assert_eq!((outcome.status.code(), first), (Some(0), None));
    assert!(result["tensors"].as_array().unwrap().len() > 200);
}

#[test]
fn the_example_names_what_is_wrong_with_its_arguments() {
    let folder = Sandbox::new();
    for (model, arguments, cause) in [
        ("missing.onnx".into(), "", "cannot load missing.onnx"),
        (minilm::model(), "--input ids=x.npy", "no input \"ids\"; it has [\"input_ids\""),
    ] {
        let outcome = example(&folder, model, arguments).outcome();
        assert_eq!(outcome.status.code(), Some(2));
        assert_has(&outcome.stderr, cause);
    }
}
