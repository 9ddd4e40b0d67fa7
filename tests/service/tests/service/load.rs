//! A hundred windows of a server under load.

use crate::{ALLOWED, Service, eventually, interrupted};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use test_service::window_begun;

impl Service {
    fn heap_kb(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid())).unwrap();
        let line = status.lines().find(|line| line.starts_with("RssAnon:")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    }

    fn mapped_journals(&self) -> usize {
        std::fs::read_to_string(format!("/proc/{}/maps", self.pid()))
            .unwrap()
            .matches(".dcj")
            .count()
    }
}

/// The traces of those that were not killed.
fn hundred_windows(service: &Service) -> Vec<PathBuf> {
    let expected = service.program.client().get("/");
    let (answered, is_done) = (AtomicU64::new(0), AtomicBool::new(false));
    let load = || {
        let mut client = service.program.client();
        while !is_done.load(Relaxed) {
            assert_eq!(client.get("/"), expected);
            answered.fetch_add(1, Relaxed);
            std::thread::sleep(Duration::from_micros(500));
        }
    };
    let window = |number: usize| {
        let name = format!("{number}.json");
        let mut tool =
            window_begun(&mut service.attach(&format!("--set SERVER_MARKERS=1 -o {name}")));
        let before = answered.load(Relaxed);
        eventually(|| answered.load(Relaxed) > before + 12);
        if number % 4 == 1 {
            tool.kill().unwrap();
            tool.wait().unwrap();
            return None;
        }
        interrupted(tool);
        assert!(service.folder.trace(&name).named("infer").len() > 4, "{name}");
        Some(service.folder.path(name))
    };
    let windows = || {
        let mut traces: Vec<_> = (0..20).filter_map(window).collect();
        let (descriptors, heap) = (service.count("fd"), service.heap_kb());
        traces.extend((20..100).filter_map(window));
        eventually(|| service.count("fd") <= descriptors && service.litter() == 0);
        assert_eq!(service.mapped_journals(), 0);
        assert!(service.heap_kb() < heap + 512, "from {heap} to {} KB", service.heap_kb());
        traces
    };
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(load);
        }
        let traces = scope.spawn(windows).join();
        is_done.store(true, Relaxed);
        traces.unwrap()
    })
}

mod interop {
    use super::*;
    use test_support::interop::assert_perfetto_imports;

    #[test]
    fn no_request_fails_and_nothing_grows() {
        let service = Service::server(&ALLOWED);
        assert_perfetto_imports(hundred_windows(&service).last().unwrap());
    }

    mod on_request {
        use super::*;

        #[test]
        fn every_trace_is_whole_in_perfetto() {
            let service = Service::server(&ALLOWED);
            for trace in hundred_windows(&service) {
                assert_perfetto_imports(&trace);
            }
        }
    }
}
