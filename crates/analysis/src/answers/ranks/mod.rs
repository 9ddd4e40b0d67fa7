//! Which rank holds the others back? The one that comes last to the collectives.

mod pairing;
mod record;

use super::question::{Answer, Question};
use super::subject::{Member, Subject};
use crate::content::{Block, Cell, Plot, Table, Tone};
use crate::findings::Finding;
use crate::intervals::median;
use crate::units::{Nanos, counted, duration, share};
use record::Record;
use serde::Serialize;
use serde_json::json;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// A rank that is last more often than by chance is named if it costs this share of the time.
const HABIT: f64 = 0.02;
/// Any rank is named if it costs this share, and three times as much as is usual.
const STALL: f64 = 0.1;
/// Less than this in all is never worth a word.
const LEAST_DELAY: Nanos = 100_000;
const DELAYS_KEPT: usize = 1000;
const DRAWN: [usize; 2] = [32, 120];

#[derive(Default)]
pub(super) struct Ranks(BTreeMap<Member, Record>);

#[derive(Default, Serialize)]
struct Rank {
    #[serde(flatten)]
    member: Member,
    /// How many of its collectives were found on another rank too.
    paired: u64,
    /// To how many of those it came last, and how long after the others in all.
    last: u64,
    late_ns: Nanos,
    /// Each of those delays, in order of time.
    delays_ns: Vec<Nanos>,
    is_straggler: bool,
    /// How often it would be last by chance.
    #[serde(skip)]
    expected: f64,
}

impl Question for Ranks {
    fn look(&mut self, subject: &Subject) {
        record::add(&mut self.0, subject);
    }

    fn answer(self: Box<Self>) -> Vec<Answer> {
        if self.0.len() < 2 {
            return Vec::new();
        }
        let (mut ranks, paired) = self.arrivals();
        let active = median(self.0.values().map(|it| it.active_ns)).unwrap_or(0);
        let (usual, count) = (median(ranks.iter().map(|it| it.late_ns)).unwrap_or(0), ranks.len());
        for rank in &mut ranks {
            let cost = if rank.late_ns < LEAST_DELAY { 0.0 } else { share(rank.late_ns, active) };
            let is_habit = cost >= HABIT && rank.chance() * count as f64 <= 0.1;
            rank.is_straggler = is_habit || (cost >= STALL && rank.late_ns / 3 >= usual);
        }
        ranks.sort_by_key(|rank| (!rank.is_straggler, Reverse(rank.late_ns)));
        let (tone, headline) = if paired == 0 { self.by_steps() } else { verdict(&ranks, paired) };
        let row = |rank: &Rank| {
            let mean = rank.late_ns / rank.last.max(1) as Nanos;
            let counts = [rank.paired, rank.last].map(Cell::Count).into_iter();
            counts
                .chain([rank.late_ns, mean].map(Cell::Time))
                .chain([Cell::text(&rank.member)])
                .collect()
        };
        let table = Table::new(
            &["collectives", "came last", "late in all", "late on average", "rank"],
            ranks.iter().map(row),
        );
        let mut blocks: Vec<_> = self.plot(&ranks).into_iter().collect();
        blocks.extend((paired > 0).then_some(Block::Table(table)));
        let most = self.0.values().map(|it| it.collectives.values().map(Vec::len).sum()).max();
        if let Some(most) = most.filter(|most: &usize| (1..*most as u64 * 3 / 4).contains(&paired))
        {
            blocks.push(Block::Text(format!(
                "Only {paired} of a rank's {most} collectives were found on another, so this rests on part of the run."
            )));
        }
        if tone == Tone::Info {
            blocks = vec![Block::More(blocks)];
        }
        let data = json!({ "paired": paired, "ranks": ranks });
        vec![Answer {
            topic: "Ranks",
            finding: Finding { kind: "ranks", tone, headline, blocks, data },
        }]
    }
}

impl Ranks {
    /// How late each rank came, and how many collectives were paired.
    fn arrivals(&self) -> (Vec<Rank>, u64) {
        let mut ranks: Vec<_> =
            self.0.keys().map(|it| Rank { member: it.clone(), ..Rank::default() }).collect();
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (rank, record) in self.0.values().enumerate() {
            for (group, list) in &record.collectives {
                groups.entry(group).or_default().push((rank, list));
            }
        }
        let mut paired = 0;
        for mut lists in groups.into_values() {
            lists.sort_by_key(|(_, list)| Reverse(list.len()));
            let (reference, ours) = lists[0];
            let mut starts: Vec<_> = ours.iter().map(|it| vec![(it.start, reference)]).collect();
            for &(rank, theirs) in &lists[1..] {
                for (place, start) in pairing::pair(ours, theirs) {
                    starts[place].push((start, rank));
                }
            }
            for starts in starts.into_iter().filter(|it| it.len() > 1) {
                paired += 1;
                arrive(starts, &mut ranks);
            }
        }
        (ranks, paired)
    }

