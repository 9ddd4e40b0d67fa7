//! Real programs that hang, read while they do and after SIGKILL.

use super::torchrun;
use crate::answers::{finding, headline};
use crate::run::{send, started};
use crate::tool::{Tool, assert_has};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use test_support::Run;

/// Reads the live journal until its report has `words`. The programs end themselves if it never does.
fn wait_for(tool: &Tool, words: &str) {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        let report = tool.command("report t.json.journal").outcome().stdout;
        if report.contains(words) {
            return;
        }
        assert!(Instant::now() < deadline, "no {words:?} in {report}");
        std::thread::sleep(Duration::from_millis(500));
    }
}

#[test]
fn under_torchrun_the_rank_that_holds_the_gil_is_named_with_its_line() {
    let tool = Tool::with_program("ranks.py");
    let mut command = tool.pytorch("", &torchrun(3, "ranks.py hang"));
    let mut job = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut culprit = String::new();
    BufReader::new(job.stdout.as_mut().unwrap()).read_line(&mut culprit).unwrap();

    let hung = tool.line_with("ranks.py", "the hung line");
    let waiting = tool.line_with("ranks.py", "loss.backward()");
    let odd = format!("The odd one out: rank 1 is in parse ({hung})");
    let others = format!("while the other 2 ranks wait in backward, at <module> ({waiting})");
    wait_for(&tool, &others);
    assert_has(&headline(&tool.report("t.json.journal"), "stuck_ranks"), &odd);
    assert_has(&tool.run("report t.json.journal").stdout, "ranks 0, 2  blocked  ");

    // The others then fail, and have shut down by the time that the trace is written.
    Command::new("sh").args(["-c", &format!("kill -KILL {culprit}")]).succeeds();
    assert!(!job.wait().unwrap().success());
    let story = headline(&tool.report("t.json"), "stuck_ranks");
    assert!(story.starts_with(&odd) && story.ends_with(&others), "{story}");
}

#[test]
fn one_process_is_found_in_the_journal_after_the_tool_itself_is_killed() {
    let tool = Tool::new();
    tool.write("main.py", "import time\ndef rest():\n  time.sleep(120)\nprint(flush=True)\nrest()");
    let mut running = started(&mut tool.recording("-- python3 main.py"));
    wait_for(&tool, "The program is still alive. Python was last seen in rest (main.py:3)");
    send("KILL", &running);
    running.wait().unwrap();
    let report = tool.report("t.json.journal");
    assert_has(&headline(&report, "ending"), "The program ended without finishing. Python was");
    assert_eq!(finding(&report, "ending")["data"]["python"]["line"], 3);
}
