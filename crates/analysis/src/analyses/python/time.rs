//! Where a Python program's time went, by the user's own functions.
//!
//! A sample of a main thread counts for the user's innermost function, and for what that has called.
//! So a library's time is charged to the line that asked for it.

use super::job::{self, Departure, Helper, Worker};
use super::samples::{Sample, Samples};
use super::stack::{Call, Frame};
use crate::analyses::analysis::{Analysis, Cycles, Summary};
use crate::content::{Block, Cell, Finding, Table, Tone, shortened};
use crate::examined::{Examined, Member, named};
use crate::intervals::{Interval, total};
use crate::sorting::Arrange;
use crate::units::{Nanos, counted, duration, percent, share};
use debugcaps_trace::model::Event;
use debugcaps_trace::schema::category;
use serde_json::{Value, json};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// With fewer samples, a share may be off by a third of the whole.
const LEAST_SAMPLES: u64 = 10;
/// A line with this share of its function's time stands for it.
const MOST: f64 = 0.75;
/// A rank stands out by this much more of its time in one place than the middle one of the others.
const STANDS_OUT: f64 = 0.25;
/// How many places scripts get.
const PLACES_KEPT: usize = 100;

#[derive(Default)]
pub(in crate::analyses) struct PythonTime(Samples);

#[derive(Default)]
pub(in crate::analyses) struct Profiles {
    /// Of the main threads, after their imports.
    main: BTreeMap<Member, Profile>,
    /// Of their other threads and of their descendants, while those ran the user's code.
    threads: Profile,
    children: Profile,
    has_slices: bool,
}

#[derive(Default)]
struct Profile {
    places: BTreeMap<Place, Spent>,
    samples: u64,
    importing: Nanos,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    /// Its line is 0.
    function: Frame,
    call: Call,
}

#[derive(Clone, Default)]
struct Spent {
    by_line: BTreeMap<u32, Nanos>,
    running: Nanos,
    /// The part after the end of every helper that it may have waited for, and that end in words.
    deserted: Nanos,
    last_departure: Option<String>,
}

impl Analysis for PythonTime {
    type Summary = Profiles;
    const CATEGORIES: &[&str] = &[category::PYTHON];

    fn event(&mut self, event: &Event) {
        self.0.event(event);
    }

    fn summarise(self, file: &Examined) -> Profiles {
        let has_slices = file.timeline.tracks.iter().any(|track| !track.slices.is_empty());
        let mut profiles = Profiles { has_slices, ..Profiles::default() };
        // A sample has no name, step or track that a selection could go by.
        let window = match &file.part {
            Some(part) if part.window == Interval::ALWAYS => return profiles,
            Some(part) => part.window,
            None => Interval::ALWAYS,
        };
        let is_selected = |sample: &&Sample| (window.start..=window.end).contains(&sample.at);
        let processes = self.0.finish();
        let start = file.timeline.catalog.span().0;
        for worker in job::workers(&processes, file) {
            let main = profiles.main.entry(worker.member.clone()).or_default();
            let mut departures = BTreeMap::new();
            for sample in worker.process.main.samples.iter().filter(is_selected) {
                let Some(spent) = main.add(sample) else { continue };
                let departure = departures
                    .entry(sample.stack.call())
                    .or_insert_with_key(|call| last_departure(&worker, call));
                if let Some(departure) = departure.as_ref().filter(|gone| gone.at < sample.at) {
                    let alone = sample.time.min(sample.at.saturating_sub(departure.at));
                    spent.deserted = spent.deserted.saturating_add(alone);
                    spent.last_departure.get_or_insert_with(|| departure.words(start));
                }
            }
            for &Helper { pid, thread, .. } in &worker.helpers {
                let profile = if pid == worker.key.1 {
                    &mut profiles.threads
                } else {
                    &mut profiles.children
                };
                let samples = thread.samples.iter().filter(is_selected);
                for sample in samples.filter(|one| one.stack.own().is_some()) {
                    profile.add(sample);
                }
            }
        }
        profiles
    }
}

/// Of the helpers that ran the user's code and that `call` may wait for, if all of them ended.
fn last_departure(worker: &Worker, call: &Call) -> Option<Departure> {
    let working = worker.awaited(call).filter(|helper| helper.last_place().is_some());
    let departures: Option<Vec<_>> = working.map(Helper::departure).collect();
    departures?.into_iter().max()
}

impl Summary for Profiles {
    fn combine(&mut self, other: Self) {
        for (member, profile) in other.main {
            self.main.entry(member).or_default().combine(&profile);
        }
        self.threads.combine(&other.threads);
        self.children.combine(&other.children);
        self.has_slices |= other.has_slices;
    }

