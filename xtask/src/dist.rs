//! Installs debugcaps as its users do, outside the checkout: by Cargo from its packages and from git,
//! and by pip from a clone.

use crate::cargo::{Run, cargo, root};
use crate::python::Environment;
use crate::workspace::hosts;
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Marks one range through roctx, which only the collector provides here.
const ROCTX_CLIENT: &str = r#"
int roctxRangePushA(const char *) __attribute__((weak));
int roctxRangePop(void) __attribute__((weak));
int main(void) { return !roctxRangePushA || roctxRangePushA("from C") < 0 || roctxRangePop() < 0; }
"#;

/// Where Cargo gets debugcaps from.
enum Source {
    /// The unpacked `.crate` files in this folder, in place of the registry's.
    Packages(PathBuf),
    Git(String),
}

pub(crate) fn check() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let unpacked = scratch.path().join("unpacked");
    unpack(&unpacked)?;
    hosts_compile(&unpacked)?;
    let packages = Source::Packages(unpacked);
    let git = Source::Git(format!("file://{}", root().display()));
    for (name, source) in [("packages", &packages), ("git", &git)] {
        let folder = scratch.path().join(name);
        fs::create_dir(&folder)?;
        new_crate_records(source, &folder).with_context(|| format!("a new crate, from {name}"))?;
        demo_records(source, &folder).with_context(|| format!("the demo, from {name}"))?;
    }
    packages.install("debugcaps-cli", "", scratch.path())?;
    collects_from_c(
        &scratch.path().join("bin/debugcaps"),
        &mut Command::new("cc"),
        scratch.path(),
    )?;
    pip_installs_a_clone(scratch.path()).context("the tool, by pip")?;
    println!("A new crate, the demo and the tool all record, by Cargo and by pip.");
    Ok(())
}

fn pip_installs_a_clone(folder: &Path) -> Result<()> {
    let clone = folder.join("clone");
    Command::new("git").args(["clone", "--quiet"]).arg(root()).arg(&clone).run()?;
    let user = Environment::create(&folder.join("venv"))?;
    let mut pip = user.install();
    pip.arg(&clone).env("MATURIN_PEP517_ARGS", "--profile dev");
    with_kept_output(&mut pip).run()?;
    fs::remove_dir_all(clone)?;
    user.collects_nvtx()
}

/// So that dependencies are built once.
fn with_kept_output(command: &mut Command) -> &mut Command {
    command
        .env("CARGO_TARGET_DIR", root().join("target/nested"))
        .env("CARGO_PROFILE_DEV_DEBUG", "false")
}

/// Packages the workspace. They are built by what follows, so Cargo need not build each alone.
fn unpack(folder: &Path) -> Result<()> {
    let packages = root().join("target/package");
    let _ = fs::remove_dir_all(&packages);
    cargo("package --workspace --no-verify --allow-dirty --quiet --target-dir target").run()?;
    fs::create_dir(folder)?;
    let mut patches = String::from("[patch.crates-io]\n");
    for entry in fs::read_dir(packages)? {
        let archive = entry?.path();
        let file_name = archive.file_name().unwrap_or_default().to_string_lossy();
        let Some(stem) = file_name.strip_suffix(".crate") else { continue };
        let (name, _version) = stem.rsplit_once('-').context("a package has no version")?;
        Command::new("tar").arg("-xzmf").arg(&archive).current_dir(folder).read()?;
        fs::rename(folder.join(stem), folder.join(name))?;
        patches += &format!("{name}.path = {:?}\n", folder.join(name));
    }
    Ok(fs::write(folder.join("patches.toml"), patches)?)
}

/// Nothing that is installed depends on the host crates, so their packages are checked here.
fn hosts_compile(unpacked: &Path) -> Result<()> {
    for package in hosts()? {
        for features in ["--no-default-features", "--all-features"] {
            // The main folder, where many of their dependencies have been checked already.
            cargo(&format!("check --quiet {features} --target-dir target --manifest-path"))
                .arg(unpacked.join(&package).join("Cargo.toml"))
                .arg("--config")
                .arg(unpacked.join("patches.toml"))
                .run()?;
        }
    }
    Ok(())
}

