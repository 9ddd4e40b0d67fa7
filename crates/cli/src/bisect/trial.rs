//! One run of the command under a pass limit.
//!
//! A compiler with `snippets` reports through a folder, since a script may hide its output. That
//! backend's `limit.rs` describes the files. LLVM reports on stderr.

use crate::output;
use anyhow::{Context, Result, bail, ensure};
use debugcaps_passes::bisect::{Answer, Numbered, Pass};
use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use tempfile::TempDir;

/// As for `git bisect run`.
const CANNOT_TEST: i32 = 125;

/// Runs the command, and tells the user of each run.
pub(super) struct Runner<'a> {
    command: &'a [OsString],
    runs: u32,
}

impl<'a> Runner<'a> {
    pub(super) fn new(command: &'a [OsString]) -> Self {
        Self { command, runs: 0 }
    }

    /// Runs it with `DEBUGCAPS_PASS_LIMIT`.
    pub(super) fn with_variable(&mut self, limit: Option<usize>, purpose: &str) -> Result<Trial> {
        let mut trial = self.run(&format!("{}{purpose}", in_words(limit)), |command, folder| {
            command
                .env("DEBUGCAPS_PASS_LIMIT", as_option(limit))
                .env("DEBUGCAPS_BISECT_DIR", folder);
            Ok(())
        })?;
        (trial.passes, trial.is_one_process) = read_log(trial.folder.path())?;
        if trial.passes.is_empty() {
            let lines = numbered_lines(&trial.output())?;
            let compiles = lines.iter().filter(|line| line.number == 1).count();
            ensure!(
                compiles <= 1,
                "the command gives the limit to {compiles} runs of LLVM, and each counts its passes \
                 from 1. Give it to one, or leave that to --compiler NAME"
            );
            trial.passes = in_order(lines);
        }
        Ok(Trial { limit, ..trial })
    }

    /// `prepare` is given the command, and a new folder for what the run leaves.
    pub(super) fn run(
        &mut self,
        label: &str,
        prepare: impl FnOnce(&mut Command, &Path) -> Result<()>,
    ) -> Result<Trial> {
        let folder = tempfile::tempdir()
            .context("cannot make a temporary folder; set TMPDIR to a writable one")?;
        let printed = File::create(folder.path().join("output"))?;
        let mut command = Command::new(&self.command[0]);
        command
            .args(&self.command[1..])
            .stdin(Stdio::null())
            .stdout(printed.try_clone()?)
            .stderr(printed);
        prepare(&mut command, &std::path::absolute(folder.path())?)?;
        let child = command
            .spawn()
            .with_context(|| format!("cannot start {}", self.command[0].display()))?;
        let status = super::wait::wait(child)?;
        let trial = Trial { limit: None, passes: Vec::new(), is_one_process: true, status, folder };
        self.runs += 1;
        let outcome = match trial.answer() {
            Answer::Succeeds => "succeeds".into(),
            Answer::Fails => format!("fails ({status})"),
            Answer::CannotTest => format!("cannot test ({status})"),
        };
        output::note(format_args!("run {}, {label}: {outcome}", self.runs));
        Ok(trial)
    }
}

pub(super) struct Trial {
    /// `None` if every pass was allowed.
    pub(super) limit: Option<usize>,
    /// The optional passes in the order of their numbers, skipped or not.
    pub(super) passes: Vec<Pass>,
    pub(super) is_one_process: bool,
    status: ExitStatus,
    folder: TempDir,
}

impl Trial {
    pub(super) fn answer(&self) -> Answer {
        match self.status.code() {
            Some(0) => Answer::Succeeds,
            Some(CANNOT_TEST) => Answer::CannotTest,
            _ => Answer::Fails,
        }
    }

    pub(super) fn cannot_test(&self) -> bool {
        self.answer() == Answer::CannotTest
    }

    /// A file that the compiler may have left.
    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The file of all that the command printed.
    pub(super) fn output(&self) -> PathBuf {
        self.file("output")
    }

    /// What a program whose passes are compiled out has said of how to rebuild it.
    pub(super) fn rebuild_hint(&self) -> Option<String> {
        let lines = BufReader::new(File::open(self.output()).ok()?).split(b'\n');
        lines.map_while(Result::ok).find_map(|line| {
            let line = String::from_utf8_lossy(&line);
            let (_, hint) = line.split_once("debugcaps: DEBUGCAPS_PASS_LIMIT is set, but ")?;
            hint.contains("--features").then(|| hint.trim_end().to_owned())
        })
    }

    /// A sentence on the last thing that the command printed, to follow another.
    pub(super) fn last_words(&self) -> String {
        self.last_line().map_or(String::new(), |line| format!(" Its last output was: {line}"))
    }

    fn last_line(&self) -> Option<String> {
        let mut file = File::open(self.output()).ok()?;
        file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(500))).ok()?;
        let mut end = Vec::new();
        file.read_to_end(&mut end).ok()?;
        String::from_utf8_lossy(&end).trim_end().lines().next_back().map(Into::into)
    }
}

pub(super) fn in_words(limit: Option<usize>) -> String {
    limit.map_or("every pass".into(), |limit| format!("limit {limit}"))
}

/// As LLVM and `snippets` read it.
pub(super) fn as_option(limit: Option<usize>) -> String {
    limit.map_or("-1".into(), |limit| limit.to_string())
}

/// LLVM's lines in a file, which may be missing.
pub(super) fn numbered_lines(file: &Path) -> Result<Vec<Numbered>> {
    let Ok(file) = File::open(file) else { return Ok(Vec::new()) };
    let mut lines = Vec::new();
    for line in BufReader::new(file).split(b'\n') {
        lines.extend(Numbered::parse(&line?));
    }
    Ok(lines)
}

/// The pass of each number.
pub(super) fn in_order(mut lines: Vec<Numbered>) -> Vec<Pass> {
    lines.sort_by_key(|line| line.number);
    lines.dedup_by_key(|line| line.number);
    lines.into_iter().map(|line| line.pass).collect()
}

/// The passes that `snippets` logged, and whether one process ran them all.
fn read_log(folder: &Path) -> Result<(Vec<Pass>, bool)> {
    let log = match std::fs::read_to_string(folder.join("passes-1.tsv")) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        log => log.context("cannot read the log of passes")?,
    };
    let mut lines = Vec::new();
    let mut pids = Vec::new();
    for line in log.lines() {
        let fields: Vec<_> = line.split('\t').collect();
        let (Ok(number), &[_, pid, name, subgraph]) = (fields[0].parse(), &fields[..]) else {
            bail!("the log of passes is damaged at {line:?}; is {} full?", folder.display());
        };
        lines.push(Numbered { number, pass: Pass { name: name.into(), unit: subgraph.into() } });
        pids.push(pid);
    }
    Ok((in_order(lines), pids.windows(2).all(|pair| pair[0] == pair[1])))
}
