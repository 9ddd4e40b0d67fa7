//! The files, read by OpenVINO, Graphviz and Perfetto.

use crate::{AWKWARD_NAMES, DIR, Toy, assert_has};
use std::process::Command;
use test_support::Run;
use test_support::interop::{assert_perfetto_imports, openvino_read_ir};

#[test]
fn openvino_reads_both_xml_forms() {
    let toy = Toy::new();
    toy.dump("passes=lower,final formats=all", "plain", &AWKWARD_NAMES);
    toy.dump("passes=all formats=all name_modifier=text", "text", &["main"]);
    toy.dump("passes=final formats=all name_modifier=cut", "unprintable", &["main"]);
    let files: Vec<_> = toy.dumps().iter().map(|name| toy.0.path(DIR).join(name)).collect();
    let outcome = openvino_read_ir(&files).succeeds();
    let layers = toy.dumps().into_iter().map(|name| toy.read(&name).matches("<layer ").count());
    assert_eq!(outcome.stdout, layers.map(|count| format!("{count}\n")).collect::<String>());

    let broken = toy
        .read("text_lir_0_Outer_control_flow_in.xml")
        .replace("from-port=\"1\"", "from-port=\"7\"");
    std::fs::write(toy.0.path("broken.xml"), broken).unwrap();
    assert!(!openvino_read_ir(&[toy.0.path("broken.xml")]).outcome().status.success());
}

#[test]
fn graphviz_draws_the_dot_with_names_as_text() {
    let long = "行\"".repeat(20_000);
    let shown = [
        "a&quot;b&lt;c&gt;&amp;amp;\\N",
        "two\\nlines\\t\\u{1b}[2J",
        "行列 × 🚀",
        "]]&gt;",
        "xmlns",
        "0:\\<",
        "…",
    ];
    for (name, shown) in AWKWARD_NAMES.into_iter().chain([long.as_str()]).zip(shown) {
        let toy = Toy::new();
        toy.dump("passes=final formats=dot", "plain", &[name]);
        let file = toy.0.path(DIR).join("lir_0_Final_dot.dot");
        let outcome = Command::new("dot").arg("-Tsvg").arg(file).succeeds();
        assert_eq!(outcome.stderr, "");
        assert_has(&outcome.stdout, shown);
        let count = |class| outcome.stdout.matches(&format!("class=\"{class}\"")).count();
        assert_eq!((count("node"), count("edge")), (8, 5));
    }
}

#[test]
fn perfetto_imports_the_passes() {
    let toy = Toy::new();
    let variables =
        [("OV_SNIPPETS_DUMP_LIR", "passes=all changed_only"), ("DEBUGCAPS_PASS_LIMIT", "20")];
    crate::markers::traced(&toy, "plain", &variables);
    assert_perfetto_imports(&toy.0.path("trace.json"));
}
