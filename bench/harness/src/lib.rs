//! Runs each subject of a benchmark in its own process, interleaved, and gives medians.
//!
//! A subject is a command. It runs in an empty folder, and may print figures of its own as lines of
//! `name value`. The harness adds `wall_ms`, `cpu_ms` and `peak_mb` for the whole process.

mod usage;

pub use usage::thread_cpu_time;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

/// Every figure of every run, by subject and name.
pub struct Results(BTreeMap<(String, String), Vec<f64>>);

impl Results {
    /// Runs all `subjects` in turn, `rounds` times, so that a change in the machine's load falls
    /// on all of them. Panics if one fails.
    pub fn measure(rounds: usize, subjects: &mut [(String, Command)]) -> Self {
        let mut figures = BTreeMap::<_, Vec<_>>::new();
        for _ in 0..rounds {
            for (subject, command) in &mut *subjects {
                for (name, value) in run(subject, command) {
                    figures.entry((subject.clone(), name)).or_default().push(value);
                }
            }
        }
        Self(figures)
    }

    /// The median of one subject's `figure`.
    pub fn median(&self, subject: &str, figure: &str) -> f64 {
        let found = self.0.get(&(subject.into(), figure.into()));
        let mut values = found.unwrap_or_else(|| panic!("`{subject}` gave no `{figure}`")).clone();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    }
}

/// The benchmark's own program, which runs a subject when given these `arguments`.
pub fn this_program(arguments: &[&str]) -> Command {
    let mut command = Command::new(std::env::current_exe().expect("the path of this program"));
    command.args(arguments);
    command
}

/// How many instructions `subject` runs, by callgrind: in all, or inside the functions that match a
/// pattern. The kernel's are not among them.
pub fn instructions(subject: &Command, function: Option<&str>) -> f64 {
    let counts = tempfile::NamedTempFile::new().unwrap();
    let mut valgrind = Command::new("valgrind");
    valgrind.arg("--tool=callgrind");
    valgrind.arg(format!("--callgrind-out-file={}", counts.path().display()));
    valgrind.args(function.map(|pattern| format!("--toggle-collect={pattern}")));
    valgrind.arg(subject.get_program()).args(subject.get_args());
    valgrind.envs(subject.get_envs().filter_map(|(name, value)| Some((name, value?))));
    run("valgrind", &mut valgrind);
    let text = std::fs::read_to_string(counts.path()).unwrap();
    let total = text.lines().find_map(|line| line.strip_prefix("totals: ")?.parse().ok());
    total.expect("callgrind gives a total")
}

/// The processor, as Linux names it.
pub fn cpu_name() -> String {
    let facts = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let fact = |key: &str| {
        let mut pairs = facts.lines().filter_map(|line| line.split_once(':'));
        pairs.find(|(name, _)| name.trim() == key).map_or("unknown", |(_, value)| value.trim())
    };
    format!("{} (family {}, model {})", fact("model name"), fact("cpu family"), fact("model"))
}

/// Builds the `debugcaps` tool for release, and returns its path.
pub fn build_tool() -> PathBuf {
    let status = Command::new(env!("CARGO"))
        .args(["build", "--release", "--package", "debugcaps-cli", "--target-dir", "target"])
        .current_dir(root())
        .status();
    assert!(status.expect("Cargo starts").success(), "the tool does not build");
    root().join("target/release/debugcaps")
}

/// Installs Python's `packages` under `target/`, if that has not been done, and returns their folder.
pub fn pip(name: &str, packages: &[&str]) -> PathBuf {
    let folder = root().join("target/bench").join(name);
    if !folder.exists() {
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "install", "--quiet", "--target"]).arg(&folder).args(packages);
        assert!(pip.status().expect("Python starts").success(), "cannot install {name}");
    }
    folder
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Prints a figure beside its upper bound. A miss is shown, not fatal: timings are never a test.
pub fn print_at_most(what: &str, measured: f64, limit: f64) {
    print_target(what, measured, "at most", limit, measured <= limit);
}

/// As [`print_at_most`], for a lower bound.
pub fn print_at_least(what: &str, measured: f64, limit: f64) {
    print_target(what, measured, "at least", limit, measured >= limit);
}

fn print_target(what: &str, measured: f64, relation: &str, limit: f64, is_met: bool) {
    println!(
        "{what:<62} {measured:>8.3}  {relation} {limit:<7.3} {}",
        if is_met { "met" } else { "MISSED" }
    );
}

#[expect(clippy::zombie_processes, reason = "`usage::wait` reaps it")]
fn run(subject: &str, command: &mut Command) -> Vec<(String, f64)> {
    let (folder, errors) = (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
    command.current_dir(folder.path()).stdout(Stdio::piped()).stderr(errors.reopen().unwrap());
    let start = Instant::now();
    let mut child =
        command.spawn().unwrap_or_else(|error| panic!("cannot start `{subject}`: {error}"));
    let mut printed = String::new();
    child.stdout.take().unwrap().read_to_string(&mut printed).unwrap();
    let usage = usage::wait(&child);
    let wall_ms = start.elapsed().as_secs_f64() * 1e3;
    assert!(
        usage.succeeded,
        "`{subject}` failed: {}",
        std::fs::read_to_string(errors.path()).unwrap()
    );

    let own = printed.lines().filter_map(|line| {
        line.split_once(' ').and_then(|(name, value)| Some((name, value.parse().ok()?)))
    });
    let whole = [("wall_ms", wall_ms), ("cpu_ms", usage.cpu_ms), ("peak_mb", usage.peak_mb)];
    own.chain(whole).map(|(name, value)| (name.into(), value)).collect()
}
