//! One dump, as each reader gives it to the tracker.

use crate::ir::{Aliases, Syntax};
use std::borrow::Cow;
use std::rc::Rc;

pub(crate) struct Dump<'a> {
    pub(crate) pass: &'a str,
    pub(crate) side: Side,
    pub(crate) target: Target<'a>,
    /// The compiler's own word on whether the pass changed the text.
    pub(crate) is_changed: Option<bool>,
    pub(crate) content: Content<'a>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    /// The IR as it is, with no pass.
    Between,
    Before,
    After,
}

/// What the pass ran on.
pub(crate) enum Target<'a> {
    Module,
    Functions(Vec<Cow<'a, str>>),
    /// A loop of this function, or else of the last function that was named.
    Loop(Option<&'a str>),
    /// An operation inside the module that is no function, and any functions that the dump shows.
    Part,
}

#[derive(Default)]
pub(crate) struct Content<'a> {
    /// In a whole module, the first of them is [`MODULE`](crate::MODULE).
    pub(crate) pieces: Vec<Piece<'a>>,
    /// All the text, if it is a whole module.
    pub(crate) module: Option<&'a [u8]>,
    /// The blocks of a loop.
    pub(crate) part: Option<&'a [u8]>,
    pub(crate) aliases: Option<Rc<Aliases>>,
    /// Whether it stops in the middle of an operation. What is unfinished is not in `pieces`.
    pub(crate) is_cut: bool,
}

/// The text of one function.
pub(crate) struct Piece<'a> {
    pub(crate) name: Cow<'a, str>,
    pub(crate) text: Cow<'a, [u8]>,
    pub(crate) syntax: Syntax,
}

impl<'a> Content<'a> {
    pub(crate) fn of_function(name: &'a str, text: &'a [u8], syntax: Syntax) -> Self {
        let piece = Piece { name: name.into(), text: text.into(), syntax };
        Self { pieces: vec![piece], ..Self::default() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.pieces.is_empty() && self.part.is_none()
    }

    /// The target of a pass whose header names none.
    pub(crate) fn implied_target(&self) -> Target<'a> {
        if self.module.is_some() {
            Target::Module
        } else if self.part.is_some() {
            Target::Loop(None)
        } else if self.pieces.is_empty() {
            Target::Part
        } else {
            Target::Functions(self.pieces.iter().map(|piece| piece.name.clone()).collect())
        }
    }
}
