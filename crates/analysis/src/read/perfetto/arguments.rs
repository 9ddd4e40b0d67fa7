//! An event's annotations, as JSON. None is built in memory, since an event can have millions.

use super::sequence::Sequence;
use crate::json::scan::{MAX_DEPTH, Scanner};
use crate::json::strict;
use crate::json::window::MAX_EVENT_BYTES;
use crate::perfetto::{annotation, field};
use crate::read::wire::{Wire, fields};
use debugcaps_trace::Value;
use debugcaps_trace::model::{push_json, push_text};

/// An interned text can be repeated without end.
pub(super) const MAX_ARGUMENT_BYTES: usize = 2 * MAX_EVENT_BYTES;

/// Appends the arguments of an encoded track event, if it has any. `None` if they are damaged, or
/// have filled `out` past the limit.
pub(super) fn push_arguments(out: &mut Vec<u8>, event: &[u8], sequence: &Sequence) -> Option<()> {
    Writer { out, sequence }.container(event, field::ANNOTATION, *b"{}", 1)
}

struct Writer<'a> {
    out: &'a mut Vec<u8>,
    sequence: &'a Sequence,
}

impl Writer<'_> {
    /// Appends the annotations in the field `wanted` of `message`, if it has any.
    fn container(
        &mut self,
        message: &[u8],
        wanted: u64,
        brackets: [u8; 2],
        depth: u32,
    ) -> Option<()> {
        let [opener, closer] = brackets;
        let mut separator = opener;
        for found in fields(message) {
            let (number, Wire::Bytes(annotation)) = found.ok()? else { continue };
            if number != wanted {
                continue;
            }
            if depth >= MAX_DEPTH || self.out.len() > MAX_ARGUMENT_BYTES {
                return None;
            }
            self.out.push(std::mem::replace(&mut separator, b','));
            if opener == b'{' {
                self.key(annotation);
            }
            self.value(annotation, depth + 1)?;
        }
        if separator != opener {
            self.out.push(closer);
        }
        Some(())
    }

    fn key(&mut self, annotation: &[u8]) {
        let key = fields(annotation).map_while(Result::ok).find_map(|found| match found {
            (annotation::NAME, Wire::Bytes(key)) => Some(key),
            (annotation::NAME_IID, Wire::Number(iid)) => Some(self.sequence.keys.get(iid)),
            _ => None,
        });
        push_text(self.out, &String::from_utf8_lossy(key.unwrap_or_default()));
        self.out.push(b':');
    }

    fn value(&mut self, message: &[u8], depth: u32) -> Option<()> {
        use annotation::*;
        let out = &mut *self.out;
        for found in fields(message) {
            match found.ok()? {
                (ENTRY, Wire::Bytes(_)) => self.container(message, ENTRY, *b"{}", depth)?,
                (ITEM, Wire::Bytes(_)) => self.container(message, ITEM, *b"[]", depth)?,
                (JSON, Wire::Bytes(json)) => push_as_json(out, json, depth),
                (STRING, Wire::Bytes(text)) => push_text(out, &String::from_utf8_lossy(text)),
                (STRING_IID, Wire::Number(iid)) => {
                    push_text(out, &String::from_utf8_lossy(self.sequence.strings.get(iid)));
                }
                (BOOLEAN, Wire::Number(number)) => push_json(out, Value::Bool(number != 0)),
                (UNSIGNED, Wire::Number(number)) => push_json(out, Value::Unsigned(number)),
                (SIGNED, Wire::Number(number)) => push_json(out, Value::Signed(number as i64)),
                (DOUBLE, Wire::Number(bits)) => push_json(out, Value::F64(f64::from_bits(bits))),
                (POINTER, Wire::Number(address)) => push_json(out, Value::Address(address)),
                _ => continue,
            }
            return Some(());
        }
        push_json(out, Value::Absent);
        Some(())
    }
}

/// Appends what claims to be JSON, inside `depth` containers: as it is if that is true, and else as
/// a string.
pub(super) fn push_as_json(out: &mut Vec<u8>, claimed: &[u8], depth: u32) {
    // The scanner wants to see what follows a number.
    let closed = [claimed, b","].concat();
    match Scanner::new(&closed).value(depth) {
        Ok(value) if closed[value.end..].trim_ascii() == b"," => {
            strict::rewrite(&closed[value], out)
        }
        _ => push_text(out, &String::from_utf8_lossy(claimed)),
    }
}
