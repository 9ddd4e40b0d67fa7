//! The page and `view` in headless Chromium.

use crate::answers::Torch;
use crate::answers::ranks::job;
use crate::report::crashed_run;
use crate::tool::*;
use crate::view::Viewer;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use test_support::Run;
use test_support::interop::{npm, perfetto_ui};

fn script(tool: &Tool, name: &str) -> Command {
    let mut node = tool.folder.command("node");
    node.env("NODE_PATH", npm("playwright", &["playwright-core@1.66.1"]));
    node.arg(format!("{}/tests/scripts/{name}", env!("CARGO_MANIFEST_DIR")));
    node
}

#[test]
fn the_page_works_offline_and_shows_names_as_text() {
    let mut events = crashed_run();
    let named = AWKWARD_NAMES.iter().zip(1..).map(|(name, n)| slice(name, n * 100, 10 + n));
    events.extend(named.map(|event| with(event, json!({"tid": 3}))));
    let tool = Tool::with(list(&events));
    tool.run("report in.json --html page.html");
    let seen = script(&tool, "read-page.cjs").arg(tool.folder.path("page.html")).succeeds().stdout;
    let seen: Value = serde_json::from_str(&seen).unwrap();
    assert_eq!(seen["problems"], json!([]));
    assert_eq!(seen["title"], "in.json – debugcaps report");
    assert_eq!(seen["headings"][0], "The program panicked: index out of bounds");
    assert_eq!(seen["names"][0], "join");
    assert_eq!(seen["byTotal"].as_array().unwrap()[..2], ["join", "matmul"]);
    assert_eq!(seen["byTotalReversed"][0], "load");
    assert_eq!(seen["filtered"], json!(["matmul"]));
    for name in AWKWARD_NAMES.iter().filter(|name| !name.contains(char::is_control)) {
        for place in ["names", "frames"] {
            assert!(seen[place].as_array().unwrap().contains(&json!(name)), "{name} in {place}");
        }
    }
}

/// What a script saw on `page.html`, which must raise no error and ask for no other file.
fn used(tool: &Tool, name: &str) -> Value {
    let seen = script(tool, name).arg(tool.folder.path("page.html")).succeeds().stdout;
    let mut seen: Value = serde_json::from_str(&seen).unwrap();
    assert_eq!(seen.as_object_mut().unwrap().remove("problems"), Some(json!([])));
    seen
}

fn long_name(number: i64) -> String {
    format!("gemm<{}{number}>", "float, ".repeat(60))
}

/// Sixty frames inside each other, a hundred names, one of which is very rare, and long kernels' names.
fn deep_and_wide() -> Tool {
    let mut torch = Torch::default();
    for depth in 0..60 {
        torch.host("python_function", &format!("forward({depth})"), depth, 100_000_000 - 2 * depth);
    }
    torch.host("cpu_op", "rarest", 70, 1);
    for number in 0..100 {
        let at = 1000 + number * 1000;
        torch.host("cpu_op", &format!("op{number}"), at, 100 + number);
        if number < 12 {
            torch.kernel(&long_name(number), Some(at + 1), at + 10, 200 - number);
        }
    }
    let tool = torch.tool();
    tool.run("report in.json --html page.html");
    tool
}

#[test]
fn the_flame_graph_can_be_searched_stepped_through_and_left_again() {
    let at_one_width = json!({
        "found": "60 found, with 100% of the time",
        "rare": "1 found, with 0.0% of the time",
        "notFound": "No frame matches",
        "stepped": ["3 of 60", "forward(2)"],
        "zoomedInView": true,
        "wayBackInView": true,
        "focusAfterArrow": "forward(56)",
        "afterBack": "forward(2)",
        "afterAll": "all",
        "longNameStartsWithItsTime": true,
    });
    assert_eq!(
        used(&deep_and_wide(), "use-flame.cjs"),
        json!({"wide": at_one_width, "phone": at_one_width})
    );
}

#[test]
fn tables_can_be_filtered_sorted_opened_and_printed() {
    let at_one_width = json!({
        "filtered": ["11 of 162 rows", 11],
        "firstAfterSortingByKeys": "rarest",
        "opensByKeys": true,
        "tripleClick": long_name(0),
        "staysOpen": true,
        "nothingSticksOut": true,
    });
    let tool = deep_and_wide();
    assert_eq!(used(&tool, "use-tables.cjs"), json!({"wide": at_one_width, "phone": at_one_width}));

    let printed =
        tool.folder.command("pdftotext").args(["-layout", "page.pdf", "-"]).succeeds().stdout;
    let is_a_row_of_times = |line: &str| line.matches("µs").count() == 6 && line.contains(" op");
    let sheets = printed.split('\x0c');
    let pages: Vec<_> = sheets.filter(|page| page.lines().any(is_a_row_of_times)).collect();
    assert!(pages.len() > 1 && pages.iter().all(|page| page.contains("p99")), "{printed}");
    let unbroken: String = printed.split_whitespace().collect();
    assert_has(&unbroken, &long_name(11).replace(' ', ""));
    assert_eq!(unbroken.matches("cudaLaunchKernelop11forward(59)").count(), 1);
    assert!(!printed.contains("--slowest"), "{printed}");
}

