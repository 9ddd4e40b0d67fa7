//! The part of a stream that is in memory.

use super::scan::{MAX_DEPTH, Scanner, Stop};
use std::io::{self, Read};

/// The most text that one event may take.
pub(crate) const MAX_EVENT_BYTES: usize = 16 << 20;
/// Small enough to stay in the processor's cache between reading and scanning.
const USUAL_SIZE: usize = 256 << 10;

pub(crate) struct Window<'a> {
    input: &'a mut dyn Read,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    ended: bool,
    /// The stream's bytes before the buffer.
    passed: u64,
    /// The line breaks before `counted`, a place in the buffer.
    lines: u64,
    counted: usize,
}

impl<'a> Window<'a> {
    pub(crate) fn new(input: &'a mut dyn Read) -> Self {
        let buffer = vec![0; USUAL_SIZE];
        Self { input, buffer, start: 0, end: 0, ended: false, passed: 0, lines: 0, counted: 0 }
    }

    /// What is in memory and not yet consumed.
    #[inline]
    pub(crate) fn rest(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    #[inline]
    pub(crate) fn consume(&mut self, length: usize) {
        self.start += length;
    }

    /// Whether the stream has nothing beyond [`Self::rest`].
    pub(crate) fn has_ended(&self) -> bool {
        self.ended
    }

    /// The offset of the next byte in the stream.
    #[inline]
    pub(crate) fn offset(&self) -> u64 {
        self.passed + self.start as u64
    }

    /// The line and the offset of the next byte.
    pub(crate) fn position(&mut self) -> (u64, u64) {
        let uncounted = &self.buffer[self.counted..self.start];
        self.lines += memchr::memchr_iter(b'\n', uncounted).count() as u64;
        self.counted = self.start;
        (self.lines + 1, self.offset())
    }

    /// The next byte that is not white space. It is not consumed.
    #[inline]
    pub(crate) fn peek(&mut self) -> io::Result<Option<u8>> {
        loop {
            match self.rest().first().copied() {
                Some(b' ' | b'\n' | b'\r' | b'\t') => self.start += 1,
                Some(byte) => return Ok(Some(byte)),
                None if self.extend()? => {}
                None => return Ok(None),
            }
        }
    }

    /// Runs `scan` on the rest, reading more until it has enough. It is [`Stop::Short`] only at
    /// the end of the stream or the limit of an event. Nothing is consumed.
    #[inline]
    pub(crate) fn scan<T>(
        &mut self,
        scan: impl Fn(&mut Scanner) -> Result<T, Stop>,
    ) -> io::Result<Result<T, Stop>> {
        loop {
            match scan(&mut Scanner::new(self.rest())) {
                Err(Stop::Short) if self.extend()? => {}
                outcome => return Ok(outcome),
            }
        }
    }

    /// The error for the value at hand, which is too deep or too large.
    pub(crate) fn past_limit(&mut self, stop: Stop) -> String {
        let (line, byte) = self.position();
        let problem = match stop {
            Stop::Deep => format!("nests deeper than the limit of {MAX_DEPTH} levels"),
            _ => format!("is larger than the limit of {} MiB", MAX_EVENT_BYTES >> 20),
        };
        format!("the value at line {line}, byte {byte} {problem}; remove it or shorten it")
    }

    /// Goes to the comma or bracket after a value of any size.
    pub(crate) fn pass_value(&mut self) -> io::Result<()> {
        let (mut depth, mut quoted, mut escaped) = (0_u64, false, false);
        loop {
            let end = self.rest().iter().position(|&byte| {
                match byte {
                    _ if escaped => escaped = false,
                    b'"' => quoted = !quoted,
                    _ if quoted => escaped = byte == b'\\',
                    b',' | b'}' | b']' if depth == 0 => return true,
                    b'{' | b'[' => depth += 1,
                    b'}' | b']' => depth -= 1,
                    _ => {}
                }
                false
            });
            self.consume(end.unwrap_or(self.rest().len()));
            if end.is_some() || !self.extend()? {
                return Ok(());
            }
        }
    }

    /// Reads more, and says whether there was any.
    #[inline(never)]
    pub(crate) fn extend(&mut self) -> io::Result<bool> {
        let kept = self.end - self.start;
        if self.ended || kept >= MAX_EVENT_BYTES {
            return Ok(false);
        }
        self.passed = self.position().1;
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end, self.counted) = (0, kept, 0);
        self.buffer.resize((2 * kept).clamp(USUAL_SIZE, MAX_EVENT_BYTES), 0);
        // Filled to the brim, so that a long event is scanned only once for each doubling.
        self.end += fill(self.input, &mut self.buffer[kept..])?;
        self.ended = self.end < self.buffer.len();
        Ok(self.end > kept)
    }
}

/// Reads until `buffer` is full or `input` ends, and returns how much.
pub(crate) fn fill(input: &mut dyn Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match input.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Ok(length) => filled += length,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}
