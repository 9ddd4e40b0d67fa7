//! The same work under another name, and other work under much the same name.

use super::{device_loop, host_loop, sides};
use crate::answers::Torch;
use crate::tensors::diff;
use crate::tool::*;
use serde_json::json;

#[test]
fn a_kernel_with_a_new_hash_is_paired_in_every_run() {
    let tool = Tool::new();
    for (file, hash, time) in [
        ("a0", "9f3ab27c", 9000),
        ("a1", "07de11aa", 9010),
        ("b0", "c4c4e0b1", 8500),
        ("b1", "5512fe0d", 8510),
        ("c0", "ffe01b22", 14_000),
        ("c1", "0a0b0c0d", 14_010),
    ] {
        let name = format!("fused_add_{hash}");
        tool.write(file, list(&device_loop(3, 100, &[(&name, &name, time)]).0));
    }
    for options in ["", "--threshold 10"] {
        let result = diff(&tool, &format!("a0 a1 --after b0 b1 {options}"), 0);
        assert_eq!(row(&result, "fused_add_5512fe0d")["renamed_from"], "fused_add_9f3ab27c");
        let slower = diff(&tool, &format!("a0 a1 --after c0 c1 {options}"), 1);
        assert_eq!(slower["names"][0]["before"]["value"], 9_005_000);
    }
}

#[test]
fn kernels_pair_by_their_ops_and_ranges_by_their_places() {
    let a =
        device_loop(3, 100, &[("aten::mm", "sm80_gemm", 5000), ("aten::add", "vector_add", 900)]);
    let b = device_loop(3, 100, &[("aten::add", "fast_add", 900), ("aten::mm", "cutlass", 5000)]);
    let result = diff(&sides(&a.0, &b.0), "a.json b.json --threshold 10", 0);
    assert_eq!(row(&result, "cutlass")["renamed_from"], "sm80_gemm");

    let run = |name| host_loop(3, |_| vec![("read", 100), (name, 5000), ("write", 200)]);
    let result = diff(&sides(&run("infer"), &run("forward")), "a.json b.json --threshold 10", 0);
    assert_eq!(row(&result, "forward")["renamed_from"], "infer");
}

#[test]
fn fused_work_is_no_regression_and_added_work_is() {
    let tool = Tool::new();
    for run in 0..3 {
        let save = |side: &str, middle: &[(&'static str, i64)]| {
            let stages = |_| [&[("rest", 50_000 + run)], middle].concat();
            tool.write(&format!("{side}{run}"), list(&host_loop(4, stages)));
        };
        save("a", &[("mul", 1000), ("add", 1000)]);
        save("b", &[("mul_add", 1900)]);
        save("c", &[("mul", 1000), ("add", 1000), ("check", 1900)]);
    }
    diff(&tool, "a0 a1 a2 --after b0 b1 b2", 0);
    assert_eq!(diff(&tool, "a0 a1 a2 --after c0 c1 c2", 1)["names"][0]["name"], "check");
}

#[test]
fn kernels_whose_names_end_in_digits_stay_apart() {
    for stem in ["ntt_step", "radix_iter_", "fusion."] {
        let run = |first: i64, time: i64| {
            let mut torch = Torch::default();
            torch.kernel(&format!("{stem}4"), None, 10, time);
            for number in (5..8).chain([first]) {
                torch.kernel(&format!("{stem}{number}"), None, number * 20_000, 10_000);
            }
            torch.0
        };
        let result = diff(&sides(&run(8, 1000), &run(9, 2000)), "a.json b.json --threshold 10", 1);
        let name = &result["names"][0];
        assert_eq!(json!([name["name"], name["percent"]]), json!([format!("{stem}4"), 100.0]));
    }
}
