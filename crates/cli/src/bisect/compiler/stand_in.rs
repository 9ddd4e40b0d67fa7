//! Runs in place of the compiler: starts it under the plan's limit, and notes what it did.

use super::command_line::{CommandLine, Kind};
use super::plan::{self, Compile, Done, Plan, Stage, Wanted};
use anyhow::{Context, Result};
use debugcaps_interfaces::compilers::{FAMILY, STAND_IN};
use debugcaps_passes::bisect::{After, Numbered, Pass, Witness};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

/// Tells clang's front end of the driver that started it: the path of a [`Driver`].
const DRIVER: &str = "DCAPS_BISECT_DRIVER";

#[derive(Deserialize, Serialize)]
struct Driver {
    program: String,
    words: Vec<String>,
}

/// `arguments` start with the name that `program` was called by.
pub(in crate::bisect) fn stand_in(program: &Path, arguments: &[OsString]) -> Result<ExitCode> {
    let variable = |name| std::env::var_os(name).with_context(|| format!("{name} is not set"));
    let folder = PathBuf::from(variable(plan::FOLDER)?);
    let words = arguments[1..].iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let line = CommandLine::new(&variable(FAMILY)?.to_string_lossy(), words);
    let mut command = Command::new(program);
    command.arg0(&arguments[0]).env(STAND_IN, std::process::id().to_string());
    // A server that the command left running may outlive the run and its folder.
    let plan = plan::read::<Plan>(&folder.join(plan::PLAN));
    let Some(plan) = plan.filter(|_| line.kind == Kind::ClangDriver || line.source().is_some())
    else {
        return Ok(exit_code(command.args(&arguments[1..]).status()?));
    };
    let name = tempfile::Builder::new().prefix("run-").tempfile_in(&folder)?.keep()?.1;
    let modified =
        |path: &PathBuf| path.metadata().ok().filter(|file| file.is_file())?.modified().ok();
    let mut outputs: Vec<_> =
        line.possible_outputs().into_iter().map(|path| (modified(&path), path)).collect();
    // A tool may be told to write over its input.
    let source = line.source().and_then(|source| Path::new(source).canonicalize().ok());
    outputs.retain(|(_, path)| source.is_none() || path.canonicalize().ok() != source);

    let kept = arguments[1..]
        .iter()
        .enumerate()
        .filter(|(at, _)| !line.is_dropped(*at))
        .map(|(_, word)| word);
    let (status, has_passes) = if let Some(source) = line.source() {
        let compile = describe(program, &line, source, &plan)?;
        plan::write(&name.with_extension("compile"), &compile)?;
        run_compile(command.args(kept), &line, &compile.key, &plan, &folder)?
    } else {
        plan::write(
            &name,
            &Driver { program: arguments[0].to_string_lossy().into(), words: line.words.clone() },
        )?;
        // So each source has a process, and with it a count of passes, of its own.
        (command.arg("-fno-integrated-cc1").args(kept).env(DRIVER, &name).status()?, false)
    };
    outputs.retain(|(earlier, path)| modified(path).is_some_and(|now| Some(now) != *earlier));
    let outputs = outputs
        .into_iter()
        .map(|(_, path)| std::path::absolute(path))
        .collect::<io::Result<_>>()?;
    plan::write(
        &name.with_extension("done"),
        &Done { has_succeeded: status.success(), has_passes, outputs },
    )?;
    Ok(exit_code(status))
}

