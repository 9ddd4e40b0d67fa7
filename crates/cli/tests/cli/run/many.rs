//! Jobs of many processes, none of which may cost another its trace.

use super::process_names;
use crate::tool::{Tool, assert_has};
use test_support::Run;

fn marks_in_each_trace(tool: &Tool) -> Vec<usize> {
    let traces = tool.folder.files().into_iter().filter(|name| name.ends_with(".json"));
    let mut marks: Vec<_> = traces.map(|name| tool.folder.trace(&name).phase("i").len()).collect();
    marks.sort_unstable();
    marks
}

#[test]
fn a_late_child_leaves_the_finished_trace_alone() {
    let tool = Tool::with_hard_host();
    let late = "until [ -e t.json -a ! -e t.json.journal ]; do sleep 0.01; done; ./host counts 1";
    // Its stderr is ours, so this waits for the late child too.
    tool.recording("--collect roctx sh -c")
        .arg(format!("./host counts 1000; ({late}) &"))
        .succeeds();
    assert_eq!(tool.folder.trace("t.json").phase("i").len(), 1000);
    assert_eq!(marks_in_each_trace(&tool), [1, 1000]);
}

#[test]
fn each_launchers_rank_names_its_trace() {
    let variables = ["PALS_RANKID", "PMIX_RANK", "SLURM_PROCID", "FLUX_TASK_RANK", "LOCAL_RANK"];
    let tool = Tool::with_hard_host();
    for (rank, variable) in variables.into_iter().enumerate() {
        let mut command = tool.command("run --collect roctx -o rank%r.json ./host counts 1");
        let said = command.env(variable, rank.to_string()).succeeds().stderr;
        assert_eq!(tool.folder.trace(&format!("rank{rank}.json")).run()["rank"], rank);
        assert_eq!(said.lines().count(), 1, "{said}");
    }
}

#[test]
fn a_path_that_cannot_tell_ranks_apart_gets_a_warning_and_loses_nothing() {
    for (path, warning) in [("rank%r.json", "no launcher has given"), ("%q.json", "%q is no code")]
    {
        let tool = Tool::with_hard_host();
        for count in 1..=3 {
            assert_has(
                &tool.run(&format!("run --collect roctx -o {path} ./host counts {count}")).stderr,
                warning,
            );
        }
        assert_eq!(marks_in_each_trace(&tool), [1, 2, 3], "{path}");
    }
}

#[test]
fn a_workers_own_rank_beats_its_launchers() {
    let tool = Tool::with_hard_host();
    let script = "for n in 0 1 2; do LOCAL_RANK=$n NODE_RANK=0 WORLD_SIZE=3 ./host counts 1; done";
    let mut command = tool.recording("--collect roctx sh -c");
    command.arg(script).env("SLURM_PROCID", "0").env("SLURM_NTASKS", "1");
    let (trace, _) = tool.traced(&mut command);
    assert_eq!(process_names(&trace), ["host (rank 0)", "host (rank 1)", "host (rank 2)"]);
}

#[test]
fn more_children_than_descriptors_are_all_in_the_trace() {
    let tool = Tool::with_hard_host();
    let script = r#"ulimit -n 40; exec "$0" run --collect roctx -o t.json sh -c 'for n in $(seq 100); do ./host counts 2; done'"#;
    let mut command = tool.folder.command("sh");
    let (trace, _) = tool.traced(command.args(["-c", script, env!("CARGO_BIN_EXE_debugcaps")]));
    assert_eq!((process_names(&trace).len(), trace.phase("i").len()), (100, 200));
}

#[test]
fn runs_inside_one_run_each_keep_their_trace_and_a_new_run_replaces_it() {
    let tool = Tool::with_hard_host();
    let script = r#""$0" run --collect roctx ./host counts 9; "$0" run --collect roctx ./host counts 1; true"#;
    let mut shell = tool.folder.command("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_debugcaps")]).env("DEBUGCAPS_TRACE", "t.json");
    shell.succeeds();
    assert_eq!(marks_in_each_trace(&tool), [1, 9]);
    tool.record("--collect roctx ./host counts 2");
    assert_eq!(marks_in_each_trace(&tool), [1, 2]);
}

#[test]
fn a_launchers_number_of_ranks_is_recorded() {
    let tool = Tool::with_hard_host();
    let mut command = tool.command("run --collect roctx -o t.json ./host counts 1");
    command.env("OMPI_COMM_WORLD_RANK", "3").env("OMPI_COMM_WORLD_SIZE", "48").succeeds();
    assert_eq!(tool.folder.trace("t.json").run()["world_size"], 48);
}
