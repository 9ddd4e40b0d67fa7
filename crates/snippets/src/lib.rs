//! A compiler's IR around every pass, its final IR, and pass bisection.
//!
//! Implement [`Ir`], and wrap each pass in one call:
//!
//! ```
//! use debugcaps::snippets::{self, Ir};
//! use std::fmt;
//!
//! struct Program(Vec<String>);
//!
//! impl Ir for Program {
//!     fn print(&self, out: &mut dyn fmt::Write) -> fmt::Result {
//!         self.0.iter().try_for_each(|line| writeln!(out, "{line}"))
//!     }
//! }
//!
//! snippets::init();
//! let mut program = Program(vec!["load".into(), "nop".into()]);
//! let subgraph = snippets::Subgraph::new("main");
//! subgraph.optional("RemoveNops", &mut program, |program| program.0.retain(|op| op != "nop"));
//! subgraph.required("AddReturn", &mut program, |program| program.0.push("return".into()));
//! subgraph.dump_final(&program);
//! assert_eq!(program.0, ["load", "return"]);
//! ```
//!
//! The feature `snippets-debug` of `debugcaps` compiles these in. [`switches!`] declares them under
//! a library's own prefix and feature.
//!
//! | Variable | Does |
//! |---|---|
//! | `OV_SNIPPETS_DUMP_LIR="passes=all formats=text changed_only"` | Writes the IR around passes |
//! | `OV_SNIPPETS_ENABLE_MARKER=1` | Puts each pass in the trace |
//! | `DEBUGCAPS_PASS_LIMIT=N` | Skips optional passes after the Nth |

mod graph;
mod ir;
mod settings;
mod subgraph;
mod switches;

cfg_if::cfg_if! {
    if #[cfg(feature = "snippets-debug")] {
        mod engine;
        mod formats;
    } else {
        #[path = "engine/compiled_out.rs"]
        mod engine;
    }
}

pub use graph::{Graph, Operation, OperationId};
pub use ir::Ir;
pub use subgraph::Subgraph;
pub use switches::{SWITCHES, Switches};

/// Says how to rebuild if a variable of [`SWITCHES`] is set and its feature is off. Call it where
/// the compiler is set up.
///
/// `debugcaps::init` does not, since the variables may be meant for OpenVINO itself.
pub fn init() {
    SWITCHES.init();
}

/// For our macros. Not public API.
#[doc(hidden)]
pub mod __private {
    pub use crate::settings::{DumpRequest, LastPass};
    pub use core::option::Option;
    pub use core::primitive::bool;
    pub use core::{cfg, compile_error, concat};
    pub use debugcaps_core::switch;
    pub use std::path::PathBuf;
}
