//! Which rank hung? Groups the ranks by what they were inside at the end, with the odd one first.

use super::fate::ways_of_ending;
use super::{Cycles, Finding};
use crate::content::{Block, Cell, Table, Tone, shortened};
use crate::conventions::collectives::{SEQUENCE_KEY, is_collective, kernel_communicates};
use crate::conventions::counters::without_counters;
use crate::examined::{Examined, Member, Rank, named};
use crate::intervals::Interval;
use crate::json::integer;
use crate::overview::Moment;
use crate::timeline::{Slice, Timeline};
use crate::units::{Nanos, counted, grouped};
use debugcaps_trace::model::{Id, Kind};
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
    sightings: Vec<Sighting>,
    world_size: u64,
}

/// A rank at the end of one file.
struct Sighting {
    member: Member,
    /// In Unix time, where that is known.
    time: Nanos,
    situation: Situation,
    /// How long it had been in its innermost range.
    open_ns: Nanos,
    /// That time.
    moment: Moment,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Situation {
    /// What each thread was inside, the outermost first.
    stacks: BTreeSet<Vec<String>>,
    /// How it ended, if it did.
    ended: Option<String>,
    /// The first collective that it had not finished.
    collective: Option<String>,
    /// Its number, counted from 1 among those of its name unless the producer gives one.
    collective_number: Option<i64>,
}

#[derive(Serialize)]
struct Group {
    #[serde(rename = "ranks", serialize_with = "numbers_or_names")]
    members: Vec<Member>,
    #[serde(flatten)]
    situation: Situation,
    /// The longest that one of them was in its innermost range.
    open_ns: Nanos,
}

fn numbers_or_names<S: serde::Serializer>(members: &[Member], out: S) -> Result<S::Ok, S::Error> {
    let value = |member: &Member| member.rank.map_or(json!(member.to_string()), |rank| json!(rank));
    out.collect_seq(members.iter().map(value))
}

impl Stuck {
    pub(super) fn of(file: &Examined) -> Self {
        let endings = ways_of_ending(&file.timeline).into_iter().collect();
        let ranks = file.ranks.iter().filter(|rank| !rank.is_launcher);
        Self {
            sightings: ranks.map(|rank| Sighting::new(rank, file, &endings)).collect(),
            world_size: file.timeline.catalog.world_size().unwrap_or(0),
        }
    }

    pub(super) fn combine(&mut self, other: Self) {
        self.sightings.extend(other.sightings);
        self.world_size = self.world_size.max(other.world_size);
    }

