//! A graph as the layers and edges of an OpenVINO net, which must have no cycle and no open input.

use super::Port;
use crate::graph::{Graph, Role};
use std::borrow::Cow;

/// Types that OpenVINO's reader takes for its own, whatever their version says.
const RESERVED_TYPES: [&str; 6] =
    ["Parameter", "Result", "Const", "Constant", "ReadValue", "Assign"];

#[derive(Default)]
pub(super) struct Net<'a> {
    /// In topological order. A layer's id is its place here.
    pub(super) layers: Vec<Layer<'a>>,
    pub(super) edges: Vec<Edge>,
}

pub(super) struct Layer<'a> {
    pub(super) role: Role,
    pub(super) name: Cow<'a, str>,
    pub(super) kind: Cow<'a, str>,
    /// The node whose attributes it shows.
    pub(super) node: Option<usize>,
    pub(super) inputs: usize,
    pub(super) outputs: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Edge {
    pub(super) from: LayerPort,
    pub(super) to: LayerPort,
}

/// A layer's id, and the id of one of its ports. Outputs are numbered after inputs.
pub(super) type LayerPort = (usize, usize);

/// One chain from `Start` to `End`, in program order.
pub(super) fn control_flow(graph: &Graph) -> Net<'_> {
    let mut net = Net::default();
    let mut previous = net.parameter("Start".into(), None);
    for (at, node) in graph.nodes.iter().enumerate() {
        let id = match node.loop_begin {
            Some(begin) => net.operation(graph, at, &[previous, net.output(begin + 1, 0)], 1),
            None => net.operation(graph, at, &[previous], 1),
        };
        previous = net.output(id, 0);
    }
    net.result("End".into(), None, previous);
    net
}

/// The parameters, and whatever feeds a result or an effect.
pub(super) fn data_flow(graph: &Graph) -> Net<'_> {
    let sources = graph.sources();
    let mut net = Net::default();
    let mut layer_of = vec![None; graph.nodes.len()];
    let mut inputs = Vec::new();
    for at in producers_first(graph, &sources) {
        let node = &graph.nodes[at];
        let name = Cow::from(graph.str(&node.name));
        inputs.clear();
        for input in node.inputs.clone() {
            let source = sources[input].map(|port| (port, layer_of[port.node]));
            inputs.push(match source {
                Some((port, Some(layer))) => net.output(layer, port.output),
                Some((port, None)) => {
                    let maker = graph.str(&graph.nodes[port.node].name);
                    net.parameter(format!("back edge from {maker}").into(), None)
                }
                None => net.parameter(format!("undefined {}", graph.inputs[input]).into(), None),
            });
        }
        match (node.role, inputs.as_slice(), node.outputs.len()) {
            (Role::Parameter, [], 0 | 1) => layer_of[at] = Some(net.parameter(name, Some(at)).0),
            (Role::Result, &[input], 0) => net.result(name, Some(at), input),
            (_, _, outputs) => {
                let id = net.operation(graph, at, &inputs, outputs.max(1));
                layer_of[at] = Some(id);
                if node.has_effect {
                    net.result(format!("effect {at}").into(), None, net.output(id, 0));
                }
            }
        }
    }
    net
}

/// The nodes of the data flow, each after those that feed it, except across a cycle.
fn producers_first(graph: &Graph, sources: &[Option<Port>]) -> Vec<usize> {
    let nodes = || graph.nodes.iter().enumerate();
    let parameters = nodes().filter(|(_, node)| node.role == Role::Parameter);
    let mut is_met = vec![false; graph.nodes.len()];
    let mut order = Vec::new();
    // A stack of our own: a chain can be as long as the program.
    let mut path = Vec::new();
    for (root, _) in parameters.chain(nodes().filter(|(_, node)| node.has_effect)) {
        let mut next = Some(root);
        loop {
            if let Some(at) = next.filter(|&at| !std::mem::replace(&mut is_met[at], true)) {
                path.push((at, graph.nodes[at].inputs.clone()));
            }
            let Some((at, inputs)) = path.last_mut() else { break };
            next = inputs.find_map(|input| sources[input]).map(|port| port.node);
            if next.is_none() {
                order.push(*at);
                path.pop();
            }
        }
    }
    order
}

