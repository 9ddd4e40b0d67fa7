//! A Level Zero driver in host memory, and the real loaders to put it under.
//!
//! These need Debian's `libze-dev`, a C compiler and `micromamba`.

use crate::build::compile_c;
use crate::interop::installed;
use crate::{Run, root};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

/// A real build of `libze_loader.so.1` and its layers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loader {
    /// The system's: 1.8 in Debian 12, which cannot log.
    Debian,
    /// conda-forge's newest.
    CondaForge,
}

impl Loader {
    /// Both.
    pub const ALL: [Self; 2] = [Self::Debian, Self::CondaForge];

    /// The folder that has it.
    pub fn folder(self) -> PathBuf {
        const PACKAGE: &str = "level-zero=1.33.1";
        match self {
            Self::Debian => format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH).into(),
            Self::CondaForge => installed("level-zero", PACKAGE, |folder| {
                Command::new("micromamba")
                    .args(["create", "--quiet", "--yes", "--channel", "conda-forge", PACKAGE])
                    // A package cache of its own, so that all it writes is under `target`.
                    .env("CONDA_PKGS_DIRS", folder.join("packages"))
                    .arg("--prefix")
                    .arg(folder.join("prefix"))
                    .succeeds();
            })
            .join("prefix/lib"),
        }
    }

    /// Has `command` use this loader, with the test driver as its only one.
    pub fn serve(self, command: &mut Command) -> &mut Command {
        command
            .env("LD_LIBRARY_PATH", self.folder())
            .env("ZE_ENABLE_ALT_DRIVERS", built().join("libze_host_memory.so"))
    }
}

/// The program of `samples/level_zero.c`, whose argument names what it does.
pub fn c_client() -> PathBuf {
    built().join("client")
}

fn built() -> &'static Path {
    static BUILT: OnceLock<PathBuf> = OnceLock::new();
    const SOURCES: [&str; 2] = ["tests/support/level-zero/driver.c", "samples/level_zero.c"];
    BUILT.get_or_init(|| {
        let version = SOURCES.map(|source| std::fs::read_to_string(root().join(source)).unwrap());
        installed("level-zero-driver", &version.concat(), |folder| {
            let driver = folder.join("libze_host_memory.so");
            compile_c(SOURCES[0], &driver, &["-O1", "-shared", "-fPIC"]);
            compile_c(
                SOURCES[1],
                &folder.join("client"),
                &["-O1", "-pthread", "-lze_loader", "-ldl"],
            );
        })
    })
}
