//! Properties of the journal's format: what is written is read back, and no damage upsets the reader.

mod workload;

use debugcaps_trace::journal::{Recording, Summary};
use fastrand::Rng;
use std::io;
use std::path::Path;
use test_support::{Sandbox, Trace};
use workload::Workload;

fn export(path: &Path) -> io::Result<(Vec<u8>, Summary)> {
    let mut json = Vec::new();
    let summary = Recording::open(path)?.write_chrome(&mut json)?;
    Ok((json, summary))
}

fn export_bytes(sandbox: &Sandbox, bytes: &[u8]) -> io::Result<(Vec<u8>, Summary)> {
    std::fs::write(sandbox.path("copy.dcj"), bytes).unwrap();
    export(&sandbox.path("copy.dcj"))
}

#[test]
fn any_sequence_of_events_is_read_back_as_it_was_written() {
    for seed in 0..20 {
        let workload = Workload::run(seed, 1500, 64 << 20);
        let (json, summary) = export(&workload.file).unwrap();
        let trace = Trace::parse(&json);
        assert_eq!(
            (summary.events, summary.dropped, summary.damage.len()),
            (workload.events.len() as u64, 0, 0)
        );
        workload.assert_agrees_with(&trace);
        assert_eq!(trace.slices.len() + trace.phase("i").len(), workload.events.len());
    }
}

#[test]
fn in_a_full_journal_every_event_is_kept_or_counted_and_open_ranges_are_kept() {
    for seed in 0..10 {
        let workload = Workload::run(seed, 12_000, 128 << 10);
        let (json, summary) = export(&workload.file).unwrap();
        assert!(summary.dropped > 0);
        assert_eq!(summary.events + summary.dropped, workload.events.len() as u64, "seed {seed}");
        let trace = Trace::parse(&json);
        workload.assert_agrees_with(&trace);
        assert!(
            workload
                .still_open
                .iter()
                .all(|id| trace.slices.iter().any(|slice| slice.args["id"] == *id))
        );
    }
}

#[test]
fn a_file_cut_at_any_length_gives_a_trace_of_what_is_left() {
    let (workload, sandbox) = (Workload::run(1, 40, 64 << 20), Sandbox::new());
    let bytes = std::fs::read(&workload.file).unwrap();
    let whole = export(&workload.file).unwrap().1.events;
    let mut events_before = 0;
    // A cut inside a long run of zeroes is the same as a cut at its start.
    let is_padding =
        |length: usize| length > 64 && bytes[length - 64..length].iter().all(|byte| *byte == 0);
    for length in (0..=bytes.len()).filter(|&length| length == bytes.len() || !is_padding(length)) {
        match export_bytes(&sandbox, &bytes[..length]) {
            Ok((json, summary)) => {
                let trace = Trace::parse(&json);
                assert!(trace.slices.iter().all(|slice| {
                    workload.events.contains_key(&slice.args["id"].as_u64().unwrap())
                }));
                assert!(summary.events >= events_before, "length {length}");
                assert_eq!(summary.damage.is_empty(), length == bytes.len(), "length {length}");
                events_before = summary.events;
            }
            Err(error) => assert!(
                length < 64 && error.to_string().contains("ends before its header"),
                "{length}: {error}"
            ),
        }
    }
    assert_eq!(events_before, whole);
}

#[test]
fn flipped_bytes_cost_at_most_their_chunks() {
    let (workload, sandbox) = (Workload::run(2, 600, 64 << 20), Sandbox::new());
    let bytes = std::fs::read(&workload.file).unwrap();
    let written: Vec<_> = (0..bytes.len()).filter(|at| bytes[*at] != 0 || at % 4096 < 64).collect();
    let mut random = Rng::with_seed(3);
    let mut reported = 0;
    for _ in 0..400 {
        let (mut damaged, at) = (bytes.clone(), *random.choice(&written).unwrap());
        damaged[at..].iter_mut().take(random.usize(1..9)).for_each(|byte| *byte ^= random.u8(1..));
        match export_bytes(&sandbox, &damaged) {
            Ok((json, summary)) => {
                serde_json::from_slice::<serde_json::Value>(&json).expect("strict JSON");
                assert!(at < 64 || summary.events > workload.events.len() as u64 / 3, "byte {at}");
                reported += summary.damage.len();
            }
            Err(_) => assert!(at < 12, "byte {at}"),
        }
    }
    assert!(reported > 100);
}

