//! The names that programs give to one turn of their main loop.

const WORDS: [&str; 7] =
    ["step", "train_step", "training_step", "train step", "training step", "iteration", "iter"];

/// A name that marks a step.
#[derive(Clone, Copy)]
pub(crate) struct StepName {
    /// The same for all steps of one loop.
    pub(crate) family: &'static str,
    pub(crate) number: Option<i64>,
}

/// Knows `step`, `iteration 12`, `training_step_12` and the like, and the steps of some runtimes.
pub(crate) fn step_name(name: &str) -> Option<StepName> {
    let unnumbered = |family| Some(StepName { family, number: None });
    // As in `execute_context_1(888)_generation_0(0)`.
    if name.starts_with("execute_") && name.contains("context_") && name.contains("_generation_") {
        return unnumbered("vLLM");
    }
    // As in `step[DECODE bs=32]`.
    if name.starts_with("step[") {
        return unnumbered("SGLang");
    }
    if name == "Inference::pipeline" {
        return unnumbered("OpenVINO");
    }
    let word = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let digits = &name[word.len()..];
    let word = word.trim_end_matches([' ', '_', '#', ':', '-', '=']);
    let family = WORDS.into_iter().find(|known| known.eq_ignore_ascii_case(word))?;
    Some(StepName { family, number: digits.parse().ok() })
}
