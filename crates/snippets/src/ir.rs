//! What a compiler implements.

use crate::graph::Graph;
use std::fmt;

/// A compiler's intermediate representation. Only [`print`](Self::print) is required.
///
/// `print` and `describe` are called only when a dump is due. If one of them panics on a broken IR,
/// that is reported and the compile goes on.
pub trait Ir {
    /// Writes the IR as text: the format `text`, and what diffs are made from.
    fn print(&self, out: &mut dyn fmt::Write) -> fmt::Result;

    /// Adds the operations to `graph` in program order, for the formats `control_flow`, `data_flow`
    /// and `dot`. By default each line of the text is an operation, with no data between them.
    fn describe(&self, graph: &mut Graph) {
        let mut text = String::new();
        // What was printed before an error is still worth showing.
        let printed = self.print(&mut text);
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
            graph.operation("Line", line).effect();
        }
        if printed.is_err() {
            graph.mark_cut_short();
        }
    }

    /// The number of operations, for the trace. It is asked around every pass while markers are on,
    /// so it should be cheap. Without it, a pass that is dumped shows its number of lines.
    fn size(&self) -> Option<usize> {
        None
    }
}

impl Ir for str {
    fn print(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        out.write_str(self)
    }
}

impl Ir for String {
    fn print(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        out.write_str(self)
    }
}

impl<T: Ir + ?Sized> Ir for &T {
    fn print(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        (**self).print(out)
    }

    fn describe(&self, graph: &mut Graph) {
        (**self).describe(graph);
    }

    fn size(&self) -> Option<usize> {
        (**self).size()
    }
}
