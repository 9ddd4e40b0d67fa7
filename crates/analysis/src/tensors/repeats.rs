//! Finds the pairs that rest only on a count of calls, or on a port's number, where that is no evidence.

use super::calls;
use super::dtype::Precision;
use super::listing::{Entry, Inference};
use super::verdicts::Measured;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// Inputs this far apart may be two different tensors.
const APART: f64 = 0.1;
/// No layer is expected to shrink the error of the same input by this much.
const SHRUNK: f64 = 20.0;

/// One side's entries, and the place of each one's partner on the other.
pub(super) struct Side<'a> {
    pub(super) entries: &'a [Entry],
    pub(super) partners: Vec<Option<usize>>,
    /// The places of those that the user's map has paired.
    pub(super) mapped: FxHashSet<usize>,
}

/// All the calls of one layer in one inference.
type Layer<'a> = (Inference, &'a str);

/// Where an inference has outputs with no partner.
#[derive(Clone, Copy, Default)]
struct Unpaired {
    at_the_end: bool,
    before_a_pair: bool,
}

struct Survey<'a> {
    places: FxHashMap<Layer<'a>, Vec<usize>>,
    calls: FxHashMap<Layer<'a>, u64>,
    unpaired: FxHashMap<Inference, Unpaired>,
}

fn layer_of(entry: &Entry) -> Layer<'_> {
    (entry.inference(), entry.call().0)
}

impl<'a> Survey<'a> {
    fn of(side: &Side<'a>) -> Self {
        let mut places = FxHashMap::<_, Vec<_>>::default();
        let mut calls = FxHashMap::default();
        let mut unpaired = FxHashMap::<_, Unpaired>::default();
        let has_outputs = side.entries.iter().any(|entry| !entry.is_input());
        for (place, entry) in side.entries.iter().enumerate() {
            if !side.mapped.contains(&place) {
                places.entry(layer_of(entry)).or_default().push(place);
            }
            let count = calls.entry(layer_of(entry)).or_default();
            *count = entry.call().1.max(*count);
            let unpaired = unpaired.entry(entry.inference()).or_default();
            if !entry.is_input() || !has_outputs {
                let is_paired = side.partners[place].is_some();
                unpaired.before_a_pair |= is_paired && unpaired.at_the_end;
                unpaired.at_the_end = !is_paired;
            }
        }
        Self { places, calls, unpaired }
    }
}

/// Pairs by their values the calls whose numbers prove nothing. Returns the layers of which some
/// call found no partner that way, each with its numbers of calls.
pub(super) fn pair_again(sides: &mut [Side; 2], given: Option<Precision>) -> BTreeSet<String> {
    let surveys = sides.each_ref().map(Survey::of);
    let mut unsettled = BTreeSet::new();
    for layers in doubtful(sides, &surveys) {
        let places = [0, 1].map(|side| &surveys[side].places[&layers[side]]);
        for side in 0..2 {
            for &place in places[side] {
                if let Some(partner) = sides[side].partners[place].take() {
                    sides[1 - side].partners[partner] = None;
                }
            }
        }
        let placed = |side: usize| {
            let entries = sides[side].entries;
            places[side].iter().map(|&place| (place, &entries[place])).collect()
        };
        let pairs = calls::pair([0, 1].map(placed), given);
        if pairs.len() < places[0].len().max(places[1].len()) {
            let [in_a, in_b] = [0, 1].map(|side| surveys[side].calls[&layers[side]]);
            unsettled.insert(format!("`{}` ({in_a} in A, {in_b} in B)", layers[0].1));
        }
        for [a, b] in pairs {
            sides[0].partners[a] = Some(b);
            sides[1].partners[b] = Some(a);
        }
    }
    unsettled
}

fn doubtful<'a>(sides: &[Side<'a>; 2], surveys: &[Survey<'a>; 2]) -> BTreeSet<[Layer<'a>; 2]> {
    let mut doubtful = BTreeSet::new();
    for (place, a) in sides[0].entries.iter().enumerate() {
        let Some(partner) = sides[0].partners[place] else { continue };
        let layers = [a, &sides[1].entries[partner]].map(layer_of);
        let [of_a, of_b] = [0, 1].map(|side| surveys[side].unpaired[&layers[side].0]);
        // A run that stopped early has made the same calls up to there.
        let have_parted =
            of_a.before_a_pair || of_b.before_a_pair || (of_a.at_the_end && of_b.at_the_end);
        let counts_differ = surveys[0].calls[&layers[0]] != surveys[1].calls[&layers[1]];
        // Layers with no name may be as many by chance, and their inputs can tell.
        let may_be_chance = a.is_unnamed() && a.is_input();
        if have_parted && (counts_differ || may_be_chance) && !sides[0].mapped.contains(&place) {
            doubtful.insert(layers);
        }
    }
    doubtful
}

/// Takes out the inputs that are far apart although their layer's outputs are not. An optimiser has
/// swapped them, or folded a transpose or a factor into the layer, and they are not the same tensor.
pub(super) fn take_other_inputs<'a>(pairs: &mut Vec<Measured<'a>>) -> Vec<[&'a Entry; 2]> {
    let call_of = |entry: &'a Entry| (entry.inference(), entry.id.as_str());
    let mut of_outputs = FxHashMap::<_, f64>::default();
    for row in pairs.iter().map(|pair| &pair.row).filter(|row| !row.a.is_input()) {
        let most = of_outputs.entry(call_of(row.a)).or_default();
        *most = most.max(row.difference.relative_error);
    }
    let is_another = |pair: &mut Measured<'a>| {
        let difference = &pair.row.difference;
        let has_a_bad_value = difference.elements > 0 && difference.max_error.is_infinite();
        let error = difference.relative_error.min(1.0);
        let is_not_passed_on = |of_output: &f64| of_output * SHRUNK < error;
        pair.row.a.is_input()
            && error > APART
            && !has_a_bad_value
            && of_outputs.get(&call_of(pair.row.a)).is_some_and(is_not_passed_on)
    };
    pairs.extract_if(.., is_another).map(|pair| pair.pair.entries).collect()
}
