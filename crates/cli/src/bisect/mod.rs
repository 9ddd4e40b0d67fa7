//! `debugcaps bisect`: the first optional compiler pass that makes a command fail.

#[cfg(has_collector)]
mod compiler;
mod evidence;
mod explain;
mod search;
mod trial;
mod wait;

use crate::render::{Section, Tone, terminal};
use crate::{interrupt, output};
use anyhow::{Result, bail};
use evidence::Evidence;
use explain::Blame;
use search::Verdict;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use trial::Runner;

const EXAMPLES: &str = "\
The command must exit with 0 when all is well, and with 125 when it cannot test. Without --compiler,
it must be built with its debug feature, or pass $DEBUGCAPS_PASS_LIMIT on to one run of LLVM.

Examples:
  debugcaps bisect --compiler clang -- sh -c 'make -j && ./test'     After `make clean`
  debugcaps bisect --compiler rustc -- cargo test --release          After `cargo clean`
  debugcaps bisect -- ./check-output.sh
  debugcaps bisect -- cargo test --features debug -- --test-threads=1
  debugcaps bisect -o hang -- timeout 10 ./program                   A hang counts as a failure

Exit status: 0 if a pass is found, 1 if the command always fails, never fails, fails at random,
cannot test, or numbers its passes differently from run to run.";

/// Find the first compiler pass that makes a command fail
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Bisect every run of this compiler inside the command: clang, opt, llc or rustc
    #[arg(long, value_name = "NAME")]
    compiler: Option<PathBuf>,
    /// Where the pass's IR and the command's output are left. A folder in use gets a number added
    #[arg(short, long, value_name = "DIR", default_value = "debugcaps-bisect")]
    output: PathBuf,
    /// How many more times each side of the answer is run. A random failure slips through at most
    /// once in 4 to the power N
    #[arg(long, value_name = "N", default_value_t = 4)]
    confirm: u32,
    /// Stand in for this compiler, whose arguments CMD is. The collector starts the tool so
    #[arg(long, hide = true)]
    in_place_of: Option<PathBuf>,
    /// The command. It is run several times, with no input
    #[arg(value_name = "CMD", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    #[cfg(has_collector)]
    if let Some(program) = &args.in_place_of {
        return compiler::stand_in(program, &args.command);
    }
    interrupt::deferred(|| {
        // Before the runs, which may take hours.
        let evidence = Evidence::create(&args.output)?;
        let mut runner = Runner::new(&args.command);
        let section = match &args.compiler {
            None => by_variable(&mut runner, args.confirm, &evidence)?,
            #[cfg(has_collector)]
            Some(name) => compiler::bisect(name, &mut runner, args.confirm, &evidence)?,
            #[cfg(not(has_collector))]
            Some(_) => bail!(
                "--compiler needs Linux with glibc; here, pass DEBUGCAPS_PASS_LIMIT on in a script"
            ),
        };
        let is_found = section.tone == Tone::Info;
        output::print(&terminal::render(&[section], usize::MAX))?;
        Ok(ExitCode::from(u8::from(!is_found)))
    })
}

/// Bisects a command that obeys `DEBUGCAPS_PASS_LIMIT`.
fn by_variable(runner: &mut Runner, rounds: u32, evidence: &Evidence) -> Result<Section> {
    let mut run = |limit, purpose: &str| runner.with_variable(limit, purpose);
    let first = run(None, "")?;
    if first.passes.is_empty() && !first.cannot_test() {
        // Only the program knows which package's feature its user can turn on.
        if let Some(hint) = first.rebuild_hint() {
            bail!("the command ran no optional pass, since {hint}");
        }
        bail!(
            "the command ran no optional pass. For clang, opt, llc or rustc, add --compiler NAME. A \
             compiler in Rust needs its debug feature, which it names when it is run with \
             DEBUGCAPS_PASS_LIMIT=-1, and the DEBUGCAPS_ variables must reach it.{}",
            first.last_words()
        );
    }
    let verdict = search::search(first, |limit| run(limit, ""))?;
    match search::confirm(verdict, rounds, |limit| run(limit, " again"))? {
        Verdict::Found(found) => {
            // Without the tool, each process counts for itself.
            let setting = format!("DEBUGCAPS_PASS_LIMIT={}", found.number());
            let how = found.failing.is_one_process.then(|| ("To see it fail".into(), setting));
            let without_ir = "The command left no IR. --compiler NAME would.";
            let blame = Blame {
                pass: found.pass().to_string(),
                facts: how.into_iter().collect(),
                without_ir,
            };
            explain::found(&found, &found.failing, blame, evidence)
        }
        Verdict::Not(reason) => explain::not_found(reason, evidence),
    }
}
