//! The findings that open a report with a sentence each, and have their details further down.

use crate::render::Block;
use debugcaps_analysis::content::Finding;

/// Their kinds in order, each with the heading of its details.
const TOPICS: [(&str, &str); 8] = [
    ("stuck_ranks", "Where the ranks are"),
    ("budget", "The budget"),
    ("causes", "Causes"),
    ("device_ops", "Device time by op"),
    ("steps", "Steps"),
    ("ranks", "Ranks"),
    ("device_time", "Devices"),
    ("device_gaps", "Longest gaps"),
];

pub(super) struct Answer {
    pub(super) topic: &'static str,
    pub(super) sentences: Vec<String>,
    pub(super) details: Vec<Block>,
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
            let mut sentences = vec![headline + "."];
            match kind {
                // Each further cause has a sentence too.
                "causes" => {
                    while let Some(Block::Text(sentence)) = blocks.first() {
                        sentences.push(sentence.clone());
                        blocks.remove(0);
                    }
                }
                "device_ops" if lacks_steps => sentences.push(
                    "To compare steps, put a range named step around each turn of the loop.".into(),
                ),
                // The budget says the same of the time that matters.
                "device_time" | "device_gaps" if has_budget => sentences.clear(),
                _ => {}
            }
            answers.push(Answer { topic, sentences, details: blocks });
        }
    }
    answers
}
