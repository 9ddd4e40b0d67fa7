//! `debugcaps bisect`: the first optional compiler pass that makes a command fail.

mod evidence;
mod trial;
mod wait;

use crate::render::{Block, Section, Tone, terminal};
use crate::{interrupt, output};
use anyhow::{Result, bail};
use evidence::Evidence;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use trial::{Pass, Trial};

/// The rest of a longer diff is left to its file.
const DIFF_LINES_SHOWN: usize = 40;

const EXAMPLES: &str = "\
The command must exit with 0 when all is well, and be built with `debugcaps/snippets-debug`.

Examples:
  debugcaps bisect -- ./check-output.sh
  debugcaps bisect -- cargo test --features debug -- --test-threads=1
  debugcaps bisect -o hang -- timeout 10 ./program     A hang counts as a failure

Exit status: 0 if a pass is found, 1 if the command always fails, never fails, fails at random, or
numbers its passes differently from run to run.";

/// Find the first compiler pass that makes a command fail
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Where the pass's IR and the command's output are left. A folder in use gets a number added
    #[arg(short, long, value_name = "DIR", default_value = "debugcaps-bisect")]
    output: PathBuf,
    /// How many more times each side of the answer is run. A random failure slips through at most
    /// once in 4 to the power N
    #[arg(long, value_name = "N", default_value_t = 4)]
    confirm: u32,
    /// The command. It is run several times, with no input
    #[arg(value_name = "CMD", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

enum Verdict {
    NeverFails {
        passes: usize,
    },
    AlwaysFails(Trial),
    /// It both failed and succeeded with the same passes.
    Flaky {
        limit: Option<usize>,
    },
    /// The two runs disagree on which pass has this number.
    Unsteady {
        number: usize,
        first: Option<Pass>,
        later: Option<Pass>,
    },
    /// `failing` ran just one pass more than `passing`.
    Found {
        passing: Trial,
        failing: Trial,
    },
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    interrupt::deferred(|| bisect(args))
}

fn bisect(args: &Args) -> Result<ExitCode> {
    // Before the runs, which may take hours.
    let evidence = Evidence::create(&args.output)?;
    let mut runs = 0;
    let mut run = |limit, purpose: &str| {
        let trial = Trial::run(&args.command, limit)?;
        runs += 1;
        output::note(format_args!("run {runs}, {}{purpose}: {}", passes(limit), trial.outcome()));
        Ok(trial)
    };
    let verdict = search(|limit| run(limit, ""))?;
    let verdict = confirm(verdict, args.confirm, |limit| run(limit, " again"))?;
    let is_found = matches!(verdict, Verdict::Found { .. });
    output::print(&terminal::render(&[explain(verdict, &evidence)?], usize::MAX))?;
    Ok(ExitCode::from(u8::from(!is_found)))
}

fn search(mut run: impl FnMut(Option<usize>) -> Result<Trial>) -> Result<Verdict> {
    let mut failing = run(None)?;
    let all = std::mem::take(&mut failing.passes);
    if all.is_empty() {
        let said = failing.last_line().map(|line| format!(" Its last output was: {line}"));
        bail!(
            "the command ran no optional pass. Build it with the feature `debugcaps/snippets-debug`, \
             and let the DEBUGCAPS_ variables reach the compiler.{}",
            said.unwrap_or_default()
        );
    }
    if failing.succeeded() {
        return Ok(Verdict::NeverFails { passes: all.len() });
    }
    let mut passing: Option<Trial> = None;
    loop {
        let bad = failing.limit.unwrap_or(all.len());
        let limit = match passing.as_ref().and_then(|trial| trial.limit) {
            None => 0,
            // Rounding up spares a run when the last pass is to blame. It needs that run, since
            // only a run whose limit is a pass keeps the IR around it.
            Some(good) if bad - good > 1 => (good + bad).div_ceil(2),
            Some(good) if failing.limit.is_none() && good < bad => bad,
            Some(good) if good == bad => return Ok(Verdict::Flaky { limit: None }),
            Some(_) => break,
        };
        let trial = run(Some(limit))?;
        // Up to the first pass that is skipped, nothing differs from the first run.
        if let Some(at) = (0..=limit).find(|&at| all.get(at) != trial.passes.get(at)) {
            let (first, later) = (all.get(at).cloned(), trial.passes.get(at).cloned());
            return Ok(Verdict::Unsteady { number: at + 1, first, later });
        }
        match (trial.succeeded(), limit) {
            (true, _) => passing = Some(trial),
            (false, 0) => return Ok(Verdict::AlwaysFails(trial)),
            (false, _) => failing = trial,
        }
    }
    Ok(Verdict::Found { passing: passing.expect("the loop ends after a success"), failing })
}

