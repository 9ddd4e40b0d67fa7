//! Which files are written, and under which names.

use crate::{DIR, Toy, assert_has, number_of};
use std::collections::BTreeSet;
use std::process::Stdio;
use test_support::Run;

#[test]
fn the_ir_is_walked_only_when_a_dump_is_due() {
    let toy = Toy::new();
    let off = toy.command("plain", &["main"]).succeeds();
    assert_eq!((off.stdout.as_str(), off.stderr.as_str()), ("43 in 2 steps, 0 walks\n", ""));
    assert!(toy.0.files().is_empty());

    assert_eq!(toy.dump("passes=final", "plain", &["main"]).stdout, "43 in 2 steps, 1 walks\n");
    let mut others = toy.command("plain", &["main"]);
    others.env("OV_SNIPPETS_ENABLE_MARKER", "1").env("DEBUGCAPS_PASS_LIMIT", "99");
    assert_eq!(others.env("OV_SNIPPETS_DUMP_LIR", "passes=other").succeeds().stdout, off.stdout);
}

#[test]
fn the_final_ir_is_named_after_its_subgraph() {
    let toy = Toy::new();
    let outcome = toy.dump("passes=final name_modifier=subgraph_name", "plain", &["/blk/Add:0"]);
    assert_eq!(toy.dumps(), ["_blk_Add_0_lir_0_Final_control_flow.xml"]);
    assert_has(&toy.read(&toy.dumps()[0]), "type=\"Shift\"");
    assert_eq!((toy.0.files(), outcome.stderr), (vec![DIR.into()], String::new()));
}

#[test]
fn a_pass_keeps_its_capitals_and_both_formats_share_a_number() {
    let toy = Toy::new();
    toy.dump(
        "PASSES=fuseadds formats=ALL dir='My Dumps/new' name_modifier=Try",
        "plain",
        &["main"],
    );
    assert_eq!(
        toy.dumps_in("My Dumps/new"),
        [
            "Try_lir_0_FuseAdds_control_flow_in.xml",
            "Try_lir_0_FuseAdds_data_flow_in.xml",
            "Try_lir_1_FuseAdds_control_flow_out.xml",
            "Try_lir_1_FuseAdds_data_flow_out.xml",
        ]
    );
}

#[test]
fn all_includes_final_and_inner_passes_take_the_numbers_between() {
    let toy = Toy::new();
    toy.dump("passes=all formats=text name_modifier=subgraph_name", "text", &[""]);
    assert_eq!(
        toy.dumps(),
        [
            "_lir_0_Outer_text_in.txt",
            "_lir_1__._Inner_text_in.txt",
            "_lir_2__._Inner_text_out.txt",
            "_lir_3_Outer_text_out.txt",
            "_lir_4_Final_text.txt",
            "_lir_5_Final_text.txt",
        ]
    );
}

#[test]
fn of_thirty_passes_on_two_modules_at_once_only_the_three_changes_are_kept_in_order() {
    let toy = Toy::new();
    let settings = "passes=all formats=text changed_only name_modifier=subgraph_name";
    toy.dump(settings, "plain", &["left", "right"]);
    assert_eq!(toy.dumps().len(), 20);
    for module in ["left", "right"] {
        let files: Vec<_> =
            toy.dumps().into_iter().filter(|name| name.starts_with(module)).collect();
        let kinds: Vec<_> = files.iter().map(|name| name.splitn(4, '_').last().unwrap()).collect();
        let expected = ["RemoveIdentities", "FuseAdds", "Lower"].map(|pass| {
            ["_text_in.txt", ".diff", "_text_out.txt"].map(|end| format!("{pass}{end}"))
        });
        assert_eq!(kinds[..9], expected.concat());
        assert_eq!(kinds[9], "Final_text.txt");
        assert_eq!(toy.read(&files[2]), toy.read(&files[3]));
        assert_eq!(
            toy.read(&files[4]),
            format!(
                "--- before FuseAdds on {module}\n+++ after FuseAdds on {module}\n@@ -1,4 +1,3 @@\n \
                 program {module}\n Multiply 8\n-Add 1\n-Add 2\n+Add 3\n"
            )
        );
    }
}

