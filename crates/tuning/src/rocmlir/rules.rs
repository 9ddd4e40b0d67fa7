//! What all families share: the range of each field, and the way into their own rules.
#![allow(non_snake_case, reason = "a refusal shows these names, and users know rocMLIR's")]

use super::accelerated::Accelerated;
use super::config::Field::{
    KPerBlock, Kpack, KpackPerBlock, MPerBlock, NPerBlock, ScheduleVersion,
};
use super::config::PARAMETERS;
use super::general::General;
use super::lowering::is_double_buffered;
use super::{Config, Family, Target};
use crate::{Checks, Constraints, Verdict, check};

/// Far above any real tile, and low enough that no product of fields can overflow.
pub(super) const MAX_FIELD: i64 = 1 << 16;

impl Constraints<Config> for Target {
    fn check(&self, config: &Config, checks: &mut impl Checks) -> Verdict {
        if let Some(Err(reason)) = PARAMETERS.is_on().then(|| Unlogged(self).explain(config)) {
            debugcaps_core::debug!(PARAMETERS, "{} {}: {reason}", self.chip(), self.data_type());
        }
        Unlogged(self).check(config, checks)
    }
}

/// The rules, with no word on the debug channel.
pub(super) struct Unlogged<'a>(pub(super) &'a Target);

impl Constraints<Config> for Unlogged<'_> {
    fn check(&self, config: &Config, checks: &mut impl Checks) -> Verdict {
        let target = self.0;
        Computable(target).check(config, checks)?;
        match target.family() {
            Family::NonAccel => General::new(config).check(target, checks)?,
            _ => Accelerated::new(target, config).check(checks)?,
        }
        let (ldsBytes, ldsLimit) = (target.tile_bytes(config), target.lds_limit());
        check!(
            checks,
            "lds-fits",
            ldsBytes <= ldsLimit,
            "lowering fails with \"requires too much LDS\""
        )
    }
}

/// What must hold before anything is computed from the fields. rocMLIR itself divides by zero.
struct Computable<'a>(&'a Target);

impl Constraints<Config> for Computable<'_> {
    fn check(&self, config: &Config, checks: &mut impl Checks) -> Verdict {
        let (parsedFor, family) = (config.family, self.0.family());
        check!(checks, "family", parsedFor == family, "the config is for another family")?;
        checks.so_far()?;
        for field in config.written() {
            let (value, least) = (config.get(field), field.least());
            check!(
                checks,
                "field-range",
                (least..=MAX_FIELD).contains(&value),
                "{} is not in the range [{least}, {MAX_FIELD}]: {value}",
                field.name()
            )?;
        }
        checks.so_far()?;
        Accelerated::check_old_mfma(config, checks)?;
        checks.so_far()
    }
}

impl Target {
    /// The values that the rules compute from `config`, by name. There are none if a field is so
    /// far out that they cannot be computed.
    pub fn derived(&self, config: &Config) -> Vec<(&'static str, i64)> {
        let Some(bytes) = self.lds_bytes(config) else { return Vec::new() };
        let mut values = match self.family() {
            Family::NonAccel => General::new(config).derived(),
            _ => Accelerated::new(self, config).derived(),
        };
        values.retain(|(name, _)| {
            // Older MFMA strings have an mPerWave, but it is recomputed.
            (*name == "mPerWave" && config.version() < 4 && self.family() == Family::Mfma)
                || config.written().all(|field| field.name() != *name)
        });
        values.push(("ldsBytes", bytes));
        values
    }

    /// The shared memory that a block's tiles take, in all their buffers. A config is refused if
    /// that is over [`lds_limit`](Self::lds_limit).
    pub fn lds_bytes(&self, config: &Config) -> Option<i64> {
        Computable(self).allows(config).then(|| self.tile_bytes(config))
    }

    /// For a config whose fields are in range.
    fn tile_bytes(&self, config: &Config) -> i64 {
        let is_accelerated = self.family() != Family::NonAccel;
        let kPerBlock = if is_accelerated {
            config.get(KpackPerBlock) * config.get(Kpack)
        } else {
            config.get(KPerBlock)
        };
        let has_two = is_accelerated && is_double_buffered(config.get(ScheduleVersion));
        let buffers = if has_two { 2 } else { 1 };
        let values = kPerBlock * (config.get(MPerBlock) + config.get(NPerBlock));
        buffers * values * self.element_bits() / 8
    }
}
