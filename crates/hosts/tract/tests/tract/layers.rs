//! Small models, built here.

use debugcaps_tract::run;
use test_support::{Sandbox, assert_has};
use tract_core::ops::{einsum::EinSum, logic::IfThenElse, math};
use tract_core::prelude::*;

fn one_node(op: impl TypedOp, name: &str) -> TractResult<TypedModel> {
    let mut model = TypedModel::default();
    let x = model.add_source("x", f32::fact([2]))?;
    let y = model.wire_node(name, Box::new(op) as Box<dyn TypedOp>, &[x])?;
    model.select_output_outlets(&y)?;
    Ok(model)
}

fn inputs(first: f32) -> TVec<TValue> {
    tvec![tensor1(&[first, 1.0]).into()]
}

#[test]
fn branches_are_listed_under_their_layer() {
    let outcome = Sandbox::new().run(&[("OV_GPU_LIST_LAYERS", "1")], || {
        let choice = IfThenElse {
            then_body: one_node(math::exp(), "up").unwrap(),
            else_body: one_node(math::ln(), "down").unwrap(),
            then_input_mapping: vec![1],
            else_input_mapping: vec![1],
        };
        let mut model = TypedModel::default();
        let sources = [("c", bool::scalar_fact()), ("x", f32::fact([2]))];
        let sources = sources.map(|(name, fact)| model.add_source(name, fact).unwrap());
        let y = model.wire_node("choice", choice, &sources).unwrap();
        model.select_output_outlets(&y).unwrap();
        run(&model.into_runnable().unwrap(), tvec![]).unwrap();
    });
    let branches = ":choice\n* Branch_True\n\tparameter:x#2\n\texp:up\n* Branch_False\n\tparameter:x#3\n\tln:down\nresult:choice\n";
    assert!(outcome.stdout.ends_with(branches), "{outcome:?}");
}

#[test]
fn each_plan_counts_its_own_iterations_and_errors_pass_through() {
    let outcome = Sandbox::new().run(&[("OV_GPU_VALIDATE_OUTPUT_BUFFER", "1")], || {
        let models = [one_node(math::exp(), "up"), one_node(math::sqrt(), "root")];
        let [up, root] = models.map(|model| model.unwrap().into_runnable().unwrap());
        let mut state = up.spawn().unwrap();
        for first in [1.0, 2.0, 100.0] {
            debugcaps_tract::run_state(&mut state, inputs(first)).unwrap();
        }
        run(&root, inputs(-1.0)).unwrap();
        let errors = [run(&root, tvec![]), root.run(tvec![])].map(|it| it.unwrap_err().to_string());
        assert_eq!(errors[0], errors[1]);
    });
    for part in
        ["inf WAS FOUND: exp:up(0) at iteration 2", "nan WAS FOUND: sqrt:root(0) at iteration 0"]
    {
        assert!(outcome.stderr.contains(part), "{outcome:?}");
    }
}

#[test]
fn a_nan_in_packed_weights_came_in_with_them_and_is_dumped_in_its_place() {
    let folder = Sandbox::new();
    let variables = [("OV_GPU_VALIDATE_OUTPUT_BUFFER", "1"), ("OV_GPU_DUMP_TENSORS_PATH", ".")];
    let outcome = folder.run(&variables, || {
        let mut weights: Vec<f32> = (0..32 * 24_u16).map(f32::from).collect();
        weights[5 * 24 + 2] = f32::NAN;
        let mut model = TypedModel::default();
        let x = model.add_source("x", f32::fact([16, 24])).unwrap();
        let w = model.add_const("w", Tensor::from_shape(&[32, 24], &weights).unwrap()).unwrap();
        let product = EinSum::new("mk,nk->mn".parse().unwrap(), f32::datum_type());
        let y = model.wire_node("dense", product, &[x, w]).unwrap();
        model.select_output_outlets(&y).unwrap();
        let plan = model.into_optimized().unwrap().into_runnable().unwrap();
        run(&plan, tvec![Tensor::zero::<f32>(&[16, 24]).unwrap().into()]).unwrap();
    });
    assert_eq!(outcome.stderr.matches("WAS FOUND").count(), 1, "{outcome:?}");
    assert_has(
        &outcome.stderr,
        "optmatmul:dense(0) at iteration 0 of the tract model: it came in with",
    );
    assert_has(&outcome.stderr, "input 1: f32[32,24] from 0.0 to 767.0, with 1 NaN");
    let dump = folder.path("program1_network1_0_optmatmul_dense_src1.txt");
    assert_has(&std::fs::read_to_string(dump).unwrap(), "\n121.000000\nnan\n123.000000\n");
}
