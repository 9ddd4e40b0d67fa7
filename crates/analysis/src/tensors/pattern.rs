//! What kind of difference it is, where that is plain.

use super::bias::Bias;
use super::difference::Difference;
use super::dtype::{BLOCK, Precision};
use super::tensor::{Block, Tensor, advance};
use crate::units::counted;
use anyhow::Result;
use serde::Serialize;

/// How many of a tensor's first elements are looked at.
const LOOKED_AT: usize = 1 << 21;
/// A pattern must account for this share of the squared error.
const MOST: f64 = 0.9;
/// A smaller part of the squared error may be only the rounding of its sum.
const VISIBLE: f64 = 1e-4;

/// A kind of difference.
#[derive(Serialize)]
pub struct Pattern {
    /// `scale`, `offset`, `transpose`, `few_elements`, `channel`, `overflow`, `not_finite` or `zeros`.
    pub kind: &'static str,
    /// The same in a sentence, with its figures.
    pub text: String,
}

impl Pattern {
    pub(super) fn of(bias: Bias) -> Self {
        let (kind, text) = in_words(bias);
        Self { kind, text }
    }
}

fn in_words(bias: Bias) -> (&'static str, String) {
    match bias {
        Bias::Factor(factor) => {
            // The usual figures would show a factor near 1 as 1.
            let shown = match (factor - 1.0).abs() {
                excess if excess > 0.0 && excess < 0.01 => {
                    let decimals = (1.0 - excess.log10()).ceil() as usize;
                    format!("{factor:.decimals$}").trim_end_matches('0').to_owned()
                }
                _ => figures(factor),
            };
            ("scale", format!("It is a scale: B is A times {shown}."))
        }
        Bias::Offset(offset) => {
            ("offset", format!("It is an offset: B is A plus {}.", figures(offset)))
        }
    }
}

struct Pair<'a> {
    values: [Vec<f64>; 2],
    difference: &'a Difference,
    /// The sum of the squared errors.
    error: f64,
}

pub(super) fn find(
    [mut a, mut b]: [Tensor; 2],
    difference: &Difference,
) -> Result<Option<Pattern>> {
    if difference.max_error.is_infinite() {
        return Ok(not_finite(difference, [&a, &b]));
    }
    if a.dtype.is_complex() || b.dtype.is_complex() {
        return Ok(None);
    }
    let count = difference.elements.min(LOOKED_AT);
    let mut pair =
        Pair { values: [first(&mut a, count)?, first(&mut b, count)?], difference, error: 0.0 };
    pair.change(|a, b| if a.is_finite() && b.is_finite() { [a, b] } else { [0.0; 2] });
    let mut found = pair.first_of(&[Pair::transpose, Pair::zeros]);
    if found.is_none() {
        // The rounding of a massive value may be larger than a fault in all the rest.
        pair.change(|a, b| difference.spread.scale.damped(a, b));
        found = pair.first_of(&[Pair::scale, Pair::offset, Pair::channel, Pair::few_elements]);
    }
    Ok(found.map(|(kind, text)| Pattern { kind, text }))
}

fn first(tensor: &mut Tensor, count: usize) -> Result<Vec<f64>> {
    let (mut values, mut block) = (Vec::with_capacity(count), Block::default());
    while values.len() < count {
        let more = BLOCK.min(count - values.len());
        tensor.read(more, &mut block)?;
        values.extend(&block.real[..more]);
    }
    Ok(values)
}

fn not_finite(difference: &Difference, tensors: [&Tensor; 2]) -> Option<Pattern> {
    // Two finite values may be further apart than any number says.
    let worst =
        difference.worst.as_ref().filter(|worst| !worst.a.is_finite() || !worst.b.is_finite())?;
    let (values, side) = ([worst.a, worst.b], usize::from(!worst.b.is_finite()));
    let (name, other) = (["A", "B"][side], values[1 - side]);
    Some(match tensors[side].precision {
        Some(Precision { name: type_name, largest, .. })
            if other.is_finite() && other.abs() > largest =>
        {
            let text =
                format!("It is an overflow: {name} is {type_name}, which ends at {largest}.");
            Pattern { kind: "overflow", text }
        }
        _ if values[side].is_infinite() => Pattern {
            kind: "overflow",
            text: format!("{name} is infinite there, so a value inside the layer overflowed."),
        },
        _ => Pattern { kind: "not_finite", text: format!("{name} is NaN there.") },
    })
}

