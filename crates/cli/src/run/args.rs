//! The options of `debugcaps run`.

use super::python_args::PythonArgs;
use anyhow::Result;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use debugcaps_interfaces::{ALL, Chosen, Interface};
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

pub(super) const EXAMPLES: &str = "\
Examples:
  debugcaps run -- python3 infer.py
  debugcaps run --collect python,torch -- torchrun --nproc-per-node 4 train.py
  debugcaps run --check-values -- python3 train.py          Its first NaN
  debugcaps run --collect nvtx,cuda -- python3 train.py     With its kernels
  debugcaps run -o ranks.json -- mpirun -n 2 ./solver
  debugcaps run --collect nvtx,sparselt -o trace.json.gz -- ./train --steps 10

Exit status: that of CMD; 126 if it cannot be started, 127 if it is not found.";

/// Record the markers, library calls and kernels of an unmodified program and its children
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The trace to write, in the formats of `export`; %p is the pid and %r the rank
    /// [default: DEBUGCAPS_TRACE, or debugcaps-<program>-<pid>.json]
    #[arg(short, long, value_name = "TRACE")]
    pub(super) output: Option<PathBuf>,
    #[arg(long, value_name = "LIST", value_delimiter = ',', ignore_case = true)]
    #[arg(help = collect_help(), value_parser = Choices)]
    collect: Vec<Choice>,
    /// The libcupti for --collect cuda, if the program has none of its own
    #[arg(long, value_name = "FILE")]
    pub(super) cupti: Option<PathBuf>,
    /// Record nothing until someone runs `debugcaps attach`
    #[arg(long)]
    pub(super) paused: bool,
    /// The program and its arguments
    #[arg(value_name = "CMD", required = true, trailing_var_arg = true)]
    pub(super) command: Vec<OsString>,
    #[command(flatten)]
    pub(super) python: PythonArgs,
}

/// An item of `--collect`. `None` is `all`.
#[derive(Clone, Copy)]
pub(super) struct Choice(pub(super) Option<Interface>);

fn collect_help() -> String {
    let rows = ALL.iter().map(|interface| interface.row());
    let names = rows.filter(|row| row.chosen == Chosen::ByDefault).map(|row| row.name);
    format!("What to collect, as a comma list [default: {}]", Vec::from_iter(names).join(","))
}

/// Reads an item of `nvtx, itt` as it would one of `nvtx,itt`.
#[derive(Clone)]
pub(super) struct Choices;

impl TypedValueParser for Choices {
    type Value = Choice;

    fn parse_ref(
        &self,
        command: &clap::Command,
        flag: Option<&clap::Arg>,
        item: &OsStr,
    ) -> Result<Choice, clap::Error> {
        let words = PossibleValuesParser::new(self.possible_values().into_iter().flatten());
        let word = words.parse_ref(command, flag, item.to_string_lossy().trim().as_ref())?;
        Ok(Choice(Interface::named(&word)))
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        let each = ALL.iter().map(|it| PossibleValue::new(it.row().name).help(it.row().summary));
        let apart = ALL.iter().map(|it| it.row()).filter(|it| it.chosen == Chosen::ByName);
        let apart = Vec::from_iter(apart.map(|it| it.name)).join(", ");
        Some(Box::new(
            each.chain([PossibleValue::new("all").help(format!("All of these but {apart}"))]),
        ))
    }
}

#[cfg(has_collector)]
impl Args {
    pub(super) fn collects(&self, interface: Interface) -> bool {
        let has_all = self.collect.iter().any(|Choice(named)| named.is_none());
        self.names(interface)
            || match interface.row().chosen {
                Chosen::ByDefault => has_all || self.collect.is_empty(),
                Chosen::WithAll => has_all,
                Chosen::ByName => false,
            }
    }

    /// Whether `--collect` has its very word.
    pub(super) fn names(&self, interface: Interface) -> bool {
        self.collect.iter().any(|Choice(named)| *named == Some(interface))
    }

    pub(super) fn has_python_hooks(&self) -> bool {
        self.collects(Interface::Torch)
            || self.collects(Interface::Triton)
            || self.python.reads_tensors()
    }

    /// The run that this one is part of. A script that names the trace with `-o` means to replace it.
    pub(super) fn outer_run(&self) -> Option<debugcaps_core::__private::launcher::Run> {
        use debugcaps_core::__private::launcher::Run;
        if self.output.is_none() { Some(Run::current()) } else { Run::told() }
    }

    /// What is collected, as a comma list.
    pub(super) fn collected(&self) -> String {
        Vec::from_iter(ALL.iter().filter(|it| self.collects(**it)).map(|it| it.row().name))
            .join(",")
    }
}
