//! Decides which tensor of one side is compared with which of the other.

use super::listing::{Entry, Listing, some_of};
use crate::Observer;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

pub(super) struct Pairs<'a> {
    /// In execution order, from the side that knows it best.
    pub(super) paired: Vec<(&'a Entry, &'a Entry)>,
    pub(super) unpaired: [Vec<&'a Entry>; 2],
}

/// The ways to spell a layer, the most exact first. Backends differ in types, and file names
/// cannot hold every character.
#[derive(Clone, Copy, PartialEq)]
enum Spelling {
    Id,
    Name,
    LooseId,
    LooseName,
}

const SPELLINGS: [Spelling; 4] =
    [Spelling::Id, Spelling::Name, Spelling::LooseId, Spelling::LooseName];

impl Spelling {
    fn is_loose(self) -> bool {
        matches!(self, Self::LooseId | Self::LooseName)
    }

    fn of(self, entry: &Entry) -> String {
        self.of_text(if matches!(self, Self::Id | Self::LooseId) { &entry.id } else { &entry.name })
    }

    fn of_text(self, text: &str) -> String {
        if !self.is_loose() {
            return text.to_owned();
        }
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '#');
        words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
    }
}

pub(super) fn pair<'a>(
    sides: &'a [Listing; 2],
    renames: &[[String; 2]],
    observer: &dyn Observer,
) -> Pairs<'a> {
    let entries = sides.each_ref().map(|side| side.entries.as_slice());
    let targets = targets(entries, renames, observer);
    let has_iterations = entries.iter().all(|side| side.iter().all(|it| it.iteration.is_some()));
    let mut partners = entries.map(|side| vec![None; side.len()]);
    // Mapped layers choose first, so that no layer with the same name takes their partner.
    for (is_mapped, spelling) in
        [true, false].into_iter().flat_map(|it| SPELLINGS.map(|way| (it, way)))
    {
        let mut groups = FxHashMap::<_, [Vec<usize>; 2]>::default();
        for side in 0..2 {
            for (place, entry) in entries[side].iter().enumerate() {
                let key = match (side, targets.get(place).and_then(Option::as_ref)) {
                    _ if partners[side][place].is_some() => continue,
                    (0, Some(target)) if is_mapped => spelling.of_text(target),
                    (0, target) if is_mapped || target.is_some() => continue,
                    _ => spelling.of(entry),
                };
                let iteration = entry.iteration.filter(|_| has_iterations);
                groups.entry((iteration, &entry.port, key)).or_default()[side].push(place);
            }
        }
        for mut group in groups.into_values() {
            // Several models may have one id, and pair in turn. Several ids would be a guess.
            let is_one_layer = |side: usize| {
                group[side]
                    .windows(2)
                    .all(|two| entries[side][two[0]].id == entries[side][two[1]].id)
            };
            // Where one runtime has fused a layer with others, its inputs are other tensors.
            let is_typed_input = |side: usize| {
                let first = group[side].first().map(|&place| &entries[side][place]);
                first.is_some_and(|it| it.is_input() && it.id != it.name)
            };
            let is_by_name = !is_mapped && matches!(spelling, Spelling::Name | Spelling::LooseName);
            if !(is_one_layer(0) && is_one_layer(1)) || (is_by_name && (0..2).all(is_typed_input)) {
                continue;
            }
            (0..2).for_each(|side| group[side].sort_by_key(|&place| entries[side][place].network));
            for (&a, &b) in group[0].iter().zip(&group[1]) {
                (partners[0][a], partners[1][b]) = (Some(b), Some(a));
            }
        }
    }
    let mut paired: Vec<_> =
        partners[0].iter().enumerate().filter_map(|(a, b)| Some((a, (*b)?))).collect();
    if sides[1].order < sides[0].order {
        paired.sort_by_key(|&(_, b)| b);
    }
    let unpaired = |side: usize| {
        let alone = entries[side].iter().zip(&partners[side]).filter(|(_, it)| it.is_none());
        alone.map(|(entry, _)| entry).collect()
    };
    Pairs {
        paired: paired.into_iter().map(|(a, b)| (&entries[0][a], &entries[1][b])).collect(),
        unpaired: [unpaired(0), unpaired(1)],
    }
}

/// The name on side B that the map gives to each entry of side A.
fn targets(
    entries: [&[Entry]; 2],
    renames: &[[String; 2]],
    observer: &dyn Observer,
) -> Vec<Option<String>> {
    if renames.is_empty() {
        return Vec::new();
    }
    let known = entries.map(|side| {
        side.iter().flat_map(|entry| SPELLINGS.map(|way| way.of(entry))).collect::<FxHashSet<_>>()
    });
    // As it is written if a layer has that very name, or else as a file's name would have it.
    let key = |side: usize, name: &str| {
        [name.to_owned(), Spelling::LooseId.of_text(name)]
            .into_iter()
            .find(|it| known[side].contains(it))
    };
    let (mut map, mut unknown) = (FxHashMap::default(), BTreeSet::new());
    for [left, right] in renames {
        // One file serves `diff A B` and `diff B A`.
        let fits =
            |(from, to): (&str, &str)| Some((key(0, from)?, key(1, to).map(|_| to.to_owned())?));
        match fits((left, right)).or_else(|| fits((right, left))) {
            Some((from, to)) => drop(map.insert(from, to)),
            None => drop(unknown.insert(format!("`{left} = {right}`"))),
        }
    }
    if !unknown.is_empty() {
        let lines = some_of(unknown.into_iter(), 3);
        observer.warn(&format!("these lines of the map do not name a layer on each side: {lines}"));
    }
    let target = |entry: &Entry| {
        SPELLINGS.iter().map(|way| way.of(entry)).find_map(|name| {
            // A line without a call's number stands for every call.
            let of_every_call = || {
                let (layer, call) = name.rsplit_once('#')?;
                Some(format!("{}#{call}", map.get(layer)?))
            };
            map.get(&name).cloned().or_else(of_every_call)
        })
    };
    entries[0].iter().map(target).collect()
}
