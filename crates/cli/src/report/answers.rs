//! The findings that open a report with a sentence each, and have their details further down.

use crate::render::Block;
use debugcaps_analysis::content::Finding;
use debugcaps_analysis::overview::Moment;

/// Their kinds in order, each with the heading of its details.
const TOPICS: [(&str, &str); 10] = [
    ("checked_values", "Checked values"),
    ("stuck_ranks", "Where the ranks are"),
    ("budget", "The budget"),
    ("causes", "Causes"),
    ("python_time", "Python's time, estimated from samples"),
    ("device_ops", "Device time by op"),
    ("steps", "Steps"),
    ("ranks", "Ranks"),
    ("device_time", "Devices"),
    ("device_gaps", "Longest gaps"),
];

pub(super) const NO_STEPS: &str =
    "To compare steps, put a range named step around each turn of the loop.";

pub(super) struct Answer {
    pub(super) topic: &'static str,
    pub(super) sentences: Vec<Sentence>,
    pub(super) details: Vec<Block>,
}

pub(super) struct Sentence {
    pub(super) text: String,
    /// Without one, its evidence is its answer's details.
    pub(super) moment: Option<Moment>,
}

/// Takes the moment of the sentence before some blocks.
pub(super) fn take_moment(blocks: &mut Vec<Block>) -> Option<Moment> {
    let Some(Block::Moment(moment)) = blocks.first() else { return None };
    let moment = moment.clone();
    blocks.remove(0);
    Some(moment)
}

pub(super) fn is_an_answer(finding: &Finding) -> bool {
    TOPICS.iter().any(|(kind, _)| *kind == finding.kind)
}

pub(super) fn arrange(mut findings: Vec<Finding>) -> Vec<Answer> {
    let has = |kind| findings.iter().any(|finding| finding.kind == kind);
    let has_budget = has("budget");
    let lacks_steps = has_budget && !has("steps");
    let mut answers = Vec::new();
    for (kind, topic) in TOPICS {
        for Finding { headline, mut blocks, .. } in findings.extract_if(.., |one| one.kind == kind)
        {
            let mut sentences =
                vec![Sentence { text: headline + ".", moment: take_moment(&mut blocks) }];
            match kind {
                // Each further cause has a sentence too.
                "causes" => {
                    while let Some(Block::Text(text)) = blocks.first() {
                        let text = text.clone();
                        blocks.remove(0);
                        sentences.push(Sentence { text, moment: take_moment(&mut blocks) });
                    }
                }
                "device_ops" if lacks_steps => {
                    sentences.push(Sentence { text: NO_STEPS.into(), moment: None })
                }
                // The budget says the same of the time that matters.
                "device_time" | "device_gaps" if has_budget => sentences.clear(),
                _ => {}
            }
            answers.push(Answer { topic, sentences, details: blocks });
        }
    }
    answers
}
