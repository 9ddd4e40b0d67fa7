//! Shows content on a terminal or a page.

pub(crate) mod csv;
pub(crate) mod html;
pub(crate) mod markdown;
pub(crate) mod plot;
pub(crate) mod terminal;

pub(crate) use debugcaps_analysis::content::{Block, Cell, Section, Table, Tone, printable};

/// A line's part in a unified diff.
#[derive(Clone, Copy)]
enum Change {
    Added,
    Removed,
    Unchanged,
}

/// The lines of a [`Block::Lines`], each made printable.
fn lines(text: &str) -> impl Iterator<Item = (Change, String)> {
    let is_diff = text.lines().any(|line| line.starts_with("@@"));
    text.lines().map(move |line| {
        let change = match line.bytes().next() {
            Some(b'+') if is_diff => Change::Added,
            Some(b'-') if is_diff => Change::Removed,
            _ => Change::Unchanged,
        };
        (change, printable(&line.replace('\t', "    ")).into_owned())
    })
}
