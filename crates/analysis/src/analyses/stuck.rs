//! Which rank hung? Groups the ranks by what they were inside at the end, with the odd one first.
//!
//! There are two kinds of evidence, and a rank may have either or both: the ranges that it had left
//! open, and samples of its Python stacks.

use super::fate::ways_of_ending;
use super::python::{Spot, Whereabouts};
use super::{Cycles, Finding};
use crate::content::{Block, Cell, Table, Tone, shortened};
use crate::conventions::collectives::{SEQUENCE_KEY, is_collective, kernel_communicates};
use crate::conventions::counters::without_counters;
use crate::conventions::steps::step_name;
use crate::examined::{Examined, Member, Rank, named};
use crate::intervals::Interval;
use crate::json::integer;
use crate::overview::Moment;
use crate::sorting::Arrange;
use crate::timeline::{Slice, Timeline, Track};
use crate::units::{Nanos, counted, grouped};
use debugcaps_trace::model::{Id, Kind};
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};

/// A rank that has been in a range for less than this may only be passing through.
const LINGERS: Nanos = 1_000_000_000;
/// So may one that has not been there this many times as long as ever before.
const UNUSUAL: Nanos = 2;
/// A rank whose Python keeps moving inside one range for this long may be in an endless loop.
const MOVES_FOR_LONG: Nanos = 10 * LINGERS;
const FRAMES_KEPT: usize = 24;
/// How many groups beyond the first have their Python stacks in the details.
const STACKS_FOLDED: usize = 8;
/// No job has more, and a damaged file may claim any number.
const MAX_RANKS: u64 = 1 << 20;

#[derive(Default)]
pub(super) struct Stuck {
    sightings: Vec<Sighting>,
    world_size: u64,
}

/// A rank at the end of one file.
#[derive(Default)]
struct Sighting {
    member: Member,
    /// In Unix time, where that is known.
    time: Nanos,
    situation: Situation,
    /// How long it had been in its innermost range.
    open_ns: Nanos,
    /// Its file, and the time of that file's end.
    input: usize,
    end: Nanos,
    /// Whether it has been somewhere for too long to be passing through.
    lingers: bool,
    python: Option<Whereabouts>,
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
    /// Where its Python was.
    python: Option<Spot>,
    /// Whether its program was over by the time that others stood still.
    #[serde(skip)]
    has_left: bool,
}

#[derive(Serialize)]
struct Group {
    #[serde(rename = "ranks", serialize_with = "numbers_or_names")]
    members: Vec<Member>,
    #[serde(flatten)]
    situation: Situation,
    /// The longest that one of them was in its innermost range.
    open_ns: Nanos,
    /// Where the thread or process is that the first of them waits for.
    #[serde(skip)]
    helper: Option<String>,
    /// Whether each of them has been there for too long to be passing through.
    #[serde(skip)]
    lingers: bool,
}

fn numbers_or_names<S: serde::Serializer>(members: &[Member], out: S) -> Result<S::Ok, S::Error> {
    let value = |member: &Member| member.rank.map_or(json!(member.to_string()), |rank| json!(rank));
    out.collect_seq(members.iter().map(value))
}

impl Stuck {
    pub(super) fn of(file: &Examined, python: Vec<Whereabouts>) -> Self {
        let catalog = &file.timeline.catalog;
        let endings = ways_of_ending(&file.timeline).into_iter().collect();
        let ranks = file.ranks.iter().filter(|rank| !rank.is_launcher);
        let mut sightings: Vec<_> = ranks.map(|rank| Sighting::new(rank, file, &endings)).collect();
        if !python.is_empty() {
            let mut python: BTreeMap<_, _> =
                python.into_iter().map(|process| (process.member.clone(), process)).collect();
            for sighting in &mut sightings {
                python.remove(&sighting.member).into_iter().for_each(|found| sighting.add(found));
            }
            // Ranges of processes with no numbers are all one rank's, and samples tell those apart.
            sightings.retain(|one| one.python.is_some() || one.member.rank.is_some());
            sightings.extend(python.into_values().map(Sighting::of_python));
        }
        for sighting in &mut sightings {
            sighting.time = catalog.anchor().unwrap_or(0).saturating_add(catalog.span().1);
            sighting.input = file.input;
            sighting.end = file.timeline.since_start(catalog.span().1);
        }
        Self { sightings, world_size: catalog.world_size().unwrap_or(0) }
    }

    pub(super) fn combine(&mut self, other: Self) {
        self.sightings.extend(other.sightings);
        self.world_size = self.world_size.max(other.world_size);
    }

