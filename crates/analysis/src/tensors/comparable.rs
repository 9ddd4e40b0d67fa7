//! What both sides have dumped.

use super::listing::{Entry, Listing, some_of};
use crate::Observer;
use anyhow::{Result, bail};
use std::collections::BTreeSet;
use std::path::Path;

/// Leaves out the iterations, and the side of the layers, that only one listing has.
/// Returns how many inputs or outputs that left out.
pub(super) fn keep_comparable(
    sides: &mut [Listing; 2],
    paths: [&Path; 2],
    wanted: Option<u64>,
    observer: &dyn Observer,
) -> Result<usize> {
    let iterations = sides.each_ref().map(Listing::iterations);
    let mut lasts = sides.each_ref().map(|listing| listing.last().cloned());
    let describe = |side: usize| {
        let numbers = some_of(iterations[side].iter().map(u64::to_string), 10);
        format!("{} has iterations {numbers}", paths[side].display())
    };
    for (side, listing) in sides.iter_mut().enumerate() {
        let (own, other) = (&iterations[side], &iterations[1 - side]);
        if own.is_empty() {
            continue;
        }
        let only = wanted.or(own.first().copied().filter(|_| other.is_empty()));
        let is_kept = |number| only.map_or_else(|| other.contains(&number), |only| only == number);
        listing.entries.retain(|entry| entry.iteration.is_none_or(is_kept));
        if only.is_some() {
            lasts[side] = listing.last().cloned();
        }
        match wanted {
            _ if !listing.entries.is_empty() => {}
            Some(number) => bail!("there is no iteration {number}: {}", describe(side)),
            None => bail!("no iteration is in both: {}, and {}", describe(0), describe(1)),
        }
    }
    if wanted.is_none()
        && iterations[0] != iterations[1]
        && !iterations.iter().any(BTreeSet::is_empty)
    {
        observer.warn(&format!(
            "only the iterations that both have are compared: {}, and {}",
            describe(0),
            describe(1)
        ));
    }
    let count = |sides: &[Listing; 2]| sides[0].entries.len() + sides[1].entries.len();
    let before = count(sides);
    for is_input in [true, false] {
        let is_of_kind = |entry: &Entry| entry.is_input() == is_input;
        let lacks_them = |listing: &Listing| !listing.entries.iter().any(is_of_kind);
        let has_others = |listing: &Listing| !listing.entries.iter().all(is_of_kind);
        if sides.iter().any(lacks_them) && sides.iter().all(has_others) {
            sides.iter_mut().for_each(|listing| listing.entries.retain(|entry| !is_of_kind(entry)));
        }
    }
    for (listing, last) in sides.iter_mut().zip(lasts) {
        let is_kept = |last: &Entry| {
            let is_same = |entry: &Entry| entry.file == last.file && entry.port == last.port;
            listing.entries.iter().any(is_same)
        };
        listing.last_left_out = last.filter(|last| !is_kept(last));
    }
    Ok(before - count(sides))
}
