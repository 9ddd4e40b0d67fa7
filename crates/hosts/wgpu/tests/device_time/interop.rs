use crate::lavapipe::Lavapipe;
use debugcaps_wgpu::features;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;
use test_support::{Outcome, Sandbox, Trace, interop::assert_perfetto_imports};

fn run(switch: &str, program: impl FnOnce()) -> (Sandbox, Outcome) {
    let sandbox = Sandbox::new();
    let variables = [
        ("DEBUGCAPS_WGPU", switch),
        ("DEBUGCAPS_TRACE", if switch == "0" { "" } else { "trace.json" }),
    ];
    let outcome = sandbox.run(&variables, program);
    (sandbox, outcome)
}

fn passes(trace: &Trace) -> Vec<&str> {
    trace.arrows().iter().map(|(_, pass)| &*pass.name).collect()
}

#[test]
fn each_pass_lies_between_its_submission_and_the_wait_that_saw_it_finish() {
    let (sandbox, _) = run("1", || {
        let gpu = Lavapipe::new(features);
        for round in 0..40 {
            gpu.submit(&[("small", 1), ("large", 200)]);
            gpu.submit(&[("small", 1)]);
            gpu.wait();
            std::thread::sleep(Duration::from_millis(round % 4 * 5));
        }
    });
    let trace = sandbox.only_trace();
    assert_eq!(passes(&trace), ["small", "large", "small"].repeat(40));
    let (arrows, submissions) = (trace.arrows(), trace.named("submit"));
    for ((round, wait), ours) in
        arrows.chunks(3).zip(trace.named("wait")).zip(submissions.chunks(2))
    {
        for ((submit, pass), nth) in round.iter().zip([0, 0, 1]) {
            assert!(
                submit.start < pass.start && pass.end <= wait.end,
                "{submit:?} {pass:?} {wait:?}"
            );
            assert_eq!((submit.start, pass.tid), (ours[nth].start, arrows[0].1.tid));
        }
    }
    let shortest = |name| trace.named(name).iter().map(|it| it.end - it.start).min().unwrap();
    assert!(shortest("large") > shortest("small"));
    assert_eq!((trace.track_of(arrows[0].1), &trace.run()["dropped"]), ("lavapipe", &0.into()));
    assert_perfetto_imports(&sandbox.path("trace.json"));
}

#[test]
fn a_submission_does_not_wait_and_its_pass_is_recorded_when_the_device_is_dropped() {
    let (sandbox, _) = run("1", || {
        let gpu = Lavapipe::new(features);
        let returns_before_the_pass_ends = |_| {
            let encoder = gpu.encode(&[("long", 20_000)]);
            let is_done = Arc::new(AtomicBool::new(false));
            let flag = Arc::clone(&is_done);
            encoder.on_submitted_work_done(move || flag.store(true, SeqCst));
            gpu.timer.submit([encoder]);
            gpu.device.poll(wgpu::PollType::Poll).unwrap();
            !is_done.load(SeqCst)
        };
        // wgpu cannot hold work back, and this thread may stall. One that waited would never be first.
        assert!((0..10).any(returns_before_the_pass_ends));
    });
    let trace = sandbox.only_trace();
    assert_eq!(passes(&trace), vec!["long"; trace.named("submit").len()]);
    assert!(!passes(&trace).is_empty());
}

#[test]
fn many_passes_and_encoders_keep_their_names_and_order() {
    let names: Vec<_> = (0..600).map(|number| format!("pass \"{number}\"")).collect();
    let (sandbox, _) = run("1", || {
        let gpu = Lavapipe::new(features);
        let all: Vec<_> = names.iter().map(|name| (name.as_str(), 1)).collect();
        for half in all.chunks(300) {
            drop(gpu.encode(&[("never submitted", 1)]));
            gpu.timer.submit(half.chunks(257).map(|some| gpu.encode(some)));
            gpu.wait();
        }
    });
    let trace = sandbox.only_trace();
    assert_eq!(passes(&trace), names);
    assert_eq!(trace.run()["dropped"], 0);
}

#[test]
fn encoders_in_flight_share_four_query_sets_and_those_past_them_still_run() {
    let (sandbox, outcome) = run("1", || {
        let gpu = Lavapipe::new(features);
        let many = || (0..1030).map(|_| gpu.encode(&[("pass", 1)])).collect::<Vec<_>>();
        drop(many());
        gpu.timer.submit(many());
        gpu.wait();
        gpu.submit(&[("afterwards", 1)]);
        gpu.wait();
    });
    let trace = sandbox.only_trace();
    assert_eq!((trace.named("pass").len(), trace.named("afterwards").len()), (4 * 4096 / 16, 1));
    assert_eq!(outcome.stderr.matches("too many passes are in flight").count(), 1);
    assert_eq!(trace.run()["dropped"], 2 * (1030 - 1024));
}

