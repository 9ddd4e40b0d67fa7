use crate::tool::*;
use serde_json::json;
use test_support::Run;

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
    let changes = "CREATE TABLE MPI_P2P_EVENTS (start); INSERT INTO MPI_P2P_EVENTS VALUES (1), (2);
        CREATE TABLE GPU_METRICS (timestamp); UPDATE CUPTI_ACTIVITY_KIND_MEMCPY SET end = 'x'";
    let report = database(&format!("{SAMPLE} {changes}")).report("in.db");
    assert_eq!(report["damage"]["notes"], json!(["left out 2 rows of MPI_P2P_EVENTS"]));
    assert_eq!(json!([report["damage"]["skipped_events"], alarms(&report)]), json!([1, []]));
}

#[test]
fn a_range_that_was_open_at_a_kill_is_put_on_the_sessions_clock() {
    // The second session starts so soon after its machine did that the two clocks overlap.
    for booted_s in [5000, 3] {
        let start: i64 = booted_s * 1_000_000_000;
        let tool = database(&format!(
            "{SAMPLE} CREATE TABLE ANALYSIS_DETAILS (startTime, stopTime);
            INSERT INTO ANALYSIS_DETAILS VALUES ({start}, {start} + 10000000000);
            INSERT INTO NVTX_EVENTS VALUES (4000000000, 9990000000, 59, 'closed', NULL, 7, 0),
                ({start} + 2000000000, {start} + 9900000000, 59, 'open', NULL, 8, 0);"
        ));
        let trace = tool.export("in.db");
        let [open, closed] = ["open", "closed"].map(|name| trace.one(name));
        assert_eq!([open.start, open.end], [2_000_000_000, 9_900_000_000]);
        assert_eq!(open.args, json!({"unfinished": true}));
        assert_eq!([closed.start, closed.end], [4_000_000_000, 9_990_000_000]);
    }
}

#[test]
fn processes_get_the_ranks_of_mpi_or_of_the_only_workers_environment() {
    let kernels_of = |changes: &str, rank| {
        let tool = database(&format!("{SAMPLE} {changes}"));
        let report = tool
            .command(&format!("report in.db --json --where rank={rank} --where role=kernel"))
            .outcome();
        serde_json::from_str(&report.stdout).map_or(Vec::new(), |report| times(&report))
    };
    let mpi = "CREATE TABLE MPI_RANKS (globalTid, rank);
        INSERT INTO MPI_RANKS VALUES (50 << 24 | 50, 4), (60 << 24 | 60, 5);";
    assert_eq!(kernels_of(mpi, 5), ["device scale(float*) 1 10 10"]);
    let environment = r#"CREATE TABLE META_DATA_CAPTURE (name, value);
        INSERT INTO META_DATA_CAPTURE VALUES ('PROCESS_0:ENVIRONMENT_VARIABLE', 'SLURM_PROCID="1"'),
            ('PROCESS_0:ENVIRONMENT_VARIABLE', 'RANK="9"');"#;
    assert_eq!(kernels_of(environment, 9), [""; 0]);
    let one_worker =
        format!("{environment} DELETE FROM CUPTI_ACTIVITY_KIND_KERNEL WHERE deviceId = 1;");
    assert_eq!(kernels_of(&one_worker, 9), ["device scale(float*) 1 30 30"]);
}

#[test]
fn whole_graphs_come_with_the_option_that_shows_their_kernels() {
    let tool = database(&format!(
        "{SAMPLE} CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE (start, end, globalPid, graphId);
        INSERT INTO CUPTI_ACTIVITY_KIND_GRAPH_TRACE VALUES (50000, 90000, 50 << 24, 2);"
    ));
    assert_has(&tool.run("report in.db").stderr, "--cuda-graph-trace=node");
}

#[test]
fn system_calls_domains_and_kinds_of_memory_are_kept() {
    let tool = database(&format!(
        "{SAMPLE} CREATE TABLE OSRT_API (start, end, globalTid, nameId);
        INSERT INTO StringIds VALUES (7, 'usleep');
        INSERT INTO OSRT_API VALUES (51000, 55000, 50 << 24 | 51, 7);
        INSERT INTO NVTX_EVENTS VALUES (50000, 60000, 59, 'fetch', NULL, 50 << 24 | 51, 1),
            (10, NULL, 75, 'loader', NULL, 50 << 24 | 52, 1);
        ALTER TABLE CUPTI_ACTIVITY_KIND_MEMCPY ADD srcKind DEFAULT 2;
        ALTER TABLE CUPTI_ACTIVITY_KIND_MEMCPY ADD dstKind DEFAULT 0;"
    ));
    assert_eq!(times(&tool.report("in.db --where category=osrt_api")), ["host usleep 1 4 4"]);
    assert_eq!(row(&tool.report("in.db --where category=loader"), "fetch")["count"], 1);
    let copy = tool.export("in.db").one("Memcpy DtoH").args.clone();
    assert_eq!(json!([copy["source"], copy["destination"]]), json!(["device", "pageable"]));
}
