//! An event on its way into a stream.

use crate::journal::host::keeping_errno;
use crate::journal::record::{Encoder, value_bound};
use crate::{Site, Value};

/// What happened, apart from when.
#[derive(Clone, Copy)]
pub struct Event<'a> {
    /// Its category and keys.
    pub site: &'static Site,
    /// Its name, if not the site's.
    pub name: Option<&'a str>,
    /// A value for each of the site's keys. Missing ones are absent.
    pub values: &'a [Value<'a>],
}

impl<'a> Event<'a> {
    /// The name that it is shown with.
    pub fn name(&self) -> &'a str {
        self.name.unwrap_or(self.site.name())
    }

    /// The arguments that have a value.
    pub fn arguments(&self) -> impl Iterator<Item = (&'static str, &'a Value<'a>)> + use<'a> {
        self.site
            .keys()
            .iter()
            .copied()
            .zip(self.values)
            .filter(|(_, value)| **value != Value::Absent)
    }

    #[inline(always)]
    pub(super) fn values_bound(&self) -> usize {
        self.values.iter().map(value_bound).sum()
    }

    /// Values past the site's keys are written too, and the reader passes over them.
    #[inline(always)]
    pub(super) fn encode_values(&self, out: &mut Encoder<'_>) {
        for value in self.values {
            out.value(value);
        }
    }
}

/// Names a range within one journal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RangeId {
    /// The stream that it began on. 0 is no range.
    pub stream: u32,
    /// Its place among that stream's ranges, from 1.
    pub serial: u64,
}

/// An event that is kept until its times are known. A small one allocates nothing.
pub struct Deferred {
    pub(super) site: &'static Site,
    name_length: Option<u32>,
    length: u32,
    /// The name and then the encoded values, unless they are in `spilled`.
    inline: [u8; Self::INLINE],
    spilled: Option<Box<[u8]>>,
}

impl Deferred {
    const INLINE: usize = 80;

    /// Copies what `event` borrows.
    #[inline(always)]
    pub fn new(event: &Event<'_>) -> Self {
        let name = event.name.map(|name| crate::start_of(name, Value::MAX_TEXT));
        let bound = name.map_or(0, str::len) + event.values_bound();
        let (mut inline, mut spilled) = ([0; Self::INLINE], None);
        let mut out = Encoder::new(if bound <= Self::INLINE {
            &mut inline[..]
        } else {
            spilled.insert(keeping_errno(|| vec![0; bound].into_boxed_slice()))
        });
        event.encode_values(out.bytes(name.unwrap_or_default().as_bytes()));
        let (name_length, length) = (name.map(|name| name.len() as u32), out.length() as u32);
        Self { site: event.site, name_length, length, inline, spilled }
    }

    /// Its name, if not the site's, and its encoded values.
    #[inline(always)]
    pub(super) fn parts(&self) -> (Option<&[u8]>, &[u8]) {
        let bytes = &self.spilled.as_deref().unwrap_or(&self.inline)[..self.length as usize];
        let (name, values) = bytes.split_at(self.name_length.unwrap_or(0) as usize);
        (self.name_length.map(|_| name), values)
    }
}
