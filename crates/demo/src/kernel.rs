//! The kernels: one loop, with a choice of tile.

use crate::matrix::{Compressed, Matrix};

#[derive(Clone)]
pub(crate) struct Kernel {
    /// In Tensile's style, where `MT` gives the tile.
    pub(crate) name: String,
    pub(crate) tile_rows: usize,
    pub(crate) tile_columns: usize,
}

impl std::fmt::Debug for Kernel {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.name)
    }
}

impl Kernel {
    pub(crate) fn all() -> Vec<Self> {
        let kernel = |(tile_rows, tile_columns)| Self {
            name: format!("Cijk_Ailk_Bljk_SB_SPA_MT{tile_rows}x{tile_columns}"),
            tile_rows,
            tile_columns,
        };
        [(32, 64), (64, 128), (64, 256), (128, 512)].map(kernel).into()
    }

    /// Computes the rows of the product that start at `first_row`, a tile at a time.
    pub(crate) fn run(&self, a: &Compressed, b: &Matrix, first_row: usize, product: &mut [f32]) {
        product.fill(0.0);
        for start in (0..b.columns).step_by(self.tile_columns) {
            let columns = start..b.columns.min(start + self.tile_columns);
            for (row, sums) in (first_row..).zip(product.chunks_mut(b.columns)) {
                let sums = &mut sums[columns.clone()];
                let positions = &a.positions[row * a.kept.columns..];
                for (index, (factor, &position)) in
                    a.kept.row(row).iter().zip(positions).enumerate()
                {
                    let values = &b.row(index / 2 * 4 + usize::from(position))[columns.clone()];
                    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
                }
            }
        }
    }
}
