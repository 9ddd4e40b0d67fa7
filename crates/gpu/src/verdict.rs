//! What the search for NaNs and infinities found, as values.

use std::fmt;

/// The answer of [`check`](crate::check).
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub enum Verdict {
    /// Nothing was found, but not everything was looked at: the feature or the switch is off, no
    /// float was reported, one could not be fetched, or an inference has failed or has not ended.
    NotChecked,
    /// No layer gave a NaN or an infinity, masks aside.
    Clean,
    /// Where they first showed, in order. Layers that only passed them on are not here.
    Bad(Vec<BadValue>),
}

/// A layer at which NaNs or infinities first show. It is displayed as the message about it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BadValue {
    /// The layer's id, as in `relu:act`.
    pub layer: String,
    /// The model's name.
    pub network: String,
    /// The model's inference, from 0.
    pub iteration: u64,
    /// Which of the layer's outputs.
    pub port: usize,
    /// Whether the layer is known to have made them: it shows its inputs, and they had none.
    pub is_producer: bool,
    /// How many NaNs that output has.
    pub nan: usize,
    /// How many infinities, of either sign.
    pub infinite: usize,
    pub(crate) message: String,
}

impl fmt::Display for BadValue {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}
