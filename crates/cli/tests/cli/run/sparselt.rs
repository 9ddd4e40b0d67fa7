//! hipSPARSELt's calls, from a stand-in library.

use crate::tool::Tool;
use serde_json::json;
use test_support::Trace;

fn with_library() -> Tool {
    let tool = Tool::new();
    tool.compile("libhipsparselt.c", "libhipsparselt.so", &["-DSTATUS=0"]);
    tool.compile("opener.c", "opener", &[]);
    tool
}

#[track_caller]
fn assert_has_the_clients_calls(trace: &Trace) {
    let calls = [
        "hipsparseLtInit",
        "hipsparseLtInit/loadCodeObjectFile: kernels.co",
        "hipsparseLtStructuredDescriptorInit",
        "hipsparseLtMatmul",
    ];
    assert_eq!(trace.paths(), calls);
    let refused = &trace.one(calls[2]).args;
    let some = ["rows", "type", "sparsity", "status", "error"].map(|key| &refused[key]);
    assert_eq!(json!(some), json!([1_u64 << 40, -2, 5, 10, "NOT_SUPPORTED"]));
    let matmul = &trace.one(calls[3]).args;
    let some = ["streams", "stream_count", "status", "error"].map(|key| &matmul[key]);
    assert_eq!(json!(some), json!(["0xa", 11, 0, null]));
}

#[test]
fn a_linked_program_gives_each_call_once_with_its_status() {
    let tool = with_library();
    tool.compile("hipsparselt_client.c", "client", &["-lhipsparselt"]);
    assert_has_the_clients_calls(&tool.record("--collect roctx,sparselt ./client").0);
    // The library's own markers are all that is left.
    let (trace, _) = tool.record("--collect roctx ./client");
    assert_eq!(trace.one("hipsparseLtInit").category, "roctx");
    assert_eq!(trace.slices.len(), 2);
}

#[test]
fn a_plug_in_that_loaded_the_library_privately_is_collected() {
    let tool = with_library();
    tool.compile("hipsparselt_client.c", "plugin.so", &["-lhipsparselt"]);
    let (trace, outcome) = tool.record("--collect roctx,sparselt ./opener ./plugin.so main");
    assert_eq!(outcome.stdout, "main = 0\n");
    assert_has_the_clients_calls(&trace);
}

#[test]
fn a_function_from_dlsym_is_collected_after_the_library_is_reopened_too() {
    let call = "libhipsparselt.so hipsparseLtInit close";
    let (trace, _) = with_library().record(&format!("./opener {call} {call}"));
    assert_eq!(trace.named("hipsparseLtInit").len(), 2);
    assert!(trace.named("hipsparseLtInit").iter().all(|call| call.args["status"] == 0));
}

#[test]
fn a_second_copy_of_the_library_gets_its_own_calls() {
    let tool = with_library();
    tool.compile("libhipsparselt.c", "other.so", &["-DSTATUS=7"]);
    let (trace, outcome) =
        tool.record("./opener libhipsparselt.so hipsparseLtInit other.so hipsparseLtInit");
    assert_eq!(outcome.stdout, "hipsparseLtInit = 0\nhipsparseLtInit = 7\n");
    assert_eq!(trace.paths(), ["hipsparseLtInit"; 2]);
}

#[test]
fn a_program_that_asks_for_a_library_that_is_not_loaded_is_told_so() {
    let (_, outcome) =
        with_library().record("./opener cusparseLtInit libhipsparselt.so hipsparseLtDestroy");
    assert_eq!(outcome.stdout, "no cusparseLtInit\nno hipsparseLtDestroy\n");
}

#[test]
fn rtld_next_still_counts_from_its_caller() {
    let steps = "./opener global libhipsparselt.so next hipsparseLtInit roctxRangePop";
    let (trace, outcome) = with_library().record(steps);
    assert_eq!(outcome.stdout, "hipsparseLtInit = 0\nno roctxRangePop\n");
    assert_eq!(trace.paths(), ["hipsparseLtInit"]);
}
