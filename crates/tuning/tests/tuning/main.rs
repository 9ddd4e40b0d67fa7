//! Channels, checks, searches and rocMLIR's rules, as their users see them.

mod channels;
mod checks;
mod rocmlir;
mod search;

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
