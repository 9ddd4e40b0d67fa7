//! Layer ids, and the list of them.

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
    /// The ids of `known`, one after another.
    text: String,
    places: FxHashMap<Box<str>, usize>,
    scratch: String,
}

struct Known {
    id: Range<usize>,
    calls: u64,
}

impl Namer {
    /// The id of this call, and its number from 1.
    #[inline]
    pub(super) fn next(&mut self, kind: &str, name: &str) -> (&str, u64) {
        let is_right = |guess: &Known| is_id_of(&self.text[guess.id.clone()], kind, name);
        let place = match self.known.get(self.guess) {
            Some(guess) if is_right(guess) => self.guess,
            _ => self.place_of(kind, name),
        };
        self.guess = place + 1;
        let known = &mut self.known[place];
        known.calls += 1;
        let id = &self.text[known.id.clone()];
        if known.calls == 1 {
            return (id, 1);
        }
        self.scratch.clear();
        self.scratch.extend([id, "#", itoa::Buffer::new().format(known.calls)]);
        (&self.scratch, known.calls)
    }

    /// Starts again for the next inference. If most ids went unused, all are forgotten, since an
    /// eager runtime may make up new ones for ever.
    pub(super) fn reset(&mut self) {
        let used =
            self.known.iter_mut().map(|it| std::mem::take(&mut it.calls).min(1)).sum::<u64>();
        if 2 * used < self.known.len() as u64 {
            *self = Self::default();
        }
        self.guess = 0;
    }

    #[cold]
    fn place_of(&mut self, kind: &str, name: &str) -> usize {
        self.scratch.clear();
        self.scratch.push_str(kind);
        self.scratch.make_ascii_lowercase();
        self.scratch.extend([":", name]);
        if let Some(&place) = self.places.get(self.scratch.as_str()) {
            return place;
        }
        let (start, place) = (self.text.len(), self.known.len());
        self.text.push_str(&self.scratch);
        self.known.push(Known { id: start..self.text.len(), calls: 0 });
        self.places.insert(self.scratch.as_str().into(), place);
        place
    }
}

#[inline]
fn is_id_of(id: &str, kind: &str, name: &str) -> bool {
    let start = id.strip_suffix(name).and_then(|it| it.strip_suffix(':'));
    let lower = kind.bytes().map(|letter| letter.to_ascii_lowercase());
    start.is_some_and(|start| start.bytes().eq(lower))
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
        let id = printable(self.namer.next(kind, name).0).into_owned();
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
        for _ in 0..200 {
            let mut counts = FxHashMap::<String, u64>::default();
            for _ in 0..random.usize(..12) {
                let [kind, name] =
                    [(); 2].map(|()| random.choice(["a", "A", "a:a", "", "é"]).unwrap());
                let id = format!("{}:{name}", kind.to_ascii_lowercase());
                let call = *counts.entry(id.clone()).and_modify(|count| *count += 1).or_insert(1);
                let id = if call > 1 { format!("{id}#{call}") } else { id };
                assert_eq!(namer.next(kind, name), (&*id, call));
            }
            namer.reset();
        }
    }
}
