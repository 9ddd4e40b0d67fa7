//! One file of a job, as the questions see it.

use crate::timeline::{Key, Lineage, Name, Place, Timeline};
use crate::units::{Nanos, grouped};
use rustc_hash::FxHashSet;
use serde::Serialize;
use std::fmt;
use string_interner::Symbol;

/// How many runs of ranks a sentence names.
const NAMED: usize = 6;

pub(crate) struct Subject<'t> {
    /// Of the whole trace.
    pub(crate) lineage: Lineage<'t>,
    /// What the selection keeps, which without one is all.
    pub(crate) selected: &'t Timeline,
    keys: Option<FxHashSet<Key>>,
    /// Its place among the job's files.
    pub(crate) input: usize,
    pub(crate) is_only_file: bool,
}

/// A rank, or a file of a job that does not say which rank it is.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Member {
    /// Its number.
    pub rank: Option<u64>,
    /// Its file, if it has no rank and is one of several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
}

impl<'t> Subject<'t> {
    pub(crate) fn new(
        whole: &'t Timeline,
        part: Option<&'t Timeline>,
        input: usize,
        is_only_file: bool,
    ) -> Self {
        let slices = |part: &'t Timeline| part.tracks.iter().flat_map(|track| &track.slices);
        let keys = part.map(|part| slices(part).map(|slice| slice.key()).collect());
        Self {
            lineage: Lineage::new(whole),
            selected: part.unwrap_or(whole),
            keys,
            input,
            is_only_file,
        }
    }

    pub(crate) fn is_selected(&self, place: Place) -> bool {
        self.keys.as_ref().is_none_or(|keys| keys.contains(&self.lineage.slice(place).key()))
    }

    pub(crate) fn since_start(&self, time: Nanos) -> Nanos {
        time.saturating_sub(self.lineage.timeline.catalog.span().0)
    }

    /// Whose a track is.
    pub(crate) fn member(&self, track: u32) -> Member {
        let (rank, path) = (self.lineage.rank(track), &self.lineage.timeline.catalog.path);
        let file = (rank.is_none() && !self.is_only_file).then(|| path.display().to_string());
        Member { rank, file }
    }

    /// The member of each track, but for those of a launcher, which has no rank among processes that do.
    pub(crate) fn members(&self) -> Vec<(u32, Member)> {
        let tracks = 0..self.lineage.timeline.tracks.len() as u32;
        let has_ranks = tracks.clone().any(|track| self.lineage.rank(track).is_some());
        let members = tracks.map(|track| (track, self.member(track)));
        members.filter(|(_, it)| it.rank.is_some() || (!has_ranks && it.file.is_some())).collect()
    }

    /// Its rank, if it has just one, or else its path.
    pub(crate) fn file_label(&self) -> String {
        match &self.members()[..] {
            [(_, first), rest @ ..] if rest.iter().all(|(_, it)| it == first) => first.to_string(),
            _ => self.lineage.timeline.catalog.path.display().to_string(),
        }
    }

    /// Puts each name to `test` at most once.
    pub(crate) fn test_of_names(
        &self,
        test: fn(&str) -> bool,
    ) -> impl FnMut(Name) -> bool + use<'t> {
        let timeline = self.lineage.timeline;
        let mut known = vec![None; timeline.names.len()];
        move |name| *known[name.to_usize()].get_or_insert_with(|| test(timeline.name(name)))
    }
}

impl fmt::Display for Member {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.rank {
            Some(rank) => write!(out, "rank {rank}"),
            None => out.write_str(self.file.as_deref().unwrap_or_default()),
        }
    }
}

/// Sorted members in a few words, such as `rank 3` or `ranks 0-36, 38-47`.
pub(super) fn named(members: &[Member]) -> String {
    if let [only] = members {
        return only.to_string();
    }
    let runs = members
        .chunk_by(|a, b| a.rank.is_some() && a.rank.and_then(|it| it.checked_add(1)) == b.rank);
    let (mut words, mut listed) = (Vec::new(), 0);
    for run in runs.take(NAMED) {
        listed += run.len();
        words.push(match (run[0].rank, run[run.len() - 1].rank) {
            (Some(first), Some(last)) if first < last => format!("{first}-{last}"),
            (Some(only), _) => only.to_string(),
            _ => run[0].to_string(),
        });
    }
    let more = (members.len() > listed)
        .then(|| format!(" and {} more", grouped((members.len() - listed) as u64)));
    let noun = if members.iter().all(|it| it.rank.is_some()) { "ranks " } else { "" };
    format!("{noun}{}{}", words.join(", "), more.unwrap_or_default())
}
