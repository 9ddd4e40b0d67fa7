//! Tells a file's format from its first bytes, or says what one that is no trace seems to be.

use super::wire::{Stream, Wire};
use debugcaps_passes::read::HOW_TO_GET_DUMPS;
use memchr::memmem;
use std::collections::BTreeMap;

/// How many bytes [`format`] wants.
pub(super) const HEAD: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Journal,
    Sqlite,
    NsysReport,
    TorchTrace,
    XSpace,
    Perfetto,
    /// Text, and whatever is not known.
    Other,
}

/// `head` is the file's start, after decompression.
pub(super) fn format(head: &[u8]) -> Format {
    match head {
        _ if head.starts_with(b"DBGCAPSJ") => Format::Journal,
        _ if head.starts_with(b"SQLite format 3\0") => Format::Sqlite,
        _ if head.starts_with(b"NVIDIA Tegra Profiler Report") => Format::NsysReport,
        _ if is_torch_trace(head) => Format::TorchTrace,
        _ if is_xspace(head) => Format::XSpace,
        _ if is_perfetto(head) => Format::Perfetto,
        _ => Format::Other,
    }
}

/// A plane starts with its id and its name, where a packet of Perfetto's has no text.
fn is_xspace(head: &[u8]) -> bool {
    let mut stream = Stream::new(head);
    let mut next = || stream.field().ok().flatten();
    let Some((1, Wire::Bytes(_))) = next() else { return false };
    let after_id = match next() {
        Some((1, Wire::Number(_))) => next(),
        other => other,
    };
    let Some((2, Wire::Bytes(length @ 1..))) = after_id else { return false };
    stream.take(length).is_ok_and(|name| !name.iter().any(u8::is_ascii_control))
}

/// The tag of the first packet is also a line break.
fn is_perfetto(head: &[u8]) -> bool {
    let is_json = opens_json(head.trim_ascii_start()) && has_events(head);
    head.starts_with(b"\n") && is_binary(head) && !is_json
}

/// Each record starts as in `V1230 07:29:57.138000 41 torch/_logging/structured.py:28] {"str":`.
fn is_torch_trace(head: &[u8]) -> bool {
    let text = String::from_utf8_lossy(head);
    let first_line = text.trim_start_matches('\u{feff}').trim_start().lines().next();
    let Some((prefix, _)) = first_line.and_then(|line| line.split_once(r#"] {""#)) else {
        return false;
    };
    let date = prefix.strip_prefix('V').and_then(|rest| rest.get(..4));
    date.is_some_and(|date| date.parse::<u16>().is_ok()) && prefix.contains(".py:")
}

fn is_binary(head: &[u8]) -> bool {
    head.iter().any(|&byte| byte < b'\t')
}

const SIGNATURES: &[(&[u8], &str)] = &[
    (b"\x7fELF", "a program or library; `debugcaps run` records one"),
    (b"PK\x03\x04", "a zip archive; unpack it first"),
    (b"\xfd7zXZ", "compressed with xz; unpack it first, as only gzip and zstd are read"),
    (b"BZh", "compressed with bzip2; unpack it first, as only gzip and zstd are read"),
    (b"\x1f\x8b", "compressed twice; unpack it once"),
    (b"\x28\xb5\x2f\xfd", "compressed twice; unpack it once"),
    (b"PAR1", "a Parquet table; query it with DuckDB, or give the trace that it was made from"),
    (b"PERFILE2", "a recording of `perf`; open it with `perf report`"),
    (b"\x93NUMPY", "a NumPy array"),
    (b"\x89PNG", "a PNG image"),
    (b"%PDF", "a PDF document"),
    (b"<", "HTML or XML; if it was downloaded, fetch the raw file instead"),
    (b"version https://git-lfs", "a Git LFS pointer; run `git lfs pull`"),
    (b"# tracer:", "ftrace text, which Perfetto opens as it is"),
];

/// Whether the start of a file is text that holds events, though something else may come first.
pub(super) fn has_events(start: &[u8]) -> bool {
    let holds = |key: &[u8]| memmem::find(start, key).is_some();
    let is_other_format = is_tar(start) || signature(start).is_some();
    !is_other_format && (holds(b"\"traceEvents\"") || holds(b"\"ph\""))
}

/// Whether the start of a file is text, and no JSON document.
pub(super) fn may_be_a_log(head: &[u8]) -> bool {
    let is_binary = head.iter().any(|&byte| byte < b'\x07');
    !is_binary && !has_events(head) && !opens_json(head.trim_ascii_start())
}

/// The length of the lines, such as a program's log, that stand before the JSON.
pub(super) fn preamble(start: &[u8]) -> usize {
    let first_event = memmem::find(start, b"\"ph\"").unwrap_or(start.len());
    let line_starts = memchr::memchr_iter(b'\n', &start[..first_event]).map(|at| at + 1);
    let mut candidates = std::iter::once(0).chain(line_starts);
    candidates.find(|&at| opens_json(&start[at..])).unwrap_or(0)
}

/// Whether all that follows a closed trace is other text, such as the rest of a log.
pub(super) fn is_epilogue(rest: &[u8]) -> bool {
    !matches!(rest.first(), Some(b'{' | b'}' | b']' | b','))
        && !opens_json(rest)
        && memmem::find(rest, b"\"ph\"").is_none()
}

fn opens_json(text: &[u8]) -> bool {
    let Some((first, rest)) = text.split_first() else { return false };
    let next = rest.trim_ascii_start().first();
    matches!((first, next), (b'{', Some(b'"')) | (b'[', Some(b'{' | b']')))
}

fn signature(start: &[u8]) -> Option<&'static str> {
    SIGNATURES.iter().find(|(prefix, _)| start.starts_with(prefix)).map(|(_, kind)| *kind)
}

fn is_tar(head: &[u8]) -> bool {
    head.get(257..262) == Some(b"ustar")
}

/// Why a file has no events. `head` is its start after any white space, and `fields` are its JSON members.
pub(super) fn describe(head: &[u8], fields: &BTreeMap<String, Vec<u8>>) -> String {
    if head.is_empty() {
        return format!("the file is empty. {HOW_TO_GET_DUMPS}");
    }
    let kind = if let Some(kind) = signature(head) {
        kind.to_owned()
    } else if head.starts_with(b"[") {
        "a list of something other than events, which have a \"ph\"".to_owned()
    } else if is_tar(head) {
        "a tar archive; unpack it first".to_owned()
    } else if is_binary(head) {
        "binary data of no format that debugcaps reads".to_owned()
    } else if fields.is_empty() {
        let text = String::from_utf8_lossy(head);
        let start: String = text.lines().next().unwrap_or_default().chars().take(60).collect();
        format!("text that starts with `{start}`. {HOW_TO_GET_DUMPS}")
    } else {
        let keys: Vec<_> = fields.keys().take(6).map(String::as_str).collect();
        format!("a JSON object with no \"traceEvents\" list (it has {})", keys.join(", "))
    };
    format!("this is not a Chrome trace: it seems to be {kind}")
}
