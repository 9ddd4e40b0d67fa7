//! The rules for MFMA and WMMA kernels, in rocMLIR's order.
#![allow(non_snake_case, reason = "a refusal shows these names, and users know rocMLIR's")]

use super::config::Field::*;
use super::instructions::{mfma_k_base, mfma_spans, wmma_input_length};
use super::lowering::{Tiles, check_schedule, is_direct, is_double_buffered};
use super::{Config, Family, Target};
use crate::{Checks, Verdict, check};

/// How many waves an MFMA string before v4 shares between M and N.
const OLD_MFMA_WAVES: i64 = 4;

#[derive(Clone, Copy)]
pub(super) struct Accelerated<'a> {
    target: &'a Target,
    mPerBlock: i64,
    nPerBlock: i64,
    kpackPerBlock: i64,
    mPerWave: i64,
    nPerWave: i64,
    mnPerXdl: i64,
    kpack: i64,
    scheduleVersion: i64,
    forceUnroll: i64,
    waveSize: i64,
    blockSize: i64,
    kPerBlock: i64,
}

impl<'a> Accelerated<'a> {
    /// What `new` needs of a config whose fields are in range.
    pub(super) fn check_old_mfma(config: &Config, checks: &mut impl Checks) -> Verdict {
        if config.family == Family::Mfma && config.version() < 4 {
            let (mPerWave, mPerBlock) = (config.get(MPerWave), config.get(MPerBlock));
            check!(checks, "wave-fits-block", mPerWave <= mPerBlock)?;
        }
        Ok(())
    }

    pub(super) fn new(target: &'a Target, config: &Config) -> Self {
        let [mPerBlock, nPerBlock, kpackPerBlock, mut mPerWave, mut nPerWave, mut mnPerXdl, kpack] =
            [MPerBlock, NPerBlock, KpackPerBlock, MPerWave, NPerWave, MnPerXdl, Kpack]
                .map(|field| config.get(field));
        let is_mfma = target.family() == Family::Mfma;
        if config.version() < 4 && is_mfma {
            let mWaves = (mPerBlock / mPerWave).min(OLD_MFMA_WAVES);
            mPerWave = mPerBlock / mWaves;
            nPerWave = (nPerBlock / (OLD_MFMA_WAVES / mWaves)).max(mnPerXdl);
        } else if config.version() < 4 {
            mnPerXdl = 16;
        }
        let waveSize = if is_mfma { 64 } else { 32 };
        Self {
            target,
            mPerBlock,
            nPerBlock,
            kpackPerBlock,
            mPerWave,
            nPerWave,
            mnPerXdl,
            kpack,
            scheduleVersion: config.get(ScheduleVersion),
            forceUnroll: config.get(ForceUnroll),
            waveSize,
            blockSize: waveSize * (mPerBlock / mPerWave) * (nPerBlock / nPerWave),
            kPerBlock: kpackPerBlock * kpack,
        }
    }

    fn is_mfma(self) -> bool {
        self.target.family() == Family::Mfma
    }

    /// `kBase` and `spans`.
    fn mfma(self) -> Option<(i64, i64)> {
        mfma_k_base(self.target.generation, self.target.inputs).zip(mfma_spans(self.mnPerXdl))
    }

    fn wmma_input_length(self) -> Option<i64> {
        wmma_input_length(self.target.generation, self.target.inputs, self.kPerBlock)
    }

    /// The smaller side of a wave's tile, and what K must then be a multiple of.
    fn steps(self) -> (i64, i64) {
        let minPerWave = self.mPerWave.min(self.nPerWave);
        (minPerWave, if minPerWave <= 16 { 4 } else { 2 })
    }

    pub(super) fn derived(self) -> Vec<(&'static str, i64)> {
        let (minPerWave, kStep) = self.steps();
        let mut values = vec![
            ("mPerWave", self.mPerWave),
            ("nPerWave", self.nPerWave),
            ("mnPerXdl", self.mnPerXdl),
            ("waveSize", self.waveSize),
            ("blockSize", self.blockSize),
            ("kPerBlock", self.kPerBlock),
            ("minPerWave", minPerWave),
            ("kStep", kStep),
        ];
        if !self.is_mfma() {
            values.extend(self.wmma_input_length().map(|length| ("inputLength", length)));
        } else if let Some((kBase, spans)) = self.mfma() {
            values.extend([("kBase", kBase), ("spans", spans)]);
        }
        values
    }

