//! The first NaN or infinity in a dump, by the rule that the `gpu` backend applies as a model runs.

use super::listing::{Entry, Order};
use super::ranges::Scanned;
use crate::content::{Block, Cell, Finding, Table, Tone};
use crate::sorting::Arrange;
use crate::units::counted;
use debugcaps_gpu::blame::{BadInput, Blame, Call, Carriers, Seen, Source};
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::json;
use std::sync::Arc;

/// One call of a layer, with those of its tensors that could be read.
struct Layer<'a> {
    call: Call,
    inputs: Vec<&'a Scanned<'a>>,
    outputs: Vec<&'a Scanned<'a>>,
    /// The places in the dump of its first tensor and of its last.
    start: usize,
    end: usize,
}

impl<'a> Layer<'a> {
    fn new(entry: &Entry, start: usize) -> Self {
        let call = Call {
            id: entry.id.clone(),
            kind: entry.kind.clone(),
            name: entry.name.clone(),
            number: 1,
            order: entry.indexed.as_ref().map_or(start as u64, |indexed| indexed.order),
            depth: entry.indexed.as_ref().map_or(0, |indexed| indexed.depth),
        };
        Self { call, inputs: Vec::new(), outputs: Vec::new(), start, end: start }
    }

    /// A layer whose outputs were not dumped, or that never ended, may still have been given bad values.
    fn judged(&self) -> &[&'a Scanned<'a>] {
        if self.outputs.is_empty() { &self.inputs } else { &self.outputs }
    }
}

fn seen(tensors: &[&Scanned]) -> Vec<Seen> {
    tensors.iter().map(|tensor| tensor.seen()).collect()
}

/// The layers of each inference, in the order in which they ended.
fn inferences<'a>(tensors: &[&'a Scanned<'a>]) -> Vec<Vec<Layer<'a>>> {
    let mut inferences = FxHashMap::<_, FxHashMap<&str, Layer>>::default();
    for (place, &tensor) in tensors.iter().enumerate() {
        let entry = tensor.entry;
        let layers = inferences.entry(entry.inference()).or_default();
        let layer = layers.entry(&entry.id).or_insert_with(|| Layer::new(entry, place));
        layer.end = place;
        if entry.is_input() { &mut layer.inputs } else { &mut layer.outputs }.push(tensor);
    }
    let in_order = |layers: FxHashMap<&str, Layer<'a>>| {
        let mut layers: Vec<_> = layers.into_values().collect();
        layers.arrange_by_key(|layer| layer.end);
        layers
    };
    inferences.into_values().map(in_order).collect()
}

/// A layer at which bad values first show. The fields are the keys of
/// docs/reference/report-json.md.
#[derive(Serialize)]
struct BadLayer<'a> {
    layer: &'a str,
    network: u64,
    iteration: Option<u64>,
    port: u64,
    verdict: &'static str,
    nan: usize,
    positive_inf: usize,
    negative_inf: usize,
    first_index: String,
    output: String,
    inputs: String,
    inputs_finite: Option<bool>,
    #[serde(skip)]
    entry: &'a Entry,
    /// In the dump.
    #[serde(skip)]
    place: usize,
}

impl<'a> BadLayer<'a> {
    fn new(layer: &Layer<'a>, source: &Source) -> Self {
        let tensor = layer.judged()[source.port];
        let entry = tensor.entry;
        let input =
            |input: &&Scanned| format!("input {}: {}", port_number(input.entry), input.describe());
        Self {
            layer: &entry.id,
            network: entry.network,
            iteration: entry.iteration,
            port: port_number(entry),
            verdict: source.verdict(),
            nan: tensor.summary.nan.count,
            positive_inf: tensor.summary.positive_infinity.count,
            negative_inf: tensor.summary.negative_infinity.count,
            first_index: source.first_index(),
            output: tensor.describe(),
            inputs: layer.inputs.iter().map(input).collect::<Vec<_>>().join("\n"),
            inputs_finite: source.had_finite_inputs().filter(|_| !layer.inputs.is_empty()),
            entry,
            place: layer.end,
        }
    }

    fn headline(&self) -> String {
        let what = if self.nan > 0 { "NaN" } else { "infinity" };
        // Without its inputs, it may have come from a layer that is not in the dump.
        let verb = if self.inputs.is_empty() { "has" } else { self.verdict };
        let when =
            self.iteration.map_or(String::new(), |number| format!(", at iteration {number}"));
        format!("{} {verb} the first {what}{when}", self.layer)
    }
}

