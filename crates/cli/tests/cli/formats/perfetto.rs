use super::protobuf::{message, number, text};
use crate::tool::*;
use crate::training;
use serde_json::{Value, json};
use std::io::Write;

fn deflated(packets: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(packets).unwrap();
    message(1, &[message(50, &[encoder.finish().unwrap()])])
}

fn zstd_block(packed: Vec<u8>) -> Vec<u8> {
    message(1, &[message(133, &[packed])])
}

/// As Perfetto's SDK writes: names are interned, the track is a default, and times are steps on a
/// clock of the sequence, which counts microseconds.
fn from_the_sdk() -> Vec<u8> {
    let packet = |parts: &[Vec<u8>]| message(1, &[number(10, 2), parts.concat()]);
    let step =
        |micros, event: &[Vec<u8>]| packet(&[number(8, micros), number(13, 2), message(11, event)]);
    let name = |id, name| message(2, &[number(1, id), text(2, name)]);
    let clocks = [
        message(1, &[number(1, 6), number(2, 1_000_000)]),
        message(1, &[number(1, 64), number(2, 1000), number(3, 1), number(4, 1000)]),
    ];
    [
        packet(&[
            number(13, 1),
            message(6, &clocks),
            message(59, &[number(58, 64), message(11, &[number(11, 9)])]),
            message(12, &[name(1, "frame"), name(2, "draw")]),
        ]),
        packet(&[message(
            60,
            &[number(1, 9), message(4, &[number(1, 5), number(2, 6), text(5, "render")])],
        )]),
        step(10, &[number(9, 1), number(10, 1)]),
        step(5, &[number(9, 1), number(10, 2), message(4, &[text(10, "quads"), number(4, 12)])]),
        step(20, &[number(9, 2)]),
        step(7, &[number(9, 2)]),
    ]
    .concat()
}

#[test]
fn the_sdks_interning_defaults_clocks_and_compression_are_understood() {
    let plain = from_the_sdk();
    for content in [gzip(&plain), deflated(&plain), zstd_block(zstd(&plain)), plain] {
        let tool = Tool::with(content);
        assert_times(&tool, "in.json", &["host draw 1 20 20", "host frame 1 32 12"]);
        let trace = tool.export("in.json");
        let draw = trace.one("draw");
        assert_eq!((trace.track_of(draw), draw.start), ("render", 1_015_000));
        assert_eq!(draw.args, json!({"quads": 12}));
    }
}

#[test]
fn a_cut_off_file_keeps_its_whole_packets_and_one_without_events_is_refused() {
    let sound = from_the_sdk();
    let report = Tool::with(&sound[..sound.len() - 2]).report("in.json");
    assert_eq!(row(&report, "draw")["total_ns"], 20_000);
    assert_has(&report["damage"]["places"].to_string(), "ends inside a packet");
    let only_ftrace = message(1, &[message(1, &[number(1, 0)])]);
    assert_has(&Tool::with(only_ftrace).refuses("report in.json"), "no track event");
    let huge = [sound.clone(), message(1, &[vec![0; 33 << 20]])].concat();
    assert_has(&Tool::with(huge).refuses("report in.json"), "limit of 32 MiB");
    super::assert_survives_damage(&sound);
}

fn random_value(random: &mut fastrand::Rng, depth: u32) -> Value {
    match random.u32(..if depth < 3 { 9 } else { 7 }) {
        0 => json!(random.i64(..)),
        1 => json!(random.u64(..)),
        2 => json!(f64::from(random.i32(..)) + 0.5),
        3 => json!(random.bool()),
        4 => json!(random.choice(AWKWARD_NAMES)),
        5 => json!(""),
        6 => Value::Null,
        7 => (0..random.u32(..3)).map(|_| random_value(random, depth + 1)).collect(),
        _ => (0..random.u32(..3))
            .map(|n| (format!("k{n}"), random_value(random, depth + 1)))
            .collect(),
    }
}

#[test]
fn random_slices_come_back_with_their_times_and_typed_arguments() {
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..10 {
        let event = |n| {
            let more = json!({"tid": random.u8(1..4), "args": {"v": random_value(&mut random, 0)}});
            with(slice(&format!("s{n}"), random.i64(0..400), random.i64(0..60)), more)
        };
        let tool = Tool::with(list(&(0..200).map(event).collect::<Vec<_>>()));
        tool.run("export in.json -o out.pftrace");
        let (before, after) = (tool.export("in.json"), tool.export("out.pftrace"));
        assert_eq!(spans(&after), spans(&before));
        for slice in &before.slices {
            assert_eq!(after.one(&slice.name).args, slice.args);
        }
    }
}