    pub(super) fn check(self, checks: &mut impl Checks) -> Verdict {
        let Self { mPerBlock, nPerBlock, kPerBlock, kpackPerBlock, mPerWave, nPerWave, .. } = self;
        let Self { mnPerXdl, blockSize, waveSize, forceUnroll, .. } = self;
        let (minPerWave, kStep) = self.steps();
        let tiles = Tiles { blockSize, kPerBlock, mPerBlock, nPerBlock, kpack: self.kpack };

        check_schedule(self.target, self.scheduleVersion, checks)?;
        check!(checks, "max-block-size", blockSize <= 1024)?;
        if !self.is_mfma() {
            check!(checks, "xdl-is-16", mnPerXdl == 16)?;
        }
        check!(checks, "xdl-fits-wave", mnPerXdl <= mPerWave && mnPerXdl <= nPerWave)?;
        if self.is_mfma() {
            check!(
                checks,
                "whole-steps",
                mPerBlock % minPerWave == 0
                    && nPerBlock % minPerWave == 0
                    && kPerBlock % kStep == 0
            )?;
        } else {
            check!(
                checks,
                "whole-steps",
                mPerBlock % minPerWave == 0
                    && nPerBlock % minPerWave == 0
                    && kpackPerBlock % kStep == 0
            )?;
        }
        check!(checks, "min-block-size", blockSize >= waveSize)?;
        check!(checks, "m-wave-divides-block", mPerBlock % mPerWave == 0)?;
        check!(checks, "n-wave-divides-block", nPerBlock % nPerWave == 0)?;
        check!(checks, "xdl-divides-m-wave", mPerWave % mnPerXdl == 0)?;
        check!(checks, "xdl-divides-n-wave", nPerWave % mnPerXdl == 0)?;
        if self.is_mfma() {
            tiles.check_size(checks)?;
        }
        check!(checks, "force-unroll", forceUnroll != 0)?;
        if self.is_mfma() {
            self.check_mfma(checks)?;
        } else {
            self.check_wmma(checks)?;
            tiles.check_size(checks)?;
        }
        // A direct copy is divided by the layout of the matrices, which a config does not give.
        if is_direct(self.scheduleVersion) {
            return Ok(());
        }
        tiles.check_copies(self.target, checks)
    }

    fn check_mfma(self, checks: &mut impl Checks) -> Verdict {
        let Self { target, kpack, kpackPerBlock, kPerBlock, mnPerXdl, .. } = self;
        let hasInstructions = mfma_k_base(target.generation, target.inputs).is_some();
        check!(
            checks,
            "mfma-instruction",
            hasInstructions && matches!(mnPerXdl, 16 | 32 | 64..),
            "{} has no MFMA instruction for {} with mnPerXdl {mnPerXdl}",
            target.chip(),
            target.data_type()
        )?;
        let Some((kBase, spans)) = self.mfma() else { return checks.so_far() };
        if (2..kBase).contains(&kpack) && is_double_buffered(self.scheduleVersion) {
            // The whole tile is read into registers, so one instruction can take several kpacks.
            check!(checks, "kpack-divides-k-base", kBase % kpack == 0)?;
            check!(checks, "k-covers-instruction", kPerBlock >= kBase * spans)
        } else if kpack > 1 {
            check!(
                checks,
                "kpack-covers-k-base",
                kpack >= kBase,
                "only the double-buffered schedules, 2 and 4, allow a smaller kpack"
            )?;
            check!(checks, "kpacks-cover-spans", kpackPerBlock >= spans)
        } else {
            check!(checks, "k-covers-instruction", kpackPerBlock >= kBase * spans)
        }
    }

    fn check_wmma(self, checks: &mut impl Checks) -> Verdict {
        let Self { target, mPerWave, nPerWave, kPerBlock, .. } = self;
        let Some(inputLength) = self.wmma_input_length() else {
            let (chip, data_type, hasInstruction) = (target.chip(), target.data_type(), false);
            return check!(
                checks,
                "wmma-instruction",
                hasInstruction,
                "{chip} has no WMMA instruction for {data_type}"
            );
        };
        check!(
            checks,
            "wmma-instruction",
            mPerWave % inputLength == 0 && nPerWave % inputLength == 0
        )?;
        check!(checks, "input-divides-k", kPerBlock % inputLength == 0)
    }
}
