//! Writes Chrome JSON, as `docs/reference/trace-format.md` gives it.

use crate::Value;
use crate::model::args::{Args, push_json};
use crate::model::description::Description;
use crate::model::label::{Label, Memo, push_text};
use crate::model::track::{Id, Track};
use crate::model::{Event, Link, Nanos, Reach, Sink, Tie, What};
use std::io::{self, Write};

/// Each write is a multiple of this. Writes that are aligned in the file take the kernel a quarter less time.
const FLUSH_AT: usize = 128 << 10;

/// Streams one trace, an event a line. An async slice must come as its begin and its end.
pub struct Writer<W> {
    out: W,
    buffer: Vec<u8>,
    has_events: bool,
    /// How the last event started, since events come in long runs of one track and phase.
    start: Start,
    labels: Memo<Box<[u8]>>,
}

struct Start {
    phase: Option<u8>,
    track: Track,
    /// From the comma after the event before, up to the track's members.
    text: Vec<u8>,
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
        let start = Start { phase: None, track: Track::default(), text: Vec::new() };
        Self { out, buffer, has_events: false, start, labels: Memo::default() }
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

    #[inline(always)]
    fn begin_event(&mut self, phase: Option<u8>, track: &Track) {
        if self.has_events && self.start.phase == phase && self.start.track == *track {
            self.buffer.extend_from_slice(&self.start.text);
        } else {
            self.begin_another_run(phase, track);
        }
    }

    #[inline(never)]
    fn begin_another_run(&mut self, phase: Option<u8>, track: &Track) {
        self.start.phase = phase;
        self.start.track.clone_from(track);
        let text = &mut self.start.text;
        text.clear();
        text.extend_from_slice(b",\n{");
        if let Some(phase) = phase {
            text.extend_from_slice(br#""ph":""#);
            text.extend_from_slice(&[phase, b'"', b',']);
        }
        push_track(text, track);
        let is_first = !std::mem::replace(&mut self.has_events, true);
        self.buffer.extend_from_slice(if is_first { &text[1..] } else { text });
    }

    #[inline(always)]
    fn end_event(&mut self) -> io::Result<()> {
        self.buffer.push(b'}');
        if self.buffer.len() >= FLUSH_AT { self.flush() } else { Ok(()) }
    }

    #[inline(never)]
    fn flush(&mut self) -> io::Result<()> {
        let length = self.buffer.len() / FLUSH_AT * FLUSH_AT;
        self.out.write_all(&self.buffer[..length])?;
        self.buffer.drain(..length);
        Ok(())
    }
}

impl<W: Write> Sink for Writer<W> {
    #[inline(always)]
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
            push_args(out, event.args, is_unfinished);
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

#[inline(never)]
fn push_args(out: &mut Vec<u8>, args: Args<'_>, is_unfinished: bool) {
    let start = out.len();
    out.extend_from_slice(b",\"args\":");
    let object = out.len();
    args.push_json(out);
    if is_unfinished {
        mark_unfinished(out, object);
    } else if out.len() == object {
        out.truncate(start);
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

fn push_track(out: &mut Vec<u8>, track: &Track) {
    for (key, id) in [(&br#""pid":"#[..], &track.pid), (br#","tid":"#, &track.tid)] {
        out.extend(key);
        match id {
            Id::Number(number) => push_json(out, Value::Unsigned(*number)),
            Id::Text(text) => push_text(out, text),
        }
    }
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
#[inline(always)]
fn push_micros(out: &mut Vec<u8>, nanos: Nanos) {
    /// The text of each number below 1,000, after a point.
    static FRACTIONS: [[u8; 4]; 1000] = {
        let mut all = [[0; 4]; 1000];
        let mut part = 0;
        while part < all.len() {
            let (hundreds, tens, ones) =
                ((part / 100) as u8, (part / 10 % 10) as u8, (part % 10) as u8);
            all[part] = [b'.', b'0' + hundreds, b'0' + tens, b'0' + ones];
            part += 1;
        }
        all
    };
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
        out.extend_from_slice(&FRACTIONS[part as usize]);
    }
}
