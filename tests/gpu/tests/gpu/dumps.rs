//! Tensor dumps, their filters and their index.

use crate::*;
use serde_json::json;

const OUTPUTS: (&str, &str) = ("DUMP_TENSORS", "out");
const FIRST: (&str, &str) = ("DUMP_ITERATIONS", "0");

#[test]
fn text_and_binary_are_upstreams() {
    let (folder, _) = run("eager", &[DUMP]);
    assert_eq!(
        text(&folder, "dump/program1_network1_3_mul_double_dst0.txt"),
        "shape: [b:2, f:2, x:1, y:1, z:1, w:1, g:1] (count: 4, addr: 0x0, original format: bfyx)\n\
         6.000000\n1.000000\n-2.000000\n4.000000\n"
    );
    let (folder, _) = run("eager", &[DUMP, ("DUMP_TENSORS_FORMAT", "binary")]);
    let bytes = std::fs::read(
        folder.path("dump/program1_network1_3_mul_double_src0__f32__2_2_1_1__bfyx.bin"),
    );
    assert_eq!(bytes.unwrap(), [3.0_f32, 0.5, -1.0, 2.0].map(f32::to_ne_bytes).concat());
    let (folder, _) = run("types", &[DUMP]);
    assert_has(
        &text(&folder, "dump/program1_network1_0_parameter_u64_dst0.txt"),
        "\n18446744073709551615.000000\n",
    );
    assert_has(
        &text(&folder, "dump/program1_network1_0_parameter_empty_dst0.txt"),
        "bfyx)\nEmpty buffer\n",
    );
}

#[test]
fn the_index_has_order_call_port_and_true_names() {
    let (folder, _) = run("eager", &[DUMP, ("DUMP_ITERATIONS", "2")]);
    let entries = index(&folder);
    assert_eq!(column(&entries, "order"), "0 1 2 2 3 3 4 5 5 4");
    assert_eq!(column(&entries, "port"), "dst0 dst0 src0 dst0 src0 dst0 src0 src0 dst0 dst0");
    let expected = json!({
        "file": "program1_network1_2_mul_double#2_dst0.txt", "format": "text", "exact": true,
        "network": 1, "network_name": "eager", "iteration": 2, "order": 3, "depth": 0,
        "id": "mul:double#2", "type": "Mul", "name": "double", "call": 2, "port": "dst0",
        "dtype": "f32", "shape": [2, 2], "full_shape": [2, 2],
    });
    assert_eq!(entries[5], expected);
}

#[test]
fn a_declared_output_has_the_type_result() {
    let entries = index(&run("returned Log", &[DUMP, OUTPUTS]).0);
    assert_eq!(column(&entries, "id"), "log:l result:logits result:hidden");
    assert_eq!(column(&entries, "type"), "Log Result Result");
}

#[test]
fn the_default_format_keeps_small_values_and_is_npy_under_a_librarys_own_prefix() {
    let (folder, _) = run("types", &[DUMP]);
    let scalar = text(&folder, "dump/program1_network1_0_parameter_scalar_dst0.txt");
    assert!(scalar.ends_with(")\n0.000000001\n"), "{scalar}");

    let folder = Sandbox::new();
    assert_eq!(runtime(&folder, "own", &[]).succeeds().stderr, "");
    runtime(&folder, "own", &[]).env("MYLIB_DUMP_TENSORS_PATH", "dump").succeeds();
    assert_eq!(index(&folder)[0]["file"], "program1_network1_0_parameter_x_dst0.npy");
}

#[test]
fn nothing_is_dumped_on_a_guess() {
    for (name, value) in [
        ("DUMP_ITERATIONS", "1:2"),
        ("DUMP_TENSORS", "outputs"),
        ("DUMP_BATCH_LIMIT", "one"),
        ("DUMP_TENSORS_FORMAT", "numpy"),
    ] {
        let (folder, outcome) = run("eager", &[DUMP, (name, value)]);
        assert_eq!(folder.files(), [""; 0]);
        let warning = format!("nothing is dumped until OV_GPU_{name} is corrected");
        assert_eq!(outcome.stderr.matches(&warning).count(), 1, "{outcome:?}");
    }
}

