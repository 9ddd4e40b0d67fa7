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
    #[inline]
    pub(super) fn is_exceeded(self, error: f64, sizes: [f64; 2]) -> bool {
        error > self.atol + self.rtol * larger(sizes[0], sizes[1])
    }
}

/// Of the elements that are finite on both sides.
#[derive(Clone, Copy, Default)]
pub(super) struct Sums {
    /// Of A's values.
    pub(super) values: f64,
    /// Of the squares of A, of B, and of their difference.
    pub(super) squares: [f64; 3],
    /// The largest size of a value, and of a difference.
    pub(super) largest: f64,
    pub(super) max_error: f64,
    pub(super) outside: f64,
}

/// Unlike `f64::max`, this is one instruction.
#[inline]
fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

impl Sums {
    /// Its squares are not finite if any value is not.
    pub(super) fn of(a: &[f64], b: &[f64], tolerance: Tolerance) -> Self {
        let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
        let padded = |rest: &[f64]| std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0.0));
        let mut sums = Self::of_lanes(a, b, tolerance);
        if !a_rest.is_empty() {
            sums.add(&Self::of_lanes(&[padded(a_rest)], &[padded(b_rest)], tolerance));
        }
        sums
    }

    /// In two loops, since the registers cannot hold all the sums at once.
    fn of_lanes(a: &[[f64; LANES]], b: &[[f64; LANES]], tolerance: Tolerance) -> Self {
        let [mut values, mut a_squares, mut b_squares, mut errors] = [[0.0; LANES]; 4];
        for (a, b) in a.iter().zip(b) {
            for at in 0..LANES {
                values[at] += a[at];
                a_squares[at] += a[at] * a[at];
                b_squares[at] += b[at] * b[at];
                errors[at] += (a[at] - b[at]) * (a[at] - b[at]);
            }
        }
        let [mut largest, mut max_error, mut outside] = [[0.0; LANES]; 3];
        for (a, b) in a.iter().zip(b) {
            for at in 0..LANES {
                let (error, sizes) = ((a[at] - b[at]).abs(), [a[at].abs(), b[at].abs()]);
                largest[at] = larger(largest[at], larger(sizes[0], sizes[1]));
                max_error[at] = larger(max_error[at], error);
                outside[at] += if tolerance.is_exceeded(error, sizes) { 1.0 } else { 0.0 };
            }
        }
        let [values, a, b, errors, outside] =
            [values, a_squares, b_squares, errors, outside].map(|it| it.iter().sum());
        let [largest, max_error] = [largest, max_error].map(|it| it.into_iter().fold(0.0, larger));
        Self { values, squares: [a, b, errors], largest, max_error, outside }
    }

    pub(super) fn add(&mut self, more: &Self) {
        self.values += more.values;
        self.squares = std::array::from_fn(|at| self.squares[at] + more.squares[at]);
        self.largest = larger(self.largest, more.largest);
        self.max_error = larger(self.max_error, more.max_error);
        self.outside += more.outside;
    }

    /// NaN if one side is all zeros.
    pub(super) fn cosine(&self) -> f64 {
        let [a, b, errors] = self.squares;
        ((a + b - errors) / (2.0 * a.sqrt() * b.sqrt())).clamp(-1.0, 1.0)
    }
}
