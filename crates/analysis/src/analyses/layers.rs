//! The first bad layer, and the time of each layer, from the gpu backend or from OpenVINO's own tasks.

use super::{Analysis, Finding, Gravest, Summary};
use crate::content::{Block, Cell, Table, Tone};
use crate::conventions::collectives::is_collective;
use crate::examined::Examined;
use crate::sorting::Arrange;
use crate::timeline::Timeline;
use crate::units::{Nanos, counted};
use debugcaps_trace::model::{Event, Id, Kind, What};
use debugcaps_trace::schema::{category, event};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::borrow::Cow;

/// The category of the ITT task that OpenVINO names for a node. The task around it is named for its type.
const OPENVINO_NODES: &str = "ov::op::cpu::details";

#[derive(Default)]
pub(super) struct Layers {
    layers: FxHashMap<Key, Layer>,
    /// The earliest bad value of each layer that made any.
    sources: FxHashMap<Key, (Nanos, BadValue)>,
    spreads: Vec<(Id, Spread)>,
    /// How many layers ran, by process, network and iteration.
    counts: FxHashMap<(Id, u64, u64), u64>,
    has_nodes: bool,
}

/// A process, one of its networks, and a layer's id.
type Key = (Id, u64, String);

#[derive(Default, Serialize)]
struct Layer {
    id: String,
    #[serde(rename = "type")]
    kind: String,
    network: u64,
    count: u64,
    /// Without `debugging_ns`.
    total_ns: Nanos,
    /// Spent on fetching, dumping and scanning its outputs.
    debugging_ns: Nanos,
    /// Of its first call.
    inputs: String,
    outputs: String,
    #[serde(skip)]
    first_start: Option<Nanos>,
}

/// The arguments of a layer's slice, or of one that dumps or scans a port of a `layer`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Slice<'a> {
    #[serde(borrow, rename = "type")]
    kind: Cow<'a, str>,
    network: u64,
    iteration: u64,
    #[serde(borrow)]
    inputs: Cow<'a, str>,
    #[serde(borrow)]
    outputs: Cow<'a, str>,
    layer: Option<String>,
    port: String,
}

#[derive(Deserialize, Serialize)]
struct BadValue {
    layer: String,
    network: u64,
    iteration: u64,
    port: u64,
    verdict: String,
    nan: u64,
    positive_inf: u64,
    negative_inf: u64,
    first_index: String,
    output: String,
    #[serde(default)]
    inputs: String,
    inputs_finite: Option<bool>,
}

#[derive(Deserialize, Serialize)]
struct Spread {
    network: u64,
    iteration: u64,
    count: u64,
    layers: String,
}

impl Analysis for Layers {
    type Summary = Gravest;
    const CATEGORIES: &[&str] = &[category::GPU, OPENVINO_NODES];

    fn event(&mut self, event: &Event) {
        let (args, start) = (&*event.args.json(), event.time);
        match (event.what, event.name()) {
            (What::Instant, event::BAD_VALUE) => {
                let Ok(value) = serde_json::from_slice::<BadValue>(args) else { return };
                let key = (event.track.pid.clone(), value.network, value.layer.clone());
                if self.sources.get(&key).is_none_or(|(known, _)| start < *known) {
                    self.sources.insert(key, (start, value));
                }
            }
            (What::Instant, event::BAD_VALUES_PASSED_ON) => {
                self.spreads.extend(
                    serde_json::from_slice(args).map(|spread| (event.track.pid.clone(), spread)),
                );
            }
            _ if event.category() == OPENVINO_NODES => self.has_nodes = true,
            (What::Slice { .. }, name) => {
                let Ok(slice) = serde_json::from_slice::<Slice>(args) else { return };
                self.slice(event.track.pid.clone(), name, slice, start, event.end() - start);
            }
            _ => {}
        }
    }

    fn summarise(mut self, file: &Examined) -> Gravest {
        let timeline = &file.timeline;
        if self.has_nodes {
            self.add_nodes(timeline);
        }
        let (bad, precedence) =
            self.first_bad_layer(timeline.catalog.anchor().unwrap_or(0)).unzip();
        let most = self.most_in_an_inference();
        let mut all = Gravest::of(file, bad).with_precedence(precedence.unwrap_or_default());
        all.combine(Gravest::of(file, layer_table(self.layers, most, timeline)));
        all
    }
}

