//! The collector under the vendors' own clients, headers and libraries.

use super::{PROGRAMS, names, process_names};
use crate::answers::finding;
use crate::tool::{Tool, alarms};
use serde_json::json;
use std::path::Path;
use std::process::Command;
use test_support::interop::{assert_perfetto_imports, installed, nvtx, nvtx_include, pip};
use test_support::{Outcome, Run, Trace, root};

fn python(tool: &Tool, packages: &Path, script: &str) -> (Trace, Outcome) {
    tool.traced(tool.recording("python3 -B -c").arg(script).env("PYTHONPATH", packages))
}

#[test]
fn stock_openvino_gives_its_tasks() {
    let script = "
import numpy, openvino, openvino.opset13 as ops
x = ops.parameter([8, 64], numpy.float32)
y = ops.relu(ops.matmul(x, numpy.ones((64, 64), numpy.float32), False, False, name='dense'))
model = openvino.Core().compile_model(openvino.Model(y, [x]), 'CPU')
for _ in range(3):
    print(model(numpy.ones((8, 64), numpy.float32))[0].sum())";
    let (tool, packages) = (Tool::new(), test_support::interop::openvino());
    let (trace, outcome) = python(&tool, &packages, script);
    assert_eq!(outcome.stdout, "32768.0\n".repeat(3));
    assert!(trace.slices.iter().all(|slice| !slice.is_unfinished()));
    let runs = trace.named("FullyConnected::execute");
    assert_eq!(runs.len(), 3, "{:?}", trace.paths());
    assert_eq!(runs[0].category, "ov::op::cpu::exec");
    assert!(runs[0].path.starts_with("SyncInferenceCPU::infer"), "{runs:?}");
    assert!(trace.one("Compile model").end < runs[0].start);
    let report = tool.report("t.json");
    assert_eq!(finding(&report, "steps")["data"]["steps"].as_array().unwrap().len(), 3);
    let layer = &finding(&report, "layers")["data"]["layers"][0];
    assert_eq!((&layer["type"], &layer["count"]), (&json!("FullyConnected"), &json!(3)));
    assert_perfetto_imports(&tool.folder.path("t.json"));
}

#[test]
fn nvidias_python_package_gives_its_ranges() {
    let script = "
import nvtx
request = nvtx.start_range('request')
with nvtx.annotate('étape', domain='solver', category='io', payload=3):
    with nvtx.annotate('inner'):
        nvtx.mark('loss', payload=2.5)
nvtx.end_range(request)";
    let (trace, _) = python(&Tool::new(), &nvtx(), script);
    assert_eq!(trace.paths(), ["étape", "étape/inner", "request"]);
    let step = trace.one("étape");
    assert_eq!(
        json!([step.category, step.args["category"], step.args["payload"]]),
        json!(["solver", "io", 3])
    );
    assert_eq!(trace.events("i", "loss")[0]["args"]["payload"], 2.5);
}

#[test]
fn amds_python_bindings_give_their_ranges_with_or_without_rocm() {
    let script = "
from rocm.bindings import roctx
request = roctx.roctxRangeStartA(b'request')[0]
roctx.roctxRangePushA(b'step')
roctx.roctxMarkA(b'here')
roctx.roctxRangePop()
roctx.roctxRangeStop(request)";
    let wheels = ["rocm-bindings-core==10.0.0.0.1.2", "rocm-bindings-systems==10.0.0.0.1.2"];
    let (tool, packages) = (Tool::new(), pip("rocm-bindings", &wheels));
    let mut command = tool.recording("--collect roctx python3 -B -c");
    let (trace, _) = tool.traced(command.arg(script).env("PYTHONPATH", &packages));
    assert_eq!((trace.paths(), names(&trace, "i")), (vec!["step", "request"], vec!["here"]));

    // Where ROCm is installed, they open the library by its full path.
    std::fs::create_dir(tool.folder.path("lib")).unwrap();
    tool.compile("libroctx.c", "lib/libroctx64.so", &[]);
    let (trace, outcome) = python(
        &tool,
        &packages,
        &format!("import os; os.environ['ROCM_PATH'] = os.getcwd(){script}"),
    );
    assert_eq!(trace.paths(), ["step", "request"]);
    assert_eq!(outcome.stdout, "start request\npush step\nmark here\npop \nstop 777\n");
}

