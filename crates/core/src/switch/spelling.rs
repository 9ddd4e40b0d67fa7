//! Variables that are set, and were probably meant for one of our switches.

use super::about::{About, variables};
use super::parse::{joined, without_underscores};
use super::registry;
use crate::likeness::nearest;
use crate::message::warn;

/// Nobody else has our prefix, so any variable with it that is no switch is a mistake.
pub(super) fn warn_of_unknown_variables() {
    for (variable, value) in std::env::vars_os() {
        let variable = variable.to_string_lossy();
        if has_our_prefix(&variable) && !registry::is_declared(&variable) {
            warn(format_args!("{variable}={value:?} is ignored: {}", no_such_switch(&variable)));
        }
    }
}

/// For a switch whose own variable is not set.
pub(super) fn warn_of_near_misses(about: &About) {
    // Listing the environment panics where there is none.
    if cfg!(target_family = "wasm") {
        return;
    }
    for (variable, value) in std::env::vars_os() {
        let variable = variable.to_string_lossy();
        if is_near_miss(&variable, about.variable)
            && !has_our_prefix(&variable)
            && !registry::is_declared(&variable)
        {
            warn(format_args!("{variable}={value:?} is ignored: {}", no_such_switch(&variable)));
        }
    }
}

pub(super) fn no_such_switch(variable: &str) -> String {
    let names = nearest(variable, registry::switches().iter().map(|it| it.about().variable));
    let nearest = names.first().unwrap_or(&variables::HELP);
    format!(
        "this program has no such switch. Did you mean {nearest}? DEBUGCAPS_HELP=all lists them all"
    )
}

fn has_our_prefix(variable: &str) -> bool {
    let start = variable.get(..variables::PREFIX.len());
    start.is_some_and(|start| start.eq_ignore_ascii_case(variables::PREFIX))
}

/// Whether `typed` is `declared` but for case and underscores, or for one slip in one word.
///
/// Anything further may be another program's variable, and a false alarm is worse than none.
fn is_near_miss(typed: &str, declared: &str) -> bool {
    if typed.len().abs_diff(declared.len()) > 3 {
        return false;
    }
    let (typed, declared) = (typed.to_ascii_uppercase(), declared.to_ascii_uppercase());
    if without_underscores(&joined(&mut typed.split('-').map(String::from), ""))
        == without_underscores(&declared)
    {
        // `_NAME` is by custom somebody's private twin of `NAME`.
        return typed.starts_with('_') == declared.starts_with('_');
    }
    let (mut typed, mut slips) = (typed.split('_'), 0);
    for (place, meant) in declared.split('_').enumerate() {
        match typed.next() {
            Some(word) if word == meant => {}
            Some(word) if is_slip(word.as_bytes(), meant.as_bytes(), place == 0) => slips += 1,
            _ => return false,
        }
    }
    slips == 1 && typed.next().is_none()
}

/// One letter more, fewer, changed, or swapped with the next. Short words and numbers differ by
/// that much on purpose, and so do the ends of libraries' names, which come first.
fn is_slip(mut word: &[u8], mut meant: &[u8], is_first: bool) -> bool {
    let (shorter, longer) = (word.len().min(meant.len()), word.len().max(meant.len()));
    let (mut same_start, mut same_end) = (0, 0);
    while !word.is_empty() && word.first() == meant.first() {
        (word, meant, same_start) = (&word[1..], &meant[1..], same_start + 1);
    }
    while !word.is_empty() && word.last() == meant.last() {
        (word, meant) = (&word[..word.len() - 1], &meant[..meant.len() - 1]);
        same_end += 1;
    }
    match (word, meant) {
        ([a, b], [c, d]) => a == d && b == c && a.is_ascii_alphabetic() && longer >= 3,
        ([letter], []) | ([], [letter]) if letter.is_ascii_alphabetic() => {
            if is_first {
                same_start > 0 && same_end > 0 && shorter >= 4
            } else {
                longer >= 4
            }
        }
        ([a], [b]) => {
            !is_first && a.is_ascii_alphabetic() && b.is_ascii_alphabetic() && longer >= 5
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_are_caught() {
        for typed in [
            "MYLIB_ENABLE_MARKERS",
            "MYLIB_ENABLED_MARKER",
            "MYLIB_ENABLE_MAKER",
            "MYLIB_ENABEL_MARKER",
            "MYLIB_ENABLE_MARKAR",
            "MYLBI_ENABLE_MARKER",
            "MYLB_ENABLE_MARKER",
            "MY_LIB_ENABLE_MARKER",
            "MYLIB_ENABLEMARKER",
            "mylib_enable_marker",
            "MYLIB-ENABLE-MARKER",
        ] {
            assert!(is_near_miss(typed, "MYLIB_ENABLE_MARKER"), "{typed}");
        }
    }

    #[test]
    fn other_peoples_variables_are_left_alone() {
        for (typed, declared) in [
            ("OTHERLIB_ENABLE_MARKER", "MYLIB_ENABLE_MARKER"),
            ("MYLIB2_ENABLE_MARKER", "MYLIB_ENABLE_MARKER"),
            ("MYLIBX_ENABLE_MARKER", "MYLIB_ENABLE_MARKER"),
            ("LIBB_ENABLE_MARKER", "LIBA_ENABLE_MARKER"),
            ("MYLIB_DISABLE_MARKER", "MYLIB_ENABLE_MARKER"),
            ("MYLIB_ENABLE_MARKER_X", "MYLIB_ENABLE_MARKER"),
            ("_MYLIB_ENABLE_MARKER", "MYLIB_ENABLE_MARKER"),
            ("MYLIB_HOME", "MYLIB_ENABLE_MARKER"),
            ("MYLIB_MAX_SIZE", "MYLIB_MIN_SIZE"),
            ("MYLIB_DUMP_ID", "MYLIB_DUMP_IR"),
            ("MYLIB_LEVEL2", "MYLIB_LEVEL1"),
            ("MYLIB_HOST", "MYLIB_COST"),
            ("ZEL_DEBUG", "ZE_DEBUG"),
            ("PATH", "PATHS"),
        ] {
            assert!(!is_near_miss(typed, declared), "{typed}");
        }
    }

    /// `strsim` is the independent judge of "one slip".
    #[test]
    fn a_near_miss_is_never_more_than_one_slip_away() {
        let mut random = fastrand::Rng::with_seed(12);
        let mut caught = 0;
        for _ in 0..20_000 {
            let mut name = || -> String {
                (0..random.usize(4..9))
                    .map(|_| random.choice(['A', 'B', 'B', '_', 'é']).unwrap())
                    .collect()
            };
            let (typed, declared) = (name(), name());
            if is_near_miss(&typed, &declared) {
                let [typed, declared] = [typed, declared].map(|name| name.replace('_', ""));
                assert!(strsim::osa_distance(&typed, &declared) <= 1, "{typed} {declared}");
                caught += 1;
            }
        }
        assert!(caught > 50, "{caught}");
    }
}
