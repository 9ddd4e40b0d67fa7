//! Reads what a writer meant that pasted text into JSON: quotes and backslashes that it did not
//! escape, and values that it left empty or did not quote.
//!
//! This is tried only on what the scanner refuses. A string is taken to end at the first quote
//! after which the JSON can go on.

use super::scan::{MAX_DEPTH, Scanner};
use super::strict;
use debugcaps_trace::model::push_text;

/// How much text one attempt may look at. It bounds the time that each damaged event costs.
pub(crate) const REACH: usize = 64 << 10;

/// Where a value stands, which decides what may follow it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Place {
    Key,
    Member,
    Item,
}

/// The value at the start of `bytes` as strict JSON, and how many bytes it took.
pub(crate) fn mend(bytes: &[u8], place: Place) -> Option<(Vec<u8>, usize)> {
    let bytes = &bytes[..bytes.len().min(REACH)];
    // Pasted JSON has quotes that could end the string, but not while its brackets are open.
    [true, false].into_iter().find_map(|wants_balance| {
        let mut mender = Mender { bytes, at: 0, out: Vec::new(), wants_balance };
        mender.value(place, 0)?;
        can_follow(&bytes[mender.at..], place).then_some((mender.out, mender.at))
    })
}

/// Whether the JSON can go on with `rest` after a value in `place`.
pub(crate) fn can_follow(rest: &[u8], place: Place) -> bool {
    let Some((first, after)) = rest.trim_ascii_start().split_first() else { return true };
    let after = after.trim_ascii_start();
    match (place, first) {
        (Place::Key, b':') => true,
        (Place::Member, b',') => {
            matches!(after.first(), None | Some(b'}')) || Scanner::new(after).key().is_ok()
        }
        (Place::Member, b'}') | (Place::Item, b']') => {
            matches!(after.first(), None | Some(b',' | b'}' | b']' | b'{' | b'['))
        }
        (Place::Item, b',') => {
            after.first().is_none_or(|next| b"\"{[]-0123456789tfn".contains(next))
        }
        (Place::Item, b'{') => is_event(rest),
        _ => false,
    }
}

/// An event that was cut off must not swallow the next.
fn is_event(bytes: &[u8]) -> bool {
    let mut has_phase = false;
    Scanner::new(bytes).object(0, |key, _| has_phase |= key == b"ph").is_ok() && has_phase
}

struct Mender<'a> {
    bytes: &'a [u8],
    at: usize,
    out: Vec<u8>,
    wants_balance: bool,
}

impl<'a> Mender<'a> {
    fn rest(&mut self) -> &'a [u8] {
        let rest = self.bytes[self.at..].trim_ascii_start();
        self.at = self.bytes.len() - rest.len();
        rest
    }

    fn take(&mut self, byte: u8) -> Option<()> {
        (*self.rest().first()? == byte).then(|| {
            self.at += 1;
            self.out.push(byte);
        })
    }

    fn value(&mut self, place: Place, depth: u32) -> Option<()> {
        let rest = self.rest();
        match *rest.first()? {
            b'{' | b'[' if depth >= MAX_DEPTH || (depth > 0 && is_event(rest)) => None,
            b'{' => self.container(*b"{}", depth),
            b'[' => self.container(*b"[]", depth),
            b'"' => self.string(place),
            _ => self.word(rest),
        }
    }

    fn container(&mut self, [opener, closer]: [u8; 2], depth: u32) -> Option<()> {
        self.take(opener)?;
        while *self.rest().first()? != closer {
            if opener == b'{' {
                self.string(Place::Key)?;
                self.take(b':')?;
            }
            self.value(if opener == b'{' { Place::Member } else { Place::Item }, depth + 1)?;
            if *self.rest().first()? != closer {
                self.take(b',')?;
            }
        }
        self.out.pop_if(|last| *last == b',');
        self.take(closer)
    }

    fn string(&mut self, place: Place) -> Option<()> {
        let rest = self.rest().strip_prefix(b"\"")?;
        let mut scanner = Scanner::new(self.rest());
        let sound =
            scanner.value(0).ok().filter(|span| can_follow(&scanner.bytes[span.end..], place));
        if let Some(sound) =
            sound.filter(|span| span.len() == 2 || self.may_end(&rest[..span.len() - 2]))
        {
            strict::rewrite(&scanner.bytes[sound.clone()], &mut self.out);
            self.at += sound.end;
            return Some(());
        }
        let mut candidates = memchr::memchr2_iter(b'"', b'{', rest).take(256);
        let end = candidates.find(|&at| match rest[at] {
            b'{' => is_event(&rest[at..]),
            _ => can_follow(&rest[at + 1..], place) && self.may_end(&rest[..at]),
        })?;
        (rest[end] == b'"').then(|| {
            push_text(&mut self.out, &String::from_utf8_lossy(&rest[..end]));
            self.at += end + 2;
        })
    }

    fn may_end(&self, content: &[u8]) -> bool {
        let count = |byte| memchr::memchr_iter(byte, content).count();
        let is_closed = |[opener, closer]: [u8; 2]| count(opener) <= count(closer);
        !self.wants_balance
            || (count(b'"') % 2 == 0 && [*b"{}", *b"[]", *b"()"].into_iter().all(is_closed))
    }

    fn word(&mut self, rest: &[u8]) -> Option<()> {
        let length = rest.iter().position(|byte| b",}]\"{[\n".contains(byte))?;
        match rest[..length].trim_ascii() {
            [] => self.out.extend(b"null"),
            word if strict::is_word(word) => self.out.extend(word),
            word => match strict::mend_word(word) {
                Some(json) => self.out.extend(json.bytes()),
                None => push_text(&mut self.out, &String::from_utf8_lossy(word)),
            },
        }
        self.at += length;
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    #[test]
    fn any_pasted_text_with_a_quote_is_read_back() {
        let pieces = [
            "\"hi\"",
            "C:\\dir\\",
            " ",
            "é",
            "f(\"a\", \"b\")",
            "{\"k\": \"v\", \"n\": 1}",
            "['x']",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let name: String =
                (0..random.usize(1..5)).map(|_| random.choice(pieces).unwrap()).collect();
            let event =
                format!(r#"{{"name":"{name}","ph":"X","args":{{"e": ,"w":a b,"p":"{name}"}}}}"#);
            let (json, length) = mend(format!("{event},\n{{}}").as_bytes(), Place::Item).unwrap();
            let expected =
                json!({"name": name, "ph": "X", "args": {"e": null, "w": "a b", "p": name}});
            assert_eq!(
                (serde_json::from_slice::<Value>(&json).unwrap(), length),
                (expected, event.len())
            );
        }
    }

    #[test]
    fn whatever_is_mended_is_strict_json() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..50_000 {
            let noise =
                (0..random.usize(..24)).map(|_| random.choice(*b"\"\"\"{}[],:\\a1 \xff").unwrap());
            let text: Vec<_> = br#"{"a":"#.iter().copied().chain(noise).collect();
            if let Some((json, _)) = mend(&text, Place::Item) {
                assert!(serde_json::from_slice::<Value>(&json).is_ok(), "{}", text.escape_ascii());
            }
        }
    }
}
