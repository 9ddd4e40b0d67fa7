//! `debugcaps diff` of dumps and references.

mod fine_errors;
mod one_dump;
mod repeats;
mod results;
mod saved;
mod scales;
mod types;

use crate::tool::*;
use debugcaps::gpu::{DType, Network, Step, Tensor};
use serde_json::{Value, json};
use std::sync::{Mutex, PoisonError};
use test_support::Run;

/// Runs three inferences here, under the `OV_GPU_` `variables`, and records `trace.json`.
pub(crate) fn observe(tool: &Tool, variables: &[(&str, &str)], infer: impl Fn(&Step, u64)) {
    static ONE_CAPTURE: Mutex<()> = Mutex::new(());
    let _turn = ONE_CAPTURE.lock().unwrap_or_else(PoisonError::into_inner);
    let mut capture = debugcaps::capture(tool.folder.path("trace.json"));
    for (name, value) in variables {
        capture = capture.set(format!("OV_GPU_{name}"), *value);
    }
    let (capture, network) = (capture.start().unwrap(), Network::new("model"));
    (0..3).for_each(|iteration| infer(&network.step(), iteration));
    capture.finish().unwrap();
}

pub(crate) fn dump(tool: &Tool, folder: &str, more: &[(&str, &str)], infer: impl Fn(&Step, u64)) {
    let folder = tool.folder.path(folder);
    observe(tool, &[&[("DUMP_TENSORS_PATH", folder.to_str().unwrap())], more].concat(), infer);
}

/// Layers that each double 0 to 5. From iteration 1 on, `/m/b` adds `error` to the fifth.
pub(crate) fn chain(error: f32) -> impl Fn(&Step, u64) {
    move |step, iteration| {
        let mut x = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0];
        for name in ["z", "/m/b", "a", "a"] {
            let layer = step.layer("Mul", name, [Tensor::new(&x, &[2, 3])]);
            x = x.map(|value| value * 2.0);
            x[4] += if name == "/m/b" && iteration >= 1 { error } else { 0.0 };
            layer.finish([Tensor::new(&x, &[2, 3])]);
        }
    }
}

#[track_caller]
pub(crate) fn diff(tool: &Tool, arguments: &str, status: i32) -> Value {
    let outcome = tool.command(&format!("diff --json {arguments}")).outcome();
    assert_eq!(outcome.status.code(), Some(status), "{outcome:?}");
    serde_json::from_str(&outcome.stdout).unwrap()
}

#[track_caller]
pub(crate) fn first(result: &Value) -> &Value {
    &result["tensors"][result["first"].as_u64().unwrap() as usize]
}

fn layers(list: &Value) -> Vec<&str> {
    let layer = |it| Value::as_str(&Value::get(it, "a").unwrap_or(it)["layer"]).unwrap();
    list.as_array().unwrap().iter().map(layer).collect()
}

pub(crate) fn npy_of(dtype: &str, shape: &str, bytes: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({shape}), }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), bytes]
        .concat()
}

fn npy(values: &[f32]) -> Vec<u8> {
    let bytes = Vec::from_iter(values.iter().flat_map(|it| it.to_le_bytes()));
    npy_of("<f4", &format!("{},", values.len()), &bytes)
}

fn times(factor: f32) -> Vec<u8> {
    npy(&[0.0, 1.0, 2.0, 3.0, 4.0, 5.0].map(|value| value * factor))
}

fn write_all(tool: &Tool, files: &[(&str, Vec<u8>)]) {
    for (name, content) in files {
        std::fs::create_dir_all(tool.folder.path(name).parent().unwrap()).unwrap();
        tool.write(name, content);
    }
}

#[test]
fn the_first_layer_that_differs_is_named_and_then_how_the_error_grows() {
    let tool = Tool::new();
    dump(&tool, "a", &[], chain(0.0));
    dump(&tool, "b", &[("DUMP_TENSORS_FORMAT", "npy")], chain(0.5));
    let outcome = tool.command("diff a b").outcome();
    assert_eq!(outcome.status.code(), Some(1));
    assert!(
        outcome.stdout.starts_with("The first layer that differs is mul:/m/b at iteration 1\n")
    );
    assert_has(&outcome.stdout, "[1, 1], where A has 16.0 and B has 16.5");
    assert_has(&outcome.stdout, "The last, mul:a#2 at iteration 2, has max error 2.000e0");

    let result = diff(&tool, "a b", 1);
    assert_eq!(
        [&first(&result)["outside"], &first(&result)["max_error"]],
        [&json!(1), &json!(0.5)]
    );
    let cosine = 888.0 / (880.0_f64 * 896.25).sqrt();
    assert!((first(&result)["cosine"].as_f64().unwrap() - cosine).abs() < 1e-12);
    assert_eq!(first(&diff(&tool, "a b --atol 0.6", 1))["a"]["layer"], "mul:a");
    diff(&tool, "a b --rtol 0.05", 0);
    assert_has(&tool.run("diff a b --iteration 0").stdout, "No difference in 8 tensors");
    assert_has(
        &tool.refuses("diff a b --iteration 7"),
        "there is no iteration 7: a has iterations 0, 1, 2",
    );
}

