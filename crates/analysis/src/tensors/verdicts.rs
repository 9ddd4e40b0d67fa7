//! Decides which pairs differ.

use super::difference::{Difference, Rule, measure};
use super::dtype::{DType, Precision};
use super::listing::{Entry, Order};
use super::open::Pair;
use super::rounding::{Errors, History, Judgement, Sign};
use anyhow::{Context, Result, ensure};
use serde::Serialize;
use std::collections::BTreeMap;

/// One pair that was compared.
#[derive(Serialize)]
#[expect(missing_docs, reason = "the fields are the keys of docs/reference/report-json.md")]
pub struct Row<'a> {
    pub a: &'a Entry,
    pub b: &'a Entry,
    #[serde(flatten)]
    pub difference: Difference,
    /// The relative error that rounding explains, if it was judged so.
    pub explained_error: Option<f64>,
    /// What shows that its error is not that.
    pub sign: Option<Sign>,
    /// Whether it passed as the rounding error of a sum that is truly zero.
    pub cancelled: bool,
    /// The type that both sides have, if they have one.
    #[serde(skip)]
    pub shared_precision: Option<Precision>,
}

/// A pair, so far judged by the tolerance alone.
pub(super) struct Measured<'a> {
    pub(super) row: Row<'a>,
    pub(super) pair: Pair<'a>,
    /// The coarser of its types if they differ, or the one that the user gave.
    coarser: Option<Precision>,
    /// The place of the side with the finer type, if they differ in type.
    finer_side: Option<usize>,
    /// How far their files may have moved its values.
    rounding: f64,
    /// Whole numbers and powers of two have no rounding to excuse them.
    must_be_equal: bool,
}

impl<'a> Measured<'a> {
    pub(super) fn new(pair: Pair<'a>, rule: Rule, given: Option<Precision>) -> Result<Self> {
        let Pair { entries: [a, b], .. } = pair;
        let mut tensors = pair.open()?;
        let precisions = tensors[0].precision.zip(tensors[1].precision);
        let own = precisions.filter(|(a, b)| a != b).map(|(a, b)| a.coarser(b));
        let rule = Rule { masks_may_differ: own.or(given).is_some() && !rule.is_given, ..rule };
        let [first, second] = &mut tensors;
        let difference = measure(first, second, rule)
            .with_context(|| format!("{} or {}", a.in_its_file(), b.file.display()))?;
        ensure!(
            first.dtype != DType::UnnamedByte
                || difference.max_error == 0.0
                || difference.elements == 0,
            "{} and its partner have different bytes, and neither file names their one-byte type. \
             Name it with --precision",
            a.in_its_file()
        );
        // Padding would put most values out of place. Where the coarser type rounds them, some are off anyway.
        let is_in_place =
            difference.outside * 2 <= difference.elements && difference.relative_error < 0.5;
        for (tensor, entry) in tensors.iter().zip(pair.entries) {
            ensure!(
                !tensor.may_have_padding || is_in_place || difference.relative_error < 0.2,
                "{} differs throughout, unless it has padding: the file is larger than its shape, as \
                 a dynamic model's is too. The text format would tell",
                entry.in_its_file()
            );
        }
        // Quantised values that the other side has too, in a wider type, have lost nothing.
        let own = own.filter(|precision| precision.bits > 8 || difference.max_error > 0.0);
        let is_exact = tensors.iter().any(|tensor| tensor.dtype.precision().is_none());
        Ok(Self {
            pair,
            coarser: own.into_iter().chain(given).reduce(Precision::coarser),
            finer_side: precisions
                .filter(|(a, b)| a.unit() != b.unit())
                .map(|(a, b)| usize::from(b.unit() < a.unit())),
            rounding: tensors[0].rounding + tensors[1].rounding,
            must_be_equal: is_exact || difference.are_whole,
            row: Row {
                a,
                b,
                difference,
                explained_error: None,
                sign: None,
                cancelled: false,
                shared_precision: precisions.filter(|(a, b)| a == b).map(|(shared, _)| shared),
            },
        })
    }

    /// Whether its values are so small that the decimals of a text file keep under two figures.
    pub(super) fn is_lost_in_text(&self) -> bool {
        !self.row.difference.are_whole && self.row.difference.largest < 100.0 * self.rounding
    }

    fn judge(&mut self, precision: Precision, history: &mut History) {
        let row = &mut self.row;
        row.explained_error = Some(history.allowance(precision));
        let finest = precision.finest() + self.rounding;
        let Some(errors) = Errors::of(&row.difference, finest, self.finer_side) else {
            return;
        };
        if row.difference.differs && !row.difference.shapes_differ() {
            match history.judge(&errors, precision) {
                Judgement::Rounding => {}
                Judgement::Cancelled => row.cancelled = true,
                Judgement::Fault(sign) => row.sign = Some(sign),
            }
            row.difference.differs = row.sign.is_some();
        }
        if !row.difference.differs {
            history.add(&errors);
        }
    }
}

/// Excuses what rounding explains, and returns the coarsest type that has been allowed for.
pub(super) fn judge(pairs: &mut [Measured], order: Order) -> Option<Precision> {
    for pair in pairs.iter_mut().filter(|pair| pair.must_be_equal) {
        pair.row.difference.differs |= pair.row.difference.max_error > pair.rounding;
    }
    let mut floats: Vec<_> = pairs.iter_mut().filter(|pair| !pair.must_be_equal).collect();
    // What comes before the first coarse tensor is held to the rounding of f32. With no order, that
    // cannot be told, and a jump shows as a gap among the errors by size.
    let mut coarsest = None;
    if order == Order::Unknown {
        let error = |pair: &Measured| pair.row.difference.damped_error;
        floats.sort_by(|a, b| error(a).total_cmp(&error(b)));
        coarsest = floats.iter().filter_map(|pair| pair.coarser).reduce(Precision::coarser);
    }
    let mut of_ranks = BTreeMap::new();
    let mut has_excused = false;
    for pair in floats {
        coarsest = coarsest.into_iter().chain(pair.coarser).reduce(Precision::coarser);
        let differed = pair.row.difference.differs;
        let history = of_ranks.entry(pair.row.a.rank());
        let history = history.or_insert_with(|| History::new(order == Order::Unknown));
        pair.judge(coarsest.unwrap_or(Precision::F32), history);
        has_excused |= differed && !pair.row.difference.differs;
        if coarsest.is_none() && (!differed || pair.row.difference.differs) {
            // The tolerance has said all there is to say.
            pair.row.explained_error = None;
            pair.row.sign = None;
        }
    }
    coarsest.or(has_excused.then_some(Precision::F32))
}
