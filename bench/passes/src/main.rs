//! `report` on the logs of clang and mlir-opt, at 100 MB and 1 GB, beside `md5sum`.
//!
//! Each log is that of one real compile, repeated as a build repeats it. It needs `clang-22` and
//! `mlir-opt-22`, and 1.1 GB in the temporary folder.

use harness::{Results, build_tool, print_at_most};
use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};

const ROUNDS: usize = 3;
const SIZES: [usize; 2] = [100_000_000, 1_000_000_000];
const FUNCTIONS: usize = 40;

const MLIR_PASSES: &str = "--pass-pipeline=builtin.module(symbol-dce,func.func(canonicalize,\
    affine-loop-unroll{unroll-factor=8},cse,lower-affine,canonicalize,loop-invariant-code-motion),cse,\
    convert-scf-to-cf,convert-to-llvm,canonicalize,cse)";

fn main() {
    let tool = build_tool();
    let folder = tempfile::tempdir().expect("a temporary folder");
    std::fs::write(folder.path().join("a.c"), (0..FUNCTIONS).map(in_c).collect::<String>())
        .expect("a file");
    std::fs::write(folder.path().join("a.mlir"), (0..FUNCTIONS).map(in_mlir).collect::<String>())
        .expect("a file");
    let clang = |flag| vec!["clang-22", "-O2", "-c", "a.c", "-mllvm", flag];
    let compiles = [
        ("-print-changed", clang("-print-changed")),
        ("-print-after-all", clang("-print-after-all")),
        (
            "--mlir-print-ir-after-all",
            vec!["mlir-opt-22", "a.mlir", MLIR_PASSES, "--mlir-print-ir-after-all"],
        ),
    ];
    println!("Medians of {ROUNDS} runs.");
    for (name, words) in compiles {
        // In a file, since what this process holds would count in its children's peak memory.
        let one_compile = folder.path().join("one.log");
        let mut compile = Command::new(words[0]);
        compile.args(&words[1..]).current_dir(&folder);
        compile.stderr(File::create(&one_compile).expect("a file")).stdout(Stdio::null());
        let status =
            compile.status().unwrap_or_else(|error| panic!("cannot start {}: {error}", words[0]));
        assert!(status.success(), "{}", std::fs::read_to_string(&one_compile).unwrap_or_default());
        measure(name, &one_compile, &tool, folder.path());
    }
}

fn measure(name: &str, one_compile: &Path, tool: &Path, folder: &Path) {
    let [small, large] = SIZES.map(|size| {
        let log = folder.join(format!("{size}.log"));
        let mut file = File::create(&log).expect("a file");
        let length = one_compile.metadata().expect("a log").len() as usize;
        for _ in 0..size.div_ceil(length) {
            let mut part = File::open(one_compile).expect("a log");
            std::io::copy(&mut part, &mut file).expect("room for the log");
        }
        let mut report = Command::new(tool);
        report.arg("report").arg(&log);
        let mut md5sum = Command::new("md5sum");
        md5sum.arg(&log);
        let results = Results::measure(ROUNDS, &mut [("report".into(), report), ("md5sum".into(), md5sum)]);
        let [ours, theirs] = ["report", "md5sum"].map(|subject| results.median(subject, "cpu_ms"));
        let peak = results.median("report", "peak_mb");
        println!("{name:<26} {:>5} MB {ours:>6.0} ms of CPU, md5sum {theirs:>6.0} ms, {peak:>4.0} MB at most", size / 1_000_000);
        print_at_most("  CPU time over md5sum's", ours / theirs, 3.0);
        peak
    });
    print_at_most("  memory for ten times the log, over that for one", large / small, 2.0);
}

fn in_c(number: usize) -> String {
    format!(
        "float f{number}(float *a, const float *b, int n) {{
           float total = 0;
           for (int i = 0; i < n; i++)
             for (int j = 0; j < n; j++) a[i * n + j] += b[j] * {number} + (i & 1 ? b[i] : j);
           for (int i = 0; i < n; i++) total += a[i] > {number} ? a[i] : -b[i];
           return total;
         }}\n"
    )
}

fn in_mlir(number: usize) -> String {
    format!(
        "func.func @f{number}(%a: memref<64x64xf32>, %b: memref<64x64xf32>) {{
           affine.for %i = 0 to 64 {{
             affine.for %j = 0 to 64 {{
               %scale = arith.constant {number}.5 : f32
               %x = affine.load %b[%j, %i] : memref<64x64xf32>
               %y = arith.mulf %x, %scale : f32
               affine.store %y, %a[%i, %j] : memref<64x64xf32>
             }}
           }}
           return
         }}\n"
    )
}
