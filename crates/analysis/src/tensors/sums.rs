//! The arithmetic of a comparison, over blocks of plain numbers.

/// Sums are kept this many at a time, so that the compiler can use vector instructions.
const LANES: usize = 4;

/// Two values agree if they differ by at most `atol + rtol * max(|a|, |b|)`.
#[derive(Clone, Copy, Default, serde::Serialize)]
pub struct Tolerance {
    /// The absolute part.
    pub atol: f64,
    /// The relative part.
    pub rtol: f64,
}

impl Tolerance {
    pub(super) const USUAL: Self = Self { atol: 1e-5, rtol: 1e-3 };

    /// `size` is that of the larger value. One that has overflowed allows no more than the largest would.
    #[inline]
    pub(super) fn is_exceeded(self, error: f64, size: f64) -> bool {
        error - self.rtol * smaller(size, f64::MAX) > self.atol
    }
}

/// Unlike `f64::max`, this is one instruction.
#[inline]
pub(super) fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

#[inline]
pub(super) fn smaller(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

/// Calls `step` with each pair and its lane. The last lanes may get zeros.
#[inline(always)]
fn in_lanes(a: &[f64], b: &[f64], mut step: impl FnMut(usize, f64, f64)) {
    let (a, a_rest) = a.as_chunks::<LANES>();
    let (b, b_rest) = b.as_chunks::<LANES>();
    let padded = |rest: &[f64]| std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0.0));
    for (a, b) in [(a, b), (&[padded(a_rest)], &[padded(b_rest)])] {
        for (a, b) in a.iter().zip(b) {
            (0..LANES).for_each(|lane| step(lane, a[lane], b[lane]));
        }
    }
}

/// Sums over pairs of values. They are not finite if any value is not.
#[derive(Clone, Copy, Default)]
pub(super) struct Sums {
    pub(super) a_values: f64,
    pub(super) a_squares: f64,
    pub(super) b_squares: f64,
    /// Of the squares of the differences.
    pub(super) errors: f64,
}

impl Sums {
    #[inline(never)]
    pub(super) fn of(a: &[f64], b: &[f64]) -> Self {
        let mut sums = [[0.0; LANES]; 4];
        let [a_values, a_squares, b_squares, errors] = &mut sums;
        in_lanes(a, b, |lane, a, b| {
            a_values[lane] += a;
            a_squares[lane] += a * a;
            b_squares[lane] += b * b;
            errors[lane] += (a - b) * (a - b);
        });
        // The lanes are added up in memory, or else the compiler mixes the four sums in one vector.
        let [a_values, a_squares, b_squares, errors] =
            std::hint::black_box(sums).map(|lanes| lanes.iter().sum());
        Self { a_values, a_squares, b_squares, errors }
    }

    pub(super) fn add(&mut self, more: &Self) {
        self.a_values += more.a_values;
        self.a_squares += more.a_squares;
        self.b_squares += more.b_squares;
        self.errors += more.errors;
    }

    pub(super) fn are_finite(&self) -> bool {
        (self.a_squares + self.b_squares + self.errors).is_finite()
    }

    /// The size of the difference over that of the larger side, unless the squares are out of range.
    pub(super) fn relative_error(&self) -> Option<f64> {
        let squares = self.a_squares.max(self.b_squares);
        (self.are_finite() && self.errors > 0.0).then(|| (self.errors / squares).sqrt())
    }

    /// By what share of A's values B's are larger, at the best fit.
    pub(super) fn slope(&self) -> f64 {
        (self.b_squares - self.a_squares - self.errors) / (2.0 * self.a_squares)
    }

    /// NaN if one side is all zeros.
    pub(super) fn cosine(&self) -> f64 {
        let products = (self.a_squares + self.b_squares - self.errors) / 2.0;
        (products / (self.a_squares.sqrt() * self.b_squares.sqrt())).clamp(-1.0, 1.0)
    }
}

/// The greatest of some figures over pairs of finite values.
#[derive(Clone, Copy, Default)]
pub(super) struct Extremes {
    pub(super) size: f64,
    pub(super) error: f64,
    /// The error less `rtol` times the size.
    pub(super) past_rtol: f64,
}

impl Extremes {
    #[inline(never)]
    pub(super) fn of(a: &[f64], b: &[f64], rtol: f64) -> Self {
        let mut extremes = [[0.0; LANES]; 3];
        let [sizes, errors, past_rtol] = &mut extremes;
        in_lanes(a, b, |lane, a, b| {
            let error = (a - b).abs();
            let size = larger(a.abs(), b.abs());
            sizes[lane] = larger(sizes[lane], size);
            errors[lane] = larger(errors[lane], error);
            past_rtol[lane] = larger(past_rtol[lane], error - rtol * size);
        });
        let [size, error, past_rtol] =
            std::hint::black_box(extremes).map(|lanes| lanes.into_iter().fold(0.0, larger));
        Self { size, error, past_rtol }
    }
}

/// How many pairs of finite values `is_counted` holds for.
#[inline(always)]
pub(super) fn count(a: &[f64], b: &[f64], is_counted: impl Fn(f64, f64) -> bool) -> usize {
    a.iter().zip(b).map(|(&a, &b)| usize::from(is_counted(a, b))).sum()
}
