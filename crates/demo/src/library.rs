//! A small sparse library. Its calls follow hipSPARSELt's, and each opens with that call's marker.

use crate::kernel::Kernel;
use crate::matrix::{Compressed, Matrix};
use debugcaps::sparselt;
use debugcaps::tuning::{Checks, Constraints, Search, Verdict, check};
use std::sync::Mutex;
use std::time::Instant;

pub(crate) struct Handle {
    threads: usize,
    kernels: Vec<Kernel>,
}

pub(crate) struct Descriptor {
    rows: usize,
    columns: usize,
}

pub(crate) struct Problem {
    m: usize,
    n: usize,
    k: usize,
}

/// A kernel is worth timing if its tile is over half full, and its strip of B stays in the cache.
impl Constraints<Kernel> for Problem {
    fn check(&self, kernel: &Kernel, checks: &mut impl Checks) -> Verdict {
        const CACHE_BYTES: usize = 1 << 20;
        check!(checks, "tile-rows", kernel.tile_rows < 2 * self.m)?;
        check!(checks, "tile-columns", kernel.tile_columns < 2 * self.n)?;
        check!(checks, "cache", self.k * kernel.tile_columns * 4 <= CACHE_BYTES)
    }
}

pub(crate) struct Plan {
    problem: Problem,
    pub(crate) kernel: Kernel,
}

impl Handle {
    pub(crate) fn new(threads: usize) -> Self {
        sparselt::init();
        let _call = sparselt::call!(Init, threads);
        Self { threads, kernels: Kernel::all() }
    }

    pub(crate) fn dense_descriptor(&self, rows: usize, columns: usize) -> Descriptor {
        let _call = sparselt::call!(DenseDescriptorInit, rows, columns);
        Descriptor { rows, columns }
    }

    pub(crate) fn structured_descriptor(
        &self,
        rows: usize,
        columns: usize,
    ) -> Result<Descriptor, String> {
        let _call = sparselt::call!(StructuredDescriptorInit, rows, columns, sparsity = "2:4");
        if !columns.is_multiple_of(4) {
            return Err(format!(
                "k is {columns}, but 2:4 sparsity needs a multiple of 4; try {}",
                columns.next_multiple_of(4)
            ));
        }
        Ok(Descriptor { rows, columns })
    }

    pub(crate) fn matmul_descriptor(&self, a: Descriptor, b: Descriptor) -> Problem {
        let _call = sparselt::call!(MatmulDescriptorInit);
        Problem { m: a.rows, n: b.columns, k: b.rows }
    }

    /// Zeroes the two smallest values of each group of four.
    pub(crate) fn prune(&self, a: &mut Matrix) {
        let _call = sparselt::call!(SpMMAPrune, rows = a.rows(), columns = a.columns);
        for group in a.values.chunks_mut(4) {
            let [first, second, ..] = by_size(group);
            (group[first], group[second]) = (0.0, 0.0);
        }
    }

    fn is_pruned(&self, a: &Matrix) -> bool {
        let call = sparselt::call!(SpMMAPruneCheck);
        let is_valid = a
            .values
            .chunks(4)
            .all(|group| group.iter().filter(|value| **value != 0.0).count() <= 2);
        call.record("valid", is_valid);
        is_valid
    }

    pub(crate) fn compress(&self, a: &Matrix) -> Result<Compressed, String> {
        if !self.is_pruned(a) {
            return Err("the matrix is not 2:4 sparse; prune it first".into());
        }
        let call = sparselt::call!(SpMMACompress, rows = a.rows(), columns = a.columns);
        let (mut values, mut positions) = (Vec::new(), Vec::new());
        for group in a.values.chunks(4) {
            let [.., third, fourth] = by_size(group);
            for position in [third.min(fourth), third.max(fourth)] {
                values.push(group[position]);
                positions.push(position as u8);
            }
        }
        call.record("bytes", size_of_val(&*values) + positions.len());
        Ok(Compressed { kept: Matrix { columns: a.columns / 2, values }, positions })
    }

    pub(crate) fn plan(&self, problem: Problem) -> Plan {
        let _call = sparselt::call!(MatmulPlanInit);
        Plan { problem, kernel: self.kernels[0].clone() }
    }

    /// Times each suitable kernel on the real data, and puts the fastest in the plan.
    pub(crate) fn search(&self, plan: &mut Plan, a: &Compressed, b: &Matrix, c: &mut Matrix) {
        let call = sparselt::call!(MatmulSearch, candidates = self.kernels.len());
        let search = Search::new("sparse matmul");
        let timed = self.kernels.iter().filter_map(|kernel| {
            let trial = search.admit(&plan.problem, kernel)?;
            let start = Instant::now();
            self.launch(kernel, a, b, c);
            let time = start.elapsed();
            trial.timed(time);
            Some((time, kernel))
        });
        if let Some((_, fastest)) = timed.min_by_key(|(time, _)| *time) {
            call.record("kernel", &fastest.name);
            plan.kernel = fastest.clone();
        }
    }

    pub(crate) fn matmul(&self, plan: &Plan, a: &Compressed, b: &Matrix, c: &mut Matrix) {
        let Problem { m, n, k } = plan.problem;
        let _call = sparselt::call!(Matmul, m, n, k);
        self.launch(&plan.kernel, a, b, c);
    }

    /// Shares bands of tiles among the threads, of which the caller is one.
    fn launch(&self, kernel: &Kernel, a: &Compressed, b: &Matrix, c: &mut Matrix) {
        let launch = sparselt::kernel!(kernel.name, threads = self.threads);
        let cause = launch.link();
        let bands = Mutex::new(c.values.chunks_mut(kernel.tile_rows * c.columns).enumerate());
        let next_band = || bands.lock().ok()?.next();
        let work = || {
            while let Some((band, product)) = next_band() {
                let first_row = band * kernel.tile_rows;
                let tiles = sparselt::kernel!("tiles", first_row);
                tiles.follow(cause);
                kernel.run(a, b, first_row, product);
            }
        };
        std::thread::scope(|scope| {
            for number in 1..self.threads {
                // If a thread cannot be had, the others do its share.
                let _ = std::thread::Builder::new()
                    .name(format!("worker {number}"))
                    .spawn_scoped(scope, work);
            }
            work();
        });
    }
}

impl Drop for Plan {
    fn drop(&mut self) {
        let _call = sparselt::call!(MatmulPlanDestroy);
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let _call = sparselt::call!(Destroy);
        self.kernels.clear();
    }
}

/// The positions in a group of four, smallest magnitude first.
fn by_size(group: &[f32]) -> [usize; 4] {
    let mut positions = [0, 1, 2, 3];
    positions.sort_by(|&a, &b| group[a].abs().total_cmp(&group[b].abs()));
    positions
}
