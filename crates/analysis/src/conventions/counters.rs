//! The parts of names that differ from call to call, or from run to run.

use regex::Regex;
use serde_json::Value;
use std::borrow::Cow;
use std::sync::LazyLock;

/// Group 1 of each stays. The first is for serial numbers.
const PATTERNS: [&str; 3] = [
    r"(?i)((?:^|[^a-z])(?:step|iter|iteration|epoch|request|frame|token)[ _#:=-]*)[0-9]+$",
    "( at 0x)[0-9a-fA-F]{6,}",
    r"(\.py[(:]|^ProfilerStep#)[0-9]+",
];

/// `name` with `…` for each address, line number or serial number.
pub(crate) fn without_counters(name: &str) -> Cow<'_, str> {
    without(name, 0)
}

/// The same, but `fft_step2` keeps its number.
pub(crate) fn without_addresses(name: &str) -> Cow<'_, str> {
    without(name, 1)
}

fn without(name: &str, first_pattern: usize) -> Cow<'_, str> {
    static COMPILED: LazyLock<[Regex; PATTERNS.len()]> =
        LazyLock::new(|| PATTERNS.map(|pattern| Regex::new(pattern).expect("a valid pattern")));
    COMPILED[first_pattern..].iter().fold(name.into(), |name, pattern| {
        match pattern.replace_all(&name, "${1}…") {
            Cow::Owned(changed) => changed.into(),
            Cow::Borrowed(_) => name,
        }
    })
}

/// Splits what PyTorch's `emit_nvtx` calls a range, as in `aten::mm, seq = 4, op_id = 9`, into the
/// op's name and its arguments.
pub(crate) fn split_nvtx_name(text: &str) -> (&str, Vec<(String, Value)>) {
    let keys = ["seq", "op_id", "stashed seq", "sizes", "input_op_ids"];
    let find = |key| Some((text.find(&format!(", {key} = "))?, key));
    let mut places: Vec<_> = keys.into_iter().filter_map(find).collect();
    places.sort_unstable();
    let ends = places.iter().skip(1).map(|(start, _)| *start).chain([text.len()]);
    let argument = |(&(start, key), end): (&(usize, &str), usize)| {
        let value = text.get(start + ", ".len() + key.len() + " = ".len()..end).unwrap_or_default();
        (key.to_owned(), serde_json::from_str(value).unwrap_or_else(|_| value.into()))
    };
    let name = &text[..places.first().map_or(text.len(), |(start, _)| *start)];
    (name, places.iter().zip(ends).map(argument).collect())
}
