//! What many events share, so that work on it is done once.
//!
//! Names need not repeat, so the tables here are caches of a limited size.

use crate::Value;
use crate::journal::record::values;
use rustc_hash::FxHasher;
use std::hash::Hasher;
use std::rc::Rc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

const SLOTS: usize = 1 << 13;

/// A category and a name, with the keys of [packed](super::Args::Packed) arguments.
#[derive(Debug)]
pub struct Label {
    serial: u64,
    /// The category, and then the name.
    text: Box<str>,
    name_at: usize,
    keys: Box<[Box<[u8]>]>,
    /// The encoded values of the first keys, where all its events have the same.
    shared_values: Box<[u8]>,
}

impl Label {
    /// A label that no cache has seen.
    pub fn new(category: &str, name: &str, keys: &[&str]) -> Rc<Self> {
        Self::with_values(category, name, keys, &[])
    }

    pub(crate) fn with_values(
        category: &str,
        name: &str,
        keys: &[&str],
        shared: &[u8],
    ) -> Rc<Self> {
        static SERIAL: AtomicU64 = AtomicU64::new(1);
        let quoted = |key: &&str| {
            let mut json = Vec::with_capacity(key.len() + 2);
            push_text(&mut json, key);
            json.into()
        };
        Rc::new(Self {
            serial: SERIAL.fetch_add(1, Relaxed),
            text: [category, name].concat().into(),
            name_at: category.len(),
            keys: keys.iter().map(quoted).collect(),
            shared_values: shared.into(),
        })
    }

    /// Its category, which may be empty.
    #[inline]
    pub fn category(&self) -> &str {
        &self.text[..self.name_at]
    }

    /// Its name, which may be empty.
    #[inline]
    pub fn name(&self) -> &str {
        &self.text[self.name_at..]
    }

    /// Each key as a JSON string.
    #[inline]
    pub fn keys(&self) -> &[Box<[u8]>] {
        &self.keys
    }

    /// Whether its events have arguments besides those that they bring.
    #[inline]
    pub(crate) fn has_values(&self) -> bool {
        !self.shared_values.is_empty()
    }

    /// The arguments of an event that brings the encoded values `own`. Each key is a JSON string.
    #[inline]
    pub(crate) fn arguments<'a>(
        &'a self,
        own: &'a [u8],
    ) -> impl Iterator<Item = (&'a [u8], Value<'a>)> {
        self.keys.iter().map(Box::as_ref).zip(values(&self.shared_values).chain(values(own)))
    }
}

/// Gives the same [`Label`] for the same text, for as long as that text keeps coming.
#[derive(Default)]
pub struct Labels(Vec<Option<Rc<Label>>>);

impl Labels {
    /// The label for a category and a name in UTF-8.
    #[inline]
    pub fn get(&mut self, category: &[u8], name: &[u8]) -> &Rc<Label> {
        if self.0.is_empty() {
            self.0.resize(SLOTS, None);
        }
        let mut hasher = FxHasher::default();
        for text in [category, name].into_iter().filter(|text| !text.is_empty()) {
            hasher.write(text);
        }
        // With AVX-512, `memcmp` of nothing at an address that is not mapped takes 200 ns.
        let is = |a: &str, b: &[u8]| a.len() == b.len() && (b.is_empty() || a.as_bytes() == b);
        let holds_it = |slot: &Option<Rc<Label>>| {
            slot.as_ref()
                .is_some_and(|known| is(known.name(), name) && is(known.category(), category))
        };
        // A hash has two slots, or else the few names that share one would evict each other all the time.
        let pair = &mut self.0[2 * (hasher.finish() as usize % (SLOTS / 2))..][..2];
        if !holds_it(&pair[0]) {
            pair.swap(0, 1);
            if !holds_it(&pair[0]) {
                pair[0] = None;
            }
        }
        pair[0].get_or_insert_with(|| {
            Label::new(&String::from_utf8_lossy(category), &String::from_utf8_lossy(name), &[])
        })
    }
}

/// What its owner has worked out about recent labels.
pub struct Memo<T>(Vec<Option<(u64, T)>>);

impl<T> Memo<T> {
    /// The value for `label`, which `make` gives if it is not known.
    #[inline(always)]
    pub fn get(&mut self, label: &Label, make: impl FnOnce() -> T) -> &T {
        let place = self.place(label.serial);
        if !matches!(self.0.get(place), Some(Some((serial, _))) if *serial == label.serial) {
            return self.add(label.serial, make);
        }
        &self.0[place].as_ref().expect("it was just found").1
    }

    /// The number of slots is a power of two, or zero.
    #[inline(always)]
    fn place(&self, serial: u64) -> usize {
        serial as usize & self.0.len().wrapping_sub(1)
    }

    /// The table grows only when two labels meet, so a file with few names has a small one.
    #[cold]
    #[inline(never)]
    fn add(&mut self, serial: u64, make: impl FnOnce() -> T) -> &T {
        while self.0.len() < SLOTS && !matches!(self.0.get(self.place(serial)), Some(None)) {
            let half = self.0.len();
            self.0.resize_with((2 * half).max(1), || None);
            for place in 0..half {
                let new = self.0[place].as_ref().map_or(place, |(serial, _)| self.place(*serial));
                self.0.swap(place, new);
            }
        }
        let place = self.place(serial);
        &self.0[place].insert((serial, make())).1
    }
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

/// Appends `text` as a JSON string.
pub fn push_text(out: &mut Vec<u8>, text: &str) {
    let _ = serde_json::to_writer(out, text);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_memo_gives_each_label_its_own_value_and_works_it_out_once() {
        let mut random = fastrand::Rng::with_seed(1);
        let labels: Vec<_> = (0..300).map(|n| Label::new("", &n.to_string(), &[])).collect();
        let mut memo = Memo::default();
        let mut counts = vec![0; labels.len()];
        for _ in 0..5000 {
            let place = random.usize(..labels.len());
            let make = || {
                counts[place] += 1;
                place
            };
            assert_eq!(*memo.get(&labels[place], make), place);
        }
        assert!(counts.iter().all(|count| *count == 1));
    }

    #[test]
    fn more_names_than_slots_all_come_back_as_they_were() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut labels = Labels::default();
        for _ in 0..10 * SLOTS {
            let category = random.choice(["", "1"]).unwrap();
            let name = random.usize(..2 * SLOTS).to_string();
            let label = Rc::clone(labels.get(category.as_bytes(), name.as_bytes()));
            assert_eq!((label.category(), label.name()), (category, &*name));
            assert!(Rc::ptr_eq(&label, labels.get(category.as_bytes(), name.as_bytes())));
        }
    }
}
