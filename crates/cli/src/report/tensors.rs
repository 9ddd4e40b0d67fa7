//! The report on a dump of tensors.

use super::args::{Args, ROWS};
use crate::output::{self, Terminal};
use crate::render::{self, Section};
use crate::whole_file;
use anyhow::{Context, Result, ensure};
use debugcaps_analysis::content::{Finding, first_table};
use debugcaps_analysis::tensors;
use serde::Serialize;
use std::borrow::Cow;
use std::process::ExitCode;

#[derive(Serialize)]
struct Form<'a> {
    format: u32,
    file: Cow<'a, str>,
    findings: &'a [Finding],
}

pub(super) fn are_asked_for(args: &Args) -> bool {
    args.files.iter().any(|file| tensors::are_at(file))
}

pub(super) fn run(args: &Args) -> Result<ExitCode> {
    let path = &args.files[0];
    ensure!(
        args.files.len() == 1,
        "give one dump of tensors. To compare two, use `debugcaps diff`"
    );
    ensure!(
        !args.select.selection().is_active()
            && args.group_by.is_empty()
            && args.slowest.is_none()
            && !args.tree,
        "{} holds tensors, which have no times to select or group. --name chooses layers",
        path.display()
    );
    let findings = tensors::report(path, &|layer| args.lists(layer), &Terminal)?;
    if args.json {
        output::print_json(&Form { format: 1, file: path.to_string_lossy(), findings: &findings })?;
    } else if args.csv {
        let wanted = args.table.as_deref().map_or("ranges", str::trim);
        let finding = findings.iter().find(|finding| finding.kind == wanted);
        let table = finding.and_then(|finding| first_table(&finding.blocks));
        render::csv::print(
            table.with_context(|| format!("this report has no table {wanted}; it has ranges"))?,
        )?;
    }
    let sections: Vec<_> = findings.into_iter().map(Section::from).collect();
    if let Some(page) = &args.html {
        let html = render::html::page_of("report", &path.display().to_string(), &sections);
        whole_file::write(page, |out| Ok(out.write_all(html.as_bytes())?))?;
        output::note(format_args!("wrote {}", page.display()));
    } else if !args.json && !args.csv {
        output::print(&render::terminal::render(&sections, args.rows(ROWS)))?;
    }
    Ok(ExitCode::SUCCESS)
}
