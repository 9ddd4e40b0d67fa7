//! The manual's queries on Parquet tables, checked against `report`.

use crate::tool::*;
use crate::training;
use serde_json::{Value, json};
use test_support::Run;
use test_support::interop::pip;

const MANUAL: &str = include_str!("../../../../../docs/reference/parquet.md");

/// `engine` is Python that defines `rows(query)` over the view `slices` of the folder `tables`.
pub(super) fn assert_answers_the_manuals_queries(engine: &str, packages: &std::ffi::OsStr) {
    let tool = Tool::new();
    std::fs::create_dir(tool.folder.path("tables")).unwrap();
    for rank in 0..2 {
        tool.write(&format!("{rank}.json"), training::rank(rank));
        tool.run(&format!("export {rank}.json -o tables/{rank}.parquet"));
    }
    let queries = MANUAL.split("```sql").skip(1).map(|rest| rest.split("```").next().unwrap());
    let script = format!(
        "import json, sys\n{engine}\nprint(json.dumps([rows(query) for query in sys.argv[1:]]))"
    );
    let mut python = tool.folder.command("python3");
    python.env("PYTHONPATH", packages).args(["-c", &script]).args(queries);
    python.arg("SELECT count(*), count(DISTINCT id), min(start_ns) FROM slices");
    let answers: [Vec<Value>; 6] = serde_json::from_str(&python.succeeds().stdout).unwrap();
    let [host, device, ops, steps, waits, all] = answers;

    tool.export("0.json 1.json");
    let report = |options: String| tool.report(&format!("out.json {options}"))["names"].take();
    for (answer, kind, time) in [(host, "host", "self_ns"), (device, "device", "total_ns")] {
        let names = tool.report("out.json")["names"].take();
        let rows = names.as_array().unwrap().iter().filter(|row| row["track"] == kind);
        let rows = rows.map(|row| json!([row["name"], row["count"], row[time]]));
        assert_eq!(answer, rows.collect::<Vec<_>>());
    }
    let device_time = |options: String| -> i64 {
        let names = report(format!("--where kind=device {options}"));
        names.as_array().unwrap().iter().map(|row| row["total_ns"].as_i64().unwrap()).sum()
    };
    assert_eq!(json!(ops), json!([["aten::mm", 1_200_000], ["collective", 900_000]]));
    for row in ops {
        assert_eq!(row[1], device_time(format!("--where op={}", row[0].as_str().unwrap())));
    }
    assert_eq!(steps.len(), 4);
    for row in steps {
        assert_eq!(row[2], device_time(format!("--step {} --where rank={}", row[0], row[1])));
    }
    assert_eq!(json!(waits), json!([["allreduce", 220_000], ["gemm", 30_000]]));
    let whole = tool.report("out.json");
    assert_eq!(all[0], json!([30, 30, whole["start_unix_ns"]]));
}

#[test]
fn duckdb_agrees_with_report() {
    let engine = "import duckdb\n\
        duckdb.sql(\"CREATE VIEW slices AS FROM 'tables/*.parquet'\")\n\
        rows = lambda query: duckdb.sql(query).fetchall()";
    assert_answers_the_manuals_queries(engine, pip("duckdb", &["duckdb==2.0.1"]).as_os_str());
}
