//! A layer, as it ran once.

/// One call of a layer.
#[derive(Clone, Debug)]
pub struct Call {
    /// As in `relu:act#2`.
    pub id: String,
    /// Its type, as the runtime gave it.
    pub kind: String,
    /// Its name, as the runtime gave it.
    pub name: String,
    /// Counted from 1 among the calls of this layer in its inference.
    pub number: u64,
    /// Counted from 0 among all the calls of its inference, as they begin.
    pub order: u64,
    /// How many layers it is inside.
    pub depth: usize,
}

impl Call {
    /// Whether this call, which has ended, was made inside `outer`, which is ending now.
    pub(super) fn ran_inside(&self, outer: &Self) -> bool {
        self.order > outer.order && self.depth > outer.depth
    }
}
