//! Which rank holds the others back?
//!
//! The rank that comes last to a collective may only be the messenger: it may have waited for another
//! in an earlier one. So a rank's waits are taken out of its time, which leaves its own work, and that
//! is compared between moments that all ranks share. A wait is thus followed back, however many ranks
//! it passed through, to the work that caused it. A pipeline's bubble, a receive that is posted early
//! and a late profiler all add to waits and not to work, and so blame nobody.

mod blame;
mod chores;
mod meetings;
pub(super) mod pace;
mod pairing;
mod rounds;

use super::account::Account;
use super::loss::{Cause, Loss, LossKind};
use crate::content::Finding;
use crate::content::{Block, Cell, Table, Tone, shortened};
use crate::examined::{Member, named};
use crate::intervals::{median, total};
use crate::overview::Moment;
use crate::sorting::Arrange;
use crate::units::{Nanos, counted, duration, grouped, percent, share};
use blame::Blame;
use chores::Chore;
use meetings::Arrivals;
use pace::{Doing, Pace};
use rounds::{Round, Stalls};
use serde::Serialize;
use serde_json::json;
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// An imbalance of this share of the time is more than the noise of a healthy job.
pub(super) const UNEVEN: f64 = 0.1;

/// What the ranks' waits for each other come to.
#[derive(Default)]
pub(super) struct RankWaits {
    pub(super) finding: Option<Finding>,
    pub(super) causes: Vec<Cause>,
    /// The time that their gains are of. It lacks what some rank has no whole record of.
    pub(super) time: Nanos,
    /// A chore that all hosts have, and how long a rank waited for its peers' because of it.
    pub(super) for_a_chore: Option<(String, Nanos)>,
    /// The stragglers' chore, and how much of its mean loss is in their cause already.
    pub(super) of_stragglers: Option<(String, Nanos)>,
    /// How long a rank waited, on average, for one whose recording had not begun.
    pub(super) for_a_late_start: Nanos,
}

#[derive(Serialize)]
struct Listed<'a> {
    #[serde(flatten)]
    member: &'a Member,
    #[serde(flatten)]
    arrivals: Arrivals,
    excess_ns: Nanos,
    is_straggler: bool,
}

struct Job<'a> {
    members: Vec<&'a Member>,
    world_size: u64,
    /// Of each rank's first file.
    paces: Vec<&'a Pace>,
    rounds: Vec<Round>,
    paired: u64,
    blame: Blame,
    for_a_chore: Option<(String, Nanos)>,
    of_stragglers: Option<(String, Nanos)>,
}

pub(super) fn judge(ranks: &[&[Account]]) -> RankWaits {
    let paces_of =
        |accounts: &'_ &'_ [Account]| accounts.iter().filter(|one| one.pace.is_some()).count();
    let communicates = |accounts: &&[Account]| {
        accounts.iter().filter_map(|one| one.pace.as_ref()).any(Pace::communicates)
    };
    // Beside ranks that communicate, a process that does not is no part of the job.
    let is_coupled = ranks.iter().filter(|accounts| communicates(accounts)).count() > 1;
    let ranks: Vec<_> = ranks
        .iter()
        .filter(|one| paces_of(one) > 0 && (!is_coupled || communicates(one)))
        .collect();
    if ranks.len() < 2 {
        return RankWaits::default();
    }
    let paces_in = |cycle: usize| {
        let nth = ranks
            .iter()
            .map(|accounts| accounts.iter().filter_map(|one| one.pace.as_ref()).nth(cycle));
        nth.collect::<Option<Vec<_>>>()
    };
    let mut arrivals = vec![Arrivals::default(); ranks.len()];
    let mut rounds = Vec::new();
    let mut paired = 0;
    let first_paces = paces_in(0).unwrap_or_default();
    // With no device, all that a rank does is on its host, and nothing is a stall.
    let has_chores = first_paces.iter().any(|pace| !pace.chores.is_empty());
    let mut excused = Vec::new();
    for paces in (0..).map_while(paces_in).filter(|_| is_coupled) {
        let groups = meetings::of_groups(&paces);
        paired += groups
            .iter()
            .map(|group| meetings::add_arrivals(group, &paces, &mut arrivals))
            .sum::<u64>();
        rounds.extend(rounds::find(&paces, &groups, Stalls::Own));
        if has_chores {
            excused.extend(rounds::find(&paces, &groups, Stalls::Excused));
        }
    }
    let mut job = Job {
        members: ranks.iter().map(|accounts| &accounts[0].member).collect(),
        world_size: ranks[0][0].world_size,
        paces: first_paces,
        blame: Blame::new(&rounds, ranks.len()),
        for_a_chore: None,
        of_stragglers: None,
        rounds,
        paired,
    };
    if has_chores {
        job.weigh_chores(excused);
    }
    let for_a_late_start =
        total(arrivals.iter().map(|one| one.for_a_late_start)) / ranks.len() as Nanos;
    RankWaits {
        causes: job.causes(),
        finding: Some(job.finding(arrivals, for_a_late_start)),
        time: job.blame.time,
        for_a_chore: job.for_a_chore,
        of_stragglers: job.of_stragglers,
        for_a_late_start,
    }
}

