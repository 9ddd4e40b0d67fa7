//! Behaviour that every command shares.

use crate::tool::*;
use std::process::Stdio;

#[test]
fn every_command_has_examples_in_its_help() {
    let tool = Tool::new();
    let help = tool.run("--help").stdout;
    let commands = help.split("Commands:\n").nth(1).unwrap().lines().take_while(|l| !l.is_empty());
    let commands: Vec<_> = commands.filter_map(|line| line.split_whitespace().next()).collect();
    assert!(commands.contains(&"report"));
    for command in commands.into_iter().filter(|&command| command != "help") {
        assert_has(&tool.run(&format!("{command} --help")).stdout, "Example");
    }
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        assert_has(&Tool::new().run(&format!("completions {shell}")).stdout, "min-duration");
    }
}

#[test]
fn a_closed_pipe_ends_the_output_quietly_and_keeps_the_verdict() {
    let slices =
        |length| (0..50).map(|n| slice(&format!("s{n}"), n * 9, length)).collect::<Vec<_>>();
    let tool = Tool::with(list(&slices(1)));
    tool.write("slow.json", list(&slices(5)));
    for (arguments, status) in [
        ("report in.json", 0),
        ("report in.json --json", 0),
        ("export in.json -o -", 0),
        ("completions bash", 0),
        ("diff in.json slow.json --threshold 10", 1),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output =
            tool.command(arguments).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        let messages = String::from_utf8(output.stderr).unwrap();
        // Another test's child can hold the pipe open for a moment, and the export then succeeds.
        assert!(messages.is_empty() || messages.starts_with("debugcaps: wrote"), "{messages}");
        assert_eq!(output.status.code(), Some(status), "{arguments}");
    }
}
