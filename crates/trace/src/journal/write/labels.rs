//! The labels that the current chunk defines. A label is a site with a name, and is known by its
//! position among the chunk's `LABEL` records.

use super::Event;
use crate::journal::record::{Encoder, MAX_NAME, MAX_VARINT, name_bound, tag};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use std::ops::Range;

const UNDEFINED: u16 = u16::MAX;
/// Names that never repeat must not fill memory: past this much text, the table starts over.
const MAX_REMEMBERED: usize = 128 << 10;

#[derive(Default)]
pub(super) struct Labels {
    /// For events with their site's name, by site index.
    by_site: Vec<u16>,
    /// For names known only at run time, by hash.
    by_name: FxHashMap<u64, Named>,
    names: String,
    /// Where each label's record is in the chunk.
    records: Vec<Range<u32>>,
}

struct Named {
    site: u32,
    name: Range<u32>,
    label: u16,
}

impl Labels {
    #[inline(always)]
    pub(super) fn find(&self, event: &Event<'_>) -> Option<u16> {
        match event.name {
            None => {
                self.by_site.get(event.site.index()).copied().filter(|&label| label != UNDEFINED)
            }
            Some(name) => self.find_named(event.site.index(), name),
        }
    }

    #[inline]
    fn find_named(&self, site: usize, name: &str) -> Option<u16> {
        let known = self.by_name.get(&hash(site, name))?;
        let same = known.site as usize == site
            && self.names.as_bytes().get(widen(&known.name)) == Some(name.as_bytes());
        same.then_some(known.label)
    }

    /// Notes that the chunk has a `LABEL` at `record`, and returns its number.
    pub(super) fn add(&mut self, record: Range<usize>) -> u16 {
        self.records.push(record.start as u32..record.end as u32);
        (self.records.len() - 1) as u16
    }

    /// Makes `find` return `label` for events like this one.
    pub(super) fn remember(&mut self, event: &Event<'_>, label: u16) {
        let site = event.site.index();
        match event.name {
            None => {
                self.by_site.resize(self.by_site.len().max(site + 1), UNDEFINED);
                self.by_site[site] = label;
            }
            Some(name) if name.len() > MAX_NAME => {}
            Some(name) => {
                if self.names.len() > MAX_REMEMBERED {
                    self.forget_names();
                }
                let start = self.names.len() as u32;
                self.names.push_str(name);
                let known =
                    Named { site: site as u32, name: start..self.names.len() as u32, label };
                self.by_name.insert(hash(site, name), known);
            }
        }
    }

    pub(super) fn record_of(&self, label: u16) -> Range<usize> {
        widen(&self.records[usize::from(label)])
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
        self.by_name.clear();
        self.names.clear();
    }
}

/// The most that [`encode`] writes.
pub(super) fn bound(event: &Event<'_>) -> usize {
    let texts =
        [event.site.category(), event.name()].into_iter().chain(event.site.keys().iter().copied());
    1 + MAX_VARINT + texts.map(name_bound).sum::<usize>()
}

pub(super) fn encode(event: &Event<'_>, out: &mut Encoder<'_>) {
    let keys = event.site.keys();
    out.tag(tag::LABEL).name(event.site.category()).name(event.name()).varint(keys.len() as u64);
    for key in keys {
        out.name(key);
    }
}

#[inline]
fn hash(site: usize, name: &str) -> u64 {
    FxBuildHasher.hash_one((site, name))
}

#[inline]
pub(super) fn widen(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}
