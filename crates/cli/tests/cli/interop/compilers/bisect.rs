//! `bisect` on builds that know nothing of it. Most faults are an overflow that LLVM may assume away.

use super::shell;
use crate::tool::*;
use test_support::{Outcome, Run};

const GROWS: &str = "int grows(int x) { return x + 1 > x; }\n";
const MAIN: &str = "int grows(int); int main(void) { return grows(2147483647); }\n";
const MAKEFILE: &str = "test: $(patsubst %.c,%.o,$(wildcard *.c))\n\t$(CC) -o $@ $^\n";

/// `count` C files, of which `f2.c` has the fault.
fn project(count: u32) -> Tool {
    let tool = Tool::new();
    for number in 1..count {
        let sum = format!("int f{number}(int x) {{ return x * {number} + x; }}\n");
        tool.write(&format!("f{number}.c"), sum + if number == 2 { GROWS } else { "" });
    }
    tool.write("main.c", MAIN);
    tool.write("Makefile", MAKEFILE);
    tool
}

fn bisect(tool: &Tool, compiler: &str, script: &str) -> Outcome {
    let mut command = tool.command(&format!("bisect --confirm 1 {compiler} -- sh -c"));
    command
        .env_remove("CARGO_TARGET_DIR")
        .env("LLVM_DISABLE_SYMBOLIZATION", "1")
        .arg(script)
        .outcome()
}

fn kept(tool: &Tool, name: &str) -> String {
    String::from_utf8(tool.read(&format!("debugcaps-bisect/{name}"))).unwrap()
}

#[track_caller]
fn assert_blames(outcome: &Outcome, words: &str) {
    let headline = outcome.stdout.lines().next().unwrap_or_default();
    assert!(outcome.status.success() && headline.contains(words), "{outcome:?}");
}

#[test]
fn make_with_20_files_gives_the_file_the_function_and_the_pass() {
    let tool = project(20);
    let make = "make -j4 CC=$(command -v clang-22) CFLAGS=-O2";
    let outcome = bisect(&tool, "--compiler clang", &format!("{make} && ./test"));
    assert_blames(&outcome, "early-cse on grows in f2.c, is the first");
    // 2 + log₂ 20 + 1 for the file, 2 + log₂ 256 for the pass, 2 to confirm, and 1 for the IR.
    assert!(outcome.stderr.matches(": run ").count() <= 21, "{}", outcome.stderr);
    assert_has(&kept(&tool, "before.txt"), "icmp sgt");
    assert_has(&kept(&tool, "after.txt"), "ret i32 1");
    assert_has(&kept(&tool, "change.diff"), "\n+  ret i32 1\n");

    // No object with passes skipped is left, and the script makes the one that fails.
    assert_eq!(shell(&tool, "ls | grep -c '\\.o$' || true").stdout, "0\n");
    shell(&tool, "sh debugcaps-bisect/compile.sh && clang-22 main.c f2.o && ! ./a.out");
}

#[test]
fn ninja_and_ccache_with_an_old_clang() {
    let tool = project(3);
    let rules = "rule cc\n command = ccache clang-15 -O2 -c $in -o $out\nrule link\n command = clang-15 $in -o $out\n";
    let builds = "build f1.o: cc f1.c\nbuild f2.o: cc f2.c\nbuild main.o: cc main.c\nbuild test: link f1.o f2.o main.o\n";
    tool.write("build.ninja", rules.to_owned() + builds);
    let ninja = "CCACHE_DIR=$PWD/cache ninja";
    let outcome = bisect(&tool, "--compiler clang-15", &format!("{ninja} && ./test"));
    assert_blames(&outcome, "EarlyCSEPass on grows in f2.c");
    // The cache has kept no object with passes skipped.
    shell(&tool, &format!("{ninja} && ! ./test"));

    let outcome = bisect(&tool, "--compiler clang", &format!("{ninja} && ./test"));
    assert_eq!(outcome.status.code(), Some(2));
    assert_has(&outcome.stderr, "If the build is up to date, clean it once");
}

#[test]
fn a_cache_that_hides_the_compiler_is_named() {
    let script = "test -e saved || clang-22 -O2 f2.c main.c -o built; test -e saved || mv built saved; ./saved";
    let outcome = bisect(&project(3), "--compiler clang", script);
    assert_has(&outcome.stderr, "a cache kept clang from running");
    assert_has(&outcome.stderr, "make -B");
}

#[test]
fn two_files_of_one_command_that_must_both_be_optimised() {
    let tool = project(3);
    tool.write("f1.c", GROWS.replace("grows", "also"));
    tool.write("main.c", "int grows(int), also(int); int main(void) { return grows(2147483647) && also(2147483647); }");
    let outcome = bisect(&tool, "--compiler clang", "clang-22 -O2 *.c && ./a.out");
    assert_blames(&outcome, "on grows in f2.c");
    assert_has(&outcome.stdout, "f1.c optimised.");
    assert_has(&outcome.stdout, "clang-22 -O2 f2.c -c -mllvm");
}

