//! Simulated jobs with a planted cause. `cargo xtask bench causes` scores many more.

use crate::tool::Tool;
use test_simulator::Score;

#[test]
fn the_planted_cause_comes_first_with_its_gain_and_no_innocent_rank_is_named() {
    let tool = Tool::new();
    let score = Score::of(0..50, || tool.command(""));
    let all = &score.all;
    let summary = format!("{}\n{score}", score.mistakes.join("\n"));
    assert_eq!((all.planted, all.healthy), (40, 10));
    assert!(all.right_causes >= 38 && all.right_gains >= 36, "{summary}");
    assert_eq!((all.wrong_ranks, all.alarms), (0, 0), "{summary}");
}
