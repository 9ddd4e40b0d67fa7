//! Builds what a release offers: the tool's wheel, and the same two files as a plain archive.
//!
//! Clusters have old systems, so both are linked against glibc 2.28, which conda-forge has with a
//! compiler for it. That glibc then runs the tool, and a program that the collector is loaded into.

use crate::cargo::{Run, root};
use crate::python::Environment;
use crate::{conda, dist};
use anyhow::{Context, Result, ensure};
use std::env::consts::ARCH;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const GLIBC: &str = "2.28";
const FILES: [&str; 2] = ["debugcaps", "debugcaps-collector"];

pub(crate) fn build() -> Result<()> {
    let (scratch, output) = (tempfile::tempdir()?, root().join("target/wheels"));
    let _ = fs::remove_dir_all(&output);
    let system = OldSystem::install()?;
    let builder = Environment::create(&scratch.path().join("builder"))?;
    builder.install().args(["maturin", "auditwheel"]).run()?;
    let policy = format!("manylinux_{}", GLIBC.replace('.', "_"));
    Command::new(builder.program("maturin"))
        .args(["build", "--release", "--locked", "--compatibility", &policy, "--out"])
        .arg(&output)
        .current_dir(root())
        .env("CARGO_TARGET_DIR", root().join("target/old-glibc"))
        .env("CC", system.compiler())
        .env(
            format!("CARGO_TARGET_{}_UNKNOWN_LINUX_GNU_LINKER", ARCH.to_uppercase()),
            system.compiler(),
        )
        .run()?;
    let wheel = output.read_dir()?.next().context("maturin made no wheel")??.path();

    let audit = Command::new(builder.program("auditwheel")).arg("show").arg(&wheel).read()?;
    println!("{audit}");
    let minor =
        audit.split("manylinux_2_").nth(2).and_then(|tag| tag.split('_').next()?.parse().ok());
    ensure!(minor.is_some_and(|minor: u32| minor <= 28), "the wheel needs more than glibc {GLIBC}");

    let user = Environment::create(&scratch.path().join("user"))?;
    user.install().arg(&wheel).run()?;
    user.collects_nvtx()?;
    let tool = user.program(FILES[0]);
    system.runs(&tool, scratch.path())?;

    let archive = format!("debugcaps-{}-{ARCH}-linux.tar.gz", env!("CARGO_PKG_VERSION"));
    let mut tar = Command::new("tar");
    tar.arg("-czf").arg(output.join(archive)).arg("-C").arg(tool.with_file_name("")).args(FILES);
    tar.arg("-C").arg(root()).args(["LICENSE-APACHE", "LICENSE-MIT"]).run()?;
    println!("The wheel and the archive are in {}.", output.display());
    Ok(())
}

struct OldSystem(PathBuf);

impl OldSystem {
    fn install() -> Result<Self> {
        let platform = if ARCH == "x86_64" { "linux-64".into() } else { format!("linux-{ARCH}") };
        let packages = format!("gcc_impl_{platform} sysroot_{platform}={GLIBC}");
        Ok(Self(conda::install(&format!("glibc-{GLIBC}"), &packages)?))
    }

    fn compiler(&self) -> PathBuf {
        self.0.join(format!("bin/{ARCH}-conda-linux-gnu-gcc"))
    }

    /// Both the tool and its program get the old loader and libraries.
    fn runs(&self, tool: &Path, folder: &Path) -> Result<()> {
        let libraries = self.0.join(format!("{ARCH}-conda-linux-gnu/sysroot/lib64"));
        let loader = libraries.join(format!("ld-{GLIBC}.so"));
        let search = std::env::join_paths([&libraries, &self.0.join("lib")])?;
        let (dynamic_linker, rpath) = (loader.display(), search.display());
        let flags =
            format!("-Wl,--dynamic-linker={dynamic_linker},--disable-new-dtags,-rpath={rpath}");
        dist::collects_from_c(tool, Command::new(self.compiler()).arg(flags), folder)?;
        Command::new(&loader).arg("--library-path").arg(&search).arg(tool).arg("--version").run()
    }
}