#[test]
fn a_dump_that_stops_early_is_compared_as_far_as_it_goes_and_does_not_pass() {
    let tool = Tool::new();
    dump(&tool, "a", &[], chain(0.0));
    dump(&tool, "b", &[("DUMP_ITERATIONS", "0")], chain(0.5));
    let outcome = tool.command("diff a b").outcome();
    assert_eq!(outcome.status.code(), Some(2));
    assert_has(&outcome.stdout, "The result was not compared: mul:a#2 at iteration 2");
    assert_has(&outcome.stdout, "No difference in 8 tensors");
    assert_has(&outcome.stderr, "a has iterations 0, 1, 2, and b has iterations 0");
    assert_eq!(tool.run("diff a b --iteration 0").stderr, "");
}

#[test]
fn a_model_that_runs_after_another_is_compared_after_it() {
    let tool = Tool::new();
    for (folder, error) in [("a", 0.0), ("b", 0.5)] {
        dump(&tool, folder, &[], |step, iteration| {
            chain(error)(step, iteration);
            if iteration == 2 {
                Network::new("decoder").step().input("latent", Tensor::new(&[error], &[1]));
            }
        });
    }
    let result = diff(&tool, "a b", 1);
    assert_eq!(first(&result)["a"]["layer"], "mul:/m/b");
    assert_eq!(layers(&result["tensors"]).last(), Some(&"parameter:latent"));
}

#[test]
fn every_format_of_any_tensor_agrees_with_every_other() {
    use DType::*;
    let tool = Tool::new();
    let formats = ["text", "text_raw", "binary", "npy"];
    for format in formats {
        dump(&tool, format, &[("DUMP_TENSORS_FORMAT", format)], |step, iteration| {
            let mut random = fastrand::Rng::with_seed(iteration);
            for dtype in [F64, F32, F16, BF16, I64, I32, I16, I8, U64, U32, U16, U8, Bool].repeat(3)
            {
                let shape: Vec<_> =
                    (0..random.usize(..8)).map(|_| random.usize(..12).div_ceil(4)).collect();
                let bytes: Vec<_> =
                    (0..8 * shape.iter().product::<usize>()).map(|_| random.u8(..)).collect();
                step.input(&format!("{dtype:?}"), Tensor::from_bytes(dtype, &bytes, &shape));
            }
        });
    }
    for format in formats {
        let result = diff(&tool, &format!("npy {format} --atol 1e-9 --rtol 0"), 0);
        assert_eq!(layers(&result["tensors"]).len(), 13 * 3 * 3);
    }
    // With no index, they are read as OpenVINO's are.
    for format in ["text", "binary"] {
        std::fs::remove_file(tool.folder.path(format).join("debugcaps-index.jsonl")).unwrap();
        let result = diff(&tool, &format!("{format} npy --atol 1e-9 --rtol 0"), 0);
        assert_eq!(layers(&result["tensors"]).len(), 13 * 3 * 3);
    }
}

#[test]
fn nans_integers_and_sizes_are_compared_strictly() {
    let tool = Tool::new();
    for (folder, side) in [("a", 0), ("b", 1)] {
        dump(&tool, folder, &[("DUMP_ITERATIONS", "0")], |step, _| {
            step.input("same", Tensor::new(&[f32::NAN, f32::NEG_INFINITY], &[2]));
            step.input("nan", Tensor::new(&[1.0, [2.0, f32::NAN][side]], &[2]));
            step.input("id", Tensor::new(&[i64::MAX - side as i64], &[1]));
            step.input("size", Tensor::new(&[0.0_f32; 3], &[2 + side]));
        });
    }
    let result = diff(&tool, "a b", 1);
    let differs: Vec<_> =
        result["tensors"].as_array().unwrap().iter().map(|it| &it["differs"]).collect();
    assert_eq!(differs, [false, true, true, true]);
    assert_has(&tool.command("diff a b").outcome().stdout, "[1], where A has 2.0 and B has NaN");
}

