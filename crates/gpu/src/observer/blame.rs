//! Tells the layer that produced a NaN or an infinity from those that pass it on.
//!
//! NaN and +inf are always bad. A -inf may be an attention mask, so the layer that makes one is
//! only a suspect: it is cleared if a later layer turns that tensor into finite values, and blamed
//! if the tensor turns into NaN or +inf, or lasts to the end of the inference. A tensor can do both,
//! on two branches. Then the suspect is blamed if its inputs were large enough to overflow.

use super::model::Model;
use super::names::Call;
use super::scan::Summary;
use super::values::joined;
use super::{CATEGORY, lock};
use crate::DType;
use debugcaps_core::Value;
use debugcaps_core::backend::{self, Site, printable};

/// How many of the layers that passed a value on are named.
const CARRIERS_NAMED: usize = 5;
/// Bounds the work for each layer: the most suspects, and tensors of each, that are followed.
const MAX_SUSPECTS: usize = 64;

/// A tensor of a layer, with its summary if it was scanned.
#[derive(Clone)]
pub(super) struct Seen {
    pub(super) dtype: DType,
    pub(super) shape: Vec<usize>,
    pub(super) summary: Option<Summary>,
}

/// What is known of the bad values in one inference.
#[derive(Default)]
pub(super) struct Blame {
    /// Of the layers that were blamed, the one that began last.
    latest_source: Option<Call>,
    has_spoken: bool,
    suspects: Vec<Suspect>,
    carriers: Carriers,
}

struct Suspect {
    source: Source,
    /// The tensors that hold its -inf. A summary is as good as a fingerprint.
    tensors: Vec<Summary>,
    /// Whether a later layer has made finite values of one.
    is_absorbed: bool,
    carriers: Carriers,
}

/// The layers that passed bad values on.
#[derive(Default)]
struct Carriers {
    count: usize,
    first: Vec<String>,
}

impl Carriers {
    fn add(&mut self, id: &str) {
        self.count += 1;
        if self.first.len() < CARRIERS_NAMED {
            self.first.push(printable(id).into_owned());
        }
    }
}

/// A layer at which bad values first show.
struct Source {
    call: Call,
    port: usize,
    output: Seen,
    summary: Summary,
    inputs: Vec<Seen>,
}

impl Summary {
    fn is_surely_bad(&self) -> bool {
        self.nan.count + self.positive_infinity.count > 0
    }

    fn is_clean(&self) -> bool {
        !self.is_surely_bad() && self.negative_infinity.count == 0
    }

    /// Whether its -inf is plainly a mask's: the rest is zero, a boolean input chose it, or it is
    /// the same share of the tensor as in an input.
    fn is_masked(&self, inputs: &[Seen]) -> bool {
        let product = |a: &Self, b: &Self| a.negative_infinity.count as u128 * b.elements as u128;
        let has_same_share = |it: &Self| !it.is_clean() && product(self, it) == product(it, self);
        (self.min, self.max) == (0.0, 0.0)
            || inputs.iter().any(|input| input.dtype == DType::Bool)
            || summaries(inputs).any(has_same_share)
    }
}

fn summaries(tensors: &[Seen]) -> impl Iterator<Item = &Summary> {
    tensors.iter().filter_map(|tensor| tensor.summary.as_ref())
}

impl Blame {
    /// Takes in a layer that has ended, and says what it has to do with bad values.
    pub(super) fn judge(
        &mut self,
        model: &Model,
        iteration: u64,
        call: &Call,
        inputs: Vec<Seen>,
        outputs: &[Seen],
    ) -> Option<&'static str> {
        let is_input =
            |suspect: &Suspect| summaries(&inputs).any(|input| suspect.tensors.contains(input));
        let is_from_body = |suspect: &Suspect| {
            suspect.source.call.ran_inside(call)
                && summaries(outputs).any(|output| suspect.tensors.contains(output))
        };
        let carried = self.suspects.iter().position(|it| is_input(it) || is_from_body(it));
        let find = |is_wanted: fn(&Summary) -> bool| {
            let wanted =
                |(port, output): (_, &Seen)| Some((port, output.summary.filter(is_wanted)?));
            outputs.iter().enumerate().find_map(wanted)
        };
        let Some((port, summary)) = find(Summary::is_surely_bad).or(find(|it| !it.is_clean()))
        else {
            if summaries(outputs).next().is_some() {
                self.suspects.retain_mut(|suspect| {
                    suspect.is_absorbed |= is_input(suspect);
                    !suspect.is_absorbed || suspect.source.could_overflow()
                });
            }
            return None;
        };
        let has_bad_input = summaries(&inputs).any(Summary::is_surely_bad);
        // Bad values may also come by a way that the runtime does not show.
        let has_hidden_input = inputs.is_empty() || inputs.iter().any(|it| it.summary.is_none());
        let could_be_carried = has_hidden_input || summaries(&inputs).any(|it| !it.is_clean());
        let is_passed_on =
            self.latest_source.as_ref().is_some_and(|it| could_be_carried || it.ran_inside(call));
        let is_mask = !has_bad_input && summary.is_masked(&inputs);
        let source =
            Source { call: call.clone(), port, output: outputs[port].clone(), summary, inputs };

