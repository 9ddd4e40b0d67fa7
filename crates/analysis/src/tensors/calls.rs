//! Tells which calls of a repeated layer are the same one, from their values.
//!
//! Where one side has fused some of the calls away, the second call of one is not the second of
//! the other. Two calls are the same if they give the same outputs, or read the same inputs.

use super::dtype::Precision;
use super::listing::Entry;
use super::scale::{MASKS_BELOW, each_sampled_block};
use super::sums::Sums;
use anyhow::Result;
use std::collections::BTreeMap;

/// Each call is held against all of the other side's, so only about this many values of a tensor are kept.
const KEPT: usize = 256;
/// Two tensors are the same within this many units of the coarser type's rounding, which a deep
/// model reaches. That is never under the default `rtol`, or over what tells one layer from the next.
const UNITS: f64 = 16.0;
const SAME: [f64; 2] = [1e-3, 0.05];

/// An entry, with its place on its side.
pub(super) type Placed<'a> = (usize, &'a Entry);

/// Some of a tensor's values.
struct Print {
    place: usize,
    elements: usize,
    values: Vec<f64>,
    unit: f64,
}

/// The tensors of one call, by port. One that cannot be read is left out.
#[derive(Default)]
struct Call<'a> {
    inputs: BTreeMap<&'a str, Print>,
    outputs: BTreeMap<&'a str, Print>,
    is_taken: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Evidence {
    Outputs,
    Inputs,
}

/// The places of the tensors that are the same, among those of one layer on each side.
pub(super) fn pair(entries: [Vec<Placed>; 2], given: Option<Precision>) -> Vec<[usize; 2]> {
    let mut sides = entries.map(|entries| calls(&entries, given));
    let mut places = Vec::new();
    // Several calls may read one input, so those that their outputs tell apart go first.
    for evidence in [Evidence::Outputs, Evidence::Inputs] {
        for [a, b] in matches(&sides, evidence) {
            sides[0][a].is_taken = true;
            sides[1][b].is_taken = true;
            let [a, b] = [&sides[0][a], &sides[1][b]];
            // A fused call may give the same output from other inputs.
            let inputs = shared(&a.inputs, &b.inputs).filter(|[a, b]| a.distance(b).is_some());
            let ports = inputs.chain(shared(&a.outputs, &b.outputs));
            places.extend(ports.map(|prints| prints.map(|print| print.place)));
        }
    }
    places
}

fn calls<'a>(entries: &[Placed<'a>], given: Option<Precision>) -> Vec<Call<'a>> {
    let mut calls = BTreeMap::<u64, Call>::new();
    for &(place, entry) in entries {
        let call = calls.entry(entry.call().1).or_default();
        let ports = if entry.is_input() { &mut call.inputs } else { &mut call.outputs };
        ports.extend(Print::of(place, entry, given).map(|print| (entry.port.as_str(), print)));
    }
    calls.into_values().collect()
}

fn shared<'a>(
    a: &'a BTreeMap<&str, Print>,
    b: &'a BTreeMap<&str, Print>,
) -> impl Iterator<Item = [&'a Print; 2]> {
    a.iter().filter_map(|(port, print)| Some([print, b.get(port)?]))
}

/// The calls that are nearer to each other than either is to any other.
fn matches([a, b]: &[Vec<Call>; 2], evidence: Evidence) -> Vec<[usize; 2]> {
    let row = |call: &Call| Vec::from_iter(b.iter().map(|other| call.distance(other, evidence)));
    let distances = Vec::from_iter(a.iter().map(row));
    let partner = |(own, row): (usize, &Vec<Option<f64>>)| {
        let other = nearest(row.iter().copied())?;
        (nearest(distances.iter().map(|row| row[other])) == Some(own)).then_some([own, other])
    };
    distances.iter().enumerate().filter_map(partner).collect()
}

/// Nothing if two are equally near.
fn nearest(distances: impl Iterator<Item = Option<f64>> + Clone) -> Option<usize> {
    let least = distances.clone().flatten().reduce(f64::min)?;
    let mut nearest = distances.enumerate().filter(|(_, distance)| *distance == Some(least));
    let (place, _) = nearest.next()?;
    nearest.next().is_none().then_some(place)
}

impl Call<'_> {
    /// That of the ports that are furthest apart. Nothing unless all are the same.
    fn distance(&self, other: &Self, evidence: Evidence) -> Option<f64> {
        let [own, others] = [self, other]
            .map(|call| if evidence == Evidence::Inputs { &call.inputs } else { &call.outputs });
        if self.is_taken || other.is_taken || own.is_empty() || !own.keys().eq(others.keys()) {
            return None;
        }
        shared(own, others).try_fold(0.0, |most, [a, b]| Some(a.distance(b)?.max(most)))
    }
}

impl Print {
    fn of(place: usize, entry: &Entry, given: Option<Precision>) -> Result<Self> {
        let mut tensor = entry.open()?;
        let mut values = Vec::new();
        each_sampled_block(&mut tensor, |_, block| {
            // Each type masks with a number of its own.
            let unmasked = |&value: &f64| match value.is_finite() && value > MASKS_BELOW {
                true => value,
                false => 0.0,
            };
            values.extend(block.iter().map(unmasked));
            Ok(values.len())
        })?;
        // An odd step meets every channel of the usual widths.
        let step = (values.len() / KEPT) | 1;
        let units = tensor.precision.into_iter().chain(given).map(Precision::unit);
        Ok(Self {
            place,
            elements: tensor.len(),
            values: values.iter().copied().step_by(step).collect(),
            unit: units.fold(0.0, f64::max),
        })
    }

    /// The relative error, if it is small enough for the two to be one tensor.
    fn distance(&self, other: &Self) -> Option<f64> {
        if self.elements != other.elements {
            return None;
        }
        let sums = Sums::of(&self.values, &other.values);
        let error = if sums.errors == 0.0 { 0.0 } else { sums.relative_error()? };
        (error <= (UNITS * self.unit.max(other.unit)).clamp(SAME[0], SAME[1])).then_some(error)
    }
}
