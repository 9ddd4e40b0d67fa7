//! Device tracks, with made-up timestamps. The hosts' tests use real ones.
#![cfg(feature = "record")]

use debugcaps::{DeviceClock, device_range, range};
use std::ops::Range;
use std::time::{Duration, Instant};
use test_support::{Sandbox, Trace};

debugcaps::switch! {
    static MARKERS: bool = env("DEVICE_TEST_MARKERS"), feature("record");
}

fn recorded(program: impl FnOnce()) -> (Sandbox, Trace) {
    let sandbox = Sandbox::new();
    sandbox.run(&[("DEVICE_TEST_MARKERS", "1"), ("DEBUGCAPS_TRACE", "trace.json")], program);
    let trace = sandbox.only_trace();
    (sandbox, trace)
}

fn micros(origin: Instant, when: Range<u64>) -> Range<Instant> {
    origin + Duration::from_micros(when.start)..origin + Duration::from_micros(when.end)
}

fn short_launch_of_a_long_kernel() {
    let launch = range!(MARKERS, "launch");
    let kernel = device_range!(MARKERS, "gemm", m = 64, layout = "NT").launched_by(launch.link());
    let launched = Instant::now();
    drop(launch);
    let driver = move || {
        std::thread::sleep(Duration::from_millis(3));
        let mut clock = DeviceClock::new(40.0);
        clock.calibrate(7_000_000, micros(launched, 0..5));
        kernel.finish("GPU 0", clock.to_host(7_000_250..7_050_250));
    };
    std::thread::spawn(driver).join().unwrap();
}

fn overlapping_kernels_and_guards() {
    let (first, second) = (range!(MARKERS, "first"), range!(MARKERS, "second"));
    let origin = Instant::now();
    for (name, when) in [("3-7", 3..7), ("0-5", 0..5), ("1-2", 1..2), ("7-9", 7..9)] {
        let kernel = device_range!(MARKERS, name).launched_by(second.link());
        kernel.finish("stream", micros(origin, when));
    }
    drop(first);
    std::thread::sleep(Duration::from_millis(2));
    drop(second);
}

#[test]
fn a_launch_and_its_kernel_are_linked_across_tracks() {
    let (_, trace) = recorded(short_launch_of_a_long_kernel);
    let [(launch, kernel)] = trace.arrows()[..] else { panic!("{:?}", trace.arrows()) };
    assert_eq!((&*launch.name, &*kernel.name, &*kernel.category), ("launch", "gemm", "device"));
    assert_eq!(kernel.end - kernel.start, 2_000_000);
    assert!(launch.start < kernel.start);
    assert_eq!((&kernel.args["m"], &kernel.args["layout"]), (&64.into(), &"NT".into()));
    assert_eq!(trace.track_of(kernel), "GPU 0");
    assert_eq!(trace.events("M", "debugcaps_track")[0]["args"]["kind"], "device");
    assert_eq!(trace.events("M", "thread_name").len(), 2, "the reporting thread has no track");
    assert_eq!(trace.run()["dropped"], 0);
}

#[test]
fn overlapping_slices_keep_their_true_times() {
    let (_, trace) = recorded(overlapping_kernels_and_guards);
    let origin = trace.one("0-5").start;
    for name in ["0-5", "1-2", "3-7", "7-9"] {
        let kernel = trace.one(name);
        let [start, end] = [kernel.start, kernel.end].map(|nanos| (nanos - origin) as f64 / 1e3);
        assert_eq!((format!("{start}-{end}"), trace.track_of(kernel)), (name.into(), "stream"));
    }
    assert_eq!(trace.events("M", "debugcaps_track").len(), 3, "two lanes, and one for `second`");
    assert!(trace.one("second").end - trace.one("first").end >= 1_900_000);
    assert_eq!(trace.arrows().len(), 4);
}

