use crate::tool::*;
use serde_json::{Value, json};

const SAMPLE: &str = include_str!("../../samples/readers/rocprofv3.json");
const KERNEL: &str = "device jacobi(float*) 1 20 20";

#[test]
fn records_get_their_names_devices_and_launches_wherever_the_tables_stand() {
    let expected = [
        "device MEMORY_COPY_HOST_TO_DEVICE 1 5 5",
        KERNEL,
        "host hipLaunchKernel 1 3 3",
        "host hipMemcpy 1 8 8",
        "host relax 1 7 4",
    ];
    let keys_sorted = serde_json::from_str::<Value>(SAMPLE).unwrap().to_string();
    for content in [SAMPLE.into(), gzip(keys_sorted.as_bytes())] {
        let tool = Tool::with(content);
        assert_times(&tool, "in.json", &expected);
        assert_eq!(times(&tool.report("in.json --where op=relax --where device=3")), [KERNEL]);
    }
}

#[test]
fn a_cut_off_file_keeps_its_whole_records() {
    let cut_at = |text| Tool::with(&SAMPLE[..SAMPLE.find(text).unwrap()]);
    let report = cut_at("hip_api").report("in.json");
    assert_eq!(times(&report), [KERNEL]);
    assert_eq!(report["damage"]["skipped_events"], 1);
    assert_has(&cut_at("kernel_symbols").refuses("report in.json"), "before its first record");
    let empty = Tool::with(r#"{"rocprofiler-sdk-tool": []}"#);
    assert_has(&empty.refuses("report in.json"), "rocprofv3 --sys-trace");
    super::assert_survives_damage(SAMPLE.as_bytes());
}

#[test]
fn records_that_are_passed_over_are_counted() {
    let mut file: Value = serde_json::from_str(SAMPLE).unwrap();
    let process = &mut file["rocprofiler-sdk-tool"][0];
    process["buffer_records"]["scratch_memory"] = json!([{}, {}]);
    process["callback_records"] = json!({"counter_collection": [{}]});
    let said = Tool::with(file.to_string()).run("report in.json").stderr;
    assert_has(&said, "left out 1 record of counter_collection, 2 records of scratch_memory");
}
