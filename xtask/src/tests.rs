//! Runs the tests. A module named `builds` runs Cargo, and one named `interop` needs other programs.

use crate::cargo::{Run, cargo};
use crate::workspace::{CUBECL, long, quick};
use anyhow::Result;

#[derive(clap::Args)]
pub(crate) struct Test {
    /// Also those with long builds: the hosts', the manual's, and those that run Cargo
    #[arg(long)]
    all: bool,
    /// Only those with long builds
    #[arg(long, conflicts_with_all = ["all", "filter"])]
    long: bool,
    /// Only tests whose names contain this
    filter: Option<String>,
}

impl Test {
    pub(crate) fn run(&self) -> Result<()> {
        let test = |packages: String, only: Option<&str>| {
            let command = format!("test {packages} --no-fail-fast -- --skip=interop::");
            cargo(&command).args(only).args(&self.filter).run()
        };
        if self.long {
            test(quick() + " --tests", Some("builds::"))?;
        } else {
            test(quick(), (!self.all).then_some("--skip=builds::"))?;
        }
        if self.all || self.long {
            test(long(), None)?;
        }
        Ok(())
    }
}

pub(crate) fn interop(on_request: bool) -> Result<()> {
    // Some of these tests run examples, which `--tests` does not build, or other packages' programs.
    for packages in [quick(), long()] {
        cargo(&format!("test {packages} --no-run")).run()?;
    }
    let names = if on_request { "interop::on_request" } else { "interop:: --skip on_request" };
    let outcomes = [quick(), long()]
        .map(|packages| cargo(&format!("test {packages} --no-fail-fast --tests -- {names}")).run());
    if on_request {
        cargo(&format!("test {CUBECL}")).run()?;
        cargo(&format!("clippy {CUBECL} --all-targets -- --deny warnings")).run()?;
    }
    outcomes.into_iter().collect()
}
