//! What a timeline keeps besides its slices: a few of their arguments, and arrows.
//!
//! Which producer wrote a trace is known only at its end, so this keeps what any might need. To spare
//! most slices even a look at their arguments, a label that has shown nothing of interest in its
//! first slices is passed over from then on.

use super::slice::{Key, Name, Slice};
use crate::json::{key_text, members, push_member, unquoted};
use crate::producers;
use crate::units::Nanos;
use debugcaps_trace::model::{Event, Label, Link, Role, What, push_text};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::cell::Cell;
use std::hash::BuildHasher;
use std::ops::Range;
use string_interner::{DefaultStringInterner, Symbol};

/// What a command needs of the arguments.
#[derive(Clone, Default)]
pub(crate) struct Asked {
    /// These keys of every slice. `category` is kept as if it were an argument.
    pub(crate) keys: Vec<String>,
    /// All arguments of the slices whose names hold this.
    pub(crate) all_of: Option<String>,
}

/// How many more slices of a label have their arguments looked at.
pub(super) struct Patience(Cell<u8>);

impl Patience {
    const AT_FIRST: u8 = 32;
    const LASTING: u8 = u8::MAX;

    #[inline]
    pub(super) fn is_left(&self) -> bool {
        self.0.get() > 0
    }

    /// Calls `finds` if any is left. One find makes it last.
    fn spend(&self, finds: impl FnOnce() -> bool) {
        if let left @ 1.. = self.0.get() {
            self.0.set(if finds() || left == Self::LASTING { Self::LASTING } else { left - 1 });
        }
    }
}

/// A point of an arrow.
pub(super) struct ArrowPoint {
    pub(super) arrow: u64,
    pub(super) time: Nanos,
    pub(super) row: u32,
    pub(super) link: Link,
}

pub(super) struct Kept {
    asked: Asked,
    keys: Vec<&'static str>,
    /// JSON objects, one after another.
    json: Vec<u8>,
    places: FxHashMap<Key, Range<usize>>,
    pub(super) arrows: Vec<ArrowPoint>,
    categories: DefaultStringInterner,
    /// The category of the ranges of each name.
    category_of: Vec<Option<Name>>,
}

impl Default for Kept {
    fn default() -> Self {
        Self::new(Asked::default())
    }
}

impl Kept {
    pub(super) fn new(asked: Asked) -> Self {
        let (json, places, arrows, categories, category_of) = Default::default();
        let keys = producers::keys();
        Self { asked, keys, json, places, arrows, categories, category_of }
    }

    pub(super) fn label(&mut self, label: &Label, name: Name, role: Role) -> Patience {
        if role == Role::Range {
            self.category_of.resize(self.category_of.len().max(name.to_usize() + 1), None);
            self.category_of[name.to_usize()] =
                Some(self.categories.get_or_intern(label.category()));
        }
        let is_asked_for = !self.asked.keys.is_empty() || self.keeps_all_of(label);
        Patience(Cell::new(if is_asked_for { Patience::LASTING } else { Patience::AT_FIRST }))
    }

    pub(super) fn slice(&mut self, event: &Event, slice: &Slice, patience: &Patience) {
        patience.spend(|| self.keep_arguments(event, slice));
    }

    #[inline]
    pub(super) fn point(&mut self, event: &Event, row: usize) {
        if let What::Link(link) = event.what {
            let id = (event.category(), event.tie.map(|tie| unquoted(tie.id)));
            let (arrow, time) = (FxBuildHasher.hash_one(id), event.time);
            self.arrows.push(ArrowPoint { arrow, time, row: row as u32, link });
        }
    }

    pub(super) fn arguments(&self, slice: &Slice) -> &[u8] {
        self.places.get(&slice.key()).map_or(&[], |place| &self.json[place.clone()])
    }

    pub(super) fn category(&self, range: &Slice) -> &str {
        let category = self.category_of.get(range.name.to_usize()).copied().flatten();
        category.and_then(|it| self.categories.resolve(it)).unwrap_or_default()
    }

    fn keeps_all_of(&self, label: &Label) -> bool {
        self.asked.all_of.as_ref().is_some_and(|part| label.name().contains(part))
    }

    /// Returns whether there were any to keep.
    fn keep_arguments(&mut self, event: &Event, slice: &Slice) -> bool {
        let (start, keeps_all) = (self.json.len(), self.keeps_all_of(event.label));
        self.json.push(b'{');
        members(&event.args.json(), |key, value| {
            if keeps_all
                || self.keys.iter().any(|it| it.as_bytes() == key)
                || self.asked.keys.iter().any(|it| *it == key_text(key))
            {
                push_member(&mut self.json, key, value);
            }
        });
        if self.asked.keys.iter().any(|key| key == "category") {
            push_member(&mut self.json, b"category", b"");
            push_text(&mut self.json, event.category());
        }
        if self.json.len() == start + 1 {
            self.json.truncate(start);
            return false;
        }
        self.json.push(b'}');
        self.places.insert(slice.key(), start..self.json.len());
        true
    }
}
