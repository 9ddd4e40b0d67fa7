//! Several files as one job.

use super::ranks::job;
use super::*;

#[test]
fn a_jobs_totals_are_those_of_its_merge() {
    let tool = job(&[0; 3], |rank, step| 1000 + 100 * rank as i64 + step, || true);
    tool.run("export job/rank0.json job/rank1.json job/rank2.json -o merged.json");
    let (apart, merged) = (tool.report("job --tree"), tool.report("merged.json --tree"));
    assert_eq!(times(&apart), times(&merged));
    for key in ["tree", "slices", "duration_ns", "start_unix_ns"] {
        assert_eq!(apart[key], merged[key], "{key}");
    }
    assert_eq!(finding(&apart, "device_time"), finding(&merged, "device_time"));
    assert_eq!(apart["files"].as_array().unwrap().len(), 3);
}

#[test]
fn what_else_lies_in_the_folder_is_left_out_with_a_warning() {
    let tool = job(&[0; 2], |_, _| 1000, || true);
    let alone = tool.report("job")["names"].take();
    tool.write("job/notes.txt", "The second try");
    tool.write("job/.DS_Store", "\0");
    let said = tool.run("report job job/rank0.json").stderr;
    assert!(said.contains("notes.txt") && said.lines().count() == 1, "{said}");
    assert_eq!(tool.report("job job/rank0.json")["names"], alone);
    assert_has(&tool.refuses("report job/rank0.json job/rank7.json"), "rank7.json");
}

#[test]
fn a_selection_need_match_in_only_one_file() {
    let tool = job(&[0; 3], |rank, _| 1010 + 1000 * rank as i64, || true);
    assert_eq!(row(&tool.report("job --where rank=2"), "gemm")["total_ns"], 90_000_000);
    assert_has(&tool.refuses("report job --where rank=9"), "nothing has rank=9");
}
