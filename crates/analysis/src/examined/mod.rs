//! One file of a job as the analyses see it: its ranks, each with its steps and its devices' work.

pub(crate) mod member;
mod part;
mod rank;

pub use member::Member;
pub(crate) use member::named;
use part::Part;
pub(crate) use rank::{Activity, Mark, Rank, Work};

use crate::catalog::Kept;
use crate::lineage::{Source, Traced, Tracer};
use crate::timeline::{Place, Timeline, Track};
use anyhow::Result;
use debugcaps_trace::stages::in_memory;
use string_interner::DefaultStringInterner;

/// What is the same for all files of a job.
#[derive(Clone, Copy)]
pub(crate) struct Setting {
    pub(crate) files: usize,
    /// Whether a page will draw it.
    pub(crate) is_drawn: bool,
}

pub(crate) struct Examined {
    pub(crate) timeline: Timeline,
    /// Its place among the job's files.
    pub(crate) input: usize,
    pub(crate) job: Setting,
    /// Those that have a track, in the order of their indexes.
    pub(crate) ranks: Vec<Rank>,
    /// What a selection keeps, if there is one.
    pub(crate) part: Option<Part>,
    tracer: Tracer,
    ops: DefaultStringInterner,
}

impl Examined {
    /// A kernel inherits its op's arguments of the keys `inherited`.
    pub(crate) fn new(
        timeline: Timeline,
        input: usize,
        job: Setting,
        inherited: &[String],
    ) -> Result<Self> {
        let tracer = Tracer::new(&timeline, inherited, in_memory)?;
        let mut ops = DefaultStringInterner::default();
        let ranks = rank::find(&timeline, &tracer, job.files == 1, &mut ops)?;
        Ok(Self { timeline, input, job, ranks, part: None, tracer, ops })
    }

    /// Gives `visit` each event in order of time, with its lineage if that is `needed`.
    #[inline]
    pub(crate) fn trace(&self, needed: bool, mut visit: impl FnMut(&Traced)) -> Result<()> {
        let mut pass = needed.then(|| self.tracer.start(&self.timeline.layout)).transpose()?;
        self.timeline.replay(|entry| {
            match &mut pass {
                Some(pass) => visit(&pass.follow(entry)?),
                None => visit(&Traced::untraced(entry)),
            }
            Ok(())
        })
    }

    pub(crate) fn is_only_file(&self) -> bool {
        self.job.files == 1
    }

    /// Whether there are other ranks, in this file or in others.
    pub(crate) fn is_of_a_job(&self) -> bool {
        !self.is_only_file() || self.ranks.len() > 1
    }

    pub(crate) fn rank_of(&self, track: &Track) -> &Rank {
        &self.ranks[self.ranks.partition_point(|rank| rank.index < track.rank)]
    }

    pub(crate) fn op(&self, work: &Work) -> Option<&str> {
        self.ops.resolve(work.op?)
    }

    pub(crate) fn kernel(&self, work: &Work) -> &str {
        self.timeline.name(&self.timeline[work.place])
    }

    pub(crate) fn is_selected(&self, place: Place) -> bool {
        self.part.as_ref().is_none_or(|part| part.holds(place))
    }

    /// The tracks as the selection leaves them.
    pub(crate) fn selected_tracks(&self) -> &[Track] {
        self.part.as_ref().map_or(&self.timeline.tracks, |part| &part.tracks)
    }

    /// Whether an export's selection has removed anything. Then nothing follows from an absence.
    pub(crate) fn is_trimmed(&self) -> bool {
        self.timeline.catalog.kept() != Kept::All
    }

    /// Its rank, if it has just one, or else its path.
    pub(crate) fn label(&self) -> String {
        let mut ranks = self.ranks.iter().filter(|rank| !rank.is_launcher);
        match (ranks.next(), ranks.next()) {
            (Some(only), None) => only.member.to_string(),
            _ => self.timeline.catalog.path.display().to_string(),
        }
    }
}
