//! Facts about this process, for the trace's description of the run.

use super::chrome::ChromeSink;
use crate::Value;
use crate::switch::Overrides;
use debugcaps_trace::journal::Section;

/// Innermost launcher first: torchrun or mpirun may itself have been started by Slurm.
const RANK_VARIABLES: [&str; 6] = [
    "RANK",
    "OMPI_COMM_WORLD_RANK",
    "PMIX_RANK",
    "PMI_RANK",
    "MV2_COMM_WORLD_RANK",
    "SLURM_PROCID",
];

pub(super) fn rank() -> Option<u64> {
    RANK_VARIABLES.iter().find_map(|variable| std::env::var(variable).ok()?.trim().parse().ok())
}

pub(super) fn program() -> String {
    let path = std::env::args_os().next().map(Into::into).or_else(|| std::env::current_exe().ok());
    let name =
        path.as_deref().and_then(std::path::Path::file_name).map(|name| name.to_string_lossy());
    name.map_or("program".into(), |name| name.trim_end_matches(".exe").into())
}

pub(super) fn describe(chrome: &ChromeSink, overrides: &Overrides) {
    let words: Vec<_> =
        std::env::args_os().map(|word| shell_word(&word.to_string_lossy())).collect();
    chrome.describe(Section::Run, "program", &Value::Text(&program()));
    chrome.describe(Section::Run, "version", &Value::Text(env!("CARGO_PKG_VERSION")));
    chrome.describe(Section::Run, "command", &Value::Text(&words.join(" ")));
    if let Some(rank) = rank() {
        chrome.describe(Section::Run, "rank", &Value::Unsigned(rank));
    }
    for (variable, value) in overrides.settings() {
        chrome.describe(Section::Switches, variable, &Value::Text(&value.to_string_lossy()));
    }
}

/// `word`, quoted if a shell would need it to be.
pub(super) fn shell_word(word: &str) -> String {
    let is_plain =
        !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "+,-./:=@_%".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
