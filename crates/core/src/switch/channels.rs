//! Which channels `DEBUGCAPS_DEBUG` selects.

use super::about::variables;
use super::parse::joined;
use super::registry::{self, ChannelEntry};
use crate::likeness::nearest;
use wildmatch::WildMatch;

pub(crate) fn is_selected(channel: &ChannelEntry, patterns: &[String]) -> bool {
    patterns.iter().any(|pattern| selects(pattern, channel))
}

fn selects(pattern: &str, channel: &ChannelEntry) -> bool {
    pattern.eq_ignore_ascii_case("all")
        || WildMatch::new_case_insensitive(pattern).matches(channel.about.variable)
}

/// For each of `patterns` that turns nothing on, why, and what would work.
pub(super) fn complaints(patterns: &[String]) -> Vec<String> {
    patterns.iter().filter_map(|pattern| complaint(pattern)).collect()
}

fn complaint(pattern: &str) -> Option<String> {
    let channels = registry::channels();
    if channels.iter().any(|channel| channel.is_compiled_in && selects(pattern, channel)) {
        return None;
    }
    let asked = format!("{}={pattern}", variables::CHANNELS);
    Some(match channels.iter().find(|channel| selects(pattern, channel)) {
        Some(channel) => channel.about.rebuild_hint_for(&asked),
        None if channels.is_empty() => {
            format!("{asked} is ignored: this program has no debug channels")
        }
        None => {
            let names = nearest(pattern, channels.iter().map(|channel| channel.about.variable));
            format!(
                "{asked} is ignored: this program has no such channel. The nearest: {}. \
             DEBUGCAPS_HELP=all lists them all, and `all` turns them all on",
                joined(&mut names.iter().map(|name| name.to_string()), ", ")
            )
        }
    })
}
