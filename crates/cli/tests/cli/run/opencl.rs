//! The OpenCL layer, under real loaders and drivers.

mod interop {
    use crate::answers::{finding, headline};
    use crate::run::{send, started};
    use crate::tool::*;
    use serde_json::json;
    use std::process::Command;
    use test_support::Run;
    use test_support::interop::{assert_perfetto_imports, numpy, pip};

    const PYOPENCL: &str = "
import numpy, pyopencl as cl, pyopencl.array
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
x = cl.array.to_device(queue, numpy.arange(1 << 16, dtype=numpy.float32))
twice = cl.Program(context, 'kernel void twice(global float *x) { x[get_global_id(0)] *= 2; }').build().twice
for _ in range(5):
    event = twice(queue, x.shape, None, x.data)
print(x.get().sum(), queue.properties)
try:
    print(event.profile.end)
except cl.Error as error:
    print(error)";

    fn with_client() -> Tool {
        let tool = Tool::new();
        tool.compile("opencl_client.c", "client", &["-l:libOpenCL.so.1"]);
        tool
    }

    fn assert_cannot_tell(tool: &Tool, prepare: impl Fn(&mut Command) -> &mut Command) {
        let alone = prepare(&mut tool.folder.command("./client")).succeeds().stdout;
        assert_has(&alone, "result 12, profiling -7");
        assert_has(&alone, "result 12, profiling 0");
        let (trace, outcome) =
            tool.traced(prepare(&mut tool.recording("--collect opencl ./client")));
        assert_eq!(outcome.stdout, alone);
        let arrows = trace.arrows();
        for (launch, work) in &arrows {
            assert!(
                launch.args["command"] == work.name && launch.start <= work.start,
                "{launch:?} {work:?}"
            );
        }
        let tracks = std::collections::BTreeSet::from_iter(
            arrows.iter().map(|(_, work)| trace.track_of(work)),
        );
        assert_eq!((arrows.len(), tracks.len()), (18, 6), "{tracks:?}");
        let (kernel, read) = (trace.named("add")[0], trace.named("ReadBuffer")[0]);
        assert_eq!(
            json!([kernel.args["global"], kernel.args["local"], read.args["bytes"]]),
            json!(["[64, 2]", "[8, 1]", 512])
        );
        assert!(kernel.end <= read.start && read.end <= trace.named("clEnqueueReadBuffer")[0].end);
    }

    #[test]
    fn the_program_cannot_tell_and_each_command_has_its_enqueue() {
        let tool = with_client();
        assert_cannot_tell(&tool, |it| it);
        assert_perfetto_imports(&tool.folder.path("t.json"));
        let report = tool.report("t.json");
        assert_eq!(crate::answers::column(&alarms(&report), "kind"), json!(["failed_calls"]));
        let failures = &finding(&report, "failed_calls")["data"]["failures"];
        assert_eq!(
            json!([failures[0]["error"], failures[0]["count"]]),
            json!(["CL_INVALID_WORK_DIMENSION", 6])
        );
        assert_has(failures[2]["log"].as_str().unwrap(), "no_such_name");
        assert_eq!(failures[3]["error"], "CL_INVALID_KERNEL_NAME");
    }

    #[test]
    fn pyopencl_prints_the_same_and_its_kernels_are_device_time() {
        let wheels =
            ["pyopencl==2026.1.5", "pytools", "platformdirs", "typing_extensions", "siphash24"];
        let (tool, path) =
            (Tool::new(), std::env::join_paths([pip("pyopencl", &wheels), numpy()]).unwrap());
        let alone = tool
            .folder
            .command("python3")
            .args(["-Bc", PYOPENCL])
            .env("PYTHONPATH", &path)
            .succeeds();
        let (_, outcome) = tool.traced(
            tool.recording("--collect opencl python3 -Bc").arg(PYOPENCL).env("PYTHONPATH", &path),
        );
        assert_eq!(outcome.stdout, alone.stdout);
        let report = tool.report("t.json --slowest twice");
        assert_eq!(
            json!([
                row(&report, "twice")["track"],
                row(&report, "twice")["count"],
                alarms(&report)
            ]),
            json!(["device", 5, []])
        );
        for kernel in 0..5 {
            assert_eq!(report["slowest"][kernel]["stack"], json!(["clEnqueueNDRangeKernel"]));
        }
        let device = &finding(&report, "device_time")["data"]["devices"][0];
        assert_eq!(device["compute_ns"], row(&report, "twice")["total_ns"]);
        assert_has(
            &tool.recording("python3 -Bc").arg(PYOPENCL).env("PYTHONPATH", &path).succeeds().stderr,
            "--collect opencl",
        );
    }

    #[test]
    fn clpeak_has_every_launch_on_a_track() {
        let (trace, outcome) = Tool::new().record("--collect opencl clpeak --kernel-latency");
        assert_has(&outcome.stdout, "Kernel launch latency");
        let launches = trace.named("clEnqueueNDRangeKernel").len();
        assert!(launches > 100 && trace.phase("f").len() == launches, "{launches}");
    }

    #[test]
    fn after_a_kill_the_report_names_what_had_not_finished() {
        let tool = with_client();
        let mut child = started(&mut tool.recording("--collect opencl ./client hangs"));
        send("TERM", &child);
        child.wait().unwrap();
        let report = tool.report("t.json");
        assert_eq!(
            headline(&report, "unfinished_commands"),
            "add was enqueued and had not finished"
        );
        assert_eq!(finding(&report, "unfinished_commands")["severity"], "warning");
    }

    #[test]
    fn another_layer_goes_on_working_and_so_it_does_in_a_child() {
        let tool = with_client();
        tool.compile("libcl_layer.c", "layer.so", &[]);
        let mut command = tool.recording("--collect opencl ./client");
        let (trace, outcome) = tool.traced(
            command.arg("./client true").env("OPENCL_LAYERS", tool.folder.path("layer.so")),
        );
        assert_eq!(outcome.stdout, "the other layer saw clFinish\n".repeat(2));
        assert_eq!(trace.named("clFinish").len(), 2);
    }

    mod on_request {
        use super::*;

        #[test]
        fn intels_runtime_and_khronos_loader_cannot_tell_either() {
            let folder = test_support::interop::pip_libraries(
                "intel-opencl",
                &["intel-opencl-rt==2026.2.1", "tbb", "intel-cmplr-lib-rt==2026.2.1"],
            );
            let variables = [
                ("OCL_ICD_FILENAMES", folder.join("libintelocl.so")),
                ("OCL_ICD_VENDORS", "none".into()),
                ("LD_LIBRARY_PATH", folder),
            ];
            assert_cannot_tell(&with_client(), |it| it.envs(variables.clone()));
        }
    }
}
