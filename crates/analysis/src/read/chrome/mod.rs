//! Walks a Chrome trace from start to end, and finds its feet again after damage.

mod ahead;
mod event;
mod fields;
mod pass_names;

pub(super) use event::meaning;

use super::document::Document;
use super::sniff;
use super::stored::{Stored, utf8};
use crate::json::mend::{self, Place};
use crate::json::scan::{Scanner, Stop};
use crate::json::window::{MAX_EVENT_BYTES, Window};
use crate::json::{key_text, strict};
use crate::parallel;
use ahead::Scans;
use anyhow::{Result, bail, ensure};
use debugcaps_trace::model::Sink;
use event::Decoder;
use fields::{Fields, Habits, Key};
use memchr::memmem;
use std::io::Read;

/// The members that tie a trace's times to the wall clock.
const ANCHORS: [&str; 2] = ["baseTimeNanoseconds", "beginningOfTime"];

/// Gives `sink` each sound event.
pub(super) fn read(stored: &Stored, sink: &mut impl Sink) -> Result<Document> {
    let cores = parallel::own_cores();
    // Handing text from core to core adds a third to the work of reading a file that is not packed.
    if cores == 1 || !stored.is_compressed() {
        return read_text(&mut utf8(stored.bytes()?), &Scans::default(), stored, sink);
    }
    ahead::with_helpers(utf8(stored.content()?), cores, |text, scans| {
        read_text(&mut stored.with_progress(text), scans, stored, sink)
    })
}

fn read_text(
    text: &mut dyn Read,
    scans: &Scans,
    stored: &Stored,
    sink: &mut impl Sink,
) -> Result<Document> {
    let mut window = Window::new(text);
    window.peek()?;
    let head = window.rest()[..window.rest().len().min(1024)].to_vec();
    let has_events = sniff::has_events(window.rest());
    let mut document = Document::default();
    if let preamble @ 1.. = if has_events { sniff::preamble(window.rest()) } else { 0 } {
        document.damage.note(format!("ignored {preamble} bytes of text before the trace"));
        window.consume(preamble);
    }
    let mut reader = Reader {
        window,
        scans,
        sink,
        document,
        decoder: Decoder::default(),
        habits: Habits::default(),
        events: 0,
        field_bytes: 0,
        has_list: false,
    };
    if matches!(head.first(), Some(b'[' | b'{')) || has_events {
        reader.documents()?;
    }
    let Reader { document, has_list, events, .. } = reader;
    if events == 0 {
        if let Some(damage) = stored.damage() {
            bail!("no event can be read, since {damage}");
        }
        let is_empty_list = head.first() == Some(&b'[') && document.damage.skipped_events == 0;
        if !has_list && !is_empty_list && !has_events {
            bail!(sniff::describe(&head, &document.fields));
        }
        if let Some(problem) = document.damage.first_problem() {
            bail!("none of its events can be read: {problem}");
        }
        ensure!(has_list || is_empty_list, "it has no \"traceEvents\" list at its top level");
    }
    Ok(document)
}

struct Reader<'a, S> {
    window: Window<'a>,
    scans: &'a Scans,
    sink: &'a mut S,
    document: Document,
    decoder: Decoder,
    habits: Habits,
    events: u64,
    field_bytes: usize,
    has_list: bool,
}

