//! The manual's shell examples, typed in order into one shell for each page.

/// They need OpenCL, Vulkan, MPI, Level Zero and Python's packages.
mod interop {
    use crate::manual::pages;
    use std::path::Path;
    use test_support::interop::{nvtx, nvtx_include, onnx};
    use test_support::level_zero::{Loader, c_client};
    use test_support::python::{PYTORCH_VARIABLES, pytorch, triton};
    use test_support::{Run, Sandbox, build, root, target_dir};

    /// It starts PyTorch a dozen times, and the tool's own tests run the same programs.
    const PYTHON_PAGE: &str = "python.md";

    struct Example {
        command: String,
        /// The output that the page shows.
        shown: Vec<String>,
    }

    fn examples(page: &str) -> Vec<Example> {
        let mut examples: Vec<Example> = Vec::new();
        for (language, lines) in page.split("```").filter_map(|block| block.split_once('\n')) {
            // A console block with no prompt is output alone.
            if language != "sh" && !(language == "console" && lines.starts_with("$ ")) {
                continue;
            }
            for line in lines.replace("\\\n", " ").lines() {
                match line.strip_prefix("$ ").or((language == "sh").then_some(line)) {
                    Some(command) => {
                        examples.push(Example { command: command.into(), shown: vec![] })
                    }
                    None => examples.last_mut().unwrap().shown.push(line.into()),
                }
            }
        }
        examples
    }

    /// Leaves each example's output in `<n>.out`, and its exit status in `<n>.status`.
    fn type_in(examples: &[Example], page: &Path, results: &Sandbox) {
        let mut script = String::from("source \"$ROOT/tests/project/before-the-page.sh\"\n");
        for (number, Example { command, .. }) in examples.iter().enumerate() {
            let result = format!("\"$RESULTS/{number}\"");
            script += &format!("{{ {command}\n}} >{result}.out 2>&1; echo $? >{result}.status\n");
        }
        let folder = Sandbox::new();
        let mut shell = folder.command("bash");
        shell
            .args(["-c", &script])
            .envs([("ROOT", root()), ("PAGE", page), ("RESULTS", results.dir())])
            .env("BUILT", build::program("debugcaps").parent().unwrap())
            .env("CARGO_TARGET_DIR", target_dir().join("nested"))
            .env("PYTHONPATH", [nvtx().into_os_string(), onnx()].join(":".as_ref()))
            .env("NVTX_INCLUDE", nvtx_include())
            .env("LEVEL_ZERO_CLIENT", c_client());
        if page.ends_with("level-zero.md") {
            Loader::CondaForge.serve(&mut shell);
        }
        if page.ends_with(PYTHON_PAGE) {
            shell.env("PYTORCH", pytorch()).env("TRITON", triton()).envs(PYTORCH_VARIABLES);
        }
        shell.succeeds();
    }

    #[test]
    fn every_command_in_the_manual_runs_and_prints_what_its_page_shows() {
        let commands_run = check_pages(|page| !page.ends_with(PYTHON_PAGE));
        assert!(commands_run > 30, "only {commands_run} commands were found");
    }

    mod on_request {
        #[test]
        fn so_does_every_command_on_the_page_on_python() {
            assert!(super::check_pages(|page| page.ends_with(super::PYTHON_PAGE)) > 8);
        }
    }

    /// Returns how many commands they have.
    fn check_pages(is_chosen: impl Fn(&Path) -> bool) -> usize {
        let mut commands_run = 0;
        for (page, text) in pages().into_iter().filter(|(page, _)| is_chosen(page)) {
            let (examples, results) = (examples(&text), Sandbox::new());
            type_in(&examples, &page, &results);
            for (number, Example { command, shown }) in examples.iter().enumerate() {
                let read = |kind| std::fs::read_to_string(results.path(format!("{number}.{kind}")));
                let (printed, status) = (read("out").unwrap(), read("status").unwrap());
                let context = format!("{}: {command}\n{printed}", page.display());
                // These are shown finding a fault.
                let finds =
                    ["debugcaps diff", "debugcaps explain"].map(|it| command.starts_with(it));
                assert_eq!(
                    status.trim(),
                    if finds.contains(&true) { "1" } else { "0" },
                    "{context}"
                );

                // Numbers, and which rows come first, differ from run to run.
                let headline = shown.iter().find(|line| *line != "…").map_or("", String::as_str);
                let words =
                    headline.split_whitespace().filter(|word| !word.contains(char::is_numeric));
                for word in words.take(4) {
                    assert!(printed.contains(word), "no {word:?} from {context}");
                }
                commands_run += 1;
            }
        }
        commands_run
    }
}
