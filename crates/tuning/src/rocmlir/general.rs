//! The rules for kernels without matrix instructions, in rocMLIR's order.
#![allow(non_snake_case, reason = "a refusal shows these names, and users know rocMLIR's")]

use super::config::Field::{BlockSize, KPerBlock, MPerBlock, MPerThread, NPerBlock, NPerThread};
use super::lowering::Tiles;
use super::{Config, Target};
use crate::{Checks, Verdict, check};

/// Along each of M and N.
const THREADS_PER_CUWAVE: i64 = 4;

#[derive(Clone, Copy)]
pub(super) struct General {
    blockSize: i64,
    mPerBlock: i64,
    nPerBlock: i64,
    kPerBlock: i64,
    mPerThread: i64,
    nPerThread: i64,
}

impl General {
    pub(super) fn new(config: &Config) -> Self {
        Self {
            blockSize: config.get(BlockSize),
            mPerBlock: config.get(MPerBlock),
            nPerBlock: config.get(NPerBlock),
            kPerBlock: config.get(KPerBlock),
            mPerThread: config.get(MPerThread),
            nPerThread: config.get(NPerThread),
        }
    }

    /// The rows and columns that the block's threads cover at once.
    fn cluster(self) -> Option<(i64, i64)> {
        let (mCuwaves, nCuwaves) = match self.blockSize {
            64 => (2, 2),
            128 => (4, 2),
            256 => (4, 4),
            _ => return None,
        };
        Some((
            self.mPerThread * THREADS_PER_CUWAVE * mCuwaves,
            self.nPerThread * THREADS_PER_CUWAVE * nCuwaves,
        ))
    }

    pub(super) fn derived(self) -> Vec<(&'static str, i64)> {
        self.cluster().map_or(Vec::new(), |(m, n)| vec![("mPerCluster", m), ("nPerCluster", n)])
    }

    pub(super) fn check(self, target: &Target, checks: &mut impl Checks) -> Verdict {
        let Self { blockSize, mPerBlock, nPerBlock, kPerBlock, mPerThread, nPerThread } = self;
        check!(checks, "block-size", matches!(blockSize, 64 | 128 | 256))?;
        check!(
            checks,
            "m-per-thread",
            (2..=4).contains(&mPerThread),
            "gemmMPerThread is not in the range [2, 4]: {mPerThread}"
        )?;
        check!(
            checks,
            "n-per-thread",
            (2..=4).contains(&nPerThread),
            "gemmNPerThread is not in the range [2, 4]: {nPerThread}"
        )?;
        check!(
            checks,
            "thread-divides-block",
            mPerBlock % mPerThread == 0 && nPerBlock % nPerThread == 0
        )?;
        let Some((mPerCluster, nPerCluster)) = self.cluster() else { return checks.so_far() };
        check!(
            checks,
            "cluster-divides-block",
            mPerBlock % mPerCluster == 0 && nPerBlock % nPerCluster == 0
        )?;
        let tiles = Tiles { blockSize, kPerBlock, mPerBlock, nPerBlock, kpack: 1 };
        tiles.check_size(checks)?;
        tiles.check_copies(target, checks)
    }
}
