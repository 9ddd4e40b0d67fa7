//! The options of `debugcaps run` that read PyTorch's tensors.

use debugcaps::SwitchValue;
use debugcaps::gpu::__private::Iterations;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(next_help_heading = "PyTorch's tensors (these switch torch.compile off)")]
pub(super) struct PythonArgs {
    /// Name the op that makes the first NaN or infinity, forward or backward
    #[arg(long, conflicts_with = "paused")]
    pub(super) check_values: bool,
    /// Write each module's output and its gradient there, for `debugcaps diff`
    #[arg(long, value_name = "FOLDER", conflicts_with = "paused")]
    pub(super) dump: Option<PathBuf>,
    /// The steps to dump, counted from 0, as in 0,5-7 [default: 0]
    #[arg(long, value_name = "LIST", requires = "dump", value_parser = steps)]
    pub(super) dump_steps: Option<String>,
    /// Dump only these modules: names or regular expressions, between commas
    #[arg(long, value_name = "LIST", requires = "dump")]
    pub(super) dump_modules: Option<String>,
}

#[cfg(has_collector)]
impl PythonArgs {
    pub(super) fn reads_tensors(&self) -> bool {
        self.check_values || self.dump.is_some()
    }
}

fn steps(text: &str) -> Result<String, String> {
    Iterations::parse(text).map(|steps| steps.to_text()).map_err(|error| error.to_string())
}
