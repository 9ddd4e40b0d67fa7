//! Compares two sets of tensors: finds the first layer that differs, and how the error grows.
//!
//! Each side is listed, the tensors are paired by name, and each pair is measured as a stream. The
//! verdicts then follow from those figures alone, in execution order.

mod channels;
mod comparable;
mod difference;
mod dtype;
mod find;
mod index;
mod listing;
mod map;
mod npy;
mod open;
mod openvino;
mod pairing;
mod pattern;
mod rounding;
mod safetensors;
mod sums;
mod tensor;
mod verdicts;

pub use difference::{Difference, Worst};
pub use dtype::Precision;
pub use find::are_at;
pub use listing::{Entry, Order};
pub use pattern::Pattern;
pub use sums::Tolerance;
pub use verdicts::Row;

use crate::{Observer, parallel};
use anyhow::{Result, bail, ensure};
use listing::{Listing, some_of};
use serde::Serialize;
use std::path::Path;
use verdicts::Measured;

const USUAL: Tolerance = Tolerance { atol: 1e-5, rtol: 1e-3 };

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
#[expect(missing_docs, reason = "the fields are the keys of docs/report-json.md")]
pub struct Outcome<'a> {
    format: u32,
    #[serde(flatten)]
    pub tolerance: Tolerance,
    /// The type whose rounding was allowed for.
    pub precision: Option<&'static str>,
    /// The place in `tensors` of the first that differs.
    pub first: Option<usize>,
    /// Its kind of difference.
    pub pattern: Option<Pattern>,
    pub tensors: Vec<Row<'a>>,
    pub only_in_a: Vec<&'a Entry>,
    pub only_in_b: Vec<&'a Entry>,
    pub unreadable: Vec<String>,
    /// How many of those come before the first difference.
    #[serde(skip)]
    pub unread_before: usize,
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
        let pairing::Pairs { paired, unpaired: [only_in_a, only_in_b] } = self.pair(observer)?;
        let Options { atol, rtol, precision, .. } = self.options;
        let tolerance =
            Tolerance { atol: atol.unwrap_or(USUAL.atol), rtol: rtol.unwrap_or(USUAL.rtol) };
        let is_strict = atol.or(rtol).is_some();
        let size = |(a, _): &(&Entry, _)| a.file.metadata().map_or(0, |it| it.len());
        let progress =
            observer.progress("Comparing", self.paths[0], Some(paired.iter().map(size).sum()));
        let measure = |_, &(a, b): &_| Measured::new(a, b, tolerance, precision, is_strict);
        let results = parallel::map(&paired, measure, |pair| progress(size(pair)));
        drop(progress);

        let (mut measured, mut unreadable, mut unread_at) = (Vec::new(), Vec::new(), Vec::new());
        for result in results {
            match result {
                Ok(pair) => measured.push(pair),
                Err(error) => {
                    unreadable.push(format!("{error:#}"));
                    unread_at.push(measured.len());
                }
            }
        }
        ensure!(!measured.is_empty(), "no pair could be compared: {}", unreadable[0]);
        let order = if self.listings[1].order < self.listings[0].order {
            self.listings[1].order
        } else {
            self.listings[0].order
        };
        let precision = if is_strict { None } else { verdicts::judge(&mut measured, order) };
        let tensors: Vec<_> = measured.into_iter().map(|it| it.row).collect();
        let first = tensors.iter().position(|row| row.difference.differs);
        let pattern = |row: &Row| pattern::find(row.a.open()?, row.b.open()?, &row.difference);
        Ok(Outcome {
            format: 1,
            tolerance,
            precision: precision.map(|it| it.name),
            first,
            pattern: first.map(|first| pattern(&tensors[first])).transpose()?.flatten(),
            unread_before: unread_at
                .iter()
                .filter(|at| first.is_none_or(|first| **at <= first))
                .count(),
            tensors,
            only_in_a,
            only_in_b,
            unreadable,
            left_out: self.left_out,
            order,
        })
    }

    fn pair(&self, observer: &dyn Observer) -> Result<pairing::Pairs<'_>> {
        if are_single(self.paths, &self.listings) {
            let paired = vec![(&self.listings[0].entries[0], &self.listings[1].entries[0])];
            return Ok(pairing::Pairs { paired, unpaired: Default::default() });
        }
        let renames = self.options.map.map(map::read).transpose()?.unwrap_or_default();
        let pairs = pairing::pair(&self.listings, &renames, observer);
        if pairs.paired.is_empty() {
            let [a, b] =
                pairs.unpaired.map(|entries| some_of(entries.iter().map(|it| it.label()), 3));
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

/// Two files of one tensor each are compared whatever their names.
fn are_single(paths: [&Path; 2], listings: &[Listing; 2]) -> bool {
    paths.iter().all(|path| path.is_file()) && listings.iter().all(|it| it.entries.len() == 1)
}
