//! Makes each slice sound.
//!
//! Profilers write zero for a time that they have lost, but a clock may also truly start at zero. The
//! distance to the first of the other events tells which: no program does one thing, and then nothing
//! at all for that long.

use super::evidence;
use super::item::{Consumer, Item};
use crate::catalog::{Catalog, Extent};
use crate::conventions::counters::split_nvtx_name;
use crate::json::{key_text, member, members, push_member};
use crate::producers::Claims;
use crate::units::{Nanos, counted};
use debugcaps_trace::model::{Args, Event, Label, Labels, Memo, What};
use debugcaps_trace::schema::category;
use memchr::memmem::Finder;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use std::io;

/// What Perfetto calls a slice that has no name.
const NO_NAME: &str = "[No name]";
/// Viewers read a fractional time as a float, which past this cannot hold nanoseconds.
const FLOAT_EXACT: Nanos = 1 << 52;
/// A kernel cannot come this long before the first of the host's calls, which launch the kernels.
const BEFORE_ANY_LAUNCH: Nanos = 1_000_000_000;
/// A mark at the start of a recording may come before a slow start-up, but not one this slow.
const LONGEST_START_UP: Nanos = 60 * BEFORE_ANY_LAUNCH;
/// Times past this count from the machine's boot or from 1970, not from the start of the recording.
const DAY: Nanos = 86_400 * BEFORE_ANY_LAUNCH;
/// Times past this count from 1970, so that no event at all can be at zero.
const YEAR: Nanos = 365 * DAY;

/// The last stage before a [`Consumer`].
pub(super) struct Repair<'c, C> {
    pub(super) catalog: Catalog,
    consumer: &'c mut C,
    /// What starts by this time is left out, since another input holds it.
    after: Nanos,
    known: Memo<KnownLabel>,
    labels: Labels,
    unfinished: Finder<'static>,
    counts: Counts,
}

struct KnownLabel {
    /// If any producer has a claim on it.
    claims: Option<Box<Claims>>,
    name_hash: u64,
    is_name_sound: bool,
}

#[derive(Default)]
struct Counts {
    /// Slices that end before they start.
    backwards: u64,
    untimed_kernels: u64,
    untimed_others: u64,
    untimed_links: u64,
}

impl KnownLabel {
    fn new(label: &Label) -> Self {
        let claims = Claims::of(label);
        let is_claimed = claims.each().next().is_some();
        Self {
            claims: is_claimed.then(|| Box::new(claims)),
            name_hash: FxBuildHasher.hash_one(label.name()),
            is_name_sound: !label.name().is_empty() && !has_arguments(label.name()),
        }
    }
}

fn has_arguments(name: &str) -> bool {
    name.contains(" = ") && !split_nvtx_name(name).1.is_empty()
}

impl<'c, C: Consumer> Repair<'c, C> {
    pub(super) fn new(catalog: Catalog, after: Nanos, consumer: &'c mut C) -> Self {
        Self {
            catalog,
            consumer,
            after,
            known: Memo::default(),
            labels: Labels::default(),
            unfinished: Finder::new(b"\"unfinished\""),
            counts: Counts::default(),
        }
    }

    /// Passes on an item that is no begin or end.
    #[inline]
    pub(super) fn deliver(&mut self, item: &Item) -> io::Result<()> {
        let event = item.event;
        if event.time <= self.after && event.what.is_timed() {
            return Ok(());
        }
        let What::Slice { end, .. } = event.what else { return self.deliver_point(item) };
        let is_marked_unfinished = self.is_marked_unfinished(event.args);
        let known = self.known.get(event.label, || KnownLabel::new(event.label));
        if end < event.time || is_marked_unfinished || !known.is_name_sound {
            return self.deliver_unsound(item);
        }
        let catalog = &mut self.catalog;
        let track = match &known.claims {
            Some(claims) if !event.is_async => evidence::gather(catalog, claims, event, item.track),
            _ => item.track,
        };
        catalog.has_inexact_times |=
            end > FLOAT_EXACT && (event.time % 1000 != 0 || end % 1000 != 0);
        catalog.cover(event.time, end);
        catalog[track].extent.add(Extent::of(event.time, end, known.name_hash));
        self.consumer.item(&Item { track, ..*item })
    }