#[test]
fn what_the_first_version_wrote_opens_whole() {
    let tool = Tool::with(training::rank(1));
    tool.write("stored", include_bytes!("../../samples/readers/training-1.pftrace"));
    for options in ["", "--step 6 --where op=aten::mm --where rank=1"] {
        let [ours, stored] =
            ["in.json", "stored"].map(|it| tool.report(&format!("{it} {options}")));
        for key in ["names", "not_work", "start_unix_ns", "damage"] {
            assert_eq!(ours[key], stored[key], "{key}");
        }
    }
    assert_eq!(tool.export("stored").phase("f").len(), 4);
}

#[test]
fn a_lost_block_lengthens_no_slice() {
    let rare = |n| with(slice("rare", n * 10, 5), json!({"tid": 2}));
    let events =
        (0..20_000).map(|n| if n % 6000 == 0 { rare(n) } else { slice("busy", n * 10, 5) });
    let tool = Tool::with(list(&events.collect::<Vec<_>>()));
    tool.run("export in.json -o sound.pftrace");
    let sound = tool.read("sound.pftrace");
    for at in (1..6).map(|sixth| sound.len() * sixth / 6).skip(1) {
        let mut flipped = sound.clone();
        flipped[at] ^= 4;
        for damaged in [&flipped, &sound[..at]] {
            tool.write("damaged", damaged);
            let report = tool.report("damaged");
            assert_eq!(report["damage"]["skipped_events"], 1);
            assert!(
                report["names"].as_array().unwrap().iter().all(|it| it["max_ns"] == 5000),
                "{report}"
            );
        }
    }
}

#[test]
fn packets_that_are_passed_over_are_counted_and_descriptions_are_not() {
    let packet = |field| message(1, &[message(field, &[number(1, 1)])]);
    let [gpu_counters, unknown, configuration] = [52, 777, 33].map(packet);
    let content = [from_the_sdk(), gpu_counters.repeat(3), unknown, configuration].concat();
    let notes = &Tool::with(content).report("in.json")["damage"]["notes"];
    assert_eq!(*notes, json!(["left out 3 packets of GPU counters, 1 packet of other data"]));
}

#[test]
fn blocks_that_unpack_as_no_trace_does_are_refused() {
    let mebibyte = zstd(&message(1, &[text(36, &"x".repeat(1 << 20))]));
    let one_block = [from_the_sdk(), zstd_block(mebibyte.repeat(400))].concat();
    assert_has(&Tool::with(one_block).refuses("report in.json"), "unpacks to more than the limit");
    let many_blocks = [from_the_sdk(), zstd_block(mebibyte).repeat(400)].concat();
    assert_has(&Tool::with(many_blocks).refuses("report in.json"), "limit of 500 times its size");
}

