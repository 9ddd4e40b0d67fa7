//! What people and libraries call things, under any profiler and in any format.

pub(crate) mod collectives;
pub(crate) mod counters;
pub(crate) mod host;
pub(crate) mod steps;

/// Whether `name` holds one of `words`, whatever its case and whatever stands between its letters.
/// The words are in small letters.
fn spells(name: &str, words: &[&str]) -> bool {
    let letters = name.chars().filter(char::is_ascii_alphabetic);
    let letters: String = letters.map(|letter| letter.to_ascii_lowercase()).collect();
    words.iter().any(|word| letters.contains(word))
}
