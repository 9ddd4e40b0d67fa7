use crate::*;
use serde_json::json;

#[test]
fn the_readme_example_gives_nested_slices_on_named_threads() {
    let sandbox = Sandbox::new();
    let before = std::time::UNIX_EPOCH.elapsed().unwrap().as_nanos() as u64;
    let outcome = scenario(&sandbox, "nested").env_remove("DEBUGCAPS_TRACE").succeeds();
    let trace = sandbox.only_trace();

    let name = format!("debugcaps-scenario-{}.json", trace.slices[0].pid);
    assert_eq!(sandbox.files(), [name.as_str()]);
    let line = format!(
        "debugcaps: wrote 12 events to {}; open it at https://ui.perfetto.dev\n",
        sandbox.path(name).display()
    );
    assert_eq!(outcome.stderr, line);

    assert_eq!(trace.one("gemm_a").path, "outer/matmul/launch/gemm_a");
    assert_eq!(trace.one("gemm_b").path, "matmul/launch/gemm_b");
    assert_eq!(trace.track_of(trace.one("gemm_a")), "main");
    assert_eq!(trace.track_of(trace.one("gemm_b")), "a worker with a long name");
    assert_eq!(trace.events("M", "process_name")[0]["args"]["name"], "scenario");
    assert_eq!(trace.one("outer").category, "scenario");
    assert_eq!(trace.named("matmul")[0].args, json!({"m": 2, "n": 3}));
    assert_eq!(trace.named("launch")[0].args, json!({"tile": 64, "kernel": "gemm_a", "waves": 3}));
    assert_eq!(trace.events("i", "cache miss")[0]["args"], json!({"bytes": 6}));
    assert_eq!(trace.events("C", "workspace")[1]["args"], json!({"value": 20}));

    let started = trace.json["baseTimeNanoseconds"].as_u64().unwrap() + trace.one("outer").start;
    assert!(
        (before..std::time::UNIX_EPOCH.elapsed().unwrap().as_nanos() as u64).contains(&started)
    );
    assert_eq!(trace.run()["command"], format!("{SCENARIO} nested"));
    assert_eq!(trace.run()["switches"], json!({"SCENARIO_MARKERS": "1"}));
    assert_eq!(trace.run()["ended"], "finished");
}

#[test]
fn a_site_that_repeats_keeps_each_value_whatever_its_size_or_type() {
    let (trace, _) = traced("repeated_values", &[]);
    let all = [0, 1, i64::from(u32::MAX), 1 << 32, -1, i64::MIN, 2];
    for (place, signed) in all.into_iter().enumerate() {
        let mut args = trace.named("numbers")[place].args.clone();
        assert_eq!(args["single"].take().as_f64().unwrap() as f32, signed as f32);
        let unsigned = signed as u64;
        let expected = json!({
            "signed": signed, "unsigned": unsigned, "single": null, "truth": signed == 1,
            "pointer": format!("{unsigned:#x}"),
        });
        assert_eq!(args, expected);
        let expected = json!({"double": signed as f64, "unsigned": unsigned});
        assert_eq!(trace.events("i", "numbers")[place]["args"], expected);
        assert_eq!(trace.events("C", "count")[place]["args"], json!({"value": signed}));
    }
    let [texts, named, two] = ["texts", "named texts", "two texts"].map(|name| trace.named(name));
    let marks = trace.events("i", "texts");
    for length in 0..300 {
        let text = "é".repeat(length / 2) + &"x".repeat(length % 2);
        for args in [&texts[length].args, &named[length].args, &marks[length]["args"]] {
            assert_eq!(*args, json!({"text": text, "length": length}));
        }
        assert_eq!(two[length].args, json!({"text": text, "last": "z"}));
    }
    let generic: Vec<_> = trace.named("generic").iter().map(|slice| &slice.args["value"]).collect();
    assert_eq!(json!(generic), json!([7, -7, 0.5, "7", null, 7, -7, 0.5, "7", null]));
}

#[test]
fn prepared_ranges_give_the_same_trace_alone_and_beside_another_sink() {
    for sinks in ["chrome", "chrome,stderr"] {
        let (trace, outcome) = traced("prepared", &[("DEBUGCAPS_SINK", sinks)]);
        let mut slices = trace.named("conv");
        slices.sort_by_key(|slice| slice.start);
        assert_eq!(slices.pop().unwrap().args, json!({"shape": "1x3", "unfinished": true}));
        assert_eq!(slices.len(), 2000);
        for (iteration, slice) in slices.iter().enumerate() {
            assert_eq!(
                slice.args,
                json!({"shape": "1x3", "iteration": iteration, "outputs": "1x8"})
            );
        }
        assert_eq!(outcome.stderr.contains("1x8"), sinks != "chrome");
    }
}