#[test]
fn a_dump_with_a_batch_limit_is_compared_as_far_as_it_goes() {
    let tool = Tool::new();
    dump(&tool, "a", &[], chain(0.0));
    dump(&tool, "b", &[("DUMP_BATCH_LIMIT", "1")], chain(0.5));
    assert_eq!(diff(&tool, "a b", 0)["tensors"][0]["elements"], 3);
}

#[test]
fn a_folder_of_npy_files_is_a_reference_and_the_unpaired_are_listed() {
    let tool = Tool::new();
    dump(&tool, "dump", &[], chain(0.5));
    let files = [("extra", 1.0), ("m/b", 4.0), ("a#2", 16.0), ("z", 2.0), ("._z", 9.0)];
    for (name, factor) in files {
        write_all(&tool, &[(&format!("reference/{name}.npy"), times(factor))]);
    }
    let result = diff(&tool, "dump reference", 0);
    assert_eq!(layers(&result["tensors"]), ["mul:z", "mul:/m/b", "mul:a#2"]);
    assert_eq!(
        [layers(&result["only_in_a"]), layers(&result["only_in_b"])],
        [["mul:a"], ["extra"]]
    );
    let shown = tool.command("diff reference dump --iteration 2").outcome().stdout;
    assert_has(&shown, "The first layer that differs is mul:/m/b at iteration 2");
    assert_has(&shown, "1 tensor of reference found no partner");
}

#[test]
fn a_map_pairs_differing_names_however_it_is_typed() {
    let tool = Tool::new();
    dump(&tool, "dump", &[], chain(0.0));
    write_all(
        &tool,
        &[
            ("r/stem.npy", times(2.0)),
            ("r/the act.npy", times(8.0)),
            ("r/the act#2.npy", times(16.0)),
        ],
    );
    assert_has(&tool.refuses("diff dump r"), "Pair differing names with --map");
    for map in [
        "mul:z = stem\na = the act",
        "\u{feff}# ours, theirs\r\nz,stem\r\n,\r\n\"mul:a\",\"the act\"\r\n",
        "stem\tz\r\rthe act -> a\r",
    ] {
        tool.write("map", map);
        for sides in ["dump r", "r dump"] {
            assert_eq!(
                layers(&diff(&tool, &format!("{sides} --map map"), 0)["tensors"]).len(),
                3,
                "{map}"
            );
        }
    }
    tool.write("map", "z = stem\nzz = stem");
    assert_has(
        &tool.refuses("diff dump r --map map"),
        "do not name a layer on each side: `zz = stem`",
    );
    tool.write("map", "z = stem\nlonely");
    assert_has(&tool.refuses("diff dump r --map map"), "line 2 of map has one name");
}

#[test]
fn names_that_only_look_alike_are_not_guessed_at() {
    let tool = Tool::new();
    dump(&tool, "dump", &[], |step, _| {
        for name in ["a/b", "a:b", "c"] {
            step.input(name, Tensor::new(&[1.0_f32], &[1]));
        }
    });
    write_all(&tool, &[("r/a_b.npy", npy(&[2.0])), ("r/c.npy", npy(&[1.0]))]);
    assert_eq!(layers(&diff(&tool, "dump r", 0)["only_in_b"]), ["a_b"]);
}

#[test]
fn openvinos_text_and_its_binary_layouts_are_read() {
    let tool = Tool::new();
    let values: Vec<_> = (0..18_u8).map(f32::from).collect();
    dump(&tool, "ours", &[], |step, _| {
        for name in ["/a updated", "byxf", "blocked", "padded", "dynamic"] {
            step.layer("Conv", name, []).finish([Tensor::new(&values, &[1, 3, 2, 3])]);
        }
    });
    let lines: String = values.iter().map(|value| format!("{value:.6}\r\n")).collect();
    let header = "shape: [b:1, f:3, x:3, y:2, z:1, w:1, g:1] (count: 18, addr: 0x7f00c0000000, original format: byxf)";
    let features_last = |width: usize| -> Vec<u8> {
        let value = |n: usize| values.get(n % width * 6 + n / width).copied().unwrap_or(f32::NAN);
        (0..6 * width).flat_map(|n| half::f16::from_f32(value(n)).to_le_bytes()).collect()
    };
    let name = |rest| format!("theirs/run_program1_network1_0_convolution_{rest}");
    write_all(
        &tool,
        &[
            (&name("_a_updated_dst0.txt"), format!("{header}\r\n{lines}").into()),
            (&name("byxf_updated_src_0.txt"), vec![]),
            (&name("byxf_dst0__f16__1_3_2_3__byxf.bin"), features_last(3)),
            (&name("blocked_dst0__f16__1_3_2_3__b_fs_yx_fsv16.bin"), features_last(16)),
            (&name("padded_dst0__f16__1_3_2_3__bfyx.bin"), features_last(4)),
            (
                &name("dynamic_dst0__f16__1_3_2_3__byxf.bin"),
                [features_last(3), vec![7; 99]].concat(),
            ),
        ],
    );
    let result = diff(&tool, "ours theirs", 2);
    assert_eq!(
        layers(&result["tensors"]),
        ["conv:/a updated", "conv:byxf", "conv:blocked", "conv:dynamic"]
    );
    assert_eq!(
        (&result["first"], &result["tensors"][0]["shape_b"]),
        (&Value::Null, &json!([1, 3, 2, 3]))
    );
    assert_has(result["unreadable"][0].as_str().unwrap(), "it has padding");
}

