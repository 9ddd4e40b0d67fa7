//! Small models, built here.

use debugcaps_tract::run;
use test_support::Sandbox;
use tract_core::ops::{logic::IfThenElse, math};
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
    let branches = ":choice\n* Branch_True\n\tparameter:x#2\n\texp:up\n* Branch_False\n\tparameter:x#3\n\tln:down\n";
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