/// As a shell gives it.
fn exit_code(status: std::process::ExitStatus) -> ExitCode {
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

fn describe(program: &Path, line: &CommandLine, source: &str, plan: &Plan) -> Result<Compile> {
    let folder = std::env::current_dir()?;
    let path: PathBuf = folder.join(source).components().collect();
    let key = format!("{} {} {}", path.display(), program.display(), line.variant());
    let driver_file =
        std::env::var_os(DRIVER).map(PathBuf::from).filter(|_| line.kind == Kind::ClangFrontEnd);
    let driver = driver_file.as_deref().and_then(plan::read::<Driver>);
    let mut command = Vec::new();
    if line.kind == Kind::Rustc {
        // A crate reads these as it is compiled.
        let variables =
            std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
        let variables = variables.filter(|(name, _)| is_of_the_package(name));
        command.push("env".into());
        command.extend(variables.map(|(name, value)| format!("{name}={}", value.display())));
        command.extend((plan.stage == Stage::Mir).then(|| "RUSTC_BOOTSTRAP=1".into()));
    }
    let (name, typed) = match driver {
        Some(driver) => (driver.program, &CommandLine::new("clang", driver.words)),
        None => (program.display().to_string(), line),
    };
    command.push(name);
    command.extend(typed.for_one_source(source));
    command.extend(typed.limit(plan.stage, plan.limit_of(&key)));
    Ok(Compile {
        key,
        source: path,
        folder,
        command,
        driver: driver_file.map(|file| file.with_extension("done")),
    })
}

/// Cargo's other variables are the user's settings, and may hold a registry's token.
fn is_of_the_package(variable: &str) -> bool {
    let starts = [
        "OUT_DIR",
        "CARGO_PKG_",
        "CARGO_CRATE_",
        "CARGO_BIN_",
        "CARGO_MANIFEST_",
        "CARGO_TARGET_TMPDIR",
    ];
    starts.iter().any(|start| variable.starts_with(start))
}

/// Gives the compiler's status, and whether it has optional passes.
fn run_compile(
    command: &mut Command,
    line: &CommandLine,
    key: &str,
    plan: &Plan,
    folder: &Path,
) -> Result<(std::process::ExitStatus, bool)> {
    let limit = plan.limit_of(key);
    let is_focus = plan.focus.as_deref() == Some(key);
    let wanted = plan.witness.as_ref().filter(|_| is_focus);
    let mir_folder = folder.join("mir");
    command.args(line.limit(plan.stage, limit)).stderr(Stdio::piped());
    if plan.stage == Stage::Mir {
        command.env("RUSTC_BOOTSTRAP", "1");
    }
    match (wanted, plan.stage) {
        (None, _) => &mut *command,
        (Some(wanted), Stage::Llvm) => command.args(line.printing(wanted)),
        (Some(wanted), Stage::Mir) => command
            .arg(format!("-Zdump-mir={}", wanted.pass))
            .arg(format!("-Zdump-mir-dir={}", mir_folder.display())),
    };
    let mut child = command.spawn()?;
    let mut said = child.stderr.take().context("the compiler has no stderr")?;
    if wanted.is_some() && plan.stage == Stage::Llvm {
        keep(Witness::in_log(&mut said, limit.unwrap_or_default())?, folder)?;
        io::copy(&mut said, &mut io::sink())?;
        return Ok((child.wait()?, true));
    }
    let log =
        is_focus.then(|| File::options().create(true).append(true).open(folder.join(plan::PASSES)));
    let has_passes = pass_on(said, log.transpose()?)?;
    let status = child.wait()?;
    if let Some(Wanted { pass, unit, .. }) = wanted.filter(|_| mir_folder.exists()) {
        keep(
            Witness::in_folder(&mir_folder, &Pass { name: pass.clone(), unit: unit.clone() })?,
            folder,
        )?;
    }
    Ok((status, has_passes))
}

/// Passes on all that the compiler says, as it says it, but for its numbered lines. Those go to
/// `log`. Gives whether there was any.
fn pass_on(said: impl Read, mut log: Option<File>) -> Result<bool> {
    let mut said = BufReader::new(said);
    let mut has_passes = false;
    let mut line = Vec::new();
    while said.read_until(b'\n', &mut line)? > 0 {
        if Numbered::parse(&line).is_some() {
            has_passes = true;
            log.iter_mut().try_for_each(|log| log.write_all(&line))?;
        } else {
            // The compile goes on if nobody listens.
            let _ = io::stderr().write_all(&line);
        }
        line.clear();
    }
    Ok(has_passes)
}

fn keep(witness: Option<Witness>, folder: &Path) -> Result<()> {
    let Some(Witness { before, after }) = witness else { return Ok(()) };
    std::fs::write(folder.join("before.txt"), before)?;
    let Some(After { text, diff, changed }) = after else { return Ok(()) };
    std::fs::write(folder.join("after.txt"), text)?;
    std::fs::write(folder.join("change.diff"), diff)?;
    plan::write(&folder.join(plan::CHANGED), &changed)
}
