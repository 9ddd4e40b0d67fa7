//! `debugcaps diff`: what differs between two runs.

mod tensors;
mod traces;

use crate::render::{Section, html, markdown, terminal};
use crate::{options, output, whole_file};
use anyhow::{Result, bail, ensure};
use debugcaps_analysis::tensors::are_at;
use std::path::PathBuf;
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  debugcaps diff before.json after.json
  debugcaps diff main-*.json --after branch-*.json --markdown     Several runs a side, as a check in CI
  debugcaps diff main.json branch.json --by p99 --name '^decode'
  debugcaps diff dump-f32 dump-f16                                The first layer that differs
  debugcaps diff dump reference.safetensors --map names.txt --iteration 3

Tensors are a folder of dumps (ours or OpenVINO's), a folder of <layer name>.npy, or a .npy, .npz or
.safetensors file.

Exit status: 1 if a name got slower by more than the threshold or a tensor differs, and 0 if not.";

/// Find what got slower between traces, or the first layer whose tensors differ
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The baseline and the run to judge, or with --after, the baseline's runs
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The runs to judge
    #[arg(long, value_name = "FILE", num_args = 1..)]
    after: Vec<PathBuf>,
    /// How many rows to print; 0 prints all
    #[arg(long, value_name = "N", default_value_t = 20, help_heading = "Output")]
    top: usize,
    /// Print the result as JSON, with every row
    #[arg(long, help_heading = "Output")]
    json: bool,
    /// Print the result as Markdown, for a comment on a pull request
    #[arg(long, conflicts_with = "json", help_heading = "Output")]
    markdown: bool,
    /// Also write the result as one page that works offline
    #[arg(long, value_name = "PAGE", help_heading = "Output")]
    html: Option<PathBuf>,
    #[command(flatten)]
    traces: traces::Args,
    #[command(flatten)]
    tensors: tensors::Args,
}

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
    let status = match (sides.concat().iter().find(|path| are_at(path)), sides) {
        (None, _) => traces::run(sides, args)?,
        (Some(_), [[before], [after]]) => tensors::run([before, after], args)?,
        (Some(path), _) => bail!(
            "{} is taken for tensors, which are compared one against one. To compare traces, name each",
            path.display()
        ),
    };
    Ok(ExitCode::from(status))
}

impl Args {
    fn show(&self, json: &impl serde::Serialize, sections: &[Section]) -> Result<()> {
        if let Some(path) = &self.html {
            let names = self.files.iter().chain(&self.after).map(|it| it.display().to_string());
            let body = maud::html! {
                main { @for (place, section) in sections.iter().enumerate() { (html::section(section, &format!("part-{place}"))) } }
            };
            let page = html::page("diff", &Vec::from_iter(names).join(", "), body);
            whole_file::write(path, |out| Ok(out.write_all(page.as_bytes())?))?;
            output::note(format_args!("wrote {}", path.display()));
        }
        let printed = match (self.json, self.markdown) {
            (true, _) => output::print_json(json),
            (_, true) => output::print(&markdown::render(sections, options::rows(self.top))),
            _ => output::print(&terminal::render(sections, options::rows(self.top))),
        };
        // `diff | head` must not hide a difference.
        printed.or_else(|error| if crate::is_closed_pipe(&error) { Ok(()) } else { Err(error) })
    }
}
