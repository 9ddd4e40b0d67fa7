//! `debugcaps explain`: every rule that a tuning config breaks.

mod list;
mod one;
mod tally;

use crate::output::{self, is_closed_pipe};
use crate::render::{Section, terminal};
use anyhow::Result;
use debugcaps::tuning::rocmlir::{Family, Target};
use one::Explanation;
use serde_json::Value;
use std::path::Path;
use std::process::ExitCode;
use tally::Tally;

const EXAMPLES: &str = "\
Examples:
  debugcaps explain rocmlir --arch gfx942 --type f16 v4:64,64,8,16,16,32,8,1,1,2,0,0,1,1
  debugcaps explain rocmlir --arch gfx1030 --type f32 v3:64,64,64,8,8,2,1,1,2 --json
  debugcaps explain rocmlir --arch MI300X --type f16 configs.txt

Exit status: 0 if every config is valid, 1 if one is refused, and 2 if one cannot be read.";

/// Say why a tuning config is refused, and what would pass
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(subcommand)]
    compiler: Compiler,
}

#[derive(clap::Subcommand)]
enum Compiler {
    /// Check a perf_config against rocMLIR's rules for a GEMM
    #[command(after_help = EXAMPLES)]
    Rocmlir(Rocmlir),
}

#[derive(clap::Args)]
struct Rocmlir {
    /// The chip, such as gfx942, gfx942:sramecc+:xnack- or MI300X
    #[arg(long, value_name = "CHIP")]
    arch: String,
    /// The type of the inputs: f32, f16, bf16, i8, fp8, bf8, fp8_bf8, bf8_fp8, fp6 or fp4
    #[arg(long = "type", value_name = "TYPE")]
    data_type: String,
    /// Use these rules, and not those that the chip and the type choose
    #[arg(long, ignore_case = true)]
    family: Option<FamilyName>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// The config, such as v4:64,64,8,32,32,16,8,1,1,2,0,0,1,1; or a file of them, with - for stdin
    #[arg(allow_hyphen_values = true, value_name = "CONFIG|FILE")]
    perf_config: String,
    /// A shell splits a config that has spaces after its commas.
    #[arg(hide = true)]
    rest: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FamilyName {
    NonAccel,
    Mfma,
    Wmma,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let Compiler::Rocmlir(args) = &args.compiler;
    let target = Target::new(&args.arch, &args.data_type)?;
    let target = target.with_family(match args.family {
        None => target.family(),
        Some(FamilyName::NonAccel) => Family::NonAccel,
        Some(FamilyName::Mfma) => Family::Mfma,
        Some(FamilyName::Wmma) => Family::Wmma,
    });
    let text = &args.perf_config;
    // Every config has a comma or a prefix, so a mistyped file's name is reported as that.
    let is_a_file = Path::new(text).exists() || !text.contains([',', ':']) && !text.is_empty();
    let status = if is_a_file {
        anyhow::ensure!(
            args.rest.is_empty(),
            "give one file of configs, or join several with `cat` and give -"
        );
        let tally = Tally::of_file(target, text)?;
        print(args.json, || tally.json(), || tally.sections())?;
        tally.status()
    } else {
        let config = target.parse(&format!("{text} {}", args.rest.join(" ")))?;
        let explanation = Explanation::new(target, config);
        print(args.json, || explanation.json(), || explanation.sections())?;
        explanation.status()
    };
    Ok(ExitCode::from(status))
}

fn print(
    is_json: bool,
    json: impl FnOnce() -> Value,
    sections: impl FnOnce() -> Vec<Section>,
) -> Result<()> {
    let printed = if is_json {
        output::print_json(&json())
    } else {
        output::print(&terminal::render(&sections(), usize::MAX))
    };
    // `explain | head` must not hide a refusal.
    printed.or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })
}
