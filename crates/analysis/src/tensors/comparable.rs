//! What both sides have dumped.

use super::listing::{Listing, some_of};
use crate::Observer;
use anyhow::{Result, bail};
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
        match wanted {
            _ if !listing.entries.is_empty() => {}
            Some(number) => bail!("there is no iteration {number}: {}", describe(side)),
            None => bail!("no iteration is in both: {}, and {}", describe(0), describe(1)),
        }
    }
    if wanted.is_none()
        && iterations[0] != iterations[1]
        && !iterations.iter().any(|it| it.is_empty())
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
        let has = |listing: &Listing| listing.entries.iter().any(|it| it.is_input() == is_input);
        let has_others =
            |listing: &Listing| listing.entries.iter().any(|it| it.is_input() != is_input);
        if !sides.iter().all(has) && sides.iter().all(has_others) {
            sides.iter_mut().for_each(|it| it.entries.retain(|entry| entry.is_input() != is_input));
        }
    }
    Ok(before - count(sides))
}
