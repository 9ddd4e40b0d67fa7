//! `DUMP_LAYER_NAMES`: which layers are dumped.
//!
//! The value is a list of words, each a name or a regular expression. But an id may hold spaces,
//! commas and brackets, and must work as it is pasted. So an id that stands whole in the value
//! claims the words that it covers, and they no longer mean anything by themselves.

use crate::blame::Call;
use debugcaps_core::backend::{nearest, printable};
use regex_lite::{Regex, RegexBuilder};
use rustc_hash::FxHashSet;
use std::ops::Range;

/// Enough for a model, and a bound on a runtime that makes up new names for ever.
const MAX_NAMES_KEPT: usize = 20_000;
/// Each search for the nearest names reads them all, and a pasted list may have thousands of words.
const MAX_COMPLAINTS: usize = 10;

pub(super) struct Filter {
    text: String,
    lower_case: String,
    words: Vec<Word>,
    /// The ids that have run, for suggestions.
    seen: FxHashSet<String>,
}

struct Word {
    place: Range<usize>,
    pattern: Option<Regex>,
    /// Where the longest id that covers it stands.
    claim: Option<Range<usize>>,
    has_matched: bool,
    is_reported: bool,
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || matches!(character, ',' | '"' | '\'')
}

fn is_digit(character: char) -> bool {
    character.is_ascii_digit()
}

impl Filter {
    pub(super) fn new(text: &str) -> Self {
        let mut words = Vec::new();
        let mut start = 0;
        for (at, character) in text.char_indices().chain([(text.len(), ' ')]) {
            match character {
                // The comma of `\d{1,2}`.
                ',' if text[..at].trim_end_matches(is_digit).ends_with('{')
                    && text[at + 1..].trim_start_matches(is_digit).starts_with('}') => {}
                _ if is_separator(character) => {
                    if at > start {
                        let (place, pattern) = (start..at, pattern(&text[start..at]));
                        words.push(Word {
                            place,
                            pattern,
                            claim: None,
                            has_matched: false,
                            is_reported: false,
                        });
                    }
                    start = at + character.len_utf8();
                }
                _ => {}
            }
        }
        let lower_case = text.to_ascii_lowercase();
        Self { text: text.into(), lower_case, words, seen: FxHashSet::default() }
    }

    /// Lets the ids of a declared graph claim their words before any layer runs.
    pub(super) fn expect(&mut self, listed: &str) {
        for id in listed.lines() {
            self.claim(id);
        }
    }

    pub(super) fn selects(&mut self, call: &Call) -> bool {
        if self.words.is_empty() {
            return true;
        }
        // Without a number, an id or a name stands for every call.
        let every_call = format!("{}:{}", call.kind, call.name);
        let numbered = [&every_call, &call.name].map(|text| format!("{text}#{}", call.number));
        let spellings =
            [&every_call, &call.name, &numbered[0], &numbered[1]].map(|it| printable(it));
        let mut is_selected = false;
        for spelling in &spellings {
            for place in self.claim(spelling) {
                for word in self.words.iter_mut().filter(|word| word.claim.as_ref() == Some(&place))
                {
                    (word.has_matched, is_selected) = (true, true);
                }
            }
        }
        // A pattern that ends in `.*1` must not match every `#1`.
        let (plain, numbered) = spellings.split_at(2);
        for word in self.words.iter_mut().filter(|word| word.claim.is_none()) {
            let texts = if self.text[word.place.clone()].contains('#') { numbered } else { plain };
            if word.pattern.as_ref().is_some_and(|it| texts.iter().any(|text| it.is_match(text))) {
                (word.has_matched, is_selected) = (true, true);
            }
        }
        if self.seen.len() < MAX_NAMES_KEPT {
            self.seen.insert(printable(&call.id).into_owned());
        }
        is_selected
    }

    /// Where `id` stands whole in the value. It takes the words there from any shorter id.
    fn claim(&mut self, id: &str) -> Vec<Range<usize>> {
        let (id, text) = (id.trim_matches(is_separator).to_ascii_lowercase(), &self.lower_case);
        let places = text.match_indices(&id).map(|(start, _)| start..start + id.len());
        let is_whole = |place: &Range<usize>| {
            let neighbours =
                [text[..place.start].chars().next_back(), text[place.end..].chars().next()];
            !place.is_empty() && neighbours.into_iter().flatten().all(is_separator)
        };
        let places: Vec<_> = places.filter(is_whole).collect();
        for place in &places {
            let overlaps =
                |word: &&mut Word| word.place.start < place.end && place.start < word.place.end;
            for word in self.words.iter_mut().filter(overlaps) {
                if word.claim.as_ref().is_none_or(|claim| claim.len() < place.len()) {
                    word.claim = Some(place.clone());
                }
            }
        }
        places
    }

    pub(super) fn has_matched(&self) -> bool {
        self.words.iter().any(|word| word.has_matched)
    }

