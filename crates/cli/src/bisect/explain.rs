//! The outcome of a bisection, in words.

use super::evidence::Evidence;
use super::search::{Found, Reason};
use super::trial::Trial;
use crate::render::{Block, Section, Tone};
use anyhow::Result;
use debugcaps_passes::bisect::Pass;
use debugcaps_passes::diff;

/// The rest of a longer diff is left to its file.
const DIFF_LINES_SHOWN: usize = 45;
/// Of more suspects than this, the first and the last are listed.
const SUSPECTS_SHOWN: usize = 20;

/// What is said of a pass that was found, beside its number and its files.
pub(super) struct Blame {
    /// The pass as the headline has it, such as `gvn on main in a.c`.
    pub(super) pass: String,
    pub(super) facts: Vec<(String, String)>,
    /// The sentence for when there is no IR to show.
    pub(super) without_ir: &'static str,
}

/// `witness` is the run that kept the IR.
pub(super) fn found(
    found: &Found,
    witness: &Trial,
    blame: Blame,
    evidence: &Evidence,
) -> Result<Section> {
    let mut facts = evidence.keep(&[
        ("Before", witness.file("before.txt"), "before.txt"),
        ("After", witness.file("after.txt"), "after.txt"),
        ("Diff", witness.file("change.diff"), "change.diff"),
        ("Output with it", found.failing.output(), "failing.log"),
        ("Output without it", found.passing.output(), "passing.log"),
    ])?;
    facts.extend(blame.facts);
    let change = match std::fs::read_to_string(witness.file("change.diff")).as_deref() {
        Err(_) if witness.file("rewrite").exists() => {
            Block::Text("It is one rewrite, which has no IR of its own.".into())
        }
        Err(_) if !witness.file("before.txt").exists() => Block::Text(blame.without_ir.into()),
        Err(_) => Block::Text("The pass never returned, so there is only its input.".into()),
        Ok("") => Block::Text(
            "The pass left the IR's text as it was, so it changes something that is not printed."
                .into(),
        ),
        Ok(diff) => {
            let (text, is_whole) = diff::excerpt(diff, DIFF_LINES_SHOWN);
            let caption = if is_whole { "What it changed" } else { "Some of what it changed" };
            Block::Lines { caption: caption.into(), text }
        }
    };
    let number = found.number();
    let title = format!("Pass {number}, {}, is the first that makes the command fail", blame.pass);
    Ok(Section::plain(title, vec![Block::Facts(facts), change]))
}

pub(super) fn not_found(reason: Reason, evidence: &Evidence) -> Result<Section> {
    let text = |text: &str| Block::Text(text.into());
    let output = |trial: &Trial| {
        anyhow::Ok(Block::Facts(evidence.keep(&[("Output", trial.output(), "failing.log")])?))
    };
    let (title, blocks) = match reason {
        Reason::NeverFails { scope } => (
            "The command never fails",
            vec![text(&format!(
                "It succeeds with every optional pass run ({scope}). It must exit with a status \
                 other than 0 when its result is wrong."
            ))],
        ),
        Reason::AlwaysFails(trial) => (
            "The command always fails",
            vec![
                text(
                    "It fails with every optional pass skipped, so the cause is in a required pass or outside the compiler.",
                ),
                output(&trial)?,
            ],
        ),
        Reason::Flaky { setting } => (
            "The command fails at random",
            vec![text(&format!(
                "It both failed and succeeded with {setting}, so no pass can be blamed. Make it \
                 fail every time, for example by looping until it does."
            ))],
        ),
        Reason::Unsteady { number, first, later } => {
            let shown = |pass: Option<Pass>| pass.map_or("none".into(), |pass| pass.to_string());
            let facts = vec![
                (format!("Pass {number} at first"), shown(first)),
                (format!("Pass {number} now"), shown(later)),
            ];
            (
                "The command numbers its passes differently from run to run",
                vec![
                    Block::Facts(facts),
                    text(
                        "Compile on one thread, with no cache, in a fixed order and with fixed names.",
                    ),
                ],
            )
        }
        Reason::CannotTest(trial) => (
            "The command cannot test",
            vec![
                text(
                    "It exits with 125, so there is no run that fails and one that succeeds to search between.",
                ),
                output(&trial)?,
            ],
        ),
        Reason::OneOf(mut suspects) => {
            let count = suspects.len();
            if count > SUSPECTS_SHOWN {
                let gap = [("…".to_owned(), String::new())];
                suspects.splice(SUSPECTS_SHOWN / 2..count - SUSPECTS_SHOWN / 2, gap);
            }
            let why =
                format!("The command exits with 125, \"cannot test\", between these {count}.");
            (
                "One of these is the first that makes the command fail",
                vec![text(&why), Block::Facts(suspects)],
            )
        }
    };
    Ok(Section { title: title.into(), tone: Tone::Warning, blocks })
}
