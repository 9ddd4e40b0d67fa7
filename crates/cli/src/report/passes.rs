//! `debugcaps report` on a compiler's log or folder of dumps.

use super::args::{Args, OfPasses, ROWS};
use super::steps;
use crate::output::{self, Terminal};
use crate::render::{self, Block, Section, Tone, html};
use crate::whole_file;
use anyhow::{Context, Result, bail, ensure};
use debugcaps_analysis::content::Finding;
use debugcaps_analysis::passes;
use debugcaps_passes::find::Finder;
use debugcaps_passes::read::HOW_TO_GET_DUMPS;
use debugcaps_passes::summary::{Filter, Keep, Summariser, Summary};
use debugcaps_passes::{Ending, Input, diff};
use serde_json::json;
use std::path::Path;
use std::process::ExitCode;

/// Diffs and texts past this make a page too large to attach.
const PAGE_BYTES: usize = 16 << 20;
/// Diffs past this are left out of the JSON, so that memory does not follow the log.
const JSON_BYTES: usize = 64 << 20;
/// How much of one diff a terminal shows, unless `--top 0` asks for all.
const DIFF_LINES: usize = 60;

/// Whether the input is a compiler's.
pub(super) fn are_asked_for(args: &Args) -> Result<bool> {
    let is_log = args.files.iter().any(|file| passes::are_at(file, &Terminal));
    let OfPasses { find, function, pass, save_input } = &args.passes;
    let has_options =
        find.is_some() || function.is_some() || pass.is_some() || save_input.is_some();
    ensure!(
        is_log || !has_options || !args.files[0].exists() && args.files[0] != Path::new("-"),
        "{} has no dump of a compiler's. {HOW_TO_GET_DUMPS}",
        args.files[0].display()
    );
    Ok(is_log)
}

pub(super) fn run(args: &Args) -> Result<ExitCode> {
    let [path] = &args.files[..] else {
        bail!("give one compiler's log at a time; `debugcaps diff` compares two");
    };
    let is_for_traces =
        !args.group_by.is_empty() || args.slowest.is_some() || args.tree || args.name.is_some();
    ensure!(
        !is_for_traces,
        "{} is a compiler's log, which has no times; ask with --find, --function or --pass",
        path.display()
    );
    let Reading { mut findings, summary, ending } = read(path, args)?;
    if let Some(failure) = &ending.failure {
        let mut finding = passes::failure(failure);
        if failure.input.is_some() && args.passes.save_input.is_none() {
            finding
                .blocks
                .push(Block::Hint("--save-input FILE writes the IR that it was given.".into()));
        }
        findings.insert(0, finding);
    }
    ending.notes.iter().for_each(output::warn);
    if let Some(file) = &args.passes.save_input {
        ensure!(
            !whole_file::replaces(file, path),
            "{} is the log itself; give --save-input another name",
            file.display()
        );
        save_input(&ending, file)?;
    }
    if args.json {
        let damage = json!({"notes": ending.notes});
        let file = path.to_string_lossy();
        output::print_json(
            &json!({"format": 1, "file": file, "dumps": ending.dumps, "damage": damage, "findings": findings}),
        )?;
    } else if args.csv {
        print_csv(&findings, args)?;
    }
    if let Some(page) = &args.html {
        let text = self::page(path, findings, &summary, &ending);
        whole_file::write(page, |out| Ok(out.write_all(text.as_bytes())?))?;
        output::note(format_args!("wrote {}", page.display()));
    } else if !args.json && !args.csv {
        let sections = for_terminal(findings, &summary, args);
        output::print(&render::terminal::render(&sections, args.rows(ROWS)))?;
    }
    Ok(ExitCode::SUCCESS)
}

struct Reading {
    findings: Vec<Finding>,
    summary: Summary,
    ending: Ending,
}

fn read(path: &Path, args: &Args) -> Result<Reading> {
    let filter = Filter { function: args.passes.function.clone(), pass: args.passes.pass.clone() };
    let finder = args.passes.find.clone().map(|pattern| Finder::new(pattern, filter.clone()));
    let mut observers = (Summariser::new(filter, keep(args)), finder);
    let ending = passes::read(path, &Terminal, &mut observers)?;
    let (Summariser { summary, .. }, finder) = observers;
    if summary.passes.is_empty() && ending.failure.is_none() {
        ending.notes.iter().for_each(output::warn);
        ensure!(
            args.passes.function.is_none() && args.passes.pass.is_none(),
            "no pass matches --function and --pass; without them, the report lists the names"
        );
        bail!("{} shows no pass on any function; is it cut short?", path.display());
    }
    let mut findings = Vec::new();
    findings.extend(
        finder
            .zip(args.passes.find.as_ref())
            .map(|(finder, pattern)| passes::matches(&finder, pattern.as_str())),
    );
    findings.push(passes::totals(&summary));
    findings.extend(passes::changes(&summary));
    Ok(Reading { findings, summary, ending })
}

