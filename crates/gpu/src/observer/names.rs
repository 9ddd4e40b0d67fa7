//! Layer ids, and the list of them.

use super::vector::{prefetch, prefetch_at};
use debugcaps_core::backend::printable;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Gives out ids, and numbers the calls of each in one inference.
///
/// An inference mostly repeats the last. So ids lie in the order of their first use, and the one
/// after the last call's is tried first: inside a real model, a hash would miss the cache.
#[derive(Default)]
pub(super) struct Namer {
    known: Vec<Known>,
    guess: usize,
    /// For each of `known`, its kind as it was first spelled, and then its id.
    text: String,
    /// Counts the spellings that it has met.
    spellings: u64,
    places: FxHashMap<Box<str>, usize>,
    scratch: String,
}

struct Known {
    kind: Range<usize>,
    /// It starts where `kind` ends.
    id_end: usize,
    spelling: u64,
    calls: u64,
    /// Where the caller last had the name. It is only a hint for the cache.
    name_address: usize,
}

/// One call of a layer.
pub(super) struct Named<'a> {
    pub(super) id: &'a str,
    pub(super) identity: Identity,
}

/// Equal for two calls of one namer only if they have the same id and kind. The default is no call's.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Identity {
    spelling: u64,
    /// The number of this call of the layer in its inference, from 1.
    pub(super) call: u64,
}

impl Namer {
    #[inline(always)]
    pub(super) fn next(&mut self, kind: &str, name: &str) -> Named<'_> {
        let (place, spelling) = match self.known.get(self.guess) {
            Some(guess) if guess.is(&self.text, kind, name) => (self.guess, guess.spelling),
            _ => self.look_up(kind, name),
        };
        self.guess = place + 1;
        self.fetch_ahead();
        let known = &mut self.known[place];
        known.calls += 1;
        known.name_address = name.as_ptr().addr();
        let identity = Identity { spelling, call: known.calls };
        let id = &self.text[known.kind.end..known.id_end];
        if known.calls == 1 {
            return Named { id, identity };
        }
        Named { id: numbered(&mut self.scratch, id, known.calls), identity }
    }

    /// What the next calls will probably need arrives while this layer runs.
    #[inline]
    fn fetch_ahead(&self) {
        if let Some([next, later @ ..]) = self.known.get(self.guess..) {
            prefetch(&self.text.as_bytes()[next.kind.start..next.id_end]);
            prefetch_at(next.name_address, next.id_end - next.name_start());
            later.first().inspect(|known| prefetch(*known));
        }
    }

    /// Starts again for the next inference. If most ids went unused, all are forgotten, since an
    /// eager runtime may make up new ones for ever.
    pub(super) fn reset(&mut self) {
        let used =
            self.known.iter_mut().map(|it| std::mem::take(&mut it.calls).min(1)).sum::<u64>();
        if 2 * used < self.known.len() as u64 {
            *self = Self { spellings: self.spellings, ..Self::default() };
        }
        self.guess = 0;
    }

    /// Returns the id's place, and the number of this spelling of it.
    #[cold]
    fn look_up(&mut self, kind: &str, name: &str) -> (usize, u64) {
        let place = self.place_of(kind, name);
        let known = &self.known[place];
        if known.is(&self.text, kind, name) {
            return (place, known.spelling);
        }
        // Kinds that differ only in case give one id. That is too rare to be worth remembering.
        self.spellings += 1;
        (place, self.spellings)
    }

    fn place_of(&mut self, kind: &str, name: &str) -> usize {
        self.scratch.clear();
        self.scratch.push_str(kind);
        self.scratch.make_ascii_lowercase();
        self.scratch.extend([":", name]);
        self.places.get(self.scratch.as_str()).copied().unwrap_or_else(|| self.add(kind))
    }

    /// Adds the id that is in `scratch`.
    fn add(&mut self, kind: &str) -> usize {
        let (start, place) = (self.text.len(), self.known.len());
        self.text.extend([kind, &self.scratch]);
        self.spellings += 1;
        self.known.push(Known {
            kind: start..start + kind.len(),
            id_end: self.text.len(),
            spelling: self.spellings,
            calls: 0,
            name_address: 0,
        });
        self.places.insert(self.scratch.as_str().into(), place);
        place
    }
}

impl Known {
    /// The id has the kind too, and a colon.
    #[inline]
    fn name_start(&self) -> usize {
        self.kind.end + self.kind.len() + 1
    }

    #[inline]
    fn is(&self, text: &str, kind: &str, name: &str) -> bool {
        let text = text.as_bytes();
        text[self.kind.clone()] == *kind.as_bytes()
            && text[self.name_start()..self.id_end] == *name.as_bytes()
    }
}

#[inline(never)]
fn numbered<'a>(text: &'a mut String, id: &str, call: u64) -> &'a str {
    text.clear();
    text.extend([id, "#", itoa::Buffer::new().format(call)]);
    text
}

/// The lines of a list of layers.
#[derive(Default)]
pub(crate) struct Graph {
    namer: Namer,
    depth: usize,
    pub(super) text: String,
    pub(super) count: usize,
}

impl Graph {
    pub(crate) fn layer(&mut self, kind: &str, name: &str) {
        self.layer_at(self.depth, kind, name);
    }

    pub(super) fn layer_at(&mut self, depth: usize, kind: &str, name: &str) {
        let id = printable(self.namer.next(kind, name).id).into_owned();
        self.line(depth, &id);
        self.count += 1;
    }

    pub(crate) fn heading(&mut self, heading: &str) {
        self.line(self.depth, &format!("* {}", printable(heading)));
    }

    pub(crate) fn enter(&mut self) {
        self.depth += 1;
    }

    pub(crate) fn leave(&mut self) {
        self.depth -= 1;
    }

    fn line(&mut self, depth: usize, line: &str) {
        self.text.extend(std::iter::repeat_n("\t", depth).chain([line, "\n"]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_do_not_depend_on_what_earlier_inferences_called() {
        let (mut random, mut namer) = (fastrand::Rng::with_seed(1), Namer::default());
        let mut identified = FxHashMap::default();
        for _ in 0..200 {
            let mut counts = FxHashMap::<String, u64>::default();
            for _ in 0..random.usize(..12) {
                let [kind, name] =
                    [(); 2].map(|()| random.choice(["a", "A", "a:a", "", "é"]).unwrap());
                let id = format!("{}:{name}", kind.to_ascii_lowercase());
                let call = *counts.entry(id.clone()).and_modify(|count| *count += 1).or_insert(1);
                let id = if call > 1 { format!("{id}#{call}") } else { id };
                let named = namer.next(kind, name);
                assert_eq!((named.id, named.identity.call), (&*id, call));
                let first =
                    identified.entry((named.identity.spelling, call)).or_insert((kind, name));
                assert_eq!(*first, (kind, name));
            }
            namer.reset();
        }
    }
}
