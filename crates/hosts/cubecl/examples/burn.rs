//! Runs a small model on burn's wgpu backend. Its argument is the number of inferences, 3 by default.
//!
//! ```sh
//! OV_GPU_ENABLE_MARKER=1 cargo run --release -p debugcaps-cubecl --all-features --example burn
//! ```

use burn::nn::LinearConfig;
use burn::tensor::{Device, DeviceKind, Distribution, Tensor, activation};
use std::time::Instant;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let iterations = std::env::args().nth(1).map_or(Ok(3), |count| count.parse::<u32>())?;
    let _kernels = debugcaps_cubecl::observe();

    let device = Device::wgpu(DeviceKind::DefaultDevice);
    device.seed(1);
    let [hidden, head] =
        [(128, 256), (256, 10)].map(|(from, to)| LinearConfig::new(from, to).init(&device));
    let input = Tensor::<2>::random([32, 128], Distribution::Default, &device);
    for _ in 0..iterations {
        let start = Instant::now();
        let scores = debugcaps_cubecl::infer(|| {
            let features = (hidden.forward(input.clone()) * 0.5).tanh() + 1.0;
            activation::softmax(head.forward(features), 1).into_data()
        });
        println!("{:?} in {:?}", &scores.as_slice::<f32>()?[..10], start.elapsed());
    }
    Ok(())
}