#[test]
fn changed_only_filters_by_pass_and_diffs_any_format() {
    let toy = Toy::new();
    toy.dump("passes=Check1,Lower changed_only", "plain", &["main"]);
    assert_eq!(
        toy.dumps(),
        ["lir_2_Lower_control_flow_in.xml", "lir_3_Lower.diff", "lir_3_Lower_control_flow_out.xml"]
    );
    assert_has(&toy.read("lir_3_Lower.diff"), "-Multiply 8\n+Shift 3\n");
}

#[test]
fn the_input_of_a_pass_that_panics_or_aborts_is_the_last_file() {
    for mode in ["panic", "abort"] {
        for settings in ["passes=all formats=text", "passes=all formats=text changed_only"] {
            let toy = Toy::new();
            let outcome =
                toy.command(mode, &["main"]).env("OV_SNIPPETS_DUMP_LIR", settings).outcome();
            assert!(!outcome.status.success());
            let last = toy.dumps().pop().unwrap();
            assert_eq!(last, "lir_22_FuseAdds_text_in.txt");
            assert_eq!(toy.read(&last), "program main\nMultiply 8\nAdd 1\nAdd 2\n");
            assert_eq!(
                outcome.stderr.contains(&format!("input is in {DIR}/{last}")),
                mode == "panic"
            );
        }
    }
}

#[test]
fn parallel_compiles_and_processes_never_share_a_file() {
    let toy = Toy::new();
    let start = |process| {
        let names = [0, 1, 2].map(|thread| format!("p{process}t{thread}"));
        let mut command = toy.command("plain", &names.each_ref().map(String::as_str));
        command.env("OV_SNIPPETS_DUMP_LIR", "passes=all formats=text");
        command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    };
    for mut child in [0, 1, 2, 3].map(start) {
        assert!(child.wait().unwrap().success());
    }
    let files = toy.dumps();
    let owners = files.iter().map(|name| (toy.read(name)[8..10].to_owned(), number_of(name)));
    assert_eq!(owners.collect::<BTreeSet<_>>().len(), 4 * 3 * 61);
    assert_eq!(files.len(), 4 * 3 * 61);
}

#[test]
fn a_second_run_says_how_its_files_differ_from_the_first() {
    let toy = Toy::new();
    toy.dump("passes=lower formats=text", "plain", &["first"]);
    let outcome = toy.dump("passes=lower,final formats=text", "plain", &["second"]);
    assert_eq!(outcome.stderr.matches("end in -2").count(), 1, "{}", outcome.stderr);
    assert_eq!(toy.dumps().len(), 5);
    for name in toy.dumps() {
        assert_eq!(toy.read(&name).contains("second"), name.ends_with("-2.txt"), "{name}");
    }
}

#[test]
fn no_name_leaves_the_folder_or_overflows() {
    let long = "é".repeat(4000);
    let names = ["../../escaped", "/absolute", "..", "a\\b\nc", &long, &format!("{long}2")];
    let toy = Toy::new();
    let outcome = toy.dump("passes=final dir=a/b/c name_modifier=subgraph_name", "plain", &names);
    toy.dump("passes=final dir=a/b/c name_modifier=../../up", "plain", &["main"]);
    toy.dump(&format!("passes=final dir=a/b/c name_modifier={long}"), "plain", &["main"]);
    assert_eq!((toy.dumps_in("a/b/c").len(), outcome.stderr.as_str()), (names.len() + 2, ""));
    for dir in ["", "a", "a/b"] {
        assert_eq!(toy.0.path(dir).read_dir().unwrap().count(), 1);
    }
}

