//! Dumps of tensors: the first layer at which two differ, and the first NaN or infinity in one.
//!
//! Each side is listed, the tensors are paired by name, and each pair is measured as a stream. The
//! verdicts then follow from those figures alone, in execution order.

mod bad_layer;
mod bias;
mod calls;
mod channels;
mod comparable;
mod difference;
mod dtype;
mod find;
mod index;
mod layout;
mod listing;
mod map;
mod npy;
mod npz;
mod open;
mod openvino;
mod pairing;
mod pattern;
mod ranges;
mod repeats;
mod report;
mod results;
mod rounding;
mod safetensors;
mod scale;
mod spread;
mod sums;
mod tensor;
mod unnamed;
mod verdicts;

pub use difference::{Difference, Worst};
pub use dtype::Precision;
pub use find::are_at;
pub use listing::{Entry, Order};
pub use pattern::Pattern;
pub use ranges::logarithmic_plot;
pub use report::report;
pub use rounding::Sign;
pub use sums::Tolerance;
pub use verdicts::Row;

use crate::units::counted;
use crate::{Observer, parallel};
use anyhow::{Result, anyhow, bail, ensure};
use difference::Rule;
use listing::{Listing, some_of};
use open::Pair;
use serde::Serialize;
use std::path::Path;
use unnamed::ByteTypes;
use verdicts::Measured;

/// How to compare.
pub struct Options<'a> {
    /// If either is given, the tolerance is the only rule.
    pub atol: Option<f64>,
    /// See `atol`.
    pub rtol: Option<f64>,
    /// What the coarser side computed in, where its files do not say.
    pub precision: Option<Precision>,
    /// A file that pairs differing names.
    pub map: Option<&'a Path>,
    /// The only inference to compare.
    pub iteration: Option<u64>,
}

/// The tensors of two sides, before they are read.
pub struct Sides<'a> {
    paths: [&'a Path; 2],
    listings: [Listing; 2],
    left_out: usize,
    options: Options<'a>,
}

/// The result.
#[derive(Serialize)]
#[expect(missing_docs, reason = "the fields are the keys of docs/reference/report-json.md")]
pub struct Outcome<'a> {
    format: u32,
    #[serde(flatten)]
    pub tolerance: Tolerance,
    #[serde(skip)]
    pub is_tolerance_given: bool,
    /// The type whose rounding was allowed for.
    pub precision: Option<&'static str>,
    /// The place in `tensors` of the first that differs.
    pub first: Option<usize>,
    /// The place of an earlier pair that had that error already, within the tolerance that was given.
    pub origin: Option<usize>,
    /// Its kind of difference.
    pub pattern: Option<Pattern>,
    pub tensors: Vec<Row<'a>>,
    pub only_in_a: Vec<&'a Entry>,
    pub only_in_b: Vec<&'a Entry>,
    /// The declared outputs and last tensors that had nothing to be compared with.
    pub uncompared_results: Vec<&'a Entry>,
    /// What the verdict rests on, that the files do not say.
    pub notes: Vec<String>,
    pub unreadable: Vec<String>,
    /// How many of those come before the first difference.
    #[serde(skip)]
    pub unread_before: usize,
    /// Whether some calls of a repeated layer could not be paired.
    #[serde(skip)]
    pub has_unsettled_calls: bool,
    /// How many inputs were not compared since the other side has only outputs, or the reverse.
    pub left_out: usize,
    #[serde(skip)]
    pub order: Order,
}

impl<'a> Sides<'a> {
    /// Finds what each path holds.
    pub fn list(
        paths: [&'a Path; 2],
        options: Options<'a>,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let mut listings = [find::list(paths[0], observer)?, find::list(paths[1], observer)?];
        let left_out = match are_single(paths, &listings) {
            true => 0,
            false => {
                comparable::keep_comparable(&mut listings, paths, options.iteration, observer)?
            }
        };
        Ok(Self { paths, listings, left_out, options })
    }

    /// Reads each pair.
    pub fn compare(&self, observer: &dyn Observer) -> Result<Outcome<'_>> {
        let mut pairs = self.pair(observer)?;
        let Options { atol, rtol, .. } = self.options;
        let usual = Tolerance::USUAL;
        let tolerance =
            Tolerance { atol: atol.unwrap_or(usual.atol), rtol: rtol.unwrap_or(usual.rtol) };
        let rule = Rule { tolerance, is_given: atol.or(rtol).is_some(), masks_may_differ: false };
        let mut byte_types = <[ByteTypes; 2]>::default();

        let mut measured = Vec::new();
        let mut unreadable = Vec::new();
        let mut unread_at = Vec::new();
        for result in self.measure(&pairs.paired, rule, &mut byte_types, observer) {
            match result {
                Ok(pair) => measured.push(pair),
                Err(error) => {
                    unreadable.push(format!("{error:#}"));
                    unread_at.push(measured.len());
                }
            }
        }
        ensure!(!measured.is_empty(), "no pair could be compared: {}", unreadable[0]);
        let order = self.listings[0].order.min(self.listings[1].order);
        // Where both sides ran the same layers, those read the same tensors.
        let have_parted = pairs.unpaired.iter().flatten().any(|entry| !entry.is_input());
        let other_inputs =
            if have_parted { repeats::take_other_inputs(&mut measured) } else { Vec::new() };
        for (side, unpaired) in pairs.unpaired.iter_mut().enumerate() {
            unpaired.extend(other_inputs.iter().map(|entries| entries[side]));
        }
        let precision = if rule.is_given { None } else { verdicts::judge(&mut measured, order)? };
        let first = measured.iter().position(|pair| pair.row.difference.differs);
        let pattern = match first.map(|first| &measured[first]) {
            Some(Measured { bias: Some(bias), .. }) => Some(Pattern::of(*bias)),
            Some(first) => pattern::find(first.pair.open()?, &first.row.difference)?,
            None => None,
        };
        let uncompared = |side| results::uncompared(&self.listings, side, &pairs);
        let uncompared_results = (0..2).flat_map(uncompared).collect();
        let mut notes = self.notes(&measured[..first.unwrap_or(measured.len())], &byte_types);
        notes.extend(unsettled_note(&pairs));
        if !other_inputs.is_empty() {
            notes.push(format!(
                "Taken for different tensors, since their layers' outputs agree: {}.",
                some_of(other_inputs.iter().map(|[a, _]| a.label()), 3)
            ));
        }
        let origin = first.filter(|_| rule.is_given && order != Order::Unknown);
        let origin = origin.and_then(|first| verdicts::origin(&measured[..=first]));
        let [only_in_a, only_in_b] = pairs.unpaired;
        Ok(Outcome {
            format: 1,
            tolerance,
            is_tolerance_given: rule.is_given,
            precision: precision.map(|precision| precision.name),
            first,
            origin,
            pattern,
            unread_before: unread_at
                .iter()
                .filter(|&&at| first.is_none_or(|first| at <= first))
                .count(),
            notes,
            has_unsettled_calls: !pairs.unsettled.is_empty(),
            tensors: measured.into_iter().map(|pair| pair.row).collect(),
            only_in_a,
            only_in_b,
            uncompared_results,
            unreadable,
            left_out: self.left_out,
            order,
        })
    }