impl BadValue {
    /// Orders the first bad values of different ranks. Their clocks may disagree, so the time comes last.
    /// What a collective gives back has come from another rank, even if this one's input was finite.
    fn precedence(&self, unix_time: Nanos) -> [i64; 3] {
        let came_from_elsewhere = self.verdict != "produced" || is_collective(&self.layer);
        [self.iteration as i64, came_from_elsewhere.into(), unix_time]
    }
}

impl Layers {
    fn slice(&mut self, pid: Id, name: &str, slice: Slice, start: Nanos, length: Nanos) {
        match slice.layer {
            // Inputs are read before the layer's slice begins, and outputs inside it.
            Some(id) if slice.port.starts_with("dst") => {
                let layer = self.layers.entry((pid, slice.network, id)).or_default();
                layer.debugging_ns = layer.debugging_ns.saturating_add(length);
            }
            None if name.contains(':') => self.ran(pid, name, slice, start, length),
            _ => {}
        }
    }

    fn ran(&mut self, pid: Id, name: &str, slice: Slice, start: Nanos, length: Nanos) {
        *self.counts.entry((pid.clone(), slice.network, slice.iteration)).or_default() += 1;
        let layer = self.layers.entry((pid, slice.network, name.to_owned())).or_default();
        layer.count += 1;
        layer.total_ns = layer.total_ns.saturating_add(length);
        if layer.first_start.is_none_or(|first| start < first) {
            layer.first_start = Some(start);
            layer.kind = slice.kind.into();
            layer.inputs = slice.inputs.into();
            layer.outputs = slice.outputs.into();
        }
    }

    fn add_nodes(&mut self, timeline: &Timeline) {
        for track in &timeline.tracks {
            let mut before = None;
            for node in &track.slices {
                let around = before.replace(node).map_or("", |outer| timeline.name(outer));
                if timeline.label(node).category() == OPENVINO_NODES {
                    let kind = around.strip_suffix("::execute").unwrap_or_default().into();
                    let slice = Slice { kind, ..Slice::default() };
                    self.ran(
                        track.pid.clone(),
                        timeline.name(node),
                        slice,
                        node.start,
                        node.duration(),
                    );
                }
            }
        }
    }

    /// Of each network, added up. There are more ids if a model branches, or a host learns names as it goes.
    fn most_in_an_inference(&self) -> u64 {
        let mut of_network = FxHashMap::<_, u64>::default();
        for ((pid, network, _), &count) in &self.counts {
            let most = of_network.entry((pid, network)).or_default();
            *most = count.max(*most);
        }
        of_network.values().sum()
    }

    /// The finding, and its precedence among those of other files.
    fn first_bad_layer(&self, anchor: Nanos) -> Option<(Finding, [i64; 3])> {
        let mut sources: Vec<_> = self.sources.iter().collect();
        sources.arrange_by_key(|&(key, (time, _))| (time, key));
        let mut processes = FxHashSet::default();
        let firsts = sources.iter().enumerate().filter(|(_, ((pid, ..), _))| processes.insert(pid));
        let ranked = firsts.map(|(place, (_, (time, value)))| {
            (value.precedence(time.saturating_add(anchor)), place)
        });
        let (precedence, place) = ranked.min()?;
        sources[..=place].rotate_right(1);
        let ((pid, ..), (_, first)) = sources[0];
        let BadValue { layer, iteration, port, output, first_index, .. } = first;
        let what = if first.nan > 0 { "NaN" } else { "infinity" };
        let verb = if first.verdict == "produced" { "produced" } else { "received" };
        let inputs = match first.inputs_finite {
            _ if first.inputs.is_empty() => "It has no inputs.",
            Some(true) => "Its inputs were finite:",
            Some(false) => "Its inputs were not all finite:",
            None => "The inputs that could be read were finite:",
        };
        let is_its = |(process, spread): &&(Id, Spread)| {
            (process, spread.network, spread.iteration) == (pid, first.network, *iteration)
        };
        let spread = self.spreads.iter().find(is_its).map(|(_, spread)| spread);
        let mut blocks = vec![
            Block::Text(format!("Output {port} is {output}. The first is at {first_index}.")),
            Block::Lines { caption: inputs.to_owned(), text: first.inputs.clone() },
        ];
        blocks.extend(spread.map(|Spread { count, layers, .. }| {
            Block::Text(format!("{} passed it on: {layers}", counted(*count, "later layer")))
        }));
        let others: Vec<_> = sources[1..].iter().map(|(_, (_, other))| other).collect();
        if !others.is_empty() {
            let row = |bad: &&BadValue| {
                vec![Cell::Count(bad.iteration), Cell::text(&bad.output), Cell::text(&bad.layer)]
            };
            blocks.push(Block::Text(
                "These have bad values too, and were seen to get none:".to_owned(),
            ));
            blocks.push(Block::Table(Table::new(
                &["iteration", "output", "layer"],
                others.iter().map(row),
            )));
        }
        let finding = Finding {
            kind: "bad_layer",
            tone: Tone::Error,
            headline: format!("{layer} {verb} the first {what}, at iteration {iteration}"),
            blocks,
            data: json!({ "first": first, "passed_on": spread, "others": others }),
        };
        Some((finding, precedence))
    }
}

