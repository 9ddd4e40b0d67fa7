use super::protobuf::{message, number, text};
use crate::tool::*;
use serde_json::json;

const MICROSECOND: u64 = 1_000_000;

fn event(kind: u64, start_us: u64, duration_us: u64, stats: &[Vec<u8>]) -> Vec<u8> {
    let times = [number(2, start_us * MICROSECOND), number(3, duration_us * MICROSECOND)];
    message(4, &[number(1, kind), times.concat(), stats.concat()])
}

/// An entry of one of a plane's maps.
fn entry(map: u64, id: u64, metadata: &[Vec<u8>]) -> Vec<u8> {
    message(map, &[number(1, id), message(2, &[number(1, id), metadata.concat()])])
}

/// A step on the host that launches a kernel on the second GPU, and a plane that XLA does not show.
fn profile() -> Vec<u8> {
    let stat = |kind, value| message(4, &[number(1, kind), value]);
    let named = |map, id, name| entry(map, id, &[text(2, name)]);
    let host_events = [
        event(1, 0, 100, &[stat(1, number(4, 7)), stat(3, number(4, 1))]),
        event(2, 10, 5, &[stat(2, number(3, 40))]),
        event(3, 20, 0, &[]),
    ];
    let host = [
        text(2, "/host:CPU"),
        message(
            3,
            &[
                number(1, 5 << 32 | 9),
                text(2, "t"),
                number(3, 2000),
                host_events.concat(),
                text(11, "python3"),
            ],
        ),
        named(4, 1, "train"),
        named(4, 2, "cuLaunchKernel"),
        named(4, 3, "MemoryAllocation"),
        named(5, 1, "step_num"),
        named(5, 2, "correlation_id"),
        named(5, 3, "_r"),
    ];
    let kernel = event(1, 30, 50, &[stat(1, number(3, 40))]);
    let op_of_every_run = message(5, &[number(1, 2), number(7, 3)]);
    let gpu = [
        number(1, 1),
        text(2, "/device:GPU:1"),
        message(3, &[number(1, 14), text(2, "Stream #14(Compute)"), number(3, 2000), kernel]),
        entry(4, 1, &[text(2, "void gemm<float>()"), text(4, "gemm"), op_of_every_run]),
        named(5, 1, "correlation_id"),
        named(5, 2, "hlo_op"),
        named(5, 3, "dot.1"),
    ];
    let network = [text(2, "/device:CUSTOM:network"), message(3, &[event(1, 0, 90, &[])])];
    let environment = [
        text(2, "Task Environment"),
        named(5, 1, "profile_start_time"),
        message(6, &[number(1, 1), number(3, 1_700_000_000_000_000_000)]),
    ];
    let planes = [&gpu[..], &host, &network, &environment].map(|plane| message(1, plane));
    [planes.concat(), text(3, "9 events were dropped"), text(4, "node7")].concat()
}

#[test]
fn planes_and_lines_become_the_tracks_that_xla_writes() {
    for content in [profile(), gzip(&profile())] {
        let tool = Tool::with(content);
        let expected = ["device gemm 1 50 50", "host cuLaunchKernel 1 5 5", "host train 1 100 95"];
        assert_times(&tool, "in.json", &expected);
        assert_eq!(times(&tool.report("in.json --where device=1 --step 7")), [expected[0]]);
        let trace = tool.export("in.json");
        let gemm =
            json!({"long_name": "void gemm<float>()", "hlo_op": "dot.1", "correlation_id": "40"});
        assert_eq!(trace.one("gemm").args, gemm);
        assert_eq!(trace.one("train").args, json!({"step_num": "7"}));
        assert_eq!(trace.track_of(trace.one("train")), "python3");
        assert_eq!(trace.json["host_name"], "node7");
        assert_eq!(tool.report("in.json")["start_unix_ns"], 1_700_000_000_000_002_000_i64);
    }
}

#[test]
fn what_is_left_out_or_was_dropped_is_said() {
    let said = Tool::with(profile()).run("report in.json").stderr;
    assert_has(&said, "its profiler says: 9 events were dropped");
    assert_has(&said, "1 event of XLA's own bookkeeping");
    assert_has(&said, "1 event of the plane /device:CUSTOM:network");
    let idle = message(1, &[text(2, "/host:CPU")]);
    assert_has(&Tool::with(idle).refuses("report in.json"), "this profile of XLA has no event");
}

#[test]
fn a_cut_off_profile_keeps_its_whole_planes() {
    let sound = profile();
    let host = sound.windows(9).position(|window| window == b"/host:CPU").unwrap();
    let report = Tool::with(&sound[..host + 12]).report("in.json");
    assert_eq!(times(&report), ["device gemm 1 50 50"]);
    assert_has(&report["damage"]["places"].to_string(), "ends inside a plane");
    super::assert_survives_damage(&sound);
}

#[test]
fn a_stored_profile_of_jax_opens_whole() {
    // The fuzzer starts from it too.
    let report =
        Tool::with(include_bytes!("../../samples/readers/jax.xplane.pb")).report("in.json");
    assert_eq!(row(&report, "train")["count"], 4);
    assert_eq!(report["damage"]["notes"], json!([]));
}

mod interop {
    use crate::tool::*;
    use test_support::interop::{numpy, pip};
    use test_support::{Run, Trace};

    const TRAINING: &str = "
import glob, shutil, jax, jax.numpy as jnp
loss = jax.jit(lambda x: jnp.tanh(x @ x).sum())
x = jnp.ones((256, 256))
loss(x)
with jax.profiler.trace('log'):
    for number in range(4):
        with jax.profiler.StepTraceAnnotation('train', step_num=number):
            with jax.profiler.TraceAnnotation('forward', rate=0.25, split='a'):
                loss(x).block_until_ready()
for ending in ['xplane.pb', 'trace.json.gz']:
    shutil.copy(*glob.glob('log/plugins/profile/*/*.' + ending), ending)
";

    /// Each slice's track, name, arguments, start and end, in order.
    fn slices(trace: &Trace) -> Vec<(String, u64, u64)> {
        let mut slices: Vec<_> = (trace.slices.iter())
            .map(|slice| {
                (
                    format!("{} {} {}", trace.track_of(slice), slice.name, slice.args),
                    slice.start,
                    slice.end,
                )
            })
            .collect();
        slices.sort();
        slices
    }

    #[test]
    fn a_run_of_jax_reads_as_the_json_that_xla_makes_of_it() {
        let wheels = ["jax==0.10.2", "jaxlib==0.10.2", "ml_dtypes==0.7.0", "opt_einsum==3.4.0"];
        let path = std::env::join_paths([numpy(), pip("jax", &wheels)]).unwrap();
        let tool = Tool::new();
        tool.folder.command("python3").env("PYTHONPATH", path).args(["-c", TRAINING]).succeeds();
        let ours = slices(&tool.export("xplane.pb"));
        let xlas = slices(&tool.export("trace.json.gz"));
        assert!(ours.len() > 50);
        assert_eq!(ours, xlas);
        assert_eq!(row(&tool.report("xplane.pb --step 2"), "forward")["count"], 1);
    }
}
