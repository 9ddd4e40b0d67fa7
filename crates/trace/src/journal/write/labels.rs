//! The labels that the current chunk defines. A label is a site with a name, and is known by its
//! position among the chunk's `LABEL` records.

use crate::Site;
use crate::journal::record::{Encoder, LONG_HEAD, MAX_NAME, MAX_VARINT, name_bound, tag};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use std::ops::Range;

const UNDEFINED: u16 = u16::MAX;
/// Names that never repeat must not fill memory: past this much text, the table starts over.
const MAX_REMEMBERED: usize = 512 << 10;

#[derive(Default)]
pub(super) struct Labels {
    /// For events with their site's name, by site index.
    by_site: Vec<u16>,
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
            None => self.by_site.get(site as usize).copied().filter(|&label| label != UNDEFINED),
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
                self.by_site[site as usize] = label;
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
        self.records.len() >= UNDEFINED.into()
    }

    pub(super) fn clear(&mut self) {
        self.by_site.clear();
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

/// The most that [`encode`] writes.
pub(super) fn bound(site: &Site, name: &str) -> usize {
    let texts = [site.category(), name].into_iter().chain(site.keys().iter().copied());
    LONG_HEAD + MAX_VARINT + texts.map(name_bound).sum::<usize>()
}

pub(super) fn encode(site: &Site, name: &str, out: &mut Encoder<'_>) {
    out.record(tag::LABEL, |out| {
        out.name(site.category()).name(name).varint(site.keys().len() as u64);
        for key in site.keys() {
            out.name(key);
        }
    });
}

#[inline]
fn hash(site: u32, name: &[u8]) -> u32 {
    FxBuildHasher.hash_one((site, name)) as u32
}

#[inline]
pub(super) fn widen(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}