#[test]
fn the_real_cusparselt_gives_its_calls_and_statuses() {
    let wheel = pip("cusparselt", &["nvidia-cusparselt-cu13==0.10.0"]);
    let (tool, library) = (Tool::new(), "libcusparseLt.so.0");
    std::os::unix::fs::symlink(
        wheel.join("nvidia/cu13/lib").join(library),
        tool.folder.path(library),
    )
    .unwrap();
    for output in ["client", "extension.so"] {
        tool.compile("cusparselt_client.c", output, &[&format!("-l:{library}")]);
    }
    let alone = tool.folder.command("./client").succeeds().stdout;
    assert!(
        alone.ends_with("cusparseLtMatmul 3\nCUSPARSE_STATUS_INVALID_VALUE in version 0.10\n"),
        "{alone}"
    );

    let privately = python(&tool, &wheel, "import ctypes; ctypes.CDLL('./extension.so').main()");
    for (trace, outcome) in [tool.record("./client"), privately] {
        assert_eq!(outcome.stdout, alone);
        for (call, status) in alone.lines().take(4).map(|line| line.split_once(' ').unwrap()) {
            assert_eq!(trace.one(call).args["status"].to_string(), status, "{call}");
        }
        assert_eq!(trace.one("cusparseLtMatmul").args["error"], "INVALID_VALUE");
        assert_eq!(trace.one("cusparseLtDenseDescriptorInit").args["rows"], 32);
        assert_eq!(trace.one("cusparseLtGetErrorName").args, json!({ "of": 3 }));
    }
    let (trace, _) = python(
        &tool,
        &wheel,
        &format!("import ctypes; ctypes.CDLL('./{library}').cusparseLtDestroy(bytes(512))"),
    );
    assert_eq!(trace.one("cusparseLtDestroy").args["status"], 3);

    // With no arguments most would crash, so this asks only in whose memory each function lies.
    let mut listing = Command::new("nm");
    let symbols = listing.args(["-D", "--defined-only"]).arg(tool.folder.path(library)).succeeds();
    let functions = symbols.stdout.split_whitespace().filter(|word| word.starts_with("cusparseLt"));
    let script = format!(
        "
import ctypes, sys
library = ctypes.CDLL('./{library}')
for name in sys.argv[1:]:
    address = ctypes.cast(getattr(library, name), ctypes.c_void_p).value
    for mapping in open('/proc/self/maps'):
        if address in range(*(int(end, 16) for end in mapping.split()[0].split('-'))):
            print(name, mapping.strip())"
    );
    let owners = tool.recording("python3 -c").arg(script).args(functions).succeeds().stdout;
    assert!(owners.lines().count() > 20, "{owners}");
    assert!(owners.lines().all(|line| line.ends_with("debugcaps-collector")), "{owners}");
}

#[test]
fn an_exception_passes_through_and_ends_its_range() {
    let (tool, source) = (Tool::new(), root().join(PROGRAMS).join("throwing.cpp"));
    for flags in ["-DLIBRARY -shared -fPIC -o library.so", "./library.so -o client"] {
        tool.folder.command("c++").arg(&source).args(flags.split(' ')).succeeds();
    }
    let (trace, outcome) = tool.record("./client");
    assert_eq!(outcome.stdout, "caught: no handle\n");
    assert_eq!(trace.paths(), ["hipsparseLtInit"; 2]);
    assert_eq!(trace.slices[0].args, json!({ "handle": "0x0", "threw": true }));
    assert_eq!(trace.slices[1].args["status"], 0);
}

