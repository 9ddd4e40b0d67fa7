//! The project's commands. `cargo xtask --help` lists them.

mod cargo;
mod codegen;
mod dist;
mod features;
mod fuzz;
mod platforms;

use anyhow::Result;
use cargo::{Run, cargo};
use clap::Parser;

/// Cargo workspaces apart from the main one.
const OTHER_WORKSPACES: [&str; 3] = ["bench", "tests/consumers", "tests/fuzz"];

/// Packages that depend on a large third-party library.
const LONG_BUILDS: [&str; 8] = [
    "debugcaps-cranelift",
    "debugcaps-opencl",
    "debugcaps-ort",
    "debugcaps-tract",
    "debugcaps-wgpu",
    "level-zero-client",
    "test-project",
    "test-races",
];

/// Hosts whose tests take many minutes to build, and so run on request. They are checked apart from
/// the workspace, so that their dependencies are compiled with one set of features.
const CANDLE: &str = "--package debugcaps-candle --all-features";
const CUBECL: &str = "--package debugcaps-cubecl --all-features";
const THE_REST: &str =
    "--workspace --all-features --exclude debugcaps-candle --exclude debugcaps-cubecl";

/// Builds, tests and measures debugcaps.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build the library and the demo, with the flags of hipSPARSELt's install.sh
    Build {
        /// Compile in the markers of hipSPARSELt's calls (feature sparselt-marker)
        #[arg(long)]
        enable_hipsparselt_marker: bool,
        /// Compile in the markers of Tensile's kernels too (feature tensile-marker)
        #[arg(long)]
        enable_tensile_marker: bool,
        /// Make a debug build, not a release one
        #[arg(short = 'g', long)]
        debug: bool,
    },
    /// Run the tests that need only Rust and a C compiler
    Test {
        /// Also those with long builds: the hosts', the manual's, and those that run Cargo
        #[arg(long)]
        all: bool,
        /// Only tests whose names contain this
        filter: Option<String>,
    },
    /// Install real third-party programs under target/, and test against them
    Interop {
        /// Run the cases with large downloads or builds, and no others
        #[arg(long)]
        on_request: bool,
    },
    /// Check each crate with no feature, each feature alone, and all
    Features,
    /// Check the libraries on Rust 1.85, with their oldest dependencies, and for other targets
    Platforms(platforms::Platforms),
    /// Generate the decoder of Level Zero's arguments from its installed header
    Codegen(codegen::Codegen),
    /// Run rustfmt, clippy and rustdoc on all code, with warnings denied
    Lint,
    /// Install from the packages and from git, outside the checkout, and record with each
    DistCheck,
    /// Fuzz the readers of journals, of switches and of every format of trace
    Fuzz(fuzz::Fuzz),
    /// Run a benchmark, which prints medians and ratios to its peers
    Bench {
        /// A folder of bench/
        #[arg(default_value = "recorder")]
        name: String,
        /// Passed to the benchmark
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Build { enable_hipsparselt_marker, enable_tensile_marker, debug } => cargo("build")
            .args(enable_hipsparselt_marker.then_some("--features=sparselt-marker"))
            .args(enable_tensile_marker.then_some("--features=tensile-marker"))
            .args((!debug).then_some("--release"))
            .run(),
        Task::Test { all, filter } => test(all, filter),
        Task::Interop { on_request } => interop(on_request),
        Task::Features => features::check(),
        Task::Platforms(platforms) => platforms.run(),
        Task::Codegen(codegen) => codegen.run(),
        Task::Lint => lint(),
        Task::DistCheck => dist::check(),
        Task::Fuzz(fuzz) => fuzz.run(),
        Task::Bench { name, arguments } => bench(&name, &arguments),
    }
}

fn test(all: bool, filter: Option<String>) -> Result<()> {
    let mut command = cargo(&format!("test {THE_REST} --no-fail-fast"));
    if all {
        command.arg("--");
    } else {
        command.args(LONG_BUILDS.map(|package| format!("--exclude={package}")));
        command.args(["--", "--skip=builds::"]);
    }
    command.arg("--skip=interop::").args(filter).run()
}

fn interop(on_request: bool) -> Result<()> {
    // Some of these tests run examples, which `--tests` does not build.
    cargo(&format!("test {THE_REST} --no-run")).run()?;
    let mut tests = cargo(&format!("test {THE_REST} --no-fail-fast --tests --"));
    if !on_request {
        return tests.args(["interop::", "--skip", "interop::on_request"]).run();
    }
    tests.arg("interop::on_request").run()?;
    cargo(&format!("test {CANDLE}")).run()?;
    cargo(&format!("test {CUBECL}")).run()?;
    cargo(&format!("clippy {CUBECL} --all-targets -- --deny warnings")).run()
}

fn bench(name: &str, arguments: &[String]) -> Result<()> {
    // Tuning's checks are also measured compiled out.
    let builds: &[_] = if name == "tuning" { &["", "--no-default-features"] } else { &[""] };
    builds.iter().try_for_each(|features| {
        let package = format!("--manifest-path bench/Cargo.toml --package bench-{name}");
        cargo(&format!("run --release {package} {features} --")).args(arguments).run()
    })
}

fn lint() -> Result<()> {
    cargo("fmt --all --check").run()?;
    for (packages, targets) in
        [(THE_REST, "--all-targets"), (CANDLE, "--all-targets"), (CUBECL, "--lib")]
    {
        cargo(&format!("clippy {packages} {targets} -- --deny warnings")).run()?;
        cargo(&format!("doc --no-deps {packages} --lib"))
            .env("RUSTDOCFLAGS", "--deny warnings")
            .run()?;
    }
    OTHER_WORKSPACES.into_iter().try_for_each(|workspace| {
        let manifest = format!("--manifest-path {workspace}/Cargo.toml");
        cargo(&format!("fmt --all --check {manifest}")).run()?;
        // The main folder, where most of their dependencies have been checked already.
        cargo(&format!("clippy --all-targets --target-dir target {manifest} -- --deny warnings"))
            .run()
    })
}
