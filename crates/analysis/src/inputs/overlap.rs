//! Finds the files that would count a rank twice, and those that are the same rank at another time.

use crate::catalog::{Catalog, Clock, Extent, Kept, Layout, ProducerId};
use crate::intake::Input;
use crate::intervals::Interval;
use crate::sorting::Arrange;
use crate::units::Nanos;
use debugcaps_trace::model::Kind;
use debugcaps_trace::schema::Ended;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

/// A merge adds a multiple of this to a pid that is taken.
const PID_STRIDE: u64 = 10_000_000;

/// What one file holds, in as few words as tell it from other files.
pub(crate) struct Contents {
    pieces: Vec<Piece>,
    anchor: Nanos,
    is_trimmed: bool,
}

/// One rank in one file.
struct Piece {
    number: Option<u64>,
    /// Its times are Unix times, where the file has an anchor.
    extent: Extent,
    /// These describe the process whose threads have the most slices.
    pid: Option<u64>,
    host: Option<String>,
    producer: ProducerId,
    has_crashed: bool,
}

impl Contents {
    pub(crate) fn of(catalog: &Catalog) -> Self {
        let layout = Layout::new(std::slice::from_ref(catalog), &Clock::unchanged());
        let anchor = catalog.anchor().unwrap_or(0);
        let mut extents = vec![Extent::default(); layout.rank_numbers.len()];
        let mut on_threads = vec![0; layout.processes.len()];
        for slot in &layout.slots {
            let track = &catalog[slot.track];
            extents[slot.rank.0 as usize].add(track.extent);
            on_threads[slot.process] +=
                track.extent.slices * u64::from(track.facts.kind == Kind::Host);
        }
        let mut main_processes = vec![None; extents.len()];
        for (place, process) in layout.processes.iter().enumerate() {
            let main = &mut main_processes[process.rank.0 as usize];
            if on_threads[place] > main.map_or(0, |other: usize| on_threads[other]) {
                *main = Some(place);
            }
        }
        let ranks = layout.rank_numbers.iter().zip(extents).zip(main_processes);
        let pieces =
            ranks.filter(|((_, extent), _)| !extent.is_empty()).map(|((number, extent), main)| {
                let main = main.map(|place| &layout.processes[place]);
                let run = main.and_then(|process| catalog.run_of(&process.id));
                let first = extent.first.saturating_add(anchor);
                Piece {
                    number: *number,
                    extent: Extent { first, last: extent.last.saturating_add(anchor), ..extent },
                    pid: main.and_then(|process| Some(process.id.number()? % PID_STRIDE)),
                    host: main.and_then(|process| catalog.host(&process.id)),
                    producer: main.map(|process| process.producer).unwrap_or_default(),
                    has_crashed: run.is_some_and(|run| run.ending.ended == Some(Ended::Crashed)),
                }
            });
        Self { pieces: pieces.collect(), anchor, is_trimmed: catalog.kept() != Kept::All }
    }

    fn start(&self) -> Option<Nanos> {
        self.pieces.iter().map(|piece| piece.extent.first).min()
    }
}

impl Piece {
    fn span(&self) -> Interval {
        Interval::new(self.extent.first, self.extent.last)
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.extent.first <= other.extent.last && other.extent.first <= self.extent.last
    }

    fn may_be_the_process_of(&self, other: &Self) -> bool {
        let hosts_differ = self.host.as_ref().zip(other.host.as_ref()).is_some_and(|(a, b)| a != b);
        self.pid == other.pid && self.producer == other.producer && !hosts_differ
    }
}

/// What becomes of a file.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Keep,
    /// The other file, by its place, holds all that it does.
    HeldBy(usize),
    /// The other file is of a later attempt of the same job.
    EarlierThan(usize),
    /// Another file holds its start, up to this time on its own clock.
    After(Nanos),
}

/// The pieces of each rank's number, with the places of their files.
type ByRank<'a> = FxHashMap<Option<u64>, Vec<(usize, &'a Piece)>>;

