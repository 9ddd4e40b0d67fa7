//! Writes Chrome JSON, as `docs/trace-format.md` gives it.

mod lanes;

pub(crate) use lanes::Lanes;

use crate::Value;
use std::io::{self, Write};

const FLUSH_AT: usize = 128 << 10;

/// The parts of an event that many share, escaped once.
pub(crate) struct Label {
    /// `"cat":…,"name":…`
    members: Vec<u8>,
    keys: Vec<Key>,
}

impl Label {
    pub(crate) fn new(category: &str, name: &str, keys: &[&str]) -> Self {
        let mut members = Vec::with_capacity(category.len() + name.len() + 20);
        members.extend(b"\"cat\":");
        push_text(&mut members, category);
        members.extend(b",\"name\":");
        push_text(&mut members, name);
        Self { members, keys: keys.iter().map(|key| Key::new(key)).collect() }
    }

    pub(crate) fn keys(&self) -> &[Key] {
        &self.keys
    }
}

/// The key of an argument, escaped once.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key(Vec<u8>);

impl Key {
    pub(crate) fn new(key: &str) -> Self {
        let mut escaped = Vec::with_capacity(key.len() + 2);
        push_text(&mut escaped, key);
        Self(escaped)
    }
}

/// A row of the timeline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Track {
    pub(crate) pid: u64,
    pub(crate) tid: u64,
}

/// A moment on a track, in nanoseconds.
#[derive(Clone, Copy)]
pub(crate) struct Point {
    pub(crate) track: Track,
    pub(crate) nanos: u64,
}

/// Streams one trace. Events gather in a buffer, so only `flush_if_full` and `finish` can fail.
pub(crate) struct Writer<W> {
    out: W,
    buffer: Vec<u8>,
    separator: &'static [u8],
    /// The last track used, with its members, since events come in long runs of one track.
    track: (Track, Vec<u8>),
    arrows: u64,
    next_lane: u64,
    /// Slices, instants and counter samples so far.
    pub(crate) events: u64,
}

impl<W: Write> Writer<W> {
    pub(crate) fn new(out: W, unix_base: u64) -> Self {
        let start = format!(
            r#"{{"displayTimeUnit":"ns","baseTimeNanoseconds":{unix_base},"traceEvents":["#
        );
        Self {
            out,
            buffer: start.into_bytes(),
            separator: b"\n",
            track: Default::default(),
            arrows: 0,
            // Above any thread id of Linux, and within the 31 bits that viewers keep.
            next_lane: 2_000_000_000,
            events: 0,
        }
    }

