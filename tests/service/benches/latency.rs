//! The server's latency without attach, with attach allowed, and during a window. The three servers
//! take requests in turn, so that all meet the same load. It needs the tool on the `PATH`.

use std::process::Command;
use std::time::Instant;
use test_service::{Running, window_begun};
use test_support::Sandbox;

const REQUESTS: usize = 100_000;

fn main() {
    let folder = Sandbox::new();
    let start = |allowed| {
        Running::start(
            folder.command(env!("CARGO_BIN_EXE_server")).env("DEBUGCAPS_ATTACH", allowed),
        )
    };
    let servers = ["0", "1", "1"].map(start);
    let mut attach = Command::new("debugcaps");
    attach.args(["attach", "--set", "SERVER_MARKERS=1", "-o", "/dev/null"]);
    let mut tool = window_begun(attach.arg(servers[2].child.id().to_string()));

    let mut clients = servers.each_ref().map(|server| (server.client(), Vec::new()));
    for _ in 0..REQUESTS {
        for (client, micros) in &mut clients {
            let start = Instant::now();
            client.get("/");
            micros.push(start.elapsed().as_secs_f64() * 1e6);
        }
    }
    let names = ["not allowed", "allowed, idle", "during a window"];
    println!("{:<18} {:>10} {:>10}", "Attach", "median µs", "99% µs");
    for (name, (_, mut micros)) in names.into_iter().zip(clients) {
        micros.sort_by(f64::total_cmp);
        println!("{name:<18} {:>10.1} {:>10.1}", micros[REQUESTS / 2], micros[REQUESTS * 99 / 100]);
    }
    tool.kill().unwrap();
    tool.wait().unwrap();
}
