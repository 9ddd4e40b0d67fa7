//! `DEBUGCAPS_L0_FILTER`.

use wildmatch::WildMatch;

/// Whether `patterns` select the function `name`. The last one that matches decides, and a list
/// that starts with an exclusion starts from every function.
pub(super) fn selects(patterns: &[String], name: &str) -> bool {
    match patterns.iter().rfind(|pattern| matches(pattern, name)) {
        Some(pattern) => !pattern.starts_with('-'),
        None => patterns.first().is_none_or(|first| first.starts_with('-')),
    }
}

/// In any case, and apart from a leading `-`.
pub(super) fn matches(pattern: &str, name: &str) -> bool {
    WildMatch::new_case_insensitive(pattern.strip_prefix('-').unwrap_or(pattern)).matches(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_match_decides() {
        let selected = |patterns: &[&str]| {
            let patterns: Vec<_> = patterns.iter().map(ToString::to_string).collect();
            ["zeInit", "zeMemFree", "zeMemAllocHost"].map(|name| selects(&patterns, name))
        };
        assert_eq!(selected(&[]), [true, true, true]);
        assert_eq!(selected(&["ZEMEM*", "-*free"]), [false, false, true]);
        assert_eq!(selected(&["-zeMem*", "*Free"]), [true, true, false]);
    }
}
