//! A tract model as an IR that can be dumped.

use debugcaps::backend::printable;
use debugcaps::snippets::{Graph, Ir};
use std::fmt;
use tract_core::internal::*;
use tract_core::ops::source::TypedSource;

pub(crate) struct ModelIr(pub(crate) TypedModel);

impl Ir for ModelIr {
    /// A line for each node. tract's own text is full of node numbers, which every pass changes, so
    /// a diff of it shows the whole model.
    fn print(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        for node in self.0.nodes() {
            let facts: Vec<_> =
                node.outputs.iter().map(|output| format!("{:?}", output.fact)).collect();
            let mut line = format!(
                "{} = {}({}) -> {}",
                node.name,
                node.op.name(),
                self.names(&node.inputs),
                facts.join("; ")
            );
            if let Some(details) = details(node) {
                line += &format!("  # {details}");
            }
            writeln!(out, "{}", printable(&line))?;
        }
        writeln!(out, "return {}", printable(&self.names(&self.0.outputs)))
    }

    fn describe(&self, graph: &mut Graph) {
        for node in self.0.nodes() {
            let mut operation = if node.op_is::<TypedSource>() {
                graph.parameter(&node.name)
            } else {
                graph.operation(node.op.name(), &node.name)
            };
            operation.inputs(node.inputs.iter().map(value));
            for (slot, output) in node.outputs.iter().enumerate() {
                let shape: Vec<_> = output.fact.shape.iter().map(ToString::to_string).collect();
                operation
                    .outputs([value(&OutletId::new(node.id, slot))])
                    .attribute(format_args!("out_shape_{slot}"), shape.join(","))
                    .attribute(
                        format_args!("out_type_{slot}"),
                        format_args!("{:?}", output.fact.datum_type),
                    );
            }
            if let Some(details) = details(node) {
                operation.attribute("info", details);
            }
        }
        for (place, output) in self.0.outputs.iter().enumerate() {
            graph.result(format_args!("output {place}")).inputs([value(output)]);
        }
    }

    fn size(&self) -> Option<usize> {
        Some(self.0.nodes().len())
    }
}

impl ModelIr {
    fn names(&self, outlets: &[OutletId]) -> String {
        let name = |outlet: &OutletId| match (&self.0.node(outlet.node).name, outlet.slot) {
            (name, 0) => name.clone(),
            (name, slot) => format!("{name}:{slot}"),
        };
        outlets.iter().map(name).collect::<Vec<_>>().join(", ")
    }
}

fn value(outlet: &OutletId) -> u64 {
    (outlet.node as u64) << 32 | outlet.slot as u64
}

/// What an operation says of itself: its axes, its kernel, what was fused into it.
fn details(node: &TypedNode) -> Option<String> {
    node.op.info().ok().filter(|lines| !lines.is_empty()).map(|lines| lines.join("; "))
}
