//! How often the verdicts of `debugcaps diff` are right, and how quick it is.
//!
//! `bench-diff times`, `bench-diff models [FOLDER]` and `bench-diff speed` each measure one part, and
//! `bench-diff` all.

mod models;
mod pipeline;
mod speed;
mod times;

use serde_json::Value;
use std::process::Command;

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        [times::RECORD, slow] => pipeline::run(slow),
        ["times"] => times::measure(),
        ["models"] => models::measure(&harness::build_tool(), &models::record()),
        ["models", folder] => models::measure(&harness::build_tool(), folder.as_ref()),
        ["speed"] => speed::measure(),
        _ => {
            speed::measure();
            times::measure();
            models::measure(&harness::build_tool(), &models::record());
        }
    }
}

/// What `debugcaps diff` with these arguments prints as JSON.
fn json_of(diff: &mut Command) -> Value {
    let output = diff.arg("--json").output().expect("the tool starts");
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{diff:?}: {output:?}"))
}
