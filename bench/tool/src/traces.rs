//! Large traces in the styles of three producers.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Style {
    /// Short complete events, as debugcaps writes them.
    Complete,
    /// Bare begins and ends, as Chrome writes them: the most events for their size.
    BeginEnd,
    /// Indented events with long arguments, as PyTorch writes them.
    PyTorch,
}

/// Writes about `bytes` of nested slices with 300 names on 8 threads. Returns how many slices.
pub(crate) fn write(style: Style, bytes: u64, path: &Path) -> io::Result<u64> {
    let mut out = BufWriter::new(File::create(path)?);
    let mut random = fastrand::Rng::with_seed(1);
    let (mut slices, mut written, mut now) = (0, 0, 0);
    out.write_all(b"{\"traceEvents\":[\n")?;
    while written < bytes {
        let (tid, start) = (random.u64(41..49), now);
        let mut text = String::new();
        // A slice is written when it ends, so a parent follows its children.
        for child in (0..8).rev() {
            let from = if child == 0 { start } else { now + 2000 };
            now = now + 2000 + random.u64(1000..9000);
            text += &slice(style, random.u32(0..300), tid, from, now, slices);
            slices += 1;
        }
        now += 2000;
        written += text.len() as u64;
        out.write_all(text.as_bytes())?;
    }
    out.write_all(br#"{"ph":"M","pid":41,"name":"process_name","args":{"name":"bench"}}]}"#)?;
    out.flush().map(|()| slices)
}

fn slice(style: Style, name: u32, tid: u64, start: u64, end: u64, index: u64) -> String {
    let micros = |nanos: u64| format!("{}.{:03}", nanos / 1000, nanos % 1000);
    let (ts, dur, m) = (micros(start), micros(end - start), index % 512);
    match style {
        Style::Complete => format!(
            r#"{{"ph":"X","pid":41,"tid":{tid},"ts":{ts},"dur":{dur},"cat":"mylib","name":"op_{name}","args":{{"m":{m}}}}},
"#
        ),
        Style::BeginEnd => format!(
            r#"{{"ph":"B","pid":41,"tid":{tid},"ts":{},"name":"op_{name}"}},
{{"ph":"E","pid":41,"tid":{tid},"ts":{}}},
"#,
            start / 1000,
            end / 1000,
        ),
        Style::PyTorch => format!(
            r#"  {{
    "ph": "X", "cat": "cpu_op", "name": "aten::op_{name}", "pid": 41, "tid": {tid},
    "ts": {}, "dur": {dur},
    "args": {{
      "External id": {index}, "Input type": ["float", "float", "Scalar"], "Input Dims": [[{m}, 768], [768, 768], []], "Ev Idx": {index}
    }}
  }},
"#,
            micros(start + 1_400_000_000_000_000),
        ),
    }
}