/// One verdict for each file. One that could not be read has no contents.
pub(super) fn judge(inputs: &[Input], files: &[Option<Contents>]) -> Vec<Verdict> {
    let mut order: Vec<_> = files
        .iter()
        .enumerate()
        .filter_map(|(place, file)| Some((place, file.as_ref()?)))
        .collect();
    // A rank's own file is preferred to a merge, and a whole one to a part.
    order.arrange_by_key(|(_, file)| (file.is_trimmed, file.pieces.len() > 1, file.start()));
    let mut verdicts = vec![Verdict::Keep; files.len()];
    let mut kept = ByRank::default();
    for &(place, file) in &order {
        let holder = |piece: &Piece| {
            let mut others = kept.get(&piece.number)?.iter();
            others.find(|(_, other)| holds(other, piece, file.is_trimmed)).copied()
        };
        let holders: Vec<_> = file.pieces.iter().filter_map(holder).collect();
        match holders[..] {
            [(other, _), ..] if holders.len() == file.pieces.len() => {
                let end = holders.iter().map(|(_, piece)| piece.extent.last).max().unwrap_or(0);
                let goes_on = !file.is_trimmed && file.pieces.iter().any(|p| p.extent.last > end);
                if !goes_on {
                    verdicts[place] = Verdict::HeldBy(other);
                    continue;
                }
                verdicts[place] = Verdict::After(end.saturating_sub(file.anchor));
            }
            // A merge of more ranks than have files of their own.
            _ => holders.iter().for_each(|(other, _)| verdicts[*other] = Verdict::HeldBy(place)),
        }
        for piece in &file.pieces {
            kept.entry(piece.number).or_default().push((place, piece));
        }
    }
    leave_out_earlier_attempts(inputs, &kept, &mut verdicts);
    verdicts
}

/// Whether `piece`, or the start of it, is among the events of `other`.
fn holds(other: &Piece, piece: &Piece, is_trimmed: bool) -> bool {
    // Two snapshots of one recorder.
    let is_same_recording = piece.producer == ProducerId::OURS
        && piece.host.is_some()
        && piece.may_be_the_process_of(other);
    let is_a_part = is_trimmed && (piece.pid.is_none() || piece.may_be_the_process_of(other));
    let is_a_copy =
        other.extent == piece.extent && (piece.number.is_some() || piece.pid == other.pid);
    is_a_copy || ((is_same_recording || is_a_part) && piece.overlaps(other))
}

/// A rank that another process has taken over was started again. What ran beside it goes too.
fn leave_out_earlier_attempts(inputs: &[Input], kept: &ByRank, verdicts: &mut [Verdict]) {
    let mut replaced = None::<(Interval, usize)>;
    let mut restart = Nanos::MAX;
    let numbered = || kept.iter().filter(|(number, _)| number.is_some()).map(|(_, pieces)| pieces);
    for pieces in numbered() {
        let Some(&(latest, last)) =
            pieces.iter().max_by_key(|(n, p)| (p.extent.first, Reverse(*n)))
        else {
            continue;
        };
        for &(place, piece) in pieces {
            // Whoever names the files of two sound runs wants both.
            let is_wanted = !inputs[place].is_found && !piece.has_crashed;
            let is_replaced = piece.extent.last < last.extent.first
                && piece.producer == last.producer
                && !piece.may_be_the_process_of(last);
            if is_replaced && !is_wanted && place != latest && verdicts[latest] == Verdict::Keep {
                verdicts[place] = Verdict::EarlierThan(latest);
                let span = replaced.map_or(piece.span(), |(span, _)| span.hull(piece.span()));
                replaced = Some((span, latest));
                restart = restart.min(last.extent.first);
            }
        }
    }
    let Some((span, later)) = replaced else { return };
    for &(place, piece) in numbered().flatten() {
        let ran_beside = piece.span().shared(span) > 0 && piece.extent.last < restart;
        if ran_beside && verdicts[place] == Verdict::Keep {
            verdicts[place] = Verdict::EarlierThan(later);
        }
    }
}

/// For each file, the place of the first that shows the same process with no rank at another time, as
/// the cycles of a profiler do.
pub(super) fn first_cycles(files: &[Option<Contents>]) -> Vec<usize> {
    let mut firsts: Vec<_> = (0..files.len()).collect();
    let lone =
        files.iter().enumerate().filter_map(|(place, file)| match &file.as_ref()?.pieces[..] {
            [piece @ Piece { number: None, pid: Some(_), .. }] => Some((place, piece)),
            _ => None,
        });
    let mut lone: Vec<_> = lone.collect();
    lone.arrange_by_key(|(_, piece)| (piece.pid, piece.host.clone(), piece.extent.first));
    for cycles in lone.chunk_by(|a, b| a.1.may_be_the_process_of(b.1)) {
        // Processes in different containers may have one pid, but then they run at the same time.
        if cycles.windows(2).all(|pair| !pair[0].1.overlaps(pair[1].1)) {
            cycles.iter().for_each(|(place, _)| firsts[*place] = cycles[0].0);
        }
    }
    firsts
}
