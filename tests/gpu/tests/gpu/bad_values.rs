//! Which layer is blamed for a NaN or an infinity.

use crate::*;
use serde_json::json;

const VALIDATE: (&str, &str) = ("VALIDATE_OUTPUT_BUFFER", "1");

fn findings(stderr: &str) -> Vec<&str> {
    stderr.lines().filter(|line| line.contains("WAS FOUND")).collect()
}

#[test]
fn a_deliberate_mask_is_no_finding() {
    for mask in ["added", "filled", "fused"] {
        let (folder, outcome) = run(&format!("transformer {mask} none"), &[VALIDATE]);
        assert_eq!((&*outcome.stderr, folder.files()), ("", vec![]), "{mask}");
    }
}

#[test]
fn an_f16_overflow_in_block_7_on_step_3_is_blamed_on_it_behind_any_mask() {
    for (mask, kind) in [("added", "mul"), ("filled", "mul"), ("fused", "scores")] {
        let (folder, outcome) = run(&format!("transformer {mask} overflow"), &[VALIDATE]);
        let found = findings(&outcome.stderr);
        assert_eq!(found.len(), 1, "{}", outcome.stderr);
        assert_has(found[0], &format!("inf WAS FOUND: {kind}:block7.scale(0) at iteration 3 "));
        assert_has(
            found[0],
            if mask == "fused" { "finite but for -inf" } else { "from finite inputs" },
        );
        assert_has(&outcome.stderr, "the first is at [1,1]\n  input 0: f16[2,4] from -");
        assert_has(&outcome.stderr, "input 1: f16[2,4] from 1.0 to 60000.0\n");
        assert_has(&outcome.stderr, "later layers of iteration 3 passed bad values on: ");

        let trace = folder.only_trace();
        let first = &trace.events("i", "bad value")[0]["args"];
        assert_eq!([&first["iteration"], &first["positive_inf"], &first["nan"]], [3, 1, 0]);
        assert_eq!(first["inputs_finite"], json!(mask != "fused"));
    }
}

#[test]
fn an_overflow_to_negative_infinity_is_not_taken_for_a_mask() {
    for (mask, kind) in [("added", "mul"), ("filled", "mul"), ("fused", "scores")] {
        let (_, outcome) = run(&format!("transformer {mask} negative"), &[VALIDATE]);
        let found = findings(&outcome.stderr);
        assert_eq!(found.len(), 1, "{}", outcome.stderr);
        assert_has(found[0], &format!("inf WAS FOUND: {kind}:block7.scale(0) at iteration 3 "));
    }
}

#[test]
fn an_overflow_to_negative_infinity_is_named_whatever_follows_it() {
    for next in ["Exp", "Relu", "Sigmoid"] {
        let (_, outcome) = run(&format!("absorbed {next}"), &[VALIDATE]);
        assert_eq!((findings(&outcome.stderr).len(), &*outcome.stdout), (1, "true\ndone\n"));
        assert_has(&outcome.stderr, "mul:scale(0) at iteration 0 of absorbed: this layer produced");
        assert_has(&outcome.stderr, "with 2 -inf; the first is at [0]");
        assert_has(&outcome.stderr, "passed bad values on: reshape:flat\n");
    }
}

#[test]
fn a_declared_output_is_blamed_only_for_what_no_layer_explains() {
    assert_eq!(run("returned Where", &[VALIDATE]).1.stderr, "");
    for (made, blamed) in [("Log", "log:l(0)"), ("unseen", "result:logits(0)")] {
        let said = run(&format!("returned {made}"), &[VALIDATE]).1.stderr;
        assert_eq!(findings(&said).len(), 1, "{said}");
        assert_has(findings(&said)[0], blamed);
    }
}

#[test]
fn a_bad_weight_is_not_the_layers_doing() {
    let (_, outcome) = run("transformer added weight", &[VALIDATE]);
    let found = findings(&outcome.stderr);
    assert_eq!(found.len(), 1, "{}", outcome.stderr);
    assert_has(
        found[0],
        "nan WAS FOUND: mul:block7.scale(0) at iteration 3 of transformer: it came in with an input",
    );
    assert_has(&outcome.stderr, "input 1: f16[2,4] from 1.0 to 1.0, with 1 NaN");
}

