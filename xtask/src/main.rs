//! The project's commands. `cargo xtask --help` lists them.

mod cargo;
mod codegen;
mod conda;
mod dist;
mod features;
mod fuzz;
mod gpu_check;
mod javascript;
mod lint;
mod platforms;
mod python;
mod tests;
mod wheel;
mod workspace;

use anyhow::Result;
use cargo::{Run, cargo};
use clap::Parser;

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
    Test(tests::Test),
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
    /// Generate the decoder of Level Zero's arguments from its header
    Codegen(codegen::Codegen),
    /// Run rustfmt, clippy and rustdoc on all code, with warnings denied
    Lint,
    /// Install by Cargo and by pip, outside the checkout, and record with each
    DistCheck,
    /// Build the wheel and the archive for release, and try them on glibc 2.28
    Wheel,
    /// Build a folder that checks `run --collect cuda` on a GPU, and run it here
    GpuCheck,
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
        Task::Test(test) => test.run(),
        Task::Interop { on_request } => tests::interop(on_request),
        Task::Features => features::check(),
        Task::Platforms(platforms) => platforms.run(),
        Task::Codegen(codegen) => codegen.run(),
        Task::Lint => lint::check(),
        Task::DistCheck => dist::check(),
        Task::Wheel => wheel::build(),
        Task::GpuCheck => gpu_check::build_and_run(),
        Task::Fuzz(fuzz) => fuzz.run(),
        Task::Bench { name, arguments } => bench(&name, &arguments),
    }
}

fn bench(name: &str, arguments: &[String]) -> Result<()> {
    // Tuning's checks are also measured compiled out.
    let builds: &[_] = if name == "tuning" { &["", "--no-default-features"] } else { &[""] };
    builds.iter().try_for_each(|features| {
        let package = format!("--manifest-path bench/Cargo.toml --package bench-{name}");
        cargo(&format!("run --release {package} {features} --")).args(arguments).run()
    })
}