fn keep(args: &Args) -> Keep {
    if args.html.is_some() {
        Keep { changes: usize::MAX, bytes: PAGE_BYTES, texts: true }
    } else if args.json {
        Keep { changes: usize::MAX, bytes: JSON_BYTES, texts: false }
    } else {
        let bytes = if args.passes.pass.is_some() { usize::MAX } else { 0 };
        Keep { changes: args.rows(ROWS), bytes, texts: false }
    }
}

fn save_input(ending: &Ending, file: &Path) -> Result<()> {
    let failure = ending
        .failure
        .as_ref()
        .context("--save-input is for a log in which a pass failed, and none did")?;
    let input = failure.input.as_ref().context(
        "the log does not show what the failed pass was given; add -print-before-all -print-module-scope \
         for LLVM, or --mlir-print-ir-before-all for MLIR",
    )?;
    let (text, what) = match input {
        Input::Module(text) => (text.to_vec(), "the whole module"),
        Input::Function(ir) => (
            ir.shown().into(),
            "one function. For a module that opt or mlir-opt can read, add -print-module-scope or \
             --mlir-print-ir-module-scope",
        ),
    };
    whole_file::write(file, |out| Ok(out.write_all(&text)?))?;
    output::note(format_args!("wrote {}, which is {what}", file.display()));
    Ok(())
}

fn print_csv(findings: &[Finding], args: &Args) -> Result<()> {
    let mut tables = Vec::new();
    for finding in findings {
        let own = finding
            .blocks
            .iter()
            .filter_map(|block| if let Block::Table(table) = block { Some(table) } else { None });
        tables.extend([finding.kind, "functions"].into_iter().zip(own));
    }
    let names: Vec<_> = tables.iter().map(|(name, _)| *name).collect();
    let wanted = args.table.as_deref().map(str::trim);
    let found = tables.iter().find(|(name, _)| wanted.is_none_or(|wanted| wanted == *name));
    render::csv::print(
        found
            .with_context(|| format!("this report has no such table; it has {}", names.join(", ")))?
            .1,
    )
}

fn section(finding: Finding) -> Section {
    Section { title: finding.headline, tone: finding.tone, blocks: finding.blocks }
}

fn for_terminal(mut findings: Vec<Finding>, summary: &Summary, args: &Args) -> Vec<Section> {
    if args.passes.find.is_some() {
        findings.retain(|finding| finding.kind == "pass_matches" || finding.tone == Tone::Error);
    }
    if let Some(changes) = findings.iter_mut().find(|finding| finding.kind == "pass_changes") {
        let most = if args.top == Some(0) { usize::MAX } else { DIFF_LINES };
        let shown = summary.changes.iter().map(|change| match diff::excerpt(&change.diff, most) {
            (text, _) if text.is_empty() => Block::Text(passes::caption(change)),
            (text, _) => Block::Lines { caption: passes::caption(change), text },
        });
        changes.blocks = shown.collect();
        let more = if summary.more_changes > 0 { "… and more. " } else { "" };
        let hint = match args.passes.pass {
            Some(_) => "--top 0 shows every diff whole.",
            None => {
                "--function NAME chooses a function, --pass NAME shows diffs, and --html steps through them."
            }
        };
        changes.blocks.extend(
            (args.top != Some(0) || args.passes.pass.is_none())
                .then(|| Block::Text(format!("{more}{hint}"))),
        );
    }
    findings.into_iter().map(section).collect()
}

fn page(path: &Path, mut findings: Vec<Finding>, summary: &Summary, ending: &Ending) -> String {
    // The page steps through the changes instead.
    findings.retain(|finding| finding.kind != "pass_changes");
    let totals = findings.pop().map(section);
    let mut above: Vec<_> = findings.into_iter().map(section).collect();
    if !ending.notes.is_empty() {
        let blocks = ending.notes.iter().cloned().map(Block::Text).collect();
        above.push(Section { title: "About this log".into(), tone: Tone::Warning, blocks });
    }
    let body = maud::html! {
        main {
            @for (place, section) in above.iter().enumerate() { (html::section(section, &format!("part-{place}"))) }
            (steps::section(summary))
            @if let Some(totals) = &totals { (html::section(totals, "passes")) }
        }
    };
    html::page("report", &path.display().to_string(), body)
}
