//! `debugcaps report`: where the time went, how the run ended, and what the backends found.

mod answers;
mod args;
mod flame;
mod json;
mod overview;
mod page;
mod passes;
mod sections;
mod steps;
mod tables;
mod tensors;

pub(crate) use args::Args;

use crate::{output, render, whole_file};
use anyhow::{Result, ensure};
use args::{ROWS, ROWS_AFTER_ANSWERS};
use debugcaps_analysis::report::report;
use std::process::ExitCode;

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    if let Some(page) = &args.html {
        let is_input = args.files.iter().any(|file| whole_file::replaces(page, file));
        ensure!(!is_input, "{} is the trace itself; give --html another name", page.display());
    }
    if tensors::are_asked_for(args) {
        return tensors::run(args);
    }
    if passes::are_asked_for(args)? {
        return passes::run(args);
    }
    let mut report = report(&args.files, args.read.reading(), &args.request())?;
    args.arrange(&mut report);
    if args.json {
        output::print_json(&json::Form::new(&report, args))?;
    } else if args.csv {
        tables::print_csv(&report, args)?;
    }
    if let Some(path) = &args.html {
        let page = page::render(report, args);
        whole_file::write(path, |out| Ok(out.write_all(page.as_bytes())?))?;
        output::note(format_args!("wrote {}", path.display()));
    } else if !args.json && !args.csv {
        let has_answers = report.findings.iter().any(|finding| finding.kind == "device_time");
        let is_brief = has_answers && args.group_by.is_empty() && args.name.is_none();
        let top = args.rows(if is_brief { ROWS_AFTER_ANSWERS } else { ROWS });
        let sections = sections::for_terminal(report, args, top);
        output::print(&render::terminal::render(&sections, top))?;
    }
    Ok(ExitCode::SUCCESS)
}
