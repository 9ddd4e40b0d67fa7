//! ESLint and TypeScript's checker, on the scripts of the tool's pages.

use crate::cargo::Run;
use anyhow::Result;
use std::process::Command;

const PACKAGE: &str = "crates/cli";

pub(crate) fn check() -> Result<()> {
    let npm =
        |arguments: &str| Command::new("npm").current_dir(PACKAGE).args(arguments.split(' ')).run();
    npm("install --no-package-lock --no-audit --no-fund")?;
    npm("exec -- eslint --max-warnings 0 src tests")?;
    npm("exec -- tsc")
}
