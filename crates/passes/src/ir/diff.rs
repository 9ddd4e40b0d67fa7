//! Diffs in which a line that was only renumbered is no change.
//!
//! One removed instruction renumbers all below it, so a plain diff shows the whole function. Here
//! lines are paired by their shapes. The pairs then tell which new name stands for which old one,
//! and a pair that breaks that correspondence is a change after all.

use super::lexer::Lexer;
use super::{Aliases, Ir};
use imara_diff::{Algorithm, Diff, InternedInput};
use rustc_hash::FxHashMap;
use std::fmt::Write;
use std::ops::Range;

const CONTEXT: usize = 3;

/// The change from one text to the other, under a label for each. Unchanged lines are shown as
/// they are in the second. It is empty if they are the same IR.
pub fn unified(texts: [&Ir; 2], labels: [&str; 2]) -> String {
    // Where one side spells its aliases out, their definitions would all seem new.
    let with_aliases = texts.iter().all(|ir| ir.aliases.is_some());
    let [before, after] = texts.map(|ir| Line::all(ir, with_aliases));
    let mut pairs = aligned([&before, &after].map(|lines| lines.iter().map(|line| line.shape)));
    let mut renaming = Renaming::default();
    // Results first, so that a use which comes before its definition is judged by that.
    for &[old, new] in pairs.iter().filter(|&&[old, _]| before[old].is_definition) {
        renaming.agrees(&before[old].names[..1], &after[new].names[..1]);
    }
    pairs.retain(|&[old, new]| renaming.agrees(&before[old].names, &after[new].names));
    let hunks = gaps(&pairs, [before.len(), after.len()]);
    if hunks.is_empty() {
        return String::new();
    }
    let [from, to] = labels.map(|label| label.replace(['\n', '\r'], " "));
    format!("--- {from}\n+++ {to}\n") + &print(&hunks, &before, &after)
}

/// About `most` lines of a unified diff, without its two labels. Removed and added lines each have
/// a share, so a long removal does not hide what took its place. It also says whether that is all.
pub fn excerpt(diff: &str, most: usize) -> (String, bool) {
    let lines: Vec<_> = diff.lines().skip(2).collect();
    if lines.len() <= most {
        return (lines.join("\n"), true);
    }
    let share = most / 3;
    let [mut removed, mut added, mut context] = [0; 3];
    let mut shown = Vec::new();
    for line in lines {
        let has_room_for_both = removed < share && added < share;
        let (count, has_room) = match line.bytes().next() {
            Some(b'-') => (&mut removed, true),
            Some(b'+') => (&mut added, true),
            _ => (&mut context, has_room_for_both),
        };
        if has_room && *count < share {
            *count += 1;
            shown.push(line);
        } else if shown.last() != Some(&"…") {
            shown.push("…");
        }
    }
    (shown.join("\n"), false)
}

/// The places at which two sequences have a longest run of equal items in common.
pub(crate) fn aligned([first, second]: [impl Iterator<Item = u64>; 2]) -> Vec<[usize; 2]> {
    let mut input = InternedInput::default();
    input.update_before(first);
    input.update_after(second);
    // Histogram takes quadratic time when a pass changes lines all through a large function.
    let diff = Diff::compute(Algorithm::Myers, &input);
    let kept_first = (0..input.before.len()).filter(|&at| !diff.is_removed(at as u32));
    let kept_second = (0..input.after.len()).filter(|&at| !diff.is_added(at as u32));
    kept_first.zip(kept_second).map(<[usize; 2]>::from).collect()
}

/// What lies between the `pairs` of two sequences of these `lengths`.
pub(crate) fn gaps(pairs: &[[usize; 2]], lengths: [usize; 2]) -> Vec<[Range<usize>; 2]> {
    let mut gaps = Vec::new();
    let mut next = [0, 0];
    for &[first, second] in pairs.iter().chain([&lengths]) {
        if [first, second] != next {
            gaps.push([next[0]..first, next[1]..second]);
        }
        next = [first + 1, second + 1];
    }
    gaps
}

/// A line that matters.
struct Line<'a> {
    text: &'a [u8],
    shape: u64,
    names: Vec<u64>,
    /// Whether it gives its first name a meaning.
    is_definition: bool,
}

impl<'a> Line<'a> {
    fn all(ir: &'a Ir, with_aliases: bool) -> Vec<Self> {
        let mut lexer = Lexer::new(ir.syntax, ir.aliases.as_deref());
        let aliases = if with_aliases { ir.used_aliases() } else { Vec::new() };
        let meanings = aliases.into_iter().filter_map(|text| Some((text, Aliases::split(text)?.1)));
        let line = |(text, compared): (&'a [u8], &[u8])| {
            let shape = lexer.read(compared)?;
            let names = lexer.names().to_vec();
            let first_word = text.trim_ascii().split(|&byte| byte == b' ').next()?;
            let is_named = matches!(first_word, [b'%' | b'^' | b'_', ..] | [.., b':']);
            Some(Line { text, shape, is_definition: is_named && !names.is_empty(), names })
        };
        meanings.chain(ir.lines().map(|text| (text, text))).filter_map(line).collect()
    }
}

/// Which new name stands for which old one.
#[derive(Default)]
struct Renaming {
    forwards: FxHashMap<u64, u64>,
    backwards: FxHashMap<u64, u64>,
}

impl Renaming {
    /// Whether the names correspond. Two that are both new to it correspond from now on.
    fn agrees(&mut self, old: &[u64], new: &[u64]) -> bool {
        old.iter().zip(new).all(|(&old, &new)| match self.forwards.get(&old) {
            Some(&known) => known == new,
            None if self.backwards.contains_key(&new) => false,
            None => {
                self.forwards.insert(old, new);
                self.backwards.insert(new, old);
                true
            }
        })
    }
}

fn print(hunks: &[[Range<usize>; 2]], before: &[Line], after: &[Line]) -> String {
    let mut out = String::new();
    let push = |out: &mut String, sign: char, lines: &[Line]| {
        for line in lines {
            let _ = writeln!(out, "{sign}{}", String::from_utf8_lossy(line.text));
        }
    };
    for group in hunks.chunk_by(|[above, _], [below, _]| below.start - above.end <= 2 * CONTEXT) {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let above = first[0].start.min(CONTEXT);
        let below = (before.len() - last[0].end).min(CONTEXT);
        let [old, new] = [0, 1].map(|side| {
            let lines = first[side].start - above..last[side].end + below;
            // Lines count from 1, and an empty span is named by the line before it.
            format!("{},{}", lines.start + usize::from(!lines.is_empty()), lines.len())
        });
        let _ = writeln!(out, "@@ -{old} +{new} @@");
        let mut shown = first[1].start - above;
        for [removed, added] in group {
            push(&mut out, ' ', &after[shown..added.start]);
            push(&mut out, '-', &before[removed.clone()]);
            push(&mut out, '+', &after[added.clone()]);
            shown = added.end;
        }
        push(&mut out, ' ', &after[shown..shown + below]);
    }
    out
}