impl Job<'_> {
    /// If a chore of the hosts is behind the waits, finds whether it is everyone's or the stragglers'.
    /// The `excused` rounds are those in which a stall counts against no rank.
    fn weigh_chores(&mut self, excused: Vec<Round>) {
        let rank_count = self.members.len();
        let of_stragglers = match self.blame.what_took_longer(&self.paces) {
            Some((Doing::OnTheHost(name), more)) => Some((&**name, more)),
            _ => None,
        };
        let name = of_stragglers.map(|(name, _)| name).or_else(|| chores::costliest(&self.paces));
        let Some(chore) = name.and_then(|name| Chore::new(name, &self.paces)) else { return };
        let waiting_in = |rounds: &[Round]| total(rounds.iter().map(Round::loss));
        let from_stalls = waiting_in(&self.rounds) - waiting_in(&excused);
        if chore.is_everyones(from_stalls, self.blame.time) {
            self.for_a_chore = Some((chore.name.into(), from_stalls));
            self.blame = Blame::new(&excused, rank_count);
            self.rounds = excused;
        } else if let Some((name, more)) = of_stragglers {
            self.blame.allow_for_hiding(&chore);
            let mean = more / rank_count as Nanos * self.blame.stragglers.len() as Nanos;
            self.of_stragglers = Some((name.into(), mean));
        }
    }

    fn stragglers(&self) -> Vec<Member> {
        self.blame.stragglers.iter().map(|rank| self.members[*rank].clone()).collect()
    }

    fn causes(&self) -> Vec<Cause> {
        let Blame { gain, imbalance, worst, .. } = self.blame;
        let costly_rounds =
            |least: Nanos| self.rounds.iter().filter(|round| round.loss() >= least).count() as u64;
        let worst_loss = self.rounds.iter().map(Round::loss).max().unwrap_or(0);
        let loss = |gain| Loss {
            count: costly_rounds(worst_loss / 10),
            seen: Some(self.moment()),
            ..Loss::once(gain, worst)
        };
        let stragglers = self.stragglers();
        let slowest =
            |round: &Round| (0..round.excess.len()).max_by_key(|rank| round.excess[*rank]);
        let ever_slowest: BTreeSet<_> = self.rounds.iter().filter_map(slowest).collect();
        let causes = [
            Cause {
                kind: LossKind::Rank,
                name: named(&stragglers),
                members: stragglers,
                loss: loss(gain),
            },
            Cause {
                kind: LossKind::Imbalance,
                name: "uneven load".into(),
                members: ever_slowest.into_iter().map(|rank| self.members[rank].clone()).collect(),
                loss: loss(imbalance),
            },
        ];
        causes.into_iter().filter(|cause| cause.loss.gain > 0).collect()
    }

    fn finding(&self, arrivals: Vec<Arrivals>, for_a_late_start: Nanos) -> Finding {
        let listed = |(rank, arrivals)| Listed {
            member: self.members[rank],
            arrivals,
            excess_ns: self.blame.excess[rank],
            is_straggler: self.blame.stragglers.binary_search(&rank).is_ok(),
        };
        let mut ranks: Vec<_> = arrivals.into_iter().enumerate().map(listed).collect();
        ranks.arrange_by_key(|rank| {
            (!rank.is_straggler, Reverse(rank.excess_ns), Reverse(rank.arrivals.late_ns))
        });
        // A pipeline may have no collective at all.
        let shown = if self.paired > 0 { 4 } else { 1 };
        let row = |rank: &Listed| {
            let Arrivals { paired, last, late_ns, .. } = rank.arrivals;
            let figures = [
                Cell::Time(rank.excess_ns),
                Cell::Count(paired),
                Cell::Count(last),
                Cell::Time(late_ns),
            ];
            figures.into_iter().take(shown).chain([Cell::text(rank.member)]).collect()
        };
        let (tone, mut headline) =
            if self.rounds.is_empty() { self.with_no_rounds() } else { self.verdict() };
        if share(for_a_late_start, self.blame.time) >= UNEVEN {
            headline += &format!(
                ". A wait of {} for a profiler that started late is left out",
                duration(for_a_late_start)
            );
        }
        let mut blocks = Vec::new();
        let figures = ["own work over the mean", "collectives", "came last", "late in all"];
        let columns = [&figures[..shown], &["rank"]].concat();
        if !self.rounds.is_empty() || self.paired > 0 {
            blocks.push(Block::Table(Table::new(&columns, ranks.iter().map(row))));
        }
        if tone == Tone::Info {
            blocks = vec![Block::More(blocks)];
        } else if !self.rounds.is_empty() {
            blocks.insert(0, Block::Moment(self.moment()));
        }
        Finding {
            kind: "ranks",
            tone,
            headline,
            blocks,
            data: json!({ "paired": self.paired, "ranks": ranks }),
        }
    }

    fn verdict(&self) -> (Tone, String) {
        let Blame { gain, imbalance, time, .. } = self.blame;
        let count = self.members.len();
        let cost = |lost| {
            format!("{} of {} ({})", duration(lost), duration(time), percent(share(lost, time)))
        };
        if gain > 0 {
            let stragglers = self.stragglers();
            let mut headline = format!("The others wait for {}", named(&stragglers));
            if let Some((what, more)) = self.blame.what_took_longer(&self.paces) {
                let what = what.words();
                headline += &format!(", where {what} took {} longer than on them", duration(more));
            }
            return (Tone::Warning, format!("{headline}. Even work would gain {}", cost(gain)));
        }
        if share(imbalance, time) >= UNEVEN {
            let headline = format!(
                "The {count} ranks wait for each other, and no one rank is to blame. An even load would gain {}",
                cost(imbalance)
            );
            return (Tone::Warning, headline);
        }
        if let Some((chore, waited)) = &self.for_a_chore
            && share(*waited, time) >= UNEVEN
        {
            let chore = shortened(chore);
            let headline = format!(
                "The {count} ranks wait for each other because of {chore}, which is no one rank's fault"
            );
            return (Tone::Info, headline);
        }
        let headline = match self.world_size {
            all if all > count as u64 => {
                format!(
                    "These {count} ranks are balanced, but they may wait for others of the job's {}",
                    grouped(all)
                )
            }
            _ => format!("The {count} ranks are balanced: none holds the others back"),
        };
        (Tone::Info, headline)
    }

    /// With no time that the ranks are known to have spent together.
    fn with_no_rounds(&self) -> (Tone, String) {
        let count = self.members.len();
        let typical = self.paces.iter().zip(&self.members).filter_map(|(pace, member)| {
            Some((
                median(pace.steps.iter().map(|(_, step)| step.when.length()))?,
                *member,
                pace.steps.len(),
            ))
        });
        let typical: Vec<_> = typical.collect();
        // A quarter is what tells steps apart anywhere, and it takes three to know the typical one.
        if let Some(&(most, member, 3..)) = typical.iter().max()
            && let Some(usual) = median(typical.iter().map(|(time, ..)| *time))
            && most - usual > (usual / 4).max(blame::LEAST)
        {
            let (most, usual) = (duration(most), duration(usual));
            return (
                Tone::Warning,
                format!("The steps of {member} take {most}, and those of the others {usual}"),
            );
        }
        let problem = match self.paired {
            0 => format!("No collective pairs up across the {count} ranks"),
            paired => format!("The {count} ranks share only {}", counted(paired, "collective")),
        };
        let advice =
            "Record the same steps on each, with NCCL's kernels or a range around each collective";
        (Tone::Info, format!("{problem}, so none can be called late. {advice}"))
    }

    /// The round in which the ranks waited the longest for each other.
    fn moment(&self) -> Moment {
        Moment::new(self.blame.worst_file, self.blame.worst, &self.stragglers())
    }
}
