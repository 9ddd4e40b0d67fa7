//! The manual's shell examples, typed in order into one shell for each page.

/// They need OpenCL, Vulkan, MPI, Level Zero, clang and Python's packages.
mod interop {
    use crate::manual::pages;
    use crate::shown::{Example, examples};
    use std::path::Path;
    use test_support::interop::{nvtx, nvtx_include};
    use test_support::level_zero::Loader;
    use test_support::python::{PYTORCH_VARIABLES, pytorch, triton};
    use test_support::{Run, Sandbox, build, root, target_dir};

    /// What the manual calls the folder in which its commands are typed.
    const SHOWN_FOLDER: &str = "/src";

    #[test]
    fn every_command_in_the_manual_runs_and_prints_what_its_page_shows() {
        let commands_run = check(|example| !example.needs_pytorch);
        assert!(commands_run > 50, "only {commands_run} commands were found");
    }

    mod on_request {
        #[test]
        fn so_does_every_command_that_starts_pytorch() {
            assert!(super::check(|example| example.needs_pytorch) > 5);
        }
    }

    /// Returns how many commands were chosen.
    fn check(is_chosen: impl Fn(&Example) -> bool) -> usize {
        let mut commands_run = 0;
        let mut faults = Vec::new();
        for (page, text) in pages() {
            let chosen: Vec<_> = examples(&text).into_iter().filter(&is_chosen).collect();
            if chosen.is_empty() {
                continue;
            }
            for (example, Typed { printed, status }) in chosen.iter().zip(type_in(&chosen, &page)) {
                if status != example.status() || !example.shows(&printed) {
                    let Example { command, .. } = example;
                    faults.push(format!(
                        "{}\n$ {command}\n{printed}status {status}\n",
                        page.display()
                    ));
                }
            }
            commands_run += chosen.len();
        }
        assert!(faults.is_empty(), "these differ from the manual:\n\n{}", faults.join("\n"));
        commands_run
    }

    struct Typed {
        printed: String,
        status: String,
    }

    fn type_in(examples: &[Example], page: &Path) -> Vec<Typed> {
        let mut script = String::from("source \"$ROOT/tests/project/before-the-page.sh\"\n");
        for (number, Example { command, .. }) in examples.iter().enumerate() {
            let result = format!("\"$RESULTS/{number}\"");
            script += &format!("{{ {command}\n}} >{result}.out 2>&1; echo $? >{result}.status\n");
        }
        let folder = Sandbox::new();
        let results = Sandbox::new();
        let mut shell = folder.command("bash");
        shell
            .args(["-c", &script])
            .envs([("ROOT", root()), ("PAGE", page), ("RESULTS", results.dir())])
            .env("BUILT", build::program("debugcaps").parent().unwrap())
            .env("CARGO_TARGET_DIR", target_dir().join("nested"))
            .env("PYTHONPATH", nvtx())
            .env("NVTX_INCLUDE", nvtx_include());
        if page.ends_with("what-was-asked-of-the-driver.md") {
            Loader::CondaForge.serve(&mut shell);
        }
        if examples.iter().any(|example| example.needs_pytorch) {
            shell.env("PYTORCH", pytorch()).env("TRITON", triton()).envs(PYTORCH_VARIABLES);
        }
        shell.succeeds();
        let outcome = |number| {
            let read = |kind| std::fs::read_to_string(results.path(format!("{number}.{kind}")));
            let printed =
                read("out").unwrap().replace(folder.dir().to_str().unwrap(), SHOWN_FOLDER);
            Typed { printed, status: read("status").unwrap().trim().into() }
        };
        (0..examples.len()).map(outcome).collect()
    }
}