#[test]
fn a_sentence_leads_to_its_moment_on_the_axis_that_all_ranks_share() {
    // Rank 2 begins to record 5 ms late.
    let tool =
        job(&[0; 40], |rank, step| if (rank, step) == (2, 11) { 90_000 } else { 10_000 }, || true);
    let mut late: Value = serde_json::from_slice(&tool.read("job/rank2.json")).unwrap();
    late["traceEvents"].as_array_mut().unwrap().retain(|event| event["ts"].as_i64() > Some(5000));
    tool.write("job/rank2.json", late.to_string());
    tool.run("report job --html page.html");

    let seen = used(&tool, "use-overview.cjs");
    for seen in [&seen["wide"], &seen["phone"]] {
        let text = |key: &str| seen[key].as_str().unwrap();
        assert_eq!(
            (&seen["everyLinkLeadsSomewhere"], &seen["inView"]),
            (&json!(true), &json!(true))
        );
        assert_has(text("claim"), "The others wait for rank 2");
        assert!(
            text("linked").starts_with("rank 2, at 17") && text("linked").contains("compute 100%"),
            "{seen}"
        );
        assert!(
            text("byKeys").starts_with("rank 0") && text("byKeys").contains("communication 100%"),
            "{seen}"
        );
        assert!(
            text("byFinger").starts_with("rank 2") && text("byMouse").starts_with("rank 0"),
            "{seen}"
        );
        assert_has(text("step"), "over 90.8 ms · step 11");
        assert_has(text("bar"), "step 11: 90.8 ms, outlier");
        assert!(seen["zoomed"] != seen["copied"] && seen["dragged"] != seen["zoomed"], "{seen}");

        // The command's window holds the slow kernel.
        let window = text("copied").strip_prefix("debugcaps view ").unwrap();
        let trace = tool.export(window);
        assert!(trace.named("gemm").iter().any(|kernel| kernel.end - kernel.start > 80_000_000));
        assert!(trace.named("gemm").len() < 40 * 25);
    }
}

#[test]
fn the_errors_of_tensors_sort_as_numbers_and_the_plot_marks_the_layer_that_is_blamed() {
    let tool = Tool::new();
    for (side, values) in [("a", [1.0_f32; 4]), ("b", [1.0, 1.5, 21.0, 10.0])] {
        std::fs::create_dir(tool.folder.path(side)).unwrap();
        for (layer, value) in values.iter().enumerate() {
            let header =
                format!("{:<117}\n", "{'descr': '<f4', 'fortran_order': False, 'shape': (1,), }");
            let npy = [&b"\x93NUMPY\x01\x00\x76\x00"[..], header.as_bytes(), &value.to_le_bytes()]
                .concat();
            tool.write(&format!("{side}/layer{layer}.npy"), npy);
        }
    }
    tool.command("diff a b --html page.html").outcome();
    let seen = used(&tool, "use-diff.cjs");
    assert_eq!(seen["byError"], json!(["layer2", "layer3", "layer1"]));
    assert!(seen["blamed"].as_str().unwrap().starts_with("layer1"), "{seen}");
    assert_eq!(seen["scale"], json!(["1e0", "1e-1"]));
}

#[test]
fn the_perfetto_ui_loads_what_view_serves() {
    let tool = Tool::with(list(&[slice("a", 0, 5), slice("b", 3, 4)]));
    let mut node = script(&tool, "open-in-perfetto.cjs");
    let mut browser =
        node.arg(perfetto_ui()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(browser.stdout.take().unwrap()).lines().map(Result::unwrap);
    let ui = lines.next().unwrap();
    let mut viewer =
        Viewer::start(&mut tool.command(&format!("view in.json --no-browser --port 0 --ui {ui}")));
    writeln!(browser.stdin.take().unwrap(), "{}", viewer.address).unwrap();
    assert_eq!(lines.next().as_deref(), Some("a,b"));
    assert!(browser.wait().unwrap().success() && viewer.child.wait().unwrap().success());
}

#[test]
fn the_page_of_a_log_steps_through_a_functions_passes() {
    let tool = Tool::new();
    let markup = "@\"</script><img src=x>\"()";
    tool.write(
        "log",
        crate::logs::sample("llvm.log")
            .replace("  ret i32 %same", &format!("  call void {markup}\n  ret i32 %same")),
    );
    tool.run("report log --html page.html");
    let seen = script(&tool, "step-page.cjs").arg(tool.folder.path("page.html")).succeeds().stdout;
    let expected = json!({
        "problems": [],
        "caption": "InstSimplifyPass on first: size 3 → 1",
        "removed": ["-  %same = add i32 %x, 0\n", format!("-  call void {markup}\n"), "-  ret i32 %same\n"],
        "isLast": true,
        "whole": format!("define i32 @first(i32 %x) {{\n  %same = add i32 %x, 0\n  call void {markup}\n  ret i32 %same\n}}\n"),
    });
    assert_eq!(serde_json::from_str::<Value>(&seen).unwrap(), expected);
}
