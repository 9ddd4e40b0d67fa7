//! The one form of a trace's contents. Every reader produces it, and every writer takes it.
//!
//! A reader hands a [`Sink`] two things, in any order: each [`Event`], and each [`Description`] of
//! a process or track. An event borrows from its reader, so passing it on copies nothing.

pub(crate) mod args;
pub(crate) mod description;
pub(crate) mod label;
pub(crate) mod track;

pub use args::{Args, push_json};
pub use description::{Description, Kind, Origin, Role, TrackFacts};
pub use label::{Label, Labels, Memo, push_text};
pub use track::{Id, Track};

use std::io;
use std::rc::Rc;

/// A time or a length of time, in nanoseconds.
pub type Nanos = i64;

/// Takes what a reader finds.
pub trait Sink {
    /// Takes an event.
    fn event(&mut self, event: &Event<'_>) -> io::Result<()>;

    /// Takes what is known of `track` or of its process.
    fn describe(&mut self, track: &Track, description: Description) -> io::Result<()>;
}

/// Something that happened on a track.
#[derive(Clone, Copy)]
pub struct Event<'a> {
    /// Where it is drawn.
    pub track: &'a Track,
    /// When it happened or began.
    pub time: Nanos,
    /// What sort of event it is.
    pub what: What,
    /// Whether it belongs to its `tie`, and not to its thread.
    pub is_async: bool,
    /// Its category and name.
    pub label: &'a Rc<Label>,
    /// Its arguments.
    pub args: Args<'a>,
    /// What joins it to the other parts of its arrow, async slice or counter.
    pub tie: Option<Tie<'a>>,
    /// The Chrome phase that it was read with, where that is not the usual one for `what`.
    pub phase: Option<u8>,
    /// The members of a Chrome event that the model does not know, as `"key":value,"key":value`.
    pub rest: &'a [u8],
}

impl<'a> Event<'a> {
    /// An event of a thread, with nothing but its label.
    #[inline]
    pub fn new(track: &'a Track, time: Nanos, what: What, label: &'a Rc<Label>) -> Self {
        let (args, tie, phase) = (Args::NONE, None, None);
        Self { track, time, what, is_async: false, label, args, tie, phase, rest: b"" }
    }

    /// Its name.
    #[inline]
    pub fn name(&self) -> &'a str {
        self.label.name()
    }

    /// Its category. Ours is the name of the crate that made the event.
    #[inline]
    pub fn category(&self) -> &'a str {
        self.label.category()
    }

    /// The end of a slice, and the time of anything else.
    #[inline]
    pub fn end(&self) -> Nanos {
        if let What::Slice { end, .. } = self.what { end } else { self.time }
    }
}

/// The sorts of event.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum What {
    /// A stretch of time.
    Slice {
        /// [`What::NO_END`] if the file gives none.
        end: Nanos,
        /// Whether `end` is only the last time at which it was known to be open.
        is_unfinished: bool,
    },
    /// The first half of a slice.
    Begin,
    /// The second half of a slice.
    End,
    /// A moment.
    Instant,
    /// A sample of each series in the arguments.
    Counter,
    /// A point of an arrow.
    Link(Link),
    /// Chrome metadata that is no [`Description`]. It has no time.
    Metadata,
    /// What the model does not know.
    Other {
        /// Whether `time` is one.
        is_timed: bool,
    },
}

impl What {
    /// The end of a slice that has none.
    pub const NO_END: Nanos = Nanos::MAX;

    /// A finished slice.
    #[inline]
    pub fn until(end: Nanos) -> Self {
        Self::Slice { end, is_unfinished: false }
    }

    /// Whether it adds to the number of events that users are told. A slice counts once and an arrow
    /// not at all, so the number is the same in every format.
    #[inline]
    pub fn is_counted(self) -> bool {
        !matches!(self, Self::End | Self::Link(_) | Self::Metadata)
    }

    /// Whether an event of this sort has a time.
    #[inline]
    pub fn is_timed(self) -> bool {
        !matches!(self, Self::Metadata | Self::Other { is_timed: false })
    }
}

/// A point's part in its arrow. All but the last belong to the slice around them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    /// Where it starts.
    From,
    /// A stop on its way.
    Via,
    /// Where it ends.
    To,
    /// It ends at the next slice of the track.
    ToNext,
}

/// An id that several events share.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tie<'a> {
    /// A JSON number or string.
    pub id: &'a [u8],
    /// Where it holds.
    pub reach: Reach,
}

/// Where the id of a [`Tie`] holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    /// The file does not say.
    Unsaid,
    /// In one process.
    Process,
    /// In all processes.
    Trace,
    /// It joins whole slices by an arrow, as Chrome's `bind_id` does.
    Arrow,
}
