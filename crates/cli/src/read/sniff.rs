//! Says what a file that is no trace seems to be.

use std::collections::BTreeMap;

const SIGNATURES: &[(&[u8], &str)] = &[
    (b"\x7fELF", "a program or library; `debugcaps run` records one"),
    (b"PK\x03\x04", "a zip archive; unpack it first"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first, as only gzip is read"),
    (b"\xfd7zXZ", "compressed with xz; unpack it first, as only gzip is read"),
    (b"BZh", "compressed with bzip2; unpack it first, as only gzip is read"),
    (b"\x1f\x8b", "compressed with gzip twice; unpack it once"),
    (b"SQLite format 3", "an SQLite database; have its profiler export JSON"),
    (b"PERFILE2", "a recording of `perf`; open it with `perf report`"),
    (b"\x93NUMPY", "a NumPy array"),
    (b"\x89PNG", "a PNG image"),
    (b"%PDF", "a PDF document"),
    (b"<", "HTML or XML; if it was downloaded, fetch the raw file instead"),
    (b"version https://git-lfs", "a Git LFS pointer; run `git lfs pull`"),
    (b"# tracer:", "ftrace text, which Perfetto opens as it is"),
    (b"[", "a list of something other than events, which have a \"ph\""),
];

/// Whether the start of a file holds events, though something else may come first.
pub(super) fn has_events(head: &[u8]) -> bool {
    let holds = |key: &[u8]| memchr::memmem::find(head, key).is_some();
    !is_tar(head) && (holds(b"\"traceEvents\"") || holds(b"\"ph\""))
}

fn is_tar(head: &[u8]) -> bool {
    head.get(257..262) == Some(b"ustar")
}

/// `head` is the file's start after any white space, and `fields` are its JSON members.
pub(super) fn describe(head: &[u8], fields: &BTreeMap<String, Vec<u8>>) -> String {
    let is_binary = head.iter().any(|&byte| byte < b'\t');
    let kind = if head.is_empty() {
        return "the file is empty".to_owned();
    } else if let Some((_, kind)) = SIGNATURES.iter().find(|(start, _)| head.starts_with(start)) {
        (*kind).to_owned()
    } else if is_tar(head) {
        "a tar archive; unpack it first".to_owned()
    } else if is_binary {
        "binary data; if it is a Perfetto protobuf trace, `traceconv json` converts it".to_owned()
    } else if fields.is_empty() {
        let text = String::from_utf8_lossy(head);
        let start: String = text.lines().next().unwrap_or_default().chars().take(60).collect();
        format!("text that starts with `{start}`")
    } else {
        let keys: Vec<_> = fields.keys().take(6).map(String::as_str).collect();
        format!("a JSON object with no \"traceEvents\" list (it has {})", keys.join(", "))
    };
    format!("it seems to be {kind}")
}
