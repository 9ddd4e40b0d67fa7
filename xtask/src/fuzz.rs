//! libFuzzer on the readers of what users and crashed programs leave, with the stable compiler.

use crate::cargo::{Run, cargo, root};
use anyhow::{Context, Result, ensure};
use std::process::Command;

/// A program of `tests/fuzz`, and the folder of inputs that it starts from.
const TARGETS: [(&str, &str); 5] = [
    ("journal", "crates/trace/tests/journal/samples"),
    ("passes", "crates/cli/tests/samples/passes"),
    ("switches", "tests/fuzz/switches"),
    ("tensors", "crates/cli/tests/samples/tensors-1"),
    ("traces", "crates/cli/tests/samples/readers"),
];

const COVERAGE: &str = "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares";

#[derive(clap::Args)]
pub(crate) struct Fuzz {
    /// Only this reader
    #[arg(value_parser = TARGETS.map(|(name, _)| name))]
    reader: Option<String>,
    /// How long to fuzz each
    #[arg(long, default_value_t = 60)]
    seconds: u32,
}

impl Fuzz {
    pub(crate) fn run(self) -> Result<()> {
        let version = Command::new("rustc").arg("-vV").read()?;
        let host = version.lines().find_map(|line| line.strip_prefix("host: "));
        let host = host.context("rustc does not name its host")?;
        ensure!(!host.contains("windows"), "fuzzing needs Linux or macOS");
        // With a target named, build scripts are compiled without the flags.
        cargo("build --release --manifest-path tests/fuzz/Cargo.toml --target-dir target/fuzz")
            .args(["--target", host])
            .env("RUSTFLAGS", COVERAGE)
            .run()?;
        let is_chosen = |name: &str| self.reader.as_deref().is_none_or(|reader| reader == name);
        for (name, seeds) in TARGETS.into_iter().filter(|(name, _)| is_chosen(name)) {
            let folder = root().join("target/fuzz");
            let corpus = folder.join("corpus").join(name);
            std::fs::create_dir_all(&corpus)?;
            Command::new(folder.join(host).join("release").join(name))
                .current_dir(&folder)
                .args([corpus, root().join(seeds)])
                .args(["-timeout=5", "-verbosity=0", "-print_final_stats=1"])
                .arg(format!("-max_total_time={}", self.seconds))
                .run()
                .with_context(|| format!("the input is in {}", folder.display()))?;
        }
        Ok(())
    }
}
