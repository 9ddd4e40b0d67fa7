//! What the real and the empty engine are both started with.

use crate::settings::DumpRequest;
use std::fmt::Display;
use std::path::PathBuf;

/// The values of a library's switches when a subgraph begins.
pub(crate) struct Request<'a> {
    pub(crate) subgraph: &'a dyn Display,
    pub(crate) dump_variable: &'static str,
    pub(crate) dump: DumpRequest,
    pub(crate) is_marking: bool,
    pub(crate) limit: Option<u64>,
    /// Empty unless `debugcaps bisect` runs the program.
    pub(crate) bisect_dir: PathBuf,
}
