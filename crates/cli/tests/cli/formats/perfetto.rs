use crate::tool::*;
use crate::training;
use serde_json::{Value, json};
use std::io::Write;

fn varint(mut value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    [bytes, vec![value as u8]].concat()
}

fn number(field: u64, value: u64) -> Vec<u8> {
    [varint(field << 3), varint(value)].concat()
}

fn message(field: u64, parts: &[Vec<u8>]) -> Vec<u8> {
    let content = parts.concat();
    [varint(field << 3 | 2), varint(content.len() as u64), content].concat()
}

fn text(field: u64, text: &str) -> Vec<u8> {
    message(field, &[text.into()])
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
    let mut deflated = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    deflated.write_all(&from_the_sdk()).unwrap();
    let packed = message(1, &[message(50, &[deflated.finish().unwrap()])]);
    for content in [from_the_sdk(), gzip(&from_the_sdk()), packed] {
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
