//! Cuts a log at the headers of its dumps, with only one dump in memory.

use memchr::{memchr, memmem, memrchr};
use std::io::{self, ErrorKind, Read};
use std::ops::{ControlFlow, Range};

/// It stays in the processor's cache while it is searched, compared and split.
const CHUNK: u64 = 256 << 10;
/// No compiler prints so much between two headers.
const LARGEST_SECTION: usize = 1 << 30;

/// Every header has this in it, and IR seldom has.
const MARK: &[u8] = b" IR ";

/// Gives `visit` each header that `is_header` accepts, with all the text up to the next one. If
/// reading fails, it has been given all that came before.
pub(crate) fn split(
    mut log: impl Read,
    is_header: impl Fn(&str) -> bool,
    mut visit: impl FnMut(&str, &[u8]) -> ControlFlow<()>,
) -> io::Result<()> {
    let mark = memmem::Finder::new(MARK);
    let mut buffer = Vec::new();
    let mut header: Option<Range<usize>> = None;
    // The lines before this have been searched.
    let mut searched = 0;
    loop {
        let old_length = buffer.len();
        let outcome = log.by_ref().take(CHUNK).read_to_end(&mut buffer);
        let is_at_end = !matches!(outcome, Ok(1..));
        let whole_lines = match memrchr(b'\n', &buffer[old_length..]) {
            _ if is_at_end => buffer.len(),
            Some(last) => old_length + last + 1,
            None => searched,
        };
        while let Some(found) = mark.find(&buffer[searched..whole_lines]) {
            let (above, below) = buffer[searched..whole_lines].split_at(found);
            let start = searched + memrchr(b'\n', above).map_or(0, |newline| newline + 1);
            searched += found + memchr(b'\n', below).map_or(below.len(), |newline| newline + 1);
            if is_header(&text(&buffer[start..searched]))
                && let Some(last) = header.replace(start..searched)
                && visit(&text(&buffer[last.clone()]), &buffer[last.end..start]).is_break()
            {
                return Ok(());
            }
        }
        if is_at_end {
            if let Some(last) = header {
                let _ = visit(&text(&buffer[last.clone()]), &buffer[last.end..]);
            }
            return outcome.map(drop);
        }
        let done = header.as_ref().map_or(whole_lines, |header| header.start);
        buffer.drain(..done);
        searched = whole_lines - done;
        header = header.map(|header| 0..header.len());
        if buffer.len() > LARGEST_SECTION {
            let message = "one dump or line of it is larger than the limit of 1 GiB";
            return Err(io::Error::new(ErrorKind::FileTooLarge, message));
        }
    }
}

fn text(line: &[u8]) -> std::borrow::Cow<'_, str> {
    let line = line.trim_ascii_end();
    str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Into::into)
}
