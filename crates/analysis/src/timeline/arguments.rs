//! The arguments that a timeline keeps: those that a rule may read, and those that were asked for.

use crate::catalog::ProducerId;
use crate::json::{key_text, members, push_member, utf8};
use crate::sorting::Arrange;
use debugcaps_trace::model::{Args, Event, Label};
use std::borrow::Cow;
use std::io;

/// What is kept of each event starts at a multiple of this, so that 32 bits can say where.
const ALIGNMENT: usize = 8;
/// In a longer object, some text is likely to start as a wanted key does.
const SHORT: usize = 64;

/// What a command needs of a trace, beyond what every lineage does.
#[derive(Clone, Default)]
pub(crate) struct Asked {
    /// Keys that no framework gives to its plain operators.
    pub(crate) rare_keys: Vec<String>,
    /// Keys that any slice may have.
    pub(crate) keys: Vec<String>,
    /// All arguments of the slices whose names hold this.
    pub(crate) all_of: Option<String>,
    /// Whether instants and counters are kept.
    pub(crate) with_points: bool,
}

/// Which arguments of a label are kept.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keeping {
    None,
    /// As `Wanted`, but it is known that a journal's packed arguments have none.
    OfJson,
    Wanted,
    All,
}

impl Keeping {
    #[inline]
    pub(super) fn concerns(self, args: Args) -> bool {
        let is_packed = matches!(args, Args::Packed(..));
        self != Self::None && !args.is_empty() && !(self == Self::OfJson && is_packed)
    }
}

/// What was kept of one event.
#[derive(Default)]
pub(super) struct Kept<'a> {
    pub(super) json: &'a [u8],
    pub(super) tie: &'a [u8],
}

pub(super) struct Arguments {
    pub(super) asked: Asked,
    /// Whether every slice may carry a note of an earlier selection.
    pub(super) is_trimmed: bool,
    wanted: Vec<String>,
    /// For each first byte, a bit for each length that a wanted key has. It refuses most keys at once.
    lengths: [u64; 256],
    /// For each event that has any: the lengths of its arguments and of its tie, and then those.
    bytes: Vec<u8>,
    /// By order, in units of [`ALIGNMENT`]. Zero is the start of nothing.
    starts: Vec<u32>,
}

impl Arguments {
    pub(super) fn new(asked: Asked) -> Self {
        let own = crate::lineage::keys().map(String::from);
        let all_asked = asked.keys.iter().chain(&asked.rare_keys).cloned();
        let mut wanted: Vec<_> = own.chain(all_asked).collect();
        wanted.arrange_by(String::cmp);
        wanted.dedup();
        let mut lengths = [0; 256];
        for key in wanted.iter().map(String::as_bytes).filter(|key| !key.is_empty()) {
            lengths[usize::from(key[0])] |= 1 << (key.len() % 64);
        }
        Self {
            asked,
            is_trimmed: false,
            wanted,
            lengths,
            bytes: vec![0; ALIGNMENT],
            starts: Vec::new(),
        }
    }

    /// This goes by the label alone, so a slice is treated the same wherever in its file it stands.
    pub(super) fn keeping(&self, label: &Label) -> Keeping {
        if self.asked.all_of.as_ref().is_some_and(|part| label.name().contains(part)) {
            return Keeping::All;
        }
        let is_plain = || ProducerId::all().any(|id| id.rules().has_plain_arguments(label));
        if !self.is_trimmed && self.asked.keys.is_empty() && is_plain() {
            return Keeping::None;
        }
        let is_wanted = |quoted: &[u8]| self.wants(&utf8(quoted));
        if label.keys().iter().any(|key| is_wanted(key)) {
            Keeping::Wanted
        } else {
            Keeping::OfJson
        }
    }

    #[inline]
    fn wants(&self, key: &[u8]) -> bool {
        let may_be = |first: &u8| self.lengths[usize::from(*first)] >> (key.len() % 64) & 1 == 1;
        key.first().is_some_and(may_be) && self.wanted.iter().any(|wanted| wanted.as_bytes() == key)
    }

    /// Most objects are short and have no wanted key, and that shows without parsing them.
    #[inline]
    fn surely_has_none(&self, json: &[u8]) -> bool {
        let may_start_a_key = |pair: &[u8]| match *pair {
            [b'"', first] => self.lengths[usize::from(first)] != 0,
            _ => pair[0] == b'\\',
        };
        json.len() <= SHORT && !json.windows(2).any(may_start_a_key)
    }

    pub(super) fn add(
        &mut self,
        event: &Event,
        order: u32,
        keeping: Keeping,
        tie: &[u8],
    ) -> io::Result<()> {
        let json = if keeping == Keeping::None { Cow::default() } else { event.args.json() };
        if keeping != Keeping::All && tie.is_empty() && self.surely_has_none(&json) {
            return Ok(());
        }
        let start = self.bytes.len();
        let mut bytes = std::mem::take(&mut self.bytes);
        bytes.extend_from_slice(b"\0\0\0\0\0\0\0\0{");
        let empty = bytes.len();
        let has_escapes = memchr::memchr(b'\\', &json).is_some();
        members(&json, |key, value| {
            let is_escaped = || has_escapes && self.wants(key_text(key).as_bytes());
            if keeping == Keeping::All || self.wants(key) || is_escaped() {
                push_member(&mut bytes, key, value);
            }
        });
        if bytes.len() == empty && tie.is_empty() {
            bytes.truncate(start);
        } else {
            bytes.push(b'}');
            let lengths = [bytes.len() - start - 8, tie.len()].map(|n| (n as u32).to_le_bytes());
            bytes[start..start + 8].copy_from_slice(lengths.as_flattened());
            bytes.extend_from_slice(tie);
            bytes.resize(bytes.len().next_multiple_of(ALIGNMENT), 0);
            self.starts.resize(self.starts.len().max(order as usize + 1), 0);
            self.starts[order as usize] = u32::try_from(start / ALIGNMENT).map_err(|_| {
                io::Error::other("it has too many arguments; trim it with `export`")
            })?;
        }
        self.bytes = bytes;
        Ok(())
    }

    #[inline]
    pub(super) fn has(&self, order: u32) -> bool {
        self.starts.get(order as usize).is_some_and(|start| *start != 0)
    }

    #[inline]
    pub(super) fn get(&self, order: u32) -> Kept<'_> {
        if !self.has(order) {
            return Kept::default();
        }
        let start = self.starts[order as usize] as usize * ALIGNMENT;
        let (lengths, rest) = self.bytes[start..].split_at(8);
        let (lengths, _) = lengths.as_chunks();
        let (json, rest) = rest.split_at(u32::from_le_bytes(lengths[0]) as usize);
        Kept { json, tie: &rest[..u32::from_le_bytes(lengths[1]) as usize] }
    }
}
