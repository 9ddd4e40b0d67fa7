use crate::*;

const DEFAULTS: &str =
    r#"false 64 Dump { passes: [], folder: "", format: Text, changed_only: false } false"#;

fn run(variables: &[(&str, &str)]) -> (String, String) {
    let outcome =
        switched_off(&Sandbox::new(), "print_switches").envs(variables.iter().copied()).succeeds();
    (outcome.stdout.lines().last().unwrap().into(), outcome.stderr)
}

#[test]
fn values_are_read_as_people_type_them() {
    assert_eq!(run(&[]), (DEFAULTS.into(), String::new()));
    assert_eq!(
        run(&[("SCENARIO_CACHED", " "), ("SCENARIO_MARKERS", "")]),
        (DEFAULTS.into(), String::new())
    );
    let dump = "Passes=fold, dce  dir=\"my dumps\" FORMAT = control-flow changed_only\r";
    let typed = [
        ("SCENARIO_MARKERS", "\" Yes\"\r"),
        ("SCENARIO_CACHED", " 0x10 "),
        ("SCENARIO_DUMP", dump),
    ];
    let read = r#"true 16 Dump { passes: ["fold", "dce"], folder: "my dumps", format: ControlFlow, changed_only: true } true"#;
    assert_eq!(run(&typed), (read.into(), String::new()));
}

#[test]
fn a_bad_value_gets_one_warning_that_says_what_would_work() {
    for (variable, value, cure) in [
        ("SCENARIO_MARKERS", "enable", "expected a boolean: 1, yes, true or on"),
        ("SCENARIO_CACHED", "300", "expected an integer from 0 to 255"),
        (
            "SCENARIO_DUMP",
            "pases=a",
            "there is no key \"pases\"; the nearest is `passes`. The grammar is",
        ),
        ("SCENARIO_DUMP", "format=xml", "`format`: expected one of text, control_flow"),
        ("SCENARIO_DUMP", "dir", "`dir` needs a value"),
        ("SCENARIO_DUMP", "dir=\"a", "the quote after `dir=` is never closed"),
        ("DEBUGCAPS_TRCE", "a.json", "Did you mean DEBUGCAPS_TRACE?"),
        ("SCENARIO_MARKER", "1", "Did you mean SCENARIO_MARKERS?"),
        ("scenario_cached", "1", "Did you mean SCENARIO_CACHED?"),
        ("debugcaps_help", "\x1b[2J", "Did you mean DEBUGCAPS_HELP?"),
    ] {
        let (read, warning) = run(&[(variable, value)]);
        assert_eq!((read.as_str(), warning.lines().count()), (DEFAULTS, 1), "{warning}");
        assert_says_once(&warning, &format!("{variable}={value:?}"));
        assert_says_once(&warning, cure);
    }
}

#[test]
fn help_lists_each_variable_once_with_the_programs_own_first_and_the_program_goes_on() {
    let (read, help) = run(&[("DEBUGCAPS_HELP", "all"), ("SCENARIO_CACHED", "0x08")]);
    assert!(read.starts_with("false 8 "));
    let headings = help.lines().filter(|line| line.starts_with(char::is_uppercase));
    let variables: Vec<_> = headings.filter_map(|line| line.split('=').next()).collect();
    let (own, built_in) =
        variables.split_at(variables.iter().take_while(|it| it.starts_with("SCENARIO_")).count());
    assert!(own.len() >= 3 && own.is_sorted() && built_in.is_sorted(), "{variables:?}");
    assert!(
        built_in.windows(2).all(|pair| pair[0] != pair[1])
            && !built_in.iter().any(|it| it.starts_with("SCENARIO_"))
    );
    assert_says_once(
        &help,
        "feature: other/marker, compiled in; feature: test-recorder/marker, compiled in",
    );
    assert!(
        ["DEBUGCAPS_TRACE", "HIPSPARSELT_ENABLE_MARKER", "SCENARIO_DUMP"]
            .iter()
            .all(|name| variables.contains(name))
    );
    assert!(!variables.contains(&"SCENARIO_ABSENT"));
    let entry = "SCENARIO_CACHED=<an integer, 0 or more>
    How many kernels to keep.
    default: 64; current: 8; feature: test-recorder/marker, compiled in
";
    assert_says_once(&help, entry);
}

#[test]
fn variables_that_may_be_someone_elses_raise_no_alarm() {
    let others = ["SCENARIO_HOME", "SCENARIO2_MARKERS", "OTHER_MARKERS", "OV_GPU_ENABLE_MARKERS"];
    assert_eq!(run(&others.map(|variable| (variable, "1"))), (DEFAULTS.into(), String::new()));
}

#[test]
fn the_traces_path_alone_names_the_switches_that_would_record() {
    let sandbox = Sandbox::new();
    let mut command = switched_off(&sandbox, "many_steps 3");
    let said = command.env("DEBUGCAPS_TRACE", "t.json").succeeds().stderr;
    assert!(
        said.starts_with("debugcaps: DEBUGCAPS_TRACE is set, but nothing was recorded"),
        "{said}"
    );
    assert!(said.ends_with(". Set SCENARIO_MARKERS=1\n") && sandbox.files().is_empty(), "{said}");

    let said = command.env("SCENARIO_MARKERS", "1").succeeds().stderr;
    assert!(said.starts_with("debugcaps: wrote 4 events") && said.lines().count() == 1, "{said}");
}

#[test]
fn braces_in_a_literal_name_are_recorded_and_explained_once() {
    let (trace, outcome) = traced("braces", &[]);
    assert_eq!((trace.named("layer {i}").len(), trace.named("GET /{id}").len()), (3, 3));
    assert_says_once(&outcome.stderr, "a name is no format string");
    assert_says_once(&outcome.stderr, r#"write `format!("layer {i}")`"#);
    assert_says_once(&outcome.stderr, "tests/recorder/src/switches.rs:");
}
