//! Finds the extent of JSON values without building them.
//!
//! It also accepts what real producers get wrong: bare `NaN`, trailing commas, and strings with
//! raw control characters, stray backslashes or bytes that are not UTF-8. Those set
//! [`Scanner::lax`], and `strict::rewrite` then mends the value.

use super::strict::{self, string_length, word_length};
use std::ops::Range;

/// How deeply the arrays and objects of one event may nest.
pub(crate) const MAX_DEPTH: u32 = 100;
const ONES: u64 = u64::from_ne_bytes([1; 8]);

/// Why a value was not found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stop {
    /// The bytes end inside it.
    Short,
    /// It is not JSON.
    Bad,
    /// It nests more deeply than [`MAX_DEPTH`].
    Deep,
}

#[derive(Clone, Copy)]
pub(crate) struct Scanner<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) at: usize,
    /// Whether anything passed so far was not strict JSON.
    pub(crate) lax: bool,
}

impl<'a> Scanner<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0, lax: false }
    }

    /// The next byte that is not white space.
    #[inline(always)]
    pub(crate) fn peek(&mut self) -> Result<u8, Stop> {
        loop {
            match *self.bytes.get(self.at).ok_or(Stop::Short)? {
                byte if byte > b' ' => return Ok(byte),
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                byte => return Ok(byte),
            }
        }
    }

    #[inline(always)]
    pub(crate) fn expect(&mut self, byte: u8) -> Result<(), Stop> {
        if self.peek()? != byte {
            return Err(Stop::Bad);
        }
        self.at += 1;
        Ok(())
    }

    /// Passes an object, giving `member` each key, without its quotes, and the place of its value.
    #[inline(always)]
    pub(crate) fn object(
        &mut self,
        depth: u32,
        mut member: impl FnMut(&'a [u8], Range<usize>),
    ) -> Result<(), Stop> {
        let mut is_over = self.opens(b'{', b'}')?;
        while !is_over {
            let key = self.key()?;
            member(key, self.value(depth + 1)?);
            is_over = self.closes(b'}')?;
        }
        Ok(())
    }

    /// Passes `opener`, and says whether `closer` followed at once.
    #[inline(always)]
    pub(crate) fn opens(&mut self, opener: u8, closer: u8) -> Result<bool, Stop> {
        self.expect(opener)?;
        let is_empty = self.peek()? == closer;
        self.at += usize::from(is_empty);
        Ok(is_empty)
    }

    /// Passes a key and its colon.
    #[inline(always)]
    pub(crate) fn key(&mut self) -> Result<&'a [u8], Stop> {
        self.expect(b'"')?;
        let start = self.at;
        self.rest_of_string()?;
        let key = &self.bytes[start..self.at - 1];
        self.expect(b':')?;
        Ok(key)
    }

    /// Passes a value inside `depth` arrays and objects.
    #[inline(always)]
    pub(crate) fn value(&mut self, depth: u32) -> Result<Range<usize>, Stop> {
        let first = self.peek()?;
        let start = self.at;
        match first {
            b'"' => {
                self.at += 1;
                self.rest_of_string()?;
            }
            b'{' | b'[' => self.on_a_copy(|scanner| scanner.container(first, depth))?,
            _ => self.scalar()?,
        }
        Ok(start..self.at)
    }

    /// A scanner whose address no call has seen can stay in registers.
    #[inline(always)]
    pub(crate) fn on_a_copy(
        &mut self,
        scan: impl FnOnce(&mut Self) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let mut copy = *self;
        let outcome = scan(&mut copy);
        (self.at, self.lax) = (copy.at, copy.lax);
        outcome
    }

    #[inline(never)]
    fn container(&mut self, opener: u8, depth: u32) -> Result<(), Stop> {
        if depth >= MAX_DEPTH {
            return Err(Stop::Deep);
        }
        self.on_a_copy(|scanner| {
            if opener == b'{' { scanner.object(depth, |_, _| {}) } else { scanner.array(depth) }
        })
    }

    #[inline(always)]
    fn array(&mut self, depth: u32) -> Result<(), Stop> {
        let mut is_over = self.opens(b'[', b']')?;
        while !is_over {
            self.value(depth + 1)?;
            is_over = self.closes(b']')?;
        }
        Ok(())
    }

    /// Passes the comma after an item, or `closer`.
    #[inline(always)]
    pub(crate) fn closes(&mut self, closer: u8) -> Result<bool, Stop> {
        if self.peek()? == b',' {
            self.at += 1;
            if self.peek()? != closer {
                return Ok(false);
            }
            self.lax = true;
        }
        self.expect(closer).map(|()| true)
    }

    #[inline(always)]
    fn rest_of_string(&mut self) -> Result<(), Stop> {
        // Eight bytes at a time, up to a quote, a backslash, a control character or non-ASCII.
        while let Some(chunk) = self.bytes[self.at..].first_chunk() {
            let word = u64::from_le_bytes(*chunk);
            let equal = |byte: u8| (word ^ (ONES * u64::from(byte))).wrapping_sub(ONES);
            let found =
                (equal(b'"') | equal(b'\\') | word.wrapping_sub(ONES * 0x20) | word) & (ONES << 7);
            if found != 0 {
                self.at += found.trailing_zeros() as usize / 8;
                if self.bytes[self.at] == b'"' {
                    self.at += 1;
                    return Ok(());
                }
                break;
            }
            self.at += 8;
        }
        self.on_a_copy(Self::rest_of_unusual_string)
    }

    #[cold]
    fn rest_of_unusual_string(&mut self) -> Result<(), Stop> {
        let rest = &self.bytes[self.at..];
        // A plain string comes here too if it is in the last bytes, as in a small object.
        let is_plain = |byte: &&u8| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\');
        let plain = rest.iter().take_while(is_plain).count();
        if rest.get(plain) == Some(&b'"') {
            self.at += plain + 1;
            return Ok(());
        }
        let length = string_length(rest).ok_or(Stop::Short)?;
        self.lax |= !strict::is_string(&rest[..length]);
        self.at += length + 1;
        Ok(())
    }

    #[inline(always)]
    fn scalar(&mut self) -> Result<(), Stop> {
        let rest = &self.bytes[self.at..];
        let mut length = leading_digits(rest);
        let mut plain = length == 1 || (length > 1 && rest[0] != b'0');
        if rest.get(length) == Some(&b'.') {
            let decimals = leading_digits(&rest[length + 1..]);
            plain &= decimals > 0;
            length += 1 + decimals;
        }
        if plain && matches!(rest.get(length), Some(b',' | b'}' | b']' | b'\n')) {
            self.at += length;
            return Ok(());
        }
        self.on_a_copy(Self::unusual_scalar)
    }

    #[cold]
    fn unusual_scalar(&mut self) -> Result<(), Stop> {
        let rest = &self.bytes[self.at..];
        let length = word_length(rest);
        if length == rest.len() {
            return Err(Stop::Short);
        }
        if !strict::is_word(&rest[..length]) {
            strict::mend_word(&rest[..length]).ok_or(Stop::Bad)?;
            self.lax = true;
        }
        self.at += length;
        Ok(())
    }
}

/// Counts eight bytes at a time.
#[inline(always)]
fn leading_digits(bytes: &[u8]) -> usize {
    let mut count = 0;
    while let Some(chunk) = bytes[count..].first_chunk() {
        let word = u64::from_le_bytes(*chunk) ^ (ONES * u64::from(b'0'));
        let found = (word.wrapping_add(ONES * (0x80 - 10)) | word) & (ONES << 7);
        if found != 0 {
            return count + found.trailing_zeros() as usize / 8;
        }
        count += 8;
    }
    count + bytes[count..].iter().take_while(|byte| byte.is_ascii_digit()).count()
}
