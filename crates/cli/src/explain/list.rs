//! Finds the configs in a file: a plain list, a tuning database, a log, or source code.

use anyhow::{Context, Result};
use debugcaps::tuning::rocmlir::Target;
use encoding_rs_io::DecodeReaderBytes;
use regex::Regex;
use std::io::Read;
use std::sync::LazyLock;

/// The text of the file, or of stdin for `-`, with `\n` between its lines.
pub(super) fn read(path: &str) -> Result<String> {
    let cure = || {
        format!(
            "{path:?} is neither a config, such as v3:64,64,64,8,4,2,1,1,2, nor a file that can be read"
        )
    };
    let source: Box<dyn Read> = match path {
        "-" => Box::new(std::io::stdin()),
        _ => Box::new(std::fs::File::open(path).with_context(cure)?),
    };
    let mut bytes = Vec::new();
    DecodeReaderBytes::new(source).read_to_end(&mut bytes).with_context(cure)?;
    Ok(String::from_utf8_lossy(&bytes).replace("\r\n", "\n").replace('\r', "\n"))
}

/// A line less its comment.
pub(super) fn content(line: &str) -> &str {
    let line = line.trim_start_matches('\u{feff}').trim();
    if line.starts_with('#') || line.starts_with("//") { "" } else { line }
}

/// What is meant as a config, whether or not it can be read.
pub(super) fn configs(line: &str) -> Vec<&str> {
    /// The fields after the first. They end at a space that follows no comma.
    const MORE_FIELDS: &str = r#"(?:[ \u{a0}]*,[ \u{a0}]*[^\s,"';#)}]+)"#;
    static PREFIXED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(r#"((?:gemm:|attn:)?v[0-9]+: *[^\s,"';]*{MORE_FIELDS}*)"#))
    });
    // Other lists of numbers, such as shapes, stand in brackets.
    static BARE: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!(r#"(?:^|[\t"'=]) *(-?[0-9]+{MORE_FIELDS}{{2,}})"#)));
    let pattern = if PREFIXED.is_match(line) { &PREFIXED } else { &BARE };
    pattern.captures_iter(line).filter_map(|found| Some(found.get(1)?.as_str())).collect()
}

/// Whether the line names another chip or type than `target`, as a tuning database's rows do.
pub(super) fn is_for_another(target: &Target, line: &str) -> bool {
    static CHIP: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(gfx[0-9a-f]+)"));
    static TYPE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|\s)-t[ =]+(\w+)"));
    static CONVOLUTION: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?:^|\t)conv(|fp16|bfp16|int8|fp8) +-"));
    let named = |pattern: &Regex| Some(pattern.captures(line)?.get(1)?.as_str());
    let convolution_type = named(&CONVOLUTION).map(|suffix| match suffix {
        "" => "f32",
        "bfp16" => "bf16",
        _ => suffix,
    });
    // For a convolution, `-t` is no type.
    let data_type = convolution_type.or_else(|| named(&TYPE)).unwrap_or(target.data_type());
    let chip = named(&CHIP).unwrap_or(target.chip());
    !Target::new(chip, data_type).is_ok_and(|named| named.with_family(target.family()) == *target)
}

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?i){text}")).expect("the patterns are fixed, and tested")
}