    /// The finding, and the first of the ranks that it points at.
    pub(super) fn conclude(mut self, cycles: &Cycles) -> Option<(Finding, Member)> {
        // The latest file of a rank says where it is.
        self.sightings.arrange_by_key(|sighting| sighting.time);
        let by_member = |sighting: Sighting| (cycles.resolve(&sighting.member), sighting);
        let mut ranks: BTreeMap<_, _> = self.sightings.into_iter().map(by_member).collect();
        let has_failed = ranks.values().any(Sighting::has_failed);
        let is_passing = is_passing(&ranks, has_failed);
        weigh_samples(&mut ranks, is_passing);
        let is_outside =
            |one: &Sighting| one.situation.stacks.is_empty() && one.situation.python.is_none();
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
        let odd = &groups[0];
        let Sighting { input, end, open_ns, .. } = ranks[&odd.members[0]];
        let open = Interval::new(end.saturating_sub(open_ns).max(0), end);
        blocks.insert(0, Block::Moment(Moment::new(input, open, &odd.members)));
        let stacks_of = |group: &Group| {
            let python = ranks[&group.members[0]].python.as_ref();
            python.filter(|python| python.is_placed).map(Whereabouts::blocks).unwrap_or_default()
        };
        let (shown, folded) = groups.split_at(usize::from(!is_passing));
        blocks.extend(shown.iter().flat_map(stacks_of));
        let folded: Vec<_> = folded.iter().take(STACKS_FOLDED).flat_map(stacks_of).collect();
        blocks.extend((!folded.is_empty()).then_some(Block::More(folded)));
        let (tone, headline) = if is_passing {
            let count = ranks.len();
            (Tone::Info, format!("None of the {count} ranks has been in one place unusually long"))
        } else {
            (if has_failed { Tone::Error } else { Tone::Warning }, headline(&groups, &missing))
        };
        let missing: Vec<_> = missing.iter().map(|member| member.rank).collect();
        let data = json!({ "groups": groups, "missing": missing });
        let finding = Finding { kind: "stuck_ranks", tone, headline, blocks, data };
        Some((finding, groups[0].members[0].clone()))
    }
}

/// Whether nothing says that the places of the ranks are more than where they happened to be.
fn is_passing(ranks: &BTreeMap<Member, Sighting>, has_failed: bool) -> bool {
    let ways: BTreeSet<_> = ranks.values().map(|one| &one.situation.ended).collect();
    // Samples would have shown a hang before the end. Ranges alone may not.
    let ended_on_the_move = ways.len() == 1 && ranks.values().all(|one| one.python.is_some());
    !ranks.values().any(|one| one.lingers) && (!has_failed || ended_on_the_move)
}

/// Makes each rank's place in Python a part of its situation, where that says something.
fn weigh_samples(ranks: &mut BTreeMap<Member, Sighting>, is_passing: bool) {
    // After a crash, the last sample of each is a matter of chance.
    if !is_passing && !ranks.values().any(|one| one.lingers) {
        return;
    }
    let stuck = ranks.values().filter_map(|one| one.python.as_ref().filter(|it| it.is_stuck));
    let standstill = stuck.map(|python| python.when).max_by_key(|when| when.length());
    for Sighting { situation, python, open_ns, .. } in ranks.values_mut() {
        let Some(python) = python else { continue };
        situation.python = python.is_placed.then(|| python.spot.clone());
        situation.has_left = python.has_ended
            && standstill.is_some_and(|when| python.when.end < when.start.midpoint(when.end));
        if python.is_stuck || (python.is_placed && situation.stacks.is_empty()) {
            *open_ns = python.when.length();
        }
    }
}

impl Sighting {
    fn new(rank: &Rank, file: &Examined, endings: &FxHashMap<&Id, Option<String>>) -> Self {
        let timeline = &file.timeline;
        let mut situation = Situation::default();
        let mut open_ns = 0;
        let mut lingers = false;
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
                lingers |= is_unusually_long(innermost, track, timeline);
            }
        }
        if let Some(collective) = first_collective {
            situation.collective = Some(without_counters(timeline.name(collective)).into());
            let has_all = timeline.catalog.dropped() == 0 && !file.is_trimmed();
            situation.collective_number = integer(timeline.arguments(collective), SEQUENCE_KEY)
                .or_else(|| has_all.then(|| count_up_to(collective, rank, timeline)));
        }
        Self { member: rank.member.clone(), situation, open_ns, lingers, ..Self::default() }
    }

    /// A process that recorded nothing itself. Nobody has seen how it ended.
    fn of_python(python: Whereabouts) -> Self {
        let mut sighting = Self { member: python.member.clone(), ..Self::default() };
        sighting.situation.ended = python.has_ended.then(|| "ended".into());
        sighting.add(python);
        sighting
    }

    fn add(&mut self, python: Whereabouts) {
        // The first step is long and has none before it, but samples can tell whether it moves.
        let is_in_a_collective = self.situation.collective.is_some();
        self.lingers = python.is_stuck
            || (self.lingers && (is_in_a_collective || self.open_ns >= MOVES_FOR_LONG));
        self.python = Some(python);
    }

    fn has_failed(&self) -> bool {
        self.situation.ended.as_ref().is_some_and(|ending| ending != "finished")
    }
}

