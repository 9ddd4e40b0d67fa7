//! The figures of one run, by name and by op.

use crate::conventions::counters::without_counters;
use crate::examined::{Examined, Setting};
use crate::intake::{Input, Reading, take_in};
use crate::tally::Figures;
use crate::timeline::{Asked, Builder};
use crate::units::{Nanos, counted};
use anyhow::{Result, ensure};
use debugcaps_trace::model::Kind;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// What is compared.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    pub(super) track: Kind,
    /// Whether it stands for all the device's work of an op.
    pub(super) is_op: bool,
    pub(super) name: String,
}

/// The slices of one key.
#[derive(Clone, Copy, Default)]
pub(super) struct Times {
    pub(super) figures: Figures,
    /// The mean self time of the quicker half and of the quickest tenth, which a busy machine hardly changes.
    pub(super) undisturbed: [Nanos; 2],
}

pub(super) struct Run {
    pub(super) times: BTreeMap<Key, Times>,
    /// The kernels that were launched inside an op.
    pub(super) of_ops: BTreeSet<String>,
    pub(super) length: Nanos,
}

impl Run {
    pub(super) fn read(path: &Path, reading: Reading) -> Result<Self> {
        let mut slices = Builder::new(Asked::default());
        let catalog = take_in(
            &Input { path: path.into(), is_found: false, after: None },
            reading,
            &mut slices,
        )?;
        if let dropped @ 1.. = catalog.dropped() {
            let (path, events) = (path.display(), counted(dropped, "event"));
            reading
                .observer
                .warn(&format!("{path} lost {events}, so its counts and totals are too low"));
        }
        let length = catalog.span().1.saturating_sub(catalog.span().0);
        let file =
            Examined::new(slices.finish(catalog), 0, Setting { files: 1, is_drawn: false }, &[])?;
        let timeline = &file.timeline;
        let mut by_name = FxHashMap::<_, Lists>::default();
        for track in &timeline.tracks {
            for (slice, own) in track
                .slices
                .iter()
                .zip(track.self_times())
                .filter(|(slice, _)| slice.role().is_work())
            {
                by_name
                    .entry((track.kind, timeline.name_id(slice)))
                    .or_default()
                    .push(slice.duration(), own);
            }
        }
        ensure!(!by_name.is_empty(), "{} has no slices to compare", path.display());
        let mut by_op = FxHashMap::<_, Lists>::default();
        let mut of_ops = BTreeSet::new();
        for (op, slice) in file
            .ranks
            .iter()
            .flat_map(|rank| &rank.work)
            .filter_map(|work| Some((file.op(work)?, &timeline[work.place])))
        {
            by_op.entry(op).or_default().push(slice.duration(), slice.duration());
            of_ops.insert(timeline.name_id(slice));
        }

        let mut all = BTreeMap::<_, Lists>::new();
        let mut add = |track, is_op, name: &str, lists: Lists| {
            let sum =
                all.entry(Key { track, is_op, name: without_counters(name).into() }).or_default();
            sum.durations.extend(lists.durations);
            sum.own.extend(lists.own);
        };
        by_name
            .into_iter()
            .for_each(|((track, name), lists)| add(track, false, timeline.text(name), lists));
        by_op.into_iter().for_each(|(op, lists)| add(Kind::Device, true, op, lists));
        let of_ops =
            of_ops.into_iter().map(|it| without_counters(timeline.text(it)).into()).collect();
        Ok(Self {
            times: all.into_iter().map(|(key, lists)| (key, lists.times())).collect(),
            of_ops,
            length,
        })
    }
}

#[derive(Default)]
struct Lists {
    durations: Vec<Nanos>,
    own: Vec<Nanos>,
}

impl Lists {
    fn push(&mut self, duration: Nanos, own: Nanos) {
        self.durations.push(duration);
        self.own.push(own);
    }

    fn times(mut self) -> Times {
        let sum = |times: &[Nanos]| times.iter().copied().fold(0, Nanos::saturating_add);
        let self_ns = sum(&self.own);
        let undisturbed = [2, 10].map(|part| {
            let count = self.own.len().div_ceil(part);
            self.own.select_nth_unstable(count - 1);
            sum(&self.own[..count]) / count as Nanos
        });
        Times { figures: Figures::of(&mut self.durations, self_ns), undisturbed }
    }
}
