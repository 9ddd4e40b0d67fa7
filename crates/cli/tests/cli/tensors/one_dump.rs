//! `debugcaps report` of one dump.

use super::saved::*;
use super::{dump, observe};
use crate::tool::*;
use debugcaps::gpu::{Step, Tensor};
use serde_json::{Value, json};

const INF: f64 = f64::INFINITY;

fn finding<'a>(report: &'a Value, kind: &str) -> &'a Value {
    let mut findings = report["findings"].as_array().unwrap().iter();
    findings.find(|finding| finding["kind"] == kind).map_or(&Value::Null, |found| &found["data"])
}

fn saved(layers: &[(&str, [f64; 4])]) -> Tool {
    let tool = Tool::new();
    let tensors = layers.iter().map(|(name, values)| tensor(name, "F32", &[2, 2], values));
    save(&tool, "run", &Vec::from_iter(tensors));
    tool
}

#[test]
fn the_first_nan_is_named_and_each_range_is_shown() {
    let tool = saved(&[
        ("z", [1.0, -2.0, 3.0, 0.5]),
        ("log", [0.0, f64::NAN, 1.25, -0.75]),
        ("after", [0.0, f64::NAN, 2.0, -1.0]),
    ]);
    let shown = tool.run("report run.safetensors").stdout;
    assert!(shown.starts_with("log has the first NaN"), "{shown}");
    let report = tool.report("run.safetensors");
    let bad = finding(&report, "bad_layer");
    assert_eq!([&bad["first"]["first_index"], &bad["others"]], [&json!("[0,1]"), &json!([])]);
    let range = &finding(&report, "ranges")["tensors"][1];
    assert_eq!(json!([range["min"], range["max"], range["nan"]]), json!([-0.75, 1.25, 1]));
    let csv = tool.run("report run.safetensors --csv --name ^z").stdout;
    assert_eq!(csv.lines().nth(1), Some(r#"-2,3,0,0,0,"f32[2,2]",z"#));
    assert_eq!(csv.lines().count(), 2);
}

#[test]
fn a_mask_is_no_fault_and_hides_none() {
    let masked = [("scores", [1.0, -INF, 2.0, 3.0]), ("softmax", [1.0, 0.0, 0.25, 0.75])];
    let report = saved(&masked).report("run.safetensors");
    assert_eq!(alarms(&report), json!([]));
    assert_eq!(finding(&report, "no_bad_layer")["not_finite"], 1);
    let overflowing = [masked[0], masked[1], ("exp", [1.0, INF, 2.0, 3.0])];
    let report = saved(&overflowing).report("run.safetensors");
    assert_eq!(finding(&report, "bad_layer")["first"]["layer"], "exp");
}

/// A chain of layers of which each leaves its input alone, masks it, clears it or spoils it.
fn random_chain(seed: u64) -> impl Fn(&Step, u64) {
    move |step, _| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut x = [1.0_f32, 2.0, 3.0, 4.0];
        for number in 0..6 {
            let kind = random.choice(["Add", "Mul", "Select", "Softmax"]).unwrap();
            let layer = step.layer(kind, &format!("n{number}"), [Tensor::new(&x, &[2, 2])]);
            match random.u8(..10) {
                0 => x[1] = f32::NAN,
                1 => x[2] = f32::INFINITY,
                2 | 3 => x[1] = f32::NEG_INFINITY,
                4 => x = [f32::NEG_INFINITY; 4],
                5..8 => x = [0.25; 4],
                _ => {}
            }
            layer.finish([Tensor::new(&x, &[2, 2])]);
        }
    }
}

#[test]
fn a_dump_gets_the_verdict_that_the_backend_gives_as_it_runs() {
    let mut blamed = 0;
    for seed in 0..24 {
        let tool = Tool::new();
        dump(&tool, "dump", &[], random_chain(seed));
        std::fs::remove_file(tool.folder.path("trace.json")).unwrap();
        observe(&tool, &[("VALIDATE_OUTPUT_BUFFER", "1")], random_chain(seed));
        let [of_dump, of_backend] = ["dump", "trace.json"].map(|input| {
            let report = tool.report(input);
            let first = &finding(&report, "bad_layer")["first"];
            ["layer", "verdict", "iteration", "first_index"].map(|key| first[key].clone())
        });
        assert_eq!(of_dump, of_backend, "seed {seed}");
        blamed += usize::from(!of_dump[0].is_null());
    }
    assert!((4..22).contains(&blamed), "{blamed}");
}

#[test]
fn a_tensor_that_cannot_be_read_is_in_the_first_line() {
    let tool = Tool::new();
    save(&tool, "run", &[tensor("x", "F32", &[1], &[1.5]), raw("y", "F6_E2M3", &[4], &[0; 3])]);
    let shown = tool.run("report run.safetensors").stdout;
    assert_has(shown.lines().next().unwrap(), "but 1 tensor could not be read");
    assert_has(&tool.refuses("report run.safetensors --step 3"), "holds tensors");
}
