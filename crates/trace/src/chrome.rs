//! Writes Chrome JSON, as `docs/trace-format.md` gives it.

use crate::Value;
use crate::model::args::push_json;
use crate::model::description::Description;
use crate::model::label::{Label, Memo, push_text};
use crate::model::track::{Id, Track};
use crate::model::{Event, Link, Nanos, Reach, Sink, Tie, What};
use std::io::{self, Write};

const FLUSH_AT: usize = 128 << 10;

/// Streams one trace, an event a line. An async slice must come as its begin and its end.
pub struct Writer<W> {
    out: W,
    buffer: Vec<u8>,
    separator: &'static [u8],
    /// The last track used, with its members, since events come in long runs of one track.
    track: (Track, Vec<u8>),
    labels: Memo<Box<[u8]>>,
}

/// A member of the outer object: its key, and its value as JSON text.
pub type Field = (String, Vec<u8>);

impl<W: Write> Writer<W> {
    /// `fields` stand before the events, where a file that is cut off still has them.
    pub fn new(out: W, fields: &[Field]) -> Self {
        let mut buffer = vec![b'{'];
        for field in fields {
            push_field(&mut buffer, field);
            buffer.push(b',');
        }
        buffer.extend(br#""traceEvents":["#);
        let track = (Track::default(), track_members(&Track::default()));
        Self { out, buffer, separator: b"\n", track, labels: Memo::default() }
    }

    /// Ends the trace, with the fields that were not known at its start.
    pub fn finish(mut self, fields: &[Field]) -> io::Result<()> {
        self.buffer.extend(b"\n]");
        for field in fields {
            self.buffer.push(b',');
            push_field(&mut self.buffer, field);
        }
        self.buffer.extend(b"}\n");
        self.out.write_all(&self.buffer)?;
        self.out.flush()
    }

    #[inline]
    fn begin_event(&mut self, phase: Option<u8>, track: &Track) {
        if self.track.0 != *track {
            self.track = (track.clone(), track_members(track));
        }
        self.buffer.extend_from_slice(std::mem::replace(&mut self.separator, b",\n"));
        match phase {
            Some(phase) => {
                let mut start = *br#"{"ph":"?","#;
                start[7] = phase;
                self.buffer.extend_from_slice(&start);
            }
            None => self.buffer.push(b'{'),
        }
        self.buffer.extend_from_slice(&self.track.1);
    }

    #[inline]
    fn end_event(&mut self) -> io::Result<()> {
        self.buffer.push(b'}');
        if self.buffer.len() >= FLUSH_AT {
            self.out.write_all(&self.buffer)?;
            self.buffer.clear();
        }
        Ok(())
    }
}

impl<W: Write> Sink for Writer<W> {
    #[inline]
    fn event(&mut self, event: &Event<'_>) -> io::Result<()> {
        self.begin_event(event.phase.or_else(|| usual_phase(event)), event.track);
        let out = &mut self.buffer;
        if event.what.is_timed() {
            out.extend_from_slice(b",\"ts\":");
            push_micros(out, event.time);
        }
        match event.what {
            What::Slice { end, .. } => {
                out.extend_from_slice(b",\"dur\":");
                push_micros(out, end.saturating_sub(event.time));
            }
            What::Link(Link::To) => out.extend_from_slice(br#","bp":"e""#),
            _ => {}
        }
        out.extend_from_slice(self.labels.get(event.label, || label_members(event.label)));
        if let Some(tie) = event.tie {
            push_tie(out, tie);
        }
        if !event.rest.is_empty() {
            out.push(b',');
            out.extend_from_slice(event.rest);
        }
        let is_unfinished = matches!(event.what, What::Slice { is_unfinished: true, .. });
        if is_unfinished || !event.args.is_empty() {
            let start = out.len();
            out.extend_from_slice(b",\"args\":");
            let object = out.len();
            event.args.push_json(out);
            if is_unfinished {
                mark_unfinished(out, object);
            } else if out.len() == object {
                out.truncate(start);
            }
        }
        self.end_event()
    }

    fn describe(&mut self, track: &Track, description: Description) -> io::Result<()> {
        let (name, args) = description.to_metadata();
        self.begin_event(Some(b'M'), track);
        write!(self.buffer, r#","name":"{name}","args":{args}"#)?;
        self.end_event()
    }
}

/// Adds `"unfinished":true` to the JSON object, or the nothing, that `out` has from `start` on.
pub fn mark_unfinished(out: &mut Vec<u8>, start: usize) {
    let open = out[start..].strip_suffix(b"}").map_or(0, |open| open.trim_ascii_end().len());
    out.truncate(start + if open > 1 { open } else { 0 });
    out.push(if open > 1 { b',' } else { b'{' });
    out.extend(br#""unfinished":true}"#);
}

/// An event that the model does not know has its own phase among its other members.
#[inline]
fn usual_phase(event: &Event<'_>) -> Option<u8> {
    Some(match (event.what, event.is_async) {
        (What::Slice { .. }, _) => b'X',
        (What::Begin, false) => b'B',
        (What::End, false) => b'E',
        (What::Instant, false) => b'i',
        (What::Begin, true) => b'b',
        (What::End, true) => b'e',
        (What::Instant, true) => b'n',
        (What::Counter, _) => b'C',
        (What::Link(Link::From), _) => b's',
        (What::Link(Link::Via), _) => b't',
        (What::Link(Link::To | Link::ToNext), _) => b'f',
        (What::Metadata, _) => b'M',
        (What::Other { .. }, _) => return None,
    })
}

fn track_members(track: &Track) -> Vec<u8> {
    let mut members = Vec::with_capacity(40);
    for (key, id) in [(&br#""pid":"#[..], &track.pid), (br#","tid":"#, &track.tid)] {
        members.extend(key);
        match id {
            Id::Number(number) => push_json(&mut members, Value::Unsigned(*number)),
            Id::Text(text) => push_text(&mut members, text),
        }
    }
    members
}

fn label_members(label: &Label) -> Box<[u8]> {
    let mut members = Vec::with_capacity(label.category().len() + label.name().len() + 20);
    if !label.category().is_empty() {
        members.extend(b",\"cat\":");
        push_text(&mut members, label.category());
    }
    members.extend(b",\"name\":");
    push_text(&mut members, label.name());
    members.into()
}

fn push_tie(out: &mut Vec<u8>, Tie { id, reach }: Tie<'_>) {
    let (before, after) = match reach {
        Reach::Unsaid => (r#","id":"#, ""),
        Reach::Process => (r#","id2":{"local":"#, "}"),
        Reach::Trace => (r#","id2":{"global":"#, "}"),
        Reach::Arrow => (r#","bind_id":"#, ""),
    };
    for part in [before.as_bytes(), id, after.as_bytes()] {
        out.extend_from_slice(part);
    }
}

fn push_field(out: &mut Vec<u8>, (key, value): &Field) {
    push_text(out, key);
    out.push(b':');
    out.extend_from_slice(value);
}

/// A whole number has no fraction: viewers read one with a fraction as a float, which rounds.
#[inline]
fn push_micros(out: &mut Vec<u8>, nanos: Nanos) {
    if nanos < 0 {
        out.push(b'-');
    }
    let (whole, part) = (nanos.unsigned_abs() / 1000, nanos.unsigned_abs() % 1000);
    if whole < 10 {
        out.push(b'0' + whole as u8);
    } else {
        out.extend_from_slice(itoa::Buffer::new().format(whole).as_bytes());
    }
    if part > 0 {
        let digit = |place| b'0' + (part / place % 10) as u8;
        out.extend_from_slice(&[b'.', digit(100), digit(10), digit(1)]);
    }
}