    /// The finding, and the first of the ranks that it points at.
    pub(super) fn conclude(mut self, cycles: &Cycles) -> Option<(Finding, Member)> {
        // The latest file of a rank says where it is.
        self.sightings.sort_by_key(|sighting| sighting.time);
        let by_member = |sighting: Sighting| (cycles.resolve(&sighting.member), sighting);
        let ranks: BTreeMap<_, _> = self.sightings.into_iter().map(by_member).collect();
        let is_outside = |one: &Sighting| one.situation.stacks.is_empty();
        if ranks.len() < 2 || ranks.values().all(is_outside) {
            return None;
        }
        let missing = missing(&ranks, self.world_size);
        let groups = groups(&ranks);
        let columns = ["count", "for", "who", "state", "inside"];
        let mut blocks = vec![Block::Table(Table::new(&columns, groups.iter().map(Group::row)))];
        if !missing.is_empty() {
            blocks.insert(0, Block::Text(format!("There is no file of {}.", named(&missing))));
        }
        let odd_ones = &groups[0].members;
        let moment = Moment { members: odd_ones.clone(), ..ranks[&odd_ones[0]].moment.clone() };
        blocks.insert(0, Block::Moment(moment));
        let endings = || groups.iter().filter_map(|group| group.situation.ended.as_deref());
        let has_failed = endings().any(|ending| ending != "finished");
        let is_passing = !has_failed && groups.iter().all(|group| group.open_ns < LINGERS);
        let (tone, headline) = if is_passing {
            let count = ranks.len();
            (Tone::Info, format!("None of the {count} ranks has been in one range for a second"))
        } else {
            (if has_failed { Tone::Error } else { Tone::Warning }, headline(&groups, &missing))
        };
        let missing: Vec<_> = missing.iter().map(|member| member.rank).collect();
        let data = json!({ "groups": groups, "missing": missing });
        let finding = Finding { kind: "stuck_ranks", tone, headline, blocks, data };
        Some((finding, groups[0].members[0].clone()))
    }
}

impl Sighting {
    fn new(rank: &Rank, file: &Examined, endings: &FxHashMap<&Id, Option<String>>) -> Self {
        let timeline = &file.timeline;
        let mut situation = Situation::default();
        let mut open_ns = 0;
        let mut first_collective = None::<&Slice>;
        for track in rank.tracks.iter().map(|index| &timeline[*index]) {
            let open = &track.unfinished[track.unfinished.len().saturating_sub(FRAMES_KEPT)..];
            let open = open.iter().map(|(slice, _)| slice);
            let collectives = open.clone().filter(|slice| communicates(timeline.name(slice)));
            first_collective = collectives.chain(first_collective).min_by_key(|slice| slice.start);
            let innermost = open.clone().next_back().filter(|_| track.kind != Kind::Async);
            if innermost.is_some() || situation.stacks.is_empty() {
                situation.ended = endings.get(&track.pid).cloned().flatten();
            }
            if let Some(innermost) = innermost {
                let names = open.map(|slice| without_counters(timeline.name(slice)).into());
                situation.stacks.insert(names.collect());
                open_ns = innermost.duration().max(open_ns);
            }
        }
        if let Some(collective) = first_collective {
            situation.collective = Some(without_counters(timeline.name(collective)).into());
            let has_all = timeline.catalog.dropped() == 0 && !file.is_trimmed();
            situation.collective_number = integer(timeline.arguments(collective), SEQUENCE_KEY)
                .or_else(|| has_all.then(|| count_up_to(collective, rank, timeline)));
        }
        let time = timeline.catalog.anchor().unwrap_or(0).saturating_add(timeline.catalog.span().1);
        let end = timeline.since_start(timeline.catalog.span().1);
        let moment = Moment::new(file.input, Interval::new(end - open_ns, end), &[]);
        Self { member: rank.member.clone(), time, situation, open_ns, moment }
    }
}

fn communicates(name: &str) -> bool {
    is_collective(name) || kernel_communicates(name) == Some(true)
}

fn count_up_to(last: &Slice, rank: &Rank, timeline: &Timeline) -> i64 {
    let name = timeline.name_id(last);
    let slices = rank.tracks.iter().flat_map(|index| timeline[*index].work());
    slices.filter(|slice| slice.start <= last.start && timeline.name_id(slice) == name).count()
        as i64
}

fn missing(ranks: &BTreeMap<Member, Sighting>, world_size: u64) -> Vec<Member> {
    let Some(highest) = ranks.keys().filter_map(|member| member.rank).max() else {
        return Vec::new();
    };
    let numbers = 0..world_size.max(highest).min(MAX_RANKS);
    let all = numbers.map(|rank| Member { rank: Some(rank), ..Member::default() });
    all.filter(|member| !ranks.contains_key(member)).collect()
}

/// Those that wait for others come last, and else the smallest first.
fn groups(ranks: &BTreeMap<Member, Sighting>) -> Vec<Group> {
    let mut groups = BTreeMap::new();
    for (member, Sighting { situation, open_ns, .. }) in ranks {
        let new = || Group { members: Vec::new(), situation: situation.clone(), open_ns: 0 };
        let group = groups.entry(situation).or_insert_with(new);
        group.members.push(member.clone());
        group.open_ns = group.open_ns.max(*open_ns);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_cached_key(|group| {
        (group.situation.collective.is_some(), group.members.len(), group.members[0].clone())
    });
    groups
}

impl Group {
    fn row(&self) -> Vec<Cell> {
        let stacks = self.situation.stacks.iter().map(|stack| stack.join(" > "));
        let number = self.situation.collective_number.map(|number| format!(" (number {number})"));
        vec![
            Cell::Count(self.members.len() as u64),
            Cell::Time(self.open_ns),
            Cell::Text(named(&self.members)),
            Cell::text(self.situation.ended.as_deref().unwrap_or("running")),
            Cell::Text(Vec::from_iter(stacks).join("; ") + &number.unwrap_or_default()),
        ]
    }

    /// The innermost range, of a thread that sets it apart from `others` if there is one.
    fn place(&self, others: &Self) -> String {
        let stacks = &self.situation.stacks;
        let stack = stacks.difference(&others.situation.stacks).next().or(stacks.first());
        let innermost = stack.and_then(|stack| stack.last());
        innermost.map_or("outside any range".into(), |name| format!("inside {}", shortened(name)))
    }

    fn doing(&self, others: &Self) -> String {
        let is_one = self.members.len() == 1;
        let Some(name) = &self.situation.collective else {
            return format!("{} {}", if is_one { "is" } else { "are" }, self.place(others));
        };
        let waits = if is_one { "waits" } else { "wait" };
        let other_number = others.situation.collective_number;
        let tells_apart = |own: &i64| {
            others.situation.collective.as_ref() == Some(name) && other_number != Some(*own)
        };
        match self.situation.collective_number.filter(tells_apart) {
            Some(own) => format!("{waits} in {} number {}", shortened(name), grouped(own as u64)),
            None => format!("{waits} in the collective {}", shortened(name)),
        }
    }
}

fn headline(groups: &[Group], missing: &[Member]) -> String {
    let odd = &groups[0];
    let Some(most) = groups[1..].iter().max_by_key(|group| group.members.len()) else {
        let all = format!("{} ranks {}", odd.members.len(), odd.doing(odd));
        return match missing {
            [] => format!("All {all}"),
            _ => format!("There is no file of {}, and the other {all}", named(missing)),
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
