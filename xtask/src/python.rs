//! A fresh virtual environment, as someone has it who installs the tool by pip.

use crate::cargo::Run;
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;

pub(crate) struct Environment(PathBuf);

impl Environment {
    pub(crate) fn create(folder: &Path) -> Result<Self> {
        Command::new("python3").args(["-m", "venv"]).arg(folder).run()?;
        Ok(Self(folder.into()))
    }

    pub(crate) fn program(&self, name: &str) -> PathBuf {
        self.0.join("bin").join(name)
    }

    pub(crate) fn install(&self) -> Command {
        let mut pip = Command::new(self.program("pip"));
        pip.args(["install", "--quiet", "--disable-pip-version-check"]);
        pip
    }

    /// Checks the tool that has been installed here against NVIDIA's Python package.
    pub(crate) fn collects_nvtx(&self) -> Result<()> {
        self.install().arg("nvtx").run()?;
        let program = "import nvtx\nwith nvtx.annotate('from Python'): pass";
        let tool = || Command::new(self.program("debugcaps"));
        let trace = self.0.join("trace.json");
        let python = self.program("python3");
        tool().args(["run", "-o"]).arg(&trace).arg(python).args(["-c", program]).run()?;
        let report = tool().arg("report").arg(trace).read()?;
        ensure!(report.contains("from Python"), "the range is not in the report:\n{report}");
        Ok(())
    }
}
