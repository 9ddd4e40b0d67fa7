//! `cargo xtask bench build [ROUNDS]`: the CPU time of a clean debug build of an empty crate that
//! has one dependency.

use harness::{Results, print_at_most};
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

const CRATES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../crates");

fn main() {
    let rounds =
        std::env::args().nth(1).map_or(3, |text| text.parse().expect("a number of rounds"));
    let ours = |package, folder, features| {
        format!(
            "{package} = {{ path = {:?}, features = [{features}] }}",
            format!("{CRATES}/{folder}")
        )
    };
    let lean = |features| {
        let path = format!("{CRATES}/debugcaps");
        format!(
            "debugcaps = {{ path = {path:?}, default-features = false, features = [{features}] }}"
        )
    };
    let dependencies = [
        (
            "tracing, no default features",
            r#"tracing = { version = "0.1", default-features = false }"#.into(),
        ),
        ("the core", ours("debugcaps-core", "core", "")),
        ("layers", lean(r#""gpu""#)),
        ("layers, passes and searches", lean(r#""gpu", "snippets", "tuning""#)),
        ("tracing", r#"tracing = "0.1""#.into()),
        ("debugcaps", ours("debugcaps", "debugcaps", "")),
        ("the core, record", ours("debugcaps-core", "core", r#""record""#)),
        ("the three, recording", lean(r#""gpu-debug", "snippets-debug", "tuning-debug""#)),
        ("debugcaps, record", ours("debugcaps", "debugcaps", r#""record""#)),
        ("debugcaps, full", ours("debugcaps", "debugcaps", r#""full""#)),
    ];
    let folders = dependencies.each_ref().map(|(_, dependency)| dependent(dependency));
    let mut subjects: Vec<_> = std::iter::zip(&dependencies, &folders)
        // The harness runs each build in an empty folder, which is then its output folder too.
        .map(|((name, _), folder)| {
            (name.to_string(), cargo("build --offline --target-dir .", folder.path()))
        })
        .collect();
    let results = Results::measure(rounds, &mut subjects);

    let seconds = |name: &str| results.median(name, "cpu_ms") / 1e3;
    println!("{:<32} {:>7} {:>7} {:>18}", "", "CPU, s", "crates", "procedural macros");
    for ((name, _), folder) in std::iter::zip(&dependencies, &folders) {
        let crates = crates(folder.path());
        let macros = crates.iter().filter(|line| line.contains("(proc-macro)")).count();
        println!("{name:<32} {:>7.2} {:>7} {macros:>18}", seconds(name), crates.len());
    }
    let small = seconds("the core") / seconds("tracing, no default features");
    print_at_most("the core, over tracing without its default features", small, 2.0);
    print_at_most("debugcaps, over tracing", seconds("debugcaps") / seconds("tracing"), 1.3);
}

/// An empty library with `dependency`, which has been downloaded.
fn dependent(dependency: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let package = r#"package = { name = "dependent", edition = "2024" }"#;
    let manifest = format!("{package}\nlib.path = \"lib.rs\"\n[dependencies]\n{dependency}\n");
    fs::write(folder.path().join("Cargo.toml"), manifest).unwrap();
    fs::write(folder.path().join("lib.rs"), "").unwrap();
    assert!(cargo("fetch --quiet", folder.path()).status().unwrap().success());
    folder
}

fn crates(folder: &Path) -> BTreeSet<String> {
    let tree = cargo("tree --offline --prefix none --edges normal,build", folder).output().unwrap();
    let tree = String::from_utf8(tree.stdout).unwrap();
    tree.lines().skip(1).map(|line| line.trim_end_matches(" (*)").into()).collect()
}

fn cargo(arguments: &str, folder: &Path) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(arguments.split(' ')).arg("--manifest-path").arg(folder.join("Cargo.toml"));
    // Cargo builds a registry's crates so, and ours are here by their paths.
    cargo.env("CARGO_INCREMENTAL", "0");
    cargo
}
