//! Pairs work that has another name in another run, as a generated kernel has after each change.
//!
//! Only names that one run has and the other lacks are looked at. They are grouped by what they
//! must share, the best evidence first, and a group that is as large on both sides pairs in order.

use super::names::{Key, Named};
use super::run::Run;
use crate::sorting::Arrange;
use debugcaps_trace::model::Kind;
use regex::{Captures, Regex};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// A name that the other run lacks.
struct Lone<'a> {
    key: &'a Key,
    named: &'a Named,
    /// The last name before it that both runs have.
    after: Option<&'a str>,
    /// In a step if it recurs, and else in all.
    calls: u64,
}

#[derive(Clone, Copy)]
enum Evidence {
    NameWithoutHash,
    Op,
    Place,
}

impl Evidence {
    fn of(self, lone: &Lone) -> Option<String> {
        let calls = lone.calls;
        match self {
            Self::NameWithoutHash => Some(without_hashes(&lone.key.name)),
            Self::Op => Some(format!("{calls} {}", without_hashes(lone.named.traits.op.as_ref()?))),
            Self::Place => Some(format!("{calls} {}", lone.after.unwrap_or_default())),
        }
    }
}

/// Gives the work of each run the names that it has in the last. Returns what those were in the first.
pub(super) fn align(runs: &mut [Run]) -> BTreeMap<Key, String> {
    let Some((last, earlier)) = runs.split_last_mut() else { return BTreeMap::new() };
    let mut former = BTreeMap::new();
    for run in earlier {
        for [old, new] in pairs(run, last) {
            former.entry(new.clone()).or_insert_with(|| old.name.clone());
            let named = run.names.remove(&old);
            run.names.extend(named.map(|named| (new, named)));
        }
    }
    former
}

fn pairs(a: &Run, b: &Run) -> Vec<[Key; 2]> {
    let mut sides = [lone_names(a, b), lone_names(b, a)];
    let mut pairs = Vec::new();
    for evidence in [Evidence::NameWithoutHash, Evidence::Op, Evidence::Place] {
        let mut groups = BTreeMap::<_, [Vec<usize>; 2]>::new();
        for (side, names) in sides.iter().enumerate() {
            for (place, lone) in names.iter().enumerate() {
                let Some(lone) = lone else { continue };
                if let Some(shared) = evidence.of(lone) {
                    let group = groups.entry((lone.key.track, lone.key.is_op, shared));
                    group.or_default()[side].push(place);
                }
            }
        }
        for [of_a, of_b] in groups.into_values().filter(|[of_a, of_b]| of_a.len() == of_b.len()) {
            for (old, new) in of_a.into_iter().zip(of_b) {
                let both = sides[0][old].take().zip(sides[1][new].take());
                pairs.extend(both.map(|(old, new)| [old.key.clone(), new.key.clone()]));
            }
        }
    }
    pairs
}

/// In the order of their first slices. Each is taken out once it has a partner.
fn lone_names<'a>(run: &'a Run, other: &Run) -> Vec<Option<Lone<'a>>> {
    let mut names: Vec<_> = run.names.iter().collect();
    names.arrange_by_key(|(_, named)| {
        named.traits.first.map(|first| (first.start, Reverse(first.end)))
    });
    let mut last_shared = BTreeMap::<(Kind, bool), &str>::new();
    let mut lone = Vec::new();
    for (key, named) in names {
        if other.names.contains_key(key) {
            last_shared.insert((key.track, key.is_op), &key.name);
            continue;
        }
        let calls = match named.traits.recurs {
            true => named.steady.figures.count as f64 / run.pace.steady_count,
            false => named.all.figures.count as f64 / run.pace.ranks,
        };
        let after = last_shared.get(&(key.track, key.is_op)).copied();
        lone.push(Some(Lone { key, named, after, calls: calls.round() as u64 }));
    }
    lone
}

/// A hash is a long word in which letters and digits take turns, as they do not in `sm90` or `128x64x32`.
fn without_hashes(name: &str) -> String {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("[0-9A-Za-z]{8,}").expect("a valid pattern"));
    let blanked = |found: &Captures| {
        let word = &found[0];
        let runs = word.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        let is_hexadecimal = word.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_a_shape = word.bytes().all(|byte| byte.is_ascii_digit() || byte == b'x');
        if is_hexadecimal || (runs.count() >= 5 && !is_a_shape) {
            "…".into()
        } else {
            word.to_owned()
        }
    };
    WORD.replace_all(name, blanked).into()
}
