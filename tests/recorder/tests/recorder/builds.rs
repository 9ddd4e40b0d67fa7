//! Crates outside this workspace, each built by a Cargo run of its own with the features it names.

use crate::*;
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use test_support::build::{Built, cargo, cargo_build, compile_c};

const WORKSPACE: &str = "tests/consumers";

fn build(arguments: &str) -> Built {
    let built = cargo_build(WORKSPACE, arguments);
    assert!(!built.log.contains("warning"), "our macros must raise none:\n{}", built.log);
    built
}

/// The instructions of `function`, without the addresses that depend on where it was placed.
fn machine_code(program: &Path, function: &str) -> Vec<String> {
    let symbols = Command::new("nm").arg("--print-size").arg(program).succeeds().stdout;
    let symbol = symbols.lines().find(|line| line.ends_with(&format!(" {function}"))).unwrap();
    let extent: Vec<_> =
        symbol.split(' ').take(2).map(|hex| u64::from_str_radix(hex, 16).unwrap()).collect();
    let range = [
        format!("--start-address={}", extent[0]),
        format!("--stop-address={}", extent[0] + extent[1]),
    ];
    let listing = Command::new("objdump")
        .args(["-d", "--no-show-raw-insn"])
        .args(range)
        .arg(program)
        .succeeds()
        .stdout;
    let is_address = |word: &&str| {
        word.contains("(%rip)") || (word.len() > 3 && u64::from_str_radix(word, 16).is_ok())
    };
    let instructions = listing
        .lines()
        .filter_map(|line| Some(line.split_once(":\t")?.1.replace(function, "self")));
    instructions
        .map(|text| {
            text.split_whitespace().filter(|word| !is_address(word)).collect::<Vec<_>>().join(" ")
        })
        .collect()
}

fn has_marker_names(program: &Path) -> bool {
    std::fs::read(program).unwrap().windows(8).any(|bytes| bytes == b"telltale")
}

#[test]
fn compiled_out_a_marked_function_is_the_plain_one_even_if_a_sibling_records() {
    for features in ["", "--features sibling"] {
        let built = build(&format!("--release --package app {features}"));
        let app = built.file("app");
        assert!(machine_code(&app, "plain").len() > 10);
        assert_eq!(machine_code(&app, "marked"), machine_code(&app, "plain"), "{features}");
        assert!(!has_marker_names(&app));
    }
    let built = build("--release --package app --features marker");
    assert_ne!(
        machine_code(&built.file("app"), "marked"),
        machine_code(&built.file("app"), "plain")
    );
    assert!(has_marker_names(&built.file("app")));
}

#[test]
fn compiled_out_there_is_no_tracing_in_the_dependency_tree() {
    let tree = |features| {
        cargo(WORKSPACE)
            .args(["tree", "--package", "app", "--features", features])
            .succeeds()
            .stdout
    };
    assert!(
        ["tracing", "serde", "memmap", "libc"].iter().all(|name| !tree("").contains(name)),
        "{}",
        tree("")
    );
    assert!(tree("sibling").contains("tracing"));
}

#[test]
fn the_core_alone_has_no_procedural_macro_and_records_under_another_name() {
    for features in ["", "marker"] {
        let arguments = ["tree", "--package", "alone", "--features", features];
        let tree = cargo(WORKSPACE).args(arguments).succeeds().stdout;
        assert!(tree.contains("debugcaps-core") && !tree.contains("proc-macro"), "{tree}");
    }
    let (built, sandbox) = (build("--package alone --features marker"), Sandbox::new());
    sandbox.command(built.file("alone")).env("MYLIB_ENABLE_MARKER", "1").succeeds();
    assert_eq!(sandbox.only_trace().paths(), ["relu", "model"]);
}

#[test]
fn three_backends_bring_only_themselves_and_the_core_and_never_a_procedural_macro() {
    let tree = |features| {
        let arguments = ["tree", "--package", "lean", "--prefix", "none", "--features", features];
        cargo(WORKSPACE).args(arguments).succeeds().stdout
    };
    let off = tree("");
    let names: std::collections::BTreeSet<_> =
        off.lines().skip(1).filter_map(|line| line.split(' ').next()).collect();
    let expected = "cfg-if debugcaps debugcaps-core debugcaps-gpu debugcaps-snippets \
                    debugcaps-trace debugcaps-tuning inventory wildmatch";
    assert_eq!(Vec::from_iter(names).join(" "), expected);
    let on = tree("debug");
    assert!(on.contains("imara-diff") && !on.contains("proc-macro"), "{on}");

    let built = build("--package lean --features debug");
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(built.file("lean"));
    let variables = ["DEBUGCAPS_HELP", "LEAN_TUNING", "LEAN_VALIDATE_OUTPUT_BUFFER"];
    let said = command.envs(variables.map(|variable| (variable, "1"))).succeeds().stderr;
    for part in ["1  fits: *tile <= 32", "1  too slow", "the first is at [1,0]", "LEAN_DUMP_LIR=<"]
    {
        assert_says_once(&said, part);
    }
    assert_says_once(&said, "\nDEBUGCAPS_PASS_LIMIT=<");
    assert_says_once(&said, "before and after it. Record a slice for each layer.");
    assert_says_once(&said, "\n    Say why each tile is refused.\n");
    assert!(!said.contains("OV_"), "{said}");
}

