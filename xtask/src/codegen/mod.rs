//! `cargo xtask codegen`: the tables by which Level Zero's arguments are decoded.
//!
//! No package has the current headers. So the generated file is committed, with a digest of those
//! that were read, and a seal over itself and the generator. The seal shows drift without them.

mod header;
mod tables;

use crate::cargo::root;
use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use std::fs::read_to_string;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const GENERATED: &str = "crates/l0/src/tracer/generated.rs";
const GENERATOR: [&str; 2] = [include_str!("header.rs"), include_str!("tables.rs")];
const SEAL: &str = "// Seal: ";
const CURE: &str = "Run `cargo xtask codegen --header PATH`, with the include/ze_api.h of github.com/oneapi-src/level-zero";

#[derive(clap::Args)]
pub(crate) struct Codegen {
    /// Change nothing, and fail if the generated file is out of date
    #[arg(long)]
    check: bool,
    /// Level Zero's core header, beside its folder `layers`
    #[arg(long, required_unless_present = "check")]
    header: Option<PathBuf>,
}

impl Codegen {
    pub(crate) fn run(&self) -> Result<()> {
        let path = root().join(GENERATED);
        let Some(header) = &self.header else { return check_seal(&read_to_string(path)?) };
        let rust = generate(header).with_context(|| format!("in {}", header.display()))?;
        if !self.check {
            return Ok(std::fs::write(path, rust)?);
        }
        ensure!(read_to_string(path)? == rust, "{GENERATED} is not what that header gives. {CURE}");
        Ok(())
    }
}

fn generate(path: &Path) -> Result<String> {
    let core = read_to_string(path)?;
    let tracing = path.with_file_name("layers/zel_tracing_register_cb.h");
    let tracing =
        read_to_string(&tracing).with_context(|| format!("cannot read {}", tracing.display()))?;
    let mut header = header::Header::parse(&core)?;
    header.add_runtime(&tracing)?;
    let tables = tables::generate(&header, &digest([&*core, &tracing]))?;
    compile(path, &tables.layout_checks)?;
    Ok(format!("{}{SEAL}{}\n", tables.rust, seal(&tables.rust)))
}

/// Whatever line endings a checkout has given the texts.
fn digest<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    let hash = texts
        .into_iter()
        .fold(Sha256::new(), |hash, text| hash.chain_update(text.replace('\r', "")));
    hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

fn seal(tables: &str) -> String {
    digest(GENERATOR.into_iter().chain([tables]))
}

fn check_seal(generated: &str) -> Result<()> {
    let is_sound =
        generated.rsplit_once(SEAL).is_some_and(|(tables, found)| found.trim() == seal(tables));
    ensure!(is_sound, "{GENERATED} or its generator has changed since it was written. {CURE}");
    Ok(())
}

fn compile(header: &Path, layout_checks: &str) -> Result<()> {
    let mut compiler = Command::new("cc")
        .args(["-fsyntax-only", "-xc", "-", "-include"])
        .arg(header)
        .stdin(Stdio::piped())
        .spawn()
        .context("cannot start the C compiler, `cc`")?;
    compiler.stdin.take().context("no pipe")?.write_all(layout_checks.as_bytes())?;
    ensure!(compiler.wait()?.success(), "the C compiler lays a structure out differently");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_decoder_has_not_drifted_and_an_edit_would_be_noticed() {
        let generated = read_to_string(root().join(GENERATED)).unwrap();
        check_seal(&generated).unwrap();
        assert!(check_seal(&generated.replacen("zeInit", "zeInnit", 1)).is_err());
        assert_eq!(generated.lines().filter(|line| line.starts_with("(\"ze")).count(), 252);
    }
}
