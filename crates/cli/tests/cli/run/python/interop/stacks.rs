//! `--collect python`.

use crate::tool::{Tool, assert_has};
use test_support::{Run, Trace};

fn stacks(trace: &Trace) -> Vec<&str> {
    let samples = trace.events("i", "stack");
    samples.iter().map(|sample| sample["args"]["stack"].as_str().unwrap()).collect()
}

/// Goes on until its own stack is in the journal, so that no test depends on the machine's speed.
const UNTIL_SEEN: &str = "
import glob, signal, time
signal.alarm(240)
def until_seen(name):
    while not any(name.encode() + b' (' in open(f, 'rb').read() for f in glob.glob('t.json.journal/*.dcj')):
        time.sleep(0.05)
";

#[test]
fn samples_are_instants_of_every_descendant_with_its_rank_and_no_values() {
    let tool = Tool::new();
    let program = "
import multiprocessing
def forked():
    until_seen('forked')
def main(password):
    child = multiprocessing.get_context('fork').Process(target=forked)
    child.start()
    until_seen('main')
    child.join()
main('hunter' + '2')
";
    tool.write("main.py", format!("{UNTIL_SEEN}{program}"));
    tool.write("start.sh", "sleep 0.3; RANK=3 exec python3 main.py");
    let (trace, _) = tool.record("-- sh start.sh");
    assert!(trace.slices.is_empty());
    assert!(stacks(&trace).iter().any(|stack| stack.starts_with("forked (main.py:")));
    let in_main = trace
        .events("i", "stack")
        .into_iter()
        .find(|sample| sample["args"]["stack"].as_str().unwrap().contains("\nmain (main.py:"));
    assert_eq!(in_main.unwrap()["args"]["rank"], 3);
    assert!(!String::from_utf8(tool.read("t.json")).unwrap().contains("hunter2"));
}

#[test]
fn a_process_that_is_closed_to_us_is_mentioned_once_and_runs_on() {
    let tool = Tool::new();
    tool.write(
        "main.py",
        "import ctypes, os, time
ctypes.CDLL(None).prctl(4, 0)  # PR_SET_DUMPABLE
children = [os.fork() or time.sleep(2) or os._exit(0) for _ in range(2)]
for child in children: os.waitpid(child, 0)
print('done')",
    );
    // Root may read any process until it gives that right up.
    let is_root = tool.folder.command("id").arg("-u").succeeds().stdout.trim() == "0";
    let mut command = tool.folder.command(if is_root { "setpriv" } else { "env" });
    command.args(is_root.then_some("--bounding-set=-sys_ptrace"));
    command.args([env!("CARGO_BIN_EXE_debugcaps"), "run", "--", "python3", "main.py"]);
    let outcome = command.succeeds();
    assert_has(&outcome.stdout, "done");
    assert_eq!(outcome.stderr.matches("forbids it").count(), 1, "{}", outcome.stderr);
}

#[test]
fn an_unknown_interpreter_is_mentioned_once() {
    let tool = Tool::new();
    std::fs::copy("/bin/sh", tool.folder.path("python9")).unwrap();
    tool.write("wait.sh", "until grep -q 'not one that' errors; do sleep 0.2; done");
    let script = r#""$0" run -- ./python9 wait.sh 2>errors"#;
    tool.folder.command("sh").args(["-c", script, env!("CARGO_BIN_EXE_debugcaps")]).succeeds();
    let errors = String::from_utf8(tool.read("errors")).unwrap();
    assert_eq!(errors.matches("cannot read the Python stacks").count(), 1, "{errors}");
}

#[test]
fn a_long_run_keeps_its_newest_samples_and_all_its_markers() {
    let tool = Tool::new();
    let program = "
import nvtx
nvtx.mark('early')
for turn in range(16):
    name = f'turn{turn}_' + 'x' * 200
    source = f'def {name}(depth): return {name}(depth - 1) if depth else until_seen({name!r})'
    exec(compile(source, 'turn.py', 'exec'))
    globals()[name](60)
";
    tool.write("main.py", format!("{UNTIL_SEEN}{program}"));
    let mut command = tool.recording("-- python3 main.py");
    command.env("PYTHONPATH", test_support::interop::nvtx()).env("DEBUGCAPS_MAX_SIZE", "256K");
    let (trace, _) = tool.traced(&mut command);
    let has = |name| stacks(&trace).iter().any(|stack| stack.contains(name));
    assert!(has("turn15_") && !has("turn0_"));
    assert_eq!(trace.events("i", "early").len(), 1);
}

#[test]
fn a_package_that_pip_put_on_pythonpath_is_a_library_and_the_users_own_there_is_not() {
    let tool = Tool::new();
    std::fs::create_dir_all(tool.folder.path("src/mine")).unwrap();
    tool.write(
        "src/mine/__init__.py",
        "import numpy\ndef work(row): numpy.apply_along_axis(row, 0, [1])",
    );
    let program = "import mine\ndef row(_): until_seen('row')\nmine.work(row)";
    tool.write("main.py", format!("{UNTIL_SEEN}{program}"));
    let path = std::env::join_paths([test_support::interop::numpy(), tool.folder.path("src")]);
    let (trace, _) =
        tool.traced(tool.recording("-- python3 main.py").env("PYTHONPATH", path.unwrap()));
    let stack = stacks(&trace).into_iter().find(|stack| stack.contains("\nrow (")).unwrap();
    assert_has(stack, "\nwork (src/mine/__init__.py:2)\napply_along_axis [numpy/lib/");
}
