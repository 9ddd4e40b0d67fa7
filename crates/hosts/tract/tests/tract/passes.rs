//! tract's optimiser under the switches of the snippets backend.

use test_support::Sandbox;
use tract_core::internal::*;
use tract_core::ops::{einsum::EinSum, math};

/// `(x · w + 0) * 5`, in which there is something to remove, to lower and to fuse.
fn model() -> TractResult<TypedModel> {
    let mut model = TypedModel::default();
    let x = model.add_source("x", f32::fact([4, 8]))?;
    let weights: Vec<f32> = (0..64).map(|at| (at as f32).sin()).collect();
    let w = model.add_const("w", tensor1(&weights).into_shape(&[8, 8])?)?;
    let product =
        model.wire_node("product", EinSum::new("mk,kn->mn".parse()?, DatumType::F32), &[x, w])?;
    let zero = model.add_const("zero", tensor2(&[[0.0_f32]]))?;
    let same = model.wire_node("add_zero", math::add(), &[product[0], zero])?;
    let five = model.add_const("five", tensor2(&[[5.0_f32]]))?;
    let y = model.wire_node("scale", math::mul(), &[same[0], five])?;
    model.select_output_outlets(&y)?;
    Ok(model)
}

fn output_of(model: TypedModel) -> Tensor {
    let values: Vec<f32> = (0..32).map(|at| (at as f32).cos()).collect();
    let input = tensor1(&values).into_shape(&[4, 8]).unwrap();
    model.into_runnable().unwrap().run(tvec![input.into()]).unwrap().remove(0).into_tensor()
}

fn optimize_and_compare_with_tracts_own() {
    let ours = debugcaps_tract::optimize(model().unwrap(), "/blk/Add:0").unwrap();
    let theirs = model().unwrap().into_optimized().unwrap();
    assert_eq!((ours.to_string(), &ours.properties), (theirs.to_string(), &theirs.properties));
    assert_eq!(output_of(ours).as_bytes(), output_of(theirs).as_bytes());
}

fn dumps(folder: &Sandbox) -> Vec<std::path::PathBuf> {
    let entries = folder.path("snippets_LIR_dump").read_dir().unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn the_final_dump_is_the_optimised_model() {
    let folder = Sandbox::new();
    let settings = ("OV_SNIPPETS_DUMP_LIR", "passes=final name_modifier=subgraph_name");
    folder.run(&[settings], optimize_and_compare_with_tracts_own);
    let file = folder.path("snippets_LIR_dump/_blk_Add_0_lir_0_Final_control_flow.xml");
    assert!(std::fs::read_to_string(&file).unwrap().contains("type=\"OptMatMul\""));
    assert_eq!(dumps(&folder), [file]);
}

#[test]
fn each_pass_is_a_slice_of_its_stage_with_what_it_changed() {
    let folder = Sandbox::new();
    let variables = [
        ("OV_SNIPPETS_DUMP_LIR", "passes=all formats=all,text,dot changed_only"),
        ("OV_SNIPPETS_ENABLE_MARKER", "1"),
        ("DEBUGCAPS_TRACE", "trace.json"),
    ];
    folder.run(&variables, optimize_and_compare_with_tracts_own);
    let trace = folder.trace("trace.json");
    let diffs = |path: &str| -> String {
        let runs = trace.slices.iter().filter(|slice| slice.path == path);
        runs.filter_map(|slice| slice.args["diff"].as_str()).collect()
    };
    assert!(diffs("declutter_stage/declutter").contains("\n-add_zero = Add(product, zero)"));
    assert!(diffs("codegen_stage/codegen").contains("= OptMatMul("));
    assert_eq!(trace.named("PropConst")[0].args["changed"], false);
    assert_eq!(trace.one("declutter_stage").args["size_before"], 7);
}

#[test]
fn a_model_gives_the_same_values_at_any_pass_limit() {
    for limit in ["0", "5", "21", "25"] {
        let outcome = Sandbox::new().run(&[("DEBUGCAPS_PASS_LIMIT", limit)], || {
            let ours = debugcaps_tract::optimize(model().unwrap(), "main").unwrap();
            output_of(ours).close_enough(&output_of(model().unwrap()), true).unwrap();
        });
        assert_eq!(outcome.stderr.matches("running pass").count().to_string(), limit);
        assert!(outcome.stderr.contains("skipping pass"));
    }
}

mod interop {
    use super::*;
    use std::process::Command;
    use test_support::Run;

    #[test]
    fn a_real_model_gives_the_same_bytes_with_dumps_which_openvino_and_graphviz_read() {
        let folder = Sandbox::new();
        let run = |settings: &str, saved: &str| {
            let mut command = folder.command(test_support::build::example("onnx"));
            command.arg(test_support::minilm::model()).args(["--save", saved]);
            command.env("OV_SNIPPETS_DUMP_LIR", settings).succeeds();
            std::fs::read(folder.path(saved).join("output0.npy")).unwrap()
        };
        assert!(
            run("passes=final name_modifier=subgraph_name formats=all,dot", "on") == run("", "off")
        );

        let file = |end| folder.path(format!("snippets_LIR_dump/model_lir_0_Final_{end}"));
        let xml = [file("control_flow.xml"), file("data_flow.xml")];
        let counts = test_support::interop::openvino_read_ir(&xml).succeeds().stdout;
        let layers =
            xml.map(|file| std::fs::read_to_string(file).unwrap().matches("<layer ").count());
        assert!(layers[1] > 200, "{layers:?}");
        assert_eq!(counts, format!("{}\n{}\n", layers[0], layers[1]));
        assert_eq!(Command::new("dot").arg("-Tsvg").arg(file("dot.dot")).succeeds().stderr, "");
    }
}
