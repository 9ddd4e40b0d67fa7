//! Decides which pairs differ.

use super::bias::{self, Bias};
use super::difference::{Difference, Rule, measure};
use super::dtype::{DType, Precision};
use super::listing::{Entry, Order};
use super::open::Pair;
use super::rounding::{Errors, History, JUMP, Judgement, PAST_F32, Sign};
use crate::sorting::Arrange;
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
    /// Whether its error is far above f32's rounding so far, with nothing to show what made it.
    pub unexplained: bool,
    /// The type that both sides have, if they have one.
    #[serde(skip)]
    pub shared_precision: Option<Precision>,
}

/// A pair, so far judged by the tolerance alone.
pub(super) struct Measured<'a> {
    pub(super) row: Row<'a>,
    pub(super) pair: Pair<'a>,
    pub(super) bias: Option<Bias>,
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
        let mut difference = measure(first, second, rule)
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
        // The figures of the finite values alone would call the two alike.
        if difference.max_error.is_infinite() {
            difference.relative_error = f64::INFINITY;
            difference.damped_error = f64::INFINITY;
            difference.cosine = f64::NAN;
        }
        // Quantised values that the other side has too, in a wider type, have lost nothing.
        let own = own.filter(|precision| precision.bits > 8 || difference.max_error > 0.0);
        let is_exact = tensors.iter().any(|tensor| tensor.dtype.precision().is_none());
        Ok(Self {
            pair,
            bias: None,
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
                unexplained: false,
                shared_precision: precisions.filter(|(a, b)| a == b).map(|(shared, _)| shared),
            },
        })
    }

    /// Whether its values are so small that the decimals of a text file keep under two figures.
    pub(super) fn is_lost_in_text(&self) -> bool {
        !self.row.difference.are_whole && self.row.difference.largest < 100.0 * self.rounding
    }

    fn judge(&mut self, precision: Precision, course: &mut Course) -> Result<()> {
        let history = &mut course.history;
        let row = &mut self.row;
        row.explained_error = Some(history.allowance(precision));
        let finest = precision.finest() + self.rounding;
        let Some(errors) = Errors::of(&row.difference, finest, self.finer_side) else {
            history.add_equal(&row.difference);
            return Ok(());
        };
        if row.difference.differs && !row.difference.shapes_differ() {
            match history.judge(&errors, precision) {
                Judgement::Rounding => {}
                Judgement::Cancelled => row.cancelled = true,
                Judgement::Fault(sign) => row.sign = Some(sign),
            }
            row.difference.differs = row.sign.is_some();
        }
        // The default tolerance is thousands of times f32's rounding, so a fault can pass it.
        let is_f32 = row.shared_precision.unwrap_or(precision).coarser(precision).unit()
            <= Precision::F32.unit();
        let has_passed = !row.difference.differs && !row.cancelled;
        if is_f32 && has_passed && !course.has_differed && history.is_a_jump_in_f32(&errors) {
            self.bias = bias::find(self.pair.open()?, &row.difference, &history.inheritance())?;
            row.sign = self.bias.map(|bias| match bias {
                Bias::Factor(_) => Sign::Scale,
                Bias::Offset(_) => Sign::Offset,
            });
            row.difference.differs = self.bias.is_some();
            let is_new = |jump: Jump| row.difference.damped_error > JUMP * jump.error;
            row.unexplained = self.bias.is_none() && course.jump.is_none_or(is_new);
        }
        if !row.difference.differs {
            history.add(&errors);
        }
        Ok(())
    }
}

/// What has been seen of one rank.
struct Course {
    history: History,
    has_differed: bool,
    /// The latest that is unexplained.
    jump: Option<Jump>,
}

#[derive(Clone, Copy)]
struct Jump {
    place: usize,
    error: f64,
}

/// The pair in which the last one's error began, if that is an earlier one.
pub(super) fn origin(pairs: &[Measured]) -> Option<usize> {
    let rank = pairs.last()?.row.a.rank();
    let mut largest = 0.0;
    let mut origin = None;
    for (place, pair) in pairs.iter().enumerate().filter(|(_, pair)| pair.row.a.rank() == rank) {
        let error = pair.row.difference.relative_error;
        if error > PAST_F32.max(JUMP * largest) {
            origin = Some(place);
        }
        largest = error.max(largest);
    }
    origin.filter(|&place| place + 1 < pairs.len())
}

/// Excuses what rounding explains, and returns the coarsest type that has been allowed for.
pub(super) fn judge(pairs: &mut [Measured], order: Order) -> Result<Option<Precision>> {
    for pair in pairs.iter_mut().filter(|pair| pair.must_be_equal) {
        pair.row.difference.differs |= pair.row.difference.max_error > pair.rounding;
    }
    let mut floats: Vec<_> = pairs.iter_mut().filter(|pair| !pair.must_be_equal).collect();
    // What comes before the first coarse tensor is held to the rounding of f32. With no order, that
    // cannot be told, and a jump shows as a gap among the errors by size.
    let mut coarsest = None;
    if order == Order::Unknown {
        let error = |pair: &Measured| pair.row.difference.damped_error;
        floats.arrange_by(|a, b| error(a).total_cmp(&error(b)));
        coarsest = floats.iter().filter_map(|pair| pair.coarser).reduce(Precision::coarser);
    }
    let mut of_ranks = BTreeMap::new();
    let mut needs_f32 = false;
    for place in 0..floats.len() {
        let pair = &mut floats[place];
        coarsest = coarsest.into_iter().chain(pair.coarser).reduce(Precision::coarser);
        let differed = pair.row.difference.differs;
        let course = of_ranks.entry(pair.row.a.rank()).or_insert_with(|| Course {
            history: History::new(order == Order::Unknown),
            has_differed: false,
            jump: None,
        });
        pair.judge(coarsest.unwrap_or(Precision::F32), course)?;
        let Difference { differs, damped_error: error, .. } = pair.row.difference;
        let needs_more_than_tolerance = differed != differs || pair.row.unexplained;
        needs_f32 |= needs_more_than_tolerance;
        if coarsest.is_none() && !needs_more_than_tolerance {
            pair.row.explained_error = None;
            pair.row.sign = None;
        }
        if pair.row.unexplained {
            course.jump = Some(Jump { place, error });
        }
        // A layer that only carries an earlier jump over the tolerance is not the one to blame.
        let is_carried = differs && pair.bias.is_none() && !pair.row.difference.shapes_differ();
        let source = course.jump.filter(|jump| is_carried && error <= JUMP * jump.error);
        if let Some(jump) = source.filter(|_| !course.has_differed) {
            let row = &mut floats[jump.place].row;
            row.difference.differs = true;
            row.sign = Some(Sign::Jump);
            row.unexplained = false;
        }
        course.has_differed |= differs;
    }
    Ok(coarsest.or(needs_f32.then_some(Precision::F32)))
}