#[test]
fn a_program_with_a_sanitizer_is_collected() {
    let tool = Tool::with_roctx();
    tool.compile("roctx_client.c", "client", &["-fsanitize=address", "-l:libroctx64.so.4"]);
    assert_eq!(tool.record("./client nest").0.slices.len(), 4);
}

#[test]
fn nvidias_header_gives_both_modules() {
    let tool = Tool::new();
    tool.compile("nvtx_client.c", "client", &[&nvtx_include()]);
    // The collector is preloaded, and then opened only by the header.
    for collect in ["", "--collect nvtx"] {
        let (trace, _) = tool.record(&format!("{collect} ./client"));
        assert_eq!(trace.one("wide é🚀").path, "narrow/wide é🚀");
        assert_eq!(trace.track_of(trace.one("narrow")), "driver");
        let registered = trace.one("registered");
        assert_eq!(registered.category, "solver");
        assert_eq!(registered.args, json!({ "category": "io", "color": "0xff00ff00" }));
        assert!(registered.end > trace.one("narrow").end);
        assert_eq!(trace.one("started in a domain").args, json!({ "category": 8 }));
        assert!(trace.one("started in a domain").end < trace.one("started").end);
        assert!(trace.slices.iter().all(|slice| !slice.is_unfinished()));

        let marks = trace.events("i", "payload");
        let payloads: Vec<_> = marks.iter().map(|mark| &mark["args"]["payload"]).collect();
        assert_eq!(json!(payloads), json!([1_u64 << 40, -2, 0.5, 4_000_000_000_u32, -5, 0.25]));
        assert_eq!(trace.events("i", "(unnamed)").len(), 4);
        assert_eq!(names(&trace, "i").last(), Some(&"x\u{fffd}\u{fffd}"));
    }
    assert_perfetto_imports(&tool.folder.path("t.json"));
}

#[test]
fn intels_stub_gives_tasks_regions_markers_and_metadata() {
    let manifest = "[workspace]\n[package]\nname = 'stub'\nedition = '2024'\n[lib]\npath = 'none.rs'\n\
                    [dependencies]\nittapi-sys = '=0.5.0'";
    let sources = installed("ittapi", manifest, |folder| {
        std::fs::write(folder.join("Cargo.toml"), manifest).unwrap();
        Command::new(env!("CARGO"))
            .args(["vendor", "--respect-source-config"])
            .current_dir(folder)
            .succeeds();
    });
    let library = sources.join("vendor/ittapi-sys/c-library").display().to_string();
    let stub = [
        &format!("-isystem{library}/include"),
        &format!("{library}/src/ittnotify/ittnotify_static.c"),
        "-w",
    ];
    let tool = Tool::new();
    tool.compile("itt_client.c", "client", &stub);
    let (trace, _) = tool.record("./client");

    let (outer, inner) = (trace.one("outer"), trace.one("inner"));
    assert_eq!(
        [&outer.category, &inner.path, trace.track_of(inner)],
        ["early", "outer/inner", "driver"]
    );
    assert_eq!(outer.args, json!({ "shape": "[2, -3]", "metadata": "%*d" }));
    assert_eq!(
        inner.args,
        json!({ "scale": 0.5, "layout": "nchw", "metadata": "conv 1 2.5 3 4 5 6%" })
    );
    let (region, overlapped) = (trace.one("region"), trace.one("overlapped"));
    assert_eq!((&*region.category, &region.args), ("late", &json!({ "model": "resnet" })));
    assert!(region.start < overlapped.start && region.end < overlapped.end);
    assert_eq!(trace.one("(unnamed)").path, "timed/(unnamed)");
    assert!(trace.slices.iter().all(|slice| !slice.is_unfinished()));
    assert_eq!(names(&trace, "i"), ["marker", "build"]);
    assert_eq!(trace.events("i", "build")[0]["args"]["value"], "release");
}

