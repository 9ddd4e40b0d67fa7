//! A model whose layers are given no handle.

use debugcaps::gpu::{self, Network, Tensor, Verdict};

fn layer(kind: &str, name: &str, x: f32, work: impl FnOnce() -> f32) -> f32 {
    let layer = gpu::layer(kind, name, [Tensor::new(&[x], &[1])]);
    let y = work();
    layer.finish([Tensor::new(&[y], &[1])]);
    y
}

pub(crate) fn block(name: &str, x: f32, divisor: f32) -> f32 {
    layer("Block", name, x, || layer("Div", &format!("{name}.norm"), x, || x / divisor))
}

/// The second block divides by `divisor`. The third runs on another thread.
pub(crate) fn run(divisor: f32) {
    let network = Network::new("ambient");
    let (_, verdict) = gpu::check(|| {
        let step = network.step();
        let x = step.run(|| block("second", block("first", 2.0, 1.0), divisor));
        println!("past the second block");
        std::thread::scope(|scope| scope.spawn(|| step.run(|| block("third", x, 1.0))).join())
    });
    match verdict {
        Verdict::Bad(found) => {
            found.iter().for_each(|it| println!("{} {} {}", it.layer, it.is_producer, it.infinite));
        }
        verdict => println!("{verdict:?}"),
    }
}
