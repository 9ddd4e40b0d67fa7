//! What a host costs a real model, for the hosts' benchmarks.

use std::time::Instant;

/// Has `infer` run without us and with us in turns, so that both meet the same load, and prints the
/// medians. `infer` is told whether it is our turn.
pub fn print_cost(setting: &str, pairs: usize, mut infer: impl FnMut(bool)) {
    let (mut plain, mut ratios) = (Vec::new(), Vec::new());
    for pair in 0..pairs {
        let mut seconds = [0.0; 2];
        for side in [pair % 2, 1 - pair % 2] {
            let start = Instant::now();
            infer(side == 1);
            seconds[side] = start.elapsed().as_secs_f64();
        }
        plain.push(seconds[0]);
        ratios.push(seconds[1] / seconds[0]);
    }
    let [plain, ratio] = [plain, ratios].map(|mut values| {
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    });
    println!("{setting}: {:.2}% slower than {:.1} ms", (ratio - 1.0) * 100.0, plain * 1e3);
}
