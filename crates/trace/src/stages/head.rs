//! What stands before each record of a sorted run: its key and its length.
//!
//! A key is mostly close to the one before it, and is then stored as the difference, in 12 bytes.
//! Any other has `FULL` for its length, and the whole key and length follow.

use std::io::{self, Write};

/// What records are sorted by.
pub type Key = [i64; 3];

const SHORT: usize = 12;
/// The most bytes that a head takes.
pub(super) const LONGEST: usize = SHORT + 28;
const FULL: u16 = u16::MAX;

/// Returns how many bytes it wrote.
#[inline(always)]
pub(super) fn write(out: &mut impl Write, before: Key, key: Key, length: u32) -> io::Result<usize> {
    let step = |place: usize| key[place].wrapping_sub(before[place]);
    let below_full = u16::try_from(length).ok().filter(|it| *it != FULL);
    let short = (step(0).try_into(), step(1).try_into(), step(2).try_into(), below_full);
    if let (Ok(first), Ok(second), Ok(third), Some(length)) = short {
        let ([a, b], [c, d]) = (u16::to_le_bytes(length), i16::to_le_bytes(second));
        let head = [[a, b, c, d], u32::to_le_bytes(first), i32::to_le_bytes(third)];
        return out.write_all(head.as_flattened()).map(|()| SHORT);
    }
    out.write_all(&[u8::MAX; SHORT])?;
    out.write_all(key.map(i64::to_le_bytes).as_flattened())?;
    out.write_all(&length.to_le_bytes()).map(|()| LONGEST)
}

/// Takes a head off `bytes`. `None` if they end inside it.
#[inline(always)]
pub(super) fn read(bytes: &mut &[u8], before: Key) -> Option<(Key, u32)> {
    let (length, second) = (u16::from_le_bytes(take(bytes)?), i16::from_le_bytes(take(bytes)?));
    let (first, third) = (u32::from_le_bytes(take(bytes)?), i32::from_le_bytes(take(bytes)?));
    if length == FULL {
        let key = [take(bytes)?, take(bytes)?, take(bytes)?].map(i64::from_le_bytes);
        return Some((key, u32::from_le_bytes(take(bytes)?)));
    }
    let after = |place: usize, step: i64| before[place].wrapping_add(step);
    let key = [after(0, first.into()), after(1, second.into()), after(2, third.into())];
    Some((key, length.into()))
}

#[inline(always)]
fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (taken, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*taken)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_key_and_length_come_back_and_a_cut_head_gives_none() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut number = || random.i64(..) >> random.u32(0..64);
            let before = [number(), number(), number()];
            let key = before.map(|it| it.wrapping_add(number()));
            let length = [0, 65_534, 65_535, 65_536, u32::MAX][random.usize(0..5)];
            let mut bytes = Vec::new();
            assert_eq!(write(&mut bytes, before, key, length).unwrap(), bytes.len());
            assert_eq!(read(&mut &bytes[..], before), Some((key, length)));
            assert_eq!(read(&mut &bytes[..bytes.len() - 1], before), None);
        }
    }
}
