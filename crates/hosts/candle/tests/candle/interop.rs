//! all-MiniLM-L6-v2 through the example.

use candle_core::{Device, Tensor, safetensors};
use std::path::Path;
use std::process::Command;
use test_support::interop::assert_perfetto_imports;
use test_support::{Run, Sandbox, assert_has, build, minilm};

const WEIGHT: &str = "encoder.layer.3.intermediate.dense.weight";
const VALIDATE: (&str, &str) = ("OV_GPU_VALIDATE_OUTPUT_BUFFER", "1");

/// A copy of the model that pads to 12 tokens, so that it has a mask and runs quickly unoptimised.
fn copy_model(folder: &Sandbox, name: &str, add_to_weight: f32) {
    let (from, to) = (minilm::folder(), folder.path(name));
    std::fs::create_dir(&to).unwrap();
    std::fs::copy(from.join("config.json"), to.join("config.json")).unwrap();
    let tokenizer = std::fs::read_to_string(from.join("tokenizer.json")).unwrap();
    std::fs::write(
        to.join("tokenizer.json"),
        tokenizer.replacen(r#""Fixed":128"#, r#""Fixed":12"#, 1),
    )
    .unwrap();
    let mut tensors = safetensors::load(from.join("model.safetensors"), &Device::Cpu).unwrap();
    let mut values = tensors[WEIGHT].to_vec2::<f32>().unwrap();
    values[100][5] += add_to_weight;
    tensors.insert(WEIGHT.into(), Tensor::new(values, &Device::Cpu).unwrap());
    safetensors::save(&tensors, to.join("model.safetensors")).unwrap();
}

fn example(folder: &Sandbox, model: impl AsRef<Path>) -> Command {
    let mut command = folder.command(build::example("bert"));
    command.arg(model.as_ref()).args(["--text", "Hello, world", "--save", "out"]);
    command
}

fn tool(folder: &Sandbox, arguments: &str) -> String {
    folder.command(build::program("debugcaps")).args(arguments.split(' ')).outcome().stdout
}

#[test]
fn berts_layers_have_their_weights_names_and_it_keeps_its_bits_and_raises_no_alarm() {
    let folder = Sandbox::new();
    copy_model(&folder, "model", 0.0);
    let result = || std::fs::read(folder.path("out/output0.npy")).unwrap();
    example(&folder, "model").succeeds();
    let plain = result();
    let variables = [VALIDATE, ("OV_GPU_ENABLE_MARKER", "1"), ("DEBUGCAPS_TRACE", "trace.json")];
    let said = example(&folder, "model").envs(variables).succeeds().stderr;
    assert!(result() == plain && said.lines().count() == 1, "{said}");
    assert_perfetto_imports(&folder.path("trace.json"));
    let trace = folder.trace("trace.json");
    let linear: Vec<_> =
        trace.slices.iter().filter_map(|it| it.name.strip_prefix("linear:")).collect();
    let parts = [
        "attention.self.query",
        "attention.self.key",
        "attention.self.value",
        "attention.output.dense",
        "intermediate.dense",
        "output.dense",
    ];
    let expected =
        (0..6).flat_map(|layer| parts.map(|part| format!("encoder.layer.{layer}.{part}")));
    assert_eq!(linear, expected.collect::<Vec<_>>());
    assert_has(&tool(&folder, "report trace.json --top 0"), "layer-norm:embeddings.LayerNorm");
}

#[test]
fn a_nan_and_a_change_in_a_weight_are_each_traced_to_it() {
    let folder = Sandbox::new();
    for (name, change) in [("a", 0.0), ("b", 0.5), ("nan", f32::NAN)] {
        copy_model(&folder, name, change);
    }
    let said = example(&folder, "nan").envs([VALIDATE]).succeeds().stderr;
    assert!(said.starts_with(&format!("debugcaps: nan WAS FOUND: weight:{WEIGHT}(0)")), "{said}");
    for name in ["a", "b"] {
        let mut command = example(&folder, name);
        command.env("OV_GPU_DUMP_TENSORS_PATH", format!("dump-{name}"));
        command.envs([
            ("OV_GPU_DUMP_TENSORS_FORMAT", "npy"),
            ("OV_GPU_DUMP_LAYER_NAMES", "*layer.3* result:*"),
        ]);
        command.succeeds();
    }
    assert_has(&tool(&folder, "diff dump-a dump-b"), &format!("differs is weight:{WEIGHT} "));
}

#[test]
fn a_folder_with_no_model_gets_its_cure() {
    let outcome = example(&Sandbox::new(), ".").outcome();
    assert_eq!(outcome.status.code(), Some(2));
    assert_has(&outcome.stderr, "give a folder with a BERT's config.json");
}