#[test]
fn sides_iterations_and_the_batch_limit_select() {
    let only = ("DUMP_LAYER_NAMES", "loop:l");
    for (iterations, expected) in [("1,2", "1 2"), ("1-3", "1 2 3"), ("0 3", "0 3"), ("2-", "2 3")]
    {
        let (folder, _) = run("eager", &[DUMP, only, OUTPUTS, ("DUMP_ITERATIONS", iterations)]);
        assert_eq!(column(&index(&folder), "iteration"), expected);
    }
    let (folder, _) =
        run("eager", &[DUMP, only, FIRST, ("DUMP_TENSORS", "in"), ("DUMP_BATCH_LIMIT", "1")]);
    assert_eq!(column(&index(&folder), "port"), "src0");
    assert_eq!(
        text(&folder, "dump/program1_network1_0_loop_l_src0.txt"),
        "shape: [b:1, f:2, x:1, y:1, z:1, w:1, g:1] (count: 2, addr: 0x0, original format: bfyx, \
         original shape: [b:2, f:2, x:1, y:1, z:1, w:1, g:1])\n0.000000\n2.000000\n"
    );
}

#[test]
fn any_listed_id_selects_its_layer() {
    let names =
        ["a b", "x[0],(y", "c++ *", "/l.1/Add", "say \"hi\"", "tab\there", "行列", "/l.1/Add"];
    let listed = runtime(&Sandbox::new(), "names", &[("LIST_LAYERS", "1")]).args(names).succeeds();
    assert_eq!(listed.stdout.lines().count(), names.len());
    for (place, id) in listed.stdout.lines().enumerate() {
        let folder = Sandbox::new();
        let outcome =
            runtime(&folder, "names", &[DUMP, ("DUMP_LAYER_NAMES", id)]).args(names).succeeds();
        let expected = if place == 3 { "3 7".to_owned() } else { place.to_string() };
        assert_eq!(column(&index(&folder), "order"), expected, "{id}");
        assert!(!outcome.stderr.contains("matched no"), "{outcome:?}");
    }
}

#[test]
fn a_filter_that_matched_nothing_is_reported_once() {
    let (_, outcome) = run("eager", &[DUMP, ("DUMP_LAYER_NAMES", "mul:duoble")]);
    assert_has(
        &outcome.stderr,
        "`mul:duoble` has matched no layer that ran. The nearest: mul:double ",
    );
    assert_eq!(outcome.stderr.matches("matched no layer").count(), 1);
    let (_, outcome) = run("eager", &[DUMP, ("DUMP_LAYER_NAMES", "x,bod")]);
    assert_has(&outcome.stderr, "as `.*bod.*` does. The nearest: add:body\n");
    let (_, outcome) = run("eager", &[DUMP, ("DUMP_ITERATIONS", "4")]);
    assert_has(
        &outcome.stderr,
        "OV_GPU_DUMP_ITERATIONS=4 matched nothing: the iterations that ran were 0 to 3",
    );
    // A host such as tract's makes no network while nothing is observed.
    for (runtime, variable) in
        [("eager", FIRST), ("idle", FIRST), ("eager", ("DUMP_TENSORS", "all"))]
    {
        let (_, outcome) = run(runtime, &[variable]);
        let warning = "nothing is dumped until OV_GPU_DUMP_TENSORS_PATH names a folder";
        assert_eq!(outcome.stderr.matches(warning).count(), 1, "{runtime}");
    }
}

#[test]
fn names_never_share_a_file_or_leave_the_folder() {
    let long = "é".repeat(300);
    let names = [
        "a/b",
        "a:b",
        "a b",
        "a_b",
        "../../up",
        "/etc/x",
        "..",
        &long,
        &format!("{long}2"),
        "a#2",
        "a",
        "a",
    ];
    let folder = Sandbox::new();
    runtime(&folder, "names", &[DUMP]).args(names).succeeds();
    assert_eq!(folder.files(), ["dump"]);
    assert_eq!(folder.path("dump").read_dir().unwrap().count(), names.len() + 1);
    for (number, (entry, name)) in index(&folder).iter().zip(names).enumerate() {
        assert_eq!(entry["name"], name);
        let values = text(&folder, &format!("dump/{}", entry["file"].as_str().unwrap()));
        assert!(values.ends_with(&format!("\n{number}.000000\n")), "{name}: {values}");
    }
}