    fn deliver_point(&mut self, item: &Item) -> io::Result<()> {
        let Event { what, time, .. } = *item.event;
        // Objects and clock marks often carry a time of zero.
        if what.is_timed() && (time != 0 || !matches!(what, What::Other { .. })) {
            self.catalog.cover(time, time);
        }
        self.catalog.has_arrows |= matches!(what, What::Link(_));
        self.consumer.item(item)
    }

    #[cold]
    fn deliver_unsound(&mut self, item: &Item) -> io::Result<()> {
        let mut event = *item.event;
        if event.end() < event.time {
            if event.end() <= 0 && event.time > DAY {
                return self.deliver_untimed(item, event.time);
            }
            self.counts.backwards += 1;
            event.what = What::until(event.time);
        }
        let is_marked_unfinished = self.is_marked_unfinished(event.args);
        if is_marked_unfinished {
            event.what = What::Slice { end: event.end(), is_unfinished: true };
        }
        let (name, in_the_name) = split_nvtx_name(event.name());
        let mut args = vec![b'{'];
        members(&event.args.json(), |key, value| {
            if key_text(key) != "unfinished" || !is_marked_unfinished {
                push_member(&mut args, key, value);
            }
        });
        for (key, value) in in_the_name {
            push_member(&mut args, key.as_bytes(), value.to_string().as_bytes());
        }
        args.push(b'}');
        let args = Args::Json(if args.len() > 2 { &args } else { b"" });
        let name = if name.is_empty() { NO_NAME } else { name };
        let label = self.labels.get(event.category().as_bytes(), name.as_bytes()).clone();
        self.deliver(&Item { event: &Event { label: &label, args, ..event }, ..*item })
    }

    /// As [`deliver`](Self::deliver), for an item whose time is zero or less, once `first` is known
    /// to be the first time of all others.
    pub(super) fn deliver_early(&mut self, item: &Item, first: Nanos) -> io::Result<()> {
        let event = item.event;
        let gap = first.saturating_sub(event.end());
        if let What::Slice { end, .. } = event.what {
            let is_empty = end <= event.time;
            let is_lost = if evidence::may_be_device_work(&Claims::of(event.label)) {
                gap > DAY || (first > BEFORE_ANY_LAUNCH && (is_empty || end >= first))
            } else {
                is_empty && first > LONGEST_START_UP
            };
            if is_lost || gap > YEAR || (first > YEAR && event.time == 0) {
                return self.deliver_untimed(item, first);
            }
        } else if gap > YEAR || (gap > BEFORE_ANY_LAUNCH && self.counts.untimed_kernels > 0) {
            match event.what {
                What::Link(_) => self.counts.untimed_links += 1,
                What::Other { .. } => self.consumer.item(item)?,
                _ => self.deliver(&Item { event: &Event { time: first, ..*event }, ..*item })?,
            }
            return Ok(());
        }
        self.deliver(item)
    }

    #[cold]
    fn deliver_untimed(&mut self, item: &Item, time: Nanos) -> io::Result<()> {
        let claims = Claims::of(item.event.label);
        match evidence::may_be_device_work(&claims) {
            true => self.counts.untimed_kernels += 1,
            false => self.counts.untimed_others += 1,
        }
        let track = evidence::gather(&mut self.catalog, &claims, item.event, item.track);
        let name = item.event.name().as_bytes();
        let label = self.labels.get(category::UNTIMED.as_bytes(), name).clone();
        let event = &Event { time, what: What::until(time), label: &label, ..*item.event };
        self.deliver(&Item { event, track, ..*item })
    }

    /// Notes the repairs, and gives up the catalog.
    pub(super) fn finish(mut self) -> Catalog {
        let lost = "without times, which the profiler has lost; counts and totals leave them out";
        let repairs = [
            ("found", self.counts.untimed_kernels, "kernel", lost),
            ("found", self.counts.untimed_others, "slice", lost),
            ("dropped", self.counts.untimed_links, "arrow end", "without a time"),
            ("took the negative duration of", self.counts.backwards, "slice", "as zero"),
        ];
        for (verb, count, noun, rest) in repairs {
            if count > 0 {
                self.catalog
                    .document
                    .damage
                    .note(format!("{verb} {} {rest}", counted(count, noun)));
            }
        }
        self.catalog
    }

    #[inline]
    fn is_marked_unfinished(&self, args: Args) -> bool {
        let Args::Json(json) = args else { return false };
        json.len() >= r#"{"unfinished":true}"#.len()
            && self.unfinished.find(json).is_some()
            && member(json, "unfinished") == Some(b"true")
    }
}
