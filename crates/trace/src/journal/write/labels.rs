//! The labels that the current chunk defines. A label is a site with a name, and is known by its
//! position among the chunk's `LABEL` records.

use crate::journal::record::{Encoder, LONG_HEAD, MAX_NAME, MAX_VARINT, name_bound, tag};
use crate::{Layout, Site};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

const UNDEFINED: u32 = u32::MAX;
/// Names that never repeat must not fill memory: past this much text, the table starts over.
const MAX_REMEMBERED: usize = 512 << 10;

#[derive(Default)]
pub(super) struct Labels {
    /// For events with their site's name, by site index.
    by_site: Vec<u32>,
    /// Tells this chunk's labels from those of every other chunk in the process. 0 before the first.
    pub(super) edition: u64,
    /// For prepared events, by their ids.
    pub(super) by_id: FxHashMap<u64, u16>,
    /// For names known only at run time, in the order of their first use.
    named: Vec<Named>,
    /// Places in `named`: of the name used last, and of the one that followed it the time before.
    /// Programs repeat themselves, so that guess spares most events a hash and its cache misses.
    last: u16,
    guess: u16,
    by_hash: FxHashMap<u32, u16>,
    names: Vec<u8>,
    /// Where each label's record is in the chunk.
    records: Vec<Range<u32>>,
}

struct Named {
    site: u32,
    name: Range<u32>,
    label: u16,
    next: u16,
}

impl Labels {
    /// `name` is UTF-8, and replaces the site's.
    #[inline(always)]
    pub(super) fn find(&mut self, site: &Site, name: Option<&[u8]>) -> Option<u16> {
        let site = site.index_so_far();
        match name {
            None => match *self.by_site.get(site as usize)? {
                UNDEFINED => None,
                label => Some(label as u16),
            },
            Some(name) => self.take(self.guess, site, name).or_else(|| self.look_up(site, name)),
        }
    }

    /// The label at `place`, if that is for this site and name.
    #[inline(always)]
    fn take(&mut self, place: u16, site: u32, name: &[u8]) -> Option<u16> {
        let known = self.named.get(usize::from(place))?;
        if known.site != site || self.names.get(widen(&known.name)) != Some(name) {
            return None;
        }
        (self.last, self.guess) = (place, known.next);
        Some(known.label)
    }

    #[inline(never)]
    fn look_up(&mut self, site: u32, name: &[u8]) -> Option<u16> {
        let (before, place) = (self.last, *self.by_hash.get(&hash(site, name))?);
        let label = self.take(place, site, name)?;
        self.named[usize::from(before)].next = place;
        Some(label)
    }

    /// Notes that the chunk has a `LABEL` at `record`, and returns its number.
    pub(super) fn add(&mut self, record: Range<u32>) -> u16 {
        self.records.push(record);
        (self.records.len() - 1) as u16
    }

    /// Makes `find` return `label`.
    pub(super) fn remember(&mut self, site: &Site, name: Option<&[u8]>, label: u16) {
        let site = site.index();
        match name {
            None => {
                self.by_site.resize(self.by_site.len().max(site as usize + 1), UNDEFINED);
                self.by_site[site as usize] = label.into();
            }
            Some(name) if name.len() > MAX_NAME => {}
            Some(name) => {
                if self.names.len() > MAX_REMEMBERED {
                    self.forget_names();
                }
                let (start, place) = (self.names.len() as u32, self.named.len() as u16);
                self.names.extend_from_slice(name);
                self.by_hash.insert(hash(site, name), place);
                let name = start..self.names.len() as u32;
                self.named.push(Named { site, name, label, next: place });
                self.named[usize::from(self.last)].next = place;
                (self.last, self.guess) = (place, place);
            }
        }
    }

    pub(super) fn record_of(&self, label: u16) -> Option<Range<usize>> {
        self.records.get(usize::from(label)).map(widen)
    }

    /// How many bytes of the chunk they take.
    pub(super) fn length(&self) -> usize {
        self.records.iter().map(ExactSizeIterator::len).sum()
    }

    pub(super) fn is_full(&self) -> bool {
        self.records.len() >= u16::MAX.into()
    }

    pub(super) fn clear(&mut self) {
        static LAST_EDITION: AtomicU64 = AtomicU64::new(0);
        self.edition = LAST_EDITION.fetch_add(1, Relaxed) + 1;
        self.by_site.clear();
        self.by_id.clear();
        self.records.clear();
        self.forget_names();
    }

    fn forget_names(&mut self) {
        self.named.clear();
        self.by_hash.clear();
        self.names.clear();
        self.last = 0;
    }
}

/// What a `LABEL` says.
pub(super) struct Definition<'a> {
    pub(super) site: &'a Site,
    /// It is UTF-8, and replaces the site's.
    pub(super) name: Option<&'a [u8]>,
    /// The encoded values of the first keys, which the label's events then leave out.
    pub(super) values: &'a [u8],
}

impl Definition<'_> {
    /// The most that `encode` writes.
    pub(super) fn bound(&self) -> usize {
        let keys = self.site.keys().iter().copied();
        let texts = [self.site.category(), self.name()].into_iter().chain(keys);
        LONG_HEAD + 3 * MAX_VARINT + texts.map(name_bound).sum::<usize>() + self.values.len()
    }

    pub(super) fn encode(&self, out: &mut Encoder<'_>) {
        let keys = self.site.keys();
        let layout = self.site.settle_layout(Layout::NONE);
        out.record(tag::LABEL, |out| {
            out.name(self.site.category()).name(self.name()).varint(keys.len() as u64);
            for key in keys {
                out.name(key);
            }
            out.varint(if layout == Layout::NONE { 0 } else { layout.0.into() });
            out.varint(self.values.len() as u64).bytes(self.values);
        });
    }

    fn name(&self) -> &str {
        self.name.map_or(self.site.name(), |name| std::str::from_utf8(name).unwrap_or_default())
    }
}

#[inline]
fn hash(site: u32, name: &[u8]) -> u32 {
    FxBuildHasher.hash_one((site, name)) as u32
}

#[inline]
pub(super) fn widen(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}
