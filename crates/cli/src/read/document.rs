//! Walks a Chrome trace from start to end, and finds its feet again after damage.

use super::event::{Event, Fields};
use super::scan::{MAX_DEPTH, Scanner, Stop};
use super::window::{MAX_EVENT_BYTES, Window};
use super::{Damage, sniff, strict};
use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeMap;
use std::io::Read;

/// What a trace holds besides its events.
#[derive(Default)]
pub(crate) struct Document {
    /// The other members of the outer object: keys as written, values as strict JSON.
    pub(crate) fields: BTreeMap<String, Vec<u8>>,
    pub(crate) events: u32,
    pub(crate) damage: Damage,
}

/// Gives `visit` each sound event of the text in `input`.
pub(super) fn read(
    input: &mut dyn Read,
    visit: &mut dyn FnMut(&Event) -> Result<()>,
) -> Result<Document> {
    let mut window = Window::new(input);
    window.peek()?;
    let head = window.rest()[..window.rest().len().min(1024)].to_vec();
    let has_events = sniff::has_events(window.rest());
    let mut document = Document::default();
    if let preamble @ 1.. = if has_events { sniff::preamble(window.rest()) } else { 0 } {
        document.damage.note(format!("ignored {preamble} bytes of text before the trace"));
        window.consume(preamble);
    }
    let mut reader =
        Reader { window, visit, document, mended: Vec::new(), field_bytes: 0, has_list: false };
    if matches!(head.first(), Some(b'[' | b'{')) || has_events {
        reader.documents()?;
    }
    let Reader { mut document, window, has_list, .. } = reader;
    if document.events == 0 {
        if let Some(error) = &window.broken {
            bail!("its gzip data is damaged before the first event: {error}");
        }
        let is_empty_list = head.first() == Some(&b'[') && document.damage.skipped_events == 0;
        if !has_list && !is_empty_list && !has_events {
            bail!("this is not a Chrome trace: {}", sniff::describe(&head, &document.fields));
        }
        if document.damage.skipped_events > 0 {
            bail!("none of its events can be read: {}", document.damage.messages()[1]);
        }
        ensure!(has_list || is_empty_list, "it has no \"traceEvents\" list at its top level");
    }
    if let Some(error) = window.broken {
        document.damage.note(format!("the gzip data is cut off or damaged: {error}"));
    }
    Ok(document)
}

struct Reader<'a> {
    window: Window<'a>,
    visit: &'a mut dyn FnMut(&Event) -> Result<()>,
    document: Document,
    mended: Vec<u8>,
    field_bytes: usize,
    has_list: bool,
}

