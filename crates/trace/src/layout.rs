//! Arguments whose types are known when their call site is compiled.
//!
//! Such a site hands over one word for each argument and a constant [`Layout`]. The journal states
//! the layout once, copies the words, and leaves it to the reader to put the two together.

use crate::Value;

/// The types of a site's arguments, three bits each, with the first in the lowest bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layout(pub(crate) u32);

const TYPE_BITS: usize = 3;
const BOOL: u32 = 1;
const UNSIGNED: u32 = 2;
const SIGNED: u32 = 3;
const F32: u32 = 4;
const F64: u32 = 5;
const ADDRESS: u32 = 6;
const TEXT: u32 = 7;

impl Layout {
    /// The most arguments that a layout has room for.
    pub const MAX_ARGUMENTS: usize = u32::BITS as usize / TYPE_BITS;

    /// That of a site whose events each bring their own types. It has no first type, and is not 0,
    /// which a [`Site`](crate::Site) takes for not knowing yet.
    pub const NONE: Self = Self(1 << 31);

    /// The value that `word` stands for as the argument at `place`. The word of a text is its
    /// length, and the text is what `text` gives.
    #[inline]
    pub fn value<'a>(
        self,
        place: usize,
        word: u64,
        text: impl FnOnce() -> Option<&'a str>,
    ) -> Option<Value<'a>> {
        let types = if place < Self::MAX_ARGUMENTS { self.0 >> (place * TYPE_BITS) } else { 0 };
        Some(match types % (1 << TYPE_BITS) {
            BOOL => Value::Bool(word != 0),
            UNSIGNED => Value::Unsigned(word),
            SIGNED => Value::Signed(word as i64),
            F32 => Value::F32(f32::from_bits(word as u32)),
            F64 => Value::F64(f64::from_bits(word)),
            ADDRESS => Value::Address(word),
            TEXT => Value::Text(text()?),
            _ => return None,
        })
    }

    /// The values of a [`Split`] that has this layout, and then absent ones.
    pub fn join<'a>(
        self,
        words: &[u64],
        text: Option<&'a str>,
    ) -> [Value<'a>; Self::MAX_ARGUMENTS] {
        let value = |place| self.value(place, *words.get(place)?, || text);
        std::array::from_fn(|place| value(place).unwrap_or(Value::Absent))
    }
}

/// The arguments of one event, taken apart.
#[derive(Clone, Copy)]
pub struct Split<'a, const N: usize> {
    /// Their types.
    pub layout: Layout,
    /// The bits of each number, and the length of the text.
    pub words: [u64; N],
    /// The one that is a text. A second would find no registers, and make its call site longer.
    pub text: Option<&'a str>,
}

impl<'a, const N: usize> Split<'a, N> {
    /// `None` if there are no values or too many, if one is absent, or if two are texts.
    ///
    /// Where the types are constants, all that is left of this is the filling of `words`.
    #[inline(always)]
    pub fn of(values: &[Value<'a>; N]) -> Option<Self> {
        if N == 0 || N > Layout::MAX_ARGUMENTS {
            return None;
        }
        let mut split = Self { layout: Layout(0), words: [0; N], text: None };
        // No loop, which a build for size would not unroll, and so would leave at the call site.
        macro_rules! take {
            ($($place:literal)+) => {
                const { assert!([$($place),+].len() == Layout::MAX_ARGUMENTS) };
                $(split.take(values, $place)?;)+
            };
        }
        take!(0 1 2 3 4 5 6 7 8 9);
        Some(split)
    }

    #[inline(always)]
    fn take(&mut self, values: &[Value<'a>; N], place: usize) -> Option<()> {
        if place >= N {
            return Some(());
        }
        let (its_type, word) = match values[place] {
            Value::Bool(truth) => (BOOL, truth as u64),
            Value::Unsigned(number) => (UNSIGNED, number),
            Value::Signed(number) => (SIGNED, number as u64),
            Value::F32(number) => (F32, number.to_bits() as u64),
            Value::F64(number) => (F64, number.to_bits()),
            Value::Address(address) => (ADDRESS, address),
            Value::Text(text) if self.text.is_none() => {
                self.text = Some(text);
                (TEXT, text.len() as u64)
            }
            Value::Text(_) | Value::Absent => return None,
        };
        self.layout.0 |= its_type << (place * TYPE_BITS);
        self.words[place] = word;
        Some(())
    }
}