fn layer_table(layers: FxHashMap<Key, Layer>, most: u64, timeline: &Timeline) -> Option<Finding> {
    if layers.is_empty() {
        return None;
    }
    let mut on_the_host = FxHashSet::default();
    let mut self_times = FxHashMap::<_, Nanos>::default();
    for track in &timeline.tracks {
        for (slice, own) in track.slices.iter().zip(track.self_times()) {
            *self_times.entry(timeline.name_id(slice)).or_default() += own;
            on_the_host.extend((track.kind == Kind::Host).then(|| timeline.name_id(slice)));
        }
    }
    let complete = |((_, network, id), layer): (Key, Layer)| {
        // A layer that its runtime timed is on a device's track, and was looked at afterwards.
        let inside = if timeline.names.get(&id).is_some_and(|name| on_the_host.contains(&name)) {
            layer.debugging_ns
        } else {
            0
        };
        let total_ns = layer.total_ns.saturating_sub(inside).max(0);
        (layer.count > 0).then_some(Layer { id, network, total_ns, ..layer })
    };
    let mut layers: Vec<_> = layers.into_iter().filter_map(complete).collect();
    layers.arrange_by(|a, b| (a.first_start, &a.id).cmp(&(b.first_start, &b.id)));
    let mut slowest: Vec<_> = layers.iter().zip(1..).collect();
    // The outermost layer of a model always lasts longest, which tells nobody anything.
    let own_time = |layer: &Layer| {
        let own = timeline.names.get(&layer.id).and_then(|name| self_times.get(&name));
        own.map_or(0, |own| layer.total_ns.min(*own))
    };
    slowest.arrange_by_key(|(layer, _)| std::cmp::Reverse(own_time(layer)));
    let ran = match layers.len() as u64 {
        all if all <= most => format!("{} ran", counted(all, "layer")),
        _ => format!("Up to {} ran in an inference", counted(most, "layer")),
    };
    let headline = format!("{ran}, and {} took the longest", slowest.first()?.0.id);
    let row = |&(layer, order): &(&Layer, u64)| {
        vec![
            Cell::Time(own_time(layer)),
            Cell::Time(layer.total_ns),
            Cell::Time(layer.total_ns / layer.count as Nanos),
            Cell::Count(layer.count),
            Cell::Count(order),
            Cell::text(&layer.outputs),
            Cell::text(&layer.id),
        ]
    };
    let table = Table::new(
        &["self", "total", "mean", "count", "order", "outputs", "layer"],
        slowest.iter().map(row),
    );
    let mut blocks = vec![Block::Table(table)];
    if layers.iter().any(|layer| layer.debugging_ns > 0) {
        blocks.push(Block::Text("These times leave out dumping and scanning.".to_owned()));
    }
    Some(Finding {
        kind: "layers",
        tone: Tone::Info,
        headline,
        blocks,
        data: json!({ "layers": layers }),
    })
}
