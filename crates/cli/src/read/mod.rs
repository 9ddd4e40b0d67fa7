//! Reads any producer's Chrome trace as a stream of strict events, in bounded memory.

mod damage;
mod document;
mod event;
mod scan;
mod sniff;
mod source;
mod strict;
mod window;

pub(crate) use damage::Damage;
pub(crate) use document::Document;
pub(crate) use event::{Event, Id, key_text, member, members, text, unquoted};
pub(crate) use source::{Scratch, Source};
pub(crate) use strict::rewrite as compact;
