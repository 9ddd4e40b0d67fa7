//! The second pass: writes one input's events as its plan says.

use super::header::Labels;
use super::ids::Scope;
use super::plan::Plan;
use super::trim::{self, Filter};
use super::writer::{Edit, Writer};
use super::{Input, Summary};
use crate::read::{Event, Id, member, unquoted};
use crate::timeline::Kind;
use crate::units::{Nanos, parse_micros};
use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashMap;
use serde_json::json;

const UNFINISHED: &[u8] = br#"{"unfinished":true}"#;

pub(super) fn write(
    input: &mut Input,
    plan: Plan,
    filter: &Filter,
    scope: Scope,
    labels: &Labels,
    writer: &mut Writer,
    summary: &mut Summary,
) -> Result<()> {
    let mut pairs = std::mem::take(&mut input.timeline.pairs);
    pairs.iter_mut().for_each(|pair| *pair = (pair.0.min(pair.1), pair.0.max(pair.1)));
    pairs.sort_unstable();
    write_names(input, &plan, labels, writer)?;
    let (pairs, waiting) = (pairs.into_iter().peekable(), FxHashMap::default());
    let mut pass = Pass { input, plan, filter, scope, writer, summary, pairs, waiting };
    let document = input.source.read("Writing", |event| pass.event(event))?;
    ensure!(document.events == input.timeline.document.events, changed(input));
    Ok(())
}

fn changed(input: &Input) -> String {
    format!("{} changed while it was being read; try again", input.source.path.display())
}

/// Names every process and thread. An id that had to change lives on in the name.
fn write_names(input: &Input, plan: &Plan, labels: &Labels, writer: &mut Writer) -> Result<()> {
    for (id, process) in &input.timeline.processes {
        let pid = plan.pids[id];
        let own = process.name.clone().or(match id {
            Id::Text(text) => Some(text.to_string()).filter(|text| !text.is_empty()),
            Id::Number(number) => (*number != pid).then(|| format!("pid {number}")),
        });
        let name = match (labels.get(id), own) {
            (Some(label), Some(own)) => format!("{label}: {own}"),
            (Some(label), None) => label.clone(),
            (None, Some(own)) => own,
            (None, None) => continue,
        };
        writer.metadata(pid, 0, "process_name", &json!({ "name": name }))?;
    }
    for (track, planned) in input.timeline.tracks.iter().zip(&plan.tracks) {
        let Some(id) = &track.tid else { continue };
        let (pid, tid) = (planned.pid, planned.tids[0]);
        let name = track.name.clone().unwrap_or_else(|| match id {
            Id::Text(text) if !text.is_empty() => text.to_string(),
            id => format!("thread {id}"),
        });
        if track.name.is_some() || *id != Id::Number(tid) {
            writer.metadata(pid, tid, "thread_name", &json!({ "name": name }))?;
        }
        for &lane in &planned.tids[1..] {
            let name = format!("{} (overlap)", name.trim_end());
            let kind = match track.kind {
                Kind::Host => json!({ "kind": "overlap", "thread": tid }),
                kind => json!({ "kind": kind, "thread": tid }),
            };
            writer.metadata(pid, lane, "thread_name", &json!({ "name": name }))?;
            writer.metadata(pid, lane, "debugcaps_track", &kind)?;
        }
    }
    Ok(())
}

struct Pass<'a, 'w> {
    input: &'a Input,
    plan: Plan,
    filter: &'a Filter<'a>,
    scope: Scope,
    writer: &'a mut Writer<'w>,
    summary: &'a mut Summary,
    /// The ordinals of events that are written together, the earlier first.
    pairs: std::iter::Peekable<std::vec::IntoIter<(u32, u32)>>,
    /// The earlier event of each pair, by the ordinal of the later.
    waiting: FxHashMap<u32, Part<Vec<u8>>>,
}

/// An event that begins or ends a slice.
struct Part<Json> {
    json: Json,
    phase: u8,
    pid: u32,
    time: Nanos,
    /// For a begin that is kept: its tid and its end.
    placed: Option<(u32, Nanos)>,
}

