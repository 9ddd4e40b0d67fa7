//! Dense and compressed matrices, row by row.

pub(crate) struct Matrix {
    pub(crate) columns: usize,
    pub(crate) values: Vec<f32>,
}

/// A matrix with two values left in each group of four along a row.
pub(crate) struct Compressed {
    /// Half as many columns as the original.
    pub(crate) kept: Matrix,
    /// Where in its group each kept value was.
    pub(crate) positions: Vec<u8>,
}

impl Matrix {
    pub(crate) fn zeros(rows: usize, columns: usize) -> Self {
        Self { columns, values: vec![0.0; rows * columns] }
    }

    pub(crate) fn random(rows: usize, columns: usize, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        Self { columns, values: (0..rows * columns).map(|_| random.f32() - 0.5).collect() }
    }

    pub(crate) fn rows(&self) -> usize {
        self.values.len() / self.columns
    }

    pub(crate) fn row(&self, index: usize) -> &[f32] {
        &self.values[index * self.columns..][..self.columns]
    }

    /// The plain product, to check against.
    pub(crate) fn dense_product(&self, right: &Self) -> Self {
        let mut product = Self::zeros(self.rows(), right.columns);
        for (row, sums) in product.values.chunks_mut(right.columns).enumerate() {
            for (inner, factor) in self.row(row).iter().enumerate() {
                sums.iter_mut()
                    .zip(right.row(inner))
                    .for_each(|(sum, value)| *sum += factor * value);
            }
        }
        product
    }

    /// NaN if any difference is.
    pub(crate) fn largest_difference(&self, other: &Self) -> f32 {
        let differences = self.values.iter().zip(&other.values).map(|(a, b)| (a - b).abs());
        differences.max_by(f32::total_cmp).unwrap_or(0.0)
    }
}