    /// Sentences on the words that have matched nothing, and were not reported before.
    pub(super) fn complaints(&mut self) -> Vec<String> {
        if self.seen.is_empty() {
            return Vec::new();
        }
        let mut unmatched = Vec::new();
        for word in self.words.iter_mut().filter(|word| !word.has_matched && !word.is_reported) {
            word.is_reported = true;
            unmatched.push(&self.text[word.place.clone()]);
        }
        let complain = |&wanted: &&str| {
            let part = wanted.to_lowercase();
            let all = || self.seen.iter().map(String::as_str);
            let mut names = nearest(wanted, all().filter(|id| id.to_lowercase().contains(&part)));
            let advice = if names.is_empty() {
                names = nearest(wanted, all());
                String::new()
            } else {
                format!(" A pattern must match a whole name, as `.*{wanted}.*` does.")
            };
            format!(
                "`{wanted}` has matched no layer that ran.{advice} The nearest: {}",
                names.join(" ")
            )
        };
        let (first, rest) = unmatched.split_at(unmatched.len().min(MAX_COMPLAINTS));
        let rest = (!rest.is_empty()).then(|| format!("nor have these: {}", rest.join(" ")));
        first.iter().map(complain).chain(rest).collect()
    }
}

/// `word` as a regular expression for a whole id, or with a shell's `*`. `conv:*` is both.
fn pattern(word: &str) -> Option<Regex> {
    let whole = |pattern: &str| {
        RegexBuilder::new(&format!("^(?:{pattern})$")).case_insensitive(true).build().ok()
    };
    // A lone `*` is more likely part of a pasted name.
    if !word.contains('*') || !word.contains(char::is_alphanumeric) {
        return whole(word);
    }
    let glob = regex_lite::escape(word).replace(r"\*", ".*");
    whole(&format!("{glob}|{word}")).or_else(|| whole(&glob))
}

#[cfg(test)]
mod tests {
    use super::super::names::{Graph, Namer};
    use super::*;

    fn calls<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<Call> {
        let mut namer = Namer::default();
        let call = |name: &str| {
            let named = namer.next("Conv", name);
            let (id, number) = (named.id, named.identity.call);
            Call {
                id: id.into(),
                kind: "Conv".into(),
                name: name.into(),
                number,
                order: 0,
                depth: 0,
            }
        };
        names.into_iter().map(call).collect()
    }

    #[test]
    fn words_are_ids_names_or_patterns() {
        let calls = calls(["c1", "c12", "act", "act", "a.b", "a_b"]);
        for (text, expected) in [
            ("c1", "conv:c1"),
            ("CONV:C1, c12", "conv:c1 conv:c12"),
            (r"c\d{1,2}", "conv:c1 conv:c12"),
            (".*1", "conv:c1"),
            ("*12", "conv:c12"),
            ("c1*", "conv:c1 conv:c12"),
            ("conv:a*", "conv:act conv:act#2 conv:a.b conv:a_b"),
            (r"c\d*", "conv:c1 conv:c12"),
            ("act", "conv:act conv:act#2"),
            ("conv:act#2", "conv:act#2"),
            ("act#1\n\"a.b\"", "conv:act conv:a.b"),
            ("c (", ""),
        ] {
            let mut filter = Filter::new(text);
            let ids: Vec<_> =
                calls.iter().filter(|it| filter.selects(it)).map(|it| &*it.id).collect();
            assert_eq!(ids.join(" "), expected, "{text}");
            assert_eq!(
                filter.complaints().len(),
                if expected.is_empty() { 2 } else { 0 },
                "{text}"
            );
        }
    }

    #[test]
    fn only_the_first_unmatched_words_get_suggestions() {
        let mut filter = Filter::new("a b c d e f g h i j k l");
        assert!(!filter.selects(&calls(["z"])[0]));
        let complaints = filter.complaints();
        assert_eq!(complaints[9], "`j` has matched no layer that ran. The nearest: conv:z");
        assert_eq!(complaints[10..], ["nor have these: k l"]);
        assert_eq!(filter.complaints(), [""; 0]);
    }

    #[test]
    fn any_listed_ids_select_their_layers_and_no_other() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces =
            ["a", "b", " ", ",", "(", ")", "[", "*", ".", "\\", "/", ":", "é", "\n", "|", "'"];
        for _ in 0..300 {
            let name = |n| {
                let middle: String =
                    (0..random.usize(..5)).filter_map(|_| random.choice(pieces)).collect();
                format!("{middle}{n}")
            };
            let names: Vec<_> = (0..6).map(name).collect();
            let mut graph = Graph::default();
            names.iter().for_each(|name| graph.layer("Conv", name));
            let pasted: Vec<_> = graph.text.lines().step_by(2).collect();
            let text = pasted.join(random.choice([" ", ",", "\n"]).unwrap());
            let (mut declared, mut eager) = (Filter::new(&text), Filter::new(&text));
            declared.expect(&graph.text);
            for (place, call) in calls(names.iter().map(String::as_str)).iter().enumerate() {
                assert_eq!(declared.selects(call), place % 2 == 0, "{} in {text:?}", call.id);
                assert!(eager.selects(call) || place % 2 == 1, "{} in {text:?}", call.id);
            }
            assert_eq!([declared.complaints(), eager.complaints()].concat(), [""; 0], "{text:?}");
        }
    }
}