    fn conclude(self, _: &Cycles) -> Vec<Finding> {
        let mut all = Profile::default();
        self.main.values().for_each(|profile| all.combine(profile));
        // Ranks move together, so their samples are not independent.
        let Some(samples) = self.main.values().map(|profile| profile.samples).max() else {
            return Vec::new();
        };
        let is_enough = samples >= LEAST_SAMPLES;
        if !is_enough && self.has_slices {
            return Vec::new();
        }
        let importing = self.main.values().map(|profile| profile.importing).max().unwrap_or(0);
        let imports = (importing > 0).then(|| format!("about {} of imports", duration(importing)));
        let mut blocks = Vec::new();
        let headline = if is_enough {
            // Two standard errors, of a share of one half.
            let error = percent(1.0 / (samples as f64).sqrt());
            blocks.push(Block::Text(format!(
                "These are estimates from {}, and a share may be off by {error} of the whole.{}",
                counted(samples, "sample"),
                imports.map(|imports| format!(" They leave out {imports}.")).unwrap_or_default(),
            )));
            let profiles = [
                (&all, "main thread"),
                (&self.threads, "other threads"),
                (&self.children, "child processes"),
            ];
            let used = profiles.into_iter().filter(|(profile, _)| !profile.places.is_empty());
            blocks.extend(used.map(|(profile, whose)| Block::Table(profile.table(whose))));
            self.headline(&all)
        } else {
            let apart = imports.map(|imports| format!(", apart from {imports}"));
            format!(
                "Python ran too briefly to say where its time went: {}{}",
                counted(samples, "sample"),
                apart.unwrap_or_default()
            )
        };
        let data = json!({
            "samples": samples,
            "importing_ns": importing,
            "places": all.to_json(),
            "threads": self.threads.to_json(),
            "children": self.children.to_json(),
        });
        vec![Finding { kind: "python_time", tone: Tone::Info, headline, blocks, data }]
    }
}

impl Profiles {
    fn headline(&self, all: &Profile) -> String {
        if let Some((member, place, own, usual)) = self.odd_rank() {
            let spent = &self.main[member].places[place];
            return format!(
                "By its samples, {} spends about {} of its time in {}, and the others about {}{}",
                named(std::slice::from_ref(member)),
                percent(own),
                place.words(spent),
                percent(usual),
                self.meanwhile(place, spent),
            );
        }
        let Some((place, spent)) = all.sorted().into_iter().next() else { return String::new() };
        format!(
            "By its samples, Python spends about {} of its time in {}{}",
            percent(share(spent.time(), all.time())),
            place.words(spent),
            self.meanwhile(place, spent),
        )
    }

    /// The rank that the others wait for, its place, and its and their shares of time there.
    fn odd_rank(&self) -> Option<(&Member, &Place, f64, f64)> {
        let is_a_rank = |(member, profile): &(&Member, &Profile)| {
            member.rank.is_some() && profile.samples >= LEAST_SAMPLES
        };
        let ranks: Vec<_> = self.main.iter().filter(is_a_rank).collect();
        let mut shares = BTreeMap::<&Place, Vec<(f64, &Member)>>::new();
        for &(member, profile) in &ranks {
            let whole = profile.time();
            for (place, spent) in &profile.places {
                shares.entry(place).or_default().push((share(spent.time(), whole), member));
            }
        }
        let fewest = ranks.iter().map(|(_, profile)| profile.samples).min()?;
        // Twice the error of one share: some of many places will differ by chance.
        let least = STANDS_OUT.max(2.0 / (fewest as f64).sqrt());
        shares.retain(|place, _| ranks.len() > 1 && !place.call.may_wait_for_ranks());
        let candidates = shares.into_iter().map(|(place, mut shares)| {
            shares.arrange_by(|a, b| b.0.total_cmp(&a.0));
            let (own, member) = shares[0];
            // A rank that was never there has no entry.
            let usual = shares.get(ranks.len() / 2).map_or(0.0, |(share, _)| *share);
            (member, place, own, usual)
        });
        let excess = |&(_, _, own, usual): &(_, _, f64, f64)| own - usual;
        candidates.filter(|one| excess(one) >= least).max_by(|a, b| excess(a).total_cmp(&excess(b)))
    }

