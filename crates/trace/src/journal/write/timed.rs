//! The records `BEGIN`, `END`, `MARK` and `COUNTER`, which are most of what a busy program writes.

use crate::journal::record::{
    LONG_HEAD, MEDIUM_HEAD, long_head, medium_head, put_value, short_head, tag,
};
use crate::{Point, Site, Split, Value};

/// Three bytes of ticks and two of label.
const TIME_AND_LABEL: usize = 5;

#[inline(always)]
pub(super) fn tag_of(point: Point) -> u8 {
    match point {
        Point::Mark => tag::MARK,
        Point::Counter => tag::COUNTER,
    }
}

/// All of the record but its arguments.
#[derive(Clone, Copy)]
pub struct Timed {
    pub(super) tag: u8,
    pub(super) ticks: u32,
    pub(super) label: u16,
}

impl Timed {
    #[inline(always)]
    fn time_and_label(self) -> u64 {
        u64::from(self.ticks) | u64::from(self.label) << 24
    }
}

/// A form in which an event brings its arguments.
pub trait Arguments: Copy {
    /// Whether the labels of `site` let a reader make sense of them.
    fn suit(self, site: &Site) -> bool;

    /// Writes the whole record at the start of `free`, and returns its length if it fits.
    fn encode(self, timed: Timed, free: &mut [u8]) -> Option<usize>;
}

/// Each value is written with its type. The reader passes over those past the site's keys.
impl Arguments for &[Value<'_>] {
    #[inline(always)]
    fn suit(self, _: &Site) -> bool {
        true
    }

    #[inline(always)]
    fn encode(self, timed: Timed, free: &mut [u8]) -> Option<usize> {
        if self.is_empty() {
            let head = short_head(timed.tag, TIME_AND_LABEL as u8);
            *free.first_chunk_mut()? = (head | timed.time_and_label() << 8).to_le_bytes();
            return Some(1 + TIME_AND_LABEL);
        }
        let room = free.len();
        let (start, mut rest) = free.split_first_chunk_mut::<{ LONG_HEAD + TIME_AND_LABEL }>()?;
        for value in self {
            rest = put_value(rest, value)?;
        }
        let length = room - rest.len();
        start[..LONG_HEAD].copy_from_slice(&long_head(timed.tag, length - LONG_HEAD));
        start[LONG_HEAD..].copy_from_slice(&timed.time_and_label().to_le_bytes()[..TIME_AND_LABEL]);
        Some(length)
    }
}

/// The label has the types, so the words and the text are only copied.
impl<const N: usize> Arguments for Split<'_, N> {
    /// Only the copies of a generic function can bring different types to one site.
    #[inline(always)]
    fn suit(self, site: &Site) -> bool {
        site.has_layout(self.layout)
    }

    #[inline(always)]
    fn encode(self, timed: Timed, free: &mut [u8]) -> Option<usize> {
        // Giving a byte its page takes the kernel as long as several instructions, so halving pays.
        let all_bits = self.words.iter().fold(0, |all, word| all | word);
        if all_bits >> 32 == 0 {
            encode_split::<N, 4>(self, Timed { tag: timed.tag + tag::NARROW, ..timed }, free)
        } else {
            encode_split::<N, 8>(self, Timed { tag: timed.tag + tag::WIDE, ..timed }, free)
        }
    }
}

/// It refuses a text that is too long for a medium head.
#[inline(always)]
fn encode_split<const N: usize, const WIDTH: usize>(
    split: Split<'_, N>,
    timed: Timed,
    free: &mut [u8],
) -> Option<usize> {
    const WORDS_AT: usize = MEDIUM_HEAD + TIME_AND_LABEL;
    let mut length = WORDS_AT + N * WIDTH;
    let (start, rest) = free.split_at_mut_checked(length)?;
    if let Some(text) = split.text {
        length += text.len();
        if length > MEDIUM_HEAD + usize::from(u8::MAX) {
            return None;
        }
        rest.get_mut(..text.len())?.copy_from_slice(text.as_bytes());
    }
    let head = medium_head(timed.tag, (length - MEDIUM_HEAD) as u8);
    // One store, whose last byte the first word then takes.
    *start.first_chunk_mut()? = (head | timed.time_and_label() << 16).to_le_bytes();
    for (place, word) in split.words.iter().enumerate() {
        start[WORDS_AT + place * WIDTH..][..WIDTH].copy_from_slice(&word.to_le_bytes()[..WIDTH]);
    }
    Some(length)
}

/// An `END` has a short head if its range is fewer than this many back: a varint of one byte.
pub(super) const SHORT_BACK: u64 = 0x80;

/// Writes such an `END` at the start of `free`, and returns its length if it fits.
#[inline(always)]
pub(super) fn encode_short_end(ticks: u32, back: u64, free: &mut [u8]) -> Option<usize> {
    let word = free.first_chunk_mut()?;
    let ticks = u64::from(ticks) << 8;
    if back == 1 {
        *word = (short_head(tag::END, 3) | ticks).to_le_bytes();
        return Some(4);
    }
    *word = (short_head(tag::END, 4) | ticks | back << 32).to_le_bytes();
    Some(5)
}