#[test]
fn values_keep_their_types_and_the_three_non_numbers_stay_apart() {
    let (trace, _) = traced("values", &[]);
    let expected = json!({
        "unsigned": u64::MAX, "signed": i64::MIN, "single": 0.1, "double": 2.0, "truth": true, "owned": "text",
        "shape": "[2, 3]", "file": "a/b", "some": 1, "a key": "b", "type": 7, "wide": 1_000_000, "pointer": "0xabc",
        "nan": "NaN", "up": "Infinity", "down": "-Infinity", "late": 5, "tokens": 12,
    });
    assert_eq!(trace.one("values").args, expected);
    let samples = |phase| {
        trace
            .events(phase, "text")
            .iter()
            .map(|event| event["args"]["value"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(samples("C"), [1.5]);
    assert_eq!(samples("i"), ["NaN", "Infinity", "-Infinity"]);
    assert_eq!(trace.run()["metadata"], json!({"before": 1, "rank": 3}));
}

#[test]
fn any_text_comes_back_as_it_was() {
    let texts = [
        r"C:\temp\new",
        "say \"hi\"",
        "two\nlines",
        "nul\0inside",
        "größe 行列 🚀",
        "\x1b[31mred",
        "\u{2028}",
        "",
    ];
    let (trace, outcome) = traced("awkward_text", &[("DEBUGCAPS_SINK", "chrome,stderr")]);
    assert_eq!(trace.paths(), texts);
    for text in texts {
        assert_eq!(trace.one(text).args["text"], text);
        assert_eq!(trace.run()["metadata"][text], text);
    }
    assert!(!outcome.stderr.contains(['\x1b', '\0']));
    assert_eq!(outcome.stderr.lines().count(), 2 * texts.len() + 1);
}

#[test]
fn text_past_its_limit_is_cut_and_says_so() {
    let (trace, _) = traced("long_text", &[]);
    let slice = &trace.slices[0];
    assert_eq!(slice.name, "é".repeat(4096 / 2) + "…[cut]");
    assert_eq!(slice.args["long"], "é".repeat(16384 / 2) + "…[cut]");
    assert!(slice.args["endless"].as_str().unwrap().ends_with("more…[cut]"));
}

#[test]
fn the_attribute_works_on_every_kind_of_function_and_closes_on_every_way_out() {
    let (trace, _) = traced("functions", &[]);
    assert_eq!(
        trace.paths(),
        ["Model::forward", "foreign", "fails", "unwinds", "from_a_macro", "serve"]
    );
    assert!(!trace.slices.iter().any(|slice| slice.is_unfinished()));
    assert!(trace.phase("i").is_empty());
    assert_eq!(trace.one("Model::forward").args, json!({"weights": "7"}));
    assert!(trace.one("serve").millis() >= 4.99, "it covers the future, not just its making");
}

#[test]
fn three_joined_futures_are_three_slices_of_their_own_lengths() {
    let (trace, outcome) = traced("futures", &[]);
    let mut fetches = trace.named("fetch");
    fetches.sort_by_key(|slice| slice.end);
    assert_eq!(fetches.len(), 3);
    let mut asked: Vec<_> =
        fetches.iter().map(|slice| slice.args["millis"].as_f64().unwrap()).collect();
    for ((slice, asked), measured) in fetches.iter().zip(&asked).zip(outcome.stdout.lines()) {
        assert!(
            (asked - 0.01..measured.parse::<f64>().unwrap() + 0.01).contains(&slice.millis()),
            "{slice:?}"
        );
        assert_eq!((slice.path.as_str(), trace.track_of(slice)), ("fetch", "async"));
    }
    asked.sort_by(f64::total_cmp);
    assert_eq!(asked, [10.0, 20.0, 30.0]);
    assert_eq!(trace.one("moved").args, json!({"tokens": 5}));
}

#[test]
fn links_draw_arrows_between_threads_and_async_ranges() {
    let (trace, _) = traced("links", &[]);
    let owner = |end: &serde_json::Value| {
        let nanos = (end["ts"].as_f64().unwrap() * 1e3).round() as u64;
        let holds = |slice: &&test_support::Slice| {
            end["tid"] == slice.tid && (slice.start..slice.end).contains(&nanos)
        };
        trace.slices.iter().find(holds).unwrap().name.as_str()
    };
    let mut arrows: Vec<_> = trace
        .phase("s")
        .into_iter()
        .zip(trace.phase("f"))
        .map(|(s, f)| (owner(s), owner(f)))
        .collect();
    arrows.sort();
    assert_eq!(arrows, [("request", "submit"), ("submit", "work"), ("submit", "work")]);
}

#[test]
fn guards_dropped_out_of_order_or_leaked_all_keep_their_slices() {
    let (trace, _) = traced("out_of_order", &[]);
    let (first, second) = (trace.one("first"), trace.one("second"));
    assert!(first.start < second.start && second.start < first.end && first.end < second.end);
    assert!(first.millis() >= 3.99 && second.millis() >= 3.99);
    assert_eq!((trace.track_of(first), trace.track_of(second)), ("main", "main (overlap)"));
    assert_eq!(trace.paths().iter().filter(|path| **path == "outer/round").count(), 1000);
    assert_eq!(trace.named("leaked").iter().filter(|slice| slice.is_unfinished()).count(), 1000);
    assert_eq!(trace.events("M", "thread_name").len(), 3, "leaks share a track");
}

#[test]
fn formatting_is_not_charged_to_its_range_and_may_itself_hold_markers() {
    let (trace, _) = traced("formatting", &[]);
    let inside = trace.named("inside fmt");
    assert!(inside[0].end < trace.one("empty").start);
    assert_eq!(inside[1].path, "late/format argument/inside fmt");
    assert_eq!(trace.one("empty").args["slow"], "slow");
    assert_eq!(trace.one("late").args["value"], "slow");
    assert_eq!(trace.one("recursive").args["value"], "itself");
    assert_eq!(trace.one("fails").args["value"], "");
    assert_eq!(trace.one("panics").args["value"], "…[panicked]");
    assert_eq!(dropped(&trace), 0);
}

#[test]
fn switched_off_there_is_no_evaluation_file_thread_or_output() {
    for words in ["unevaluated", "unevaluated subscriber"] {
        let sandbox = Sandbox::new();
        let outcome = switched_off(&sandbox, words).succeeds();
        assert_eq!((outcome.stdout.as_str(), outcome.stderr.as_str()), ("0 0\n", ""));
        assert_eq!(sandbox.files(), [""; 0]);
    }
    assert_eq!(traced("unevaluated", &[]).1.stdout, "6 0\n");
}
