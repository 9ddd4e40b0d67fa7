//! Makes each slice sound, and finds out what it is.

use super::catalog::Catalog;
use super::item::{Consumer, Item};
use crate::json::{member, members, push_member, text};
use crate::producers;
use crate::producers::debugcaps::UNTIMED;
use crate::producers::producer::Claim;
use crate::producers::set::Producers;
use crate::units::{Nanos, counted};
use debugcaps_trace::model::{Args, Event, Id, Labels, Memo, Role, What};
use memchr::memmem::Finder;
use std::io;

/// What Perfetto calls a slice that has no name.
const NO_NAME: &[u8] = b"[No name]";
/// Viewers read a fractional time as a float, which past this cannot hold nanoseconds.
const FLOAT_EXACT: Nanos = 1 << 52;
const SECOND: Nanos = 1_000_000_000;
const DAY: Nanos = 86_400 * SECOND;
const YEAR: Nanos = 365 * DAY;

/// The last stage before a [`Consumer`].
pub(super) struct Repair<'c, C> {
    pub(super) catalog: Catalog,
    consumer: &'c mut C,
    claims: Memo<Option<(Claim, Producers)>>,
    labels: Labels,
    unfinished: Finder<'static>,
    /// Slices that end before they start.
    backwards: u64,
    /// Kernels and other slices whose times were lost.
    untimed: [u64; 2],
    untimed_links: u64,
}

impl<'c, C: Consumer> Repair<'c, C> {
    pub(super) fn new(catalog: Catalog, consumer: &'c mut C) -> Self {
        let (claims, labels, backwards, untimed, untimed_links) = Default::default();
        let unfinished = Finder::new(b"\"unfinished\"");
        Self { catalog, consumer, claims, labels, unfinished, backwards, untimed, untimed_links }
    }

    /// Passes on an item that is no begin or end.
    #[inline]
    pub(super) fn deliver(&mut self, item: &Item) -> io::Result<()> {
        let event = &item.event;
        let What::Slice { end, .. } = event.what else {
            // Objects and clock marks often carry a time of zero.
            if event.what.is_timed()
                && (event.time != 0 || !matches!(event.what, What::Other { .. }))
            {
                self.catalog.cover(event.time, event.time);
            }
            return self.consumer.item(item);
        };
        let (role, row) = self.classify(event, item.row);
        let args = self.without_unfinished(event.args);
        let is_sound = end >= event.time && args.is_none() && !event.name().is_empty();
        // Copying an item that was only just written stalls the processor.
        if is_sound && (role, row) == (item.role, item.row) {
            return self.pass_on(item, end);
        }
        let mut item = Item { role, row, ..*item };
        if end < event.time {
            if end <= 0 && event.time > DAY {
                return self.deliver_untimed(&item, event.time);
            }
            self.backwards += 1;
            item.event.what = What::until(event.time);
        }
        if let Some(args) = &args {
            item.event.what = What::Slice { end: item.event.end(), is_unfinished: true };
            item.event.args = Args::Json(args);
        }
        let stand_in = || self.labels.get(event.category().as_bytes(), NO_NAME).clone();
        let label = event.name().is_empty().then(stand_in);
        item.event.label = label.as_ref().unwrap_or(event.label);
        self.pass_on(&item, item.event.end())
    }

    #[inline(always)]
    fn pass_on(&mut self, slice: &Item, end: Nanos) -> io::Result<()> {
        let start = slice.event.time;
        self.catalog.has_inexact_times |=
            end > FLOAT_EXACT && (start % 1000 != 0 || end % 1000 != 0);
        self.catalog.cover(start, end);
        self.catalog.rows[slice.row].slices += u64::from(!slice.event.is_async);
        self.consumer.item(slice)
    }

