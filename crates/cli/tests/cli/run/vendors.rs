//! AMD's own roctx library and NVIDIA's own profiler, on either side of us.

mod interop {
    use crate::tool::*;
    use std::process::Command;
    use test_support::build::program;
    use test_support::interop::{installed, nvtx_include};
    use test_support::{Run, Trace};

    /// A command that runs the demo with its markers on, after `launcher`.
    fn demo(mut launcher: Command) -> Command {
        launcher.arg(program("sparse-matmul")).args("-m 32 -n 32 -k 32 --threads 1".split(' '));
        launcher.env("HIPSPARSELT_ENABLE_MARKER", "1");
        launcher
    }

    fn sorted_names(trace: &Trace) -> Vec<String> {
        let mut names = Vec::from_iter(trace.slices.iter().map(|slice| slice.name.clone()));
        names.sort();
        names
    }

    /// A folder with Debian 13's `libroctx64.so.4`, and a `tracer.so` that prints what that is told.
    fn with_amds_roctx() -> Tool {
        const SOURCE: &str = "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] \
                              http://deb.debian.org/debian trixie main";
        let folder = installed("libroctx64", SOURCE, |folder| {
            std::fs::write(folder.join("sources.list"), SOURCE).unwrap();
            // Lists of its own, so that the system's packages stay those of Debian 12.
            let script = r#"mkdir -p lists/partial
                apt() {
                    apt-get -qq -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=- \
                        -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD/lists" \
                        -o Acquire::Languages=none "$@"
                }
                apt update; apt download libroctx64-4; dpkg-deb -x *.deb .; rm -r lists"#;
            Command::new("sh").args(["-ec", script]).current_dir(folder).succeeds();
        });
        let tool = Tool::new();
        let library = folder.join("usr/lib/x86_64-linux-gnu/libroctx64.so.4");
        std::fs::copy(library, tool.folder.path("libroctx64.so.4")).unwrap();
        tool.compile("libroctx_tracer.c", "tracer.so", &["-l:libroctx64.so.4"]);
        tool
    }

    #[test]
    fn amds_roctx_and_its_profiler_get_under_run_what_they_do_alone() {
        let tool = with_amds_roctx();
        let libraries = ["-Wl,--no-as-needed", "-l:tracer.so", "-l:libroctx64.so.4"];
        tool.compile("roctx_client.c", "client", &libraries);
        tool.compile("opener.c", "opener", &[]);
        for (words, paths) in [
            ("./client nest", &["outer", "outer/inner", "never popped", "request"][..]),
            (
                "./opener ./tracer.so roctxRangePushA roctxRangeStartA roctxRangePop",
                &["by name", "by name"],
            ),
        ] {
            let alone = tool.folder.command("sh").args(["-c", words]).succeeds().stdout;
            assert!(alone.starts_with("roctx push "), "{alone}");
            let (trace, outcome) = tool.record(words);
            assert_eq!((trace.paths(), outcome.stdout), (paths.into(), alone));
        }
    }

    #[test]
    fn our_sink_gives_amds_roctx_every_range_alone_and_under_run() {
        let tool = with_amds_roctx();
        for launcher in [tool.folder.command("env"), tool.recording("")] {
            let mut command = demo(launcher);
            command.env("LD_PRELOAD", "./tracer.so").env("DEBUGCAPS_SINK", "chrome,roctx");
            let (trace, outcome) = tool.traced(command.env("DEBUGCAPS_TRACE", "t.json"));
            let pushed = outcome.stdout.lines().filter_map(|line| line.strip_prefix("roctx push "));
            let mut pushed = Vec::from_iter(pushed);
            pushed.sort_unstable();
            assert!(pushed.contains(&"hipsparseLtMatmul"), "{outcome:?}");
            assert_eq!(pushed, sorted_names(&trace));
            assert_eq!(outcome.stdout.matches("roctx pop").count(), pushed.len());
        }
    }

    mod on_request {
        use super::*;

        /// `nsys profile`, which leaves `nsys.sqlite`. It has only loopback, since its telemetry has no switch.
        fn nsys_profile(tool: &Tool) -> Command {
            const PACKAGE: &str = "nsight-compute=2026.1";
            let folder = installed("nsight", PACKAGE, |folder| {
                Command::new("micromamba")
                    .args(["create", "--quiet", "--yes", "--no-deps", "--channel", "conda-forge"])
                    .args([PACKAGE, "--prefix"])
                    .arg(folder.join("prefix"))
                    .env("CONDA_PKGS_DIRS", folder.join("packages"))
                    .succeeds();
            });
            let script = r#"ip link set lo up
                exec "$0"/nsight-compute*/host/target-linux-x64/nsys profile -t nvtx --sample=none \
                    --cpuctxsw=none --resolve-symbols=false --export sqlite -o nsys "$@""#;
            let mut command = tool.folder.command("unshare");
            command
                .args(["--map-root-user", "--net", "sh", "-ec", script])
                .arg(folder.join("prefix"));
            command.env("HOME", tool.folder.dir()).env("TMPDIR", tool.folder.dir());
            command
        }

        #[test]
        fn our_sink_gives_nsight_systems_every_range() {
            let tool = Tool::new();
            demo(nsys_profile(&tool)).env("DEBUGCAPS_TRACE", "t.json").succeeds();
            let ours = sorted_names(&tool.folder.trace("t.json"));
            assert!(ours.contains(&"hipsparseLtMatmul".into()), "{ours:?}");
            assert_eq!(sorted_names(&tool.export("nsys.sqlite")), ours);
        }

        #[test]
        fn inside_nsight_systems_run_leaves_it_every_marker_and_says_so() {
            let profile = |launcher: &[&str]| {
                let tool = Tool::new();
                tool.compile("nvtx_steps.c", "client", &[&nvtx_include()]);
                let outcome = nsys_profile(&tool).args(launcher).arg("./client").succeeds();
                (sorted_names(&tool.export("nsys.sqlite")), outcome.stdout + &outcome.stderr)
            };
            let (alone, _) = profile(&[]);
            assert_eq!(alone, [["layer"; 50], ["step"; 50]].concat());
            let (inside, said) = profile(&[env!("CARGO_BIN_EXE_debugcaps"), "run", "--"]);
            assert_eq!(inside, alone);
            assert_has(&said, "all that the program gave to nvtx went to");
            assert!(!said.contains("must mark its work"), "{said}");
        }
    }
}
