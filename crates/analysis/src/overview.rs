//! A summary of every rank and device over time, which the page draws on one axis.

use crate::examined::member::Member;
use crate::intervals::Interval;
use crate::units::Nanos;

/// The parts of the budget, in the order of every list here.
pub const PARTS: [&str; 7] =
    ["compute", "communication", "copy", "sync", "host", "latency", "unknown"];

/// The lanes of a job.
#[derive(Default)]
pub struct Overview {
    /// In the order of their ranks.
    pub lanes: Vec<Lane>,
    /// For each file, how long after the job's first event its own came.
    pub file_starts: Vec<Nanos>,
}

/// One device in one file, or the main thread of a rank that has no device.
/// Its times count from the first event of that file.
pub struct Lane {
    /// What people know it by.
    pub label: String,
    /// Its rank.
    pub member: Member,
    /// The place of its file in the job.
    pub file: usize,
    /// The start of its first cell.
    pub start: Nanos,
    /// The end of its last.
    pub end: Nanos,
    /// They are all of one length.
    pub cells: Vec<Cell>,
    /// What the cells name.
    pub names: Vec<String>,
    /// The budget of each step. In a long loop, one stands for several.
    pub steps: Vec<StepBudget>,
}

/// A short stretch of a lane.
#[derive(PartialEq)]
pub struct Cell {
    /// Of each part.
    pub percents: [u8; PARTS.len()],
    /// The place among its lane's names of what ran in the middle of it.
    pub name: u32,
}

/// How a lane spent a step.
pub struct StepBudget {
    /// As in `step 4`.
    pub name: String,
    /// Its start.
    pub start: Nanos,
    /// Its end.
    pub end: Nanos,
    /// Of each part.
    pub times: [Nanos; PARTS.len()],
}

/// The time at which a sentence can be seen to be true.
#[derive(Clone)]
pub struct Moment {
    /// The place in the job of the file from whose first event it counts.
    pub file: usize,
    /// Its start.
    pub start: Nanos,
    /// Its end.
    pub end: Nanos,
    /// The ranks that it is about, or none if it is about all.
    pub members: Vec<Member>,
}

impl Moment {
    pub(crate) fn new(file: usize, when: Interval, members: &[Member]) -> Self {
        Self { file, start: when.start, end: when.end, members: members.into() }
    }
}