    fn measure<'b>(
        &self,
        paired: &[[&'b Entry; 2]],
        rule: Rule,
        byte_types: &mut [ByteTypes; 2],
        observer: &dyn Observer,
    ) -> Vec<Result<Measured<'b>>> {
        let given = self.options.precision;
        let typed: Vec<_> =
            paired.iter().map(|&entries| Pair::new(entries, given, byte_types)).collect();
        let size =
            |pair: &Result<Pair>| pair.as_ref().map_or(0, |pair| pair.entries[0].file_size());
        let progress =
            observer.progress("Comparing", self.paths[0], Some(typed.iter().map(size).sum()));
        let measure = |_, pair: &Result<Pair<'b>>| match pair {
            Ok(pair) => Measured::new(*pair, rule, given),
            Err(error) => Err(anyhow!("{error:#}")),
        };
        parallel::map(&typed, measure, |pair| progress(size(pair)))
    }

    /// `agreeing` are the pairs before the first difference.
    fn notes(&self, agreeing: &[Measured], byte_types: &[ByteTypes; 2]) -> Vec<String> {
        let mut notes = Vec::new();
        for (path, types) in self.paths.iter().zip(byte_types) {
            notes.extend(types.counts.iter().map(|(name, &count)| {
                format!(
                    "{} does not name the one-byte type of {}. {name} fits the other side; --precision names another.",
                    path.display(),
                    counted(count, "tensor"),
                )
            }));
        }
        let mut note = |words: &str, applies: fn(&Measured) -> bool| {
            let pairs = agreeing.iter().filter(|pair| applies(pair));
            let labels: Vec<_> = pairs.map(|pair| pair.row.a.label()).collect();
            if !labels.is_empty() {
                notes.push(format!("{words}: {}.", some_of(labels.into_iter(), 3)));
            }
        };
        note("Taken for sums that are truly zero, and hold only rounding error", |pair| {
            pair.row.cancelled
        });
        note("Too small to be compared in text of six decimals", |pair| pair.is_lost_in_text());
        notes
    }

    fn pair(&self, observer: &dyn Observer) -> Result<pairing::Pairs<'_>> {
        if are_single(self.paths, &self.listings) {
            let paired = vec![self.listings.each_ref().map(|listing| &listing.entries[0])];
            return Ok(pairing::Pairs { paired, ..Default::default() });
        }
        let renames = self.options.map.map(map::read).transpose()?.unwrap_or_default();
        let pairs = pairing::pair(&self.listings, &renames, self.options.precision, observer);
        if pairs.paired.is_empty() {
            if let Some(note) = unsettled_note(&pairs) {
                bail!("no layer could be paired. {note}");
            }
            let [a, b] =
                pairs.unpaired.map(|entries| some_of(entries.iter().map(|entry| entry.label()), 3));
            bail!(
                "no layer of {} pairs with one of {}. The first has {a}; the second has {b}. \
                 Pair differing names with --map FILE, one `NAME IN A = NAME IN B` a line",
                self.paths[0].display(),
                self.paths[1].display(),
            );
        }
        Ok(pairs)
    }
}

fn unsettled_note(pairs: &pairing::Pairs) -> Option<String> {
    (!pairs.unsettled.is_empty()).then(|| {
        format!(
            "The sides ran different layers, so a call's number does not say which call it is. Calls \
             were paired only where their inputs or outputs agree, for {}. Give each layer a name of \
             its own that fusion keeps.",
            some_of(pairs.unsettled.iter().cloned(), 3)
        )
    })
}

/// Two files of one tensor each are compared whatever their names.
fn are_single(paths: [&Path; 2], listings: &[Listing; 2]) -> bool {
    paths.iter().all(|path| path.is_file())
        && listings.iter().all(|listing| listing.entries.len() == 1)
}