impl<S: Sink> Reader<'_, S> {
    /// Usually one, but people also join traces with `cat`, or write one event a line.
    fn documents(&mut self) -> Result<()> {
        while let Some(byte) = self.window.peek()? {
            let rest = self.window.rest();
            if self.events > 0 && self.window.has_ended() && sniff::is_epilogue(rest) {
                let note = format!("ignored {} bytes of text after the trace", rest.len());
                self.document.damage.note(note);
                break;
            }
            let first = Fields::scan(&mut Scanner::new(rest));
            match byte {
                b'[' => {
                    self.window.consume(1);
                    self.events()?;
                }
                b'{' if !first.map_or_else(|_| is_mendable_event(rest), |it| it.has(Key::Ph)) => {
                    self.window.consume(1);
                    self.outer_object()?;
                }
                b',' | b'}' => self.window.consume(1),
                _ => self.events()?,
            }
        }
        Ok(())
    }

    fn outer_object(&mut self) -> Result<()> {
        while let Some(byte) = self.window.peek()? {
            if let b',' | b'}' = byte {
                self.window.consume(1);
                if byte == b'}' {
                    return Ok(());
                }
            } else if !self.outer_member()? {
                let (line, byte) = self.window.position();
                let note = format!("line {line}, byte {byte}: the trace's description is damaged");
                self.document.damage.note(note);
                if self.find_next_event()?.is_some() {
                    self.events()?;
                }
            }
        }
        // Only a bare list of events may be left open.
        self.document.damage.lacks_a_part = true;
        Ok(())
    }

    /// Says whether the member was sound.
    fn outer_member(&mut self) -> Result<bool> {
        let scanned = self.window.scan(|s| Ok((s.key().map(<[u8]>::to_vec)?, s.at, s.lax)))?;
        let Ok((key, length, false)) = scanned else { return Ok(false) };
        let key = key_text(&key).into_owned();
        self.window.consume(length);
        if self.window.peek()? == Some(b'[') && key == "traceEvents" {
            self.has_list = true;
            self.window.consume(1);
            self.events()?;
            return Ok(true);
        }
        let value = self.window.scan(|scanner| scanner.value(1))?;
        let is_sound = value
            .as_ref()
            .is_ok_and(|it| mend::can_follow(&self.window.rest()[it.end..], Place::Member));
        if !is_sound && let Some((json, length)) = self.mend(Place::Member)? {
            self.document.damage.note(format!("repaired \"{key}\", which was not valid JSON"));
            self.window.consume(length);
            self.add_field(key, json);
            return Ok(true);
        }
        match value {
            Ok(value) if self.field_bytes + value.len() < MAX_EVENT_BYTES => {
                let mut json = Vec::new();
                strict::rewrite(&self.window.rest()[value.clone()], &mut json);
                self.window.consume(value.end);
                self.add_field(key, json);
            }
            Err(Stop::Bad) => return Ok(false),
            Err(Stop::Short) if self.window.has_ended() => return Ok(false),
            Err(Stop::Deep) => bail!(self.window.past_limit(Stop::Deep)),
            Ok(_) | Err(Stop::Short) => {
                self.document.damage.note(format!("\"{key}\" is too large, and was left out"));
                self.window.pass_value()?;
            }
        }
        Ok(true)
    }

    fn add_field(&mut self, key: String, json: Vec<u8>) {
        // The constant stands for the map's own cost of an entry.
        self.field_bytes += key.len() + json.len() + 128;
        self.document.add(key, json);
    }

    /// The value at hand, if it can be mended, and its length.
    fn mend(&mut self, place: Place) -> Result<Option<(Vec<u8>, usize)>> {
        if self.window.rest().len() < mend::REACH {
            self.window.extend()?;
        }
        Ok(mend::mend(self.window.rest(), place))
    }

    /// Reads to the end of the list. The format allows its bracket to be missing.
    fn events(&mut self) -> Result<()> {
        while let Some(byte) = self.window.peek()? {
            if let b',' | b']' = byte {
                self.window.consume(1);
                if byte == b']' {
                    break;
                }
                continue;
            }
            if let Some(scan) = self.scans.take(self.window.offset())
                && let Some(json) = self.window.rest().get(..scan.length as usize)
            {
                let outcome = self.decoder.decode(json, &scan.fields, self.sink)?;
                self.count(outcome, json.len());
                continue;
            }
            let (mut fields, mut scanner) = (Fields::default(), Scanner::new(self.window.rest()));
            match fields.fill(&mut scanner, &mut self.habits).map(|()| (scanner.at, scanner.lax)) {
                Ok((length, false)) => {
                    let json = &self.window.rest()[..length];
                    let outcome = self.decoder.decode(json, &fields, self.sink)?;
                    self.count(outcome, length);
                }
                Ok((length, true)) => {
                    let mut json = Vec::new();
                    strict::rewrite(&self.window.rest()[..length], &mut json);
                    self.deliver_mended(&json, length)?;
                }
                Err(Stop::Short) if self.window.extend()? => {}
                Err(stop) => self.recover(stop)?,
            }
        }
        Ok(())
    }

    fn deliver_mended(&mut self, json: &[u8], length: usize) -> Result<()> {
        let fields = Fields::scan(&mut Scanner::new(json)).unwrap_or_default();
        let outcome = self.decoder.decode(json, &fields, self.sink)?;
        self.document.damage.repaired_events += u64::from(outcome.is_ok());
        self.count(outcome, length);
        Ok(())
    }

    /// Passes the `length` bytes of an event that was delivered, or has a problem.
    #[inline]
    fn count(&mut self, outcome: Result<(), &'static str>, length: usize) {
        match outcome {
            Ok(()) => self.events += 1,
            // Writers that put a comma after every event end the list with `{}`.
            Err(_) if self.window.rest()[1..length].trim_ascii_start() == b"}" => {}
            Err(problem) => self.document.damage.skip(self.window.position(), problem),
        }
        self.window.consume(length);
    }

    #[cold]
    fn recover(&mut self, stop: Stop) -> Result<()> {
        self.check_limits(stop)?;
        if self.window.rest().starts_with(b"{")
            && let Some((json, length)) = self.mend(Place::Item)?
        {
            return self.deliver_mended(&json, length);
        }
        let place = self.window.position();
        self.window.consume(1);
        let next = self.find_next_event()?;
        self.document.damage.lacks_a_part |= next.is_none();
        let problem = match next {
            Some(phases) => {
                self.document.damage.skipped_events += phases.saturating_sub(1);
                "an event is not valid JSON"
            }
            None if stop == Stop::Short => "the file ends inside an event",
            None => "the rest of the file is not valid JSON",
        };
        self.document.damage.skip(place, problem);
        Ok(())
    }

    /// Refuses the file if the event at hand stopped the scanner by its depth or its size.
    fn check_limits(&mut self, stop: Stop) -> Result<()> {
        if stop == Stop::Deep || (stop == Stop::Short && !self.window.has_ended()) {
            let mut scanner = Scanner::new(self.window.rest());
            let _ = scanner.value(0);
            let scanned = &self.window.rest()[..scanner.at];
            // One that was cut off inside a list seems to hold those after it, and is only damaged.
            let holds_events = memmem::find_iter(scanned, b"\"ph\"").nth(2).is_some();
            ensure!(holds_events, self.window.past_limit(stop));
        }
        Ok(())
    }

    /// Goes to the next whole event, or to the bracket that ends the list. Returns how many
    /// events seem to lie in between, or `None` at the end of the file.
    fn find_next_event(&mut self) -> Result<Option<u64>> {
        let mut phases = 0;
        // Each try may scan the rest of the damaged event.
        let mut tries_at_the_end = 64;
        loop {
            let rest = self.window.rest();
            let candidate = memchr::memchr2(b'{', b']', rest);
            let passed = candidate.unwrap_or(rest.len());
            phases += memmem::find_iter(&rest[..passed], b"\"ph\"").count() as u64;
            let opens = rest.get(passed) == Some(&b'{');
            for (key, value) in anchors_in(&rest[..passed]) {
                self.add_field(key.into(), value);
            }
            self.window.consume(passed);
            if candidate.is_none() {
                if self.window.extend()? {
                    continue;
                }
                return Ok(None);
            }
            let found = if opens {
                match self.window.scan(Fields::scan)? {
                    Ok(fields) => fields.has(Key::Ph),
                    Err(stop) => {
                        self.check_limits(stop)?;
                        is_mendable_event(self.window.rest())
                    }
                }
            } else if tries_at_the_end > 0 {
                tries_at_the_end -= 1;
                self.window.scan(end_of_trace)? == Ok(true) && self.window.has_ended()
            } else {
                false
            };
            if found {
                return Ok(Some(phases));
            }
            self.window.consume(1);
        }
    }
}

