//! A runtime with layers, passes and searches under its own prefix, and no procedural macro.
#![deny(warnings)]
#![forbid(unsafe_code)]

use debugcaps::gpu::{self, Tensor};
use debugcaps::tuning::{self, check, Checks, Constraints, Verdict};

gpu::switches! {
    static LAYERS = prefix("LEAN_"), feature("debug");
}

debugcaps::snippets::switches! {
    static PASSES = prefix("LEAN_"), feature("debug");
}

tuning::switches! {
    static TUNING = prefix("LEAN_"), feature("debug"), help("Say why each tile is refused.");
}

debugcaps::forward_features!("gpu-debug");

struct Device;

impl Constraints<u32> for Device {
    fn check(&self, tile: &u32, checks: &mut impl Checks) -> Verdict {
        check!(checks, "fits", *tile <= 32)
    }
}

fn main() {
    if std::env::args().any(|argument| argument == "as-a-host") {
        gpu::init();
    }

    let mut ir = String::from("Add");
    PASSES.subgraph("main").required("Lower", &mut ir, |ir| ir.make_ascii_lowercase());

    let search = TUNING.search("tiles");
    assert!(search.admit(&Device, &64).is_none());
    search.refuse(&16, "too slow");

    let strides: Vec<usize> = vec![1, 2];
    let tensor = Tensor::new(&[0.0, f32::NAN, 0.0, 0.0], &[2, 2]).strided(&strides, 0);
    LAYERS.network("tiny").step().layer("Div", "ratio", []).finish([tensor]);
}
