//! The file of `--map`: two names a line.

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytes;
use std::fs::File;
use std::path::Path;

/// The first of these that a line has divides it, so that a name may hold any later one.
const SEPARATORS: [&str; 7] = ["\t", " = ", "->", "=", ",", ";", " "];

pub(super) fn read(path: &Path) -> Result<Vec<[String; 2]>> {
    let text =
        File::open(path).and_then(|file| std::io::read_to_string(DecodeReaderBytes::new(file)));
    let text = text.with_context(|| format!("cannot read {}", path.display()))?;
    let is_content = |line: &str| line.contains(char::is_alphanumeric) && !line.starts_with('#');
    let text = text.replace("\r\n", "\n");
    let lines =
        text.split(['\n', '\r']).map(str::trim).zip(1..).filter(|(line, _)| is_content(line));
    let names = |(line, number): (&str, u64)| {
        let halves = SEPARATORS.iter().find_map(|separator| line.split_once(separator));
        let names = halves
            .map(|(a, b)| [a, b].map(|name| name.trim().trim_matches(['"', '\'']).to_owned()));
        names.filter(|names| !names.iter().any(String::is_empty)).with_context(|| {
            format!(
                "line {number} of {} has one name. Write `NAME IN A = NAME IN B`",
                path.display()
            )
        })
    };
    lines.map(names).collect()
}
