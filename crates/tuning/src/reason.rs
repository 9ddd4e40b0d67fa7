//! Why one candidate was refused.

use crate::operand::{Operand, Rule};
use debugcaps_core::backend::printable;
use std::fmt;

/// A check that a candidate failed, or the reason given to [`Search::refuse`](crate::Search::refuse).
/// `Display` gives all of it on one line.
#[derive(Clone, Debug, PartialEq)]
pub struct Reason {
    pub(crate) rule: Box<Rule>,
    pub(crate) operands: Vec<(&'static str, Operand)>,
    pub(crate) message: Option<String>,
    pub(crate) candidate: String,
}

impl Reason {
    /// The check's name. It is empty for `Search::refuse`, whose reason is the [`message`](Self::message).
    pub fn name(&self) -> &'static str {
        self.rule.name
    }

    /// The source text of the condition that did not hold. It is empty for `Search::refuse`.
    pub fn condition(&self) -> &'static str {
        self.rule.condition
    }

    /// The parts of the condition, by their source text, in its order.
    pub fn operands(&self) -> &[(&'static str, Operand)] {
        &self.operands
    }

    /// The part of the condition whose source text is `name`.
    pub fn operand(&self, name: &str) -> Option<&Operand> {
        self.operands.iter().find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    /// The operands as `a = 1, b = 2`.
    pub fn operands_text(&self) -> String {
        let each = self.operands.iter().map(|(name, value)| format!("{name} = {value}"));
        each.collect::<Vec<_>>().join(", ")
    }

    /// The check's own words, if it has any.
    pub fn message(&self) -> Option<&str> {
        self.message.as_deref()
    }

    /// The source file of the check.
    pub fn file(&self) -> &'static str {
        self.rule.file
    }

    /// Its line.
    pub fn line(&self) -> u32 {
        self.rule.line
    }

    /// The `Debug` text of the candidate.
    pub fn candidate(&self) -> &str {
        &self.candidate
    }

    /// Whether a `check!` gave it, and not `Search::refuse`.
    pub(crate) fn is_a_check(&self) -> bool {
        !self.rule.condition.is_empty()
    }

    /// What it is counted under: the check's name, or the reason's first line.
    pub(crate) fn title(&self) -> &str {
        match &self.message {
            Some(message) if !self.is_a_check() => message.lines().next().unwrap_or_default(),
            _ => self.name(),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Rule { name, condition, file, line } = *self.rule;
        if !self.is_a_check() {
            let text =
                format!("{} refused: {}", self.candidate, self.message().unwrap_or_default());
            return write!(out, "{} ({file}:{line})", printable(&text));
        }
        let mut text = format!("{} refused by {name}: ", self.candidate);
        if let Some(message) = &self.message {
            text += &format!("{message}; ");
        }
        text += &format!("needs {condition}");
        if !self.operands.is_empty() {
            text += &format!(", but {}", self.operands_text());
        }
        write!(out, "{} ({file}:{line})", printable(&text))
    }
}

impl std::error::Error for Reason {}
