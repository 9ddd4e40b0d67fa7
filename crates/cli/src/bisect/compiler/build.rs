//! Runs the command under a plan, and sees to it that what has a new limit is compiled again.

use super::plan::{self, Compile, Done, Plan, Stage};
use crate::bisect::trial::{Runner, Trial, in_order, numbered_lines};
use crate::output;
use crate::run::Collector;
use anyhow::{Context, Result};
use debugcaps_analysis::units::counted;
use debugcaps_interfaces::compilers::{FAMILY, TOOL};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

pub(super) struct Build<'a, 'b> {
    pub(super) family: &'static str,
    /// Each compile that any run has made, by its key.
    pub(super) files: BTreeMap<String, File>,
    /// How many compiles the last run made, and how many of them failed.
    pub(super) compiles: usize,
    pub(super) failed_compiles: usize,
    runner: &'a mut Runner<'b>,
    collector: Collector,
}

pub(super) struct File {
    pub(super) compile: Compile,
    pub(super) has_passes: bool,
    /// What it was last compiled with, or `None` while it waits to be compiled again.
    setting: Option<(Stage, Option<usize>)>,
    outputs: BTreeSet<PathBuf>,
}

impl File {
    pub(super) fn is_waiting(&self) -> bool {
        self.setting.is_none()
    }

    /// Make, Ninja and Cargo all compile again when an output is missing.
    fn remove_outputs(&mut self) -> usize {
        self.setting = None;
        self.outputs.iter().filter(|output| std::fs::remove_file(output).is_ok()).count()
    }
}

impl<'a, 'b> Build<'a, 'b> {
    pub(super) fn new(family: &'static str, runner: &'a mut Runner<'b>) -> Result<Self> {
        Ok(Self {
            family,
            files: BTreeMap::new(),
            compiles: 0,
            failed_compiles: 0,
            runner,
            collector: Collector::find()?,
        })
    }

    pub(super) fn run(&mut self, plan: &Plan, label: &str) -> Result<Trial> {
        for (key, file) in &mut self.files {
            // The focus is compiled each time, to list its passes.
            if file.setting != Some((plan.stage, plan.limit_of(key)))
                || plan.focus.as_ref() == Some(key)
            {
                file.remove_outputs();
            }
        }
        let mut trial = self.runner.run(label, |command, folder| {
            self.collector.preload(command);
            let tool = std::env::current_exe().context("cannot find the path of this program")?;
            command.env(FAMILY, self.family).env(TOOL, tool).env(plan::FOLDER, folder);
            // A cache would skip the compiler, and would later give out code with passes skipped.
            // sccache has no switch, but it adds these to its keys, for C and for Rust.
            command.env("CCACHE_DISABLE", "1");
            command
                .env("SCCACHE_C_CUSTOM_CACHE_BUSTER", folder)
                .env("CARGO_DEBUGCAPS_BISECT_RUN", folder);
            plan::write(&folder.join(plan::PLAN), plan)
        });
        if let Ok(trial) = &mut trial {
            self.note_compiles(trial, plan)?;
            trial.limit = plan.focus.as_ref().and_then(|key| plan.limit_of(key));
            trial.passes = in_order(numbered_lines(&trial.file(plan::PASSES))?);
        }
        trial
    }

    fn note_compiles(&mut self, trial: &Trial, plan: &Plan) -> Result<()> {
        (self.compiles, self.failed_compiles) = (0, 0);
        for entry in trial.file("").read_dir()? {
            let path = entry?.path();
            let is_compile = path.extension().is_some_and(|extension| extension == "compile");
            let Some(compile) = is_compile.then(|| plan::read::<Compile>(&path)).flatten() else {
                continue;
            };
            // A compiler that was killed has left no word, and may have had passes.
            let done = plan::read(&path.with_extension("done"));
            let done = done.unwrap_or(Done {
                has_succeeded: false,
                has_passes: true,
                outputs: Vec::new(),
            });
            let of_driver = compile.driver.as_deref().and_then(plan::read::<Done>);
            self.compiles += 1;
            self.failed_compiles += usize::from(!done.has_succeeded);
            let mut outputs =
                self.files.remove(&compile.key).map_or(BTreeSet::new(), |file| file.outputs);
            outputs.extend(
                done.outputs
                    .into_iter()
                    .chain(of_driver.into_iter().flat_map(|driver| driver.outputs)),
            );
            let setting = Some((plan.stage, plan.limit_of(&compile.key)));
            self.files.insert(
                compile.key.clone(),
                File { compile, has_passes: done.has_passes, setting, outputs },
            );
        }
        Ok(())
    }
}

/// The next build must not take code with passes skipped for up to date.
impl Drop for Build<'_, '_> {
    fn drop(&mut self) {
        let limited =
            self.files.values_mut().filter(|file| file.setting != Some((Stage::Llvm, None)));
        let removed: usize = limited.map(File::remove_outputs).sum();
        if removed > 0 {
            let files = counted(removed as u64, "output");
            output::note(format_args!(
                "removed {files} compiled with passes skipped; the next build makes them again"
            ));
        }
    }
}
