//! The IR at one moment. All of the compiler's code that we call is called from here.

use crate::formats::{dot, xml};
use crate::graph::Graph;
use crate::ir::Ir;
use crate::settings::Format;
use debugcaps_core::backend::warn;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Holds only the views that were asked for. The other is empty.
#[derive(PartialEq)]
pub(super) struct Snapshot {
    text: String,
    graph: Graph,
}

impl Snapshot {
    pub(super) fn take(ir: &dyn Ir, formats: &[Format], with_text: bool) -> Self {
        let mut graph = Graph::empty();
        if formats.iter().any(|&format| format != Format::Text)
            && shielded("describe its IR", || ir.describe(&mut graph)).is_none()
        {
            graph.mark_cut_short();
        }
        let needs_text = with_text || formats.contains(&Format::Text);
        Self { text: if needs_text { text_of(ir) } else { String::new() }, graph }
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn write(&self, format: Format, out: &mut impl Write) -> io::Result<()> {
        match format {
            Format::ControlFlow => xml::control_flow(&self.graph, out),
            Format::DataFlow => xml::data_flow(&self.graph, out),
            Format::Text => out.write_all(self.text.as_bytes()),
            Format::Dot => dot::write(&self.graph, out),
        }
    }
}

/// The IR as whole lines, or as much of it as could be printed.
pub(super) fn text_of(ir: &dyn Ir) -> String {
    let mut text = String::new();
    if shielded("print its IR", || ir.print(&mut text)) != Some(Ok(())) {
        text += "…[cut short: the IR could not be printed]";
    }
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text
}

/// Runs code that the compiler would not have run without us, so its panic must not spread.
pub(super) fn shielded<T>(task: &str, code: impl FnOnce() -> T) -> Option<T> {
    let outcome = catch_unwind(AssertUnwindSafe(code));
    if outcome.is_err() {
        warn(format_args!("the compiler panicked when asked to {task}. The compile goes on"));
    }
    outcome.ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fmt;

    #[test]
    fn text_that_ends_in_an_error_is_marked_as_cut_short_in_every_format() {
        struct Broken;
        impl Ir for Broken {
            fn print(&self, out: &mut dyn fmt::Write) -> fmt::Result {
                out.write_str("load\n").and(Err(fmt::Error))
            }
        }
        for format in [Format::ControlFlow, Format::DataFlow, Format::Text, Format::Dot] {
            let mut file = Vec::new();
            Snapshot::take(&Broken, &[format], false).write(format, &mut file).unwrap();
            let file = String::from_utf8(file).unwrap();
            let mark = if format == Format::Text { "cut short" } else { "CutShort" };
            assert!(file.contains("load") && file.contains(mark), "{file}");
        }
    }
}
