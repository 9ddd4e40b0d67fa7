//! The forms in which an IR is written, and the reading of a [`Graph`] that they share.

pub(crate) mod diff;
pub(crate) mod dot;
mod layers;
pub(crate) mod xml;

use crate::graph::{Graph, Node};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// One output of one node.
#[derive(Clone, Copy)]
struct Port {
    node: usize,
    output: usize,
}

impl Graph {
    pub(crate) fn empty() -> Self {
        Self {
            nodes: Vec::new(),
            text: String::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            attributes: Vec::new(),
        }
    }

    fn str(&self, range: &Range<usize>) -> &str {
        &self.text[range.clone()]
    }

    fn attributes_of(&self, node: &Node) -> impl ExactSizeIterator<Item = (&str, &str)> + Clone {
        let pairs = self.attributes[node.attributes.clone()].iter();
        pairs.map(|[key, value]| (self.str(key), self.str(value)))
    }

    /// Where each of `inputs` comes from, if anything makes it.
    fn sources(&self) -> Vec<Option<Port>> {
        let ports_of = |(at, node): (usize, &Node)| {
            let values = self.outputs[node.outputs.clone()].iter().enumerate();
            values.map(move |(output, &value)| (value, Port { node: at, output }))
        };
        // Filled backwards, so that a value read before it is made comes from its first maker.
        let mut makers: FxHashMap<_, _> =
            self.nodes.iter().enumerate().rev().flat_map(ports_of).collect();
        let mut sources = vec![None; self.inputs.len()];
        for (at, node) in self.nodes.iter().enumerate() {
            for input in node.inputs.clone() {
                sources[input] = makers.get(&self.inputs[input]).copied();
            }
            makers.extend(ports_of((at, node)));
        }
        sources
    }
}
