//! An event on its way into a stream.

use crate::journal::host::keeping_errno;
use crate::journal::record::{put_value, values_bound};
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
    /// The name, and then the encoded values.
    bytes: Bytes,
}

enum Bytes {
    None,
    Inline { length: u8, bytes: [u8; Deferred::INLINE] },
    Spilled(Vec<u8>),
}

impl Deferred {
    /// With this, a whole `DeviceRange` is 128 bytes, which the compiler moves without a call.
    const INLINE: usize = 78;

    /// An event with its site's name and no values.
    #[inline(always)]
    pub fn plain(site: &'static Site) -> Self {
        Self { site, name_length: None, bytes: Bytes::None }
    }

    /// Copies what `event` borrows.
    #[inline(always)]
    pub fn new(event: &Event<'_>) -> Self {
        let name = event.name.map(|name| crate::start_of(name, Value::MAX_TEXT));
        let start = name.unwrap_or_default().as_bytes();
        let mut bytes = [0; Self::INLINE];
        let bytes = match fill(&mut bytes, start, event.values) {
            Some(length) => Bytes::Inline { length: length as u8, bytes },
            None => Bytes::Spilled(spill(start, event.values)),
        };
        Self { site: event.site, name_length: name.map(|name| name.len() as u32), bytes }
    }

    /// Its name, if not the site's, and its encoded values.
    #[inline(always)]
    pub(super) fn parts(&self) -> (Option<&[u8]>, &[u8]) {
        let bytes = match &self.bytes {
            Bytes::None => return (None, &[]),
            Bytes::Inline { length, bytes } => &bytes[..usize::from(*length)],
            Bytes::Spilled(bytes) => bytes,
        };
        let (name, values) = bytes.split_at(self.name_length.unwrap_or(0) as usize);
        (self.name_length.map(|_| name), values)
    }
}

/// Returns the length of `name` and `values`, if they fit in `space`.
#[inline(always)]
fn fill(space: &mut [u8], name: &[u8], values: &[Value<'_>]) -> Option<usize> {
    let room = space.len();
    let (start, mut rest) = space.split_at_mut_checked(name.len())?;
    start.copy_from_slice(name);
    for value in values {
        rest = put_value(rest, value)?;
    }
    Some(room - rest.len())
}

#[inline(never)]
fn spill(name: &[u8], values: &[Value<'_>]) -> Vec<u8> {
    let mut bytes = keeping_errno(|| vec![0; name.len() + values_bound(values)]);
    let length = fill(&mut bytes, name, values).expect("the room was counted");
    bytes.truncate(length);
    bytes
}
