//! The bytes of a record: its head, and the encoding of numbers, text and values.
//!
//! A head gives the tag and the length of the rest, so a reader can pass over tags and trailing
//! fields that it does not know. `docs/reference/journal.md` says what follows each tag.

use crate::Value;

pub(super) mod tag {
    pub(in super::super) const CLOCK: u8 = 1;
    pub(in super::super) const LABEL: u8 = 2;
    pub(in super::super) const RESUME: u8 = 3;
    pub(in super::super) const THREAD: u8 = 4;
    pub(in super::super) const SERIAL: u8 = 5;
    pub(in super::super) const BEGIN: u8 = 6;
    pub(in super::super) const MARK: u8 = 7;
    pub(in super::super) const COUNTER: u8 = 8;
    pub(in super::super) const END: u8 = 9;
    pub(in super::super) const THREAD_END: u8 = 10;
    pub(in super::super) const NOTE: u8 = 11;
    pub(in super::super) const LINKED: u8 = 12;
    pub(in super::super) const FOLLOWS: u8 = 13;
    /// As versions 1 and 2 have it.
    pub(in super::super) const OLD_DEVICE: u8 = 14;
    pub(in super::super) const FACT: u8 = 15;
    pub(in super::super) const RETIMED: u8 = 16;
    pub(in super::super) const WITHDRAWN: u8 = 17;
    /// Added to `BEGIN`, `MARK` or `COUNTER` whose arguments are words of four bytes, or of eight.
    pub(in super::super) const NARROW: u8 = 12;
    pub(in super::super) const WIDE: u8 = 15;
    pub(in super::super) const DEVICE: u8 = 24;
}

const ABSENT: u8 = 0;
const FALSE: u8 = 1;
const TRUE: u8 = 2;
/// Integers as versions 1 and 2 have them.
const UNSIGNED_VARINT: u8 = 3;
const SIGNED_VARINT: u8 = 4;
const F32: u8 = 5;
const F64: u8 = 6;
const ADDRESS: u8 = 7;
const TEXT: u8 = 8;
/// An integer's type is one of these plus the number of its bytes, so writing it takes no loop.
const UNSIGNED: u8 = 0x10;
const SIGNED: u8 = 0x20;
const INTEGER_LENGTH: u8 = 0xf;
/// A type and eight bytes.
pub(super) const MAX_NUMBER: usize = 9;

/// The most bytes kept of a name, category or key.
pub(super) const MAX_NAME: usize = 4096;
const CUT: &str = "…[cut]";

pub(super) const MAX_VARINT: usize = 10;
/// A long head is the tag and three bytes of length.
pub(super) const LONG_HEAD: usize = 4;
/// A medium one is the tag with this bit, and one byte of length.
const MEDIUM: u8 = 0x40;
pub(super) const MEDIUM_HEAD: usize = 2;
/// A short one is one byte with this bit, then three bits of length and four of tag.
const SHORT: u8 = 0x80;
pub(super) const CLOCK_LENGTH: usize = LONG_HEAD + 16;
/// The tick counts that a record can hold.
pub(super) const TICK_RANGE: u64 = 1 << 24;
pub(super) const TICKS_LENGTH: usize = 3;

/// For a tag below 16 and at most seven bytes of fields.
#[inline(always)]
pub(super) fn short_head(tag: u8, length: u8) -> u64 {
    (SHORT | length << 4 | tag).into()
}

#[inline(always)]
pub(super) fn medium_head(tag: u8, length: u8) -> u64 {
    u16::from_le_bytes([MEDIUM | tag, length]).into()
}

#[inline(always)]
pub(super) fn long_head(tag: u8, length: usize) -> [u8; LONG_HEAD] {
    (u32::from(tag) | (length as u32) << 8).to_le_bytes()
}

/// The most that [`Encoder::name`] writes.
#[inline]
pub(super) fn name_bound(name: &str) -> usize {
    text_bound(name, MAX_NAME)
}

#[inline]
fn text_bound(text: &str, limit: usize) -> usize {
    MAX_VARINT + text.len().min(limit) + CUT.len()
}

/// The most that [`Encoder::value`] writes.
#[inline]
pub(super) fn value_bound(value: &Value<'_>) -> usize {
    match value {
        Value::Text(text) => 1 + text_bound(text, Value::MAX_TEXT),
        _ => MAX_NUMBER,
    }
}

/// The most that `values` take in a record.
#[inline(always)]
pub(super) fn values_bound(values: &[Value<'_>]) -> usize {
    values.iter().map(value_bound).sum()
}

/// Writes into space whose size the caller has checked against the bounds above.
pub(super) struct Encoder<'a> {
    space: &'a mut [u8],
    length: usize,
}

impl<'a> Encoder<'a> {
    #[inline]
    pub(super) fn new(space: &'a mut [u8]) -> Self {
        Self { space, length: 0 }
    }

