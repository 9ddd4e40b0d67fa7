//! `bisect --compiler`: the file, and then the pass, in a build that knows nothing of it.
//!
//! The collector is loaded into each process of the command. In a compiler, it starts this tool as
//! a [`stand_in`] before the compiler's own `main`. So it does not matter how the build spells the
//! compiler's path.

mod build;
mod command_line;
mod culprit;
mod plan;
mod stand_in;

pub(super) use stand_in::stand_in;

use super::evidence::Evidence;
use super::explain;
use super::search::{self, Found, Reason, Verdict};
use super::trial::{Runner, Trial, in_words};
use crate::render::{Block, Section};
use anyhow::{Context, Result, bail, ensure};
use build::Build;
use culprit::Culprit;
use debugcaps_analysis::units::counted;
use debugcaps_interfaces::compilers::{FAMILIES, is_of_family};
use debugcaps_passes::bisect::{Answer, Pass, needed_together};
use plan::{Plan, Stage, Wanted};
use std::path::Path;

const REBUILD: &str = "Make the command build from nothing, as with `make -B`, `ninja -t clean && ninja` \
    or `cargo clean && cargo …`, and turn off any cache in front of the compiler";

pub(super) fn bisect(
    name: &Path,
    runner: &mut Runner,
    rounds: u32,
    evidence: &Evidence,
) -> Result<Section> {
    let family = FAMILIES.into_iter().find(|family| is_of_family(name, family)).with_context(|| {
        format!(
            "--compiler takes {}. Name the one that {} runs, or pass DEBUGCAPS_PASS_LIMIT on in a script",
            FAMILIES.join(", "),
            name.display()
        )
    })?;
    let mut search =
        Search { build: Build::new(family, runner)?, stage: Stage::Llvm, suspects: Vec::new() };
    let needed = match search.files(rounds)? {
        Ok(needed) => needed,
        Err(reason) => return search.not_found(reason, evidence),
    };
    let mut run = |limit, purpose: &str| search.run_with_limit(&needed, limit, purpose, None);
    let first = run(None, "")?;
    let verdict = match search::search(first, |limit| run(limit, ""))? {
        // These files were just seen to fail.
        Verdict::Not(Reason::NeverFails { .. }) => {
            Verdict::Not(Reason::Flaky { setting: "the same files optimised".into() })
        }
        verdict => search::confirm(verdict, rounds, |limit| run(limit, " again"))?,
    };
    match verdict {
        Verdict::Found(found) => search.blame(&needed, &found, evidence),
        Verdict::Not(reason) => {
            let mut section = explain::not_found(reason, evidence)?;
            section.blocks.push(Block::Facts(vec![(
                "The search had reached".into(),
                search.name(&needed[0]),
            )]));
            Ok(section)
        }
    }
}

struct Search<'a, 'b> {
    build: Build<'a, 'b>,
    stage: Stage,
    /// The keys of the compiles that are searched.
    suspects: Vec<String>,
}

impl Search<'_, '_> {
    /// The keys of some compiles that fail when only they are optimised. Each of them is needed.
    fn files(&mut self, rounds: u32) -> Result<Result<Vec<String>, Reason>> {
        let family = self.build.family;
        let first = self.build.run(&Plan::default(), "every pass")?;
        if first.cannot_test() {
            return Ok(Err(Reason::CannotTest(first)));
        }
        let count = self.build.files.values().filter(|file| file.has_passes).count();
        ensure!(
            self.build.compiles > 0,
            "the command did not run {family} on any file. If the build is up to date, clean it once, \
             as with `make clean`, `ninja -t clean` or `cargo clean`. If not, see that it uses {family}, \
             and keeps LD_PRELOAD and the DCAPS_ variables.{}",
            first.last_words()
        );
        ensure!(count > 0, "{family} ran, but no optional pass did.{}", first.last_words());
        let verdict = if first.answer() == Answer::Succeeds {
            Verdict::Not(Reason::NeverFails {
                scope: format!("in {}", counted(count as u64, "file")),
            })
        } else if let Some(reason) = self.try_without_passes()? {
            Verdict::Not(reason)
        } else {
            return self.narrow();
        };
        let again = |limit| {
            self.build.run(
                &Plan { others: limit, ..Plan::default() },
                &format!("{} again", in_words(limit)),
            )
        };
        match search::confirm(verdict, rounds, again)? {
            Verdict::Not(reason) => Ok(Err(reason)),
            Verdict::Found(_) => bail!("a pass was blamed before any file was"),
        }
    }

    /// Chooses the stage whose passes matter, or gives the reason why none does.
    fn try_without_passes(&mut self) -> Result<Option<Reason>> {
        let mut plan = Plan { others: Some(0), ..Plan::default() };
        let mut trial = self.build.run(&plan, "no file optimised")?;
        ensure!(
            self.build.compiles > 0,
            "a cache kept {} from running a second time. {REBUILD}",
            self.build.family
        );
        if trial.answer() == Answer::Fails && self.build.family == "rustc" {
            plan.stage = Stage::Mir;
            let without_mir = self.build.run(&plan, "no file optimised, not even its MIR")?;
            if without_mir.answer() == Answer::Succeeds {
                self.stage = Stage::Mir;
                trial = without_mir;
            }
        }
        Ok(match trial.answer() {
            Answer::Fails => Some(Reason::AlwaysFails(trial)),
            Answer::CannotTest => Some(Reason::CannotTest(trial)),
            Answer::Succeeds => {
                // What was not compiled again, such as a probe of `configure`, is not to blame.
                let files = self
                    .build
                    .files
                    .iter()
                    .filter(|(_, file)| file.has_passes && !file.is_waiting());
                self.suspects = files.map(|(key, _)| key.clone()).collect();
                None
            }
        })
    }

