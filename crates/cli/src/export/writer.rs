//! The text of the output: strict JSON, one event a line.

use super::ids::Scope;
use crate::read::{self, members};
use crate::timeline::NO_NAME;
use crate::units::{Nanos, write_micros};
use anyhow::Result;
use serde_json::Value;
use std::collections::BTreeMap;
use std::io::{BufWriter, Write};

pub(super) struct Writer<'a> {
    out: BufWriter<&'a mut dyn Write>,
    line: Vec<u8>,
    is_first: bool,
}

/// An input event, and what is to be different about it.
pub(super) struct Edit<'a> {
    pub(super) json: &'a [u8],
    pub(super) scope: Scope,
    pub(super) phase: u8,
    pub(super) pid: u32,
    /// `None` keeps the event's own.
    pub(super) tid: Option<u32>,
    pub(super) ts: Option<Nanos>,
    pub(super) dur: Option<Nanos>,
    /// Processor time of the thread.
    pub(super) thread_dur: Option<Nanos>,
    /// An object whose members join the arguments, and replace those of the same key.
    pub(super) more_args: &'a [u8],
}

impl<'a> Writer<'a> {
    pub(super) fn new(out: &'a mut dyn Write) -> Result<Self> {
        let mut out = BufWriter::with_capacity(1 << 17, out);
        out.write_all(br#"{"traceEvents":["#)?;
        Ok(Self { out, line: Vec::new(), is_first: true })
    }

    pub(super) fn event(&mut self, edit: &Edit) -> Result<()> {
        let line = self.start_line();
        line.extend(br#"{"pid":"#);
        line.extend(itoa::Buffer::new().format(edit.pid).bytes());
        if let Some(tid) = edit.tid {
            line.extend(br#","tid":"#);
            line.extend(itoa::Buffer::new().format(tid).bytes());
        }
        for (key, time) in [("ts", edit.ts), ("dur", edit.dur), ("tdur", edit.thread_dur)] {
            if let Some(time) = time {
                write_micros(time, push_key(line, key.as_bytes()));
            }
        }
        let (mut args, mut is_named): (&[u8], _) = (b"", false);
        members(edit.json, |key, value| match key {
            b"name" if value == b"\"\"" && edit.phase == b'X' => {}
            b"name" => {
                is_named = true;
                push_string(push_key(line, key), value);
            }
            b"cat" => push_string(push_key(line, key), value),
            b"pid" | b"ts" => {}
            b"tid" if edit.tid.is_some() => {}
            b"dur" if edit.dur.is_some() => {}
            b"tdur" if edit.thread_dur.is_some() => {}
            b"args" => args = value,
            b"ph" if edit.phase != b'?' => push_key(line, key).extend([b'"', edit.phase, b'"']),
            _ => match edit.scope.rewrite(edit.phase, key, value) {
                Some(id) => push_key(line, key).extend(id.bytes()),
                None => push_value(push_key(line, key), value),
            },
        });
        if !is_named && edit.phase == b'X' {
            write!(line, r#","name":"{NO_NAME}""#)?;
        }
        push_args(line, args, edit.more_args);
        line.push(b'}');
        Ok(self.out.write_all(&self.line)?)
    }

    /// Writes a metadata event of our own.
    pub(super) fn metadata(&mut self, pid: u32, tid: u32, name: &str, args: &Value) -> Result<()> {
        let line = self.start_line();
        write!(line, r#"{{"pid":{pid},"tid":{tid},"ph":"M","name":"{name}","args":{args}}}"#)?;
        Ok(self.out.write_all(&self.line)?)
    }

    /// Ends the list, and adds the other members of the outer object.
    pub(super) fn finish(mut self, fields: &BTreeMap<&str, std::borrow::Cow<[u8]>>) -> Result<()> {
        self.out.write_all(b"\n]")?;
        for (key, value) in fields {
            write!(self.out, ",\n\"{key}\":")?;
            self.out.write_all(value)?;
        }
        self.out.write_all(b"}\n")?;
        Ok(self.out.flush()?)
    }

    fn start_line(&mut self) -> &mut Vec<u8> {
        self.line.clear();
        self.line.extend(if std::mem::take(&mut self.is_first) { &b"\n"[..] } else { b",\n" });
        &mut self.line
    }
}

#[inline]
fn push_key<'a>(line: &'a mut Vec<u8>, key: &[u8]) -> &'a mut Vec<u8> {
    if line.last() != Some(&b'{') {
        line.push(b',');
    }
    line.push(b'"');
    line.extend_from_slice(key);
    line.extend_from_slice(b"\":");
    line
}

#[inline]
fn push_value(line: &mut Vec<u8>, value: &[u8]) {
    if matches!(value.first(), Some(b'{' | b'[')) && memchr::memchr2(b'\n', b'\r', value).is_some()
    {
        read::compact(value, line);
    } else {
        line.extend_from_slice(value);
    }
}

/// Viewers want names and categories to be strings.
fn push_string(line: &mut Vec<u8>, value: &[u8]) {
    match value {
        [b'"', ..] => line.extend_from_slice(value),
        _ => line.extend(Value::from(read::text(value)).to_string().bytes()),
    }
}

fn push_args(line: &mut Vec<u8>, args: &[u8], more: &[u8]) {
    let is_object = args.starts_with(b"{");
    if is_object && (more.is_empty() || more == args) {
        return push_value(push_key(line, b"args"), args);
    }
    let mut merged = BTreeMap::new();
    if !is_object && !args.is_empty() && args != b"null" {
        merged.insert(&b"value"[..], args);
    }
    for object in [args, more] {
        members(object, |key, value| _ = merged.insert(key, value));
    }
    if !merged.is_empty() {
        push_key(line, b"args").push(b'{');
        merged.into_iter().for_each(|(key, value)| push_value(push_key(line, key), value));
        line.push(b'}');
    }
}
