//! What `report` says of how a program under `run` ended.

use super::{send, started};
use crate::tool::{Tool, assert_has};
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};
use test_support::Run;

#[test]
fn a_program_that_ends_by_itself_raises_no_alarm() {
    let tool = Tool::with_hard_host();
    for way in ["exec", "exec-bare", "quick_exit", "_exit", "_Exit", "system-call"] {
        let (trace, _) = tool.record(&format!("--collect roctx ./host leaves {way}"));
        assert_eq!(trace.run()["ended"], "finished", "{way}");
        assert_eq!(crate::tool::alarms(&tool.report("t.json")), serde_json::json!([]), "{way}");

        tool.traced(
            tool.recording("--collect roctx sh -c").arg(format!("./host leaves {way}; true")),
        );
        assert_eq!(
            crate::tool::alarms(&tool.report("t.json")),
            serde_json::json!([]),
            "{way}, in a child"
        );
    }
}

#[test]
fn a_worker_that_its_pool_ends_is_a_warning_only_inside_a_range() {
    let tool = Tool::with_hard_host();
    tool.record("--collect roctx ./host dismisses idle");
    assert_eq!(crate::tool::alarms(&tool.report("t.json")), serde_json::json!([]));

    assert!(!tool.run("report t.json").stdout.contains("crashed"));

    tool.record("--collect roctx ./host dismisses busy");
    let finding = &tool.report("t.json")["findings"][0];
    assert_eq!(finding["headline"], "A child process vanished inside load");
    assert_eq!(finding["severity"], "warning");
}

#[test]
fn a_hang_lasts_until_the_program_was_ended() {
    let tool = Tool::with_hard_host();
    // Also where the process that hangs is not the tool's own child.
    for script in ["exec ./host hangs", "trap 'kill $!; wait; exit 9' TERM; ./host hangs & wait"] {
        let outside = Instant::now();
        let mut child = started(tool.recording("--collect roctx sh -c").arg(script));
        std::thread::sleep(Duration::from_millis(700));
        send("TERM", &child);
        child.wait().unwrap();
        let most = outside.elapsed().as_nanos() as u64;
        let finding = &tool.report("t.json")["findings"][0];
        let open = finding["data"]["threads"][0]["open"][0]["open_ns"].as_u64().unwrap();
        assert!((400_000_000..most).contains(&open), "{script}: {open}");
        assert_eq!(
            (&finding["severity"], &finding["data"]["ended"]),
            (&"error".into(), &"crashed".into())
        );
    }
}

#[test]
fn the_status_that_the_tool_saw_is_in_the_trace() {
    let tool = Tool::with_roctx();
    tool.recording("./client _exit").outcome();
    assert_eq!(tool.folder.trace("t.json").run()["exit_status"], 5);

    tool.recording("./client die 11").outcome();
    assert_eq!(tool.folder.trace("t.json").run()["signal"], 11);
    let text = tool.run("report t.json").stdout;
    assert!(text.starts_with("The program died inside last call"), "{text}");
    assert_has(&text, "was ended by signal 11");
}

#[test]
fn a_copy_of_a_live_journal_is_not_said_to_have_died() {
    let (tool, before) = (Tool::with_hard_host(), SystemTime::now());
    let mut child = started(&mut tool.recording("--collect roctx ./host hangs"));
    Command::new("cp")
        .args(["-r", "t.json.journal", "copy"])
        .current_dir(tool.folder.dir())
        .succeeds();
    let (live, copy) = (tool.run("report t.json.journal").stdout, tool.run("report copy").stdout);
    send("TERM", &child);
    child.wait().unwrap();

    assert!(live.starts_with("The program is still alive, inside stuck"), "{live}");
    let verdict = "The program ended without finishing, or is running elsewhere, inside stuck";
    assert!(copy.starts_with(verdict), "{copy}");
    let time = copy.split_once("Its last event was at ").unwrap().1.split_once('.').unwrap().0;
    let time = humantime::parse_rfc3339(time).unwrap();
    assert!((before - Duration::from_secs(1)..SystemTime::now()).contains(&time), "{copy}");
}
