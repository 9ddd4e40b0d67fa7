//! A layer at which bad values first show, and how that is told.

use super::common::CATEGORY;
use super::model::Model;
use super::names::Call;
use super::scan::Summary;
use super::values::joined;
use crate::tensor::DType;
use crate::verdict::BadValue;
use debugcaps_core::Value;
use debugcaps_core::backend::{self, Site, printable};
use std::sync::Arc;

/// A tensor of a layer, with its summary if it was scanned.
#[derive(Clone)]
pub(super) struct Seen {
    pub(super) dtype: DType,
    pub(super) shape: Vec<usize>,
    pub(super) summary: Option<Summary>,
}

pub(super) struct Source {
    pub(super) call: Call,
    pub(super) port: usize,
    pub(super) output: Seen,
    pub(super) summary: Summary,
    pub(super) inputs: Vec<Seen>,
    /// Where they entered a layer around this one, if they did.
    pub(super) entry: Option<Arc<BadInput>>,
}

/// An input that has a NaN or +inf.
pub(super) struct BadInput {
    layer: String,
    port: usize,
    tensor: Seen,
}

impl BadInput {
    pub(super) fn among(layer: &str, inputs: &[Seen]) -> Option<Self> {
        let port = inputs.iter().position(|it| it.summary.is_some_and(|it| it.is_surely_bad()))?;
        Some(Self { layer: printable(layer).into(), port, tensor: inputs[port].clone() })
    }

    fn place(&self) -> String {
        format!("input {} of {}", self.port, self.layer)
    }
}

impl Summary {
    pub(super) fn is_surely_bad(&self) -> bool {
        self.nan.count + self.positive_infinity.count > 0
    }

    pub(super) fn is_clean(&self) -> bool {
        !self.is_surely_bad() && self.negative_infinity.count == 0
    }

    /// Whether its -inf is plainly a mask's: the rest is zero, a boolean input chose it, or it is
    /// the same share of the tensor as in an input.
    pub(super) fn is_masked(&self, inputs: &[Seen]) -> bool {
        let product = |a: &Self, b: &Self| a.negative_infinity.count as u128 * b.elements as u128;
        let has_same_share = |it: &Self| !it.is_clean() && product(self, it) == product(it, self);
        (self.min, self.max) == (0.0, 0.0)
            || inputs.iter().any(|input| input.dtype == DType::Bool)
            || summaries(inputs).any(has_same_share)
    }
}

pub(super) fn summaries(tensors: &[Seen]) -> impl Iterator<Item = &Summary> {
    tensors.iter().filter_map(|tensor| tensor.summary.as_ref())
}

impl Source {
    fn is_producer(&self) -> bool {
        self.entry.is_none() && !summaries(&self.inputs).any(Summary::is_surely_bad)
    }

    pub(super) fn verdict(&self) -> &'static str {
        if self.is_producer() { "produced" } else { "received" }
    }

    /// Whether a sum of products of the inputs could pass the largest value of the output's type.
    pub(super) fn could_overflow(&self) -> bool {
        let largest = self.output.dtype.largest_float().unwrap_or(f64::MAX);
        let magnitudes = summaries(&self.inputs)
            .filter(|it| it.min <= it.max)
            .map(|it| it.max.max(-it.min).max(1.0));
        let terms = self
            .inputs
            .first()
            .and_then(|input| input.shape.last())
            .map_or(1.0, |&length| length as f64);
        magnitudes.product::<f64>() * terms >= largest
    }

    /// Whether the inputs were finite, if that is known.
    fn had_finite_inputs(&self) -> Option<bool> {
        let are_clean = summaries(&self.inputs).all(Summary::is_clean);
        (!are_clean || self.inputs.iter().all(|it| it.summary.is_some())).then_some(are_clean)
    }

    /// The place of the first bad value, as in `[0,3,17]`. A mask in the inputs excuses -inf.
    fn first_index(&self) -> String {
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

    fn input_lines(&self) -> impl Iterator<Item = String> {
        let own = self.inputs.iter().enumerate();
        let outer = self.entry.iter().map(|it| format!("{}: {}", it.place(), describe(&it.tensor)));
        own.map(|(port, input)| format!("input {port}: {}", describe(input))).chain(outer)
    }

    pub(super) fn to_value(&self, model: &Model, iteration: u64) -> BadValue {
        let Summary { nan, positive_infinity, negative_infinity, .. } = self.summary;
        BadValue {
            layer: self.call.id.clone(),
            network: model.name.clone(),
            iteration,
            port: self.port,
            is_producer: self.is_producer() && !self.inputs.is_empty(),
            nan: nan.count,
            infinite: positive_infinity.count + negative_infinity.count,
            message: self.message(model, iteration),
        }
    }

    /// It starts as upstream's does, for scripts that look for that.
    fn message(&self, model: &Model, iteration: u64) -> String {
        let (id, name, port) = (printable(&self.call.id), printable(&model.name), self.port);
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
        let (output, index) = (describe(&self.output), self.first_index());
        let inputs: String = self.input_lines().map(|line| format!("\n  {line}")).collect();
        format!(
            "{what} WAS FOUND: {id}({port}) at iteration {iteration} of {name}: {verdict}\n  \
             output {port}: {output}; the first is at {index}{inputs}"
        )
    }

    /// Starts a trace if there is none, so that the answer outlasts the terminal and a crash.
    pub(super) fn mark(&self, model: &Model, iteration: u64) {
        #[rustfmt::skip]
        static BAD_VALUE: Site = Site::new(CATEGORY, "bad value", &[
            "layer", "network", "iteration", "port", "verdict", "nan", "positive_inf",
            "negative_inf", "first_index", "output", "inputs", "inputs_finite",
        ]);
        let count = |count: usize| Value::Unsigned(count as u64);
        let (index, output) = (self.first_index(), describe(&self.output));
        let inputs = self.input_lines().collect::<Vec<_>>().join("\n");
        let values = [
            Value::Text(&self.call.id),
            Value::Unsigned(model.number),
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

/// As in `f16[2,4] from -3.0 to 512.0, with 2 +inf`.
fn describe(tensor: &Seen) -> String {
    let text = format!("{}[{}]", tensor.dtype.name(), joined(&tensor.shape, ","));
    let Some(summary) = tensor.summary else { return text + " cannot be read" };
    let number = |value: f64| match tensor.dtype {
        DType::F64 => format!("{value:?}"),
        dtype if dtype.is_float() => format!("{:?}", value as f32),
        _ => format!("{value}"),
    };
    let range = (summary.min <= summary.max)
        .then(|| format!(" from {} to {}", number(summary.min), number(summary.max)));
    let tallies = [
        (summary.nan, "NaN"),
        (summary.positive_infinity, "+inf"),
        (summary.negative_infinity, "-inf"),
    ];
    let bad = tallies.iter().filter(|(tally, _)| tally.count > 0);
    let bad: Vec<_> = bad.map(|(tally, what)| format!("{} {what}", tally.count)).collect();
    let with = if bad.is_empty() { "" } else { ", with " };
    format!("{text}{}{with}{}", range.unwrap_or_default(), bad.join(" and "))
}
