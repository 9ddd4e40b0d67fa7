//! A set of producers, by their places in the list.

/// The producers that have left their mark on a trace.
#[derive(Clone, Copy, Default)]
pub(crate) struct Producers(pub(super) u16);

impl Producers {
    pub(crate) fn add(&mut self, others: Self) {
        self.0 |= others.0;
    }

    /// Whether the two are surely different profilers.
    pub(crate) fn are_apart(self, others: Self) -> bool {
        self.0 & others.0 == 0 && self.0 | others.0 != 0
    }

    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub(crate) fn has_any_of(self, others: Self) -> bool {
        self.0 & others.0 != 0
    }
}
