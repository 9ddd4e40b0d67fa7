//! Checks what a library's maintainer inherits: on her oldest compiler, and for her other targets.
//!
//! It needs micromamba, Node, qemu-user and a C compiler for AArch64.

use crate::cargo::{Run, cargo_at, root};
use crate::conda;
use anyhow::{Result, ensure};
use clap::ValueEnum;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

const OLDEST_RUST: &str = "1.85.1";
const WASM: &str = "wasm32-unknown-unknown";
const ARM: &str = "aarch64-unknown-linux-gnu";
const ONLY_CHECKED: [&str; 2] = ["aarch64-apple-darwin", "x86_64-pc-windows-msvc"];
/// The packages whose tests are the library's own.
const TESTED: &str = "-p debugcaps-core -p debugcaps-trace -p debugcaps-gpu -p debugcaps-l0 \
    -p debugcaps-snippets -p debugcaps-sparselt -p debugcaps-tuning -p test-recorder -p test-gpu";

#[derive(clap::Args)]
pub(crate) struct Platforms {
    /// Run only these checks
    only: Vec<Check>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Check {
    /// The libraries compile for Linux, macOS, Windows and WebAssembly with no warning
    Compile,
    /// A new crate records, with the newest and with the oldest dependencies that we allow
    Versions,
    /// A WebAssembly module runs in Node
    Wasm,
    /// The libraries' tests pass for AArch64, under qemu-user
    Aarch64,
    /// The GitHub workflow passes actionlint
    Workflow,
}

impl Platforms {
    pub(crate) fn run(&self) -> Result<()> {
        let tools = Tools::install()?;
        for check in if self.only.is_empty() { Check::value_variants() } else { &self.only } {
            match check {
                Check::Compile => compile(&tools),
                Check::Versions => versions(&tools),
                Check::Wasm => wasm(&tools),
                Check::Aarch64 => aarch64(&tools),
                Check::Workflow => tools.command("actionlint").current_dir(root()).run(),
            }?;
        }
        Ok(())
    }
}

/// conda-forge's old Rust and actionlint, under `target/`.
struct Tools(PathBuf);

impl Tools {
    fn install() -> Result<Self> {
        let host = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
        // Without dependencies, which are a second C compiler.
        let mut packages = format!("--no-deps actionlint=1.7 rust={OLDEST_RUST}");
        for target in [&host, WASM, ARM].into_iter().chain(ONLY_CHECKED) {
            packages += &format!(" rust-std-{target}={OLDEST_RUST}");
        }
        Ok(Self(conda::install(&format!("rust-{OLDEST_RUST}"), &packages)?.join("bin")))
    }

    fn command(&self, name: &str) -> Command {
        Command::new(self.0.join(name))
    }

    fn cargo(&self, arguments: &str) -> Command {
        let mut command = cargo_at(&self.0.join("cargo"), arguments);
        command
            .env("RUSTC", self.0.join("rustc"))
            .env("RUSTDOC", self.0.join("rustdoc"))
            .env("RUSTFLAGS", "--deny warnings")
            .env("CARGO_TARGET_DIR", output())
            .env("CARGO_PROFILE_DEV_DEBUG", "false");
        command
    }
}

fn output() -> PathBuf {
    root().join("target/oldest")
}

fn compile(tools: &Tools) -> Result<()> {
    let others = ONLY_CHECKED.into_iter().chain([WASM]).map(|target| format!("--target {target}"));
    for target in [String::new()].into_iter().chain(others) {
        for features in ["", "--features full"] {
            tools.cargo(&format!("check --quiet --package debugcaps {features} {target}")).run()?;
        }
    }
    Ok(())
}

/// The crate is outside the workspace, so that no other member's needs raise a version.
fn versions(tools: &Tools) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (manifest, trace) = (folder.path().join("Cargo.toml"), folder.path().join("trace.json"));
    let facade = root().join("crates/debugcaps");
    let program = root().join("tests/consumers/alone/src/main.rs");
    let text = format!(
        r#"package = {{ name = "stranger", edition = "2024", rust-version = "1.85" }}
bin = [{{ name = "stranger", path = {program:?} }}]
features.marker = ["debugcaps/full"]
dependencies = {{ debugcaps.path = {facade:?}, inventory = "0.3.29" }}
"#
    );
    fs::write(&manifest, text)?;
    for choice in ["", "-Z minimal-versions"] {
        let mut resolve = tools.cargo(&format!("generate-lockfile --quiet {choice}"));
        resolve.current_dir(&folder).env("RUSTC_BOOTSTRAP", "1").run()?;
        // `sharded-slab` allows a `lazy_static` that it does not build with. That bound is not ours.
        tools.cargo("update --quiet lazy_static").current_dir(&folder).run()?;
        let mut run = tools.cargo("run --quiet --locked --features marker");
        run.current_dir(&folder)
            .env("MYLIB_ENABLE_MARKER", "1")
            .env("DEBUGCAPS_TRACE", &trace)
            .run()?;
        ensure!(fs::read_to_string(&trace)?.contains(r#""name":"relu""#), "the trace has no slice");
        fs::remove_file(&trace)?;
    }
    Ok(())
}

fn wasm(tools: &Tools) -> Result<()> {
    let consumers = root().join("tests/consumers");
    for features in ["", "--features debug"] {
        let build = format!("build --quiet --package wasm --target {WASM} {features}");
        tools.cargo(&build).current_dir(&consumers).run()?;
        let module = output().join(WASM).join("debug/wasm.wasm");
        let said = Command::new("node").arg(consumers.join("wasm/run.cjs")).arg(module).read()?;
        ensure!(said.trim() == r#"{"imports":[],"results":[64,64]}"#, "the module gave {said}");
    }
    Ok(())
}

fn aarch64(tools: &Tools) -> Result<()> {
    let (compiler, emulator) = ("aarch64-linux-gnu-gcc", "qemu-aarch64");
    let variable = |name| format!("CARGO_TARGET_{}_{name}", ARM.to_uppercase().replace('-', "_"));
    tools
        .cargo(&format!("test --quiet --no-fail-fast --all-features --target {ARM} {TESTED}"))
        .args(["--", "--skip=interop::", "--skip=builds::", "--skip=native::"])
        .envs([(variable("LINKER"), compiler), (variable("RUNNER"), emulator)])
        .envs([("TEST_CC", compiler), ("TEST_EMULATOR", emulator)])
        // The emulator takes longer over plain code than the compiler does to improve it.
        .env("CARGO_PROFILE_DEV_OPT_LEVEL", "1")
        .env("QEMU_LD_PREFIX", "/usr/aarch64-linux-gnu")
        .run()
}
