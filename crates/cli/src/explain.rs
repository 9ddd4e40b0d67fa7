//! `debugcaps explain`: every rule that a tuning config breaks.

use crate::output::{self, is_closed_pipe};
use crate::render::{Block, Section, Tone, terminal};
use anyhow::Result;
use debugcaps::tuning::rocmlir::{Config, Family, Target};
use debugcaps::tuning::{Constraints, Operand, Reason};
use debugcaps_analysis::units::counted;
use serde_json::{Map, Value, json};
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  debugcaps explain rocmlir --arch gfx942 --type f16 v4:64,64,8,16,16,32,8,1,1,2,0,0,1,1
  debugcaps explain rocmlir --arch gfx1030 --type f32 v3:64,64,64,8,8,2,1,1,2 --json

Exit status: 0 if the config is valid, 1 if it is refused, and 2 if it cannot be read.";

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
    /// The chip, such as gfx942 or gfx942:sramecc+:xnack-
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
    /// The config, such as v4:64,64,8,32,32,16,8,1,1,2,0,0,1,1
    #[arg(allow_hyphen_values = true)]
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
    let config = target.parse(&format!("{} {}", args.perf_config, args.rest.join(" ")))?;
    let explanation = Explanation {
        broken: target.explain_all(&config),
        nearest: target.nearest_valid(&config),
        target,
        config,
    };
    let printed = if args.json {
        output::print_json(&explanation.json())
    } else {
        output::print(&terminal::render(&explanation.sections(), usize::MAX))
    };
    // `explain | head` must not hide a refusal.
    printed.or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })?;
    Ok(ExitCode::from(u8::from(!explanation.broken.is_empty())))
}

struct Explanation {
    target: Target,
    config: Config,
    broken: Vec<Reason>,
    nearest: Vec<Config>,
}

impl Explanation {
    /// Each field that `other` changes, with our value and its own.
    fn changes(&self, other: &Config) -> impl Iterator<Item = (&'static str, i64, i64)> {
        let pairs = self.config.fields().into_iter().zip(other.fields());
        pairs.filter(|(ours, its)| ours != its).map(|((name, from), (_, to))| (name, from, to))
    }

    fn sections(&self) -> Vec<Section> {
        let Self { target, config, broken, nearest } = self;
        let (data_type, chip, family) = (target.data_type(), target.chip(), target.family().name());
        let place = format!("for {data_type} on {chip} ({family})");
        let mut sections = vec![if broken.is_empty() {
            Section::plain(format!("{config} is valid {place}"), Vec::new())
        } else {
            let rules = counted(broken.len() as u64, "rule");
            let title = format!("{config} is refused {place}: it breaks {rules}");
            Section { title, tone: Tone::Error, blocks: broken.iter().map(broken_rule).collect() }
        }];
        let suggestion = |other: &Config| {
            let changes =
                self.changes(other).map(|(name, from, to)| format!("{name} {from} -> {to}"));
            Block::Text(format!("{other}  ({})", changes.collect::<Vec<_>>().join(", ")))
        };
        if !nearest.is_empty() {
            let suggestions = nearest.iter().map(suggestion).collect();
            sections.push(Section::plain("Nearest valid configs", suggestions));
        } else if !broken.is_empty() {
            sections.push(Section::plain(format!("No config is valid {place}"), Vec::new()));
        }
        for (title, values) in [("Fields", config.fields()), ("Derived", target.derived(config))] {
            let facts = values.iter().map(|(name, value)| (name.to_string(), value.to_string()));
            if !values.is_empty() {
                sections.push(Section::plain(title, vec![Block::Facts(facts.collect())]));
            }
        }
        sections
    }

    fn json(&self) -> Value {
        let Self { target, config, broken, nearest } = self;
        let object = |values: Vec<(&str, i64)>| -> Map<_, _> {
            values.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
        };
        let rule = |reason: &Reason| {
            let operands = reason.operands().iter().map(|(name, it)| (name.to_string(), typed(it)));
            json!({
                "rule": reason.name(),
                "condition": reason.condition(),
                "message": reason.message(),
                "operands": operands.collect::<Map<_, _>>(),
            })
        };
        let suggestion = |other: &Config| {
            let changes = self.changes(other).map(|(name, _, to)| (name, to)).collect();
            json!({ "config": other.to_string(), "changes": object(changes) })
        };
        json!({
            "format": 1,
            "arch": target.chip(),
            "type": target.data_type(),
            "family": target.family().name().to_lowercase(),
            "config": config.to_string(),
            "version": config.version(),
            "valid": broken.is_empty(),
            "fields": object(config.fields()),
            "derived": object(target.derived(config)),
            "broken": Vec::from_iter(broken.iter().map(rule)),
            "warnings": [],
            "nearest": Vec::from_iter(nearest.iter().map(suggestion)),
        })
    }
}

fn broken_rule(reason: &Reason) -> Block {
    let (name, message) = (reason.name(), reason.message());
    Block::Lines {
        caption: message.map_or(name.into(), |message| format!("{name}: {message}")),
        text: format!("needs {}\nbut   {}", reason.condition(), reason.operands_text()),
    }
}

fn typed(operand: &Operand) -> Value {
    match *operand {
        Operand::Integer(number) if let Ok(number) = i64::try_from(number) => number.into(),
        Operand::Bool(truth) => truth.into(),
        _ => operand.to_string().into(),
    }
}
