//! The functions of the compile that is being read, by name.

use super::state::State;
use crate::step::Function;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// A function's place in [`Functions`], for the length of one compile.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Slot(usize);

#[derive(Default)]
pub(super) struct Functions {
    states: Vec<State>,
    /// Modules inside a module may each have a function of one name.
    by_name: FxHashMap<Rc<str>, Vec<Slot>>,
    /// How many functions of the whole log have had each name.
    namesakes: FxHashMap<Rc<str>, usize>,
    /// How many functions the earlier compiles had.
    earlier: usize,
}

impl Functions {
    pub(super) fn named(&self, name: &str) -> &[Slot] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// The first function of this name, which is added if there is none.
    pub(super) fn find_or_add(&mut self, name: &str) -> Slot {
        self.named(name).first().copied().unwrap_or_else(|| self.add(name))
    }

    pub(super) fn add(&mut self, name: &str) -> Slot {
        let name = Rc::<str>::from(name);
        let count = self.namesakes.entry(name.clone()).or_default();
        *count += 1;
        let function = Function {
            index: self.earlier + self.states.len(),
            name: if *count == 1 { name.clone() } else { format!("{name} #{count}").into() },
        };
        let slot = Slot(self.states.len());
        self.states.push(State::new(function));
        self.by_name.entry(name).or_default().push(slot);
        slot
    }

    pub(super) fn slots(&self) -> impl Iterator<Item = Slot> + use<> {
        (0..self.states.len()).map(Slot)
    }

    pub(super) fn len(&self) -> usize {
        self.states.len()
    }

    pub(super) fn begin_compile(&mut self) {
        self.earlier += self.states.len();
        self.states = Vec::new();
        self.by_name = FxHashMap::default();
    }
}

impl std::ops::Index<Slot> for Functions {
    type Output = State;

    fn index(&self, Slot(at): Slot) -> &State {
        &self.states[at]
    }
}

impl std::ops::IndexMut<Slot> for Functions {
    fn index_mut(&mut self, Slot(at): Slot) -> &mut State {
        &mut self.states[at]
    }
}
