//! Lists of layers and shapes, and where they are written.

use crate::*;

const EAGER: &str = "parameter:x\nparameter:mask\nmul:double\nmul:double#2\nloop:l\n\tadd:body\n";

#[test]
fn with_no_switch_on_nothing_is_said_written_or_fetched() {
    let (folder, outcome) = run("device", &[]);
    assert_eq!((&*outcome.stdout, &*outcome.stderr), ("0 fetches\ndone\n", ""));
    assert_eq!(folder.files(), [""; 0]);
}

#[test]
fn an_eager_runtime_is_listed_when_its_first_inference_ends() {
    let (_, outcome) = run("eager", &[("LIST_LAYERS", "1")]);
    assert_eq!(outcome.stdout, EAGER);
    assert_has(
        &outcome.stderr,
        "listed the 6 layers of eager, and exiting as OV_GPU_LIST_LAYERS asks",
    );
    let (_, outcome) = run("eager", &[("LIST_LAYERS", " Continue")]);
    assert_eq!((outcome.stdout, outcome.stderr), (format!("{EAGER}done\n"), String::new()));
}

#[test]
fn a_declared_graph_is_listed_before_any_layer_runs() {
    let (folder, outcome) = run("declared", &[("LIST_LAYERS", "yes"), DUMP]);
    assert_eq!(
        outcome.stdout,
        "parameter:x\nloop:l\n\tif:c\n\t* Branch_True\n\t\trelu:r\nresult:y\n"
    );
    assert_eq!(folder.files(), [""; 0]);
}

#[test]
fn listing_does_not_hide_a_failed_inference() {
    let outcome = runtime(&Sandbox::new(), "fails", &[("LIST_LAYERS", "1")]).outcome();
    assert_eq!((outcome.status.code(), &*outcome.stdout), (Some(3), "conv:broken\n"));
    assert_has(&outcome.stderr, "the inference failed");
}

#[test]
fn names_cannot_steer_the_terminal() {
    let (_, outcome) = run("names a\u{1b}[2J\nb", &[("LIST_LAYERS", "1")]);
    assert_eq!(outcome.stdout, "conv:a\\u{1b}[2J\\nb\n");
}

#[test]
fn input_shapes_are_printed_as_upstream_does() {
    let (_, outcome) = run("eager", &[("PRINT_INPUT_DATA_SHAPES", "1")]);
    let line = |n| {
        format!(
            "[program: 1|network: 1|iter:   {n}] benchmark_app cmd:  -data_shape x[2,2],mask[1,2]\n"
        )
    };
    assert_eq!(outcome.stdout, [0, 1, 2, 3].map(line).concat() + "done\n");
}

#[test]
fn a_library_has_its_own_prefix() {
    let (folder, outcome) = run("own", &[("LIST_LAYERS", "1")]);
    assert_eq!(outcome.stdout, "done\n");
    let outcome = runtime(&folder, "own", &[]).env("MYLIB_LIST_LAYERS", "1").succeeds();
    assert_eq!(outcome.stdout, EAGER);
    assert_has(&outcome.stderr, "MYLIB_LIST_LAYERS=continue");
    let help = runtime(&folder, "own", &[]).env("DEBUGCAPS_HELP", "1").succeeds().stderr;
    assert_has(&help, "MYLIB_DUMP_BATCH_LIMIT");
}

#[test]
fn the_log_file_takes_lists_and_messages_and_starts_empty() {
    let folder = Sandbox::new();
    let variables = [("LIST_LAYERS", "continue"), ("LOG_TO_FILE", "logs/gpu.log"), DUMP];
    runtime(&folder, "views", &variables[..2]).succeeds();
    let outcome = runtime(&folder, "eager", &variables).succeeds();
    assert_eq!((&*outcome.stdout, &*outcome.stderr), ("done\n", ""));
    assert_eq!(text(&folder, "logs/gpu.log"), format!("{EAGER}dumped 40 tensors to dump\n"));
}

#[test]
fn the_log_of_a_live_process_is_left_alone() {
    let folder = Sandbox::new();
    std::fs::write(folder.path("gpu.log"), "theirs").unwrap();
    let held = std::fs::File::open(folder.path("gpu.log")).unwrap();
    test_support::lock_file(&held);
    runtime(&folder, "eager", &[("LIST_LAYERS", "1"), ("LOG_TO_FILE", "gpu.log")]).succeeds();
    assert_eq!([text(&folder, "gpu.log"), text(&folder, "gpu-2.log")], ["theirs", EAGER]);
}

#[test]
fn layers_with_no_handle_nest_in_the_current_inference_on_any_thread() {
    let listed = run("ambient 1", &[("LIST_LAYERS", "continue")]).1.stdout;
    let [first, second, third] =
        ["first", "second", "third"].map(|it| format!("block:{it}\n\tdiv:{it}.norm\n"));
    assert_has(&listed, &[first, second, third].concat());
    assert_eq!(run("outside", &[]).1.stderr, "");
    let said = run("outside", &[("LIST_LAYERS", "1")]).1.stderr;
    assert_eq!(said.matches("ran outside any inference").count(), 1, "{said}");
}
