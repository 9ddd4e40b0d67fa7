//! How `debugcaps bisect --compiler` and the collector find a compiler's processes.

use std::path::Path;

/// The compilers that can be bisected.
pub const FAMILIES: [&str; 4] = ["clang", "opt", "llc", "rustc"];
/// The tool sets this to one of [`FAMILIES`].
pub const FAMILY: &str = "DCAPS_BISECT_COMPILER";
/// The path of the tool, which the collector starts in place of such a compiler.
pub const TOOL: &str = "DCAPS_BISECT_TOOL";
/// The pid of the tool that stands in for a compiler. Its own child is left alone.
pub const STAND_IN: &str = "DCAPS_BISECT_STAND_IN";

/// Whether a program is `family`, as `/usr/bin/clang++-22` is `clang` and `clang-tidy` is not.
pub fn is_of_family(program: &Path, family: &str) -> bool {
    let name = program.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let is_in_suffix = |letter: char| letter.is_ascii_digit() || "+-.".contains(letter);
    name.strip_prefix(family).is_some_and(|suffix| suffix.chars().all(is_in_suffix))
}
