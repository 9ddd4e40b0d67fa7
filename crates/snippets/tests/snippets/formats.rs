//! What the files hold.

use crate::{AWKWARD_NAMES, Toy, assert_has};
use roxmltree::Document;

fn attributes<'a>(xml: &'a Document, tag: &str, key: &str) -> Vec<&'a str> {
    xml.descendants()
        .filter(|node| node.has_tag_name(tag))
        .filter_map(|n| n.attribute(key))
        .collect()
}

/// Each as `layer:port>layer:port`.
fn edges(xml: &Document) -> String {
    let [a, b, c, d] =
        ["from-layer", "from-port", "to-layer", "to-port"].map(|key| attributes(xml, "edge", key));
    let edges: Vec<_> =
        (0..a.len()).map(|i| format!("{}:{}>{}:{}", a[i], b[i], c[i], d[i])).collect();
    edges.join(" ")
}

#[test]
fn control_flow_is_one_chain_with_an_edge_for_each_loop() {
    let toy = Toy::new();
    toy.dump("passes=final", "plain", &["main"]);
    let text = toy.read("lir_0_Final_control_flow.xml");
    let xml = Document::parse(&text).unwrap();
    assert_eq!(attributes(&xml, "net", "name"), ["Lowered_IR_Control_Flow"]);
    assert_eq!(
        attributes(&xml, "layer", "type").join(" "),
        "Parameter ParameterLowered LoopBegin ConstLowered Shift ConstLowered Add LoopEnd ResultLowered Result"
    );
    assert_eq!(
        edges(&xml),
        "0:0>1:0 1:1>2:0 2:1>3:0 2:1>7:1 3:1>4:0 4:1>5:0 5:1>6:0 6:1>7:0 7:2>8:0 8:1>9:0"
    );
    assert_has(
        &text,
        "\t\t<layer id=\"1\" name=\"x\" type=\"ParameterLowered\" version=\"extension\">\n\
         \t\t\t<data out_shape_0=\"1,?,384\" loop_ids=\"\" execution_number=\"0\" />\n\
         \t\t\t<input>\n\t\t\t\t<port id=\"0\" precision=\"FP32\" />\n\t\t\t</input>\n",
    );
}

#[test]
fn data_flow_holds_only_what_feeds_a_result() {
    let toy = Toy::new();
    toy.dump("passes=final formats=data_flow", "plain", &["main"]);
    let text = toy.read("lir_0_Final_data_flow.xml");
    let xml = Document::parse(&text).unwrap();
    assert_eq!(attributes(&xml, "net", "name"), ["Lowered_IR_Data_Flow"]);
    assert_eq!(
        attributes(&xml, "layer", "type").join(" "),
        "Parameter ConstLowered Shift ConstLowered Add Result"
    );
    assert_eq!(edges(&xml), "0:0>2:0 1:0>2:1 2:2>4:0 3:0>4:1 4:2>5:0");
}

#[test]
fn an_ir_that_is_only_text_has_a_layer_for_each_line() {
    let toy = Toy::new();
    toy.dump("passes=final", "text", &["x"]);
    let text = toy.read("lir_0_Final_control_flow.xml");
    let xml = Document::parse(&text).unwrap();
    assert_eq!(attributes(&xml, "layer", "name"), ["Start", "load x", "store", "End"]);
}

#[test]
fn names_stay_text_in_xml() {
    for name in AWKWARD_NAMES {
        let toy = Toy::new();
        toy.dump("passes=final", "plain", &[name]);
        let text = toy.read("lir_0_Final_control_flow.xml");
        let xml = Document::parse(&text).unwrap();
        let expected = name.replace('\u{1b}', "\\u{1b}").replace('\u{ffff}', "\\u{ffff}");
        assert_eq!(attributes(&xml, "layer", "name")[4], expected);
        let data = xml.descendants().filter(|node| node.has_tag_name("data")).nth(4).unwrap();
        let values: Vec<_> = data.attributes().map(|attribute| attribute.value()).collect();
        assert_eq!(values, ["0", &expected, "repeated", "3"]);
    }
}
