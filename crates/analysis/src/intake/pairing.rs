//! Joins begin and end events into slices. They must come in order of time, as viewers take them.

use super::item::Item;
use super::owned::Owned;
use crate::catalog::TrackIndex;
use crate::json::{member, members, push_member, unquoted};
use crate::units::{Nanos, parse_micros};
use debugcaps_trace::model::{Args, Event, Reach, What};
use debugcaps_trace::stages::OpenRanges;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;

/// How many open slices, and how many processes, an end searches for its begin.
const SEARCHED: usize = 64;

type Deliver<'a> = &'a mut dyn FnMut(&Item) -> io::Result<()>;

#[derive(Default)]
pub(super) struct Pairing {
    /// By track.
    threads: Vec<OpenRanges<Begun>>,
    tasks: BTreeMap<TaskId, Task>,
    /// Numbers of tasks that have ended, which later ones take again.
    free_groups: Vec<u32>,
    serial: u64,
    /// Ends that had no begin.
    pub(super) strays: u64,
}

struct Begun {
    event: Owned,
    track: TrackIndex,
    group: u32,
    order: u64,
}

/// The open slices of one async id.
struct Task {
    group: u32,
    open: OpenRanges<Begun>,
}

/// The format lets a plain id reach across processes, yet many producers count from 1 in each. So
/// an end looks in its own process first, and elsewhere only if that fails.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct TaskId {
    /// A hash of the category, the scope and the id, and of the pid if the id is marked local.
    shared: u64,
    /// A hash of the pid, or 0 for any process.
    process: u64,
}

impl TaskId {
    fn new(event: &Event) -> Self {
        let hasher = BuildHasherDefault::<DefaultHasher>::new();
        let reach = event.tie.map(|tie| tie.reach);
        let process =
            if reach == Some(Reach::Trace) { 0 } else { hasher.hash_one(&event.track.pid) };
        let owner = (reach == Some(Reach::Process)).then_some(process);
        let (id, rest) = (event.tie.map(|tie| unquoted(tie.id)), as_object(event.rest));
        Self {
            shared: hasher.hash_one((owner, event.category(), member(&rest, "scope"), id)),
            process,
        }
    }
}

impl Pairing {
    pub(super) fn begin(&mut self, Item { event, track, order, .. }: &Item) {
        let (open, group) = if event.is_async {
            let unused = self.tasks.len() as u32;
            let task = self.tasks.entry(TaskId::new(event)).or_insert_with(|| Task {
                group: self.free_groups.pop().unwrap_or(unused),
                open: OpenRanges::default(),
            });
            (&mut task.open, task.group)
        } else {
            let thread = track.0 as usize;
            if self.threads.len() <= thread {
                self.threads.resize_with(thread + 1, OpenRanges::default);
            }
            (&mut self.threads[thread], 0)
        };
        self.serial += 1;
        let begun = Begun { event: Owned::new(event), track: *track, group, order: *order };
        open.begin(self.serial, begun);
    }

    pub(super) fn end(
        &mut self,
        Item { event, track, .. }: &Item,
        deliver: Deliver,
    ) -> io::Result<()> {
        let close = |begun: &Begun, _| begun.close(event, deliver);
        let delivered = match event.is_async {
            true => self.end_task(event, close),
            false => self.end_on_thread(event, *track, close),
        };
        self.strays += u64::from(delivered.is_none());
        delivered.unwrap_or(Ok(()))
    }

    /// Ends what is still open, as unfinished at `last`.
    pub(super) fn finish(self, last: Nanos, deliver: Deliver) -> io::Result<()> {
        let all = self.threads.into_iter().chain(self.tasks.into_values().map(|task| task.open));
        for mut open in all {
            for (begun, _) in open.end_all() {
                let what = What::Slice { end: last, is_unfinished: true };
                deliver(&begun.item(&Event { what, ..begun.event.event() }))?;
            }
        }
        Ok(())
    }

    /// An end whose name no open slice has ends the innermost.
    #[inline(always)]
    fn end_on_thread<R>(
        &mut self,
        end: &Event,
        track: TrackIndex,
        close: impl FnOnce(&Begun, bool) -> R,
    ) -> Option<R> {
        let open = self.threads.get_mut(track.0 as usize)?;
        let serial = if end.name().is_empty() { None } else { named(open, end) };
        open.end(serial.or_else(|| open.latest())?, close)
    }

    fn end_task<R>(&mut self, end: &Event, close: impl FnOnce(&Begun, bool) -> R) -> Option<R> {
        let own = TaskId::new(end);
        let others =
            self.tasks.range(TaskId { process: 0, ..own }..=TaskId { process: u64::MAX, ..own });
        let mut candidates =
            self.tasks.get_key_value(&own).into_iter().chain(others.take(SEARCHED));
        let (id, serial) =
            candidates.find_map(|(id, task)| Some((*id, named(&task.open, end)?)))?;
        let task = self.tasks.get_mut(&id)?;
        let closed = task.open.end(serial, close);
        if task.open.is_empty() {
            self.free_groups.push(task.group);
            self.tasks.remove(&id);
        }
        closed
    }
}

impl Begun {
    /// Delivers the slice from this to `end`.
    fn close(&self, end: &Event, deliver: Deliver) -> io::Result<()> {
        let first = self.event.event();
        let mut slice = Event { what: What::until(end.time), ..first };
        let (args, rest);
        if end.args.json().len() > 2 {
            args = merged(&first.args.json(), &end.args.json());
            slice.args = Args::Json(&args);
        }
        if !end.is_async
            && let Some(time) = thread_time(first.rest, end.rest)
        {
            rest = [first.rest, format!(r#","tdur":{}"#, time as f64 / 1e3).as_bytes()].concat();
            slice.rest = &rest;
        }
        deliver(&self.item(&slice))
    }

    #[inline]
    fn item<'a>(&self, event: &'a Event<'a>) -> Item<'a> {
        Item { group: self.group, ..Item::new(event, self.track, self.order) }
    }
}

/// The innermost slice with the name of `end`, which may have none.
fn named(open: &OpenRanges<Begun>, end: &Event) -> Option<u64> {
    let is_its = |begun: &Begun| end.name().is_empty() || begun.event.label.name() == end.name();
    open.latest_first().take(SEARCHED).find(|(_, begun)| is_its(begun)).map(|(serial, _)| serial)
}

fn as_object(members: &[u8]) -> Vec<u8> {
    [b"{", members, b"}"].concat()
}

/// The processor time between two events, by their other members.
fn thread_time(begin: &[u8], end: &[u8]) -> Option<Nanos> {
    if begin.is_empty() || member(&as_object(begin), "tdur").is_some() {
        return None;
    }
    let time = |rest| parse_micros(unquoted(member(&as_object(rest), "tts")?));
    Some(time(end)? - time(begin)?)
}

/// The members of two objects. Those of the second replace those of the first.
fn merged(first: &[u8], second: &[u8]) -> Vec<u8> {
    let mut all = BTreeMap::new();
    for object in [first, second] {
        members(object, |key, value| _ = all.insert(key, value));
    }
    let mut json = vec![b'{'];
    for (key, value) in all {
        push_member(&mut json, key, value);
    }
    json.push(b'}');
    json
}
