//! One run of a program: a trace, or a folder of its ranks' traces.

use super::flaws::{self, Flaw, FlawKind};
use super::interruptions::Interruptions;
use super::names::{self, Key, Named};
use super::pace::{Pace, RankPace};
use crate::analyses::time::{Outline, Time};
use crate::analyses::{Analysis, Cycles, FileAnalyses, Functions, PythonSamples};
use crate::examined::{Examined, Member, Setting};
use crate::inputs::{self, Contents};
use crate::intake::{Input, Reading};
use crate::sorting::Arrange;
use crate::taking::read_timeline;
use crate::timeline::Asked;
use crate::units::{Nanos, counted};
use anyhow::{Result, ensure};
use debugcaps_trace::schema::event;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

pub(super) struct Run {
    pub(super) path: PathBuf,
    pub(super) names: BTreeMap<Key, Named>,
    pub(super) pace: Pace,
    /// That of its longest file.
    pub(super) length: Nanos,
    pub(super) interruptions: Interruptions,
    pub(super) flaws: Vec<Flaw>,
    /// The numbers of its ranks, and how many its job had.
    ranks: BTreeSet<u64>,
    world_size: Option<u64>,
    /// A slice that never ended, in a trace that does not say how its program did.
    open_slice: Option<String>,
}

/// What is kept of one file.
struct Read {
    names: BTreeMap<Key, Named>,
    ranks: Vec<(Member, RankPace)>,
    unix_start: Nanos,
    length: Nanos,
    interruptions: Interruptions,
    flaws: Vec<Flaw>,
    world_size: Option<u64>,
    open_slice: Option<String>,
}

impl Read {
    fn new(input: &Input, files: usize, reading: Reading) -> Result<(Self, Contents)> {
        let rare_keys = Time::KEYS.iter().map(|&key| key.into()).collect();
        let asked = Asked { rare_keys, ..Asked::default() };
        let mut samples = PythonSamples::default();
        let (timeline, points) =
            read_timeline(input, reading, asked, &mut FileAnalyses::gathering(&mut samples))?;
        let kernels_stopped = points.is_some_and(|all| all.has_instant(event::KERNELS_STOPPED));
        let contents = Contents::of(&timeline.catalog);
        let file = Examined::new(timeline, 0, Setting { files, is_drawn: false }, &[])?;
        let timeline = &file.timeline;
        let outlines = Outline::of_ranks(&file);
        let names = names::of_file(&file, &outlines);

        let mut interruptions = Interruptions::default();
        let mut ranks = Vec::new();
        let outlined = file.ranks.iter().zip(&outlines);
        let outlined: Vec<_> =
            outlined.filter_map(|(rank, outline)| Some((rank, outline.as_ref()?))).collect();
        let windows: Vec<_> =
            outlined.iter().map(|(rank, outline)| (&rank.member, outline.hull)).collect();
        let functions = Functions::of_ranks(samples, &file, &windows);
        for ((rank, outline), functions) in outlined.into_iter().zip(functions) {
            interruptions.add_rank(rank, outline, timeline);
            ranks.push((rank.member.clone(), RankPace::new(outline, functions)));
        }
        let catalog = &timeline.catalog;
        let (start, end) = catalog.span();
        let open = timeline.tracks.iter().find_map(|track| track.unfinished.last());
        let open = open.filter(|_| catalog.runs.is_empty());
        let read = Self {
            names,
            ranks,
            unix_start: catalog.anchor().unwrap_or(0).saturating_add(start),
            length: end.saturating_sub(start),
            interruptions,
            flaws: flaws::of_file(&file, kernels_stopped),
            world_size: catalog.world_size(),
            open_slice: open.map(|(slice, _)| timeline.name(slice).into()),
        };
        Ok((read, contents))
    }
}

