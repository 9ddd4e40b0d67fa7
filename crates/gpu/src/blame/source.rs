//! A layer at which bad values first show, and how that is told.

use super::call::Call;
use super::masks;
use super::summary::{Seen, Summary, joined, summaries};
use crate::verdict::BadValue;
use debugcaps_core::Value;
use debugcaps_core::backend::schema::category::GPU as CATEGORY;
use debugcaps_core::backend::schema::event;
use debugcaps_core::backend::{self, Site, printable};
use std::sync::Arc;

/// A layer that is blamed.
#[derive(Debug)]
pub struct Source {
    /// The layer.
    pub call: Call,
    /// Which of its outputs has the bad values.
    pub port: usize,
    /// That output.
    pub output: Seen,
    /// That output's summary.
    pub summary: Summary,
    /// Empty if the layer shows none.
    pub inputs: Vec<Seen>,
    /// Where they entered a layer around this one, if they did.
    pub(super) entry: Option<Arc<BadInput>>,
}

/// An input that has a NaN or +inf.
#[derive(Debug)]
pub struct BadInput {
    layer: String,
    port: usize,
    tensor: Seen,
}

impl BadInput {
    /// The first of a layer's inputs that is one.
    pub fn among(layer: &str, inputs: &[Seen]) -> Option<Self> {
        let port = inputs.iter().position(|it| it.summary.is_some_and(|it| it.is_surely_bad()))?;
        Some(Self { layer: printable(layer).into(), port, tensor: inputs[port].clone() })
    }

    fn place(&self) -> String {
        format!("input {} of {}", self.port, self.layer)
    }
}

impl Source {
    fn is_producer(&self) -> bool {
        self.entry.is_none() && !summaries(&self.inputs).any(Summary::is_surely_bad)
    }

    /// `produced`, or `received` if they came in with an input.
    pub fn verdict(&self) -> &'static str {
        if self.is_producer() { "produced" } else { "received" }
    }

    pub(super) fn could_overflow(&self) -> bool {
        masks::could_overflow(&self.inputs, self.output.dtype.largest_float().unwrap_or(f64::MAX))
    }

    /// Whether the inputs were finite, if that is known.
    pub fn had_finite_inputs(&self) -> Option<bool> {
        let are_clean = summaries(&self.inputs).all(Summary::is_clean);
        (!are_clean || self.inputs.iter().all(|it| it.summary.is_some())).then_some(are_clean)
    }

    /// The place of the first bad value, as in `[0,3,17]`. A mask in the inputs excuses -inf.
    pub fn first_index(&self) -> String {
        let Summary { nan, positive_infinity, negative_infinity, .. } = self.summary;
        let is_excused = self.summary.is_surely_bad() && self.had_finite_inputs() == Some(false);
        let firsts =
            [nan.first, positive_infinity.first, negative_infinity.first.filter(|_| !is_excused)];
        let mut rest = firsts.into_iter().flatten().min().unwrap_or_default();
        let mut index = self.output.shape.clone();
        for place in index.iter_mut().rev() {
            (*place, rest) = (rest % *place, rest / *place);
        }
        format!("[{}]", joined(&index, ","))
    }

    /// A description of each input.
    pub fn input_lines(&self) -> impl Iterator<Item = String> {
        let own = self.inputs.iter().enumerate();
        let outer = self.entry.iter().map(|it| format!("{}: {}", it.place(), it.tensor.describe()));
        own.map(|(port, input)| format!("input {port}: {}", input.describe())).chain(outer)
    }

    /// The finding, for an inference of the model called `network`.
    pub fn to_value(&self, network: &str, iteration: u64) -> BadValue {
        let Summary { nan, positive_infinity, negative_infinity, .. } = self.summary;
        BadValue {
            layer: self.call.id.clone(),
            network: network.to_owned(),
            iteration,
            port: self.port,
            is_producer: self.is_producer() && !self.inputs.is_empty(),
            nan: nan.count,
            infinite: positive_infinity.count + negative_infinity.count,
            message: self.message(network, iteration),
        }
    }

    /// It starts as upstream's does, for scripts that look for that.
    fn message(&self, network: &str, iteration: u64) -> String {
        let (id, name, port) = (printable(&self.call.id), printable(network), self.port);
        let what = if self.summary.nan.count > 0 { "nan" } else { "inf" };
        let input = self.entry.as_ref().map_or("an input".into(), |entry| entry.place());
        let verdict = match self.had_finite_inputs() {
            _ if !self.is_producer() => {
                &format!("it came in with {input}, from no layer of this inference")
            }
            _ if self.inputs.is_empty() => "it is first seen at this layer, which shows no inputs",
            Some(true) => "this layer produced it from finite inputs",
            Some(false) => "this layer produced it from inputs that were finite but for -inf",
            None => "this layer produced it; the inputs that could be read were finite",
        };
        let (output, index) = (self.output.describe(), self.first_index());
        let inputs: String = self.input_lines().map(|line| format!("\n  {line}")).collect();
        format!(
            "{what} WAS FOUND: {id}({port}) at iteration {iteration} of {name}: {verdict}\n  \
             output {port}: {output}; the first is at {index}{inputs}"
        )
    }

    /// Starts a trace if there is none, so that the answer outlasts the terminal and a crash.
    pub fn mark(&self, network: u64, iteration: u64) {
        #[rustfmt::skip]
        static BAD_VALUE: Site = Site::new(CATEGORY, event::BAD_VALUE, &[
            "layer", "network", "iteration", "port", "verdict", "nan", "positive_inf",
            "negative_inf", "first_index", "output", "inputs", "inputs_finite",
        ]);
        let count = |count: usize| Value::Unsigned(count as u64);
        let (index, output) = (self.first_index(), self.output.describe());
        let inputs = self.input_lines().collect::<Vec<_>>().join("\n");
        let values = [
            Value::Text(&self.call.id),
            Value::Unsigned(network),
            Value::Unsigned(iteration),
            count(self.port),
            Value::Text(self.verdict()),
            count(self.summary.nan.count),
            count(self.summary.positive_infinity.count),
            count(self.summary.negative_infinity.count),
            Value::Text(&index),
            Value::Text(&output),
            Value::Text(&inputs),
            self.had_finite_inputs().map_or(Value::Absent, Value::Bool),
        ];
        backend::mark(&BAD_VALUE, None, &values);
    }
}
