//! The tool in a scratch folder, and events to feed it.

use serde_json::{Value, json};
use std::process::Command;
pub(crate) use test_support::assert_has;
use test_support::{Outcome, Run, Sandbox, Trace};

pub(crate) struct Tool {
    pub(crate) folder: Sandbox,
}

impl Tool {
    pub(crate) fn new() -> Self {
        Self { folder: Sandbox::new() }
    }

    /// A folder in which `in.json` holds `content`.
    pub(crate) fn with(content: impl AsRef<[u8]>) -> Self {
        let tool = Self::new();
        tool.write("in.json", content);
        tool
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.folder.path(name), content).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.folder.path(name)).unwrap()
    }

    /// `debugcaps` with `arguments`, which are split at spaces.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = self.folder.command(env!("CARGO_BIN_EXE_debugcaps"));
        command.args(arguments.split_whitespace()).env_remove("CLICOLOR_FORCE");
        command
    }

    #[track_caller]
    pub(crate) fn run(&self, arguments: &str) -> Outcome {
        self.command(arguments).succeeds()
    }

    /// The error message of a run that must end with status 2.
    #[track_caller]
    pub(crate) fn refuses(&self, arguments: &str) -> String {
        let outcome = self.command(arguments).outcome();
        assert_eq!(outcome.status.code(), Some(2), "{outcome:?}");
        outcome.stderr
    }

    #[track_caller]
    pub(crate) fn report(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(&format!("report --json {arguments}")).stdout).unwrap()
    }

    /// Exports to `out.json`, which must be strict JSON with no crossing slices.
    #[track_caller]
    pub(crate) fn export(&self, arguments: &str) -> Trace {
        self.run(&format!("export -o out.json {arguments}"));
        self.folder.trace("out.json")
    }

    /// As [`Self::export`], through a shell that allows 20 open files.
    #[cfg(unix)]
    #[track_caller]
    pub(crate) fn export_with_few_files(&self, arguments: &str) -> Trace {
        let script = format!(r#"ulimit -n 20; exec "$0" export -o out.json {arguments}"#);
        self.folder.command("sh").args(["-c", &script, env!("CARGO_BIN_EXE_debugcaps")]).succeeds();
        self.folder.trace("out.json")
    }
}

/// A complete event on thread 1 of process 1. Times are microseconds.
pub(crate) fn slice(name: &str, ts: i64, dur: i64) -> Value {
    json!({"ph": "X", "pid": 1, "tid": 1, "name": name, "ts": ts, "dur": dur})
}

/// Any other event on that thread.
pub(crate) fn event(phase: &str, name: &str, ts: i64) -> Value {
    json!({"ph": phase, "pid": 1, "tid": 1, "name": name, "ts": ts})
}

pub(crate) fn metadata(name: &str, args: Value) -> Value {
    json!({"ph": "M", "pid": 1, "tid": 1, "name": name, "args": args})
}

/// `event` with the members of `more` added or replaced.
pub(crate) fn with(mut event: Value, more: Value) -> Value {
    event.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    event
}

/// The array form of a trace, with one event a line from line 2 on.
pub(crate) fn list(events: &[Value]) -> String {
    let lines: Vec<_> = events.iter().map(Value::to_string).collect();
    format!("[\n{}\n]", lines.join(",\n"))
}

/// The row of a report for `name`.
#[track_caller]
pub(crate) fn row<'a>(report: &'a Value, name: &str) -> &'a Value {
    let rows = report["names"].as_array().unwrap();
    rows.iter().find(|row| row["name"] == name).unwrap_or_else(|| panic!("no {name:?} in {rows:?}"))
}

/// Each slice's name, start and end in microseconds, sorted.
pub(crate) fn spans(trace: &Trace) -> Vec<(&str, u64, u64)> {
    let spans = trace.slices.iter().map(|s| (s.name.as_str(), s.start / 1000, s.end / 1000));
    let mut spans: Vec<_> = spans.collect();
    spans.sort();
    spans
}

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes).unwrap();
    encoder.finish().unwrap()
}

pub(crate) fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

/// Each row of a report as `TRACK NAME COUNT TOTAL SELF`, with times in microseconds, sorted.
pub(crate) fn times(report: &Value) -> Vec<String> {
    let line = |row: &Value| {
        let [track, name] = ["track", "name"].map(|key| row[key].as_str().unwrap());
        let [total, own] = ["total_ns", "self_ns"].map(|key| row[key].as_f64().unwrap() / 1000.0);
        format!("{track} {name} {} {total} {own}", row["count"])
    };
    let mut lines: Vec<_> = report["names"].as_array().unwrap().iter().map(line).collect();
    lines.sort();
    lines
}

/// Fails unless `file` has these [`times`] and no damage, as it is and in each form of export.
#[track_caller]
pub(crate) fn assert_times(tool: &Tool, file: &str, expected: &[&str]) {
    tool.run(&format!("export {file} -o same.json"));
    tool.run(&format!("export {file} -o same.pftrace"));
    for file in [file, "same.json", "same.pftrace"] {
        let report = tool.report(file);
        assert_eq!(times(&report), expected, "{file}");
        assert_eq!(report["damage"]["skipped_events"], 0, "{file}");
    }
}

/// Names that some format or other gives a meaning to.
pub(crate) const AWKWARD_NAMES: [&str; 10] = [
    r"C:\Users\new\table.cpp",
    "say \"hi\"",
    "two\nlines",
    "nul\0byte",
    "行列 × 🚀",
    "\u{1b}[2J\u{1b}]0;title\u{7}",
    "</script></svg><img src=x onerror=\"document.title='changed'\">&amp;",
    "a;b 12",
    "# comment_[k]",
    "]]>--><!--",
];

/// The findings that are errors or warnings.
pub(crate) fn alarms(report: &Value) -> Value {
    let findings = report["findings"].as_array().unwrap().iter();
    findings.filter(|it| it["severity"] != "info").cloned().collect()
}
