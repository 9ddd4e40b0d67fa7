//! Protobuf a field at a time, for messages that are too large to be built in memory.

use std::io::{self, BufRead, Read};

const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const DELIMITED: u64 = 2;
const FIXED_32: u64 = 5;

/// A field's value. `B` is the bytes of a text or a message, or only their length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Wire<B> {
    /// An integer, or the bits of a float.
    Number(u64),
    Bytes(B),
}

/// Why no field was found.
#[derive(Debug)]
pub(super) enum Stop {
    /// The bytes end inside it.
    Short,
    /// It is not protobuf.
    Bad,
    Failed(io::Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Failed(error)
    }
}

pub(super) struct Stream<R> {
    input: R,
    /// How many bytes have been passed.
    pub(super) offset: u64,
}

impl<R: BufRead> Stream<R> {
    pub(super) fn new(input: R) -> Self {
        Self { input, offset: 0 }
    }

    /// The next field's number and value. Its bytes, if it has any, must then be taken or skipped.
    #[inline]
    pub(super) fn field(&mut self) -> Result<Option<(u64, Wire<u64>)>, Stop> {
        if self.input.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let tag = self.varint()?;
        let value = match tag & 7 {
            _ if tag >> 3 == 0 => return Err(Stop::Bad),
            VARINT => Wire::Number(self.varint()?),
            FIXED_64 => Wire::Number(self.fixed(8)?),
            FIXED_32 => Wire::Number(self.fixed(4)?),
            DELIMITED => Wire::Bytes(self.varint()?),
            _ => return Err(Stop::Bad),
        };
        Ok(Some((tag >> 3, value)))
    }

    pub(super) fn take(&mut self, length: u64) -> Result<Vec<u8>, Stop> {
        // A damaged length must not reserve memory.
        let mut bytes = Vec::with_capacity(length.min(1 << 16) as usize);
        let taken = (&mut self.input).take(length).read_to_end(&mut bytes)? as u64;
        self.offset += taken;
        if taken == length { Ok(bytes) } else { Err(Stop::Short) }
    }

    pub(super) fn skip(&mut self, mut length: u64) -> Result<(), Stop> {
        while length > 0 {
            let step = length.min(self.input.fill_buf()?.len() as u64);
            if step == 0 {
                return Err(Stop::Short);
            }
            self.input.consume(step as usize);
            self.offset += step;
            length -= step;
        }
        Ok(())
    }

    #[inline]
    fn byte(&mut self) -> Result<u64, Stop> {
        let byte = *self.input.fill_buf()?.first().ok_or(Stop::Short)?;
        self.input.consume(1);
        self.offset += 1;
        Ok(byte.into())
    }

    #[inline]
    fn varint(&mut self) -> Result<u64, Stop> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.byte()?;
            number |= (byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(Stop::Bad)
    }

    fn fixed(&mut self, length: u32) -> Result<u64, Stop> {
        (0..length).try_fold(0, |number, place| Ok(number | self.byte()? << (8 * place)))
    }
}

/// The fields of a message that is in memory. Nothing sound follows an error.
pub(super) fn fields(message: &[u8]) -> impl Iterator<Item = Result<(u64, Wire<&[u8]>), Stop>> {
    let mut stream = Stream::new(message);
    let mut next = move || {
        Ok(match stream.field()? {
            Some((number, Wire::Bytes(length))) => {
                let length = usize::try_from(length).or(Err(Stop::Short))?;
                Some((number, Wire::Bytes(stream.input.split_off(..length).ok_or(Stop::Short)?)))
            }
            Some((number, Wire::Number(value))) => Some((number, Wire::Number(value))),
            None => None,
        })
    };
    std::iter::from_fn(move || next().transpose())
}

pub(crate) fn push_number(out: &mut Vec<u8>, field: u64, number: u64) {
    push_varint(out, field << 3 | VARINT);
    push_varint(out, number);
}

pub(crate) fn push_double(out: &mut Vec<u8>, field: u64, number: f64) {
    push_varint(out, field << 3 | FIXED_64);
    out.extend(number.to_le_bytes());
}

pub(crate) fn push_bytes(out: &mut Vec<u8>, field: u64, bytes: &[u8]) {
    push_message(out, field, |out| out.extend(bytes));
}

/// Appends a field whose bytes `push_content` appends.
pub(crate) fn push_message(out: &mut Vec<u8>, field: u64, push_content: impl FnOnce(&mut Vec<u8>)) {
    push_varint(out, field << 3 | DELIMITED);
    let start = out.len();
    push_content(out);
    let length = out.len() - start;
    push_varint(out, length as u64);
    let length_bytes = out.len() - start - length;
    out[start..].rotate_right(length_bytes);
}

fn push_varint(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

#[cfg(test)]
mod tests {
    use super::*;
    use prost::Message;

    #[derive(Clone, PartialEq, Message)]
    struct Sample {
        #[prost(uint64, optional, tag = "1")]
        number: Option<u64>,
        #[prost(double, optional, tag = "20")]
        double: Option<f64>,
        #[prost(bytes = "vec", optional, tag = "3000")]
        bytes: Option<Vec<u8>>,
    }

    #[test]
    fn fields_are_written_and_read_as_prost_does_and_a_cut_is_an_error() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let number = random.u64(..) >> random.u32(..64);
            let double = random.f64();
            let bytes = vec![random.u8(..); random.usize(..300)];
            let mut written = Vec::new();
            push_number(&mut written, 1, number);
            push_double(&mut written, 20, double);
            push_bytes(&mut written, 3000, &bytes);
            let read: Vec<_> = fields(&written).map(Result::unwrap).collect();
            let expected = [
                (1, Wire::Number(number)),
                (20, Wire::Number(double.to_bits())),
                (3000, Wire::Bytes(&bytes[..])),
            ];
            assert_eq!(read, expected);
            assert!(matches!(fields(&written[..written.len() - 1]).nth(2), Some(Err(Stop::Short))));
            let sample = Sample { number: Some(number), double: Some(double), bytes: Some(bytes) };
            assert_eq!(written, sample.encode_to_vec());
        }
    }
}