#[test]
fn the_hint_of_a_backends_variable_names_the_crate_that_forwards_its_feature() {
    let built = build("--package lean");
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(built.file("lean"));
    let said = command.arg("as-a-host").env("OV_GPU_LIST_LAYERS", "1").succeeds().stderr;
    assert_says_once(&said, "Rebuild with `--features lean/gpu-debug`");
    let arguments = ["tree", "--package", "lean", "--features", "lean/gpu-debug"];
    assert_says_once(&cargo(WORKSPACE).args(arguments).succeeds().stdout, "regex-lite");
}

#[test]
fn the_hint_of_the_tuning_channel_names_the_librarys_own_feature() {
    let built = build("--package lean");
    let sandbox = Sandbox::new();
    let said =
        sandbox.command(built.file("lean")).env("DEBUGCAPS_DEBUG", "tuning").succeeds().stderr;
    assert_says_once(&said, "Rebuild with `--features lean/debug`");
}

#[test]
fn compiled_out_the_traces_path_alone_names_the_switch_and_its_feature() {
    let (built, sandbox) = (build("--package alone"), Sandbox::new());
    let mut command = sandbox.command(built.file("alone"));
    let said = command.env("DEBUGCAPS_TRACE", "t.json").succeeds().stderr;
    assert_says_once(&said, "Set MYLIB_ENABLE_MARKER=1 in a build with `--features alone/marker`");
    let said = command.env("MYLIB_ENABLE_MARKER", "1").succeeds().stderr;
    assert_eq!(said.lines().count(), 1, "one hint is enough: {said}");
}

#[test]
fn compiled_out_a_set_variable_gets_one_hint_and_the_program_goes_on() {
    let hint = "MYLIB_ENABLE_MARKER is set, but `library` was built without its `marker` feature. Rebuild with \
                `--features library/marker`. If only another crate depends on it, first add it to your own \
                dependencies, from the source that `cargo tree -i library` shows";
    for (features, refusal) in [("", "this build cannot record"), ("--features sibling", hint)] {
        let (built, sandbox) =
            (build(&format!("--release --package app {features}")), Sandbox::new());
        let run = |way, value| {
            // The second variable may be meant for the C++ library, as long as nothing here uses that backend.
            let variables = [("MYLIB_ENABLE_MARKER", value), ("HIPSPARSELT_ENABLE_MARKER", "1")];
            sandbox.command(built.file("app")).arg(way).envs(variables).succeeds()
        };
        for way in ["init", "read"] {
            let outcome = run(way, "1");
            assert_eq!(
                (outcome.stdout.as_str(), outcome.stderr),
                ("0 arguments evaluated\n", format!("debugcaps: {hint}\n"))
            );
            assert_eq!(run(way, "0").stderr, "");
        }
        assert_eq!(run("call", "1").stderr, "", "a call site holds no code, so it cannot hint");
        assert_says_once(&run("capture", "0").stdout, refusal);
        assert_eq!(sandbox.files(), [""; 0]);
    }
}

#[test]
fn the_help_of_a_library_with_one_switch_fits_a_screen_and_names_no_backend() {
    for features in ["", "--features marker"] {
        let built = build(&format!("--package app {features}"));
        let sandbox = Sandbox::new();
        let mut command = sandbox.command(built.file("app"));
        let help = command.arg("init").env("DEBUGCAPS_HELP", "1").succeeds().stderr;
        assert!(help.lines().count() <= 40 && !help.contains("OV_"), "{help}");
        assert_eq!(help.contains("DEBUGCAPS_TRACE="), !features.is_empty(), "{help}");
    }
}

#[test]
fn misuse_gets_a_readable_error_with_every_feature_off() {
    let checked = cargo(WORKSPACE)
        .args(["check", "--quiet", "--package", "misuse", "--all-features", "--examples"])
        .args(["--keep-going", "--message-format=short"])
        .outcome();
    let mut errors: Vec<_> =
        checked.stderr.lines().filter(|line| line.starts_with("misuse/")).collect();
    errors.sort();
    assert!(!errors.is_empty(), "{}", checked.stderr);
    let snapshot = test_support::root().join(WORKSPACE).join("misuse/errors.txt");
    test_support::assert_snapshot(&snapshot, &(errors.join("\n") + "\n"));
}

