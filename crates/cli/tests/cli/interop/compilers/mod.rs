//! An old and a new LLVM and MLIR, and rustc.

#[cfg(has_collector)]
mod bisect;
mod llvm;
mod mlir;
mod rustc;

use crate::tool::Tool;
use test_support::{Outcome, Run, root};

pub(super) const RELEASES: [u32; 2] = [15, 22];

/// A folder that holds these files of `tests/programs`.
pub(super) fn with_programs(names: &[&str]) -> Tool {
    let tool = Tool::new();
    for name in names {
        let places = ["samples", "crates/cli/tests/programs"];
        let source =
            places.iter().find_map(|place| std::fs::read(root().join(place).join(name)).ok());
        tool.write(name, source.expect(name));
    }
    tool
}

#[track_caller]
pub(super) fn shell(tool: &Tool, script: &str) -> Outcome {
    tool.folder.command("sh").args(["-c", script]).succeeds()
}

/// How many slices of a trace have this name.
fn count_of(tool: &Tool, trace: &str, name: &str) -> u64 {
    let report = tool.report(trace);
    let row = report["names"].as_array().unwrap().iter().find(|row| row["name"] == name);
    row.map_or(0, |row| row["count"].as_u64().unwrap())
}
