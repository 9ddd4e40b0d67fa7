//! NumPy and Perfetto read what the runtimes write.

use crate::*;
use serde_json::json;
use test_support::interop::{assert_perfetto_imports, numpy};

/// Each dumped tensor's layer, type, shape and values, as NumPy loads them.
fn loaded_by_numpy(folder: &Sandbox) -> Value {
    let script = "
import json, numpy
entries = [json.loads(line) for line in open('dump/debugcaps-index.jsonl')][1:]
arrays = {entry['name']: numpy.load('dump/' + entry['file']) for entry in entries}
print(json.dumps({name: [str(it.dtype), it.shape, it.tolist()] for name, it in arrays.items()}))
";
    let mut python = folder.command("python3");
    python.env("PYTHONPATH", numpy()).args(["-c", script]);
    serde_json::from_str(&python.succeeds().stdout).unwrap()
}

const NPY: (&str, &str) = ("DUMP_TENSORS_FORMAT", "npy");

#[test]
fn layers_are_listed_picked_by_pattern_and_loaded_for_one_step() {
    let listed = run("views", &[("LIST_LAYERS", "1")]).1.stdout;
    assert_has(
        &listed,
        "mul:/block/scale.1\ntranspose:/block/t\ncast:/block/bf16\nidentity:head\n",
    );
    let selection =
        [("DUMP_LAYER_NAMES", "/block/.*"), ("DUMP_ITERATIONS", "2"), ("DUMP_TENSORS", "out")];
    let (folder, _) = run("views", &[&[DUMP, NPY], &selection[..]].concat());
    let expected = json!({
        "/block/scale.0": ["float32", [2, 3], [[20.0, 30.0, 40.0], [50.0, 60.0, 70.0]]],
        "/block/scale.1": ["float32", [2, 3], [[200.0, 300.0, 400.0], [500.0, 600.0, 700.0]]],
        "/block/t": ["float32", [3, 2], [[200.0, 500.0], [300.0, 600.0], [400.0, 700.0]]],
        "/block/bf16": ["float32", [6], [200.0, 300.0, 400.0, 500.0, 600.0, 700.0]],
    });
    assert_eq!(loaded_by_numpy(&folder), expected);
    assert_eq!(column(&index(&folder), "dtype"), "f32 f32 f32 bf16");
}

#[test]
fn every_type_is_exact() {
    let loaded = loaded_by_numpy(&run("types", &[DUMP, NPY]).0);
    macro_rules! check {
        ($($type:ty = $name:literal),+) => {$(
            assert_eq!(loaded[stringify!($type)], json!([$name, [2], [<$type>::MIN, <$type>::MAX]]));
        )+};
    }
    check!(f64 = "float64", i64 = "int64", i32 = "int32", i16 = "int16", i8 = "int8");
    check!(u64 = "uint64", u32 = "uint32", u16 = "uint16", u8 = "uint8");
    assert_eq!(loaded["f32"][2][1].as_f64().unwrap() as f32, f32::MAX);
    assert_eq!(loaded["f16"], json!(["float16", [2], [-65504.0, 65504.0]]));
    assert_eq!(loaded["bool"], json!(["bool", [2], [false, true]]));
    assert_eq!(
        (&loaded["scalar"][1], loaded["scalar"][2].as_f64().unwrap() as f32),
        (&json!([]), 1e-9)
    );
    assert_eq!(loaded["empty"], json!(["float32", [0, 3], []]));
}

#[test]
fn perfetto_keeps_every_slice() {
    for arguments in ["concurrent", "transformer added overflow"] {
        let (folder, variables) =
            (Sandbox::new(), [("ENABLE_MARKER", "1"), ("VALIDATE_OUTPUT_BUFFER", "1")]);
        runtime(&folder, arguments, &variables).env("DEBUGCAPS_TRACE", "trace.json").succeeds();
        assert_perfetto_imports(&folder.path("trace.json"));
    }
}

#[test]
fn eight_bit_floats_are_dumped_and_compared_as_ml_dtypes_reads_them() {
    let folder = Sandbox::new();
    for format in ["npy", "binary"] {
        let variables = [("DUMP_TENSORS_PATH", format), ("DUMP_TENSORS_FORMAT", format)];
        runtime(&folder, "fp8", &variables).succeeds();
    }
    let script = "
import glob, ml_dtypes, numpy
for name, kind in [('e4m3', ml_dtypes.float8_e4m3fn), ('e5m2', ml_dtypes.float8_e5m2)]:
    ours = numpy.load(glob.glob(f'npy/*{name}_dst0.npy')[0])
    numpy.testing.assert_array_equal(ours, numpy.arange(256, dtype='u1').view(kind).astype('f4'))
";
    let mut python = folder.command("python3");
    python.env("PYTHONPATH", test_support::interop::onnx()).args(["-c", script]).succeeds();
    let mut tool = folder.command(test_support::build::program("debugcaps"));
    assert_has(
        &tool.args(["diff", "npy", "binary"]).succeeds().stdout,
        "No difference in 4 tensors",
    );
}