#[cfg(target_os = "linux")]
#[test]
fn an_event_with_millions_of_values_goes_there_and_back_in_little_memory() {
    use test_support::Run;
    let values = "1.5,".repeat(3_500_000);
    let args = format!(r#"{{"values":[{values}null],"size":2}}"#);
    let tool = Tool::with(format!(r#"[{{"ph":"X","ts":1,"dur":1,"name":"big","args":{args}}}]"#));
    let script = r#"ulimit -d 150000; "$0" export in.json -o t.pftrace && "$0" export t.pftrace -o out.json"#;
    tool.folder.command("sh").args(["-c", script, env!("CARGO_BIN_EXE_debugcaps")]).succeeds();
    assert!(String::from_utf8(tool.read("out.json")).unwrap().contains(&args));
}

fn packet(time_us: u64, content: Vec<u8>) -> Vec<u8> {
    message(1, &[number(10, 1), number(8, time_us * 1000), content])
}

/// The process 9, and its thread on the track 2.
fn one_thread() -> Vec<u8> {
    packet(0, message(60, &[number(1, 2), message(4, &[number(1, 9), number(2, 9)])]))
}

fn begin(track: u64, time_us: u64, [category, name]: [&str; 2], more: &[Vec<u8>]) -> Vec<u8> {
    let label = [text(22, category), text(23, name)].concat();
    packet(time_us, message(11, &[number(9, 1), number(11, track), label, more.concat()]))
}

fn end(track: u64, time_us: u64) -> Vec<u8> {
    packet(time_us, message(11, &[number(9, 2), number(11, track)]))
}

#[test]
fn render_stages_are_a_devices_work_and_have_the_call_that_submitted_them() {
    let specification = |iid, name| message(24, &[number(1, iid), text(2, name)]);
    let interned = [
        specification(1, "Kernel"),
        specification(2, "Memcpy"),
        specification(3, "Annotation"),
        specification(9, "stream 7"),
        message(1000, &[number(1, 1), text(2, "_Z4gemmv"), text(3, "gemm()")]),
    ];
    let stage = |time_us, duration_us: u64, parts: &[Vec<u8>]| {
        packet(
            time_us,
            message(53, &[number(2, duration_us * 1000), number(13, 9), parts.concat()]),
        )
    };
    let bytes = message(6, &[text(1, "bytes"), text(2, "4096")]);
    let content = [
        one_thread(),
        packet(0, message(12, &interned)),
        begin(2, 10, ["cpu_op", "aten::mm"], &[]),
        begin(2, 11, ["cuda_runtime", "cudaLaunchKernel"], &[message(3000, &[number(1, 5)])]),
        end(2, 13),
        end(2, 15),
        stage(20, 30, &[number(1, 5), number(14, 1), number(19, 1), number(11, 1)]),
        stage(20, 60, &[number(1, 6), number(14, 3), text(17, "forward"), number(11, 1)]),
        stage(60, 8, &[number(1, 7), number(14, 2), bytes]),
    ]
    .concat();
    let tool = Tool::with(&content);
    let gemm = "device gemm() 1 30 30";
    let expected =
        ["device Memcpy 1 8 8", gemm, "host aten::mm 1 5 3", "host cudaLaunchKernel 1 2 2"];
    assert_times(&tool, "in.json", &expected);
    assert_eq!(times(&tool.report("in.json --where op=aten::mm --where device=1")), [gemm]);
    assert_eq!(times(&tool.report("in.json --where role=copy --where bytes=4096")), [expected[0]]);
    super::assert_survives_damage(&content);
}

#[test]
fn the_fuzzers_sample_has_render_stages_in_and_out_of_a_zstd_block() {
    let tool = Tool::with(include_bytes!("../../samples/readers/stages.pftrace"));
    let expected = ["device Memcpy 1 8 8", "device gemm() 1 30 30", "host cudaLaunchKernel 1 2 2"];
    assert_eq!(times(&tool.report("in.json")), expected);
}

#[test]
fn a_graphics_drivers_stages_are_named_by_its_list_and_may_nest() {
    let named = |list, name| message(list, &[text(1, name)]);
    let lists = message(7, &[named(2, "main"), named(3, "Surface"), named(3, "Binning")]);
    let stage = |time_us, duration_us: u64, place| {
        packet(
            time_us,
            message(53, &[number(2, duration_us * 1000), number(3, 0), number(4, place)]),
        )
    };
    let tool =
        Tool::with([packet(0, message(53, &[lists])), stage(10, 50, 0), stage(20, 5, 1)].concat());
    assert_times(&tool, "in.json", &["device Binning 1 5 5", "device Surface 1 50 45"]);
    let trace = tool.export("in.json");
    assert_eq!(trace.track_of(trace.one("Surface")), "GPU 0 main");
}

#[test]
fn rocpds_agents_are_devices_though_they_share_a_track() {
    let argument = |key, value| message(4, &[text(10, key), text(6, value)]);
    let download = [argument("src_agent", "Agent-3"), argument("dst_agent", "Agent-0")];
    let content = [
        one_thread(),
        packet(0, message(60, &[number(1, 3), number(5, 2), text(2, "STREAM [0]")])),
        begin(3, 10, ["kernel_dispatch", "first"], &[argument("agent", "Agent-2")]),
        end(3, 50),
        begin(3, 20, ["kernel_dispatch", "second"], &[argument("agent", "Agent-3")]),
        end(3, 70),
        begin(3, 80, ["memory_copy", "MEMORY_COPY_DEVICE_TO_HOST"], &download),
        end(3, 85),
    ];
    let tool = Tool::with(content.concat());
    assert_eq!(times(&tool.report("in.json --where device=2")), ["device first 1 40 40"]);
    let on_the_other = ["device MEMORY_COPY_DEVICE_TO_HOST 1 5 5", "device second 1 50 50"];
    assert_eq!(times(&tool.report("in.json --where device=3")), on_the_other);
}