impl Pass<'_, '_> {
    fn event(&mut self, event: &Event) -> Result<()> {
        let track = self.input.timeline.track_of(event).with_context(|| changed(self.input))?;
        let planned = &self.plan.tracks[track];
        let ts = event.ts.map(|time| self.input.shifted(time));
        let mut tid = planned.tids[0];
        let keep = match event.phase {
            b'X' | b'B' | b'E' | b'b' | b'e' | b'S' | b'F' => return self.slice(event, track),
            b'M' if matches!(&*event.name(), "process_name" | "thread_name") => return Ok(()),
            b'M' => return self.writer.event(&self.edit(event.json, b'M', planned.pid, Some(tid))),
            b's' | b't' | b'f' => {
                tid = planned.tid_of_arrow(event.ts.unwrap_or(0), trim::binds_to_next(event));
                let trimmed = &self.plan.trimmed_arrows;
                trimmed.is_empty() || trimmed.binary_search(&trim::arrow(event)).is_err()
            }
            _ => self.filter.keeps(event, ts),
        };
        if !keep {
            self.summary.trimmed += 1;
            return Ok(());
        }
        self.summary.events += 1;
        let edit = self.edit(event.json, event.phase, planned.pid, Some(tid));
        self.writer.event(&Edit { ts: ts.map(|time| time.max(0)), ..edit })
    }

    fn edit<'j>(&self, json: &'j [u8], phase: u8, pid: u32, tid: Option<u32>) -> Edit<'j> {
        let (scope, ts, dur, thread_dur) = (self.scope, None, None, None);
        Edit { json, scope, phase, pid, tid, ts, dur, thread_dur, more_args: b"" }
    }

    fn slice(&mut self, event: &Event, track: usize) -> Result<()> {
        let planned = &mut self.plan.tracks[track];
        let (json, phase, time) = (event.json, event.phase, event.ts.unwrap_or(0));
        let mut part = Part { json, phase, pid: planned.pid, time, placed: None };
        let is_begin = matches!(phase, b'X' | b'B' | b'b' | b'S');
        let mut unfinished = false;
        if is_begin {
            let fate = planned.next(event.ordinal).with_context(|| changed(self.input))?;
            part.placed = planned.tid(&fate).map(|tid| (tid, fate.end));
            unfinished = planned.is_unfinished(&fate);
            self.summary.trimmed += u64::from(part.placed.is_none());
        }
        if let Some((_, later)) = self.pairs.next_if(|pair| pair.0 == event.ordinal) {
            let Part { pid, placed, .. } = part;
            self.waiting.insert(later, Part { json: json.to_vec(), phase, pid, time, placed });
            return Ok(());
        }
        match self.waiting.remove(&event.ordinal) {
            Some(Part { ref json, phase, pid, time, placed }) => {
                let earlier = Part { json: json.as_slice(), phase, pid, time, placed };
                let (begin, end) = if is_begin { (&part, &earlier) } else { (&earlier, &part) };
                self.write_slice(begin, Some(end), false)
            }
            None => self.write_slice(&part, None, unfinished),
        }
    }

    /// A thread's slice becomes one complete event. An async one stays a pair.
    fn write_slice(
        &mut self,
        begin: &Part<&[u8]>,
        end: Option<&Part<&[u8]>>,
        unfinished: bool,
    ) -> Result<()> {
        let Some((tid, end_time)) = begin.placed else { return Ok(()) };
        self.summary.events += 1;
        self.summary.unfinished += u64::from(unfinished);
        let ts = Some(self.input.shifted(begin.time));
        let more_args = if unfinished { UNFINISHED } else { b"" };
        if matches!(begin.phase, b'X' | b'B') {
            let thread_time = |json| parse_micros(unquoted(member(json, "tts")?));
            let thread_dur =
                end.and_then(|end| Some(thread_time(end.json)? - thread_time(begin.json)?));
            let more_args = end.and_then(|end| member(end.json, "args")).unwrap_or(more_args);
            let dur = Some(end_time.saturating_sub(begin.time));
            let edit = self.edit(begin.json, b'X', begin.pid, Some(tid));
            return self.writer.event(&Edit { ts, dur, thread_dur, more_args, ..edit });
        }
        let edit = self.edit(begin.json, begin.phase, begin.pid, async_tid(begin.json, tid));
        self.writer.event(&Edit { ts, more_args, ..edit })?;
        self.summary.events += 1;
        let end_phase = if begin.phase == b'b' { b'e' } else { b'F' };
        let (json, phase, pid) =
            end.map_or((begin.json, end_phase, begin.pid), |end| (end.json, end.phase, end.pid));
        let edit = self.edit(json, phase, pid, async_tid(json, tid));
        self.writer.event(&Edit { ts: Some(self.input.shifted(end_time)), ..edit })
    }
}

/// An async event is not drawn on its thread, so it keeps any tid that viewers accept.
fn async_tid(json: &[u8], fallback: u32) -> Option<u32> {
    let is_small = |tid: &[u8]| tid.len() < 10 && tid.iter().all(u8::is_ascii_digit);
    (!member(json, "tid").is_some_and(is_small)).then_some(fallback)
}
