//! CUDA with no GPU: NVIDIA's headers and real libcupti, and a stand-in for what needs a device.

mod interop {
    use crate::answers::{finding, headline};
    use crate::run::{send, started};
    use crate::tool::*;
    use serde_json::json;
    use std::path::PathBuf;
    use std::process::Command;
    use test_support::interop::{assert_perfetto_imports, pip};
    use test_support::{Run, Trace};

    fn wheels() -> PathBuf {
        let wheels = [
            "nvidia-cuda-cupti-cu12==12.9.79",
            "nvidia-cuda-runtime-cu12==12.9.79",
            "nvidia-cuda-nvcc-cu12==12.9.86",
        ];
        pip("cupti", &wheels).join("nvidia")
    }

    fn real() -> PathBuf {
        wheels().join("cuda_cupti/lib/libcupti.so.12")
    }

    fn with_client() -> Tool {
        with_client_as("client")
    }

    fn with_client_as(name: &str) -> Tool {
        let includes = ["cupti", "runtime", "nvcc"]
            .map(|it| format!("-isystem{}/cuda_{it}/include", wheels().display()));
        let (tool, includes) = (Tool::new(), includes.each_ref().map(String::as_str));
        tool.compile("libcupti.c", "libcupti-stand-in.so", &includes);
        tool.compile(
            "cuda_client.c",
            name,
            &[&includes[..], &["-l:libcupti-stand-in.so"]].concat(),
        );
        tool
    }

    fn recording(tool: &Tool, mode: &str) -> Command {
        let mut command = tool.recording(&format!("--collect cuda ./client {mode}"));
        command.env("REAL_CUPTI", real());
        command
    }

    #[test]
    fn each_record_is_on_its_stream_with_an_arrow_from_its_launch() {
        let tool = with_client();
        let (trace, outcome) = tool.traced(&mut recording(&tool, ""));
        assert_eq!(outcome.stderr.lines().count(), 1, "{outcome:?}");
        let arrows = trace.arrows();
        let seen = arrows
            .iter()
            .map(|(call, work)| format!("{}: {}, {}", call.name, work.name, trace.track_of(work)));
        let expected = [
            "cudaMemcpyAsync: Memcpy HtoD, GPU 1 stream 7",
            "cudaMemsetAsync: Memset, GPU 1 stream 7",
            "cudaMemcpyPeerAsync: Memcpy PtoP, GPU 1 stream 7",
            "cudaLaunchKernel: void gemm<float, 64>(float*, int), GPU 1 stream 7",
            "cudaLaunchKernel: void gemm<float, 64>(float*, int), GPU 1 stream 8",
            "cudaGraphLaunch: node, GPU 1 stream 7",
            "cudaGraphLaunch: node, GPU 1 stream 7",
        ];
        assert_eq!(Vec::from_iter(seen), expected);
        assert!(
            arrows
                .iter()
                .all(|(call, work)| call.start < work.start && work.end - work.start == 50_000)
        );
        let kernel = json!({"correlation": 5, "device": 1, "stream": 8, "grid": "[8, 4, 2]", "block": "[128, 1, 3]", "registers": 40, "shared_memory": 1024});
        assert_eq!((&arrows[4].1.args, &arrows[5].1.args["graph"]), (&kernel, &json!(5)));
        assert_eq!(
            json!([0, 1, 2].map(|it| &arrows[it].1.args["bytes"])),
            json!([1_u64 << 33, 64, 32])
        );
        trace.one("cudaLibraryLoadData");
        assert_perfetto_imports(&tool.folder.path("t.json"));

        let report = tool.report("t.json");
        let device = &finding(&report, "device_time")["data"]["devices"][0];
        assert_eq!(
            json!([device["device"], device["busy_ns"], device["compute_ns"], alarms(&report)]),
            json!([1, 350_000, 200_000, []])
        );
    }

    #[test]
    fn a_module_of_pytorch_owns_its_kernels_and_the_steps_have_a_budget() {
        let tool = with_client_as("libclient.so");
        let script = "
import ctypes, torch
class Launches(torch.nn.Linear):
    def forward(self, x): return ctypes.CDLL('./libclient.so').main(1, None)
torch.nn.Sequential(Launches(1, 1))(0)";
        let mut command = tool.recording("--collect torch,cuda");
        command.arg(test_support::python::pytorch()).args(["-c", script]);
        tool.traced(command.env("REAL_CUPTI", real()));
        let report = tool.report("t.json");
        let op = &finding(&report, "device_ops")["data"]["ops"][0];
        assert_eq!(json!([op["op"], op["count"]]), json!(["Sequential.0", 7]));
        assert_eq!(finding(&report, "budget")["data"]["devices"][0]["compute_ns"], 200_000);
    }