    /// Encodes at most `bound` bytes apart from any chunk.
    pub(super) fn detached(bound: usize, encode: impl FnOnce(&mut Encoder<'_>)) -> Vec<u8> {
        let mut bytes = vec![0; bound];
        let mut out = Encoder::new(&mut bytes);
        encode(&mut out);
        let length = out.length;
        bytes.truncate(length);
        bytes
    }

    #[inline]
    pub(super) fn length(&self) -> usize {
        self.length
    }

    #[inline(always)]
    pub(super) fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.space[self.length..][..bytes.len()].copy_from_slice(bytes);
        self.length += bytes.len();
        self
    }

    /// A record with a long head, whose fields `encode` writes.
    #[inline(always)]
    pub(super) fn record(&mut self, tag: u8, encode: impl FnOnce(&mut Self)) {
        let head = self.length;
        self.length += LONG_HEAD;
        encode(self);
        let length = self.length - head - LONG_HEAD;
        self.space[head..][..LONG_HEAD].copy_from_slice(&long_head(tag, length));
    }

    #[inline(always)]
    pub(super) fn ticks(&mut self, ticks: u32) -> &mut Self {
        self.bytes(&ticks.to_le_bytes()[..TICKS_LENGTH])
    }

    /// It needs room for the longest, which spares each byte a check.
    #[inline(always)]
    pub(super) fn varint(&mut self, mut number: u64) -> &mut Self {
        for byte in &mut self.space[self.length..][..MAX_VARINT] {
            self.length += 1;
            if number < 0x80 {
                *byte = number as u8;
                break;
            }
            *byte = number as u8 | 0x80;
            number >>= 7;
        }
        self
    }

    #[inline(always)]
    pub(super) fn name(&mut self, name: &str) -> &mut Self {
        self.text(name, MAX_NAME)
    }

    #[inline(always)]
    fn text(&mut self, text: &str, limit: usize) -> &mut Self {
        if text.len() <= limit {
            return self.varint(text.len() as u64).bytes(text.as_bytes());
        }
        self.length += cut_text(&mut self.space[self.length..], text, limit);
        self
    }

    #[inline(always)]
    pub(super) fn value(&mut self, value: &Value<'_>) -> &mut Self {
        let left = put_value(&mut self.space[self.length..], value).map(|rest| rest.len());
        self.length = self.space.len() - left.expect("the room was checked");
        self
    }
}

/// Writes `value` with its type at the start of `free`, and returns the rest. It may refuse where
/// there is less room than [`value_bound`].
#[inline(always)]
pub(super) fn put_value<'a>(free: &'a mut [u8], value: &Value<'_>) -> Option<&'a mut [u8]> {
    let start: &mut [u8; MAX_NUMBER] = free.first_chunk_mut()?;
    let length = match *value {
        Value::Unsigned(number) => put_integer(start, UNSIGNED, number),
        Value::Text(text) => return put_text(free, text, Value::MAX_TEXT),
        Value::Signed(number) => {
            put_integer(start, SIGNED, ((number << 1) ^ (number >> 63)) as u64)
        }
        Value::Absent => put_bytes(start, ABSENT, []),
        Value::Bool(truth) => put_bytes(start, if truth { TRUE } else { FALSE }, []),
        Value::F32(number) => put_bytes(start, F32, number.to_le_bytes()),
        Value::F64(number) => put_bytes(start, F64, number.to_le_bytes()),
        Value::Address(address) => put_bytes(start, ADDRESS, address.to_le_bytes()),
    };
    Some(&mut free[length..])
}

#[inline(always)]
fn put_bytes<const N: usize>(
    start: &mut [u8; MAX_NUMBER],
    value_type: u8,
    bytes: [u8; N],
) -> usize {
    start[0] = value_type;
    start[1..][..N].copy_from_slice(&bytes);
    1 + N
}

/// All eight bytes are stored, and the next value overwrites those that are zero.
#[inline(always)]
fn put_integer(start: &mut [u8; MAX_NUMBER], value_type: u8, bits: u64) -> usize {
    let length = (bits | 1).ilog2() / 8 + 1;
    put_bytes(start, value_type + length as u8, bits.to_le_bytes());
    1 + length as usize
}

/// As [`put_value`], for text that is cut at `limit` bytes.
#[inline(always)]
pub(super) fn put_text<'a>(free: &'a mut [u8], text: &str, limit: usize) -> Option<&'a mut [u8]> {
    // A length below this is a varint of one byte.
    if text.len() >= 0x80 {
        return put_long_text(free, text, limit);
    }
    let (record, rest) = free.split_at_mut_checked(2 + text.len())?;
    record[..2].copy_from_slice(&[TEXT, text.len() as u8]);
    record[2..].copy_from_slice(text.as_bytes());
    Some(rest)
}

