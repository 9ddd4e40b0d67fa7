//! Graphviz: every operation, with an arrow for each value that it reads.

use super::Port;
use crate::graph::{Graph, Role};
use std::io::{self, Write};

// Graphviz refuses a string past 16 KiB, and a node wider than 65,535 points.
const MAX_LINE: usize = 120;
const MAX_ATTRIBUTES: usize = 12;

pub(crate) fn write(graph: &Graph, out: &mut impl Write) -> io::Result<()> {
    out.write_all(b"digraph IR {\n\tnode [shape=box, fontname=\"monospace\"];\n")?;
    for (at, node) in graph.nodes.iter().enumerate() {
        write!(out, "\tn{at} [label=\"")?;
        line(&[graph.str(&node.kind), " ", graph.str(&node.name)], out)?;
        let attributes = graph.attributes_of(node);
        for (key, value) in attributes.clone().take(MAX_ATTRIBUTES) {
            line(&[key, ": ", value], out)?;
        }
        if attributes.len() > MAX_ATTRIBUTES {
            line(&["…"], out)?;
        }
        let style = if node.role == Role::Operation { "" } else { ", style=rounded" };
        writeln!(out, "\"{style}];")?;
    }
    let sources = graph.sources();
    for (at, node) in graph.nodes.iter().enumerate() {
        for input in node.inputs.clone() {
            if let Some(Port { node: maker, .. }) = sources[input] {
                writeln!(out, "\tn{maker} -> n{at};")?;
            } else {
                let value = graph.inputs[input];
                writeln!(out, "\tu{input} [label=\"undefined {value}\", color=red];")?;
                writeln!(out, "\tu{input} -> n{at};")?;
            }
        }
    }
    // The order of effects is part of what the program means, and is all that plain text has.
    let effects = graph.nodes.iter().enumerate();
    let effects = effects.filter(|(_, node)| node.has_effect && node.role == Role::Operation);
    for ((first, _), (second, _)) in effects.clone().zip(effects.skip(1)) {
        writeln!(out, "\tn{first} -> n{second} [style=dashed, color=gray];")?;
    }
    out.write_all(b"}\n")
}

/// One left-aligned line of a label.
fn line(parts: &[&str], out: &mut impl Write) -> io::Result<()> {
    let mut characters = parts.iter().flat_map(|part| part.chars());
    for character in characters.by_ref().take(MAX_LINE) {
        match character {
            '"' | '\\' => write!(out, "\\{character}"),
            '&' => out.write_all(b"&amp;"),
            _ if character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}') => {
                write!(out, "\\{}", character.escape_default())
            }
            _ => out.write_all(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }?;
    }
    out.write_all(if characters.next().is_some() { "…\\l" } else { "\\l" }.as_bytes())
}
