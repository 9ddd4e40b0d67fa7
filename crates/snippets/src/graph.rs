//! An IR's operations and the values between them, as a compiler describes them.

use std::fmt::{Display, Write};
use std::ops::Range;

/// The operations of an IR in program order, filled by [`Ir::describe`](crate::Ir::describe).
///
/// A value is any number of the compiler's choosing. An input comes from the latest earlier
/// operation that has it as an output, or else from the first later one.
///
/// ```
/// fn describe(graph: &mut debugcaps::snippets::Graph) {
///     graph.parameter("x").outputs([0]).attribute("out_shape_0", "1,?,384");
///     graph.operation("Multiply", "square").inputs([0, 0]).outputs([1]);
///     graph.result("y").inputs([1]);
/// }
/// ```
#[derive(Debug, PartialEq)]
pub struct Graph {
    pub(crate) nodes: Vec<Node>,
    // Nodes hold ranges of these, so that an operation costs no allocation.
    pub(crate) text: String,
    pub(crate) inputs: Vec<u64>,
    pub(crate) outputs: Vec<u64>,
    pub(crate) attributes: Vec<[Range<usize>; 2]>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Node {
    pub(crate) role: Role,
    pub(crate) kind: Range<usize>,
    pub(crate) name: Range<usize>,
    pub(crate) inputs: Range<usize>,
    pub(crate) outputs: Range<usize>,
    pub(crate) attributes: Range<usize>,
    pub(crate) has_effect: bool,
    pub(crate) loop_begin: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    Parameter,
    Operation,
    Result,
}

/// The operation that was last added to a [`Graph`].
#[derive(Debug)]
pub struct Operation<'a>(&'a mut Graph);

/// Names an earlier operation of the same [`Graph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OperationId(usize);

impl Graph {
    /// Adds an input of the program. Give it one output.
    pub fn parameter(&mut self, name: impl Display) -> Operation<'_> {
        self.add(Role::Parameter, &"Parameter", &name)
    }

    /// Adds an operation of the type `kind`, such as `Add`.
    pub fn operation(&mut self, kind: impl Display, name: impl Display) -> Operation<'_> {
        self.add(Role::Operation, &kind, &name)
    }

    /// Adds an output of the program. Give it one input.
    pub fn result(&mut self, name: impl Display) -> Operation<'_> {
        self.add(Role::Result, &"Result", &name)
    }

    pub(crate) fn mark_cut_short(&mut self) {
        self.operation("CutShort", "the rest of the IR could not be described").effect();
    }

    fn add(&mut self, role: Role, kind: &dyn Display, name: &dyn Display) -> Operation<'_> {
        let from = |length| length..length;
        let node = Node {
            role,
            kind: self.store(kind),
            name: self.store(name),
            inputs: from(self.inputs.len()),
            outputs: from(self.outputs.len()),
            attributes: from(self.attributes.len()),
            has_effect: role == Role::Result,
            loop_begin: None,
        };
        self.nodes.push(node);
        Operation(self)
    }

    fn store(&mut self, text: &dyn Display) -> Range<usize> {
        let start = self.text.len();
        // A `Display` that fails leaves what it had written.
        let _ = write!(self.text, "{text}");
        start..self.text.len()
    }
}

impl Operation<'_> {
    /// Adds values that it reads.
    pub fn inputs(&mut self, values: impl IntoIterator<Item = u64>) -> &mut Self {
        self.0.inputs.extend(values);
        self.node().inputs.end = self.0.inputs.len();
        self
    }

    /// Adds values that it makes.
    pub fn outputs(&mut self, values: impl IntoIterator<Item = u64>) -> &mut Self {
        self.0.outputs.extend(values);
        self.node().outputs.end = self.0.outputs.len();
        self
    }

    /// Adds a fact to show with it: a shape, a register, a constant.
    pub fn attribute(&mut self, key: impl Display, value: impl Display) -> &mut Self {
        let pair = [self.0.store(&key), self.0.store(&value)];
        self.0.attributes.push(pair);
        self.node().attributes.end = self.0.attributes.len();
        self
    }

    /// Keeps it in `data_flow` although it feeds no result: for a store, a call or a branch.
    pub fn effect(&mut self) -> &mut Self {
        self.node().has_effect = true;
        self
    }

    /// Makes it the end of the loop that `begin` opened, which draws an edge in `control_flow`.
    pub fn ends_loop(&mut self, begin: OperationId) -> &mut Self {
        self.node().loop_begin = (begin.0 < self.id().0).then_some(begin.0);
        self
    }

    /// Its name for [`ends_loop`](Self::ends_loop).
    pub fn id(&self) -> OperationId {
        OperationId(self.0.nodes.len() - 1)
    }

    fn node(&mut self) -> &mut Node {
        let OperationId(last) = self.id();
        &mut self.0.nodes[last]
    }
}
