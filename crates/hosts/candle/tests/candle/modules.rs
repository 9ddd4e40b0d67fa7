//! A user's own model, with wrapped modules and observed tensors.

use candle_core::{DType, Device, Module, Tensor};
use candle_nn::Linear;
use debugcaps::gpu::{self, Verdict};
use debugcaps_candle::{Observe, Observed, infer};
use test_support::{Sandbox, assert_has};

#[test]
fn the_innermost_module_that_makes_a_nan_is_blamed() {
    let outcome = Sandbox::new().run(&[("OV_GPU_VALIDATE_OUTPUT_BUFFER", "1")], || {
        let negate = Linear::new(Tensor::new(&[[-1_f32]], &Device::Cpu).unwrap(), None);
        let (negate, root) = (Observed::new("negate", negate), Observed::new("root", Tensor::sqrt));
        let block = Observed::new("block", |x: &Tensor| x.apply(&negate)?.apply(&root));
        let verdict = |x: f32| {
            let x = Tensor::new(&[[x]], &Device::Cpu).unwrap();
            gpu::check(|| infer(|| block.forward(&x).unwrap().observe("output"))).1
        };
        assert_eq!(verdict(-4.0), Verdict::Clean);
        let Verdict::Bad(found) = verdict(4.0) else { panic!("the NaN was not found") };
        assert_eq!((found.len(), &*found[0].layer, found[0].is_producer), (1, "sqrt:root", true));
    });
    assert_has(&outcome.stderr, "passed bad values on: module:block, tensor:output");
}

#[test]
fn a_tensor_of_any_type_and_layout_is_dumped_in_row_major_order() {
    use DType::*;
    let types = [F64, F32, F16, BF16, F8E4M3, I64, I32, I16, U32, U8];
    let sandbox = Sandbox::new();
    sandbox.run(&[("OV_GPU_DUMP_TENSORS_PATH", ".")], || {
        let matrix = Tensor::arange(0_f32, 6.0, &Device::Cpu).unwrap().reshape((2, 3)).unwrap();
        for dtype in types {
            let view = matrix.to_dtype(dtype).unwrap().t().unwrap().narrow(0, 1, 2).unwrap();
            view.observe(dtype.as_str());
        }
    });
    let dumps: Vec<_> = sandbox.files().into_iter().filter(|name| name.ends_with(".txt")).collect();
    assert_eq!(dumps.len(), types.len());
    for name in dumps {
        let text = std::fs::read_to_string(sandbox.path(&name)).unwrap();
        assert!(text.ends_with(")\n1.000000\n4.000000\n2.000000\n5.000000\n"), "{name}: {text}");
    }
}

#[test]
fn observed_scores_with_a_mask_in_them_raise_no_alarm() {
    Sandbox::new().run(&[("OV_GPU_VALIDATE_OUTPUT_BUFFER", "1")], || {
        let scores = Tensor::new(&[[0.5, f32::NEG_INFINITY], [1.0, 2.0]], &Device::Cpu).unwrap();
        let attend =
            || candle_nn::ops::softmax((&scores).observe("scores"), 1).unwrap().observe("weights");
        assert_eq!(gpu::check(|| infer(attend)).1, Verdict::Clean);
    });
}
