//! The logs of Triton and IREE, which take 400 MB to install.

use crate::interop::compilers::with_programs;
use crate::logs::{changes, data, difference, matches};
use crate::tool::*;
use test_support::Run;
use test_support::interop::{numpy, pip};

#[test]
fn triton_names_the_pass_that_brought_an_op_in() {
    let packages = std::env::join_paths([pip("triton", &["triton==3.9.0"]), numpy()]).unwrap();
    let tool = with_programs(&["triton_matmul.py"]);
    let compile = |log: &str, blocks: &[&str]| {
        let mut python = tool.folder.command("python3");
        python.env("PYTHONPATH", &packages).env("TRITON_CACHE_DIR", tool.folder.path("cache"));
        python.envs([("MLIR_ENABLE_DUMP", "1"), ("TRITON_ALWAYS_COMPILE", "1")]);
        let printed = python.arg("triton_matmul.py").args(blocks).succeeds().stderr;
        tool.write(log, &printed);
        printed
    };
    // Triton prints before each pass, so the pass is that of the last dump without the op.
    let log = compile("one", &["64"]);
    let earlier = log.split("ttg.local_alloc").next().unwrap();
    let header = earlier
        .lines()
        .rfind(|line| line.contains("IR Dump"))
        .map(|last| earlier.split(last).next().unwrap());
    let header = header.unwrap().lines().rfind(|line| line.contains("IR Dump")).unwrap();
    let found = matches(&tool, "one --find ttg.local_alloc");
    assert!(
        header.contains(found[0].split(' ').next().unwrap()) && found[0].ends_with(" matmul +"),
        "{found:?}"
    );
    assert!(alarms(&tool.report("one")).as_array().unwrap().is_empty());

    compile("two", &["64", "32"]);
    assert_eq!(
        changes(&tool, "two --function ^matmul$"),
        changes(&tool, "one --function ^matmul$")
    );
    assert!(
        matches(&tool, "two --find ttg.local_alloc")
            .iter()
            .any(|found| found.ends_with(" matmul #2 +"))
    );
    compile("small", &["32"]);
    assert_eq!(difference(&tool, "one small")["first"]["cause"], "inputs");
}

#[test]
fn iree_on_threads_gives_what_it_gives_with_whole_modules() {
    let compiler =
        pip("iree", &["iree-base-compiler==3.14.0"]).join("iree/compiler/_mlir_libs/iree-compile");
    let tool = with_programs(&["matmul.mlir"]);
    let compile = |log: &str, flags: &str| {
        let target = "matmul.mlir -o out.vmfb --iree-hal-target-device=local --iree-llvmcpu-target-cpu=generic \
            --iree-hal-local-target-device-backends=llvm-cpu --mlir-print-ir-after-all";
        let arguments = target.split_whitespace().chain(flags.split_whitespace());
        tool.write(log, tool.folder.command(&compiler).args(arguments).succeeds().stderr);
    };
    compile("threads", "");
    compile("whole", "--mlir-print-ir-module-scope --mlir-disable-threading");
    for function in ["^mm$", "matmul"] {
        let [ours, exact] =
            ["threads", "whole"].map(|log| changes(&tool, &format!("{log} --function {function}")));
        assert!(ours.len() > 30);
        // The last is its removal, which no dump of the function itself shows.
        assert_eq!(ours[..ours.len() - 1], exact[..exact.len() - 1]);
    }
    assert_eq!(data(&tool, "threads", "pass_failure"), serde_json::Value::Null);
    assert!(difference(&tool, "threads whole --function ^mm$")["first"].is_null());
}
