//! The time and memory of comparing two folders of tensors, beside NumPy computing the same figures.

use harness::{Results, build_tool, pip, print_at_least, print_at_most};
use std::process::Command;

const SAVE: &str = "
import numpy, os, sys
folder, count, length, kind = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4]
random = numpy.random.default_rng(1)
for side in 'ab': os.mkdir(f'{folder}/{side}')
for layer in range(count):
    a = random.standard_normal(length, numpy.float32)
    numpy.save(f'{folder}/a/{layer}.npy', a)
    numpy.save(f'{folder}/b/{layer}.npy', (a * numpy.float32(1 + 1e-6)).astype(kind))";
const NUMPY: &str = "
import numpy, os, sys
for name in os.listdir(sys.argv[1]):
    a, b = (numpy.load(f'{side}/{name}').astype(numpy.float32, copy=False) for side in sys.argv[1:])
    error = abs(a - b)
    outside = numpy.count_nonzero(error > 1e-5 + 1e-3 * numpy.maximum(abs(a), abs(b)))
    worst, norms = error.argmax(), [numpy.linalg.norm(it) for it in (a, b, error)]
    cosine, relative = a @ b / norms[0] / norms[1], norms[2] / norms[0]";

pub(crate) fn measure() {
    let (tool, numpy) = (build_tool(), pip("numpy", &["numpy"]));
    let python = |script| {
        let mut command = Command::new("python3");
        command.env("PYTHONPATH", &numpy).args(["-c", script]);
        command
    };
    for (count, length, kind) in
        [(128, 1 << 20, "float32"), (128, 1 << 20, "float16"), (2, 1 << 26, "float32")]
    {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let mut save = python(SAVE);
        save.arg(folder.path()).args([count, length].map(|it: u64| it.to_string())).arg(kind);
        assert!(save.status().expect("Python starts").success());
        let (mut ours, mut peer, sides) =
            (Command::new(&tool), python(NUMPY), ["a", "b"].map(|it| folder.path().join(it)));
        ours.arg("diff").args(&sides);
        peer.args(&sides);
        let results = Results::measure(5, &mut [("diff".into(), ours), ("NumPy".into(), peer)]);
        println!("\n{count} tensors of {length} values, float32 against {kind}");
        for name in ["diff", "NumPy"] {
            let [wall, cpu, peak] =
                ["wall_ms", "cpu_ms", "peak_mb"].map(|it| results.median(name, it));
            println!("  {name:<6} {wall:>6.0} ms {cpu:>6.0} ms of CPU {peak:>6.0} MB");
        }
        print_at_least(
            "NumPy's wall time over diff's",
            results.median("NumPy", "wall_ms") / results.median("diff", "wall_ms"),
            5.0,
        );
        print_at_most("diff's memory, MB", results.median("diff", "peak_mb"), 32.0);
    }
}
