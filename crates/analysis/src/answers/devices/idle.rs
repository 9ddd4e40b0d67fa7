//! Why a device did nothing, judged by when the work that ended each gap was launched.
//!
//! If that launch began after the device had run dry, the host was late, but for any time that it
//! spent waiting for a device itself. Work that was launched in time has waited for something else,
//! such as another stream, unless the gap is as short as any between two kernels.

use crate::answers::subject::{Member, Subject};
use crate::intervals::{Interval, Union};
use crate::producers::is_synchronization;
use crate::timeline::{Place, Work};
use crate::units::{Nanos, duration, percent, share};
use debugcaps_trace::model::Kind;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::Value;
use std::cmp::Reverse;

pub(super) const GAPS_KEPT: usize = 20;
/// The longest that a device takes to start work that is ready.
const LATENCY: Nanos = 30_000;

#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct Idle {
    late_launch_ns: Nanos,
    wait_ns: Nanos,
    between_kernels_ns: Nanos,
    unknown_ns: Nanos,
}

#[derive(Serialize)]
pub(super) struct Gap {
    #[serde(flatten)]
    pub(super) member: Member,
    #[serde(serialize_with = "number_or_text")]
    pub(super) device: String,
    pub(super) start_ns: Nanos,
    pub(super) duration_ns: Nanos,
    pub(super) cause: &'static str,
    /// The work that ended it.
    next: String,
    /// How far into it that was launched. It is negative if the launch came before.
    launched_after_ns: Option<Nanos>,
    /// The outermost first.
    pub(super) host_inside: Vec<String>,
}

impl Gap {
    pub(super) fn order(&self) -> impl Ord {
        (Reverse(self.duration_ns), &self.member, &self.device, self.start_ns)
    }
}

impl Idle {
    pub(super) const CAUSES: [&'static str; 4] =
        ["late launch", "wait", "between kernels", "unknown"];

    pub(super) fn parts(self) -> [Nanos; 4] {
        [self.late_launch_ns, self.wait_ns, self.between_kernels_ns, self.unknown_ns]
    }

    pub(super) fn plus(self, other: Self) -> Self {
        let [late_launch_ns, wait_ns, between_kernels_ns, unknown_ns] =
            std::array::from_fn(|cause| self.parts()[cause].saturating_add(other.parts()[cause]));
        Self { late_launch_ns, wait_ns, between_kernels_ns, unknown_ns }
    }

    fn total(self) -> Nanos {
        self.parts().into_iter().fold(0, Nanos::saturating_add)
    }

    fn main_cause(self) -> usize {
        (0..Self::CAUSES.len()).max_by_key(|cause| self.parts()[*cause]).unwrap_or_default()
    }

    /// The end of a headline.
    pub(super) fn reason(self) -> &'static str {
        let reasons = [
            ", and idle mostly because the host launched late",
            ", and idle mostly waiting for another stream or a synchronisation",
            ", and idle mostly in the small gaps between kernels",
            "; the cause of its idle time is unknown",
        ];
        let is_most = self.parts()[self.main_cause()] >= self.total() / 2;
        if is_most { reasons[self.main_cause()] } else { ", and idle for several reasons" }
    }

    pub(super) fn sentences(self) -> Vec<String> {
        let causes = [
            "the host launched late",
            "waits for a stream or a synchronisation",
            "small gaps between kernels",
            "unknown",
        ];
        let parts = causes.into_iter().zip(self.parts()).filter(|(_, time)| *time > 0);
        let part = |(cause, time)| format!("{} {cause}", percent(share(time, self.total())));
        let parts: Vec<_> = parts.map(part).collect();
        let mut sentences = Vec::new();
        if !parts.is_empty() {
            sentences.push(format!("Idle for {}: {}.", duration(self.total()), parts.join(", ")));
        }
        if self.unknown_ns > self.total() / 10 {
            let advice = "The cause is unknown where a kernel has no launch. Where the profiler can, record the host's calls to the device's runtime too.";
            sentences.push(advice.into());
        }
        sentences
    }
}

pub(super) struct Explainer<'a, 't> {
    subject: &'a Subject<'t>,
    /// For each thread, when it waited for a device.
    waits: FxHashMap<u32, Union>,
}

impl<'a, 't> Explainer<'a, 't> {
    pub(super) fn new(subject: &'a Subject<'t>) -> Self {
        Self { subject, waits: FxHashMap::default() }
    }

    /// `work` is by start.
    pub(super) fn explain(
        &mut self,
        busy: &Union,
        work: &[Work],
        member: &Member,
        device: &str,
    ) -> (Idle, Vec<Gap>) {
        let lineage = &self.subject.lineage;
        let (mut idle, mut gaps) = (Idle::default(), Vec::new());
        for gap in busy.gaps() {
            let next = work[work.partition_point(|it| lineage.slice(it.place).start < gap.1)];
            let own = self.split(gap, next.launch);
            idle = idle.plus(own);
            gaps.push((gap, next, own.main_cause()));
        }
        gaps.sort_by_key(|((start, end), ..)| Reverse(end - start));
        let described = |(gap, next, cause): (Interval, Work, usize)| Gap {
            member: member.clone(),
            device: device.into(),
            start_ns: self.subject.since_start(gap.0),
            duration_ns: gap.1 - gap.0,
            cause: Idle::CAUSES[cause],
            next: lineage.name(next.place).into(),
            launched_after_ns: next.launch.map(|it| lineage.slice(it).start - gap.0),
            host_inside: self
                .host_inside(gap, next)
                .map(|it| lineage.stack(it))
                .unwrap_or_default(),
        };
        (idle, gaps.into_iter().take(GAPS_KEPT).map(described).collect())
    }

    fn split(&mut self, (start, end): Interval, launch: Option<Place>) -> Idle {
        let (length, none) = (end - start, Idle::default());
        let Some(launch) = launch else { return Idle { unknown_ns: length, ..none } };
        let (called, returned) = self.subject.lineage.interval(launch);
        if called <= start && length <= LATENCY {
            return Idle { between_kernels_ns: length, ..none };
        }
        // A call that outlasts its work's start has waited with it, as a blocking copy does.
        if called <= start && (returned <= start || returned > end.saturating_add(LATENCY)) {
            return Idle { wait_ns: length, ..none };
        }
        let ready = returned.saturating_add(LATENCY).min(end);
        let late_launch_ns = ready - start - self.waits_of(launch.track).within((start, ready));
        Idle { late_launch_ns, wait_ns: length - late_launch_ns, ..none }
    }

    fn waits_of(&mut self, thread: u32) -> &Union {
        self.waits.entry(thread).or_insert_with(|| {
            let mut waits = self.subject.test_of_names(is_synchronization);
            let slices = self.subject.lineage.track(thread).slices.iter();
            slices.filter(|it| waits(it.name)).map(|it| (it.start, it.end)).collect()
        })
    }

    /// On the thread that launched the next work, or else on any other of its process.
    fn host_inside(&self, gap: Interval, next: Work) -> Option<Place> {
        let lineage = &self.subject.lineage;
        next.launch.and_then(|launch| lineage.around(launch.track, gap)).or_else(|| {
            let group = lineage.group(next.place.track);
            let threads = lineage.tracks(Kind::Host).filter(|it| lineage.group(*it) == group);
            threads
                .filter_map(|it| lineage.around(it, gap))
                .min_by_key(|it| lineage.slice(*it).duration())
        })
    }
}

pub(super) fn number_or_text<S: serde::Serializer>(name: &str, out: S) -> Result<S::Ok, S::Error> {
    name.parse::<u32>().map_or(name.into(), Value::from).serialize(out)
}