#[test]
fn a_second_run_keeps_the_first_ones_files() {
    let (folder, _) = run("names a", &[DUMP]);
    let outcome = runtime(&folder, "names b a", &[DUMP]).succeeds();
    assert_has(&outcome.stderr, "debugcaps-index-2.jsonl lists this run's");
    assert!(text(&folder, "dump/program1_network1_0_conv_a_dst0.txt").ends_with("\n0.000000\n"));
    assert!(text(&folder, "dump/program1_network1_0_conv_a_dst0-2.txt").ends_with("\n1.000000\n"));
}

#[test]
fn after_a_crash_the_index_ends_with_the_fatal_layers_input() {
    let folder = Sandbox::new();
    assert!(!runtime(&folder, "crashes", &[DUMP]).outcome().status.success());
    let entries = index(&folder);
    assert_eq!(column(&entries, "id"), "conv:first conv:second conv:fatal");
    assert_has(
        &text(&folder, &format!("dump/{}", entries[2]["file"].as_str().unwrap())),
        "\n1.000000\n",
    );
}

#[test]
fn a_folder_that_cannot_be_written_does_not_stop_the_program() {
    let folder = Sandbox::new();
    std::fs::write(folder.path("dump"), "a file").unwrap();
    let outcome = runtime(&folder, "eager", &[DUMP]).succeeds();
    assert_eq!(outcome.stderr.matches("cannot dump a tensor to dump").count(), 1);
    assert_has(&outcome.stderr, "and lost 40");
}

#[test]
fn a_device_is_read_only_when_needed_and_then_once() {
    let validate = ("VALIDATE_OUTPUT_BUFFER", "1");
    let others =
        [("ENABLE_MARKER", "1"), ("LIST_LAYERS", "continue"), ("DUMP_PROFILING_DATA_PATH", ".")];
    assert_has(&run("device", &others).1.stdout, "0 fetches");
    assert_has(&run("device", &[DUMP, ("DUMP_LAYER_NAMES", "b")]).1.stdout, "1 fetches");
    let (folder, outcome) = run("device", &[DUMP, validate]);
    assert_has(&outcome.stdout, "2 fetches");
    assert_eq!(column(&index(&folder), "id"), "conv:a conv:b");
    assert_has(&outcome.stderr, "cannot read dst0 of conv:bad: the device was lost");
    assert_has(&outcome.stderr, "dumped 2 tensors to dump. The values of 3 more could not be read");
    assert_has(&outcome.stderr, "cannot read dst1 of conv:bad: the shape [2, 2]");
}

#[test]
fn concurrent_requests_each_have_their_own_step() {
    let (folder, _) = run("concurrent", &[DUMP, OUTPUTS, ("ENABLE_MARKER", "1")]);
    assert_eq!(index(&folder).len(), 8 * 6);
    for request in 0..8 {
        let values =
            text(&folder, &format!("dump/program1_network1_{request}_mul_double#2_dst0.txt"));
        assert_has(&values, &format!(")\n{}.000000\n", request * 4));
    }
}

#[test]
fn a_capture_looks_at_a_window() {
    let (folder, _) = run("captured", &[]);
    assert_eq!(column(&index(&folder), "iteration"), ["1"; 10].join(" "));
    assert_eq!(folder.trace("window.json").one("loop:l").args["iteration"], 1);
}

/// An emulator writes files of its own, which `ulimit -f 0` forbids.
#[cfg(unix)]
mod native {
    use super::*;

    #[test]
    fn a_limit_on_the_size_of_files_does_not_kill_the_program() {
        let script = r#"ulimit -f 0; export OV_GPU_DUMP_TENSORS_PATH=. OV_GPU_LOG_TO_FILE=log \
        OV_GPU_DUMP_PROFILING_DATA_PATH=.; exec $TEST_EMULATOR "$0" eager"#;
        let folder = Sandbox::new();
        let outcome =
            folder.command("sh").args(["-c", script, env!("CARGO_BIN_EXE_runtime")]).succeeds();
        assert_has(&outcome.stderr, "and lost 40");
        assert_has(&outcome.stderr, "cannot write ./perf_raw");
    }
}
