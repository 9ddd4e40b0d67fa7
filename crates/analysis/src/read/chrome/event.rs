//! One event of a Chrome trace, from its text to the model.

use crate::json::scan::{Scanner, Stop};
use crate::json::{member, members, push_member, text, unquoted, utf8};
use crate::units::{MAX_NANOS, Nanos, parse_micros};
use debugcaps_trace::model::{
    Args, Description, Event, Id, Labels, Link, Reach, Sink, Tie, Track, What,
};
use std::io;
use std::ops::Range;

/// Where the values of the well-known keys are in an event. An absent one is empty.
#[derive(Default)]
pub(super) struct Fields {
    ph: Span,
    ts: Span,
    dur: Span,
    name: Span,
    cat: Span,
    pid: Span,
    tid: Span,
    args: Span,
    id: Span,
    bp: Span,
    /// From the first other member to the last, keys included.
    others: Span,
    /// Whether well-known members stand among those, or those hold an id.
    needs_sorting_out: bool,
}

/// An event is small enough for these offsets.
#[derive(Clone, Copy, Default)]
struct Span(u32, u32);

impl Span {
    #[inline]
    fn of(self, json: &[u8]) -> &[u8] {
        &json[self.0 as usize..self.1 as usize]
    }

    #[inline]
    fn is_empty(self) -> bool {
        self.1 == 0
    }
}

impl Fields {
    #[inline]
    pub(super) fn scan(scanner: &mut Scanner) -> Result<Self, Stop> {
        let mut fields = Self::default();
        fields.fill(scanner).map(|()| fields)
    }

    /// As `scan`, with no copy, into fields that are empty.
    #[inline(always)]
    pub(super) fn fill(&mut self, scanner: &mut Scanner) -> Result<(), Stop> {
        let value = |scanner: &mut Scanner| {
            scanner.value(1).map(|Range { start, end }| Span(start as u32, end as u32))
        };
        let mut is_over = scanner.opens(b'{', b'}')?;
        while !is_over {
            scanner.peek()?;
            // Quicker than finding the end of the key and then comparing it.
            if let Some((field, length)) = self.well_known(&scanner.bytes[scanner.at..]) {
                scanner.at += length;
                scanner.expect(b':')?;
                *field = value(scanner)?;
            } else {
                let key = scanner.key()?;
                self.add_other(scanner.bytes, key, value(scanner)?);
            }
            is_over = scanner.closes(b'}')?;
        }
        Ok(())
    }

