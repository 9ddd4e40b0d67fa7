//! OpenVINO IR XML, version 11. Ports are dummy scalars; the facts are the attributes of `<data>`.

use super::layers::{self, Edge, Layer, Net};
use crate::graph::{Graph, Role};
use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::{self, Write};
use std::ops::Range;

pub(crate) fn control_flow(graph: &Graph, out: &mut impl Write) -> io::Result<()> {
    write_net("Lowered_IR_Control_Flow", layers::control_flow(graph), graph, out)
}

pub(crate) fn data_flow(graph: &Graph, out: &mut impl Write) -> io::Result<()> {
    write_net("Lowered_IR_Data_Flow", layers::data_flow(graph), graph, out)
}

fn write_net(name: &str, mut net: Net<'_>, graph: &Graph, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "<?xml version=\"1.0\"?>\n<net name=\"{name}\" version=\"11\">\n\t<layers>")?;
    for (id, layer) in net.layers.iter().enumerate() {
        write_layer(id, layer, graph, out)?;
    }
    out.write_all(b"\t</layers>\n\t<edges>\n")?;
    net.edges.sort();
    for Edge { from, to } in net.edges {
        writeln!(
            out,
            "\t\t<edge from-layer=\"{}\" from-port=\"{}\" to-layer=\"{}\" to-port=\"{}\" />",
            from.0, from.1, to.0, to.1
        )?;
    }
    out.write_all(b"\t</edges>\n\t<rt_info />\n</net>\n")
}

fn write_layer(
    id: usize,
    layer: &Layer<'_>,
    graph: &Graph,
    out: &mut impl Write,
) -> io::Result<()> {
    write!(out, "\t\t<layer id=\"{id}\"")?;
    attribute("name", &layer.name, out)?;
    attribute("type", &layer.kind, out)?;
    // OpenVINO leaves the version out of its own dumps, and then cannot read them.
    attribute("version", if layer.role == Role::Operation { "extension" } else { "opset1" }, out)?;
    out.write_all(b">\n")?;
    if layer.role == Role::Parameter || layer.node.is_some() {
        write_data(layer, graph, out)?;
    }
    write_ports("input", 0..layer.inputs, out)?;
    write_ports("output", layer.inputs..layer.inputs + layer.outputs, out)?;
    out.write_all(b"\t\t</layer>\n")
}

fn write_data(layer: &Layer<'_>, graph: &Graph, out: &mut impl Write) -> io::Result<()> {
    out.write_all(b"\t\t\t<data")?;
    let mut keys = BTreeSet::<Cow<'_, str>>::new();
    if layer.role == Role::Parameter {
        out.write_all(b" shape=\"\" element_type=\"f32\"")?;
        keys.extend(["shape".into(), "element_type".into()]);
    }
    if let Some(at) = layer.node {
        for (key, value) in graph.attributes_of(&graph.nodes[at]) {
            let mut key = xml_name(key);
            while keys.contains(&key) {
                key = format!("{key}_{}", keys.len()).into();
            }
            attribute(&key, value, out)?;
            keys.insert(key);
        }
        if !keys.contains("loop_ids") {
            attribute("loop_ids", "", out)?;
        }
        if !keys.contains("execution_number") {
            write!(out, " execution_number=\"{at}\"")?;
        }
    }
    out.write_all(b" />\n")
}

fn write_ports(side: &str, ids: Range<usize>, out: &mut impl Write) -> io::Result<()> {
    if ids.is_empty() {
        return Ok(());
    }
    writeln!(out, "\t\t\t<{side}>")?;
    for id in ids {
        writeln!(out, "\t\t\t\t<port id=\"{id}\" precision=\"FP32\" />")?;
    }
    writeln!(out, "\t\t\t</{side}>")
}

fn attribute(key: &str, value: &str, out: &mut impl Write) -> io::Result<()> {
    [" ", key, "=\""].iter().try_for_each(|part| out.write_all(part.as_bytes()))?;
    let is_special =
        |c: char| c.is_control() || matches!(c, '&' | '<' | '>' | '"' | '\u{fffe}' | '\u{ffff}');
    let mut written = 0;
    for (at, special) in value.char_indices().filter(|&(_, c)| is_special(c)) {
        out.write_all(&value.as_bytes()[written..at])?;
        written = at + special.len_utf8();
        match special {
            '&' => out.write_all(b"&amp;"),
            '<' => out.write_all(b"&lt;"),
            '>' => out.write_all(b"&gt;"),
            '"' => out.write_all(b"&quot;"),
            '\t' | '\n' | '\r' => write!(out, "&#{};", special as u32),
            // XML cannot hold these in any form.
            _ => write!(out, "{}", special.escape_unicode()),
        }?;
    }
    out.write_all(&value.as_bytes()[written..])?;
    out.write_all(b"\"")
}

/// `key` as the name of an attribute, with `_` for whatever a name cannot hold.
fn xml_name(key: &str) -> Cow<'_, str> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.');
    let begins_well =
        key.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && key != "xmlns";
    if begins_well && key.chars().all(is_allowed) {
        return key.into();
    }
    let lead = if begins_well { "" } else { "_" };
    format!("{lead}{}", key.replace(|c| !is_allowed(c), "_")).into()
}
