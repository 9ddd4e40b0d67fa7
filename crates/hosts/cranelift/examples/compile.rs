//! Compiles each function of a CLIF file for this machine, and prints its code in hexadecimal.
//!
//! ```sh
//! OV_SNIPPETS_DUMP_LIR="passes=final name_modifier=subgraph_name" \
//!     cargo run --release -p debugcaps-cranelift --all-features --example compile -- FILE.clif
//! ```

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use cranelift_codegen::Context;
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::print_errors::pretty_error;
use cranelift_codegen::settings::{self, Configurable, Flags};
use cranelift_reader::{IsaSpec, ParseOptions};
use debugcaps::backend::{printable, say};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

fn main() -> ExitCode {
    let paths: Vec<_> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    if paths.is_empty() || paths.iter().any(|path| path.to_string_lossy().starts_with('-')) {
        eprintln!("usage: compile FILE.clif...");
        return ExitCode::from(2);
    }
    for path in paths {
        if let Err(error) = compile_file(&path) {
            say(format_args!("{}: {error:#}", path.display()));
            return ExitCode::from(2);
        }
    }
    ExitCode::SUCCESS
}

fn compile_file(path: &Path) -> Result<()> {
    let text = std::fs::read_to_string(path)?;
    let text = text.trim_start_matches('\u{feff}');
    let is_set = |line: &str| line.trim_start().starts_with("set ") && line.contains("opt_level");
    let chooses_level = text.lines().any(is_set);
    let file = cranelift_reader::parse_test(text, ParseOptions::default())
        .map_err(|error| anyhow!("line {}: {}", error.location.line_number, error.message))?;
    ensure!(!file.functions.is_empty(), "it holds no function");
    let isa = target(&file.isa_spec, chooses_level)?;
    for (function, _) in file.functions {
        let name = printable(&function.name.to_string()).into_owned();
        let mut context = Context::for_function(function);
        let code = match debugcaps_cranelift::compile(&mut context, &*isa, &mut Default::default())
        {
            Ok(code) => code,
            Err(inner) => bail!("cannot compile {name}:\n{}", pretty_error(&context.func, inner)),
        };
        let bytes: String = code.code_buffer().iter().map(|byte| format!("{byte:02x}")).collect();
        writeln!(std::io::stdout(), "{name} {bytes}")?;
    }
    Ok(())
}

/// The file's first `target` that this build has, or else this machine.
fn target(wanted: &IsaSpec, chooses_level: bool) -> Result<OwnedTargetIsa> {
    let (target, flags) = match wanted {
        IsaSpec::Some(targets) => {
            let first = targets.first().context("none of its targets is this machine's")?;
            (isa::Builder::from_target_isa(&**first), first.flags())
        }
        IsaSpec::None(flags) => (isa::lookup(target_lexicon::HOST)?, flags),
    };
    let mut settings = settings::builder();
    for flag in flags.iter() {
        settings.set(flag.name, &flag.value_string())?;
    }
    // Cranelift's own default would leave out the optimiser.
    if !chooses_level {
        settings.set("opt_level", "speed")?;
    }
    Ok(target.finish(Flags::new(settings))?)
}
