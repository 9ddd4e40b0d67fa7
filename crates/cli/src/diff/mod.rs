//! `debugcaps diff`: what differs between two runs.

mod args;
mod headline;
mod passes;
mod tensors;
mod traces;

pub(crate) use args::Args;

use crate::whole_file;
use anyhow::{Result, bail, ensure};
use debugcaps_analysis::tensors::are_at;
use std::process::ExitCode;

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let sides = match (&args.files[..], &args.after[..]) {
        ([_, _], []) => <[_; 2]>::from(args.files.split_at(1)),
        (_, []) => bail!(
            "give two files, or divide the runs as in `diff a1.json a2.json --after b1.json b2.json`"
        ),
        (before, after) => [before, after],
    };
    if let Some(page) = &args.html {
        let is_input = sides.concat().iter().any(|file| whole_file::replaces(page, file));
        ensure!(!is_input, "{} is one of the inputs; give --html another name", page.display());
    }
    if let Some(status) = passes::run(sides, args)? {
        return Ok(ExitCode::from(status));
    }
    let status = match (sides.concat().iter().find(|path| are_at(path)), sides) {
        (None, _) => traces::run(sides, args)?,
        (Some(_), [[before], [after]]) => tensors::run([before, after], args)?,
        (Some(path), _) => bail!(
            "{} is taken for tensors, which are compared one against one. To compare traces, keep them in a folder of their own",
            path.display()
        ),
    };
    Ok(ExitCode::from(status))
}