impl Source {
    /// Cargo in `folder`.
    fn cargo(&self, arguments: &str, folder: &Path) -> Command {
        let mut command = cargo(arguments);
        with_kept_output(&mut command).current_dir(folder);
        if let Self::Packages(unpacked) = self {
            command.arg("--config").arg(unpacked.join("patches.toml"));
        }
        command
    }

    fn install(&self, package: &str, features: &str, folder: &Path) -> Result<()> {
        let mut command = self.cargo("install --quiet --debug --root .", folder);
        match self {
            Self::Packages(unpacked) => command.arg("--path").arg(unpacked.join(package)),
            Self::Git(url) => command.args(["--git", url, package]),
        };
        command.args(["--features", features]).run()
    }
}

/// The crate is the README's own example.
fn new_crate_records(source: &Source, folder: &Path) -> Result<()> {
    let readme = fs::read_to_string(root().join("README.md"))?;
    let block = |language: &str| {
        readme
            .split("```")
            .find_map(|block| block.strip_prefix(language))
            .with_context(|| format!("no {language} in the README"))
    };
    let origin = match source {
        Source::Packages(_) => "version = \"0.1\"".into(),
        Source::Git(url) => format!("git = {url:?}"),
    };
    let tables = block("toml")?.replace("path = \"<this checkout>/crates/debugcaps\"", &origin);
    let manifest = format!("[package]\nname = \"stranger\"\nedition = \"2024\"\n{tables}");
    let stranger = folder.join("stranger");
    fs::create_dir_all(stranger.join("src"))?;
    fs::write(stranger.join("Cargo.toml"), manifest)?;
    fs::write(
        stranger.join("src/main.rs"),
        format!("{}\nfn main() {{ matmul(2, 3, \"gemm\"); }}\n", block("rust")?),
    )?;
    let mut run = source.cargo("run --quiet --features marker", &stranger);
    expect_slice(run.env("MYLIB_ENABLE_MARKER", "1"), folder, "matmul")
}

fn demo_records(source: &Source, folder: &Path) -> Result<()> {
    source.install("debugcaps-demo", "tensile-marker", folder)?;
    let mut demo = Command::new(folder.join("bin/sparse-matmul"));
    expect_slice(
        demo.envs([("HIPSPARSELT_ENABLE_MARKER", "1"), ("TENSILE_ENABLE_MARKER", "1")]),
        folder,
        "hipsparseLtMatmul",
    )
}

/// Checks an installed `tool` against a program that `compiler` makes.
pub(crate) fn collects_from_c(tool: &Path, compiler: &mut Command, folder: &Path) -> Result<()> {
    fs::write(folder.join("client.c"), ROCTX_CLIENT)?;
    compiler.args(["-fPIC", "client.c", "-o", "client"]).current_dir(folder).run()?;
    let mut tool = Command::new(tool);
    expect_slice(
        tool.args(["run", "--collect", "roctx", "-o", "trace.json", "--", "./client"])
            .current_dir(folder),
        folder,
        "from C",
    )
}

/// Runs `command`, which must leave `trace.json` in `folder` with a slice of that name.
fn expect_slice(command: &mut Command, folder: &Path, name: &str) -> Result<()> {
    let path = folder.join("trace.json");
    command.env("DEBUGCAPS_TRACE", &path).run()?;
    let trace: Value = serde_json::from_slice(&fs::read(&path)?)?;
    let mut events = trace["traceEvents"].as_array().into_iter().flatten();
    ensure!(
        events.any(|event| event["ph"] == "X" && event["name"] == name),
        "the trace has no slice {name:?}"
    );
    Ok(fs::remove_file(path)?)
}