impl Run {
    pub(super) fn read(path: &Path, reading: Reading) -> Result<Self> {
        let ((mut files, unread), job) =
            inputs::read_job(&[path.into()], reading.observer, |inputs| {
                let files = Mutex::new(BTreeMap::new());
                let outcomes = inputs::in_parallel(inputs, reading, |place, input, reading| {
                    let (read, contents) = Read::new(input, inputs.len(), reading)?;
                    files.lock().unwrap_or_else(PoisonError::into_inner).insert(place, read);
                    Ok(contents)
                });
                let files = files.into_inner().unwrap_or_else(PoisonError::into_inner);
                let unread = unread_traces(inputs, |place| files.contains_key(&place));
                Ok(((Vec::from_iter(files.into_values()), unread), outcomes))
            })?;
        let cycles = Cycles::of(&job);
        files.arrange_by_key(|file| file.unix_start);

        let mut names = BTreeMap::<Key, Vec<Named>>::new();
        let mut members = BTreeMap::<Member, RankPace>::new();
        let mut interruptions = Interruptions::default();
        let mut flaws = unread;
        for file in &mut files {
            for (key, named) in std::mem::take(&mut file.names) {
                names.entry(key).or_default().push(named);
            }
            for (member, pace) in file.ranks.drain(..) {
                members.entry(cycles.resolve(&member)).or_default().add(pace);
            }
            interruptions.add(file.interruptions);
            flaws.append(&mut file.flaws);
        }
        // One that died before its first slice is still to be told of.
        ensure!(
            !names.is_empty() || !flaws.is_empty(),
            "{} has no slices to compare",
            path.display()
        );
        Ok(Self {
            path: path.into(),
            names: names.into_iter().map(|(key, parts)| (key, Named::sum(&parts))).collect(),
            ranks: members.keys().filter_map(|member| member.rank).collect(),
            pace: Pace::new(members),
            length: files.iter().map(|file| file.length).max().unwrap_or(0),
            interruptions,
            flaws,
            world_size: files.iter().filter_map(|file| file.world_size).max(),
            open_slice: files.into_iter().find_map(|file| file.open_slice),
        })
    }

    /// Whether all have steps, or none has. Only then are the figures of their paces of one thing.
    pub(super) fn are_alike(sides: [&[Self]; 2]) -> bool {
        let has_steps = |run: &Self| !run.pace.steps.is_empty();
        sides.into_iter().flatten().all(|run| has_steps(run) == has_steps(&sides[0][0]))
    }

    /// A flaw that shows only beside the runs of the other side.
    pub(super) fn flaw_beside(&self, others: &[Self]) -> Option<Flaw> {
        let flaw = |kind, text| Flaw { kind, file: self.path.display().to_string(), text };
        // People often profile rank 0 alone, but then they do so on both sides.
        let of_its_job = others[0].ranks.range(..self.world_size.unwrap_or(0));
        let missing: Vec<_> = of_its_job.filter(|rank| !self.ranks.contains(rank)).collect();
        if let Some(first) = missing.first().filter(|_| self.path.is_dir()) {
            let text =
                format!("lacks {}, from rank {first} on", counted(missing.len() as u64, "rank"));
            return Some(flaw(FlawKind::LostEvents, text));
        }
        // A window's edge leaves slices open too, but then it does so on both sides.
        let open = self.open_slice.as_ref()?;
        let others_ended = others.iter().all(|other| other.open_slice.is_none());
        others_ended.then(|| flaw(FlawKind::Unfinished, format!("ends inside {open}")))
    }
}

/// A folder may hold logs and notes too. A file that failed is a trace if it is named like one that was read.
fn unread_traces(inputs: &[Input], was_read: impl Fn(usize) -> bool) -> Vec<Flaw> {
    let (read, unread): (Vec<_>, Vec<_>) =
        inputs.iter().enumerate().partition(|(place, _)| was_read(*place));
    let without_digits = |input: &Input| {
        let name = input.path.file_name().unwrap_or_default().to_string_lossy();
        name.replace(|letter: char| letter.is_ascii_digit(), "")
    };
    let known: BTreeSet<_> = read.iter().map(|(_, input)| without_digits(input)).collect();
    let traces = unread.into_iter().filter(|(_, input)| known.contains(&without_digits(input)));
    let flaw = |(_, input): (usize, &Input)| Flaw {
        kind: FlawKind::LostEvents,
        file: input.path.display().to_string(),
        text: "cannot be read".into(),
    };
    traces.map(flaw).collect()
}
