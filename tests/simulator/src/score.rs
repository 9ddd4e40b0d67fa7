//! Runs the tool on the cases, and counts what it gets right.

use crate::case::{Answer, Case, LEAST_GAIN};
use serde_json::Value;
use std::collections::BTreeMap;
use std::fmt;
use std::process::Command;

/// How far a gain may be from the true one, as a share of the judged time.
const GAIN_TOLERANCE: f64 = 0.1;

/// What the tool made of some jobs.
#[derive(Default)]
pub struct Score {
    /// Over all jobs.
    pub all: Tally,
    by_plant: BTreeMap<String, Tally>,
    /// A line for each mistake, with its seed.
    pub mistakes: Vec<String>,
}

/// Counts of jobs.
#[derive(Default)]
pub struct Tally {
    /// Those with a plant.
    pub planted: usize,
    /// Those with none.
    pub healthy: usize,
    /// The planted ones whose first cause is right.
    pub right_causes: usize,
    /// The planted ones whose first cause is right, and has the right gain.
    pub right_gains: usize,
    /// Those of either sort in which an innocent rank is blamed.
    pub wrong_ranks: usize,
    /// The healthy ones that raise an alarm.
    pub alarms: usize,
}

impl Score {
    /// Scores the job of each seed. `tool` gives a command that runs `debugcaps`.
    pub fn of(seeds: impl IntoIterator<Item = u64>, tool: impl Fn() -> Command) -> Self {
        let mut score = Self::default();
        for seed in seeds {
            let case = Case::draw(seed);
            let folder = tempfile::tempdir().expect("a temporary folder");
            case.write(folder.path()).expect("room for the traces");
            let output = tool().args(["report", "--json"]).arg(folder.path()).output();
            let output = output.expect("the tool starts");
            let errors = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.success(), "seed {seed}: {errors}");
            score.add(seed, &case, &Report(serde_json::from_slice(&output.stdout).expect("JSON")));
        }
        score
    }

    fn add(&mut self, seed: u64, case: &Case, report: &Report) {
        let plant = case.kind.map_or("Healthy".into(), |kind| format!("{kind:?}"));
        let mut note = |mistake| self.mistakes.push(format!("seed {seed}, {plant}: {mistake}"));
        let causes = report.causes();
        let first = causes.first();
        let answer = first.and_then(|first| case.answers.iter().find(|right| first.is(right)));
        let predicted = match first {
            // A slow network slows several collectives, and each is a cause of its own.
            Some(Cause { kind: "communication", .. }) => causes
                .iter()
                .filter(|cause| cause.kind == "communication")
                .map(|cause| cause.gain)
                .sum(),
            _ => first.map_or(0.0, |first| first.gain),
        };
        let has_right_gain =
            answer.is_some_and(|answer| (predicted - answer.gain).abs() <= GAIN_TOLERANCE);
        if let Some(truth) = case.answers.first().filter(|_| !has_right_gain) {
            let wrong = if answer.is_some() { "gain" } else { "cause" };
            note(format!("wrong {wrong}: {first:.2?} for {:.2?}", answer.unwrap_or(truth)));
        }
        let culprits = case.plant.culprits();
        let innocent = report.blamed().into_iter().find(|rank| !culprits.contains(rank));
        if let Some(rank) = innocent {
            note(format!("rank {rank} is blamed, and the slow ones are {culprits:?}"));
        }
        let alarm = if case.kind.is_none() { report.alarm(case.loss) } else { None };
        if let Some(alarm) = &alarm {
            note(format!("alarm: {alarm}"));
        }
        for tally in [&mut self.all, self.by_plant.entry(plant).or_default()] {
            tally.planted += usize::from(case.kind.is_some());
            tally.healthy += usize::from(case.kind.is_none());
            tally.right_causes += usize::from(answer.is_some());
            tally.right_gains += usize::from(has_right_gain);
            tally.wrong_ranks += usize::from(innocent.is_some());
            tally.alarms += usize::from(alarm.is_some());
        }
    }
}

impl fmt::Display for Score {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "Plant          Jobs  Right cause  Right gain  Wrong rank  Alarm")?;
        let rows = self.by_plant.iter().map(|(plant, tally)| (plant.as_str(), tally));
        for (plant, tally) in rows.chain([("All", &self.all)]) {
            let Tally { planted, healthy, right_causes, right_gains, wrong_ranks, alarms } = tally;
            write!(out, "{plant:<13} {:>5} {right_causes:>12}", planted + healthy)?;
            writeln!(out, " {right_gains:>11} {wrong_ranks:>11} {alarms:>6}")?;
        }
        Ok(())
    }
}

/// What `report --json` printed.
struct Report(Value);

#[derive(Debug)]
struct Cause<'a> {
    kind: &'a str,
    name: &'a str,
    blocker: &'a str,
    ranks: Vec<usize>,
    /// As a share of the judged time.
    gain: f64,
}

impl Cause<'_> {
    fn is(&self, answer: &Answer) -> bool {
        let holds_one = |text: &str, names: &[&str]| {
            names.is_empty() || names.iter().any(|name| text.contains(name))
        };
        self.kind == answer.kind
            && holds_one(self.name, &answer.names)
            && holds_one(self.blocker, &answer.blockers)
            && (answer.ranks.is_empty() || self.ranks == answer.ranks)
    }
}

impl Report {
    fn data(&self, kind: &str) -> &Value {
        let finding = list(&self.0["findings"]).find(|finding| finding["kind"] == kind);
        finding.map_or(&Value::Null, |finding| &finding["data"])
    }

    fn causes(&self) -> Vec<Cause<'_>> {
        let data = self.data("causes");
        let causes = list(&data["causes"]).map(|cause| Cause {
            kind: cause["kind"].as_str().expect("a kind"),
            name: cause["name"].as_str().unwrap_or_default(),
            blocker: cause["blocker"].as_str().unwrap_or_default(),
            ranks: list(&cause["ranks"]).map(|rank| number(rank) as usize).collect(),
            gain: number(&cause["gain_ns"]) / number(&data["total_ns"]),
        });
        causes.collect()
    }

    /// The stragglers, and the ranks of each cause of the kind `rank`, however small.
    fn blamed(&self) -> Vec<usize> {
        let stragglers = list(&self.data("ranks")["ranks"])
            .filter(|rank| rank["is_straggler"] == true)
            .map(|rank| number(&rank["rank"]) as usize);
        let causes = self.causes().into_iter().filter(|cause| cause.kind == "rank");
        causes.flat_map(|cause| cause.ranks).chain(stragglers).collect()
    }

    /// What would send the owner of a healthy job, which has that `loss`, to look for a fault.
    fn alarm(&self, loss: f64) -> Option<String> {
        let warning = list(&self.0["findings"]).find(|finding| finding["severity"] != "info");
        let outlier = list(&self.data("steps")["steps"]).find(|step| step["verdict"] == "outlier");
        let invented = self.causes().into_iter().find(|cause| match cause.kind {
            "rank" | "compile" => true,
            "imbalance" => cause.gain >= LEAST_GAIN,
            _ => cause.gain > loss + GAIN_TOLERANCE,
        });
        (warning.map(|finding| finding["headline"].to_string()))
            .or(outlier.map(|step| format!("step {} is an outlier", step["step"])))
            .or(invented.map(|cause| format!("{cause:.2?}, where all losses are {loss:.2}")))
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn number(value: &Value) -> f64 {
    value.as_f64().expect("a number")
}
