//! Decides which tensor of one side is compared with which of the other.

use super::dtype::Precision;
use super::listing::{Entry, Listing, some_of};
use super::repeats::{self, Side};
use crate::Observer;
use crate::sorting::Arrange;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

#[derive(Default)]
pub(super) struct Pairs<'a> {
    /// In execution order, from the side that knows it best.
    pub(super) paired: Vec<[&'a Entry; 2]>,
    pub(super) unpaired: [Vec<&'a Entry>; 2],
    /// The repeated layers with a call that could not be told from the others.
    pub(super) unsettled: BTreeSet<String>,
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

/// Which entries a round looks at. A declared output often has the name of the layer that gave it,
/// so the two are kept apart until each has had its chance.
#[derive(Clone, Copy)]
enum Among {
    DeclaredOutputs,
    Layers,
    All,
}

/// One attempt to pair what is left.
#[derive(Clone, Copy)]
struct Round {
    /// Whether it is for the entries that the map names, or for the rest.
    is_mapped: bool,
    among: Among,
    spelling: Spelling,
}

impl Round {
    /// Mapped layers choose first, so that no layer with the same name takes their partner.
    fn all() -> impl Iterator<Item = Self> {
        let kinds = [Among::DeclaredOutputs, Among::Layers, Among::All];
        let of_kind =
            |is_mapped, among| SPELLINGS.map(|spelling| Self { is_mapped, among, spelling });
        [true, false]
            .into_iter()
            .flat_map(move |is_mapped| kinds.map(|among| of_kind(is_mapped, among)))
            .flatten()
    }

    fn looks_at(self, entry: &Entry) -> bool {
        match self.among {
            Among::DeclaredOutputs => entry.is_declared_output(),
            Among::Layers => !entry.is_declared_output(),
            Among::All => true,
        }
    }
}

/// An entry that looks for a partner.
struct Seeker<'a> {
    entry: &'a Entry,
    /// The name that the map gives it on the other side. Only those of side A have one.
    target: Option<String>,
    /// The partner's place on the other side.
    partner: Option<usize>,
}

/// What partners must share.
#[derive(PartialEq, Eq, Hash)]
struct Key<'a> {
    iteration: Option<u64>,
    port: &'a str,
    name: String,
}

/// The places on each side of the entries that have one key.
type Group = [Vec<usize>; 2];

struct Matching<'a> {
    sides: [Vec<Seeker<'a>>; 2],
    has_iterations: bool,
}

pub(super) fn pair<'a>(
    listings: &'a [Listing; 2],
    renames: &[[String; 2]],
    given: Option<Precision>,
    observer: &dyn Observer,
) -> Pairs<'a> {
    let entries = listings.each_ref().map(|listing| listing.entries.as_slice());
    let seeker = |entry| Seeker { entry, target: None, partner: None };
    let mut matching = Matching {
        sides: entries.map(|side| side.iter().map(seeker).collect()),
        has_iterations: entries.into_iter().flatten().all(|entry| entry.iteration.is_some()),
    };
    for (seeker, target) in matching.sides[0].iter_mut().zip(targets(entries, renames, observer)) {
        seeker.target = target;
    }
    for round in Round::all().filter(|round| !round.is_mapped || !renames.is_empty()) {
        for group in matching.groups(round) {
            if matching.is_certain(&group, round) {
                matching.pair_in_turn(group);
            }
        }
    }
    let mut sides = matching.into_sides(entries);
    let unsettled = repeats::pair_again(&mut sides, given);
    let leading = usize::from(listings[1].order < listings[0].order);
    Pairs { paired: paired(&sides, leading), unpaired: sides.each_ref().map(unpaired), unsettled }
}

/// In the order of the side `leading`.
fn paired<'a>(sides: &[Side<'a>; 2], leading: usize) -> Vec<[&'a Entry; 2]> {
    let pair = |(entry, partner): (&'a Entry, &Option<usize>)| {
        let mut pair = [entry; 2];
        pair[1 - leading] = &sides[1 - leading].entries[(*partner)?];
        Some(pair)
    };
    sides[leading].entries.iter().zip(&sides[leading].partners).filter_map(pair).collect()
}

fn unpaired<'a>(side: &Side<'a>) -> Vec<&'a Entry> {
    let alone = side.entries.iter().zip(&side.partners).filter(|(_, partner)| partner.is_none());
    alone.map(|(entry, _)| entry).collect()
}

impl<'a> Matching<'a> {
    fn groups(&self, round: Round) -> Vec<Group> {
        let mut groups = FxHashMap::<Key, Group>::default();
        for (side, seekers) in self.sides.iter().enumerate() {
            for (place, seeker) in seekers.iter().enumerate() {
                if let Some(key) = self.key(side, seeker, round) {
                    groups.entry(key).or_default()[side].push(place);
                }
            }
        }
        groups.into_values().collect()
    }

    /// Nothing for one that has no part in this round.
    fn key(&self, side: usize, seeker: &Seeker<'a>, round: Round) -> Option<Key<'a>> {
        let Seeker { entry, target, partner } = seeker;
        let is_its_round = side == 1 || target.is_some() == round.is_mapped;
        let is_by_name = matches!(round.spelling, Spelling::Name | Spelling::LooseName);
        let has_a_key = !is_by_name || target.is_some() || !entry.is_unnamed();
        (partner.is_none() && is_its_round && has_a_key && round.looks_at(entry)).then(|| Key {
            iteration: entry.iteration.filter(|_| self.has_iterations),
            port: &entry.port,
            name: match target {
                Some(target) => round.spelling.of_text(target),
                None => round.spelling.of(entry),
            },
        })
    }

    fn is_certain(&self, group: &Group, round: Round) -> bool {
        let entries =
            |side: usize| group[side].iter().map(move |&place| self.sides[side][place].entry);
        // Several models may have one id, and pair in turn. Several ids would be a guess.
        let is_one_layer =
            |side| entries(side).zip(entries(side).skip(1)).all(|(a, b)| a.id == b.id);
        // Where one runtime has fused a layer with others, its inputs are other tensors.
        let is_typed_input =
            |side| entries(side).any(|entry| entry.is_input() && entry.id != entry.name);
        let is_by_name =
            !round.is_mapped && matches!(round.spelling, Spelling::Name | Spelling::LooseName);
        (0..2).all(is_one_layer) && !(is_by_name && (0..2).all(is_typed_input))
    }

    fn pair_in_turn(&mut self, mut group: Group) {
        for (places, seekers) in group.iter_mut().zip(&self.sides) {
            places.arrange_by_key(|&place| seekers[place].entry.network);
        }
        for (&a, &b) in group[0].iter().zip(&group[1]) {
            self.sides[0][a].partner = Some(b);
            self.sides[1][b].partner = Some(a);
        }
    }

    fn into_sides(self, entries: [&'a [Entry]; 2]) -> [Side<'a>; 2] {
        let mapped = self.sides[0].iter().enumerate().filter(|(_, seeker)| seeker.target.is_some());
        let mapped = Vec::from_iter(mapped.filter_map(|(a, seeker)| Some([a, seeker.partner?])));
        [0, 1].map(|side| Side {
            entries: entries[side],
            partners: self.sides[side].iter().map(|seeker| seeker.partner).collect(),
            mapped: mapped.iter().map(|places| places[side]).collect(),
        })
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
            .find(|name| known[side].contains(name))
    };
    let mut map = FxHashMap::default();
    let mut unknown = BTreeSet::new();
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
