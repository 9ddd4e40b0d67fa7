//! The formats other than Chrome JSON, from files that are written here by other means.

mod nsys;
mod perfetto;
mod protobuf;
mod rocprofv3;
mod xspace;

use crate::tool::*;
use test_support::Run;

/// Cuts and corrupts `sound`. Each result must be exported as strict JSON, or refused with a reason.
#[track_caller]
fn assert_survives_damage(sound: &[u8]) {
    let (tool, mut random) = (Tool::new(), fastrand::Rng::with_seed(11));
    let used: Vec<_> = (0..sound.len()).filter(|&at| sound[at] != 0).collect();
    let mut saved = 0;
    for round in 0..60 {
        let mut bytes = sound.to_vec();
        let at = *random.choice(&used).unwrap();
        if round % 3 == 0 {
            bytes.truncate(at)
        } else {
            bytes[at] = random.u8(..)
        }
        tool.write("in", &bytes);
        let outcome = tool.command("export in -o out.json").outcome();
        if outcome.status.success() {
            saved += tool.folder.trace("out.json").slices.len();
        } else {
            assert_eq!(outcome.status.code(), Some(2), "round {round}: {outcome:?}");
            assert_has(&outcome.stderr, "cannot read in: ");
        }
        assert_eq!(tool.read("in"), bytes);
    }
    assert!(saved > 0);
}