#[test]
fn a_pass_on_a_loop_in_opt_and_a_pass_on_machine_code_in_llc() {
    let tool = super::with_programs(&["loops.c"]);
    shell(
        &tool,
        "clang-22 -O2 -S -emit-llvm -Xclang -disable-llvm-passes loops.c && opt-22 -O2 loops.ll -o fast.bc",
    );
    let outcome = bisect(
        &tool,
        "--compiler opt",
        "opt-22 -O2 -S loops.ll -o out.ll && ! grep -q memset out.ll",
    );
    assert_blames(&outcome, "loop-idiom on loop");
    assert_has(&outcome.stdout, "Function             clear");
    assert!(
        !kept(&tool, "before.txt").contains("memset")
            && kept(&tool, "change.diff").contains("@llvm.memset")
    );
    shell(
        &tool,
        "opt-22 -passes=verify -disable-output debugcaps-bisect/before.txt && rm -r debugcaps-bisect",
    );

    let outcome = bisect(
        &tool,
        "--compiler llc",
        "llc-22 fast.bc -o out.s && ! grep -q '^\\s*.p2align\\s*4' out.s || test $(grep -c 'p2align\\s*4' out.s) -le 3",
    );
    assert_blames(&outcome, "block-placement on function (sum) in fast.bc");
    assert_has(&kept(&tool, "change.diff"), "align 16");
}

#[test]
fn a_script_may_pass_the_limit_on_by_itself() {
    let limited = "clang-22 -O2 -mllvm -opt-bisect-limit=$DEBUGCAPS_PASS_LIMIT";
    let outcome =
        bisect(&project(3), "", &format!("{limited} -c f2.c && clang-22 f2.o main.c && ./a.out"));
    assert_blames(&outcome, "early-cse on grows, is the first");

    let outcome = bisect(&project(3), "", &format!("{limited} f2.c main.c && ./a.out"));
    assert_has(&outcome.stderr, "gives the limit to 2 runs of LLVM");
}

#[test]
fn cargo_gives_the_crate_the_function_and_the_pass() {
    let tool = Tool::new();
    shell(&tool, "mkdir -p src util/src");
    let package = |name| format!("[package]\nname = '{name}'\nedition = '2021'\n");
    tool.write("Cargo.toml", package("app") + "[workspace]\n[dependencies]\nutil.path = 'util'\n");
    tool.write("util/Cargo.toml", package("util"));
    tool.write(
        "util/src/lib.rs",
        "#[inline(never)] pub fn largest() -> i32 { std::hint::black_box(i32::MAX) }",
    );
    let grows = "#[inline(never)] fn grows(x: i32) -> bool { unsafe { x.unchecked_add(1) > x } }";
    tool.write("src/main.rs", format!("{grows} fn main() {{ assert!(!grows(util::largest())); }}"));
    let outcome = bisect(&tool, "--compiler rustc", "cargo run --release --offline");
    assert_blames(&outcome, " in src/main.rs, is the first");
    assert_has(&outcome.stdout, "app::grows\n");
    assert_has(&kept(&tool, "change.diff"), "\n+  ret i1 true\n");
    shell(&tool, "sh debugcaps-bisect/compile.sh");
}

#[test]
fn a_pass_on_mir_is_found_when_none_of_llvms_is_to_blame() {
    let tool = Tool::new();
    tool.write(
        "lib.rs",
        "#[inline] fn inner(x: u32) -> u32 { x ^ 5 } pub fn outer(x: u32) -> u32 { inner(x) }",
    );
    let script = "rustc -O --crate-type lib --emit mir,link lib.rs && grep -q '= inner(' lib.mir";
    assert_blames(&bisect(&tool, "--compiler rustc", script), "Inline on lib[");
    assert_has(&kept(&tool, "change.diff"), "BitXor");
}

#[test]
fn a_pass_on_a_module_is_blamed_with_the_function_that_it_changed() {
    let tool = Tool::new();
    tool.write(
        "a.ll",
        "@zero = internal global i32 0\n\
         define i32 @_Z5otherv() unnamed_addr {\n  ret i32 7\n}\n\
         define i32 @_Z4readv() {\n  %1 = load i32, ptr @zero\n  ret i32 %1\n}\n",
    );
    let script =
        "opt-22 -passes='function(adce),globalopt' -S a.ll -o out.ll && grep -q load out.ll";
    let outcome = bisect(&tool, "--compiler opt", script);
    assert_blames(&outcome, "globalopt on [module] in a.ll");
    assert_has(&outcome.stdout, " read()\n");
    assert!(!outcome.stdout.contains("other"), "{outcome:?}");
}