    fn kernels(trace: &Trace) -> usize {
        trace.named("step").len() + trace.named("all_reduce").len()
    }

    #[test]
    fn a_hang_under_load_names_its_kernel_and_keeps_all_before_it() {
        let tool = with_client();
        let mut child = started(&mut recording(&tool, "hangs"));
        let verdict = "2 commands were enqueued and had not finished; the first is all_reduce, \
                       and the last is queued";
        let is_named = (0..300).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(100));
            tool.run("report t.json.journal --json").stdout.contains(verdict)
        });
        send("TERM", &child);
        child.wait().unwrap();
        assert_eq!(headline(&tool.report("t.json"), "unfinished_commands"), verdict);
        assert!(is_named);
        assert_eq!(kernels(&tool.folder.trace("t.json")), 1000);
    }

    #[test]
    fn each_kernel_is_there_once_after_a_slow_one_and_in_a_worker_that_leaves_at_once() {
        let tool = with_client();
        for story in ["slow", "worker"] {
            let (trace, outcome) = tool.traced(&mut recording(&tool, story));
            assert_eq!((kernels(&trace), outcome.stderr.lines().count()), (1001, 1), "{outcome:?}");
        }
    }

    #[test]
    fn a_launch_with_no_context_has_no_name_to_read() {
        let tool = with_client();
        tool.traced(&mut recording(&tool, "no-context"));
        let report = tool.report("t.json");
        assert_eq!(headline(&report, "failed_calls"), "cudaLaunchKernel failed with 201");
    }

    #[test]
    fn dropped_records_get_a_warning() {
        let tool = with_client();
        assert_has(&recording(&tool, "drops").succeeds().stderr, "CUPTI dropped 3 records");
    }

    #[test]
    fn the_programs_own_profiler_loses_nothing_and_the_trace_says_when_our_kernels_stopped() {
        let tool = with_client();
        for (story, ours) in [("profiler", 1000), ("profiler-first", 0), ("unseen-profiler", 1001)]
        {
            let (trace, outcome) = tool.traced(&mut recording(&tool, story));
            assert_eq!(kernels(&trace), ours, "{story}");
            let mut alone = tool.folder.command("./client");
            if story != "unseen-profiler" {
                let alone = alone.arg(story).env("REAL_CUPTI", real()).succeeds().stdout;
                assert!(alone.contains("10 kernels") || alone.contains("1011 kernels"), "{alone}");
                assert_eq!(outcome.stdout, alone);
            }
            if ours == 0 {
                assert_has(&outcome.stderr, "the program's own profiler has CUPTI");
                continue;
            }
            let report = tool.report("t.json");
            assert_has(&headline(&report, "kernels_stopped"), "profiler");
            assert!(!report.to_string().contains("unfinished_commands"), "{report}");
        }
    }

    #[test]
    fn it_stands_aside_for_another_profiler_and_is_not_part_of_all() {
        let tool = with_client();
        assert_has(
            &recording(&tool, "").env("TAKEN", "1").succeeds().stderr,
            "another profiler has CUPTI",
        );
        let printed = "sh -c echo${IFS}x$CUDA_INJECTION64_PATH";
        let outcome = tool
            .recording(&format!("--collect cuda {printed}"))
            .env("CUDA_INJECTION64_PATH", "/nsys.so")
            .succeeds();
        assert_eq!(outcome.stdout, "x/nsys.so\n");
        assert_has(&outcome.stderr, "names another profiler");
        assert_eq!(tool.recording(&format!("--collect all {printed}")).succeeds().stdout, "x\n");
    }

    #[test]
    fn the_real_library_is_found_beside_the_runtime_and_has_all_that_we_call() {
        let script = "import ctypes, os, sys\nctypes.CDLL(sys.argv[1])\nctypes.CDLL(os.environ['CUDA_INJECTION64_PATH']).InitializeInjection()";
        let (tool, runtime) = (Tool::new(), wheels().join("cuda_runtime/lib/libcudart.so.12"));
        let said =
            tool.recording("--collect cuda python3 -c").arg(script).arg(runtime).succeeds().stderr;
        // With a driver, it starts.
        assert!(
            said.contains("CUPTI failed to subscribe") || !said.contains("CUDA is not recorded"),
            "{said}"
        );
    }
}
