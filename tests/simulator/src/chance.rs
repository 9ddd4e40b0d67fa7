//! Seeded draws.

use std::ops::{Range, RangeInclusive};

pub(crate) struct Chance(fastrand::Rng);

impl Chance {
    pub(crate) fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    /// A seed for draws that must not depend on how many others are made.
    pub(crate) fn seed(&mut self) -> u64 {
        self.0.u64(..)
    }

    pub(crate) fn happens(&mut self, probability: f64) -> bool {
        self.0.f64() < probability
    }

    pub(crate) fn count(&mut self, range: RangeInclusive<usize>) -> usize {
        // As `u32`, since a draw of `usize` depends on the processor's width.
        self.0.u32(*range.start() as u32..=*range.end() as u32) as usize
    }

    pub(crate) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.count(0..=choices.len() - 1)].clone()
    }

    pub(crate) fn shuffled(&mut self, count: usize) -> Vec<usize> {
        let mut order: Vec<_> = (0..count).collect();
        for last in 1..count {
            order.swap(last, self.count(0..=last));
        }
        order
    }

    pub(crate) fn between(&mut self, range: Range<f64>) -> f64 {
        range.start + self.0.f64() * (range.end - range.start)
    }

    /// A draw for which each power of ten in `range` is as likely as the next.
    pub(crate) fn magnitude(&mut self, range: Range<f64>) -> f64 {
        self.between(range.start.ln()..range.end.ln()).exp()
    }

    /// A log-normal factor near 1: like real times, it has a long tail upwards.
    pub(crate) fn jitter(&mut self, spread: f64) -> f64 {
        let radius = (-2.0 * (1.0 - self.0.f64()).ln()).sqrt();
        let normal = radius * (std::f64::consts::TAU * self.0.f64()).cos();
        (spread * normal).exp()
    }
}
