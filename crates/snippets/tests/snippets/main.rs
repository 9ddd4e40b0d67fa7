//! Runs a small compiler under each switch, and reads what it leaves.

mod dumps;
mod formats;
mod interop;
mod limit;
mod markers;

use std::process::Command;
use test_support::{Outcome, Run, Sandbox, assert_has};

const DIR: &str = "snippets_LIR_dump";

/// Names that some format or other gives a meaning to.
const AWKWARD_NAMES: [&str; 6] =
    ["a\"b<c>&amp;\\N'", "two\nlines\t\u{1b}[2J", "行列 × 🚀\u{ffff}", "]]>-->", "xmlns", "0:\\"];

struct Toy(Sandbox);

impl Toy {
    fn new() -> Self {
        Self(Sandbox::new())
    }

    fn command(&self, mode: &str, subgraphs: &[&str]) -> Command {
        let mut command = self.0.command(test_support::build::example("toy-compiler"));
        command.arg(mode).args(subgraphs);
        command
    }

    #[track_caller]
    fn dump(&self, settings: &str, mode: &str, subgraphs: &[&str]) -> Outcome {
        self.command(mode, subgraphs).env("OV_SNIPPETS_DUMP_LIR", settings).succeeds()
    }

    /// The files in the default folder, in the order of their numbers.
    fn dumps(&self) -> Vec<String> {
        self.dumps_in(DIR)
    }

    fn dumps_in(&self, dir: &str) -> Vec<String> {
        let entries = self.0.path(dir).read_dir().unwrap();
        let mut names: Vec<_> =
            entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
        names.sort_by_key(|name| (number_of(name), name.clone()));
        names
    }

    #[track_caller]
    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path(DIR).join(name)).unwrap()
    }
}

fn number_of(file: &str) -> u32 {
    file.rsplit_once("lir_").unwrap().1.split('_').next().unwrap().parse().unwrap()
}