#[inline(never)]
fn put_long_text<'a>(free: &'a mut [u8], text: &str, limit: usize) -> Option<&'a mut [u8]> {
    let space = free.get_mut(..1 + text_bound(text, limit))?;
    let length = Encoder::new(space).bytes(&[TEXT]).text(text, limit).length;
    Some(&mut free[length..])
}

/// Returns the length written. It takes no encoder, which would then have to live in memory.
#[cold]
fn cut_text(space: &mut [u8], text: &str, limit: usize) -> usize {
    let (kept, mut out) = (crate::start_of(text, limit), Encoder::new(space));
    out.varint((kept.len() + CUT.len()) as u64).bytes(kept.as_bytes()).bytes(CUT.as_bytes()).length
}

/// Reads what [`Encoder`] wrote. `None` means damage.
#[derive(Clone, Copy)]
pub(super) struct Decoder<'a>(pub(super) &'a [u8]);

impl<'a> Decoder<'a> {
    /// The next record's tag, and its fields.
    #[inline(always)]
    pub(super) fn record(&mut self) -> Option<(u8, Self)> {
        let (tag, length) = match self.byte()? {
            head @ SHORT.. => (head & 0xf, usize::from(head >> 4 & 7)),
            head @ MEDIUM.. => (head - MEDIUM, self.byte()?.into()),
            tag => (tag, self.ticks()? as usize),
        };
        let (fields, rest) = self.0.split_at_checked(length)?;
        self.0 = rest;
        Some((tag, Self(fields)))
    }

    #[inline]
    pub(super) fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (taken, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*taken)
    }

    #[inline]
    pub(super) fn byte(&mut self) -> Option<u8> {
        self.array().map(u8::from_le_bytes)
    }

    #[inline]
    pub(super) fn ticks(&mut self) -> Option<u32> {
        self.array().map(|[low, middle, high]| u32::from_le_bytes([low, middle, high, 0]))
    }

    #[inline]
    pub(super) fn varint(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }

    /// A length, and that many bytes.
    pub(super) fn counted_bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.varint()?.try_into().ok()?;
        self.bytes(length)
    }

    #[inline]
    pub(super) fn bytes(&mut self, length: usize) -> Option<&'a [u8]> {
        let (bytes, rest) = self.0.split_at_checked(length)?;
        self.0 = rest;
        Some(bytes)
    }

    pub(super) fn text(&mut self) -> Option<&'a str> {
        std::str::from_utf8(self.counted_bytes()?).ok()
    }

    #[inline]
    pub(super) fn value(&mut self) -> Option<Value<'a>> {
        Some(match self.byte()? {
            ABSENT => Value::Absent,
            FALSE => Value::Bool(false),
            TRUE => Value::Bool(true),
            UNSIGNED_VARINT => Value::Unsigned(self.varint()?),
            SIGNED_VARINT => signed(self.varint()?),
            F32 => Value::F32(f32::from_le_bytes(self.array()?)),
            F64 => Value::F64(f64::from_le_bytes(self.array()?)),
            ADDRESS => Value::Address(u64::from_le_bytes(self.array()?)),
            TEXT => Value::Text(self.text()?),
            integer => {
                let bits = self.integer((integer & INTEGER_LENGTH).into())?;
                match integer & !INTEGER_LENGTH {
                    UNSIGNED => Value::Unsigned(bits),
                    SIGNED => signed(bits),
                    _ => return None,
                }
            }
        })
    }

    /// A value that must be an unsigned integer.
    pub(super) fn unsigned(&mut self) -> Option<u64> {
        if let Value::Unsigned(number) = self.value()? { Some(number) } else { None }
    }

    /// A number of at most eight bytes.
    #[inline]
    pub(super) fn integer(&mut self, length: usize) -> Option<u64> {
        let bytes = self.bytes(length).filter(|_| length <= 8)?;
        Some(bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// Checks a value, and returns it still encoded.
    #[inline]
    pub(super) fn encoded_value(&mut self) -> Option<&'a [u8]> {
        let start = self.0;
        self.value()?;
        Some(&start[..start.len() - self.0.len()])
    }
}

#[inline]
fn signed(zigzag: u64) -> Value<'static> {
    Value::Signed((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
}

/// Encodes values apart from any chunk.
pub(super) fn encoded(values: &[Value<'_>]) -> Vec<u8> {
    Encoder::detached(values_bound(values), |out| {
        for value in values {
            out.value(value);
        }
    })
}

/// Decodes values that [`Records`] has checked.
#[inline]
pub(crate) fn values(encoded: &[u8]) -> impl Iterator<Item = Value<'_>> {
    let mut decoder = Decoder(encoded);
    std::iter::from_fn(move || decoder.value())
}
