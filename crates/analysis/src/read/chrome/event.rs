//! One event of a Chrome trace, from its text to the model.

use super::fields::{Fields, Key};
use super::pass_names::real_name;
use crate::json::{member, members, push_member, text, unquoted, utf8};
use crate::units::{MAX_NANOS, Nanos, parse_micros};
use debugcaps_trace::model::{
    Args, Description, Event, Id, Labels, Link, Reach, Sink, Tie, Track, What,
};
use std::io;
use std::rc::Rc;

/// What a Chrome phase other than `X` stands for, and whether it is async. `binds` is its `bp`.
#[inline(always)]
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
        let value = |key| fields.value(key, json);
        let phase = match *value(Key::Ph) {
            [b'"', phase, b'"'] => phase,
            [b'"', _, _, ..] => 0,
            _ => return Ok(Err("an event has no \"ph\"")),
        };
        let time = if phase == b'M' { None } else { parse_micros(unquoted(value(Key::Ts))) };
        if time.is_none() && b"XBEiIRCbenSTpFstf".contains(&phase) {
            return Ok(Err(match fields.has(Key::Ts) {
                false => "an event has no \"ts\"",
                true => "an event's \"ts\" is not a time in microseconds",
            }));
        }
        let (what, is_async) = match phase {
            b'X' => (slice(time.unwrap_or(0), value(Key::Dur)), false),
            _ => meaning(phase, fields.has(Key::Bp))
                .unwrap_or((What::Other { is_timed: time.is_some() }, false)),
        };
        let track = Track { pid: id(value(Key::Pid)), tid: id(value(Key::Tid)) };
        let name = real_name(value(Key::Name), value(Key::Args));
        let label = self.labels.get(&utf8(value(Key::Cat)), &name);
        let args = match value(Key::Args) {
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
        event.tie = fields.has(Key::Id).then(|| Tie { id: value(Key::Id), reach: Reach::Unsaid });
        (event.is_async, event.args, event.rest) =
            (is_async, Args::Json(args), fields.others(json));
        event.phase = matches!(phase, b'I' | b'R' | b'S' | b'F').then_some(phase);
        if fields.needs_sorting_out || matches!(what, What::Other { .. }) {
            event.tie = sort_out(json, &event, &mut self.rest);
            event.rest = &self.rest;
        }
        sink.event(&event).map(Ok)
    }
}

#[inline(always)]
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
    let add = |sum, digit: &u8| digit.is_ascii_digit().then(|| sum * 10 + u64::from(digit - b'0'));
    match (json.len() < 10).then(|| json.iter().try_fold(0, add)) {
        Some(Some(number)) => Id::Number(number),
        // Taken apart, so that the usual id is not built in memory and copied.
        _ => unusual_id(json).map_or_else(Id::Text, Id::Number),
    }
}

/// The number, or else the text.
fn unusual_id(json: &[u8]) -> Result<u64, Rc<str>> {
    let digits = unquoted(json);
    let digits = digits.strip_suffix(b".0").unwrap_or(digits);
    let number = digits.iter().try_fold(0, |number: u64, &digit| {
        Some(number * 10 + u64::from(char::from(digit).to_digit(10)?)).filter(|it| *it <= Id::MAX)
    });
    match number {
        Some(number) if json != b"\"\"" => Ok(number),
        None if json == b"null" => Ok(0),
        _ => Err(text(json).into()),
    }
}