/// Repeats the runs that `verdict` rests on. A search over a command that fails at random still
/// ends somewhere, and only this tells that from a cause.
fn confirm(
    verdict: Verdict,
    rounds: u32,
    mut run: impl FnMut(Option<usize>) -> Result<Trial>,
) -> Result<Verdict> {
    let claims = match &verdict {
        Verdict::Found { passing, failing } => vec![(passing.limit, true), (failing.limit, false)],
        Verdict::NeverFails { .. } => vec![(None, true)],
        Verdict::AlwaysFails(trial) => vec![(trial.limit, false)],
        Verdict::Flaky { .. } | Verdict::Unsteady { .. } => Vec::new(),
    };
    for &(limit, succeeds) in (0..rounds).flat_map(|_| &claims) {
        if run(limit)?.succeeded() != succeeds {
            return Ok(Verdict::Flaky { limit });
        }
    }
    Ok(verdict)
}

fn passes(limit: Option<usize>) -> String {
    limit.map_or("every pass".into(), |limit| format!("limit {limit}"))
}

fn explain(verdict: Verdict, evidence: &Evidence) -> Result<Section> {
    let (title, blocks) = match verdict {
        Verdict::Found { passing, failing } => return blame(&passing, &failing, evidence),
        Verdict::NeverFails { passes } => (
            "The command never fails".into(),
            vec![Block::Text(format!(
                "It succeeds with every optional pass run ({passes} in all). It must exit with a \
                 status other than 0 when its result is wrong."
            ))],
        ),
        Verdict::AlwaysFails(trial) => (
            "The command always fails".into(),
            vec![
                Block::Text(
                    "It fails with every optional pass skipped, so the cause is in a required pass \
                     or outside the compiler."
                        .into(),
                ),
                Block::Facts(evidence.keep(&[("Output", trial.output(), "failing.log")])?),
            ],
        ),
        Verdict::Flaky { limit } => (
            "The command fails at random".into(),
            vec![Block::Text(format!(
                "It both failed and succeeded with {}, so no pass can be blamed. Make it fail \
                 every time, for example by looping until it does.",
                passes(limit)
            ))],
        ),
        Verdict::Unsteady { number, first, later } => {
            let shown = |pass: Option<Pass>| pass.map_or("none".into(), |pass| pass.to_string());
            (
                "The command numbers its passes differently from run to run".to_owned(),
                vec![
                    Block::Facts(vec![
                        (format!("Pass {number} at first"), shown(first)),
                        (format!("Pass {number} now"), shown(later)),
                    ]),
                    Block::Text(
                        "Compile on one thread, with no cache, in a fixed order and with fixed names."
                            .into(),
                    ),
                ],
            )
        }
    };
    Ok(Section { title, tone: Tone::Warning, blocks })
}

fn blame(passing: &Trial, failing: &Trial, evidence: &Evidence) -> Result<Section> {
    let number = failing.limit.unwrap_or_default();
    let mut facts = evidence.keep(&[
        ("Before", failing.file("before.txt"), "before.txt"),
        ("After", failing.file("after.txt"), "after.txt"),
        ("Diff", failing.file("change.diff"), "change.diff"),
        ("Output with it", failing.output(), "failing.log"),
        ("Output without it", passing.output(), "passing.log"),
    ])?;
    // Without the tool, each process counts for itself.
    if failing.is_one_process {
        facts.push(("To see it fail".into(), format!("DEBUGCAPS_PASS_LIMIT={number}")));
    }
    let change = match std::fs::read_to_string(failing.file("change.diff")).as_deref() {
        Err(_) => Block::Text("The pass never returned, so there is only its input.".into()),
        Ok("") => Block::Text(
            "The pass left the IR's text as it was, so it changes something that is not printed."
                .into(),
        ),
        Ok(diff) => {
            let lines: Vec<_> = diff.lines().skip(2).take(DIFF_LINES_SHOWN + 1).collect();
            let is_whole = lines.len() <= DIFF_LINES_SHOWN;
            let caption = if is_whole { "What it changed" } else { "The start of what it changed" };
            Block::Lines { caption: caption.into(), text: lines.join("\n") }
        }
    };
    let pass = &failing.passes[number - 1];
    let title = format!("Pass {number}, {pass}, is the first that makes the command fail");
    Ok(Section::plain(title, vec![Block::Facts(facts), change]))
}
