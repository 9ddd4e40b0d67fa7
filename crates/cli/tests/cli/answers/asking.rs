//! `--group-by`, `--slowest` and `--csv`.

use super::*;
use crate::training;
use test_support::Run;

#[test]
fn a_kernel_is_grouped_by_the_arguments_of_its_op() {
    let tool = Tool::with(training::rank(0));
    let printed =
        tool.command("report in.json --json --group-by").arg("op, Input Dims").succeeds().stdout;
    let groups = serde_json::from_str::<Value>(&printed).unwrap()["groups"].take();
    assert_eq!(groups[0]["keys"], json!({"op": "aten::mm", "Input Dims": [[5, 2]]}));
    assert_eq!(column(&groups, "total_ns"), json!([300_000, 300_000, 200_000, 200_000]));
    assert_has(&tool.refuses("report in.json --group-by shape"), "no slice has the key shape");
}

#[test]
fn a_group_without_the_key_says_so() {
    let mut torch = Torch::default();
    torch.host("cpu_op", "aten::mm", 1, 20);
    torch.kernel("gemm", Some(2), 10, 5);
    torch.kernel("orphan", None, 30, 5);
    assert_has(&torch.tool().run("report in.json --group-by op").stdout, "(no op)");
}

#[test]
fn every_key_of_the_design_groups_a_job() {
    let tool = Tool::with(training::rank(0));
    tool.write("1.json", training::rank(1));
    let groups =
        tool.report("in.json 1.json --group-by name,op,category,rank,stream,step")["groups"].take();
    let keys = json!({"name": "allreduce", "op": "collective", "category": "kernel", "rank": 1, "stream": 20, "step": 6});
    let group = groups.as_array().unwrap().iter().find(|it| it["keys"] == keys).unwrap();
    assert_eq!((&group["total_ns"], groups.as_array().unwrap().len()), (&json!(250_000), 8));
}

#[test]
fn a_slow_kernel_has_its_launch_and_an_op_its_parts() {
    let mut torch = Torch::default();
    for (at, time) in [(0, 10), (100, 70), (200, 30)] {
        torch.host("python_function", "model.py(3): forward", at, 50);
        torch.host("cpu_op", "aten::mm", at + 1, 10 + time / 2)["args"] = json!({"m": time});
        torch.kernel("void gemm<float, 64>(float*)", Some(at + 2), at + 10, time)["args"]["grid"] =
            json!([time]);
    }
    let tool = torch.tool();
    let kernels = tool.report("in.json --slowest gemm<fl… --top 2")["slowest"].take();
    assert_eq!(column(&kernels, "start_ns"), json!([110_000, 210_000]));
    assert_eq!(
        kernels[0]["stack"],
        json!(["model.py(3): forward", "aten::mm", "cudaLaunchKernel"])
    );
    assert_eq!(
        (&kernels[0]["op"], &kernels[0]["args"]["grid"]),
        (&json!("aten::mm"), &json!([70]))
    );
    let op = tool.report("in.json --slowest aten::mm")["slowest"][0].take();
    assert_eq!(
        (&op["args"], column(&op["parts"], "total_ns")),
        (&json!({"m": 70}), json!([70_000, 5000]))
    );
    assert_has(
        &tool.run("report in.json --slowest gemm").stdout,
        "Launched by, from the inside out:\n    cudaLaunchKernel\n    aten::mm\n",
    );
    assert_has(&tool.refuses("report in.json --slowest aten::mn"), "Did you mean aten::mm?");
}

#[test]
fn a_spreadsheet_gets_any_table_with_names_as_text() {
    let names = ["=1+1", "@SUM(A1)", "a, \"b\"", "行列"];
    let tool = Tool::with(list(&Vec::from_iter(
        (0..).zip(names).map(|(n, name)| slice(name, n * 10, 9 - n)),
    )));
    let printed = tool.run("report in.json --csv").stdout;
    let rows: Vec<_> =
        csv::Reader::from_reader(printed.as_bytes()).into_records().map(Result::unwrap).collect();
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| &row[9])),
        ["'=1+1", "'@SUM(A1)", names[2], names[3]]
    );
    assert!(printed.starts_with("track,count,total_ns,self_ns,") && &rows[0][2] == "9000");

    let tool = Tool::with(training::rank(0));
    assert_has(
        &tool.run("report in.json --csv --table device_ops").stdout,
        "2,600000,60.000,aten::mm",
    );
    assert_has(&tool.refuses("report in.json --csv --table ops"), "budget, causes, steps");
}