#[test]
fn a_switch_in_a_crate_that_nothing_calls_is_listed_however_it_is_linked() {
    let sandbox = Sandbox::new();
    let assert_listed = |command: &mut Command| {
        let help = command.env("DEBUGCAPS_HELP", "1").succeeds().stderr;
        assert_says_once(&help, "feature: unused/dump, not compiled in");
        assert_says_once(&help, "MYLIB_ENABLE_MARKER=<");
    };
    for profile in ["dev", "fat"] {
        assert_listed(
            sandbox
                .command(build(&format!("--package app --profile {profile}")).file("app"))
                .arg("init"),
        );
    }
    let built = build("--release --package plugin");
    let [shared, archive] =
        ["libplugin.so", "libplugin.a"].map(|name| built.file(name).display().to_string());
    // A linker takes from an archive only what is called, unless told to take it all.
    let whole = [
        "-Wl,--whole-archive",
        &archive,
        "-Wl,--no-whole-archive",
        "-Wl,--allow-multiple-definition",
        "-lm",
    ];
    for flags in [&[shared.as_str()][..], &whole] {
        compile_c("tests/recorder/c/links_plugin.c", &sandbox.path("host"), flags);
        assert_listed(&mut sandbox.command(sandbox.path("host")));
    }
}

#[test]
fn a_c_program_gets_its_trace_from_a_static_or_shared_library_destructors_included() {
    let (built, programs) = (build("--release --package plugin --features marker"), Sandbox::new());
    for library in ["libplugin.a", "libplugin.so"] {
        compile_c(
            "tests/recorder/c/links_plugin.c",
            &programs.path("host"),
            &[built.file(library).to_str().unwrap(), "-lm"],
        );
        let sandbox = Sandbox::new();
        sandbox.command(programs.path("host")).env("MYLIB_ENABLE_MARKER", "1").succeeds();
        assert_eq!(sandbox.only_trace().paths(), ["main", "destructor"]);
    }
}

#[test]
fn two_plugins_that_are_closed_again_give_one_trace_of_one_process() {
    let (built, programs, sandbox) =
        (build("--release --package plugin --features marker"), Sandbox::new(), Sandbox::new());
    compile_c("tests/recorder/c/loads_plugins.c", &programs.path("host"), &["-ldl"]);
    let plugins = ["a.so", "b.so"].map(|name| programs.path(name));
    plugins.iter().for_each(|copy| _ = std::fs::copy(built.file("libplugin.so"), copy).unwrap());
    let outcome = sandbox
        .command(programs.path("host"))
        .args(&plugins)
        .env("MYLIB_ENABLE_MARKER", "1")
        .succeeds();

    let trace = sandbox.only_trace();
    let [first, second] = plugins.map(|path| trace.one(path.to_str().unwrap()));
    assert_eq!((first.pid, trace.one("exit handler").tid), (second.pid, first.tid));
    assert_eq!((trace.track_of(second), outcome.stderr.lines().count()), ("main (recorder 2)", 1));
}

#[test]
fn a_panic_that_aborts_leaves_its_message_in_the_journal() {
    let (built, sandbox) =
        (build("--package app --features marker --profile aborting"), Sandbox::new());
    let outcome = switched_on(&sandbox, built.file("app"))
        .arg("panic")
        .env("MYLIB_ENABLE_MARKER", "1")
        .outcome();
    assert_eq!(outcome.status.signal(), Some(libc::SIGABRT));
    let trace = recovered(&sandbox.path(JOURNAL));
    assert!(trace.one("doomed").is_unfinished());
    assert_eq!(trace.events("i", "panic")[0]["args"]["message"], "no kernel fits");
}

fn flood(built: &Built, sandbox: &Sandbox, limit: &str) -> Command {
    let mut command = switched_on(sandbox, built.file("app"));
    command
        .arg("flood")
        .env("MYLIB_ENABLE_MARKER", "1")
        .env("DEBUGCAPS_MAX_SIZE", limit)
        .env("TMPDIR", sandbox.dir());
    command
}

#[test]
fn fifty_million_events_into_a_slow_reader_keep_memory_flat_and_losses_counted() {
    let (built, sandbox) = (build("--release --package app --features marker"), Sandbox::new());
    let mut command = flood(&built, &sandbox, "1M");
    let mut child =
        command.env("DEBUGCAPS_TRACE", "/dev/stdout").stdout(Stdio::piped()).spawn().unwrap();
    let (mut json, mut pipe, mut peak_kb) = (Vec::new(), child.stdout.take().unwrap(), 0);
    while pipe.by_ref().take(256 << 10).read_to_end(&mut json).unwrap() > 0 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let peak = status.lines().find_map(|line| {
            line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok()
        });
        peak_kb = peak.unwrap_or(peak_kb);
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    assert!(child.wait().unwrap().success());
    assert!((1..16_000).contains(&peak_kb), "{peak_kb} kB");
    let trace = Trace::parse(&json);
    assert_eq!(trace.slices.len() + dropped(&trace), 50_000_000);
}

#[test]
fn past_256_mb_the_exit_keeps_the_journal_and_prints_the_command() {
    let (built, sandbox) = (build("--release --package app --features marker"), Sandbox::new());
    let outcome = flood(&built, &sandbox, "260M").succeeds();
    assert_says_once(
        &outcome.stderr,
        &format!("To get the trace, run: debugcaps export {}", sandbox.path(JOURNAL).display()),
    );
    assert_eq!(sandbox.files(), [JOURNAL]);
}