    pub(crate) fn slice<'a>(
        &mut self,
        start: Point,
        length: u64,
        label: &Label,
        arguments: impl Iterator<Item = (&'a Key, Value<'a>)>,
    ) {
        self.start_event(br#""X""#, start);
        self.buffer.extend(b",\"dur\":");
        push_micros(&mut self.buffer, length);
        self.end_event(label, arguments);
    }

    pub(crate) fn instant<'a>(
        &mut self,
        at: Point,
        label: &Label,
        values: impl Iterator<Item = Value<'a>>,
    ) {
        self.start_event(br#""i","s":"t""#, at);
        self.end_event(
            label,
            label.keys.iter().zip(values).map(|(key, value)| (key, value as Value<'_>)),
        );
    }

    pub(crate) fn counter(&mut self, at: Point, label: &Label, value: Value<'_>) {
        let is_number = match value {
            Value::Signed(_) | Value::Unsigned(_) => true,
            Value::F32(number) => number.is_finite(),
            Value::F64(number) => number.is_finite(),
            _ => false,
        };
        // A counter can hold nothing else, so anything else stays visible as an instant.
        self.start_event(if is_number { br#""C""# } else { br#""i","s":"t""# }, at);
        self.end_event(label, label.keys.iter().zip([value]));
    }

    /// Each end binds to the slice that holds its point.
    pub(crate) fn arrow(&mut self, from: Point, to: Point) {
        self.arrows += 1;
        for (phase, point) in [(r#""s""#, from), (r#""f","bp":"e""#, to)] {
            self.start_event(phase.as_bytes(), point);
            self.buffer.extend(br#","cat":"debugcaps","name":"link","id":"#);
            push_integer(&mut self.buffer, self.arrows);
            self.buffer.push(b'}');
        }
    }

    pub(crate) fn metadata(&mut self, track: Track, name: &str, arguments: serde_json::Value) {
        let Track { pid, tid } = track;
        let event =
            format!(r#"{{"ph":"M","pid":{pid},"tid":{tid},"name":"{name}","args":{arguments}}}"#);
        self.separate();
        self.buffer.extend(event.as_bytes());
    }

    pub(crate) fn name_track(&mut self, track: Track, name: &str) {
        self.metadata(track, "thread_name", serde_json::json!({ "name": name }));
    }

    /// A new track that is no thread.
    pub(crate) fn lane(&mut self, pid: u64, name: &str) -> Track {
        self.next_lane += 1;
        let track = Track { pid, tid: self.next_lane };
        self.name_track(track, name);
        track
    }

    #[inline]
    pub(crate) fn flush_if_full(&mut self) -> io::Result<()> {
        if self.buffer.len() >= FLUSH_AT {
            self.out.write_all(&self.buffer)?;
            self.buffer.clear();
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> io::Result<()> {
        self.buffer.extend(b"\n]}\n");
        self.out.write_all(&self.buffer)?;
        self.out.flush()
    }

    #[inline]
    fn separate(&mut self) {
        self.buffer.extend_from_slice(std::mem::replace(&mut self.separator, b",\n"));
    }

    #[inline]
    fn start_event(&mut self, phase: &[u8], at: Point) {
        if self.track.0 != at.track || self.track.1.is_empty() {
            let Track { pid, tid } = at.track;
            self.track = (at.track, format!(r#","pid":{pid},"tid":{tid},"ts":"#).into_bytes());
        }
        self.separate();
        self.buffer.extend(b"{\"ph\":");
        self.buffer.extend_from_slice(phase);
        self.buffer.extend_from_slice(&self.track.1);
        push_micros(&mut self.buffer, at.nanos);
    }

    #[inline]
    fn end_event<'a>(
        &mut self,
        label: &Label,
        arguments: impl Iterator<Item = (&'a Key, Value<'a>)>,
    ) {
        self.buffer.push(b',');
        self.buffer.extend_from_slice(&label.members);
        let mut is_first = true;
        for (key, value) in arguments.filter(|(_, value)| !matches!(value, Value::Absent)) {
            self.buffer.extend_from_slice(if std::mem::take(&mut is_first) {
                b",\"args\":{"
            } else {
                b","
            });
            self.buffer.extend_from_slice(&key.0);
            self.buffer.push(b':');
            push_value(&mut self.buffer, value);
        }
        self.buffer.extend_from_slice(if is_first { b"}" } else { b"}}" });
        self.events += 1;
    }
}

/// A value as it appears in an argument.
pub(crate) fn to_json(value: Value<'_>) -> serde_json::Value {
    let mut text = Vec::new();
    push_value(&mut text, value);
    serde_json::from_slice(&text).unwrap_or_default()
}

/// Writing to a `Vec` cannot fail, so results are ignored here and below.
#[inline]
fn push_value(out: &mut Vec<u8>, value: Value<'_>) {
    match value {
        Value::Unsigned(number) => push_integer(out, number),
        Value::Signed(number) => push_integer(out, number),
        Value::Text(text) => push_text(out, text),
        Value::Bool(truth) => _ = write!(out, "{truth}"),
        Value::Address(address) => _ = write!(out, "\"{address:#x}\""),
        Value::F32(number) if number.is_finite() => _ = serde_json::to_writer(out, &number),
        Value::F32(number) => push_value(out, Value::F64(number.into())),
        Value::F64(number) if number.is_finite() => _ = serde_json::to_writer(out, &number),
        Value::F64(number) if number.is_nan() => push_text(out, "NaN"),
        Value::F64(number) => push_text(out, if number > 0.0 { "Infinity" } else { "-Infinity" }),
        Value::Absent => out.extend(b"null"),
    }
}

fn push_text(out: &mut Vec<u8>, text: &str) {
    let _ = serde_json::to_writer(out, text);
}

#[inline]
fn push_integer(out: &mut Vec<u8>, number: impl itoa::Integer) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

#[inline]
fn push_micros(out: &mut Vec<u8>, nanos: u64) {
    push_integer(out, nanos / 1000);
    let digit = |place| b'0' + (nanos % 1000 / place % 10) as u8;
    out.extend([b'.', digit(100), digit(10), digit(1)]);
}
