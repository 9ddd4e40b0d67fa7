//! A file of configs, counted by the rules that they break.

use super::list;
use super::one::place;
use crate::render::{Block, Cell, Section, Table, Tone};
use anyhow::{Result, ensure};
use debugcaps::tuning::Constraints;
use debugcaps::tuning::rocmlir::{Config, Error, Target};
use debugcaps_analysis::units::{counted, grouped};
use serde::Serialize;
use serde_json::{Value, json};
use std::cmp::Reverse;

/// Enough to show what is wrong with a file. `--json` has them all.
const ERRORS_SHOWN: usize = 5;

pub(super) struct Tally {
    target: Target,
    judged: Vec<Judged>,
    /// With their lines' numbers.
    unreadable: Vec<(usize, Error)>,
    /// The commonest first.
    rules: Vec<BrokenRule>,
    for_other_targets: u64,
    lines_with_no_config: Vec<usize>,
}

#[derive(Serialize)]
struct Judged {
    line: usize,
    config: String,
    broken: Vec<&'static str>,
}

#[derive(Serialize)]
struct BrokenRule {
    rule: &'static str,
    count: u64,
    /// How many of those break no earlier rule, so that rocMLIR stops at this one.
    first: u64,
    /// Of the example.
    line: usize,
    config: String,
}

impl Tally {
    pub(super) fn of_file(target: Target, path: &str) -> Result<Self> {
        let mut tally = Self {
            target,
            judged: Vec::new(),
            unreadable: Vec::new(),
            rules: Vec::new(),
            for_other_targets: 0,
            lines_with_no_config: Vec::new(),
        };
        for (number, line) in (1..).zip(list::read(path)?.lines()) {
            tally.add_line(number, list::content(line));
        }
        tally.rules.sort_by_key(|rule| Reverse(rule.count));
        let is_empty = tally.judged.is_empty() && tally.unreadable.is_empty();
        ensure!(
            !is_empty || tally.for_other_targets == 0,
            "no config in {path:?} is {}: their lines name another chip or type. Change --arch or --type",
            place(&target)
        );
        ensure!(
            !is_empty,
            "{path:?} holds no config. Write one on each line, as in v3:64,64,64,8,4,2,1,1,2"
        );
        Ok(tally)
    }

    fn add_line(&mut self, number: usize, line: &str) {
        let configs = list::configs(line);
        if configs.is_empty() {
            self.lines_with_no_config.extend((!line.is_empty()).then_some(number));
        } else if list::is_for_another(&self.target, line) {
            self.for_other_targets += configs.len() as u64;
        } else {
            for text in configs {
                match self.target.parse(text) {
                    Ok(config) => self.judge(number, &config),
                    Err(error) => self.unreadable.push((number, error)),
                }
            }
        }
    }

    fn judge(&mut self, line: usize, config: &Config) {
        let mut broken = Vec::new();
        for reason in self.target.explain_all(config) {
            if !broken.contains(&reason.name()) {
                broken.push(reason.name());
            }
        }
        let config = config.to_string();
        for &rule in &broken {
            let first = u64::from(rule == broken[0]);
            match self.rules.iter_mut().find(|known| known.rule == rule) {
                Some(known) => {
                    known.count += 1;
                    known.first += first;
                }
                None => self.rules.push(BrokenRule {
                    rule,
                    count: 1,
                    first,
                    line,
                    config: config.clone(),
                }),
            }
        }
        self.judged.push(Judged { line, config, broken });
    }

    fn refused(&self) -> u64 {
        self.rules.iter().map(|rule| rule.first).sum()
    }

    fn valid(&self) -> u64 {
        self.judged.len() as u64 - self.refused()
    }

    pub(super) fn status(&self) -> u8 {
        if self.unreadable.is_empty() { u8::from(self.refused() > 0) } else { 2 }
    }

    pub(super) fn sections(&self) -> Vec<Section> {
        let unreadable = self.unreadable.len() as u64;
        let mut title = format!(
            "{} {}: {} valid, {} refused",
            counted(self.judged.len() as u64 + unreadable, "config"),
            place(&self.target),
            grouped(self.valid()),
            grouped(self.refused()),
        );
        if unreadable > 0 {
            title += &format!(", {} not read", grouped(unreadable));
        }
        let row = |rule: &BrokenRule| {
            let example = format!("{}  (line {})", rule.config, rule.line);
            vec![
                Cell::Count(rule.count),
                Cell::Count(rule.first),
                Cell::text(rule.rule),
                Cell::text(example),
            ]
        };
        let mut blocks = Vec::new();
        if !self.rules.is_empty() {
            let columns = ["break it", "stop at it", "rule", "such as"];
            blocks.push(Block::Table(Table::new(&columns, self.rules.iter().map(row))));
        }
        let errors = self.unreadable.iter().take(ERRORS_SHOWN);
        blocks.extend(errors.map(|(line, error)| Block::Text(format!("Line {line}: {error}"))));
        if self.for_other_targets > 0 {
            let configs = counted(self.for_other_targets, "config");
            blocks.push(Block::Text(format!("Left out: {configs} for another chip or type.")));
        }
        if let Some(first) = self.lines_with_no_config.first() {
            let lines = counted(self.lines_with_no_config.len() as u64, "line");
            blocks
                .push(Block::Text(format!("Left out: {lines} with no config, from line {first}.")));
        }
        let tone = if self.status() == 0 { Tone::Info } else { Tone::Error };
        vec![Section { title, tone, blocks }]
    }

    pub(super) fn json(&self) -> Value {
        let error =
            |(line, error): &(usize, Error)| json!({ "line": line, "error": error.to_string() });
        json!({
            "format": 1,
            "arch": self.target.chip(),
            "type": self.target.data_type(),
            "family": self.target.family().name().to_lowercase(),
            "valid": self.status() == 0,
            "counts": {
                "valid": self.valid(),
                "refused": self.refused(),
                "unreadable": self.unreadable.len(),
                "for_other_targets": self.for_other_targets,
                "lines_with_no_config": self.lines_with_no_config.len(),
            },
            "rules": self.rules,
            "configs": self.judged,
            "unreadable": Vec::from_iter(self.unreadable.iter().map(error)),
        })
    }
}
