//! Whether the results of both sides were compared. Agreement on all else says nothing of them.

use super::difference::{Rule, measure};
use super::listing::{Entry, Listing, Order};
use super::pairing::Pairs;
use super::sums::Tolerance;
use anyhow::Result;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

/// How many tensors of an output's shape are searched, from the last back, for the one that it repeats.
const SEARCHED: usize = 32;

/// The declared outputs and last tensors of one side that have no partner.
pub(super) fn uncompared<'a>(
    sides: &'a [Listing; 2],
    side: usize,
    pairs: &Pairs<'a>,
) -> Vec<&'a Entry> {
    let own = &sides[side];
    let other = &sides[1 - side];
    let unpaired: FxHashSet<_> =
        pairs.unpaired[side].iter().map(|&entry| entry.address()).collect();

    // A reference knows an output only by the layer that gave it.
    let other_declares = other.entries.iter().any(Entry::is_declared_output);
    let is_covered = |output: &Entry| {
        let paired = pairs.paired.iter().rev().map(|pair| pair[side]);
        let alike = paired.filter(|entry| entry.is_like(output));
        !other_declares && alike.take(SEARCHED).any(|entry| agree(entry, output).unwrap_or(false))
    };
    let outputs = pairs.unpaired[side].iter().copied().filter(|entry| entry.is_declared_output());
    let mut found: Vec<_> = outputs.filter(|output| !is_covered(output)).collect();

    // An inference that declares its outputs may end with any layer.
    let declaring =
        pairs.paired.iter().filter(|pair| pair.iter().any(|entry| entry.is_declared_output()));
    let declaring: FxHashSet<_> = declaring.map(|pair| pair[side].inference()).collect();
    found.extend(possibly_last(own, other.order).into_iter().filter(|entry| {
        unpaired.contains(&entry.address())
            && !entry.is_declared_output()
            && !declaring.contains(&entry.inference())
    }));
    found.extend(&own.last_left_out);
    found
}

/// The last output of each rank, and where no side records an order, any other that may be the last.
fn possibly_last(listing: &Listing, other_order: Order) -> Vec<&Entry> {
    let Some(last) = listing.last() else { return Vec::new() };
    let written = |entry: &Entry| entry.file.metadata().and_then(|file| file.modified()).ok();
    let alike = listing.entries.iter().filter(|entry| entry.is_input() == last.is_input());
    match (listing.order, other_order) {
        (Order::Recorded, _) | (_, Order::Recorded) => {
            let of_ranks: BTreeMap<_, _> = alike.map(|entry| (entry.rank(), entry)).collect();
            of_ranks.into_values().collect()
        }
        (Order::ByFileTimes, _) => alike.filter(|entry| written(entry) == written(last)).collect(),
        (Order::Unknown, _) => alike.collect(),
    }
}

/// A host may take its outputs from an optimised run of the model, whose last bits differ.
fn agree(a: &Entry, b: &Entry) -> Result<bool> {
    let rule = Rule { tolerance: Tolerance::USUAL, is_given: false, masks_may_differ: false };
    Ok(!measure(&mut a.open()?, &mut b.open()?, rule)?.differs)
}
