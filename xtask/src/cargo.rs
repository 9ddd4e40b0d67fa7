//! Running Cargo from the root of the repository.

use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::process::{Command, Stdio};

pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap_or(Path::new("."))
}

/// Cargo with `arguments`, which are split at spaces.
pub(crate) fn cargo(arguments: &str) -> Command {
    cargo_at(env!("CARGO").as_ref(), arguments)
}

/// As [`cargo`], with another toolchain's `program`.
pub(crate) fn cargo_at(program: &Path, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(root()).args(arguments.split_whitespace());
    // Set for this program by `cargo run`. Build scripts that watch them would be run again.
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"]
            .iter()
            .any(|prefix| name.to_string_lossy().starts_with(prefix))
        {
            command.env_remove(name);
        }
    }
    command
}

pub(crate) trait Run {
    /// Shows the command, runs it, and fails if it does.
    fn run(&mut self) -> Result<()>;

    /// Runs the command for what it prints.
    fn read(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        eprintln!("$ {}", shown(self));
        let status = self.status().with_context(|| format!("cannot start `{}`", shown(self)))?;
        ensure!(status.success(), "`{}` failed ({status})", shown(self));
        Ok(())
    }

    fn read(&mut self) -> Result<String> {
        let output = self
            .stderr(Stdio::inherit())
            .output()
            .with_context(|| format!("cannot start `{}`", shown(self)))?;
        ensure!(output.status.success(), "`{}` failed ({})", shown(self), output.status);
        Ok(String::from_utf8(output.stdout)?)
    }
}

fn shown(command: &Command) -> String {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default();
    let words: Vec<_> = [program]
        .into_iter()
        .chain(command.get_args())
        .map(|word| word.to_string_lossy())
        .collect();
    words.join(" ")
}