fn is_unusually_long(open: &Slice, track: &Track, timeline: &Timeline) -> bool {
    let name = timeline.name_id(open);
    let earlier = track.work().filter(|one| timeline.name_id(one) == name && !one.is_unfinished());
    let longest = || earlier.map(Slice::duration).max().unwrap_or(0);
    open.duration() >= LINGERS && open.duration() / UNUSUAL > longest()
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
    for (member, Sighting { situation, open_ns, python, lingers, .. }) in ranks {
        let new = || Group {
            members: Vec::new(),
            situation: situation.clone(),
            open_ns: 0,
            helper: python.as_ref().and_then(|python| python.helpers("is")),
            lingers: true,
        };
        let group = groups.entry(situation).or_insert_with(new);
        group.members.push(member.clone());
        group.open_ns = group.open_ns.max(*open_ns);
        group.lingers &= lingers;
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.arrange_by_key(|group| {
        (group.situation.is_waiting(), group.members.len(), group.members[0].clone())
    });
    groups
}

impl Situation {
    fn is_waiting(&self) -> bool {
        self.collective.is_some() || self.python.as_ref().is_some_and(|it| it.waits_in.is_some())
    }
}

impl Group {
    fn row(&self) -> Vec<Cell> {
        let mut stacks =
            Vec::from_iter(self.situation.stacks.iter().map(|stack| stack.join(" > ")));
        // A collective on the host is an async range, which is in no thread's stack.
        let is_in_a_stack =
            |name: &String| self.situation.stacks.iter().flatten().any(|open| open == name);
        stacks.extend(self.situation.collective.clone().filter(|name| !is_in_a_stack(name)));
        let number = self.situation.collective_number.map(|number| format!(" (number {number})"));
        let ranges = stacks.join("; ") + &number.unwrap_or_default();
        let mut inside = Vec::from_iter((!ranges.is_empty()).then_some(ranges));
        inside.extend(self.situation.python.as_ref().map(Spot::words));
        vec![
            Cell::Count(self.members.len() as u64),
            Cell::Time(self.open_ns),
            Cell::Text(named(&self.members)),
            Cell::text(self.state()),
            Cell::Text(inside.join("; ").trim_start().into()),
        ]
    }

    /// That a process exists does not say that it makes progress.
    fn state(&self) -> &str {
        match (&self.situation.ended, self.situation.is_waiting(), self.lingers) {
            (Some(ending), ..) => ending,
            (None, true, true) => "blocked",
            (None, true, false) => "waiting",
            (None, false, true) => "stuck",
            (None, false, false) => "alive",
        }
    }

    /// The innermost range, of a thread that sets it apart from `others` if there is one.
    fn place(&self, others: &Self) -> String {
        let stacks = &self.situation.stacks;
        let stack = stacks.difference(&others.situation.stacks).next().or(stacks.first());
        let innermost = stack.and_then(|stack| stack.last());
        let helper = self.helper.as_ref().map(|helper| format!(" ({helper})")).unwrap_or_default();
        match (innermost, &self.situation.python) {
            (None, None) => "outside any range".into(),
            (Some(range), None) => format!("inside {}", shortened(range)),
            (Some(range), Some(python)) if step_name(range).is_none() => {
                format!("inside {}, at {}{helper}", shortened(range), python.frame())
            }
            (_, Some(python)) => format!("in {}{helper}", python.words()),
        }
    }

    fn doing(&self, others: &Self) -> String {
        let is_one = self.members.len() == 1;
        let waits = if is_one { "waits" } else { "wait" };
        let python = self.situation.python.as_ref();
        let at = python.map(|python| format!(", at {}", python.frame())).unwrap_or_default();
        if self.situation.has_left {
            return match python.is_none() && self.situation.stacks.is_empty() {
                true => "had ended".into(),
                false => format!("had ended, last seen {}", self.place(others)),
            };
        }
        let Some(name) = &self.situation.collective else {
            return match python.and_then(|python| python.waits_in.as_ref()) {
                Some(call) => format!("{waits} in {}{at}", shortened(call)),
                None => format!("{} {}", if is_one { "is" } else { "are" }, self.place(others)),
            };
        };
        let other_number = others.situation.collective_number;
        let tells_apart = |own: &i64| {
            others.situation.collective.as_ref() == Some(name) && other_number != Some(*own)
        };
        match self.situation.collective_number.filter(tells_apart) {
            Some(own) => {
                format!("{waits} in {} number {}{at}", shortened(name), grouped(own as u64))
            }
            None => format!("{waits} in the collective {}{at}", shortened(name)),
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
    // Samples show where it stood before the end, which is then only what became of the hang.
    let is_sampled = odd.situation.python.is_some() || odd.situation.has_left;
    let own = match odd.situation.ended.as_ref().filter(|_| !is_sampled) {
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
    // Of two ranks, samples can tell which holds the other up.
    let is_awaited = is_sampled && !odd.situation.is_waiting() && most.situation.is_waiting();
    let label = if odd.members.len() < most.members.len() || (odd.members.len() == 1 && is_awaited)
    {
        "The odd one out"
    } else {
        "The ranks are in different places"
    };
    format!("{label}: {own}, while {rest} {}", most.doing(odd))
}