    /// Where the work is done, if the main thread only waits for it.
    fn meanwhile(&self, place: &Place, spent: &Spent) -> String {
        if !place.call.may_wait_for_a_helper() || spent.running >= spent.time() / 2 {
            return String::new();
        }
        if let Some(departure) = &spent.last_departure
            && spent.deserted > spent.time() / 2
        {
            return format!(". For most of that time it had no workers: the last {departure}");
        }
        // A loader's workers are processes.
        let threads = self.threads.places.iter().filter(|_| place.call != Call::Loader);
        // One that runs counts double, since a thread that only keeps watch is always there too.
        let weight = |(_, spent): &(_, &Spent)| spent.time().saturating_add(spent.running);
        let busiest = threads.chain(&self.children.places).max_by_key(weight);
        let words = busiest.map(|(place, spent)| place.words(spent));
        words
            .map(|words| format!(". Meanwhile its workers are most often in {words}"))
            .unwrap_or_default()
    }
}

impl Profile {
    /// Returns what the sample was charged to.
    fn add(&mut self, sample: &Sample) -> Option<&mut Spent> {
        let frame = sample.stack.place()?;
        let call = sample.stack.call();
        if call == Call::Import {
            self.importing = self.importing.saturating_add(sample.time);
            return None;
        }
        // A stack that is all a library's is placed at its innermost frame.
        let call = if frame.is_own { call } else { Call::Nothing };
        let place = Place { function: Frame { line: 0, ..frame.clone() }, call };
        self.samples += sample.count;
        let spent = self.places.entry(place).or_default();
        spent.add(frame.line, sample.time, sample.running);
        Some(spent)
    }

    fn combine(&mut self, other: &Self) {
        for (place, spent) in &other.places {
            let ours = self.places.entry(place.clone()).or_default();
            spent.by_line.iter().for_each(|(line, time)| ours.add(*line, *time, 0));
            ours.running = ours.running.saturating_add(spent.running);
            ours.deserted = ours.deserted.saturating_add(spent.deserted);
            // Any rank's will do, but files come in no order.
            ours.last_departure = ours.last_departure.take().max(spent.last_departure.clone());
        }
        self.samples += other.samples;
        self.importing = self.importing.saturating_add(other.importing);
    }

    fn time(&self) -> Nanos {
        total(self.places.values().map(Spent::time))
    }

    /// The longest first.
    fn sorted(&self) -> Vec<(&Place, &Spent)> {
        let mut places: Vec<_> = self.places.iter().collect();
        places.arrange_by_key(|(_, spent)| Reverse(spent.time()));
        places
    }

    fn table(&self, whose: &str) -> Table {
        let whole = self.time();
        let row = |(place, spent): (&Place, &Spent)| {
            vec![
                Cell::Share(share(spent.time(), whole)),
                Cell::Time(spent.time()),
                Cell::Share(share(spent.running, spent.time())),
                Cell::Text(place.words(spent)),
            ]
        };
        Table::new(&["%", "about", "on a CPU", whose], self.sorted().into_iter().map(row))
    }

    fn to_json(&self) -> Vec<Value> {
        let whole = self.time();
        let entry = |(place, spent): (&Place, &Spent)| {
            json!({
                "function": place.function.function,
                "file": place.function.file,
                "line": spent.longest_line().0,
                "calls": place.call.name(),
                "share": share(spent.time(), whole),
                "estimated_ns": spent.time(),
                "running_ns": spent.running,
            })
        };
        self.sorted().into_iter().take(PLACES_KEPT).map(entry).collect()
    }
}

impl Place {
    /// As in `main (train.py:54), inside DataLoader`.
    fn words(&self, spent: &Spent) -> String {
        let (line, time) = spent.longest_line();
        let function = shortened(&self.function.function).into();
        let mut words = Frame { function, line, ..self.function.clone() }.to_string();
        if share(time, spent.time()) < MOST {
            words.insert_str(
                words.len() - usize::from(!self.function.file.is_empty()),
                " and other lines",
            );
        }
        words.extend(self.call.name().map(|call| format!(", inside {}", shortened(call))));
        words
    }
}

impl Spent {
    fn add(&mut self, line: u32, time: Nanos, running: Nanos) {
        let on_the_line = self.by_line.entry(line).or_default();
        *on_the_line = on_the_line.saturating_add(time);
        self.running = self.running.saturating_add(running);
    }

    fn time(&self) -> Nanos {
        total(self.by_line.values().copied())
    }

    fn longest_line(&self) -> (u32, Nanos) {
        let lines = self.by_line.iter().map(|(line, time)| (*line, *time));
        lines.max_by_key(|(_, time)| *time).unwrap_or_default()
    }
}
