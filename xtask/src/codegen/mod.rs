//! `cargo xtask codegen`: the tables by which Level Zero's arguments are decoded.

mod header;
mod tables;

use anyhow::{Context, Result, ensure};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const GENERATED: &str = "crates/l0/src/tracer/generated.rs";
const INSTALLED_HEADER: &str = "/usr/include/level_zero/ze_api.h";

#[derive(clap::Args)]
pub(crate) struct Codegen {
    /// Change nothing, and fail if the generated file is out of date
    #[arg(long)]
    check: bool,
    /// Level Zero's core header
    #[arg(long, default_value = INSTALLED_HEADER)]
    header: PathBuf,
}

impl Codegen {
    pub(crate) fn run(&self) -> Result<()> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().context("no workspace")?;
        self.update(&root.join(GENERATED))
    }

    fn update(&self, generated: &Path) -> Result<()> {
        let path = self.header.display();
        let text = std::fs::read_to_string(&self.header)
            .with_context(|| format!("cannot read {path}: install libze-dev, or give --header"))?;
        let header = header::Header::parse(&text).with_context(|| format!("in {path}"))?;
        let tables = tables::generate(&header).with_context(|| format!("in {path}"))?;
        self.compile(&tables.layout_checks)?;
        if !self.check {
            return Ok(std::fs::write(generated, tables.rust)?);
        }
        ensure!(
            std::fs::read_to_string(generated).is_ok_and(|old| old == tables.rust),
            "{GENERATED} is not what {path} ({}) gives. Run `cargo xtask codegen`",
            header.version
        );
        Ok(())
    }

    fn compile(&self, layout_checks: &str) -> Result<()> {
        let mut compiler = Command::new("cc")
            .args(["-fsyntax-only", "-xc", "-", "-include"])
            .arg(&self.header)
            .stdin(Stdio::piped())
            .spawn()
            .context("cannot start the C compiler, `cc`")?;
        compiler.stdin.take().context("no pipe")?.write_all(layout_checks.as_bytes())?;
        ensure!(compiler.wait()?.success(), "the C compiler lays a structure out differently");
        Ok(())
    }
}

#[cfg(test)]
mod interop {
    use super::*;

    #[test]
    fn the_decoder_is_what_the_installed_header_gives() {
        Codegen { check: true, header: INSTALLED_HEADER.into() }.run().unwrap();
    }

    #[test]
    fn a_stale_decoder_is_noticed() {
        let check = Codegen { check: true, header: INSTALLED_HEADER.into() };
        let error = check.update(Path::new("Cargo.toml")).unwrap_err();
        assert!(error.to_string().ends_with("Run `cargo xtask codegen`"), "{error}");
    }
}