    fn narrow(&mut self) -> Result<Result<Vec<String>, Reason>> {
        let suspects = self.suspects.clone();
        ensure!(
            !suspects.is_empty(),
            "a cache kept {} from running a second time. {REBUILD}",
            self.build.family
        );
        let keys =
            |places: &[usize]| places.iter().map(|&at| suspects[at].clone()).collect::<Vec<_>>();
        let outcome = needed_together(suspects.len(), |places| {
            let chosen = keys(places);
            let label = match &chosen[..] {
                [only] => format!("only {} optimised", self.name(only)),
                _ => format!("{} of {} files optimised", chosen.len(), suspects.len()),
            };
            anyhow::Ok(self.run(&self.plan(&chosen), &label)?.answer())
        })?;
        let labelled = |key: &String| ("File".to_owned(), self.name(key));
        Ok(outcome
            .map(|needed| keys(&needed))
            .map_err(|doubtful| Reason::OneOf(keys(&doubtful).iter().map(labelled).collect())))
    }

    /// Every pass for the `chosen`, and none for the others.
    fn plan(&self, chosen: &[String]) -> Plan {
        let limits = chosen.iter().map(|key| (key.clone(), None)).collect();
        Plan { stage: self.stage, limits, others: Some(0), ..Plan::default() }
    }

    /// The limit is that of the first of `needed`.
    fn run_with_limit(
        &mut self,
        needed: &[String],
        limit: Option<usize>,
        purpose: &str,
        witness: Option<Wanted>,
    ) -> Result<Trial> {
        let mut plan = Plan { focus: Some(needed[0].clone()), witness, ..self.plan(needed) };
        plan.limits.insert(needed[0].clone(), limit);
        self.run(&plan, &format!("{}, {}{purpose}", self.name(&needed[0]), in_words(limit)))
    }

    /// Refuses a run whose outcome is of code that an earlier run compiled.
    fn run(&mut self, plan: &Plan, label: &str) -> Result<Trial> {
        let trial = self.build.run(plan, label)?;
        let waiting = self.suspects.iter().find(|key| self.build.files[*key].is_waiting());
        // A build that fails may stop before it comes to a file.
        let has_stopped =
            trial.answer() != Answer::Succeeds && self.build.compiles > 0 || trial.cannot_test();
        match waiting {
            Some(key) if !has_stopped && self.build.failed_compiles == 0 => bail!(
                "{} was not compiled again, so a cache has it, or its path or options change from run to run. {REBUILD}",
                self.name(key)
            ),
            _ => Ok(trial),
        }
    }

    fn blame(&mut self, needed: &[String], found: &Found, evidence: &Evidence) -> Result<Section> {
        let Pass { name, unit } = found.pass().clone();
        let wanted =
            Wanted { pass: name, unit, functions: Pass::functions_of_last(found.passes()) };
        let limit = Some(found.number());
        let witness = self.run_with_limit(needed, limit, ", for the IR", Some(wanted.clone()))?;
        if self.build.family == "rustc" {
            // A crate can be compiled alone only while its dependencies are there.
            self.build.run(&Plan::default(), "every pass, to restore the build")?;
        }
        let culprit = Culprit {
            wanted,
            file: self.name(&needed[0]),
            partners: needed[1..].iter().map(|key| self.name(key)).collect(),
            compile: &self.build.files[&needed[0]].compile,
        };
        explain::found(found, &witness, culprit.blame(&witness, evidence)?, evidence)
    }

    /// The reason, with what may have kept the search from the fault.
    fn not_found(&self, reason: Reason, evidence: &Evidence) -> Result<Section> {
        let family = self.build.family;
        let files = counted(self.build.files.len() as u64, "file");
        let stale = self
            .build
            .files
            .iter()
            .find(|(_, file)| file.is_waiting() && self.build.failed_compiles == 0);
        let remark = match (&reason, stale) {
            (Reason::AlwaysFails(_), Some((key, _))) => Some(format!("But {} was not compiled again. {REBUILD}.", self.name(key))),
            (Reason::AlwaysFails(_), None) => Some(format!(
                "{family} ran on {files}. What was up to date already keeps its passes, so clean the build if it has more. \
                 The linker's passes, with -flto, are not searched."
            )),
            (Reason::NeverFails { .. }, _) if family == "rustc" => {
                Some("Each crate was compiled as one codegen unit, which may hide a fault that needs several.".into())
            }
            _ => None,
        };
        let mut section = explain::not_found(reason, evidence)?;
        section.blocks.extend(remark.map(Block::Text));
        Ok(section)
    }

    /// A compile's source, from the current folder if it is inside that.
    fn name(&self, key: &str) -> String {
        let source = &self.build.files[key].compile.source;
        let source = source.canonicalize().unwrap_or_else(|_| source.clone());
        let here = std::env::current_dir().unwrap_or_default();
        match source.strip_prefix(here).unwrap_or(&source) {
            name if name.ends_with("-") => "the standard input".into(),
            name => name.display().to_string(),
        }
    }
}