        if let Some(place) = carried.filter(|_| !has_bad_input) {
            if summary.is_surely_bad() {
                let suspect = self.suspects.remove(place);
                self.convict(model, iteration, suspect);
                self.carriers.add(&call.id);
            } else {
                let Suspect { tensors, carriers, .. } = &mut self.suspects[place];
                tensors.truncate(MAX_SUSPECTS - 1);
                tensors.push(summary);
                carriers.add(&call.id);
            }
        } else if is_mask && !summary.is_surely_bad() {
            return Some("mask");
        } else if is_passed_on {
            self.carriers.add(&call.id);
        } else if summary.is_surely_bad() || has_bad_input {
            self.report(model, iteration, &source);
            return Some(source.verdict());
        } else {
            if self.suspects.len() < MAX_SUSPECTS {
                self.suspects.push(Suspect {
                    source,
                    tensors: vec![summary],
                    is_absorbed: false,
                    carriers: Carriers::default(),
                });
            }
            return Some("produced -inf");
        }
        Some("passed on")
    }

    /// Ends the inference.
    pub(super) fn conclude(mut self, model: &Model, iteration: u64) {
        static SPREAD: Site = Site::new(
            CATEGORY,
            "bad values passed on",
            &["network", "iteration", "count", "layers"],
        );
        for suspect in std::mem::take(&mut self.suspects).into_iter().filter(|it| !it.is_absorbed) {
            self.convict(model, iteration, suspect);
        }
        let Carriers { count, first } = self.carriers;
        if self.has_spoken && count > 0 {
            let layers = first.join(", ") + if count > first.len() { ", …" } else { "" };
            let noun = if count == 1 { "layer" } else { "layers" };
            model.log().say(format_args!(
                "{count} later {noun} of iteration {iteration} passed bad values on: {layers}"
            ));
            let [network, iteration, count] =
                [model.number, iteration, count as u64].map(Value::Unsigned);
            backend::mark(&SPREAD, None, &[network, iteration, count, Value::Text(&layers)]);
        }
    }

    fn convict(&mut self, model: &Model, iteration: u64, suspect: Suspect) {
        self.report(model, iteration, &suspect.source);
        self.carriers.count += suspect.carriers.count;
        self.carriers.first.extend(suspect.carriers.first);
        self.carriers.first.truncate(CARRIERS_NAMED);
    }

    fn report(&mut self, model: &Model, iteration: u64, source: &Source) {
        if self.latest_source.as_ref().is_none_or(|it| it.order < source.call.order) {
            self.latest_source = Some(source.call.clone());
        }
        source.mark(model, iteration);
        if lock(&model.mentioned).insert(source.call.id.clone()) {
            self.has_spoken = true;
            model.log().say(source.message(model, iteration));
        }
    }
}

impl Source {
    fn verdict(&self) -> &'static str {
        if summaries(&self.inputs).any(Summary::is_surely_bad) { "received" } else { "produced" }
    }

    /// Whether a sum of products of the inputs could pass the largest value of the output's type.
    fn could_overflow(&self) -> bool {
        let largest = match self.output.dtype {
            DType::F16 => 65504.0,
            DType::F64 => f64::MAX,
            _ => f32::MAX.into(),
        };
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
        self.inputs
            .iter()
            .enumerate()
            .map(|(port, input)| format!("input {port}: {}", describe(input)))
    }

    /// It starts as upstream's does, for scripts that look for that.
    fn message(&self, model: &Model, iteration: u64) -> String {
        let (id, name, port) = (printable(&self.call.id), printable(&model.name), self.port);
        let what = if self.summary.nan.count > 0 { "nan" } else { "inf" };
        let verdict = match (self.verdict(), self.had_finite_inputs()) {
            ("received", _) => "it came in with an input, from no layer of this inference",
            _ if self.inputs.is_empty() => "it starts at this layer, which has no inputs",
            (_, Some(true)) => "this layer produced it from finite inputs",
            (_, Some(false)) => "this layer produced it from inputs that were finite but for -inf",
            (_, None) => "this layer produced it; the inputs that could be read were finite",
        };
        let (output, index) = (describe(&self.output), self.first_index());
        let inputs: String = self.input_lines().map(|line| format!("\n  {line}")).collect();
        format!(
            "{what} WAS FOUND: {id}({port}) at iteration {iteration} of {name}: {verdict}\n  \
             output {port}: {output}; the first is at {index}{inputs}"
        )
    }

    /// Starts a trace if there is none, so that the answer outlasts the terminal and a crash.
    fn mark(&self, model: &Model, iteration: u64) {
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