impl<'a> Net<'a> {
    fn parameter(&mut self, name: Cow<'a, str>, node: Option<usize>) -> LayerPort {
        let kind = "Parameter".into();
        (self.add(Layer { role: Role::Parameter, name, kind, node, inputs: 0, outputs: 1 }, &[]), 0)
    }

    fn result(&mut self, name: Cow<'a, str>, node: Option<usize>, input: LayerPort) {
        let kind = "Result".into();
        self.add(Layer { role: Role::Result, name, kind, node, inputs: 1, outputs: 0 }, &[input]);
    }

    fn operation(
        &mut self,
        graph: &'a Graph,
        at: usize,
        inputs: &[LayerPort],
        outputs: usize,
    ) -> usize {
        let node = &graph.nodes[at];
        let kind = match graph.str(&node.kind) {
            kind if kind.is_empty() || RESERVED_TYPES.contains(&kind) => {
                format!("{kind}Lowered").into()
            }
            kind => kind.into(),
        };
        let name = graph.str(&node.name).into();
        let layer = Layer {
            role: Role::Operation,
            name,
            kind,
            node: Some(at),
            inputs: inputs.len(),
            outputs,
        };
        self.add(layer, inputs)
    }

    fn add(&mut self, layer: Layer<'a>, inputs: &[LayerPort]) -> usize {
        let id = self.layers.len();
        self.layers.push(layer);
        self.edges
            .extend(inputs.iter().enumerate().map(|(port, &from)| Edge { from, to: (id, port) }));
        id
    }

    fn output(&self, layer: usize, output: usize) -> LayerPort {
        (layer, self.layers[layer].inputs + output)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_graph_gives_nets_in_which_each_input_is_fed_once_by_an_earlier_output() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..2000 {
            let mut graph = Graph::empty();
            let mut earlier = Vec::new();
            for _ in 0..random.usize(..12) {
                let mut values =
                    || (0..random.usize(..3)).map(|_| random.u64(..8)).collect::<Vec<_>>();
                let (inputs, outputs) = (values(), values());
                let mut operation = match random.u8(..5) {
                    0 => graph.parameter("p"),
                    1 => graph.result("r"),
                    _ => graph.operation("Op", "o"),
                };
                earlier.push(operation.inputs(inputs).outputs(outputs).id());
                if random.u8(..4) == 0 {
                    operation.effect().ends_loop(*random.choice(&earlier).unwrap());
                }
            }
            for net in [control_flow(&graph), data_flow(&graph)] {
                for Edge { from: (layer, port), to } in &net.edges {
                    let Layer { inputs, outputs, .. } = net.layers[*layer];
                    assert!(
                        *layer < to.0 && (inputs..inputs + outputs).contains(port),
                        "{graph:?}"
                    );
                }
                let layers = net.layers.iter().enumerate();
                let inputs =
                    layers.flat_map(|(id, layer)| (0..layer.inputs).map(move |port| (id, port)));
                assert!(inputs.eq(net.edges.iter().map(|edge| edge.to)), "{graph:?}");
            }
        }
    }

    #[test]
    fn data_flow_follows_the_latest_maker_and_names_what_it_cannot_draw() {
        let mut graph = Graph::empty();
        graph.parameter("x").outputs([0]);
        graph.operation("Op", "overwritten").outputs([1]);
        graph.operation("Op", "latest").inputs([2, 9]).outputs([1]);
        graph.operation("Op", "later").inputs([0, 1]).outputs([2]);
        graph.result("y").inputs([1]);
        let names: Vec<_> = data_flow(&graph).layers.into_iter().map(|layer| layer.name).collect();
        assert_eq!(names, ["x", "back edge from latest", "later", "undefined 9", "latest", "y"]);
    }
}
