//! `perf_config` strings: an optional `v<N>:`, and then integers whose meaning it decides.

use super::error::{Error, quoted};
use super::kinds::Family;
use super::target::Target;
use Field::*;
use std::fmt;
use std::num::IntErrorKind::{NegOverflow, PosOverflow};

debugcaps_core::channel! {
    /// Why each rocMLIR tuning config is refused.
    pub(super) static PARAMETERS = name("rock-tuning-parameter"), feature("tuning-debug"), package("debugcaps"), lazy();
}

macro_rules! fields {
    ($($field:ident $name:literal,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(super) enum Field { $($field),+ }

        const NAMES: &[&str] = &[$($name),+];
    };
}

fields! {
    BlockSize "blockSize",
    MPerBlock "mPerBlock",
    NPerBlock "nPerBlock",
    KPerBlock "kPerBlock",
    MPerThread "mPerThread",
    NPerThread "nPerThread",
    KpackPerBlock "kpackPerBlock",
    MPerWave "mPerWave",
    NPerWave "nPerWave",
    MnPerXdl "mnPerXdl",
    Kpack "kpack",
    SplitKFactor "splitKFactor",
    ScheduleVersion "scheduleVersion",
    OutputSwizzle "outputSwizzle",
    WavesPerEu "wavesPerEU",
    GridGroupSize "gridGroupSize",
    ForceUnroll "forceUnroll",
    Unused "unused",
}

impl Field {
    pub(super) fn name(self) -> &'static str {
        NAMES[self as usize]
    }

    pub(super) fn least(self) -> i64 {
        let may_be_zero = [OutputSwizzle, WavesPerEu, GridGroupSize, ForceUnroll, Unused];
        (!may_be_zero.contains(&self)).into()
    }

    /// What a string without the field means, for those that are no part of the tile's shape.
    pub(super) fn usual(self) -> Option<i64> {
        match self {
            SplitKFactor | ScheduleVersion | ForceUnroll | Unused => Some(1),
            OutputSwizzle => Some(2),
            WavesPerEu | GridGroupSize => Some(0),
            _ => None,
        }
    }
}

/// The fields of a string: those of the tile's shape, and then the others.
type Layout = (&'static [Field], &'static [Field]);

/// The layouts of v1, v2 and so on.
fn layouts(family: Family) -> &'static [Layout] {
    const GENERAL: &[Field] = &[BlockSize, MPerBlock, NPerBlock, KPerBlock, MPerThread, NPerThread];
    const OLD_MFMA: &[Field] = &[MPerBlock, NPerBlock, KpackPerBlock, MPerWave, MnPerXdl, Kpack];
    const OLD_WMMA: &[Field] = &[MPerBlock, NPerBlock, KpackPerBlock, MPerWave, NPerWave, Kpack];
    const V1: &[Field] = &[ForceUnroll, Unused];
    const V2: &[Field] = &[SplitKFactor, ForceUnroll, Unused];
    const V3: &[Field] = &[SplitKFactor, ScheduleVersion, OutputSwizzle, ForceUnroll, Unused];
    const V4: Layout = (
        &[MPerBlock, NPerBlock, KpackPerBlock, MPerWave, NPerWave, MnPerXdl, Kpack],
        &[
            SplitKFactor,
            ScheduleVersion,
            OutputSwizzle,
            WavesPerEu,
            GridGroupSize,
            ForceUnroll,
            Unused,
        ],
    );
    match family {
        Family::NonAccel => &[
            (GENERAL, &[]),
            (GENERAL, &[SplitKFactor]),
            (GENERAL, &[SplitKFactor, ScheduleVersion, OutputSwizzle]),
        ],
        Family::Mfma => &[(OLD_MFMA, V1), (OLD_MFMA, V2), (OLD_MFMA, V3), V4],
        Family::Wmma => &[(OLD_WMMA, V1), (OLD_WMMA, V2), (OLD_WMMA, V3), V4],
    }
}

fn length((shape, others): &Layout) -> usize {
    shape.len() + others.len()
}

/// A `perf_config` that has been read, and may yet be refused. `Display` and `Debug` give it back.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Config {
    pub(super) family: Family,
    version: u8,
    /// By field. Those that the version lacks are 0.
    pub(super) values: [i64; NAMES.len()],
}

impl Config {
    /// From 1 to 4.
    pub fn version(&self) -> u8 {
        self.version
    }

    /// rocMLIR's name and the value of each field, in the order of the string.
    pub fn fields(&self) -> Vec<(&'static str, i64)> {
        self.written().map(|field| (field.name(), self.get(field))).collect()
    }

