//! How the hooks get into a program, and what they leave alone.

use crate::tool::{Tool, assert_has};
use test_support::Run;

#[test]
fn a_program_without_pytorch_sees_the_same_modules_and_its_own_sitecustomize() {
    let tool = Tool::new();
    std::fs::create_dir(tool.folder.path("site")).unwrap();
    tool.write("site/sitecustomize.py", "print('customised')\nWHOSE = 'mine'");
    tool.write(
        "show.py",
        "import sys\nprint(sorted(sys.modules), sys.path, sys.modules['sitecustomize'].WHOSE)",
    );
    let plain = tool.folder.command("python3").arg("show.py").env("PYTHONPATH", "site").succeeds();
    let mut command = tool.recording("--collect torch,triton --check-values -- python3 show.py");
    let ours = command.env("PYTHONPATH", "site").succeeds();
    assert_has(&plain.stdout, "customised");
    assert_eq!(ours.stdout, plain.stdout);
}

#[test]
fn a_library_that_the_hooks_do_not_understand_runs_on_after_one_message() {
    let tool = Tool::new();
    tool.write("torch.py", "VERSION = 'unknown'");
    tool.write("main.py", "import torch, torch\nprint(torch.VERSION, type(torch.__loader__))");
    let plain = tool.folder.command("python3").arg("main.py").succeeds();
    let ours = tool.recording("--collect torch -- python3 main.py").succeeds();
    assert_eq!(ours.stdout, plain.stdout);
    assert_eq!(ours.stderr.matches("cannot watch torch").count(), 1, "{}", ours.stderr);
}
