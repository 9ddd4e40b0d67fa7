//! What one device did. All its times are unions of intervals over its streams, never sums.

use super::bubbles;
use super::idle::{self, Idle};
use super::waits::Waits;
use crate::examined::{Activity, Examined, Rank, Work};
use crate::intervals::{Interval, Union};
use crate::overview::PARTS;
use crate::sorting::Arrange;
use crate::timeline::{Timeline, Track};
use crate::units::Nanos;
use std::collections::BTreeMap;
use std::ops::{AddAssign, Index, IndexMut};

/// A part of the budget. Each moment goes to the first that fits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Part {
    Compute,
    Communication,
    Copy,
    Sync,
    Host,
    Latency,
    Unknown,
}

impl Part {
    pub(crate) const ALL: [Self; 7] = {
        use Part::*;
        [Compute, Communication, Copy, Sync, Host, Latency, Unknown]
    };

    pub(crate) fn label(self) -> &'static str {
        PARTS[self as usize]
    }
}

/// A time for each part.
#[derive(Clone, Copy, Default)]
pub(crate) struct Parts([Nanos; Part::ALL.len()]);

impl Parts {
    pub(crate) fn total(&self) -> Nanos {
        crate::intervals::total(self.0)
    }

    pub(crate) fn busy(&self) -> Nanos {
        self[Part::Compute] + self[Part::Communication] + self[Part::Copy]
    }
}

impl Index<Part> for Parts {
    type Output = Nanos;

    fn index(&self, part: Part) -> &Nanos {
        &self.0[part as usize]
    }
}

impl IndexMut<Part> for Parts {
    fn index_mut(&mut self, part: Part) -> &mut Nanos {
        &mut self.0[part as usize]
    }
}

impl AddAssign for Parts {
    fn add_assign(&mut self, other: Self) {
        Part::ALL.into_iter().for_each(|part| self[part] = self[part].saturating_add(other[part]));
    }
}

pub(super) struct Device<'a> {
    pub(super) name: String,
    /// By start.
    pub(super) work: Vec<&'a Work>,
    pub(super) compute: Union,
    pub(super) communication: Union,
    /// When it did either.
    pub(super) kernels: Union,
    pub(super) busy: Union,
    /// In order.
    pub(super) idle: Vec<Idle>,
}

impl<'a> Device<'a> {
    /// The devices that have some of `work`, each with none of its idle time explained yet.
    pub(super) fn all(work: impl Iterator<Item = &'a Work>, timeline: &Timeline) -> Vec<Self> {
        let mut by_track = BTreeMap::<_, Vec<_>>::new();
        work.for_each(|one| by_track.entry(one.place.track).or_default().push(one));
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for (track, work) in by_track {
            by_name.entry(name(&timeline[track], timeline)).or_default().extend(work);
        }
        by_name.into_iter().map(|(name, work)| Self::new(name, work)).collect()
    }

    /// The devices of a rank, with all idle time explained that lies in `judged` or between their work.
    pub(super) fn explained(
        rank: &'a Rank,
        judged: Interval,
        waits: &Waits,
        file: &Examined,
    ) -> Vec<Self> {
        let mut devices = Self::all(rank.work.iter(), &file.timeline);
        for Self { work, busy, idle, .. } in &mut devices {
            let window = busy.parts().iter().fold(judged, |window, part| window.hull(*part));
            *idle = idle::explain(work, busy, window, judged.start, waits, &file.timeline);
        }
        if file.is_of_a_job() {
            for device in &mut devices {
                bubbles::mark(&mut device.idle, &device.work, rank, waits, file);
            }
        }
        devices
    }

    fn new(name: String, mut work: Vec<&'a Work>) -> Self {
        work.arrange_by_key(|one| one.when.start);
        let union = |is_wanted: fn(Activity) -> bool| -> Union {
            work.iter().filter(|one| is_wanted(one.activity)).map(|one| one.when).collect()
        };
        Self {
            name,
            compute: union(|activity| activity == Activity::Compute),
            communication: union(|activity| activity == Activity::Communication),
            kernels: union(|activity| activity != Activity::Copy),
            busy: union(|_| true),
            idle: Vec::new(),
            work,
        }
    }

    /// How a window was spent. The parts add up to its length.
    pub(super) fn parts(&self, window: Interval) -> Parts {
        let mut parts = Parts::default();
        parts[Part::Compute] = self.compute.within(window);
        parts[Part::Communication] = self.kernels.within(window) - parts[Part::Compute];
        parts[Part::Copy] = self.busy.within(window) - self.kernels.within(window);
        for idle in self.idle_in(window) {
            parts[idle.part] += idle.when.length();
        }
        let unexplained = window.length() - parts.total();
        parts[Part::Unknown] += unexplained;
        parts
    }

    /// Its idle time, cut to a window.
    pub(super) fn idle_in(&self, window: Interval) -> impl Iterator<Item = Idle> {
        let later = &self.idle[self.idle.partition_point(|idle| idle.when.end <= window.start)..];
        let inside = later.iter().take_while(move |idle| idle.when.start < window.end);
        inside.map(move |idle| Idle { when: idle.when.within(window), ..*idle })
    }
}

/// Where a producer does not say which device a track is of, each process stands for one.
fn name(track: &Track, timeline: &Timeline) -> String {
    let known = &timeline.catalog[track.known];
    let of_process = || timeline.catalog.process_of(known).name.clone();
    known.facts.device.clone().or_else(of_process).unwrap_or_else(|| format!("pid {}", track.pid))
}