    /// The field whose key starts `bytes`, and the length of that key with its quotes.
    #[inline(always)]
    fn well_known(&mut self, bytes: &[u8]) -> Option<(&mut Span, usize)> {
        Some(match () {
            _ if bytes.starts_with(br#""ph""#) => (&mut self.ph, 4),
            _ if bytes.starts_with(br#""pid""#) => (&mut self.pid, 5),
            _ if bytes.starts_with(br#""tid""#) => (&mut self.tid, 5),
            _ if bytes.starts_with(br#""ts""#) => (&mut self.ts, 4),
            _ if bytes.starts_with(br#""name""#) => (&mut self.name, 6),
            _ if bytes.starts_with(br#""cat""#) => (&mut self.cat, 5),
            _ if bytes.starts_with(br#""dur""#) => (&mut self.dur, 5),
            _ if bytes.starts_with(br#""args""#) => (&mut self.args, 6),
            _ if bytes.starts_with(br#""id""#) => (&mut self.id, 4),
            _ if bytes.starts_with(br#""bp""#) => (&mut self.bp, 4),
            _ => return None,
        })
    }

    fn add_other(&mut self, bytes: &[u8], key: &[u8], value: Span) {
        let start = key.as_ptr().addr() - bytes.as_ptr().addr() - 1;
        self.needs_sorting_out |= matches!(key, b"id2" | b"bind_id");
        if self.others.is_empty() {
            self.others.0 = start as u32;
        } else {
            self.needs_sorting_out |= bytes[self.others.1 as usize..start].trim_ascii() != b",";
        }
        self.others.1 = value.1;
    }

    pub(super) fn has_phase(&self) -> bool {
        !self.ph.is_empty()
    }
}

/// What a Chrome phase other than `X` stands for, and whether it is async. `binds` is its `bp`.
pub(in crate::read) fn meaning(phase: u8, binds: bool) -> Option<(What, bool)> {
    let what = match phase {
        b'B' | b'b' | b'S' => What::Begin,
        b'E' | b'e' | b'F' => What::End,
        b'i' | b'I' | b'R' | b'n' => What::Instant,
        b'C' => What::Counter,
        b's' => What::Link(Link::From),
        b't' => What::Link(Link::Via),
        b'f' => What::Link(if binds { Link::To } else { Link::ToNext }),
        b'M' => What::Metadata,
        _ => return None,
    };
    Some((what, matches!(phase, b'b' | b'S' | b'e' | b'F' | b'n')))
}

#[derive(Default)]
pub(super) struct Decoder {
    labels: Labels,
    rest: Vec<u8>,
    args: Vec<u8>,
}

impl Decoder {
    /// Gives `sink` the event that is the strict `json`, or says what is wrong with it.
    #[inline]
    pub(super) fn decode(
        &mut self,
        json: &[u8],
        fields: &Fields,
        sink: &mut impl Sink,
    ) -> io::Result<Result<(), &'static str>> {
        let phase = match *fields.ph.of(json) {
            [b'"', phase, b'"'] => phase,
            [b'"', _, _, ..] => 0,
            _ => return Ok(Err("an event has no \"ph\"")),
        };
        let time = if phase == b'M' { None } else { parse_micros(unquoted(fields.ts.of(json))) };
        if time.is_none() && b"XBEiIRCbenSTpFstf".contains(&phase) {
            return Ok(Err(match fields.ts.is_empty() {
                true => "an event has no \"ts\"",
                false => "an event's \"ts\" is not a time in microseconds",
            }));
        }
        let (what, is_async) = match phase {
            b'X' => (slice(time.unwrap_or(0), fields.dur.of(json)), false),
            _ => meaning(phase, !fields.bp.is_empty())
                .unwrap_or((What::Other { is_timed: time.is_some() }, false)),
        };
        let track = Track { pid: id(fields.pid.of(json)), tid: id(fields.tid.of(json)) };
        let label = self.labels.get(&utf8(fields.cat.of(json)), &utf8(fields.name.of(json)));
        let args = match fields.args.of(json) {
            args @ ([] | [b'{', ..]) => args,
            b"null" => b"",
            value => {
                self.args = [br#"{"value":"#, value, b"}"].concat();
                &self.args
            }
        };
        if what == What::Metadata
            && let Some(description) = Description::from_metadata(label.name(), args)
        {
            return sink.describe(&track, description).map(Ok);
        }
        let mut event = Event::new(&track, time.unwrap_or(0), what, label);
        event.tie =
            (!fields.id.is_empty()).then(|| Tie { id: fields.id.of(json), reach: Reach::Unsaid });
        (event.is_async, event.args, event.rest) =
            (is_async, Args::Json(args), fields.others.of(json));
        event.phase = matches!(phase, b'I' | b'R' | b'S' | b'F').then_some(phase);
        if fields.needs_sorting_out || matches!(what, What::Other { .. }) {
            event.tie = sort_out(json, &event, &mut self.rest);
            event.rest = &self.rest;
        }
        sink.event(&event).map(Ok)
    }
}

#[inline]
fn slice(start: Nanos, duration: &[u8]) -> What {
    match parse_micros(unquoted(duration)) {
        // Perfetto writes -1 for a slice that is still open.
        None | Some(-1000) => What::Slice { end: What::NO_END, is_unfinished: true },
        Some(length) => What::until((start + length).clamp(-MAX_NANOS, MAX_NANOS)),
    }
}

/// Fills `rest` with the members that `event` has no place for, and returns its tie.
fn sort_out<'a>(json: &'a [u8], event: &Event<'_>, rest: &mut Vec<u8>) -> Option<Tie<'a>> {
    let within = |scope| member(member(json, "id2")?, scope);
    let bound = member(json, "bind_id").filter(|_| !event.is_async);
    let ties = [
        ("bind_id", bound, Reach::Arrow),
        ("id2", within("local"), Reach::Process),
        ("id2", within("global"), Reach::Trace),
        ("id", member(json, "id"), Reach::Unsaid),
    ];
    let tie = ties.into_iter().find_map(|(key, id, reach)| Some((key, Tie { id: id?, reach })));
    let is_known = !matches!(event.what, What::Other { .. });
    rest.clear();
    members(json, |key, value| {
        let is_taken = match key {
            b"name" | b"cat" | b"pid" | b"tid" | b"args" => true,
            b"ph" | b"dur" | b"bp" => is_known,
            b"ts" => is_known || event.what.is_timed(),
            _ => tie.is_some_and(|(taken, _)| taken.as_bytes() == key),
        };
        if !is_taken {
            push_member(rest, key, value);
        }
    });
    tie.map(|(_, tie)| tie)
}

#[inline(always)]
fn id(json: &[u8]) -> Id {
    match json.len() < 10 && !json.is_empty() && json.iter().all(u8::is_ascii_digit) {
        true => Id::Number(json.iter().fold(0, |sum, digit| sum * 10 + u64::from(digit - b'0'))),
        false => unusual_id(json),
    }
}

fn unusual_id(json: &[u8]) -> Id {
    let digits = unquoted(json);
    let digits = digits.strip_suffix(b".0").unwrap_or(digits);
    let number = digits.iter().try_fold(0, |number: u64, &digit| {
        Some(number * 10 + u64::from(char::from(digit).to_digit(10)?)).filter(|it| *it <= Id::MAX)
    });
    match number {
        Some(number) if json != b"\"\"" => Id::Number(number),
        None if json == b"null" => Id::Number(0),
        _ => Id::Text(text(json).into()),
    }
}
