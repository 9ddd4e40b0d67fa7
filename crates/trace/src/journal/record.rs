//! The bytes of a record: its head, and the encoding of numbers, text and values.
//!
//! A head gives the tag and the length of the rest, so a reader can pass over tags and trailing
//! fields that it does not know. `docs/journal.md` says what follows each tag.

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
    pub(in super::super) const DEVICE: u8 = 14;
    pub(in super::super) const FACT: u8 = 15;
    pub(in super::super) const RETIMED: u8 = 16;
    pub(in super::super) const WITHDRAWN: u8 = 17;
}

const ABSENT: u8 = 0;
const FALSE: u8 = 1;
const TRUE: u8 = 2;
const UNSIGNED: u8 = 3;
const SIGNED: u8 = 4;
const F32: u8 = 5;
const F64: u8 = 6;
const ADDRESS: u8 = 7;
const TEXT: u8 = 8;

/// The most bytes kept of a name, category or key.
pub(super) const MAX_NAME: usize = 4096;
const CUT: &str = "…[cut]";

pub(super) const MAX_VARINT: usize = 10;
/// A long head is the tag and three bytes of length. A short one is one byte with this bit, then
/// three bits of length and four of tag.
pub(super) const LONG_HEAD: usize = 4;
const SHORT: u8 = 0x80;
pub(super) const CLOCK_LENGTH: usize = LONG_HEAD + 16;
/// The tick counts that a record can hold.
pub(super) const TICK_RANGE: u64 = 1 << 24;
pub(super) const TICKS_LENGTH: usize = 3;

/// The most that [`Encoder::name`] writes.
#[inline]
pub(super) fn name_bound(name: &str) -> usize {
    MAX_VARINT + name.len().min(MAX_NAME) + CUT.len()
}

/// The most that [`Encoder::value`] writes.
#[inline]
pub(super) fn value_bound(value: &Value<'_>) -> usize {
    match value {
        Value::Text(text) => 1 + MAX_VARINT + text.len().min(Value::MAX_TEXT) + CUT.len(),
        _ => 1 + MAX_VARINT,
    }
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

    #[inline(always)]
    fn tag(&mut self, tag: u8) -> &mut Self {
        self.bytes(&[tag])
    }

    /// A record with a long head, whose fields `encode` writes.
    #[inline(always)]
    pub(super) fn record(&mut self, tag: u8, encode: impl FnOnce(&mut Self)) {
        let head = self.length;
        self.length += LONG_HEAD;
        encode(self);
        let length = (self.length - head - LONG_HEAD) as u32;
        self.space[head..][..LONG_HEAD]
            .copy_from_slice(&(u32::from(tag) | length << 8).to_le_bytes());
    }

    /// A record with a short head, whose fields are the low `length` bytes of `fields`. It is one
    /// store of eight bytes.
    #[inline(always)]
    pub(super) fn short_record(&mut self, tag: u8, length: u8, fields: u64) {
        let word = u64::from(SHORT | length << 4 | tag) | fields << 8;
        self.space[self.length..][..8].copy_from_slice(&word.to_le_bytes());
        self.length += 1 + usize::from(length);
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
        match *value {
            Value::Unsigned(number) => self.tag(UNSIGNED).varint(number),
            Value::Signed(number) => {
                self.tag(SIGNED).varint(((number << 1) ^ (number >> 63)) as u64)
            }
            Value::Absent => self.tag(ABSENT),
            Value::Bool(truth) => self.tag(if truth { TRUE } else { FALSE }),
            Value::F32(number) => self.tag(F32).bytes(&number.to_le_bytes()),
            Value::F64(number) => self.tag(F64).bytes(&number.to_le_bytes()),
            Value::Address(address) => self.tag(ADDRESS).bytes(&address.to_le_bytes()),
            Value::Text(text) => self.tag(TEXT).text(text, Value::MAX_TEXT),
        }
    }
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
            UNSIGNED => Value::Unsigned(self.varint()?),
            SIGNED => self
                .varint()
                .map(|zigzag| Value::Signed((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64)))?,
            F32 => Value::F32(f32::from_le_bytes(self.array()?)),
            F64 => Value::F64(f64::from_le_bytes(self.array()?)),
            ADDRESS => Value::Address(u64::from_le_bytes(self.array()?)),
            TEXT => Value::Text(self.text()?),
            _ => return None,
        })
    }

    /// Checks a value, and returns it still encoded.
    #[inline]
    pub(super) fn encoded_value(&mut self) -> Option<&'a [u8]> {
        let start = self.0;
        self.value()?;
        Some(&start[..start.len() - self.0.len()])
    }
}

/// Decodes values that [`Records`] has checked.
#[inline]
pub(crate) fn values(encoded: &[u8]) -> impl Iterator<Item = Value<'_>> {
    let mut decoder = Decoder(encoded);
    std::iter::from_fn(move || decoder.value())
}
