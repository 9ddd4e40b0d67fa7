//! What a range costs a C program under `debugcaps run`, through NVIDIA's own NVTX header.
//! `bench-collector [ROUNDS]` needs a C compiler, pip to fetch that header, and OpenCL's
//! headers and a driver.

use harness::{Results, build_tool, print_at_most};
use std::path::Path;
use std::process::Command;
use test_support::{Sandbox, build, interop};

const FLOOR: &str = "two counter reads";
const NVTX: [&str; 5] = [
    "nvtx, C string",
    "nvtx, registered string",
    "nvtx, payload and color",
    "nvtx, named category",
    "nvtx, start and end",
];

fn main() {
    let rounds = std::env::args().nth(1).map_or(9, |it| it.parse().expect("ROUNDS is a number"));
    let (tool, folder) = (build_tool(), Sandbox::new());
    let include = interop::nvtx_include();
    let program = folder.path("ranges");
    build::compile_c("bench/collector/ranges.c", &program, &["-O2", &include, "-ldl"]);

    let names = [&[FLOOR][..], &NVTX, &["roctx"]].concat();
    let subject = |name: &&str| {
        let mut command = Command::new(&tool);
        command
            .args(["run", "--collect", "nvtx,roctx", "-o", "/dev/null", "--"])
            .arg(&program)
            .arg(name);
        (name.to_string(), command)
    };
    let results = Results::measure(rounds, &mut names.iter().map(subject).collect::<Vec<_>>());
    let nanos = |name| results.median(name, "ns");

    println!("Medians of {rounds} runs: the calling thread's CPU time, over a million ranges.\n");
    println!("{:<26} {:>9} {:>8}", "", "ns/range", "x floor");
    for name in names {
        println!("{name:<26} {:>9.1} {:>8.2}", nanos(name), nanos(name) / nanos(FLOOR));
    }
    println!();
    for name in &NVTX[..2] {
        print_at_most(&format!("{name} / the floor"), nanos(name) / nanos(FLOOR), 2.5);
    }
    enqueues(&tool, &folder.path("enqueues"), rounds);
    children(&tool, &program);
}

fn enqueues(tool: &Path, program: &Path, rounds: usize) {
    build::compile_c("bench/collector/enqueues.c", program, &["-O2", "-l:libOpenCL.so.1"]);
    let [plain, mut profiled, mut ours] = [program, program, tool].map(Command::new);
    profiled.arg("profiled");
    ours.args(["run", "--collect", "opencl", "-o", "/dev/null", "--"]).arg(program);
    let names = ["plain", "profiled by the program", "under run"];
    let mut subjects: Vec<_> =
        names.map(String::from).into_iter().zip([plain, profiled, ours]).collect();
    let results = Results::measure(rounds, &mut subjects);
    let nanos = names.map(|name| results.median(name, "ns"));
    println!("\nAn OpenCL enqueue, in ns: {names:?} {nanos:.0?}");
    print_at_most(
        "what the collector adds to the driver's own profiling, ns",
        nanos[2] - nanos[1],
        1000.0,
    );
}

/// A shell starts children one after another, and each records one range.
fn children(tool: &Path, program: &Path) {
    let subject = |count: u32| {
        let script = format!(r#"for child in $(seq {count}); do "$0" once; done"#);
        let mut command = Command::new(tool);
        command.args(["run", "-o", "t.json", "--", "sh", "-c", &script]).arg(program);
        (count.to_string(), command)
    };
    let results = Results::measure(3, &mut [1000, 10_000].map(subject));
    let [few, many] = ["1000", "10000"].map(|count| results.median(count, "wall_ms") / 1e3);
    println!("\n1,000 children take {few:.1} s, and 10,000 take {many:.1} s.");
    print_at_most("ten times the children / the time", many / few, 12.0);
}