/// Where each chunk starts, and how many bytes of records it has, as `docs/reference/journal.md`
/// gives them.
fn chunks(journal: &[u8]) -> Vec<(usize, usize)> {
    let number = |at: usize| Some(u32::from_le_bytes(*journal.get(at..)?.first_chunk()?) as usize);
    let starts = std::iter::successors(Some(4096), |at| Some(at + number(at + 20)?));
    starts.map_while(|at| Some((at, number(at + 24)?))).collect()
}

#[test]
fn the_events_of_a_damaged_chunk_are_counted() {
    let (workload, sandbox) = (Workload::run(4, 1500, 64 << 20), Sandbox::new());
    let bytes = std::fs::read(&workload.file).unwrap();
    // The first chunks: those of the facts and of the three streams, which all have later ones.
    for (at, length) in chunks(&bytes).into_iter().take(4).skip(1) {
        for part in [at..at + 8, at + 40 + length / 2..at + 40 + length] {
            let mut damaged = bytes.clone();
            damaged[part.clone()].fill(0);
            let (_, summary) = export_bytes(&sandbox, &damaged).unwrap();
            assert!(summary.dropped > 0 && summary.damage.len() == 1, "{part:?}: {summary:?}");
            assert_eq!(summary.events + summary.dropped, workload.events.len() as u64, "{part:?}");
        }
    }
}

#[test]
fn a_record_of_a_later_release_is_passed_over() {
    let (workload, sandbox) = (Workload::run(5, 40, 64 << 20), Sandbox::new());
    let mut bytes = std::fs::read(&workload.file).unwrap();
    let before = export_bytes(&sandbox, &bytes).unwrap().0;
    let (at, length) = *chunks(&bytes).last().unwrap();
    let record = [0x3f, 3, 0, 0, b'n', b'e', b'w'];
    bytes.copy_within(at + 40..at + 40 + length, at + 40 + record.len());
    bytes[at + 40..][..record.len()].copy_from_slice(&record);
    bytes[at + 24..][..4].copy_from_slice(&((length + record.len()) as u32).to_le_bytes());
    let (after, summary) = export_bytes(&sandbox, &bytes).unwrap();
    assert_eq!((String::from_utf8(after), summary.damage), (String::from_utf8(before), vec![]));
}

#[test]
fn what_is_no_journal_of_ours_gets_an_error_that_says_so() {
    let sandbox = Sandbox::new();
    let error = |bytes: &[u8]| export_bytes(&sandbox, bytes).unwrap_err().to_string();
    assert!(export(sandbox.dir()).unwrap_err().to_string().contains("holds no recorder's file"));
    assert!(error(b"{\"traceEvents\":[]}").contains("not a debugcaps journal"));
    let mut newer = std::fs::read(samples().join("v1.dcj")).unwrap();
    newer[8] = 200;
    assert!(error(&newer).contains("format version 200"));
}

fn samples() -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/journal/samples")
}

/// The samples hold every kind of record. They are never written again.
#[test]
fn a_journal_of_each_released_version_still_opens_whole() {
    for version in ["v1", "v2", "v3"] {
        let expected = Trace::read(samples().join(format!("{version}.json")));
        let (json, summary) = export(&samples().join(format!("{version}.dcj"))).unwrap();
        assert_eq!(
            with_float_times(Trace::parse(&json).json),
            with_float_times(expected.json.clone())
        );
        assert!(summary.damage.is_empty());
        assert!(!expected.phase("f").is_empty() && !expected.phase("C").is_empty());
    }
}

/// `5` and `5.000` are the same time.
fn with_float_times(mut trace: serde_json::Value) -> serde_json::Value {
    for event in trace["traceEvents"].as_array_mut().unwrap() {
        for key in ["ts", "dur"] {
            event[key] = event[key].as_f64().into();
        }
    }
    trace
}