#[test]
fn the_latest_run_of_a_folder_is_taken_and_a_cut_index_is_read() {
    let tool = Tool::new();
    dump(&tool, "a", &[], chain(0.0));
    dump(&tool, "b", &[], chain(0.5));
    let index = tool.read("b/debugcaps-index.jsonl");
    tool.write("b/debugcaps-index-2.jsonl", &index[..index.len() / 3 - 100]);
    let outcome = tool.command("diff a b").outcome();
    assert_has(&outcome.stdout, "No difference in 7 tensors");
    assert_has(&outcome.stderr, "b holds 2 runs");
    assert_has(&outcome.stderr, "is skipped");
    diff(&tool, "a b/debugcaps-index.jsonl", 1);
    tool.write("b/debugcaps-index-3.jsonl", r#"{"format":"debugcaps-tensors","version":2}"#);
    assert_has(&tool.refuses("diff a b"), "has version 2, and this tool reads 1");
}

#[test]
fn a_dump_of_version_1_still_opens() {
    let tool = Tool::new();
    write_all(
        &tool,
        &[
            ("r/x.npy", npy(&[1.0, -2.0])),
            ("r/act.npy", npy(&[1.0, 0.0])),
            ("r/act#2.npy", npy(&[3.0, 0.0])),
        ],
    );
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples/tensors-1");
    assert_has(&tool.command("diff r").arg(sample).succeeds().stdout, "No difference in 3 tensors");
}

#[test]
fn what_is_not_tensors_is_refused_by_name() {
    let tool = Tool::with("[]");
    write_all(
        &tool,
        &[
            ("a/x.npy", times(1.0)),
            ("empty/notes.txt", vec![]),
            ("x.safetensors", b"not that".into()),
        ],
    );
    for (other, cause) in [
        ("empty", "empty holds no tensors"),
        ("missing", "cannot read tensors from missing"),
        ("in.json", "it is not a folder of dumps"),
        ("x.safetensors", "it is not a safetensors file"),
        ("a --atol=-1", "a number of zero or more"),
    ] {
        assert_has(&tool.refuses(&format!("diff a {other}")), cause);
    }
}

#[test]
fn no_damage_to_a_file_makes_it_panic() {
    let tool = Tool::new();
    let header = json!({"x": {"dtype": "F32", "shape": [6], "data_offsets": [0, 24]}}).to_string();
    let safetensors = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &[0; 24]].concat();
    let text = b"shape: [b:2, f:1, x:1, y:1, z:1, w:1, g:1] (count: 2)\n1.000000\nnan\n".to_vec();
    let files = [
        ("n/x.npy", times(1.0)),
        ("s/x.safetensors", safetensors),
        ("t/program1_network1_0_a_x_dst0.txt", text),
    ];
    write_all(&tool, &files);
    let (mut random, mut statuses) = (fastrand::Rng::with_seed(1), [0; 3]);
    for (name, sound) in files.iter().cycle().take(60) {
        let (mut damaged, at) = (sound.clone(), random.usize(..sound.len()));
        let insertion = random.choice([&b""[..], b"0", b"\xff", b"99999999999999999"]).unwrap();
        damaged.splice(at..at + 1, insertion.iter().copied());
        tool.write(name, damaged);
        let outcome = tool.command(&format!("diff {0} {0}", &name[..1])).outcome();
        assert!(matches!(outcome.status.code(), Some(0 | 2)), "{outcome:?}");
        statuses[outcome.status.code().unwrap() as usize] += 1;
    }
    assert!(statuses[0] > 3 && statuses[2] > 3, "{statuses:?}");
}
