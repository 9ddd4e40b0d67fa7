//! What the switches cost MiniLM on ONNX Runtime, with 128 tokens on one thread.

use ort::session::Session;
use ort::value::Tensor;
use test_support::{Sandbox, interop, minilm, turns};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let environment = ort::init_from(interop::onnx_runtime())?.with_telemetry(false).build()?;
    let builder = Session::builder(&environment)?.with_intra_threads(1)?;
    let mut session = debugcaps_ort::commit_from_file(builder, minilm::model())?;
    let (folder, ones) = (Sandbox::new(), Tensor::from_array(([1, 128], vec![1_i64; 128]))?);
    for (variable, value, pairs) in [
        ("ENABLE_MARKER", "0", 200),
        ("ENABLE_MARKER", "1", 100),
        ("VALIDATE_OUTPUT_BUFFER", "1", 20),
    ] {
        let capture = debugcaps::capture(folder.path("trace.json"));
        let _capture = capture.set(format!("OV_GPU_{variable}"), value).start()?;
        turns::print_cost(&format!("ONNX Runtime, {variable}={value}"), pairs, |is_ours| {
            let inputs = ort::inputs![&ones, &ones, &ones];
            drop(if is_ours { session.run(inputs) } else { (*session).run(inputs) }.unwrap());
        });
    }
    Ok(())
}
