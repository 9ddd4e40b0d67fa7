//! A key has one value, whichever option asks for it.

use super::*;
use fastrand::Rng;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use std::collections::BTreeMap;
use test_support::Run;

const COLUMNS: [&str; 12] = [
    "name", "category", "op", "step", "rank", "device", "stream", "kind", "role", "track", "pid",
    "tid",
];
/// An op has the first, and its kernels inherit it. Only some kernels have the second.
const ARGUMENTS: [&str; 2] = ["shape", "grid"];

/// How many slices there are, and their total time.
type Sum = (u64, u64);

/// Steps on one thread, a loader and a second launcher on others, two devices with two streams each,
/// and kernels that are joined by an id, by an arrow or by nothing, and that run long after their launch.
fn random_rank(random: &mut Rng) -> Torch {
    let mut torch = Torch::default();
    let mut free_at = [0; 4];
    for turn in 0..4 {
        let start = 500 + turn * 1000;
        torch.step(7 + turn % 3, start, random.i64(900..1000));
        torch.host("user_annotation", "load", start - random.i64(0..400), 450)["tid"] = 42.into();
        for slot in 0..6 {
            let at = start + 10 + slot * 140;
            let thread = json!({"pid": 40, "tid": 40 + random.i64(0..2)});
            let first = torch.0.len();
            torch.host("cpu_op", &format!("op{}", random.u8(0..3)), at, 100)["args"] =
                json!({"shape": [random.u8(1..3), 8]});
            let inner =
                [("cpu_op", "inner"), ("user_annotation", "remark"), ("python_function", "f")];
            let (category, name) = inner[random.usize(0..3)];
            torch.host(category, name, at + 2, 80);
            let stream = random.usize(0..4);
            let begins = free_at[stream].max(at + random.i64(20..1200));
            let length = random.i64(1..90);
            free_at[stream] = begins + length;
            let name = ["gemm", "relu", "ncclDevKernel_AllReduce"][random.usize(0..3)];
            let place = json!({"pid": stream / 2, "tid": 7 + stream % 2});
            let mut kernel =
                with(torch.kernel(name, Some(at + 10), begins, length).take(), place.clone());
            torch.0.pop();
            for event in &mut torch.0[first..] {
                *event = with(event.take(), thread.clone());
            }
            kernel["args"]["device"] = place["pid"].clone();
            kernel["args"]["stream"] = place["tid"].clone();
            if random.bool() {
                kernel["args"]["grid"] = random.u8(1..3).into();
            }
            let way = random.u8(0..4);
            if way < 2 {
                kernel["args"]["correlation"] = (-1 - first as i64).into();
            }
            if way == 0 {
                let point =
                    |phase, ts| with(event(phase, "go", ts), json!({"id": first, "bp": "e"}));
                torch
                    .0
                    .extend([with(point("s", at + 12), thread), with(point("f", begins), place)]);
            }
            torch.0.push(kernel);
        }
    }
    random.shuffle(&mut torch.0);
    torch
}

fn add(sum: &mut Sum, row: &Value) {
    sum.0 += row["count"].as_u64().unwrap();
    sum.1 += row["total_ns"].as_u64().unwrap();
}

fn sum_of_names(report: &Value) -> Sum {
    let mut sum = (0, 0);
    report["names"].as_array().unwrap().iter().for_each(|row| add(&mut sum, row));
    sum
}

