//! Decides which pairs differ.

use super::difference::{Difference, measure};
use super::dtype::Precision;
use super::listing::{Entry, Order};
use super::rounding::History;
use super::sums::Tolerance;
use anyhow::{Context, Result, ensure};
use serde::Serialize;

/// A pair, so far judged by the tolerance alone.
pub(super) struct Measured<'a> {
    pub(super) row: Row<'a>,
    /// The coarser of its types if they differ, or the one that the user gave.
    coarser: Option<Precision>,
    /// How far their files may have moved its values.
    rounding: f64,
    has_integers: bool,
}

fn coarser(a: Precision, b: Precision) -> Precision {
    if a.unit() > b.unit() { a } else { b }
}

impl<'a> Measured<'a> {
    /// `is_strict` is for a tolerance that the user gave.
    pub(super) fn new(
        a: &'a Entry,
        b: &'a Entry,
        tolerance: Tolerance,
        given: Option<Precision>,
        is_strict: bool,
    ) -> Result<Self> {
        let (mut first, mut second) = (a.open()?, b.open()?);
        let own = first
            .precision
            .zip(second.precision)
            .filter(|(a, b)| a != b)
            .map(|(a, b)| coarser(a, b));
        let coarser = own.into_iter().chain(given).reduce(coarser);
        let difference =
            measure(&mut first, &mut second, tolerance, coarser.is_some() && !is_strict)
                .with_context(|| format!("{} or {}", a.in_its_file(), b.file.display()))?;
        // Padding would put most values out of place. Where the coarser type rounds them, some are off anyway.
        let is_in_place =
            difference.outside * 2 <= difference.elements && difference.relative_error < 0.5;
        for (tensor, entry) in [(&first, a), (&second, b)] {
            ensure!(
                !tensor.may_have_padding || is_in_place || difference.relative_error < 0.2,
                "{} differs throughout, unless it has padding: the file is larger than its shape, as \
                 a dynamic model's is too. The text format would tell",
                entry.in_its_file()
            );
        }
        let has_integers = first.dtype.precision().and(second.dtype.precision()).is_none();
        let (row, rounding) =
            (Row { a, b, difference, explained_error: None }, first.rounding + second.rounding);
        Ok(Self { row, coarser, rounding, has_integers })
    }

    /// Whole numbers have no rounding to excuse them.
    fn must_be_equal(&self) -> bool {
        self.has_integers || self.row.difference.are_whole
    }
}

/// Excuses what rounding explains, and returns the coarsest type that has been allowed for.
pub(super) fn judge(pairs: &mut [Measured], order: Order) -> Option<Precision> {
    for pair in pairs.iter_mut().filter(|it| it.must_be_equal()) {
        pair.row.difference.differs |= pair.row.difference.max_error > pair.rounding;
    }
    let mut floats: Vec<_> = pairs.iter_mut().filter(|it| !it.must_be_equal()).collect();
    // What comes before the first coarse tensor has no excuse. With no order, that cannot be told,
    // and a jump shows as a gap among the errors by size.
    let mut precision = None;
    if order == Order::Unknown {
        floats.sort_by(|a, b| {
            a.row.difference.relative_error.total_cmp(&b.row.difference.relative_error)
        });
        precision = floats.iter().filter_map(|it| it.coarser).reduce(coarser);
    }
    let mut history = History::default();
    for pair in floats {
        precision = precision.into_iter().chain(pair.coarser).reduce(coarser);
        let Some(precision) = precision else { continue };
        let (difference, finest) = (&mut pair.row.difference, precision.finest() + pair.rounding);
        let (allowed, excess) = history.judge(difference, precision, finest);
        let is_explained = difference.max_error.is_finite() && excess <= 1.0;
        difference.differs = difference.shapes_differ() || (difference.differs && !is_explained);
        pair.row.explained_error = Some(allowed);
        if !difference.differs {
            history.add(difference, finest);
        }
    }
    precision
}

/// One pair that was compared.
#[derive(Serialize)]
#[expect(missing_docs, reason = "the fields are the keys of docs/report-json.md")]
pub struct Row<'a> {
    pub a: &'a Entry,
    pub b: &'a Entry,
    #[serde(flatten)]
    pub difference: Difference,
    /// The relative error that rounding explains, if it was judged so.
    pub explained_error: Option<f64>,
}
