//! Divides a job's time into rounds, and finds how much more work of its own each rank had in each.
//!
//! A round is a stretch that all ranks begin and end together. The finest that the traces allow is
//! taken: from one collective of all the ranks to the next, or else a step, or else the whole time.

use super::super::steps::of_rank::Numbering;
use super::meetings::Meeting;
use super::pace::{Delayed, Pace, Stretch};
use crate::intervals::{Interval, median, total};
use crate::units::Nanos;
use std::collections::BTreeMap;

/// Whether the time for which a device waits for its host counts against its rank.
#[derive(Clone, Copy)]
pub(super) enum Stalls {
    Own,
    Excused,
}

pub(super) struct Round {
    /// On the clock of the rank that had the most work.
    pub(super) when: Interval,
    /// The place in the job of that rank's file.
    pub(super) file: usize,
    /// For each rank, its own time over the mean of all. Some are negative.
    pub(super) excess: Vec<Nanos>,
}

impl Round {
    /// Work holds others back only if they wait for it. So a rank's excess is that of its own time
    /// or that of the others' waiting, whichever is less. The two differ where ranks' stretches do.
    fn new(stretches: &[Stretch], stalls: Stalls) -> Self {
        let counted = |stretch: &Stretch| match stalls {
            Stalls::Own => *stretch,
            Stalls::Excused => stretch.with_stalls_excused(),
        };
        let stretches = Vec::from_iter(stretches.iter().map(counted));
        let mean = |figure: fn(&Stretch) -> Nanos| {
            total(stretches.iter().map(figure)) / stretches.len() as Nanos
        };
        let (mean_own, mean_waiting) = (mean(Stretch::own), mean(Stretch::waiting));
        let excess = stretches.iter().map(|stretch| {
            let more_work = stretch.own() - mean_own;
            let less_waiting = mean_waiting - stretch.waiting();
            more_work.clamp(less_waiting.min(0), less_waiting.max(0))
        });
        let busiest = stretches.iter().max_by_key(|stretch| stretch.own());
        Self {
            when: busiest.map(|stretch| stretch.when).unwrap_or_default(),
            file: busiest.map_or(0, |stretch| stretch.file as usize),
            excess: excess.collect(),
        }
    }

    /// How much shorter it would be with the work spread evenly.
    pub(super) fn loss(&self) -> Nanos {
        self.excess.iter().copied().fold(0, Nanos::max)
    }
}

pub(super) fn find(paces: &[&Pace], groups: &[Vec<Meeting>], stalls: Stalls) -> Vec<Round> {
    let steady = median(paces.iter().map(|pace| pace.steady.when.length())).unwrap_or(0);
    let cover_most =
        |rounds: &Vec<Round>| total(rounds.iter().map(|round| round.when.length())) >= steady / 2;
    let between_meetings =
        groups.iter().map(|group| between_meetings(paces, group, stalls)).filter(cover_most);
    if let Some(rounds) = between_meetings.max_by_key(Vec::len).filter(|rounds| !rounds.is_empty())
    {
        return rounds;
    }
    if paces.iter().all(|pace| !pace.steps.is_empty()) {
        return by_steps(paces, stalls);
    }
    let has_met = groups.iter().flatten().any(|meeting| meeting.0.len() > 1);
    let unix = |pace: &&Pace| {
        let Interval { start, end } = pace.steady.when;
        Interval::new(pace.anchor.saturating_add(start), pace.anchor.saturating_add(end))
    };
    let together = paces.iter().map(unix).reduce(Interval::within).unwrap_or_default();
    let are_of_one_time = has_met || together.length() >= steady / 2;
    let stretches = Vec::from_iter(paces.iter().map(|pace| pace.steady));
    Vec::from_iter(are_of_one_time.then(|| Round::new(&stretches, stalls)))
}

fn between_meetings(paces: &[&Pace], group: &[Meeting], stalls: Stalls) -> Vec<Round> {
    // The end of a meeting on each rank, with how long that had waited by then.
    let cut = |meeting: &Meeting| {
        let mut ends = vec![None; paces.len()];
        for one in &meeting.0 {
            ends[one.rank] = Some((one.record.end, one.record.delayed));
        }
        ends.into_iter().collect::<Option<Vec<_>>>()
    };
    let mut rounds = Vec::new();
    // What comes before the first meeting compares only if all ranks' recordings begin with the same step.
    let first_step = |pace: &Pace| Some(pace.steps.first()?.0);
    let begin_alike = paces
        .iter()
        .all(|pace| first_step(pace).is_some() && first_step(pace) == first_step(paces[0]));
    let starts = paces.iter().map(|pace| (pace.steady.when.start, pace.steady.delayed[0]));
    let mut last_cut = begin_alike.then(|| starts.collect::<Vec<_>>());
    for meeting in group {
        // A lost record would make a wait look like work, so a round needs all of both its meetings.
        let this_cut = (meeting.0.len() == paces.len()).then(|| cut(meeting)).flatten();
        if let (Some(from), Some(to)) = (&last_cut, &this_cut) {
            let stretch = |(from, to): (&(Nanos, Delayed), &(Nanos, Delayed))| Stretch {
                when: Interval::new(from.0, to.0),
                delayed: [from.1, to.1],
                records: 1,
                file: 0,
            };
            let of_rank =
                |(stretch, pace): (Stretch, &&Pace)| Stretch { file: pace.steady.file, ..stretch };
            let stretches: Vec<_> =
                from.iter().zip(to).map(stretch).zip(paces).map(of_rank).collect();
            let is_steady = |(stretch, pace): (&Stretch, &&Pace)| {
                let middle = stretch.when.start.midpoint(stretch.when.end);
                stretch.when.start <= stretch.when.end
                    && (pace.steady.when.start..=pace.steady.when.end).contains(&middle)
            };
            if stretches.iter().zip(paces).all(is_steady) {
                rounds.push(Round::new(&stretches, stalls));
            }
        }
        last_cut = this_cut;
    }
    rounds
}

fn by_steps(paces: &[&Pace], stalls: Stalls) -> Vec<Round> {
    let mut steps = BTreeMap::<_, Vec<Stretch>>::new();
    for pace in paces {
        let stretches = || pace.steps.iter().map(|(_, stretch)| *stretch);
        let usual_records = median(stretches().map(|stretch| stretch.records.into())).unwrap_or(0);
        let is_whole = |stretch: &Stretch| Nanos::from(stretch.records) >= usual_records;
        let usual_own =
            median(stretches().filter(is_whole).map(|stretch| stretch.own())).unwrap_or(0);
        let mut numbering = Numbering::default();
        for &(number, mut stretch) in &pace.steps {
            let id = numbering.next(number);
            // A lost record would make a wait look like work.
            if !is_whole(&stretch) {
                stretch.delayed[1].waited += (stretch.own() - usual_own).max(0);
            }
            if stretch.when.start >= pace.steady.when.start {
                steps.entry(id).or_default().push(stretch);
            }
        }
    }
    steps
        .values()
        .filter(|all| all.len() == paces.len())
        .map(|all| Round::new(all, stalls))
        .collect()
}