    pub(super) fn layout(&self) -> Layout {
        layouts(self.family)[usize::from(self.version) - 1]
    }

    pub(super) fn written(&self) -> impl Iterator<Item = Field> + use<> {
        let (shape, others) = self.layout();
        shape.iter().chain(others).copied()
    }

    pub(super) fn get(&self, field: Field) -> i64 {
        self.values[field as usize]
    }
}

impl fmt::Display for Config {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.version > 1 {
            write!(out, "v{}:", self.version)?;
        }
        let values: Vec<_> = self.written().map(|field| self.get(field).to_string()).collect();
        out.write_str(&values.join(","))
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl Target {
    /// Reads a `perf_config`. The target decides what its fields mean. Quotes around it, and a
    /// `perf_config =` before it as in MLIR, are dropped.
    pub fn parse(&self, perf_config: &str) -> Result<Config, Error> {
        self.read(perf_config).inspect_err(|error| {
            debugcaps_core::debug!(
                PARAMETERS,
                "Invalid perf config {}: {error}",
                quoted(perf_config)
            );
        })
    }

    /// The config of that version whose fields have these values, in the order of its string.
    pub fn config(&self, version: u8, values: &[i64]) -> Result<Config, Error> {
        self.check_length(version, values.len())?;
        let mut config = Config { family: self.family(), version, values: Default::default() };
        for (field, value) in config.written().zip(values) {
            config.values[field as usize] = *value;
        }
        Ok(config)
    }

    fn read(&self, text: &str) -> Result<Config, Error> {
        let text = match text.split_once('=') {
            Some((key, value)) if key.trim().trim_start_matches('-') == "perf_config" => value,
            _ => text,
        };
        let text = text.trim().trim_matches(['"', '\'']).trim();
        let (prefix, list) = text.split_once(':').unwrap_or(("v1", text));
        let version = prefix.trim().strip_prefix(['v', 'V']).and_then(|number| number.parse().ok());
        let version = version.ok_or_else(|| other_kind_of_config(prefix.trim()))?;
        let count = if list.is_empty() { 0 } else { list.split(',').count() };
        self.check_length(version, count)?;
        let mut config = Config { family: self.family(), version, values: Default::default() };
        for (field, written) in config.written().zip(list.split(',').map(str::trim)) {
            config.values[field as usize] = written.parse::<i64>().map_err(|error| {
                let fault = match error.kind() {
                    PosOverflow | NegOverflow => "does not fit in 64 bits",
                    _ => "is not a whole number",
                };
                Error(format!("{} is {}, which {fault}", field.name(), quoted(written)))
            })?;
        }
        Ok(config)
    }

    fn check_length(&self, version: u8, count: usize) -> Result<(), Error> {
        let length_in =
            |family| Some(length(layouts(family).get(usize::from(version).checked_sub(1)?)?));
        let (family, ours) = (self.family().name(), layouts(self.family()));
        let fault = match length_in(self.family()) {
            Some(needed) if needed == count => return Ok(()),
            Some(needed) => {
                format!(
                    "a v{version} config for {family} has {needed} fields, and this has {count}"
                )
            }
            None => {
                format!("{family} configs go from v1 to v{}, and this is v{version}", ours.len())
            }
        };
        let other = if self.family() == Family::NonAccel { Family::Mfma } else { Family::NonAccel };
        let (data_type, chip) = (self.data_type(), self.chip());
        Err(Error(match ours.iter().position(|layout| length(layout) == count) {
            _ if length_in(other) == Some(count) => format!(
                "{fault}. It has the form of {} config, but {data_type} on {chip} is {family}",
                if other == Family::NonAccel { "a non-accel" } else { "an MFMA or WMMA" }
            ),
            Some(index) => format!("{fault}. With {count} fields, start it with v{}:", index + 1),
            None => fault,
        }))
    }
}

fn other_kind_of_config(prefix: &str) -> Error {
    Error(match prefix.to_ascii_lowercase().as_str() {
        "gemm" => "`gemm:v1:` is a GEMM config for rocMLIR's Triton-based successor, whose 11 fields \
                   and rules are other ones and are not covered. Without `gemm:` it would not mean the \
                   same. Only rocMLIR's own configs, v1 to v4, can be checked"
            .into(),
        "attn" => "`attn:` is a config for attention. Only the configs of a GEMM are covered".into(),
        _ => format!("{} is not v1, v2, v3 or v4. Only the configs of a GEMM are covered", quoted(prefix)),
    })
}
