//! `DEBUGCAPS_PASS_LIMIT`.

use crate::{Toy, assert_has};
use test_support::Run;

#[test]
fn optional_passes_after_the_limit_are_skipped_and_each_is_logged() {
    for (limit, steps) in [(0, 4), (4, 4), (5, 3), (11, 3), (12, 2), (1000, 2)] {
        let toy = Toy::new();
        let mut command = toy.command("plain", &["two\nlines"]);
        command.env("OV_SNIPPETS_DUMP_LIR", "passes=FuseAdds,final formats=text");
        let outcome = command.env("DEBUGCAPS_PASS_LIMIT", limit.to_string()).succeeds();
        assert!(outcome.stdout.starts_with(&format!("43 in {steps} steps")), "{limit}");

        let lines: Vec<_> = outcome.stderr.lines().collect();
        assert_eq!(lines.len(), 29);
        assert_eq!(lines.iter().filter(|line| line.contains("running")).count(), limit.min(29));
        let action = if limit < 5 { "skipping" } else { "running" };
        assert_eq!(
            lines[4],
            format!("debugcaps: {action} pass 5: RemoveIdentities on two\\nlines")
        );

        let mut dumps = toy.dumps();
        assert!(toy.read(&dumps.pop().unwrap()).contains("Shift 3"), "the required pass ran");
        assert_eq!(dumps.is_empty(), limit < 12);
    }
}

#[test]
fn minus_one_numbers_every_pass_and_skips_none() {
    let toy = Toy::new();
    let run = |limit| toy.command("plain", &["main"]).env("DEBUGCAPS_PASS_LIMIT", limit).succeeds();
    let all = run(" -1 ");
    assert_eq!(all.stdout, "43 in 2 steps, 0 walks\n");
    assert_eq!(all.stderr.matches("running pass").count(), 29, "{}", all.stderr);

    let refused = run("-2");
    assert_eq!((refused.stdout, refused.stderr.lines().count()), (all.stdout, 1));
    assert_has(&refused.stderr, "or -1 to run them all");
}
