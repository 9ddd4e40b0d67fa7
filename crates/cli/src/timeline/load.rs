//! Builds a timeline in one pass over a trace.

use super::pairing::{self, AsyncPairing, End, NO_END, OPEN};
use super::{Kind, NO_NAME, Slice, Timeline, Track, track_key};
use crate::read::{Event, Id, Source, member, text};
use crate::units::{MAX_NANOS, Nanos, counted};
use anyhow::Result;
use memchr::memmem::Finder;
use std::cmp::Reverse;

/// How many unfinished slices of a track keep their arguments, and up to what size.
const ARGS_KEPT: usize = 64;
const ARGS_BYTES: usize = 2048;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Report,
    /// A second pass will look each event's slice up.
    Export,
}

impl Timeline {
    /// Reads `source`, and shows `observe` each event and the place of its track on the way.
    pub(crate) fn load(
        source: &Source,
        purpose: Purpose,
        mut observe: impl FnMut(&Event, usize),
    ) -> Result<Self> {
        let mut loader = Loader {
            timeline: Self::default(),
            purpose,
            asynchronous: AsyncPairing::default(),
            unfinished: Finder::new(b"\"unfinished\""),
            backwards: 0,
            lanes: Vec::new(),
        };
        loader.timeline.document = source.read("Reading", |event| {
            let place = loader.track(track_key(event));
            loader.add(event, place);
            observe(event, place);
            Ok(())
        })?;
        Ok(loader.finish())
    }
}

struct Loader {
    timeline: Timeline,
    purpose: Purpose,
    asynchronous: AsyncPairing,
    unfinished: Finder<'static>,
    /// Slices that end before they start.
    backwards: u64,
    /// The place of each extra lane, and the tid of the thread that its slices were moved from.
    lanes: Vec<(usize, Id)>,
}

impl Loader {
    fn add(&mut self, event: &Event, place: usize) {
        if event.phase == b'M' {
            return self.metadata(event, place);
        }
        let Some(start) = event.ts else { return };
        let mut last = start;
        match event.phase {
            b'X' => {
                let end = match event.dur {
                    // Perfetto writes -1 for a slice that is still open.
                    None | Some(-1000) => NO_END,
                    Some(length) => {
                        self.backwards += u64::from(length < 0);
                        last = (start + length.max(0)).min(MAX_NANOS);
                        last
                    }
                };
                self.slice(event, place, start, end);
            }
            b'B' => self.slice(event, place, start, OPEN),
            b'E' => {
                let name = self.timeline.names.get_or_intern(event.name());
                let has_data = self.purpose == Purpose::Export
                    && (event.args_json().len() > 2 || member(event.json, "tts").is_some());
                let end = End::new(start, name, event.ordinal, has_data);
                self.timeline.tracks[place].ends.push(end);
            }
            b'b' | b'S' => {
                let slice = self.new_slice(event, start, OPEN);
                self.asynchronous.begin(event, place, slice);
            }
            b'e' | b'F' => self.asynchronous.end(event, start, self.purpose, &mut self.timeline),
            b'i' | b'I' | b'R' | b'C' | b'n' | b's' | b't' | b'f' => {}
            // Objects and clock marks often carry a time of zero.
            _ if start == 0 => return,
            _ => {}
        }
        let span = self.timeline.span.get_or_insert((start, last));
        *span = (span.0.min(start), span.1.max(last));
    }

    fn track(&mut self, key: (Id, Option<Id>)) -> usize {
        let Timeline { tracks, track_places, processes, .. } = &mut self.timeline;
        *track_places.entry(key).or_insert_with_key(|(pid, tid)| {
            processes.entry(pid.clone()).or_default();
            tracks.push(Track {
                pid: pid.clone(),
                tid: tid.clone(),
                name: None,
                kind: if tid.is_some() { Kind::Host } else { Kind::Async },
                slices: Vec::new(),
                unfinished: Vec::new(),
                unfinished_args: Vec::new(),
                ends: Vec::new(),
            });
            tracks.len() - 1
        })
    }

    fn new_slice(&mut self, event: &Event, start: Nanos, end: Nanos) -> Slice {
        let name = event.name();
        let name = self.timeline.names.get_or_intern(if name.is_empty() { NO_NAME } else { &name });
        Slice { start, end, name, tag: event.ordinal }
    }