#[test]
fn two_ranks_under_mpirun_share_one_timeline() {
    let tool = Tool::new();
    tool.compile("mpi_ranks.c", "ranks", &[&nvtx_include(), "-l:libmpi.so.40"]);
    let mpirun = "mpirun --allow-run-as-root --oversubscribe -n 2";
    let mut tool_for_each_rank = tool.folder.command("mpirun");
    tool_for_each_rank.args(mpirun.split(' ').skip(1)).arg(env!("CARGO_BIN_EXE_debugcaps"));
    tool_for_each_rank.args("run -o t.json ./ranks".split(' '));
    for mut command in [tool.recording(&format!("{mpirun} ./ranks")), tool_for_each_rank] {
        let (trace, _) = tool.traced(&mut command);
        assert_eq!(process_names(&trace), ["ranks (rank 0)", "ranks (rank 1)"]);
        assert!(trace.one("first").end < trace.one("second").start);
        assert_perfetto_imports(&tool.folder.path("t.json"));
        std::fs::remove_file(tool.folder.path("t.json")).unwrap();
    }
}

#[test]
fn a_pool_of_pythons_that_ends_its_workers_raises_no_alarm() {
    let script = "
import multiprocessing, nvtx
def work(number):
    with nvtx.annotate('work'):
        return number
with nvtx.annotate('all'), multiprocessing.get_context('fork').Pool(3) as pool:
    pool.map(work, range(9), 1)";
    let tool = Tool::new();
    assert_eq!(python(&tool, &nvtx(), script).0.named("work").len(), 9);
    assert_eq!(alarms(&tool.report("t.json")), json!([]));
}

#[test]
fn the_collectors_clients_and_the_demo_are_clean_under_valgrind() {
    let valgrind = "valgrind --quiet --error-exitcode=9 --leak-check=full \
                    --errors-for-leak-kinds=definite,indirect --show-leak-kinds=definite,indirect";
    let tool = Tool::with_roctx();
    tool.compile("hard_host.c", "host", &[]);
    tool.compile("nvtx_client.c", "nvtx", &[&nvtx_include()]);
    for program in ["./client nest", "./nvtx", "./host late_handlers", "./host counts 50000"] {
        let (trace, outcome) = tool.record(&format!("--collect roctx,nvtx {valgrind} {program}"));
        assert!(trace.slices.len() + trace.phase("i").len() > 3, "{program}");
        assert_eq!(outcome.stderr.lines().count(), 1, "{program}: {}", outcome.stderr);
    }
    let mut demo = tool.folder.command("valgrind");
    demo.args(valgrind.split_whitespace().skip(1))
        .arg(test_support::build::program("sparse-matmul"));
    demo.args("-m 32 -n 32 -k 32".split(' ')).env("DEBUGCAPS_TRACE", "t.json");
    demo.env("HIPSPARSELT_ENABLE_MARKER", "1").env("TENSILE_ENABLE_MARKER", "1");
    assert!(!tool.traced(&mut demo).0.named("hipsparseLtMatmul").is_empty());
}

#[test]
fn a_range_that_is_popped_with_a_payload_ends_and_has_its_values() {
    let (tool, wheel) = (Tool::new(), pip("nvtx-payloads", &["nvidia-nvtx==13.5.76"]));
    tool.compile(
        "nvtx_payloads.c",
        "client",
        &[&format!("-isystem{}/nvidia/cu13/include", wheel.display())],
    );
    let (trace, _) = tool.record("./client");
    assert_eq!(trace.paths(), [["ncclAllReduce"; 2], ["named by its payload"; 2]].concat());
    assert_eq!(
        trace.named("ncclAllReduce")[1].args,
        json!({"op": -2, "bytes": 4096, "scale": 0.5})
    );
    assert_eq!(alarms(&tool.report("t.json")), json!([]));
}
