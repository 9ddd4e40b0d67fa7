//! Goes through an `XSpace` a small message at a time, since one plane can take gigabytes.

use crate::json::window::MAX_EVENT_BYTES;
use crate::read::stored::Stored;
use crate::read::wire::{Stop, Stream, Wire};
use prost::Message;
use std::io::{self, BufRead};

/// What the walk meets. Each part belongs to the plane and the line that began last.
pub(super) enum Part {
    /// An error or a warning of the profiler.
    Complaint(String),
    HostName(String),
    Plane,
    PlaneId(u64),
    PlaneName(String),
    PlaneStat(Stat),
    EventKind(EventKind),
    StatKind(StatKind),
    Line,
    LineId(u64),
    LineName(String),
    /// In nanoseconds.
    LineStart(i64),
    /// An encoded [`Event`].
    Event(Vec<u8>),
}

/// `XEvent`.
#[derive(Message)]
pub(super) struct Event {
    #[prost(uint64, tag = "1")]
    pub(super) kind: u64,
    #[prost(int64, tag = "2")]
    pub(super) offset_ps: i64,
    #[prost(int64, tag = "3")]
    pub(super) duration_ps: i64,
    #[prost(message, repeated, tag = "4")]
    pub(super) stats: Vec<Stat>,
    /// Of a total, which has no time.
    #[prost(int64, optional, tag = "5")]
    pub(super) occurrences: Option<i64>,
}

/// `XStat`: an argument. Its `bytes_value`, which can be a whole program, is not read.
#[derive(Message)]
pub(super) struct Stat {
    #[prost(uint64, tag = "1")]
    pub(super) kind: u64,
    #[prost(double, optional, tag = "2")]
    pub(super) double: Option<f64>,
    #[prost(uint64, optional, tag = "3")]
    pub(super) unsigned: Option<u64>,
    #[prost(int64, optional, tag = "4")]
    pub(super) signed: Option<i64>,
    #[prost(bytes = "vec", optional, tag = "5")]
    pub(super) text: Option<Vec<u8>>,
    /// The [`StatKind`] whose name is the value.
    #[prost(uint64, optional, tag = "7")]
    pub(super) reference: Option<u64>,
}

/// An entry of a plane's `event_metadata`.
#[derive(Message)]
pub(super) struct EventKind {
    #[prost(uint64, tag = "1")]
    pub(super) id: u64,
    #[prost(message, required, tag = "2")]
    pub(super) metadata: Metadata,
}

/// An entry of a plane's `stat_metadata`.
#[derive(Message)]
pub(super) struct StatKind {
    #[prost(uint64, tag = "1")]
    pub(super) id: u64,
    #[prost(message, required, tag = "2")]
    pub(super) metadata: Metadata,
}

/// `XEventMetadata`, or `XStatMetadata`, which has only the name.
#[derive(Message)]
pub(super) struct Metadata {
    #[prost(bytes = "vec", tag = "2")]
    pub(super) name: Vec<u8>,
    #[prost(bytes = "vec", tag = "4")]
    pub(super) display_name: Vec<u8>,
    #[prost(message, repeated, tag = "5")]
    pub(super) stats: Vec<Stat>,
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Space,
    Plane,
    Line,
}

/// Gives `visit` each part. Returns the byte at which the rest is unreadable, if it is, and why.
pub(super) fn walk(
    stored: &Stored,
    visit: &mut dyn FnMut(Part) -> io::Result<()>,
) -> io::Result<Option<(u64, &'static str)>> {
    let mut stream = Stream::new(stored.bytes()?);
    match message(&mut stream, Within::Space, u64::MAX, visit) {
        Ok(()) => Ok(None),
        Err(Stop::Short) => Ok(Some((stream.offset, "the file ends inside a plane"))),
        Err(Stop::Bad) => Ok(Some((stream.offset, "the rest of the file is damaged"))),
        Err(Stop::Failed(error)) => Err(error),
    }
}

/// Walks up to the byte `end`. The numbers are those of OpenXLA's `xplane.proto`.
fn message(
    stream: &mut Stream<impl BufRead>,
    within: Within,
    end: u64,
    visit: &mut dyn FnMut(Part) -> io::Result<()>,
) -> Result<(), Stop> {
    while stream.offset < end {
        let (field, length) = match stream.field()? {
            Some((field, Wire::Bytes(length))) => (field, length),
            Some((field, Wire::Number(number))) => {
                number_part(within, field, number).map_or(Ok(()), &mut *visit)?;
                continue;
            }
            None if within == Within::Space => return Ok(()),
            None => return Err(Stop::Short),
        };
        let inner_end = stream.offset.saturating_add(length);
        match (within, field) {
            _ if inner_end > end => return Err(Stop::Bad),
            (Within::Space, 1) => {
                visit(Part::Plane)?;
                message(stream, Within::Plane, inner_end, visit)?;
            }
            (Within::Plane, 3) => {
                visit(Part::Line)?;
                message(stream, Within::Line, inner_end, visit)?;
            }
            (Within::Line, 4) if length > MAX_EVENT_BYTES as u64 => return Err(Stop::Bad),
            // Only a compiled program is that large.
            _ if length > MAX_EVENT_BYTES as u64 => stream.skip(length)?,
            _ => bytes_part(within, field, stream.take(length)?)?.map_or(Ok(()), &mut *visit)?,
        }
    }
    Ok(())
}

/// A line's `display_id` and `display_name` follow its `id` and `name`, and replace them.
fn number_part(within: Within, field: u64, number: u64) -> Option<Part> {
    match (within, field) {
        (Within::Plane, 1) => Some(Part::PlaneId(number)),
        (Within::Line, 1 | 10) => Some(Part::LineId(number)),
        (Within::Line, 3) => Some(Part::LineStart(number as i64)),
        _ => None,
    }
}

fn bytes_part(within: Within, field: u64, bytes: Vec<u8>) -> Result<Option<Part>, Stop> {
    fn decode<T: Message + Default>(bytes: &[u8]) -> Result<T, Stop> {
        T::decode(bytes).or(Err(Stop::Bad))
    }
    let text = || String::from_utf8_lossy(&bytes).into_owned();
    Ok(Some(match (within, field) {
        (Within::Space, 2 | 3) => Part::Complaint(text()),
        (Within::Space, 4) => Part::HostName(text()),
        (Within::Plane, 2) => Part::PlaneName(text()),
        (Within::Plane, 4) => Part::EventKind(decode(&bytes)?),
        (Within::Plane, 5) => Part::StatKind(decode(&bytes)?),
        (Within::Plane, 6) => Part::PlaneStat(decode(&bytes)?),
        (Within::Line, 2 | 11) => Part::LineName(text()),
        (Within::Line, 4) => Part::Event(bytes),
        _ => return Ok(None),
    }))
}