fn port_number(entry: &Entry) -> u64 {
    entry.port.trim_start_matches(char::is_alphabetic).parse().unwrap_or(0)
}

/// The bad layers of one inference, and those that passed their values on.
fn judge<'a>(layers: &[Layer<'a>]) -> (Vec<BadLayer<'a>>, Carriers) {
    let bad_input =
        |layer: &Layer| BadInput::among(&layer.call.id, &seen(&layer.inputs)).map(Arc::new);
    let mut entered: Vec<_> =
        layers.iter().filter_map(|layer| Some((layer, bad_input(layer)?))).collect();
    entered.arrange_by_key(|(outer, _)| outer.start);
    let mut entered = entered.into_iter().peekable();
    let mut around = Vec::new();
    let mut blame = Blame::default();
    for layer in layers {
        around.extend(std::iter::from_fn(|| entered.next_if(|(outer, _)| outer.start < layer.end)));
        around.retain(|(outer, _)| outer.end > layer.end);
        let outermost = around.iter().find(|(outer, _)| outer.call.depth < layer.call.depth);
        let outer_input = outermost.map(|(_, input)| Arc::clone(input));
        blame.judge(&layer.call, seen(&layer.inputs), &seen(layer.judged()), outer_input);
    }
    blame.conclude();
    let by_id: FxHashMap<_, _> = layers.iter().map(|layer| (&layer.call.id, layer)).collect();
    let found = blame.convicted.iter().map(|source| BadLayer::new(by_id[&source.call.id], source));
    (found.collect(), blame.carriers)
}

pub(super) fn finding<'a>(tensors: &[&'a Scanned<'a>], order: Order) -> Option<Finding> {
    let mut all = Vec::new();
    let mut carriers = FxHashMap::default();
    for layers in inferences(tensors) {
        let (found, passing_on) = judge(&layers);
        carriers.extend(found.first().map(|bad| (bad.entry.inference(), passing_on)));
        all.extend(found);
    }
    all.arrange_by_key(|bad| bad.place);
    let mut named = rustc_hash::FxHashSet::default();
    all.retain(|bad| named.insert((bad.network, bad.layer)));
    let (first, others) = all.split_first()?;
    let Carriers { count, first: names } = &carriers[&first.entry.inference()];
    let names = names.join(", ") + if *count > names.len() { ", …" } else { "" };

    let side = if first.entry.is_input() { "Input" } else { "Output" };
    let mut blocks = vec![Block::Text(format!(
        "{side} {} is {}. The first is at {}.",
        first.port, first.output, first.first_index
    ))];
    if !first.inputs.is_empty() {
        blocks.push(Block::Lines { caption: "Its inputs:".into(), text: first.inputs.clone() });
    } else if let Some(before) =
        tensors[..first.place].iter().rfind(|tensor| tensor.entry.rank() == first.entry.rank())
    {
        let before = format!("{}, is {}", before.entry.label(), before.describe());
        blocks.push(Block::Text(format!(
            "Its inputs are not in the dump. The tensor before it, {before}."
        )));
    }
    if *count > 0 {
        blocks.push(Block::Text(format!(
            "{} passed it on: {names}",
            counted(*count as u64, "later layer")
        )));
    }
    if !others.is_empty() {
        let row =
            |other: &BadLayer| vec![Cell::text(&other.output), Cell::Text(other.entry.place())];
        blocks.push(Block::Text("Bad values also start in these:".into()));
        blocks.push(Block::Table(Table::new(&["tensor", "layer"], others.iter().map(row))));
    }
    blocks.extend(order.guess().map(|guess| {
        Block::Text(format!(
            "The dump does not record execution order, so it is taken from {guess}."
        ))
    }));
    let is_doubtful = order == Order::Unknown && (*count > 0 || !others.is_empty());
    let doubt = if is_doubtful { ", but the order is only that of the names" } else { "" };
    let passed_on = (*count > 0).then(|| {
        json!({ "network": first.network, "iteration": first.iteration, "count": count, "layers": names })
    });
    Some(Finding {
        kind: "bad_layer",
        tone: Tone::Error,
        headline: first.headline() + doubt,
        blocks,
        data: json!({ "first": first, "passed_on": passed_on, "others": others }),
    })
}
