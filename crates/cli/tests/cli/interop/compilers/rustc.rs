//! `report` and `diff` on rustc's folder of MIR.

use super::shell;
use crate::logs::{changes, difference, matches};
use crate::tool::*;

#[test]
fn a_folder_of_mir_gives_each_pass_and_what_it_changed() {
    let tool = Tool::new();
    tool.write(
        "lib.rs",
        "#[inline] fn twice(x: u32) -> u32 { x ^ x } pub fn outer(x: u32) -> u32 { twice(x) | 1 }",
    );
    let rustc = "RUSTC_BOOTSTRAP=1 rustc -O --crate-type lib lib.rs -Zdump-mir=all";
    shell(
        &tool,
        &format!(
            "{rustc} -Zdump-mir-dir=all && {rustc} -Zdump-mir-dir=fewer -Zmir-enable-passes=-Inline"
        ),
    );
    assert_eq!(matches(&tool, r"all --find =.twice\("), ["Inline lib::outer -"]);
    assert!(alarms(&tool.report("all")).as_array().unwrap().is_empty());

    // A pass that we say changed the function has two files that differ below their titles.
    let changed = changes(&tool, "all --function outer");
    assert!(changed.len() > 2, "{changed:?}");
    for change in changed {
        let pass = change.split(' ').next().unwrap();
        let body =
            |side| shell(&tool, &format!("tail -qn +2 all/lib.outer.*.{pass}.{side}.mir")).stdout;
        assert_ne!(body("before"), body("after"), "{pass}");
    }
    let first = difference(&tool, "all fewer")["first"].clone();
    assert_eq!([&first["pass"], &first["subgraph"]], ["Inline", "lib::outer"]);
}