#[test]
fn a_syntax_error_prints_the_grammar_once_and_the_compile_goes_on() {
    for settings in ["passes=all format=text", "dir=x", "passes=all formats=svg", "passes=a=b"] {
        let toy = Toy::new();
        let outcome = toy.dump(settings, "plain", &["a", "b", "c"]);
        assert_eq!(outcome.stdout, "43 in 2 steps, 0 walks\n".repeat(3));
        assert_eq!(outcome.stderr.lines().count(), 1, "{}", outcome.stderr);
        assert_eq!(outcome.stderr.matches("name_modifier=<").count(), 1, "{}", outcome.stderr);
        assert!(toy.0.files().is_empty());
    }
}

#[test]
fn a_pass_that_never_ran_is_reported_with_the_nearest() {
    let outcome = Toy::new().dump("passes=FuseAds,lower,final", "plain", &["a", "b"]);
    assert_eq!(outcome.stderr.lines().count(), 1, "{}", outcome.stderr);
    assert_has(&outcome.stderr, "\"FuseAds\", which never ran. The nearest that did: FuseAdds, ");
}

#[test]
fn removing_the_only_format_is_explained() {
    let outcome = Toy::new().dump("passes=all formats=-data_flow", "plain", &["main"]);
    assert_has(&outcome.stderr, "formats=all,-data_flow");
}

#[test]
fn a_folder_that_cannot_be_made_is_reported_once() {
    let toy = Toy::new();
    std::fs::write(toy.0.path("taken"), "").unwrap();
    let outcome = toy.dump("passes=all dir=taken", "plain", &["main"]);
    assert!(outcome.stdout.starts_with("43 in 2 steps"));
    assert_eq!(outcome.stderr.lines().count(), 1, "{}", outcome.stderr);
    assert_has(&outcome.stderr, "cannot write IR dumps in taken");
}

#[test]
fn an_ir_that_panics_when_walked_is_cut_short_and_still_compiles() {
    let toy = Toy::new();
    let outcome = toy.dump("passes=final formats=text,dot", "unprintable", &["main"]);
    assert!(outcome.stdout.starts_with("43 in 2 steps"));
    assert_has(&toy.read("lir_0_Final_text.txt"), "program main\n…[cut short");
    assert_has(&toy.read("lir_0_Final_dot.dot"), "CutShort");
}

#[test]
fn a_library_with_its_own_prefix_hears_only_that() {
    let toy = Toy::new();
    let mut command = toy.command("own", &["main"]);
    command
        .env("OV_SNIPPETS_DUMP_LIR", "passes=all")
        .env("TOY_DUMP_LIR", "passes=final")
        .succeeds();
    assert_eq!(toy.dumps(), ["lir_0_Final_text.txt"]);
}

#[test]
fn compiled_out_it_runs_every_pass_and_says_how_to_rebuild() {
    let toy = Toy::new();
    let mut command = toy.command("absent", &["main"]);
    let outcome =
        command.env("ABSENT_DUMP_LIR", "passes=all").env("DEBUGCAPS_PASS_LIMIT", "0").succeeds();
    assert_eq!(outcome.stdout, "43 in 2 steps, 0 walks\n");
    assert_eq!(outcome.stderr.matches("--features debugcaps-snippets/absent").count(), 2);
    assert!(toy.0.files().is_empty());
}

#[test]
fn a_capture_dumps_the_compiles_that_begin_inside_it() {
    let toy = Toy::new();
    toy.command("capture", &[]).succeeds();
    assert_eq!(toy.dumps(), ["during_lir_0_Final_control_flow.xml"]);
}

/// An emulator writes files of its own, which `ulimit -f 0` forbids.
#[cfg(unix)]
mod native {
    use super::*;

    #[test]
    fn a_limit_on_the_size_of_files_does_not_kill_the_compiler() {
        let script = r#"ulimit -f 0; OV_SNIPPETS_DUMP_LIR=passes=all exec "$0" plain main"#;
        let (toy, compiler) = (Toy::new(), test_support::build::example("toy-compiler"));
        let outcome = toy.0.command("sh").args(["-c", script]).arg(compiler).succeeds();
        assert_has(&outcome.stderr, "cannot write IR dumps");
        assert_eq!(toy.dumps(), [""; 0]);
    }
}
