use crate::tool::*;
use serde_json::json;

const SAMPLE: &str = include_str!("../../samples/nsys.sql");
const TIMES: [&str; 6] = [
    "async load 1 25 25",
    "device Memcpy DtoH 1 6 6",
    "device scale(float*) 2 40 40",
    "host aten::mul 1 10 7",
    "host cudaLaunchKernel 2 7 7",
    "host cudaMemcpyAsync 1 2 2",
];

/// A folder in which `in.db` is the database that `sql` makes.
fn database(sql: &str) -> Tool {
    let tool = Tool::new();
    let connection = rusqlite::Connection::open(tool.folder.path("in.db")).unwrap();
    connection
        .execute_batch(&format!("PRAGMA page_size=512; PRAGMA synchronous=OFF; {sql}"))
        .unwrap();
    tool
}

#[test]
fn kernels_copies_calls_and_ranges_are_read_and_linked_within_their_process() {
    let tool = database(SAMPLE);
    assert_times(&tool, "in.db", &TIMES);
    let report = tool.report("in.db");
    assert_eq!(report["start_unix_ns"], 1_700_000_000_000_001_000_i64);
    assert_eq!(report["instants"], json!([{"name": "ready", "count": 1}]));
    assert_eq!(times(&tool.report("in.db --where op=aten::mul")), ["device scale(float*) 1 30 30"]);
    assert_eq!(times(&tool.report("in.db --where device=1")), ["device scale(float*) 1 10 10"]);
    let trace = tool.export("in.db");
    assert_eq!(trace.phase("f").len(), 3);
    assert_eq!(trace.track_of(trace.one("aten::mul")), "trainer");
    assert_eq!(trace.one("Memcpy DtoH").args["bytes"], 4096);
}

#[test]
fn it_is_known_by_its_content_and_nothing_is_written_beside_it() {
    let tool = database(&format!("{SAMPLE} PRAGMA journal_mode=WAL;"));
    let bytes = tool.read("in.db");
    tool.write("a?b#50%.json", &bytes);
    tool.write("packed", zstd(&bytes));
    for name in ["a?b#50%.json", "in.db", "packed"] {
        assert_eq!(times(&tool.report(name)), TIMES, "{name}");
    }
    assert_eq!(tool.folder.files(), ["a?b#50%.json", "in.db", "packed"]);
    assert_eq!(tool.read("in.db"), bytes);
}

#[test]
fn any_other_database_is_an_error_with_a_cure() {
    for (sql, cure) in [
        ("CREATE TABLE rocpd_string (id)", "rocpd convert --output-format pftrace -i in.db"),
        ("CREATE TABLE orders (id)", "no export of Nsight Systems (it has orders)"),
        ("CREATE TABLE StringIds (id, value)", "nsys profile --trace cuda,nvtx"),
    ] {
        assert_has(&database(sql).refuses("report in.db"), cure);
    }
    let report = Tool::with("NVIDIA Tegra Profiler Report 2024\n");
    assert_has(&report.refuses("report in.json"), "nsys export --type sqlite in.json");
}

#[test]
fn a_cut_off_export_keeps_the_tables_that_are_left() {
    // `nsys.sql` as a file, in which the last table has the last page. The fuzzer starts from it too.
    let bytes = include_bytes!("../../samples/readers/nsys.sqlite");
    let report = Tool::with(&bytes[..bytes.len() - 512]).report("in.json");
    assert_eq!(row(&report, "scale(float*)")["count"], 2);
    assert_has(&report["damage"]["notes"].to_string(), "NVTX_EVENTS");
    super::assert_survives_damage(bytes);
}

#[test]
fn what_is_left_out_or_damaged_is_said() {
    let changes =
        "CREATE TABLE MPI_P2P_EVENTS (start); UPDATE CUPTI_ACTIVITY_KIND_MEMCPY SET end = 'x'";
    let report = database(&format!("{SAMPLE} {changes}")).report("in.db");
    assert_has(&report["damage"]["notes"].to_string(), "MPI_P2P_EVENTS");
    assert_eq!(json!([report["damage"]["skipped_events"], alarms(&report)]), json!([1, []]));
}