type Found = Option<(&'static str, String)>;

impl Pair<'_> {
    fn change(&mut self, changed: impl Fn(f64, f64) -> [f64; 2]) {
        let [a, b] = &mut self.values;
        for (a, b) in a.iter_mut().zip(b) {
            [*a, *b] = changed(*a, *b);
        }
        self.error = self.pairs().map(|(a, b)| (a - b).powi(2)).sum();
    }

    fn first_of(&self, tests: &[fn(&Self) -> Found]) -> Found {
        self.error.is_normal().then(|| tests.iter().find_map(|test| test(self)))?
    }

    fn pairs(&self) -> impl Iterator<Item = (f64, f64)> {
        self.values[0].iter().copied().zip(self.values[1].iter().copied())
    }

    /// Whether little error is left if B is taken to be `model` of A.
    fn fits(&self, model: impl Fn(f64) -> f64) -> bool {
        let left: f64 = self.pairs().map(|(a, b)| (model(a) - b).powi(2)).sum();
        self.values[0].len() > 2
            && self.difference.outside > 1
            && left <= (1.0 - MOST) / 2.0 * self.error
    }

    fn zeros(&self) -> Found {
        let side = self.values.iter().position(|side| side.iter().all(|value| *value == 0.0))?;
        Some(("zeros", format!("{} is all zeros.", ["A", "B"][side])))
    }

    fn scale(&self) -> Found {
        let squares: f64 = self.values[0].iter().map(|a| a * a).sum();
        let factor = self.pairs().map(|(a, b)| a * b).sum::<f64>() / squares;
        self.fits(|a| a * factor).then(|| in_words(Bias::Factor(factor)))
    }

    fn offset(&self) -> Found {
        let offset = self.pairs().map(|(a, b)| b - a).sum::<f64>() / self.values[0].len() as f64;
        self.fits(|a| a + offset).then(|| in_words(Bias::Offset(offset)))
    }

    /// Tries each swap of two axes, and each move of one, as from channels first to channels last.
    fn transpose(&self) -> Found {
        let shape = &self.difference.shape_a;
        (shape.len() <= 8 && self.values[0].len() == shape.iter().product::<usize>())
            .then_some(())?;
        let axes = (0..shape.len()).flat_map(|from| (0..shape.len()).map(move |to| (from, to)));
        let mut orders = axes.filter(|(from, to)| from != to).flat_map(|(from, to)| {
            let [mut swapped, mut moved] = [(); 2].map(|()| Vec::from_iter(0..shape.len()));
            swapped.swap(from, to);
            moved.remove(from);
            moved.insert(to, from);
            [swapped, moved]
        });
        let order = orders.find(|order| self.is_transposed(shape, order))?;
        Some((
            "transpose",
            format!("It is a transpose: B is A with its axes in the order {order:?}."),
        ))
    }

    fn is_transposed(&self, shape: &[usize], order: &[usize]) -> bool {
        let lengths: Vec<_> = order.iter().map(|axis| shape[*axis]).collect();
        let strides: Vec<usize> =
            order.iter().map(|axis| shape[axis + 1..].iter().product()).collect();
        let (mut index, mut left) = (vec![0; shape.len()], self.error / 100.0);
        self.values[1].iter().all(|b| {
            let place: usize = index.iter().zip(&strides).map(|(at, stride)| at * stride).sum();
            left -= (self.values[0][place] - b).powi(2);
            advance(&mut index, &lengths);
            left >= 0.0
        })
    }

    fn channel(&self) -> Found {
        let shape = &self.difference.shape_a;
        let of_axis = |axis: usize| {
            let (length, stride) = (shape[axis], shape[axis + 1..].iter().product::<usize>());
            (length >= 3
                && length < self.values[0].len()
                && stride * length <= self.values[0].len())
            .then_some(())?;
            let mut errors = vec![0.0; length];
            for (place, (a, b)) in self.pairs().enumerate() {
                errors[place / stride % length] += (a - b).powi(2);
            }
            let (at, most) = errors.into_iter().enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
            (most >= MOST * self.error).then_some((most, axis, at))
        };
        // One element lies in one channel of every axis.
        let mut channels: Vec<_> = (0..shape.len()).filter_map(of_axis).collect();
        let is_spread = self.count_with_most_error() > 1;
        if !is_spread {
            // Where one element dwarfs the others, a channel must hold nearly all of their error too.
            let largest = self.pairs().map(|(a, b)| (a - b).powi(2)).fold(0.0, f64::max);
            let of_others = self.error - largest;
            let are_visible = of_others >= VISIBLE * self.error;
            channels.retain(|(most, ..)| are_visible && most - largest >= MOST * of_others);
        }
        let [(_, axis, at)] = channels[..] else { return None };
        Some((
            "channel",
            format!("It is one channel: the error lies at index {at} of axis {axis}."),
        ))
    }

    fn few_elements(&self) -> Found {
        let count = self.count_with_most_error();
        (count <= 10 && count * 4 <= self.values[0].len()).then(|| {
            (
                "few_elements",
                format!("Nearly all the error lies in {}.", counted(count as u64, "element")),
            )
        })
    }

    /// How few elements have nearly all the error, up to a dozen.
    fn count_with_most_error(&self) -> usize {
        let mut errors: Vec<_> = self.pairs().map(|(a, b)| (a - b).powi(2)).collect();
        let largest = errors.len().min(12);
        errors.select_nth_unstable_by(largest - 1, |a, b| b.total_cmp(a));
        errors[..largest].sort_by(|a, b| b.total_cmp(a));
        let mut left = MOST * self.error;
        let is_last = |error: &f64| {
            left -= error;
            left <= 0.0
        };
        errors[..largest].iter().position(is_last).map_or(largest, |last| last + 1)
    }
}

fn figures(number: f64) -> String {
    crate::content::Cell::Number(number).shown().into()
}
