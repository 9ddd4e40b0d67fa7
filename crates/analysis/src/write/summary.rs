//! What an export has written.

/// What an export did.
#[derive(Default)]
pub struct Summary {
    /// The events written, metadata aside, or the rows of a table.
    pub events: u64,
    /// Slices that went to extra lanes.
    pub moved: u64,
    /// Slices that never ended.
    pub unfinished: u64,
    /// Events that the selection left out.
    pub trimmed: u64,
    /// Events that the recorders lost.
    pub dropped: u64,
    /// Whether part of an input could not be read.
    pub is_damaged: bool,
}
