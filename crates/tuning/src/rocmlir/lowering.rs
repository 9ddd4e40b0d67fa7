//! What rocMLIR refuses after a config has passed its family's rules, as it lowers the kernel.
#![allow(non_snake_case, reason = "a refusal shows these names, and users know rocMLIR's")]

use super::Target;
use crate::{Checks, Verdict, check};

/// The widest load of one thread.
const VECTOR_BITS: i64 = 128;

/// The parts of A and B that a block's threads copy to shared memory together.
#[derive(Clone, Copy)]
pub(super) struct Tiles {
    pub(super) blockSize: i64,
    pub(super) kPerBlock: i64,
    pub(super) mPerBlock: i64,
    pub(super) nPerBlock: i64,
    pub(super) kpack: i64,
}

impl Tiles {
    pub(super) fn check_size(self, checks: &mut impl Checks) -> Verdict {
        let Self { blockSize, kPerBlock, mPerBlock, nPerBlock, .. } = self;
        check!(
            checks,
            "copy-per-thread",
            kPerBlock * mPerBlock >= blockSize && kPerBlock * nPerBlock >= blockSize,
            "a tile has fewer values than the block has threads to copy them"
        )
    }

    pub(super) fn check_copies(self, target: &Target, checks: &mut impl Checks) -> Verdict {
        let Self { kPerBlock, mPerBlock, nPerBlock, .. } = self;
        let (Some((aCopyK, aCopyM)), Some((bCopyK, bCopyN))) =
            (self.copy(target, mPerBlock), self.copy(target, nPerBlock))
        else {
            return checks.so_far();
        };
        check!(
            checks,
            "copy-fits-tile",
            aCopyK <= kPerBlock
                && aCopyM <= mPerBlock
                && bCopyK <= kPerBlock
                && bCopyN <= nPerBlock,
            "a thread's share of a tile is longer than the tile"
        )
    }

    /// How far a thread's share of a tile reaches along K and along its other side, if it has one.
    fn copy(self, target: &Target, side: i64) -> Option<(i64, i64)> {
        let share = (self.kPerBlock * side).checked_div(self.blockSize).filter(|&it| it > 0)?;
        let vector = greatest_common_divisor(VECTOR_BITS / target.element_bits(), share);
        Some(if self.kpack == 1 { (share / vector, vector) } else { (vector, share / vector) })
    }
}

fn greatest_common_divisor(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

/// Whether a schedule loads from global memory straight into shared memory.
pub(super) fn is_direct(scheduleVersion: i64) -> bool {
    matches!(scheduleVersion, 3 | 4)
}

/// Whether a schedule fills one buffer in shared memory while it computes from another.
pub(super) fn is_double_buffered(scheduleVersion: i64) -> bool {
    matches!(scheduleVersion, 2 | 4)
}

/// Only some chips have the direct schedules.
pub(super) fn last_schedule(target: &Target) -> i64 {
    if matches!(target.chip(), "gfx942" | "gfx950" | "gfx1250") { 4 } else { 2 }
}

pub(super) fn check_schedule(
    target: &Target,
    scheduleVersion: i64,
    checks: &mut impl Checks,
) -> Verdict {
    let lastVersion = last_schedule(target);
    check!(
        checks,
        "schedule-version",
        scheduleVersion <= lastVersion,
        "{} has schedules 1 to {lastVersion}",
        target.chip()
    )
}
