//! `DEBUGCAPS_L0_FILTER`.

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
    let pattern = pattern.strip_prefix('-').unwrap_or(pattern).to_ascii_lowercase();
    let name = name.to_ascii_lowercase();
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inside = name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    inside
        .and_then(|inside| {
            middle.split('*').try_fold(inside, |rest, part| Some(rest.split_once(part)?.1))
        })
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_text() {
        fn by_definition(pattern: &[u8], name: &[u8]) -> bool {
            match pattern.split_first() {
                None => name.is_empty(),
                Some((b'*', rest)) => (0..=name.len()).any(|at| by_definition(rest, &name[at..])),
                Some((byte, rest)) => name.first() == Some(byte) && by_definition(rest, &name[1..]),
            }
        }
        let mut random = fastrand::Rng::with_seed(8);
        let mut text = |letters: &[char]| -> String {
            (0..random.usize(..7)).map(|_| *random.choice(letters).unwrap()).collect()
        };
        for _ in 0..20_000 {
            let (pattern, name) = (text(&['a', 'b', '*']), text(&['a', 'b']));
            let expected = by_definition(pattern.as_bytes(), name.as_bytes());
            assert_eq!(matches(&pattern.to_uppercase(), &name), expected, "{pattern} {name}");
        }
    }

    #[test]
    fn the_last_match_decides() {
        let selected = |patterns: &[&str]| {
            let patterns: Vec<_> = patterns.iter().map(ToString::to_string).collect();
            ["zeInit", "zeMemFree", "zeMemAllocHost"].map(|name| selects(&patterns, name))
        };
        assert_eq!(selected(&[]), [true, true, true]);
        assert_eq!(selected(&["zeMem*", "-*Free"]), [false, false, true]);
        assert_eq!(selected(&["-zeMem*", "*Free"]), [true, true, false]);
    }
}
