//! Tests that are their own program under test.

use crate::{Outcome, Run, Sandbox};

const IS_CHILD: &str = "TEST_SUPPORT_IS_CHILD";

impl Sandbox {
    /// Runs `program` in a new process, in this folder and with these `variables`.
    ///
    /// The process is the calling test, started again. It exits where `program` ends, so a test
    /// that calls this several times must pass the same `program` each time.
    #[track_caller]
    pub fn run(&self, variables: &[(&str, &str)], program: impl FnOnce()) -> Outcome {
        if std::env::var_os(IS_CHILD).is_some() {
            program();
            std::process::exit(0);
        }
        let thread = std::thread::current();
        self.command(std::env::current_exe().unwrap())
            .args(["--exact", thread.name().expect("a test's own thread"), "--nocapture"])
            .env(IS_CHILD, "1")
            .envs(variables.iter().copied())
            .succeeds()
    }
}
