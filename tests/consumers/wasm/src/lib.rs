//! A WebAssembly module that uses every part of debugcaps. A panic there is a trap.
#![deny(warnings)]

use debugcaps::gpu::{Network, Tensor};
use debugcaps::snippets::{Ir, Subgraph};
use debugcaps::tuning::{check, Checks, Constraints, Search, Stage, Verdict};
use std::fmt;
use std::time::Duration;

debugcaps::switch! {
    static CACHED: u32 = env("MYLIB_CACHED"), feature("debug"), default(64);
    /// With the feature, its call sites really run.
    static ALWAYS: bool = env("MYLIB_ALWAYS"), feature("debug"), default(true);
}

debugcaps::channel! {
    static TILES = name("tiles"), feature("debug");
}

/// Returns the default of a switch.
#[no_mangle]
pub extern "C" fn run() -> u32 {
    debugcaps::init();
    debugcaps::record_panics();
    debugcaps::metadata("model", "tiny");
    assert!(debugcaps::capture("a.json").set("MYLIB_ALWAYS", "1").start().is_err());
    assert_eq!(library::marked(3, 4, "gemm"), library::plain(3, 4, "gemm"));
    assert_eq!((library::MARKERS.get(), ALWAYS.is_on()), (false, cfg!(feature = "debug")));
    events();
    backends();
    CACHED.get()
}

fn events() {
    let launch = debugcaps::range!(ALWAYS, "launch {n}", shape = ?[2, 3]);
    launch.record_fmt("tile", format_args!("{}", 64));
    debugcaps::async_range!(ALWAYS, "request").follow(launch.link());
    debugcaps::mark!(ALWAYS, "miss");
    debugcaps::counter!(ALWAYS, "bytes", 1);
    debugcaps::debug!(TILES, "tile");
    let when = debugcaps::DeviceClock::new(1.0).to_host(5..25);
    debugcaps::device_range!(ALWAYS, "gemm").launched_by(launch.link()).finish("GPU", when);
}

struct Program(u32);

impl Ir for Program {
    fn print(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        write!(out, "{}", self.0)
    }
}

impl Constraints<u32> for Program {
    fn check(&self, tile: &u32, checks: &mut impl Checks) -> Verdict {
        check!(checks, "fits", *tile <= self.0)
    }
}

fn backends() {
    debugcaps::gpu::init();
    let (network, tensor) = (Network::new("tiny"), Tensor::new(&[f32::NAN], &[1]));
    network.step().layer("Relu", "act", [tensor]).finish([tensor]);

    debugcaps::snippets::init();
    let mut program = Program(1);
    Subgraph::new("main").optional("Double", &mut program, |program| program.0 *= 2);
    assert_eq!(program.0, 2);

    for search in [Search::new("gemm"), Search::recorded("gemm")] {
        assert!(search.admit(&program, &3).is_none() && program.explain(&3).is_err());
        let mut trial = search.admit(&program, &1).unwrap();
        trial.attempt(Stage::Compile, || Ok::<_, String>(())).unwrap();
        trial.timed(Duration::from_millis(1));
        assert!(!search.finish().to_string().is_empty());
    }

    debugcaps::sparselt::init();
    let _call = debugcaps::sparselt::call!(Matmul, m = 1);
    debugcaps::l0::init();
    // SAFETY: the module has one thread.
    unsafe { debugcaps::l0::apply_to_this_process() };
}