    fn slice(&mut self, event: &Event, place: usize, start: Nanos, end: Nanos) {
        let slice = self.new_slice(event, start, end);
        let track = &mut self.timeline.tracks[place];
        let args = event.args_json();
        if track.slices.is_empty() && is_device_work(event) {
            track.kind = Kind::Device;
        }
        track.slices.push(slice);
        if end < NO_END
            && args.len() >= r#"{"unfinished":true}"#.len()
            && self.unfinished.find(args).is_some()
            && member(args, "unfinished") == Some(b"true")
        {
            track.unfinished.push(slice);
            if track.unfinished_args.len() < ARGS_KEPT && args.len() <= ARGS_BYTES {
                track.unfinished_args.push((slice.tag, args.to_vec()));
            }
        }
    }

    fn metadata(&mut self, event: &Event, place: usize) {
        let argument = |key| member(event.args_json(), key).map(|value| text(value).into_owned());
        let name = argument("name").filter(|name| !name.is_empty());
        let track = &mut self.timeline.tracks[place];
        let process = self.timeline.processes.entry(event.pid()).or_default();
        match &*event.name() {
            "thread_name" if name.is_some() => track.name = name,
            "process_name" if name.is_some() => process.name = name,
            "process_labels" => process.labels = argument("labels").unwrap_or_default(),
            "debugcaps_run" => self.timeline.runs.push((event.pid(), event.args())),
            "debugcaps_track" => {
                match argument("kind").as_deref() {
                    Some("device") => track.kind = Kind::Device,
                    Some("async") => track.kind = Kind::Async,
                    _ => {}
                }
                let thread = argument("thread").and_then(|tid| tid.parse().ok());
                self.lanes.extend(thread.map(|tid| (place, Id::Number(tid))));
            }
            _ => {}
        }
    }

    /// Puts slices that were moved for a viewer's sake back over the slices that they hold, whose
    /// time would otherwise count twice.
    fn fold_lanes(&mut self) {
        let Timeline { tracks, track_places, .. } = &mut self.timeline;
        for (lane, tid) in self.lanes.drain(..) {
            let Some(&thread) = track_places.get(&(tracks[lane].pid.clone(), Some(tid))) else {
                continue;
            };
            let Ok([lane, thread]) = tracks.get_disjoint_mut([lane, thread]) else { continue };
            thread.slices.extend(std::mem::take(&mut lane.slices));
            thread.ends.append(&mut lane.ends);
            thread.unfinished.append(&mut lane.unfinished);
            thread.unfinished_args.append(&mut lane.unfinished_args);
        }
    }

    fn finish(mut self) -> Timeline {
        if self.purpose == Purpose::Report {
            self.fold_lanes();
        }
        let Self { mut timeline, purpose, asynchronous, backwards, .. } = self;
        let mut stray_ends = asynchronous.finish(purpose, &mut timeline);
        let last = timeline.span().1;
        for track in &mut timeline.tracks {
            stray_ends += pairing::close_begins(track, &timeline.names, &mut timeline.pairs);
            for slice in track.slices.iter_mut().filter(|slice| slice.end >= NO_END) {
                slice.end = last;
                track.unfinished.push(*slice);
            }
            let order = |slice: &Slice| (slice.start, Reverse(slice.end), slice.tag);
            track.unfinished.sort_unstable_by_key(order);
            if track.tid.is_none() && purpose == Purpose::Report {
                track.slices.sort_unstable_by_key(|slice| (slice.tag, order(slice)));
            } else {
                track.slices.sort_unstable_by_key(order);
            }
            let process = &timeline.processes[&track.pid];
            if track.tid.is_some() && is_device_track(process, track.name.as_deref()) {
                track.kind = Kind::Device;
            }
        }
        let damage = &mut timeline.document.damage;
        if stray_ends > 0 {
            damage.note(format!("ignored {} with no begin", counted(stray_ends, "end event")));
        }
        if backwards > 0 {
            let slices = counted(backwards, "slice");
            damage.note(format!("took the negative duration of {slices} as zero"));
        }
        timeline
    }
}

/// By PyTorch's categories. Others use the word `kernel` too, but name no stream.
fn is_device_work(event: &Event) -> bool {
    match event.category() {
        b"gpu_memcpy" | b"gpu_memset" | b"gpu_user_annotation" => true,
        b"kernel" | b"Kernel" | b"Memcpy" | b"Memset" | b"cuda_sync" => {
            member(event.args_json(), "stream").is_some()
        }
        _ => false,
    }
}

/// By the names that XLA and PyTorch give. PyTorch also files Python threads under `GPU 0`.
fn is_device_track(process: &super::Process, thread: Option<&str>) -> bool {
    let name = process.name.as_deref().unwrap_or_default();
    (name.contains("/device:") && !name.contains("/device:CPU"))
        || (process.labels.starts_with("GPU") && thread.is_some_and(|t| t.starts_with("stream")))
}
