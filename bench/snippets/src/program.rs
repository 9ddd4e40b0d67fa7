//! An IR of any size, in which every operation feeds the result.

use debugcaps::snippets::{Graph, Ir};
use std::fmt;

pub(crate) struct Program(Vec<Operation>);

struct Operation {
    kind: &'static str,
    output: u64,
    inputs: [u64; 2],
}

impl Program {
    pub(crate) fn random(size: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let operation = |output| Operation {
            kind: random.choice(["Add", "Multiply", "Maximum"]).unwrap(),
            output,
            inputs: [output - 1, random.u64(..output)],
        };
        Self((1..=size as u64).map(operation).collect())
    }

    pub(crate) fn change(&mut self, pass: &str) {
        match pass {
            "rewrite" => {
                self.0.iter_mut().step_by(10).for_each(|operation| operation.kind = "Fused")
            }
            "swap" => self.0.chunks_exact_mut(10).for_each(|group| group.swap(0, 1)),
            _ => fastrand::Rng::with_seed(2).shuffle(&mut self.0),
        }
    }
}

impl Ir for Program {
    fn print(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        self.0.iter().try_for_each(|Operation { kind, output, inputs: [a, b] }| {
            writeln!(out, "v{output} = {kind} v{a}, v{b}")
        })
    }

    fn describe(&self, graph: &mut Graph) {
        graph.parameter("v0").outputs([0]);
        for &Operation { kind, output, inputs } in &self.0 {
            graph
                .operation(kind, format_args!("v{output}"))
                .inputs(inputs)
                .outputs([output])
                .attribute("out_shape_0", "1,?,384");
        }
        graph.result("y").inputs([self.0.len() as u64]);
    }

    fn size(&self) -> Option<usize> {
        Some(self.0.len())
    }
}
