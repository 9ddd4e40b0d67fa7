//! `--collect triton`.

use crate::answers::{column, finding};
use crate::tool::{Tool, assert_has};
use serde_json::json;

#[test]
fn each_config_has_its_refusal_or_failure_or_time_and_the_winner_is_tritons() {
    let tool = Tool::new();
    tool.write("tune.py", std::fs::read(test_support::root().join("samples/tune.py")).unwrap());
    let mut command = tool.recording("--collect triton -- python3 tune.py");
    command.env("PYTHONPATH", test_support::python::triton());
    let (_, outcome) = tool.traced(command.env("TRITON_CACHE_DIR", tool.folder.path("cache")));
    assert_has(&outcome.stdout, "TILE: 32, DEPTH: 16");
    let kernel = tool.line_with("tune.py", "@triton.autotune");
    let refused = format!(
        "2  needs 98304 to 131072 bytes of shared memory, and the limit is 65536. Lower num_stages \
         or the block sizes  ({kernel})"
    );
    assert_has(&outcome.stderr, &refused);

    let report = tool.report("t.json");
    let searches = &finding(&report, "tuning")["data"]["searches"];
    let [search] = &searches.as_array().unwrap()[..] else { panic!("{searches}") };
    assert_eq!(search["name"], "matmul(size=1024)");
    assert_eq!(json!([search["refused"], search["failed"], search["timed"]]), json!([2, 1, 2]));
    assert_has(search["winner"].as_str().unwrap(), "TILE=32, DEPTH=16");
    assert_eq!(search["fastest"][0]["time_ns"], 250_000);
    assert_has(search["failures"][0]["error"].as_str().unwrap(), "a dot needs a depth of 16");

    // Each stage but the last holds two tiles of 2-byte elements.
    let needs = json!([3 * 2 * 64 * 128 * 2, 2 * 2 * 64 * 256 * 2]);
    assert_eq!(column(&search["refused_configs"], "required"), needs);
    let printed = tool.run("report t.json").stdout;
    assert_has(&printed, "131,072  65,536  bytes of shared memory  TILE=64, DEPTH=256");
    assert_has(&printed, "Lower num_stages or the block sizes to fit the limit on shared memory.");
    assert!(!printed.contains("try config takes"), "{printed}");
}