#[test]
fn a_layer_is_not_blamed_for_what_its_body_produced() {
    for value in ["nan", "inf", "-inf"] {
        let (_, outcome) = run(&format!("nested {value}"), &[VALIDATE]);
        let found = findings(&outcome.stderr);
        assert_eq!(found.len(), 2, "{}", outcome.stderr);
        assert_has(found[0], "WAS FOUND: div:inner(0)");
        assert_has(found[1], "WAS FOUND: div:beside(0)");
        assert_has(&outcome.stderr, "passed bad values on: module:block, module:model\n");
    }
}

#[test]
fn each_slice_says_what_its_layer_did_with_bad_values() {
    let (folder, _) = run("transformer added overflow", &[VALIDATE, ("ENABLE_MARKER", "1")]);
    let trace = folder.only_trace();
    let verdicts = ["trilu:mask", "norm:block6.out", "mul:block7.scale", "norm:block12.out"]
        .map(|id| trace.named(id)[3].args["bad_values"].as_str());
    assert_eq!(verdicts, [Some("mask"), None, Some("produced"), Some("passed on")]);
}

#[test]
fn a_nan_that_came_in_with_an_outer_layers_input_names_that_input() {
    for inner in ["shows", "hides"] {
        let (_, outcome) = run(&format!("masked {inner}"), &[VALIDATE]);
        let found = findings(&outcome.stderr);
        assert_eq!(found.len(), 1, "{}", outcome.stderr);
        assert_has(found[0], "it came in with input 1 of block:b3,");
        assert_has(&outcome.stderr, "input 1 of block:b3: f32[1], with 1 NaN");
    }
    let (_, outcome) = run("masked divides", &[VALIDATE]);
    assert_has(&outcome.stderr, "add:mask(0) at iteration 0 of masked: this layer produced it");
}

#[test]
fn a_test_is_told_what_was_found_and_never_clean_if_nothing_was_looked_at() {
    let verdict = |arguments, variables: &[_]| {
        run(arguments, variables).1.stdout.lines().nth(1).unwrap().to_owned()
    };
    assert_eq!(verdict("ambient 1", &[VALIDATE]), "Clean");
    assert_eq!(verdict("ambient 0", &[VALIDATE]), "div:second.norm true 1");
    assert_eq!(verdict("ambient 1", &[]), "NotChecked");
    assert_eq!(verdict("ambient 1", &[("ENABLE_MARKER", "1"), DUMP]), "NotChecked");
    assert_eq!(verdict("checked-device", &[VALIDATE]), "NotChecked");
}

#[test]
fn panic_stops_at_the_first_bad_layer_and_only_there() {
    let panic = [("VALIDATE_OUTPUT_BUFFER", "panic")];
    let folder = Sandbox::new();
    let outcome = runtime(&folder, "ambient 0", &panic).outcome();
    assert_eq!((outcome.status.code(), &*outcome.stdout), (Some(101), ""));
    assert_has(&outcome.stderr, "div:second.norm gave a NaN or an infinity, and OV_GPU_VALIDATE");
    assert_eq!(folder.only_trace().events("i", "bad value").len(), 1);
    // This one is known to be no mask only when its inference ends.
    assert_eq!(runtime(&folder, "returned Log", &panic).outcome().status.code(), Some(101));
    assert_eq!(run("transformer added none", &panic).1.stderr, "");
}

#[test]
fn both_eight_bit_floats_are_scanned() {
    let said = run("fp8", &[VALIDATE]).1.stderr;
    assert_has(&said, "f8e4m3[256] from -448.0 to 448.0, with 2 NaN; the first is at [127]");
    assert_has(&said, "f8e5m2[256] from -57344.0 to 57344.0, with 6 NaN and 1 +inf and 1 -inf");
}
