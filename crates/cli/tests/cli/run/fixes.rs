//! Real programs with a planted cause. Its fix must save about what `report` said that it would.

mod interop {
    use crate::answers::finding;
    use crate::run::PROGRAMS;
    use crate::tool::{Tool, assert_has};
    use serde_json::{Value, json};
    use test_support::interop::nvtx_include;
    use test_support::python::{PYTORCH_VARIABLES, pytorch};
    use test_support::{Run, root};

    /// As a share of the time. Each plant costs over 40%, and a busy machine may delay either run.
    const TOLERANCE: f64 = 0.2;

    /// The first cause of a report, and what its fix did.
    struct Fix {
        cause: Value,
        predicted: f64,
        measured: f64,
    }

    impl Fix {
        fn new(report: &Value, seconds_before: f64, seconds_after: f64) -> Self {
            let cause = finding(report, "causes")["data"]["causes"][0].clone();
            let predicted = cause["gain_ns"].as_f64().unwrap() / 1e9 / seconds_before;
            Self { cause, predicted, measured: 1.0 - seconds_after / seconds_before }
        }

        #[track_caller]
        fn assert_is(&self, kind: &str, name: &str) {
            let Self { cause, predicted, measured } = self;
            println!("{kind} {name}: predicted {predicted:.3}, measured {measured:.3}");
            assert_eq!(cause["kind"], kind, "{cause}");
            assert_has(cause["name"].as_str().unwrap(), name);
            assert!((predicted - measured).abs() < TOLERANCE, "{cause}");
        }
    }

    /// Runs two commands that start `opencl_loop.c`, as `./loop`. Only the first is recorded.
    fn on_opencl(before: &str, after: &str) -> Fix {
        let tool = Tool::new();
        let flags = [&nvtx_include(), "-l:libOpenCL.so.1", "-l:libmpi.so.40"];
        tool.compile("opencl_loop.c", "loop", &flags);
        let before = tool.recording(&format!("--collect opencl,nvtx {before}")).succeeds();
        let after = tool.folder.command("sh").args(["-c", after]).succeeds();
        let [before, after] = [before, after].map(|run| run.stdout.trim().parse().unwrap());
        Fix::new(&tool.report("t.json"), before, after)
    }

    #[test]
    fn a_slow_loader_on_opencl() {
        on_opencl("./loop 200 0 70", "./loop 0 0 70").assert_is("host", "load_batch");
    }

    #[test]
    fn a_needless_wait_on_opencl() {
        // The wait lays the loader bare, so the cause has the names of both.
        let fix = on_opencl("./loop 130 1 150", "./loop 130 0 150");
        fix.assert_is("host", "load_batch");
        assert_eq!(fix.cause["blocker"], "read_loss");
    }

    #[test]
    fn a_slow_rank_on_opencl() {
        let job = "mpirun --allow-run-as-root --oversubscribe -n 3 ./loop 0 1";
        let fix = on_opencl(&format!("{job} 60 330 60"), &format!("{job} 150 150 150"));
        fix.assert_is("rank", "rank 1");
        assert_eq!(fix.cause["ranks"], json!([1]));
    }

    /// One test, since PyTorch takes seconds to import.
    #[test]
    fn a_slow_loader_a_needless_barrier_and_a_slow_rank_on_gloo() {
        let tool = Tool::new();
        let mut python = tool.folder.command(pytorch());
        python.envs(PYTORCH_VARIABLES).arg(root().join(PROGRAMS).join("gloo_loop.py"));
        let seconds: Value = serde_json::from_str(&python.succeeds().stdout).unwrap();
        let fix = |before: &str, after: &str| {
            let seconds_of = |scenario: &str| seconds[scenario].as_f64().unwrap();
            Fix::new(&tool.report(before), seconds_of(before), seconds_of(after))
        };
        fix("slow-loader", "even").assert_is("host", "DataLoader");
        fix("barrier", "no-barrier").assert_is("imbalance", "uneven load");
        let slow_rank = fix("slow-rank", "spread");
        slow_rank.assert_is("rank", "rank 1");
        assert_eq!(slow_rank.cause["ranks"], json!([1]));
    }
}