impl Reader<'_> {
    /// Usually one, but people also join traces with `cat`, or write one event a line.
    fn documents(&mut self) -> Result<()> {
        while let Some(byte) = self.window.peek()? {
            let rest = self.window.rest();
            if self.document.events > 0 && self.window.has_ended() && sniff::is_epilogue(rest) {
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
                b'{' if !first.is_ok_and(|fields| fields.has_phase()) => {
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
                    break;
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
        Ok(())
    }

    /// Says whether the member was sound.
    fn outer_member(&mut self) -> Result<bool> {
        let scanned = self.window.scan(|s| Ok((s.key().map(<[u8]>::to_vec)?, s.at, s.lax)))?;
        let Ok((key, length, false)) = scanned else { return Ok(false) };
        let key = String::from_utf8(key)?;
        self.window.consume(length);
        if self.window.peek()? == Some(b'[') && key == "traceEvents" {
            self.has_list = true;
            self.window.consume(1);
            self.events()?;
            return Ok(true);
        }
        match self.window.scan(|scanner| scanner.value(1))? {
            Ok(value) if self.field_bytes + value.len() < MAX_EVENT_BYTES => {
                let mut json = Vec::new();
                strict::rewrite(&self.window.rest()[value.clone()], &mut json);
                self.window.consume(value.end);
                // The constant stands for the map's own cost of an entry.
                self.field_bytes += key.len() + json.len() + 128;
                self.add_field(key, json);
            }
            Err(Stop::Bad) => return Ok(false),
            Err(Stop::Short) if self.window.has_ended() => return Ok(false),
            Err(Stop::Deep) => bail!(self.past_limit(Stop::Deep)),
            Ok(_) | Err(Stop::Short) => {
                self.document.damage.note(format!("\"{key}\" is too large, and was left out"));
                self.pass_large_value()?;
            }
        }
        Ok(true)
    }

    fn add_field(&mut self, key: String, json: Vec<u8>) {
        let is_anchor = matches!(key.as_str(), "baseTimeNanoseconds" | "beginningOfTime");
        if is_anchor && self.document.fields.get(&key).is_some_and(|earlier| *earlier != json) {
            self.document.damage.note(format!(
                "it joins traces that differ in {key}, so their times do not compare; \
                 `debugcaps export` aligns the separate files"
            ));
        }
        self.document.fields.insert(key, json);
    }

    /// Goes to the comma or brace after a value of any size.
    fn pass_large_value(&mut self) -> Result<()> {
        let (mut depth, mut quoted, mut escaped) = (0_u64, false, false);
        loop {
            let end = self.window.rest().iter().position(|&byte| {
                match byte {
                    _ if escaped => escaped = false,
                    b'"' => quoted = !quoted,
                    _ if quoted => escaped = byte == b'\\',
                    b',' | b'}' | b']' if depth == 0 => return true,
                    b'{' | b'[' => depth += 1,
                    b'}' | b']' => depth -= 1,
                    _ => {}
                }
                false
            });
            self.window.consume(end.unwrap_or(self.window.rest().len()));
            if end.is_some() || !self.window.extend()? {
                return Ok(());
            }
        }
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
            match self.window.scan(|s| Ok((Fields::scan(s)?, s.at, s.lax)))? {
                Ok((fields, length, lax)) => self.deliver(fields, length, lax)?,
                Err(stop) => self.recover(stop)?,
            }
        }
        Ok(())
    }

    #[inline]
    fn deliver(&mut self, mut fields: Fields, length: usize, lax: bool) -> Result<()> {
        let mut json = &self.window.rest()[..length];
        if lax {
            self.mended.clear();
            strict::rewrite(json, &mut self.mended);
            json = &self.mended;
            fields = Fields::scan(&mut Scanner::new(json)).unwrap_or_default();
        }
        match Event::new(json, &fields, self.document.events) {
            Ok(event) => {
                (self.visit)(&event)?;
                self.document.damage.repaired_events += u64::from(lax);
                self.document.events = (self.document.events.checked_add(1))
                    .context("it has more than the limit of 4,294,967,295 events")?;
            }
            // Writers that put a comma after every event end the list with `{}`.
            Err(_) if json[1..].trim_ascii_start() == b"}" => {}
            Err(problem) => self.document.damage.skip(self.window.position(), problem),
        }
        self.window.consume(length);
        Ok(())
    }

    #[cold]
    fn recover(&mut self, stop: Stop) -> Result<()> {
        self.check_limits(stop)?;
        let place = self.window.position();
        self.window.consume(1);
        let problem = match self.find_next_event()? {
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
            let holds_events = memchr::memmem::find_iter(scanned, b"\"ph\"").nth(2).is_some();
            ensure!(holds_events, self.past_limit(stop));
        }
        Ok(())
    }

    fn past_limit(&mut self, stop: Stop) -> String {
        let (line, byte) = self.window.position();
        let problem = match stop {
            Stop::Deep => format!("nests deeper than the limit of {MAX_DEPTH} levels"),
            _ => format!("is larger than the limit of {} MiB", MAX_EVENT_BYTES >> 20),
        };
        format!("the value at line {line}, byte {byte} {problem}; remove it or shorten it")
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
            phases += memchr::memmem::find_iter(&rest[..passed], b"\"ph\"").count() as u64;
            let opens = rest.get(passed) == Some(&b'{');
            self.window.consume(passed);
            if candidate.is_none() {
                if self.window.extend()? {
                    continue;
                }
                return Ok(None);
            }
            let found = if opens {
                match self.window.scan(Fields::scan)? {
                    Ok(fields) => fields.has_phase(),
                    Err(stop) => self.check_limits(stop).map(|()| false)?,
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
