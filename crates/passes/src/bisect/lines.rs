//! The lines of `-opt-bisect-limit` and `-Zmir-opt-bisect-limit`.
//!
//! ```text
//! BISECT: running pass (12) instcombine on main
//! BISECT: NOT running pass (13) loop-rotate on loop %3 in function main
//! ```

use crate::dump::Target;
use crate::read::llvm;
use crate::step::MODULE;
use std::fmt;

/// An optional pass on one unit.
#[derive(Clone, PartialEq)]
pub struct Pass {
    /// The pass's name.
    pub name: String,
    /// What it runs on, in the compiler's words.
    pub unit: String,
}

impl fmt::Display for Pass {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} on {}", self.name, self.unit)
    }
}

impl Pass {
    /// Whether it runs on a loop, and so LLVM prints only that.
    pub fn is_on_a_loop(&self) -> bool {
        matches!(llvm::target(&self.unit), Target::Loop(_))
    }

    /// The functions that the last of `passes` runs on. There is none for a pass on a module.
    pub fn functions_of_last(passes: &[Self]) -> Vec<String> {
        // Some releases do not name a loop's function. An earlier pass has always run on that.
        let named = passes.iter().rev().find_map(|pass| match llvm::target(&pass.unit) {
            Target::Module | Target::Part => Some(Vec::new()),
            Target::Functions(names) => {
                Some(names.iter().map(|name| without_crate_hash(name)).collect())
            }
            Target::Loop(function) => function.map(|name| vec![name.into()]),
        });
        named.unwrap_or_default()
    }
}

/// rustc writes `app[f19d]::main` for `app::main`.
fn without_crate_hash(name: &str) -> String {
    let parts =
        name.split_once('[').and_then(|(start, rest)| Some((start, rest.split_once("]::")?.1)));
    parts.map_or(name.into(), |(start, rest)| format!("{start}::{rest}"))
}

/// One such line.
pub struct Numbered {
    /// Each process counts from 1.
    pub number: usize,
    /// The pass, whether it ran or not.
    pub pass: Pass,
}

impl Numbered {
    /// `None` for any other line.
    pub fn parse(line: &[u8]) -> Option<Self> {
        let rest = String::from_utf8_lossy(line.strip_prefix(b"BISECT: ")?.trim_ascii_end());
        let rest = rest.strip_prefix("NOT ").unwrap_or(&rest).strip_prefix("running pass (")?;
        let (number, rest) = rest.split_once(") ")?;
        let (name, unit) = llvm::split_unit(rest);
        let pass = Pass { name: name.into(), unit: unit.unwrap_or(MODULE).into() };
        Some(Self { number: number.parse().ok()?, pass })
    }
}
