//! One config: every rule that it breaks, and the nearest that pass.

use crate::render::{Block, Section, Tone};
use debugcaps::tuning::rocmlir::{Config, Target};
use debugcaps::tuning::{Constraints, Operand, Reason};
use debugcaps_analysis::units::counted;
use serde_json::{Map, Value, json};

pub(super) fn place(target: &Target) -> String {
    format!("for {} on {} ({})", target.data_type(), target.chip(), target.family().name())
}

pub(super) struct Explanation {
    target: Target,
    config: Config,
    broken: Vec<Reason>,
    nearest: Vec<Config>,
}

impl Explanation {
    pub(super) fn new(target: Target, config: Config) -> Self {
        let broken = target.explain_all(&config);
        Self { target, config, broken, nearest: target.nearest_valid(&config) }
    }

    pub(super) fn status(&self) -> u8 {
        u8::from(!self.broken.is_empty())
    }

    /// Each field that `other` changes, with our value and its own.
    fn changes(&self, other: &Config) -> impl Iterator<Item = (&'static str, i64, i64)> {
        let pairs = self.config.fields().into_iter().zip(other.fields());
        pairs.filter(|(ours, its)| ours != its).map(|((name, from), (_, to))| (name, from, to))
    }

    pub(super) fn sections(&self) -> Vec<Section> {
        let Self { target, config, broken, nearest } = self;
        let place = place(target);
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

    pub(super) fn json(&self) -> Value {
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