fn as_typed(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

fn grouped(tool: &Tool, key: &str) -> BTreeMap<String, Sum> {
    let mut sums = BTreeMap::new();
    for group in tool.report(&format!("all.json --group-by {key}"))["groups"].as_array().unwrap() {
        if !group["keys"][key].is_null() {
            add(sums.entry(as_typed(&group["keys"][key])).or_default(), group);
        }
    }
    sums
}

fn in_the_table(tool: &Tool, key: &str) -> BTreeMap<String, Sum> {
    let file = std::fs::File::open(tool.folder.path("all.parquet")).unwrap();
    let mut sums = BTreeMap::<_, Sum>::new();
    for row in SerializedFileReader::new(file).unwrap().get_row_iter(None).unwrap() {
        let row: BTreeMap<_, _> = row.unwrap().into_columns().into_iter().collect();
        let value = match &row[key] {
            Field::Null => continue,
            Field::Str(text) => text.clone(),
            number => number.to_string(),
        };
        let sum = sums.entry(value).or_default();
        sum.0 += 1;
        sum.1 += row["duration_ns"].to_string().parse::<u64>().unwrap();
    }
    sums
}

#[test]
fn a_group_a_selection_an_export_and_the_table_agree_on_every_key_and_value() {
    for seed in 0..2 {
        let mut random = Rng::with_seed(seed);
        let tool = folder(&[random_rank(&mut random), random_rank(&mut random)]);
        tool.run("export job -o all.json");
        tool.run("export all.json -o all.parquet");
        for key in COLUMNS.into_iter().chain(ARGUMENTS) {
            let groups = grouped(&tool, key);
            assert!(groups.len() > 1, "{key}: {groups:?}");
            if COLUMNS.contains(&key) {
                assert_eq!(in_the_table(&tool, key), groups, "{seed}: {key}");
            }
            for (value, sum) in groups {
                let run = |command: &str| {
                    tool.command(command)
                        .args(["--where", &format!("{key}={value}")])
                        .succeeds()
                        .stdout
                };
                let selected = serde_json::from_str(&run("report all.json --json")).unwrap();
                assert_eq!(sum_of_names(&selected), sum, "{seed}: {key}={value}");
                run("export all.json -o part.json");
                let exported = tool.report("part.json");
                assert_eq!(exported["names"], selected["names"], "{seed}: {key}={value}");
                if has(&selected, "device_ops") {
                    assert_eq!(finding(&exported, "device_ops"), finding(&selected, "device_ops"));
                }
            }
        }
    }
}

#[test]
fn a_jobs_files_and_their_merge_agree_on_steps_and_ops() {
    let mut random = Rng::with_seed(9);
    let tool = folder(&[random_rank(&mut random), random_rank(&mut random)]);
    tool.run("export job -o all.pftrace");
    let sums = |input| {
        let report = tool.report(&format!("{input} --group-by rank,step,op,name"));
        let groups = report["groups"].as_array().unwrap().iter();
        BTreeMap::from_iter(
            groups.map(|group| (group["keys"].to_string(), group["total_ns"].as_u64())),
        )
    };
    assert_eq!(sums("job"), sums("all.pftrace"));
}

#[test]
fn a_selection_and_its_export_give_one_answer_on_how_busy_a_device_was() {
    let mut torch = Torch::default();
    for n in 0..20 {
        torch.host("cpu_op", ["aten::mm", "aten::add"][n as usize % 2], n * 100, 20);
        torch.kernel("k", Some(n * 100 + 2), n * 100 + 10, 80);
    }
    let tool = torch.tool();
    tool.run("export in.json --where op=aten::mm -o part.json");
    let selected = tool.report("in.json --where op=aten::mm");
    let exported = tool.report("part.json");
    assert_eq!(headline(&selected, "device_time"), headline(&exported, "device_time"));
    assert!(!has(&selected, "causes") && !has(&exported, "causes"));
}

#[test]
fn no_finding_rests_on_what_a_selection_removed() {
    let mut events = vec![metadata("debugcaps_run", json!({"pid": 1, "ended": "finished"}))];
    events.push(with(metadata("debugcaps_track", json!({"kind": "device"})), json!({"tid": 9})));
    for id in 0..5 {
        let of_opencl = |event, args| with(event, json!({"cat": "debugcaps_opencl", "args": args}));
        let call = slice("clEnqueueNDRangeKernel", id * 100, 20);
        events.push(of_opencl(call, json!({"command": "add", "command_id": id})));
        events.push(of_opencl(
            with(slice("add", id * 100 + 30, 1), json!({"tid": 9})),
            json!({"command_id": id}),
        ));
    }
    let tool = Tool::with(list(&events));
    tool.run("export in.json --min-duration 5us -o long.json");
    assert_eq!(alarms(&tool.report("long.json")), json!([]));
    events.pop();
    assert!(has(&Tool::with(list(&events)).report("in.json"), "unfinished_commands"));
}
