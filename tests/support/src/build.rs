//! Builds that tests make for themselves.

use crate::{Run, Sandbox, root, target_dir};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Cargo in `folder` of the repository. Its output folder is apart from that of the running
/// tests, whose files it would otherwise replace.
pub fn cargo(folder: &str) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command
        .current_dir(root().join(folder))
        .env("CARGO_TARGET_DIR", target_dir().join("nested"))
        .env("CARGO_INCREMENTAL", "0")
        .env("CARGO_TERM_COLOR", "never");
    command
}

/// What one `cargo build` made.
pub struct Built {
    copies: Sandbox,
    /// Cargo's own output, warnings included.
    pub log: String,
}

impl Built {
    /// A program or library, by its file name.
    pub fn file(&self, name: &str) -> PathBuf {
        let path = self.copies.path(name);
        assert!(path.exists(), "{name} is not among {:?}", self.copies.files());
        path
    }
}

/// Runs `cargo build` with `arguments` in `folder` of the repository. The results are copied,
/// since another test may build the same names with other features.
#[track_caller]
pub fn cargo_build(folder: &str, arguments: &str) -> Built {
    let _only_build = crate::exclusive("cargo");
    let outcome = cargo(folder)
        .args(["build", "--message-format=json-render-diagnostics"])
        .args(arguments.split_whitespace())
        .succeeds();
    let copies = Sandbox::new();
    for line in outcome.stdout.lines() {
        let message: serde_json::Value = serde_json::from_str(line).unwrap();
        let files = message["filenames"].as_array().into_iter().flatten();
        for file in files.map(|file| Path::new(file.as_str().unwrap())) {
            if !file.iter().any(|part| part == "deps" || part == "build") {
                // By another process: a descriptor that we held open for writing could leak
                // into a sibling test's child, and the copy would be "busy" when run.
                Command::new("cp").arg(file).arg(copies.dir()).succeeds();
            }
        }
    }
    Built { copies, log: outcome.stderr }
}

/// Compiles the C file `source` of the repository to `output`, with warnings denied.
#[track_caller]
pub fn compile_c(source: &str, output: &Path, flags: &[&str]) {
    Command::new(std::env::var_os("TEST_CC").unwrap_or("cc".into()))
        .args(["-Wall", "-Werror", "-o"])
        .arg(output)
        .arg(root().join(source))
        .args(flags)
        .succeeds();
}

/// An example that Cargo built with the tests.
#[track_caller]
pub fn example(name: &str) -> PathBuf {
    program(&format!("examples/{name}"))
}

/// A program of the workspace that Cargo built with the tests. To build it again could take minutes.
#[track_caller]
pub fn program(name: &str) -> PathBuf {
    let this_test = std::env::current_exe().unwrap();
    let path = this_test.ancestors().nth(2).unwrap().join(name);
    let path = path.with_extension(std::env::consts::EXE_EXTENSION);
    assert!(path.exists(), "{path:?} is not built: run `cargo xtask test`");
    path
}