/// Whether a bracket is followed by nothing but the rest of the outer object.
fn end_of_trace(scanner: &mut Scanner) -> Result<bool, Stop> {
    scanner.expect(b']')?;
    if scanner.peek().is_ok() {
        while !scanner.closes(b'}')? {
            scanner.key()?;
            scanner.value(1)?;
        }
    }
    Ok(scanner.peek().is_err())
}

/// Whether `bytes` start with an event that is not JSON. Its phase must come before anything that
/// nests, so that no other damage is tried at length.
fn is_mendable_event(bytes: &[u8]) -> bool {
    let own =
        memchr::memchr(b'{', &bytes[1..bytes.len().min(1024)]).unwrap_or(bytes.len().min(1024) - 1);
    memmem::find(&bytes[..=own], b"\"ph\"").is_some() && mend::mend(bytes, Place::Item).is_some()
}

/// The anchors that stand in damaged text, with their values.
fn anchors_in(text: &[u8]) -> Vec<(&'static str, Vec<u8>)> {
    let anchor = |key: &'static str| {
        let after = text[memmem::find(text, key.as_bytes())? + key.len()..].strip_prefix(b"\"")?;
        let value = after.trim_ascii_start().strip_prefix(b":")?.trim_ascii_start();
        let digits = &value[..value.iter().position(|byte| !byte.is_ascii_digit())?];
        strict::is_word(digits).then(|| (key, digits.to_vec()))
    };
    ANCHORS.into_iter().filter_map(anchor).collect()
}
