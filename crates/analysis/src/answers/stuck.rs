//! Which rank hung? Groups the ranks by what they were inside at the end, with the odd one first.

use super::question::{Answer, Question};
use super::subject::{Member, Subject, named};
use crate::content::{Block, Cell, Table, Tone, shortened};
use crate::findings::{Finding, ways_of_ending};
use crate::producers::collectives::{is_collective, is_communication};
use crate::producers::without_counters;
use crate::units::{Nanos, counted};
use debugcaps_trace::model::Kind;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};

/// A rank that has been in a range for less than this may only be passing through.
const LINGERS: Nanos = 1_000_000_000;
const FRAMES_KEPT: usize = 24;
/// No job has more, and a damaged file may claim any number.
const MAX_RANKS: u64 = 1 << 20;

#[derive(Default)]
pub(super) struct Stuck {
    ranks: BTreeMap<Member, (Situation, Nanos)>,
    world_size: u64,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Situation {
    /// What each thread was inside, the outermost first.
    stacks: BTreeSet<Vec<String>>,
    /// How it ended, if it did.
    ended: Option<String>,
}

#[derive(Serialize)]
struct Group {
    #[serde(rename = "ranks", serialize_with = "numbers_or_files")]
    members: Vec<Member>,
    #[serde(flatten)]
    situation: Situation,
    /// The longest that one of them was in its innermost range.
    open_ns: Nanos,
}

fn numbers_or_files<S: serde::Serializer>(members: &[Member], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(members.iter().map(|it| it.rank.map_or(json!(it.file), |rank| json!(rank))))
}

impl Question for Stuck {
    fn look(&mut self, subject: &Subject) {
        let timeline = subject.lineage.timeline;
        self.world_size = self.world_size.max(timeline.catalog.world_size().unwrap_or(0));
        let endings: FxHashMap<_, _> = ways_of_ending(timeline).into_iter().collect();
        for (track, member) in subject.members() {
            let (track, (situation, open_ns)) =
                (subject.lineage.track(track), self.ranks.entry(member).or_default());
            let ended = endings.get(&track.pid).cloned().flatten();
            if let Some((innermost, _)) =
                track.unfinished.last().filter(|_| track.kind != Kind::Async)
            {
                let inner = &track.unfinished[track.unfinished.len().saturating_sub(FRAMES_KEPT)..];
                let names = inner
                    .iter()
                    .map(|(slice, _)| without_counters(timeline.name(slice.name)).into());
                situation.stacks.insert(names.collect());
                (situation.ended, *open_ns) = (ended, innermost.duration().max(*open_ns));
            } else if situation.stacks.is_empty() {
                situation.ended = ended;
            }
        }
    }

    fn answer(self: Box<Self>) -> Vec<Answer> {
        if self.ranks.len() < 2 || self.ranks.values().all(|(it, _)| it.stacks.is_empty()) {
            return Vec::new();
        }
        let (missing, groups) = (self.missing(), self.groups());
        let row = |it: &Group| {
            let stacks: Vec<_> =
                it.situation.stacks.iter().map(|stack| stack.join(" > ")).collect();
            let words = [
                named(&it.members),
                it.situation.ended.clone().unwrap_or("running".into()),
                stacks.join("; "),
            ];
            [Cell::Count(it.members.len() as u64), Cell::Time(it.open_ns)]
                .into_iter()
                .chain(words.map(Cell::Text))
                .collect()
        };
        let mut blocks = vec![Block::Table(Table::new(
            &["count", "for", "who", "state", "inside"],
            groups.iter().map(row),
        ))];
        let is_passing =
            groups.iter().all(|it| it.open_ns < LINGERS && it.situation.ended.is_none());
        let has_failed =
            groups.iter().any(|it| it.situation.ended.as_ref().is_some_and(|it| it != "finished"));
        let (tone, headline) = match is_passing {
            true => (
                Tone::Info,
                format!(
                    "None of the {} ranks has been in one range for a second",
                    self.ranks.len()
                ),
            ),
            false if has_failed => (Tone::Error, headline(&groups, &missing)),
            false => (Tone::Warning, headline(&groups, &missing)),
        };
        if !missing.is_empty() {
            blocks.insert(0, Block::Text(format!("There is no file of {}.", named(&missing))));
        }
        let missing: Vec<_> = missing.iter().map(|it| it.rank).collect();
        let data = json!({ "groups": groups, "missing": missing });
        vec![Answer {
            topic: "Where the ranks are",
            finding: Finding { kind: "stuck_ranks", tone, headline, blocks, data },
        }]
    }
}

impl Stuck {
    fn missing(&self) -> Vec<Member> {
        let Some(highest) = self.ranks.keys().filter_map(|it| it.rank).max() else {
            return Vec::new();
        };
        let all = (0..self.world_size.max(highest).min(MAX_RANKS))
            .map(|rank| Member { rank: Some(rank), file: None });
        all.filter(|member| !self.ranks.contains_key(member)).collect()
    }

    /// Those that wait for others come last, and else the smallest first.
    fn groups(&self) -> Vec<Group> {
        let mut groups = BTreeMap::new();
        for (member, (situation, open_ns)) in &self.ranks {
            let new = || Group { members: Vec::new(), situation: situation.clone(), open_ns: 0 };
            let group = groups.entry(situation).or_insert_with(new);
            group.members.push(member.clone());
            group.open_ns = group.open_ns.max(*open_ns);
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        groups.sort_by_cached_key(|it| {
            (it.collective().is_some(), it.members.len(), it.members[0].clone())
        });
        groups
    }
}

impl Group {
    fn collective(&self) -> Option<&String> {
        self.situation.stacks.iter().flatten().find(|it| is_collective(it) || is_communication(it))
    }

    /// The innermost range, of a thread that sets it apart from `others` if there is one.
    fn place(&self, others: &Self) -> String {
        let stacks = &self.situation.stacks;
        let stack = stacks.difference(&others.situation.stacks).next().or(stacks.first());
        stack
            .and_then(|it| it.last())
            .map_or("outside any range".into(), |it| format!("inside {}", shortened(it)))
    }

    fn doing(&self, others: &Self) -> String {
        let is_one = self.members.len() == 1;
        match self.collective() {
            Some(name) => format!(
                "{} in the collective {}",
                if is_one { "waits" } else { "wait" },
                shortened(name)
            ),
            None => format!("{} {}", if is_one { "is" } else { "are" }, self.place(others)),
        }
    }
}

fn headline(groups: &[Group], missing: &[Member]) -> String {
    let (odd, count) = (&groups[0], groups.iter().map(|it| it.members.len()).sum::<usize>());
    let Some(most) = groups[1..].iter().max_by_key(|it| it.members.len()) else {
        return match missing {
            [] => format!("All {count} ranks {}", odd.doing(odd)),
            _ => format!(
                "There is no file of {}, and the other {count} ranks {}",
                named(missing),
                odd.doing(odd)
            ),
        };
    };
    let who = named(&odd.members);
    let own = match &odd.situation.ended {
        Some(ended) if odd.situation.ended != most.situation.ended => {
            format!("{who} {ended} {}", odd.place(most))
        }
        _ => format!("{who} {}", odd.doing(most)),
    };
    let rest = match (groups.len(), &most.members[..]) {
        (_, [only]) => only.to_string(),
        (2, all) => format!("the other {} ranks", all.len()),
        (_, all) => counted(all.len() as u64, "rank"),
    };
    let label = if odd.members.len() < most.members.len() {
        "The odd one out"
    } else {
        "The ranks are in different places"
    };
    format!("{label}: {own}, while {rest} {}", most.doing(odd))
}