#[test]
fn any_intervals_in_any_order_are_all_kept() {
    const TRACKS: [&str; 3] = ["", "GPU \"0\"\n\\", "队列"];
    let mut random = fastrand::Rng::with_seed(13);
    let mut work = || (random.usize(..3), random.u64(..1_000_000), random.u64(1..300));
    let work: Vec<_> = (0..20_000).map(|_| work()).collect();
    let (_, trace) = recorded(|| {
        let kernels: Vec<_> = (0..work.len()).map(|id| device_range!(MARKERS, "k", id)).collect();
        let origin = Instant::now();
        for (kernel, &(track, start, length)) in kernels.into_iter().zip(&work) {
            kernel.finish(TRACKS[track], micros(origin, start..start + length));
        }
    });
    assert_eq!(trace.slices.len(), work.len());
    let work_of = |slice: &test_support::Slice| work[slice.args["id"].as_u64().unwrap() as usize];
    let origin = trace.slices[0].start - work_of(&trace.slices[0]).1 * 1000;
    for lane in trace.slices.chunk_by(|a, b| a.tid == b.tid) {
        let name = trace.track_of(&lane[0]);
        for slice in lane {
            let (track, start, length) = work_of(slice);
            let found = (name, slice.start - origin, slice.end - slice.start);
            assert_eq!(found, (TRACKS[track], start * 1000, length * 1000));
        }
    }
}

#[test]
fn work_whose_times_never_arrive_is_counted() {
    let (_, trace) = recorded(|| {
        drop(device_range!(MARKERS, "abandoned"));
        std::mem::forget(device_range!(MARKERS, "still running"));
        let Range { start, end } = micros(Instant::now(), 2..9);
        device_range!(MARKERS, "backwards").finish("GPU", end..start);
    });
    assert_eq!(trace.paths(), ["backwards"]);
    assert_eq!(trace.run()["dropped"], 2);
}

#[test]
fn nothing_of_an_ended_capture_reaches_the_next() {
    let sandbox = Sandbox::new();
    sandbox.run(&[], || {
        let start = |path| debugcaps::capture(path).set("DEVICE_TEST_MARKERS", "1").start();
        let capture = start("first.json").unwrap();
        let old_link = range!(MARKERS, "old launch").link();
        let [late, later] = [(); 2].map(|()| device_range!(MARKERS, "old").launched_by(old_link));
        capture.finish().unwrap();
        late.finish("GPU", micros(Instant::now(), 0..5));

        let capture = start("second.json").unwrap();
        // This range has the same numbers as the old one.
        let new_link = range!(MARKERS, "new launch").link();
        later.finish("GPU", micros(Instant::now(), 0..5));
        for (name, link) in [("stale", old_link), ("fresh", new_link)] {
            let kernel = device_range!(MARKERS, name).launched_by(link);
            kernel.finish("GPU", micros(Instant::now(), 100..200));
        }
        capture.finish().unwrap();
    });
    assert_eq!(sandbox.files(), ["first.json", "second.json"]);
    let (first, second) = (sandbox.trace("first.json"), sandbox.trace("second.json"));
    assert_eq!((first.paths(), &first.run()["dropped"]), (vec!["old launch"], &2.into()));
    assert_eq!((second.slices.len(), &second.run()["dropped"]), (3, &0.into()));
    let arrows: Vec<_> = second.arrows().iter().map(|(a, b)| (&a.name, &b.name)).collect();
    assert_eq!(format!("{arrows:?}"), r#"[("new launch", "fresh")]"#);
}

#[test]
fn switched_off_nothing_is_evaluated_or_written() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.run(&[], || {
        let costly = || -> u32 { panic!("evaluated") };
        let kernel = device_range!(MARKERS, "gemm", m = costly());
        assert!(!kernel.is_on());
        kernel.finish("GPU", micros(Instant::now(), 0..5));
    });
    assert_eq!((sandbox.files().len(), &*outcome.stderr), (0, ""));
}

mod interop {
    use super::*;
    use test_support::interop::{assert_perfetto_imports, perfetto_sql};

    #[test]
    fn perfetto_keeps_every_slice_with_its_duration_and_arrow() {
        let (sandbox, _) = recorded(|| {
            short_launch_of_a_long_kernel();
            overlapping_kernels_and_guards();
        });
        let path = sandbox.path("trace.json");
        assert_perfetto_imports(&path);
        let query = "select format('%s > %s %d', a.name, b.name, b.dur) as arrow from flow \
            join slice a on a.id = slice_out join slice b on b.id = slice_in order by b.ts";
        let rows = perfetto_sql(&path, &[query]).remove(0);
        let arrows: Vec<_> = rows.iter().map(|row| row["arrow"].as_str().unwrap()).collect();
        let expected = [
            "launch > gemm 2000000",
            "second > 0-5 5000",
            "second > 1-2 1000",
            "second > 3-7 4000",
            "second > 7-9 2000",
        ];
        assert_eq!(arrows, expected);
    }
}