    /// As [`deliver`](Self::deliver), for an item whose time is zero or less, once `first` is known
    /// to be the first time of all others. Profilers write zero for a time that they have lost.
    pub(super) fn deliver_early(&mut self, item: &Item, first: Nanos) -> io::Result<()> {
        let (event, gap) = (&item.event, first.saturating_sub(item.event.end()));
        if let What::Slice { end, .. } = event.what {
            let (role, row) = self.classify(event, item.row);
            let is_lost = match (role.is_device_work(), end <= event.time) {
                (true, is_empty) => gap > DAY || (first > SECOND && (is_empty || end >= first)),
                (false, is_empty) => is_empty && first > 60 * SECOND,
            };
            if is_lost || gap > YEAR || (first > YEAR && event.time == 0) {
                return self.deliver_untimed(&Item { role, row, ..*item }, first);
            }
        } else if gap > YEAR || (gap > SECOND && self.untimed[0] > 0) {
            match event.what {
                What::Link(_) => self.untimed_links += 1,
                What::Other { .. } => self.consumer.item(item)?,
                _ => self.deliver(&Item { event: Event { time: first, ..*event }, ..*item })?,
            }
            return Ok(());
        }
        self.deliver(item)
    }

    /// Notes the repairs, and gives up the catalog.
    pub(super) fn finish(mut self) -> Catalog {
        let damage = &mut self.catalog.document.damage;
        for (count, noun) in self.untimed.into_iter().zip(["kernel", "slice"]).filter(|it| it.0 > 0)
        {
            let slices = counted(count, noun);
            damage.note(format!(
                "found {slices} without times, which the profiler has lost; counts and totals leave them out"
            ));
        }
        if self.untimed_links > 0 {
            damage.note(format!(
                "dropped {} without a time",
                counted(self.untimed_links, "arrow end")
            ));
        }
        if self.backwards > 0 {
            let slices = counted(self.backwards, "slice");
            damage.note(format!("took the negative duration of {slices} as zero"));
        }
        self.catalog
    }

    #[cold]
    fn deliver_untimed(&mut self, item: &Item, time: Nanos) -> io::Result<()> {
        let kind = usize::from(!item.role.is_device_work());
        self.untimed[kind] += 1;
        let label = self.labels.get(UNTIMED.as_bytes(), item.event.name().as_bytes()).clone();
        let event = Event { time, what: What::until(time), label: &label, ..item.event };
        self.deliver(&Item { event, ..*item })
    }

    /// A slice's role by its label, and the row that it belongs on.
    #[inline(always)]
    fn classify(&mut self, event: &Event, row: usize) -> (Role, usize) {
        match *self.claims.get(event.label, || producers::claim(event.label)) {
            Some((claim, producers)) if !event.is_async => self.apply(claim, producers, event, row),
            _ => (Role::Range, row),
        }
    }

    fn apply(
        &mut self,
        claim: Claim,
        producers: Producers,
        event: &Event,
        mut row: usize,
    ) -> (Role, usize) {
        let Claim { role, evidence, shares_a_row } = claim;
        let argument = |key| member(&event.args.json(), key).map(|it| text(it).into_owned());
        if shares_a_row && let Some(stream) = argument("stream") {
            let (name, tid) = (format!("stream {stream}"), event.track.tid.to_string());
            if tid != stream
                && tid != name
                && self.catalog.rows[row].facts.stream.as_ref() != Some(&stream)
            {
                row = self.catalog.place(event.track, Some(name));
            }
        } else if role == Role::Frame && event.track.tid == Id::Number(0) {
            row = self.catalog.frames_of(row);
        }
        let known = &mut self.catalog.rows[row];
        if known.proven >> role as u16 & 1 == 0 {
            if !evidence.is_empty() && !evidence.iter().any(|key| argument(key).is_some()) {
                return (Role::Range, row);
            }
            known.proven |= 1 << role as u16;
            known.holds_device_slices |=
                role.is_device_work() || matches!(role, Role::Wait | Role::Annotation);
            if role.is_device_work() && !known.is_described {
                known.facts.device = known.facts.device.take().or(argument("device"));
                known.facts.stream = known.facts.stream.take().or(argument("stream"));
            }
        }
        self.catalog.producers.add(producers);
        (role, row)
    }

    /// The arguments without `"unfinished": true`, if they have that.
    #[inline]
    fn without_unfinished(&self, args: Args) -> Option<Vec<u8>> {
        let Args::Json(json) = args else { return None };
        if json.len() < r#"{"unfinished":true}"#.len()
            || self.unfinished.find(json).is_none()
            || member(json, "unfinished") != Some(b"true")
        {
            return None;
        }
        let mut kept = vec![b'{'];
        members(json, |key, value| {
            if key != b"unfinished" {
                push_member(&mut kept, key, value);
            }
        });
        kept.push(b'}');
        Some(kept)
    }
}