#[test]
fn render_passes_are_timed_and_a_callers_own_queries_are_kept() {
    let (sandbox, _) = run("1", || {
        let gpu = Lavapipe::new(features);
        let texture = gpu.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: 512, height: 512, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: wgpu::TextureFormat::Rgba8Unorm,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        let mut encoder = gpu.encode(&[]);
        encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &texture.create_view(&Default::default()),
                depth_slice: None,
                resolve_target: None,
                ops: Default::default(),
            })],
            ..Default::default()
        });
        let own =
            wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 1 };
        encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: Some("timed by its caller"),
            timestamp_writes: Some(wgpu::ComputePassTimestampWrites {
                query_set: &gpu.device.create_query_set(&own),
                beginning_of_pass_write_index: Some(0),
                end_of_pass_write_index: None,
            }),
        });
        gpu.timer.submit([encoder]);
        gpu.wait();
    });
    assert_eq!(passes(&sandbox.only_trace()), ["render pass"]);
}

#[test]
fn a_refused_submission_records_no_pass() {
    let (sandbox, _) = run("1", || {
        let gpu = Lavapipe::new(features);
        gpu.submit(&[("before", 1)]);
        gpu.wait();
        let errors = gpu.device.push_error_scope(wgpu::ErrorFilter::Validation);
        gpu.submit(&[("too many groups", u32::MAX)]);
        assert!(pollster::block_on(errors.pop()).is_some());
        gpu.submit(&[("after", 1)]);
        gpu.wait();
    });
    let trace = sandbox.only_trace();
    assert_eq!(passes(&trace), ["before", "after"]);
    assert!(trace.named("too many groups").is_empty());
}

#[test]
fn the_switch_changes_no_result_and_off_leaves_nothing() {
    let program = || {
        let gpu = Lavapipe::new(features);
        gpu.submit(&[("first", 1), ("second", 1)]);
        let result = gpu.read();
        assert!(result.iter().any(|&byte| byte != 0));
        println!("{result:?}");
    };
    let ((off, plain), (on, timed)) = (run("0", program), run("1", program));
    assert!(plain.stdout.contains('[') && plain.stdout == timed.stdout);
    assert!(off.files().is_empty() && !plain.stderr.contains("debugcaps"));
    assert_eq!(passes(&on.only_trace()), ["first", "second"]);
}

#[test]
fn a_device_without_timestamps_is_explained_once() {
    let (sandbox, outcome) = run("1", || {
        let gpu = Lavapipe::new(|_| wgpu::Features::empty());
        gpu.submit(&[("first", 1), ("second", 1)]);
        gpu.wait();
    });
    let cure = "lacks the feature TIMESTAMP_QUERY. Add `debugcaps_wgpu::features(&adapter)`";
    assert_eq!(outcome.stderr.matches(cure).count(), 1, "{}", outcome.stderr);
    assert_eq!(sandbox.only_trace().paths(), ["submit", "wait"]);
    assert_eq!(sandbox.only_trace().run()["dropped"], 2);
}

#[test]
fn a_capture_holds_only_its_own_passes() {
    let (sandbox, _) = run("0", || {
        let gpu = Lavapipe::new(features);
        gpu.submit(&[("before", 1)]);
        let capture = debugcaps::capture("window.json").set("DEBUGCAPS_WGPU", "1").start().unwrap();
        gpu.submit(&[("inside", 1)]);
        gpu.wait();
        let late = gpu.encode(&[("submitted afterwards", 1)]);
        capture.finish().unwrap();
        gpu.timer.submit([late]);
        gpu.wait();
    });
    assert_eq!(passes(&sandbox.only_trace()), ["inside"]);
}

#[test]
fn wgpus_own_scopes_arrive_through_the_layer() {
    use tracing_subscriber::prelude::*;
    let (sandbox, _) = run("1", || {
        tracing_subscriber::registry().with(debugcaps::layer()).init();
        let gpu = Lavapipe::new(features);
        gpu.submit(&[("small", 1)]);
        gpu.wait();
    });
    let trace = sandbox.only_trace();
    assert!(trace.paths().contains(&"submit/Queue::submit"), "{:?}", trace.paths());
    assert!(trace.named("function_scope").is_empty());
}
