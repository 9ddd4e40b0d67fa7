//! How much of a run other programs took, as far as the run itself shows.
//!
//! A loop does the same in each step. So the third `relu` of every step takes about as long, and if
//! it is short in one step and a millisecond longer in another, its thread was not running.

use crate::analyses::time::Outline;
use crate::examined::Rank;
use crate::timeline::{Name, Timeline};
use crate::units::Nanos;
use debugcaps_trace::model::Kind;
use rustc_hash::FxHashMap;

/// A scheduler takes a core away for at least this long.
const LEAST_INTERRUPTION: Nanos = 700_000;
/// A slice that can be done in this time is mostly left alone.
const SHORT: Nanos = 1_500_000;
/// A quiet machine interrupts now and then too. This much undisturbed time is assumed beside what is seen.
const ASSUMED: f64 = 10e6;

#[derive(Clone, Copy, Default)]
pub(super) struct Interruptions {
    of_all: Sums,
    /// Without the slices that have waited for other ranks, and so vary on a quiet machine too.
    of_own_work: Sums,
}

/// Of self times, over the short slices.
#[derive(Clone, Copy, Default)]
struct Sums {
    lost: f64,
    all: f64,
}

/// The slices that have one place in their steps.
struct Repeats {
    count: Nanos,
    sum: Nanos,
    least: Nanos,
    most: Nanos,
    has_waited: bool,
}

impl Interruptions {
    pub(super) fn add_rank(&mut self, rank: &Rank, outline: &Outline, timeline: &Timeline) {
        let marks = &rank.marks[outline.steady.clone()];
        let Some(track) = marks.first().map(|mark| &timeline[mark.place.track]) else { return };
        if track.kind != Kind::Host {
            return;
        }
        let self_times = track.self_times();
        let self_waits = outline.self_waits(marks[0].place.track, timeline);
        let mut repeats = FxHashMap::<(Name, u32), Repeats>::default();
        let mut seen = FxHashMap::<Name, u32>::default();
        for mark in marks.iter().filter(|mark| mark.place.track == marks[0].place.track) {
            seen.clear();
            for index in track.starting_in(mark.when) {
                let name = timeline.name_id(&track.slices[index]);
                let place = seen.entry(name).or_default();
                *place += 1;
                let time = self_times[index];
                let none = Repeats { count: 0, sum: 0, least: time, most: time, has_waited: false };
                let known = repeats.entry((name, *place)).or_insert(none);
                known.count += 1;
                known.sum = known.sum.saturating_add(time);
                known.least = known.least.min(time);
                known.most = known.most.max(time);
                known.has_waited |= self_waits.get(index).is_some_and(|wait| *wait > 0);
            }
        }
        for Repeats { count, sum, least, most, has_waited } in repeats.into_values() {
            if least < SHORT && count > 1 {
                let lost = if most - least > LEAST_INTERRUPTION { sum - count * least } else { 0 };
                let sums = Sums { lost: lost as f64, all: sum as f64 };
                self.of_all.add(sums);
                if !has_waited {
                    self.of_own_work.add(sums);
                }
            }
        }
    }

    pub(super) fn add(&mut self, other: Self) {
        self.of_all.add(other.of_all);
        self.of_own_work.add(other.of_own_work);
    }

    /// By what factor they have lengthened the run, or only its ranks' own work.
    pub(super) fn factor(self, of_own_work: bool) -> f64 {
        let Sums { lost, all } = if of_own_work { self.of_own_work } else { self.of_all };
        (all + ASSUMED) / (all - lost + ASSUMED)
    }
}

impl Sums {
    fn add(&mut self, other: Self) {
        self.lost += other.lost;
        self.all += other.all;
    }
}
