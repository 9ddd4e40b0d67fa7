//! A C program: under `run --paused`, with Rust plugins, and forking.

use crate::{ALLOWED, Service, eventually, interrupted};
use std::io::Write;
use test_service::window_begun;
use test_support::{Run, Sandbox, Trace, build};

fn folder_with_host() -> Sandbox {
    let folder = Sandbox::new();
    build::compile_c("tests/service/c/host.c", &folder.path("host"), &["-pthread", "-ldl"]);
    folder
}

fn under_run(options: &[&str], variables: &[(&str, &str)]) -> Service {
    let arguments = [&["run", "--collect", "roctx"], options, &["./host"]].concat();
    Service::start(folder_with_host(), build::program("debugcaps"), &arguments, variables)
}

impl Service {
    /// Returns the pid of the process that did it.
    fn order(&mut self, line: &str) -> String {
        writeln!(self.program.child.stdin.as_mut().unwrap(), "{line}").unwrap();
        self.program.next_line()
    }

    /// A window of `pid` in which it works once.
    fn one_piece_of_work(&mut self, pid: &str, options: &str) -> Trace {
        let tool = window_begun(&mut self.tool(&format!("attach {pid} {options} -o t.json")));
        self.order("work");
        let said = interrupted(tool);
        assert!(!said.contains("warning"), "{said}");
        self.folder.trace("t.json")
    }

    fn end(&mut self) {
        drop(self.program.child.stdin.take());
        assert!(self.program.child.wait().unwrap().success());
    }
}

#[test]
fn a_paused_run_records_only_while_someone_is_attached() {
    let mut service = under_run(&["--paused"], &[]);
    // The pid that a shell's `$!` gives is the tool's, and serves as well.
    for pid in [service.order("work"), service.pid().to_string()] {
        assert_eq!(service.one_piece_of_work(&pid, "").paths(), ["outer"]);
        service.order("work");
    }
    service.end();
    assert_eq!(service.folder.files(), ["host", "t.json", "tmp"]);
}

#[test]
fn a_window_that_begins_before_the_first_marker_has_that_too() {
    let mut service = under_run(&["--paused"], &[]);
    assert_eq!(service.attach("--list").succeeds().stdout.matches("no marker yet").count(), 1);
    let pid = service.pid().to_string();
    assert_eq!(service.one_piece_of_work(&pid, "").paths(), ["outer"]);
    service.end();
}

#[test]
fn a_window_has_the_workers_that_have_worked_that_were_idle_and_that_are_new() {
    for has_worked in [true, false] {
        let mut service = under_run(&["--paused"], &[]);
        let mut workers = vec![service.order("fork")];
        if has_worked {
            service.order("work");
        }
        let tool = window_begun(&mut service.attach("-o t.json"));
        service.order("work");
        workers.push(service.order("fork"));
        service.order("work");
        let said = interrupted(tool);
        let trace = service.folder.trace("t.json");
        let pids = trace.named("outer").into_iter().map(|slice| slice.pid.to_string());
        let mut pids = Vec::from_iter(pids);
        pids.sort();
        workers.sort();
        assert_eq!((pids, said.lines().count()), (workers, 1), "{said}");
        service.end();
        assert_eq!(service.litter(), 0);
    }
}

#[test]
fn a_forked_worker_can_be_attached_to_alone() {
    let mut service = under_run(&["--paused"], &[]);
    service.order("work");
    let worker = service.order("fork");
    assert_eq!(service.one_piece_of_work(&worker, "").one("outer").pid.to_string(), worker);
    service.end();
}

#[test]
fn the_listener_does_not_keep_a_process_alive() {
    let mut service = under_run(&["--paused"], &[]);
    service.order("work");
    writeln!(service.program.child.stdin.as_mut().unwrap(), "leave").unwrap();
    eventually(|| service.program.child.try_wait().unwrap().is_some_and(|it| it.success()));
}

#[test]
fn run_keeps_or_discards_its_journal_as_told() {
    for (at_exit, left) in
        [("keep", &["host", "t.json.journal", "tmp"][..]), ("discard", &["host", "tmp"])]
    {
        let mut service = under_run(&["-o", "t.json"], &[("DEBUGCAPS_AT_EXIT", at_exit)]);
        service.order("work");
        service.end();
        assert_eq!(service.folder.files(), left);
    }
}

mod builds {
    use super::*;

    #[test]
    fn one_window_reaches_the_collector_and_every_library_even_after_dlclose() {
        let built =
            build::cargo_build("tests/consumers", "--release --package plugin --features marker");
        let mut service = under_run(&["--paused"], &ALLOWED);
        for name in ["a.so", "b.so"] {
            std::fs::copy(built.file("libplugin.so"), service.folder.path(name)).unwrap();
            service.order(&format!("load ./{name}"));
        }
        let pid = service.order("work");
        let trace = service.one_piece_of_work(&pid, "--set MYLIB_ENABLE_MARKER=1");
        assert_eq!(trace.paths(), ["outer", "outer/plugin", "outer/plugin"]);
    }

    #[test]
    fn a_window_turns_on_the_switches_of_a_servers_forked_workers() {
        let built =
            build::cargo_build("tests/consumers", "--release --package plugin --features marker");
        let folder = folder_with_host();
        let host = folder.path("host");
        let mut service = Service::start(folder, host, &[], &ALLOWED);
        service.order(&format!("load {}", built.file("libplugin.so").display()));
        service.order("fork");
        let tool = window_begun(&mut service.attach("--set MYLIB_ENABLE_MARKER=1 -o t.json"));
        let workers = ["work", "fork", "work"].map(|order| service.order(order));
        let said = interrupted(tool);
        assert!(!said.contains("warning"), "{said}");
        let trace = service.folder.trace("t.json");
        let mut slices = trace.named("plugin");
        slices.sort_by_key(|slice| slice.start);
        let pids = Vec::from_iter(slices.iter().map(|slice| slice.pid.to_string()));
        assert_eq!(pids, workers[..2]);
        service.end();
    }
}