    /// With no collectives to go by.
    fn by_steps(&self) -> (Tone, String) {
        let typical = self
            .0
            .iter()
            .filter_map(|(member, it)| Some((median(it.steps.values().copied())?, member)));
        let typical: Vec<_> = typical.collect();
        if let (Some(&(most, member)), Some(usual)) =
            (typical.iter().max(), median(typical.iter().map(|it| it.0)))
            && most - usual > (usual / 4).max(LEAST_DELAY)
            && self.0[member].steps.len() >= 3
        {
            let (most, usual) = (duration(most), duration(usual));
            return (
                Tone::Warning,
                format!("The steps of {member} take {most}, and those of the others {usual}"),
            );
        }
        let advice =
            "Record the same steps on each, with NCCL's kernels or a range around each collective";
        (
            Tone::Info,
            format!(
                "No collective pairs up across the {} ranks, so none can be called late. {advice}",
                self.0.len()
            ),
        )
    }

    fn plot(&self, ranks: &[Rank]) -> Option<Block> {
        let steps: BTreeSet<_> = self.0.values().flat_map(|it| it.steps.keys().copied()).collect();
        let steps = Vec::from_iter(steps);
        let ends = [steps.first()?, steps.last()?].map(|step| format!("step {step}"));
        let times = || self.0.values().flat_map(|it| it.steps.values().copied());
        let (least, most) = (times().min()?, times().max()?);
        // Ranks that differ little must not look as if they differed much.
        let range = (most - least).max(most / 4);
        let drawn: BTreeSet<_> = ranks.iter().take(DRAWN[0]).map(|rank| &rank.member).collect();
        let row = |member: &Member| {
            let longest =
                |steps: &[i64]| steps.iter().filter_map(|it| self.0[member].steps.get(it)).max();
            let cell =
                |steps| longest(steps).map_or(0.0, |time| 0.15 + 0.85 * share(time - least, range));
            (member.to_string(), steps.chunks(steps.len().div_ceil(DRAWN[1])).map(cell).collect())
        };
        let caption = format!(
            "Each step's time outside collectives, from {} (faint) to {}",
            duration(least),
            duration(most)
        );
        Some(Block::Plot(
            caption,
            Plot::Strips { rows: drawn.into_iter().map(row).collect(), ends },
        ))
    }
}

/// Charges one collective to its last rank, by how long after the middle of the others that came.
fn arrive(mut starts: Vec<(Nanos, usize)>, ranks: &mut [Rank]) {
    starts.sort_unstable();
    for (_, rank) in &starts {
        ranks[*rank].paired += 1;
        ranks[*rank].expected += 1.0 / starts.len() as f64;
    }
    let ((start, last), (usual, _)) = (starts[starts.len() - 1], starts[(starts.len() - 2) / 2]);
    let (rank, delay) = (&mut ranks[last], start.saturating_sub(usual));
    if delay > 0 {
        (rank.last, rank.late_ns) = (rank.last + 1, rank.late_ns.saturating_add(delay));
        rank.delays_ns.extend((rank.delays_ns.len() < DELAYS_KEPT).then_some(delay));
    }
}

impl Rank {
    /// At most how likely it is to be last so often if all ranks are alike, by Chernoff's bound.
    fn chance(&self) -> f64 {
        let count = self.paired as f64;
        let (seen, expected) = (self.last as f64 / count, self.expected / count);
        let part =
            |seen: f64, expected: f64| if seen > 0.0 { seen * (seen / expected).ln() } else { 0.0 };
        if seen > expected {
            (-count * (part(seen, expected) + part(1.0 - seen, 1.0 - expected))).exp()
        } else {
            1.0
        }
    }
}

fn verdict(ranks: &[Rank], paired: u64) -> (Tone, String) {
    let (first, count) = (&ranks[0], ranks.len());
    if !first.is_straggler {
        let collectives = counted(paired, "collective");
        return (
            Tone::Info,
            format!("The {count} ranks are balanced: none holds the others back in {collectives}"),
        );
    }
    let mut headline = format!(
        "The others wait for {}: it came last to {} of {}, by {} on average and {} in all",
        first.member,
        first.last,
        counted(first.paired, "collective"),
        duration(first.late_ns / first.last as Nanos),
        duration(first.late_ns),
    );
    let others: BTreeSet<_> =
        ranks[1..].iter().filter(|it| it.is_straggler).map(|it| it.member.clone()).collect();
    if !others.is_empty() {
        headline +=
            &format!(". They also wait for {}", super::subject::named(&Vec::from_iter(others)));
    }
    (Tone::Warning, headline)
}
