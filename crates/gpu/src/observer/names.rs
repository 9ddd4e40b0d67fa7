//! Layer ids, and the list of them.

use debugcaps_core::backend::printable;
use rustc_hash::FxHashMap;

/// Gives out ids, and numbers the calls of each in one inference.
#[derive(Default)]
pub(super) struct Namer {
    calls: FxHashMap<String, u64>,
    id: String,
}

impl Namer {
    /// The id of this call, and its number from 1.
    pub(super) fn next(&mut self, kind: &str, name: &str) -> (&str, u64) {
        self.id.clear();
        self.id.push_str(kind);
        self.id.make_ascii_lowercase();
        self.id.push(':');
        self.id.push_str(name);
        let call = match self.calls.get_mut(&self.id) {
            Some(calls) => {
                *calls += 1;
                *calls
            }
            None => *self.calls.entry(self.id.clone()).or_insert(1),
        };
        if call > 1 {
            self.id.push('#');
            self.id.push_str(itoa::Buffer::new().format(call));
        }
        (&self.id, call)
    }

    /// Starts again for the next inference. Ids that the last one did not use are forgotten, since
    /// an eager runtime may make up new ones for ever.
    pub(super) fn reset(&mut self) {
        self.calls.retain(|_, calls| std::mem::take(calls) > 0);
    }
}

/// One call of a layer.
#[derive(Clone)]
pub(super) struct Call {
    pub(super) id: String,
    pub(super) kind: String,
    pub(super) name: String,
    /// Counted from 1 among the calls of this layer in its inference.
    pub(super) number: u64,
    /// Counted from 0 among all the calls of its inference.
    pub(super) order: u64,
    /// How many layers it is inside.
    pub(super) depth: usize,
}

impl Call {
    /// Whether this call, which has ended, was made inside `outer`, which is ending now.
    pub(super) fn ran_inside(&self, outer: &Self) -> bool {
        self.order > outer.order && self.depth > outer.depth
    }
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
