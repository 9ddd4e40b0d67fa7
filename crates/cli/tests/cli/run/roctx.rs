//! roctx, linked and opened by name.

use super::{names, process_names};
use crate::tool::Tool;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

#[test]
fn a_linked_program_gives_its_ranges_and_the_real_library_still_gets_them() {
    let (trace, outcome) = Tool::with_roctx().record("./client nest");
    assert_eq!(trace.paths(), ["outer", "outer/inner", "never popped", "request"]);
    let unfinished: Vec<_> = trace.slices.iter().map(|slice| slice.is_unfinished()).collect();
    assert_eq!(unfinished, [false, false, true, false]);
    assert_eq!(trace.one("outer").category, "roctx");
    assert_eq!(names(&trace, "i"), ["here", "unloading"]);
    assert_eq!(process_names(&trace), ["client"]);
    assert!(
        outcome
            .stdout
            .starts_with("push outer\npush inner\nmark here\npop \nstart request\nstop 777\n")
    );
    assert_eq!(outcome.stderr.lines().count(), 1, "{outcome:?}");
    assert!(outcome.stderr.contains("wrote 6 events to t.json; 1 range never ended"));
}

#[test]
fn an_unmatched_pop_a_null_and_bad_bytes_do_no_harm() {
    let (trace, _) = Tool::with_roctx().record("./client misuse");
    assert_eq!(trace.paths(), ["bad \u{fffd}\u{fffd} \"bytes\"\n", "(unnamed)"]);
    assert_eq!(names(&trace, "i"), ["(unnamed)"]);
}

#[test]
fn any_bytes_are_a_name() {
    let mut random = fastrand::Rng::with_seed(8);
    let mut name = |_| (0..random.usize(1..40)).map(|_| random.u8(1..)).collect::<Vec<_>>();
    let given: Vec<_> = (0..300).map(&mut name).collect();
    let tool = Tool::with_roctx();
    let mut command = tool.recording("./client names");
    command.args(given.iter().cloned().map(OsString::from_vec)).arg("é".repeat(50_000));
    let (trace, _) = tool.traced(&mut command);
    let (long, short) = trace.slices.split_last().unwrap();
    let expected: Vec<_> = given.iter().map(|name| String::from_utf8_lossy(name)).collect();
    assert_eq!(short.iter().map(|slice| &*slice.name).collect::<Vec<_>>(), expected);
    assert!(long.name.ends_with("é…[cut]"));
}

#[test]
fn a_library_that_is_opened_by_its_path_is_collected() {
    let tool = Tool::with_roctx();
    tool.compile("opener.c", "opener", &[]);
    let (trace, outcome) =
        tool.record("./opener ./libroctx64.so.4 roctxRangePushA roctxRangePop roctxNameOsThread");
    assert_eq!(trace.paths(), ["by name"]);
    assert_eq!(
        outcome.stdout,
        "push by name\nroctxRangePushA = 0\npop \nroctxRangePop = 0\nno roctxNameOsThread\n"
    );
}

#[test]
fn a_library_that_only_the_caller_can_find_is_not_replaced() {
    let tool = Tool::with_roctx();
    tool.compile("opener.c", "opener", &["-Wl,--enable-new-dtags"]);
    for library in ["libroctx64.so.4", "$ORIGIN/libroctx64.so.4"] {
        let (trace, outcome) =
            tool.record(&format!("--collect roctx ./opener {library} roctxRangePushA"));
        assert_eq!(trace.paths(), ["by name"]);
        assert_eq!(outcome.stdout, "push by name\nroctxRangePushA = 0\n");
    }
}

#[test]
fn where_roctx_is_named_the_collector_stands_in_for_a_library_that_is_not_installed() {
    let tool = Tool::new();
    tool.compile("opener.c", "opener", &[]);
    for library in ["libroctx64.so", "./absent/librocprofiler-sdk-roctx.so.1"] {
        let (trace, _) = tool.record(&format!(
            "--collect roctx ./opener {library} roctxRangePushA roctxNameOsThread roctxRangePop close"
        ));
        assert_eq!(trace.track_of(trace.one("by name")), "by name");
    }
}

#[test]
fn roctx_is_left_alone_unless_it_is_collected() {
    let tool = Tool::with_roctx();
    tool.compile("opener.c", "opener", &[]);
    let (trace, outcome) = tool.record("--collect sparselt ./client names only");
    assert!(trace.slices.is_empty());
    assert_eq!(outcome.stdout, "push only\npop \n");
    let (_, outcome) =
        tool.record("--collect sparselt ./opener roctxRangePop ./absent/libroctx64.so");
    assert_eq!(outcome.stdout, "no roctxRangePop\ncannot open ./absent/libroctx64.so\n");
}

#[test]
fn forked_children_record_while_another_thread_is_busy() {
    let (trace, _) = Tool::with_roctx().record("./client fork");
    assert!(!trace.one("parent").is_unfinished());
    assert_eq!(trace.named("child").len(), 20);
    assert_eq!(process_names(&trace).len(), 21);
}
