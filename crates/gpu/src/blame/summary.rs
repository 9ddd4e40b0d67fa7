//! What is kept of a tensor once it has been read.

use crate::tensor::DType;

/// A tensor's range, its NaNs and its infinities.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Summary {
    /// How many it has.
    pub elements: usize,
    /// Its NaNs.
    pub nan: Tally,
    /// Its +inf.
    pub positive_infinity: Tally,
    /// Its -inf.
    pub negative_infinity: Tally,
    /// The least finite value. If there is none, this is above `max`.
    pub min: f64,
    /// The greatest finite value.
    pub max: f64,
}

/// The elements that have one kind of bad value.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    /// How many there are.
    pub count: usize,
    /// The first one's place in row-major order.
    pub first: Option<usize>,
}

impl Summary {
    /// For a tensor of `elements`, none of which has been added yet.
    pub fn new(elements: usize) -> Self {
        let none = Tally::default();
        let (min, max) = (f64::INFINITY, f64::NEG_INFINITY);
        Self { elements, nan: none, positive_infinity: none, negative_infinity: none, min, max }
    }

    /// Takes in the element at `index`. Those that are not finite must come in order.
    #[inline(always)]
    pub fn add(&mut self, index: usize, value: f64) {
        let tally = match value {
            f64::INFINITY => &mut self.positive_infinity,
            f64::NEG_INFINITY => &mut self.negative_infinity,
            _ if value.is_nan() => &mut self.nan,
            _ => return (self.min, self.max) = (self.min.min(value), self.max.max(value)),
        };
        tally.count += 1;
        tally.first.get_or_insert(index);
    }

    /// Whether it has a NaN or +inf, which no mask has.
    pub fn is_surely_bad(&self) -> bool {
        self.nan.count + self.positive_infinity.count > 0
    }

    /// Whether every element is finite.
    pub fn is_clean(&self) -> bool {
        !self.is_surely_bad() && self.negative_infinity.count == 0
    }

    /// How far its finite values reach from zero, if it has any.
    pub(super) fn magnitude(&self) -> Option<f64> {
        (self.min <= self.max).then(|| self.max.max(-self.min))
    }

    pub(super) fn negative_infinity_share(&self) -> f64 {
        self.negative_infinity.count as f64 / self.elements.max(1) as f64
    }

    /// Whether both seem to have their -inf in the same places, whatever the other values are.
    pub(super) fn is_masked_like(&self, other: &Self) -> bool {
        self.elements == other.elements && self.negative_infinity == other.negative_infinity
    }
}

/// A tensor of a layer.
#[derive(Clone, Debug)]
pub struct Seen {
    /// The type in which it was computed.
    pub dtype: DType,
    /// Its lengths.
    pub shape: Vec<usize>,
    /// Absent if it could not be read.
    pub summary: Option<Summary>,
}

impl Seen {
    /// Whether it holds its type's lowest value beside ordinary ones. Many models mask with that in
    /// place of -inf, and arithmetic hardly ever lands on it.
    pub fn holds_finite_mask(&self) -> bool {
        let is_masked = |(summary, largest): (Summary, f64)| {
            summary.min == -largest && summary.max > -largest / 2.0
        };
        self.summary.zip(self.dtype.largest_float()).is_some_and(is_masked)
    }

    /// Whether it is booleans, or integers that serve as those.
    pub(super) fn is_a_condition(&self) -> bool {
        let has_zeros_and_ones = |summary: Summary| (summary.min, summary.max) == (0.0, 1.0);
        self.dtype == DType::Bool
            || !self.dtype.is_float() && self.summary.is_some_and(has_zeros_and_ones)
    }

    /// As in `f16[2,4] from -3.0 to 512.0, with 2 +inf`.
    pub fn describe(&self) -> String {
        let text = format!("{}[{}]", self.dtype.name(), joined(&self.shape, ","));
        let Some(summary) = self.summary else { return text + " cannot be read" };
        let number = |value: f64| match self.dtype {
            DType::F64 => format!("{value:?}"),
            dtype if dtype.is_float() => format!("{:?}", value as f32),
            _ => format!("{value}"),
        };
        let range = (summary.min <= summary.max)
            .then(|| format!(" from {} to {}", number(summary.min), number(summary.max)));
        let tallies = [
            (summary.nan, "NaN"),
            (summary.positive_infinity, "+inf"),
            (summary.negative_infinity, "-inf"),
        ];
        let bad = tallies.iter().filter(|(tally, _)| tally.count > 0);
        let bad: Vec<_> = bad.map(|(tally, what)| format!("{} {what}", tally.count)).collect();
        let with = if bad.is_empty() { "" } else { ", with " };
        format!("{text}{}{with}{}", range.unwrap_or_default(), bad.join(" and "))
    }
}

pub(super) fn summaries(tensors: &[Seen]) -> impl Iterator<Item = &Summary> {
    tensors.iter().filter_map(|tensor| tensor.summary.as_ref())
}

/// The lengths of a shape, or the parts of an index, as text.
pub fn joined(numbers: &[usize], separator: &str) -> String {
    numbers.iter().map(usize::to_string).collect::<Vec<_>>().join(separator)
}
