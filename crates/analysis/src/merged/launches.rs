//! Joins each kernel to its launch, by the id that they share or by an arrow between them.
//!
//! Clocks may put a kernel before its launch, and one launch of a graph has many kernels. So both
//! are sorted by that id on disk, and the pairs are sorted back into the order of the walk.

use super::{Entry, Merged, Visitor};
use crate::json::{member, unquoted};
use crate::read::on_disk;
use anyhow::Result;
use debugcaps_trace::model::{Event, Kind, Link, What};
use debugcaps_trace::stages::{Sorted, SortedReader, Sorter};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io;

pub(super) struct Launch {
    pub(super) position: u64,
    pub(super) step: Option<i64>,
    pub(super) op: Option<String>,
}

impl Launch {
    fn encode(entry: &Entry) -> Vec<u8> {
        let numbers = [entry.position as i64, entry.step.unwrap_or(i64::MIN)].map(i64::to_le_bytes);
        [numbers.as_flattened(), entry.op.unwrap_or_default().as_bytes()].concat()
    }

    fn decode(record: &[u8]) -> Option<Self> {
        let (position, rest) = record.split_first_chunk()?;
        let (step, op) = rest.split_first_chunk()?;
        Some(Self {
            position: u64::from_le_bytes(*position),
            step: Some(i64::from_le_bytes(*step)).filter(|step| *step != i64::MIN),
            op: (!op.is_empty()).then(|| String::from_utf8_lossy(op).into()),
        })
    }
}

/// Launches by the positions of their kernels.
pub(super) fn find(merged: &Merged) -> Result<Sorted> {
    let mut finder = Finder { merged, ends: Sorter::new(on_disk) };
    merged.walk(&mut finder)?;
    let (ends, mut pairs) = (finder.ends.finish()?, Sorter::new(on_disk));
    let mut ends = ends.read()?;
    // An id may be used again, so a kernel goes with the last launch before it, or else the first.
    let (mut current, mut launch, mut early) = ([0; 2], Vec::new(), Vec::new());
    while let Some(([way, id, position], record)) = ends.next_record()? {
        if [way, id] != std::mem::replace(&mut current, [way, id]) {
            launch.clear();
            early.clear();
        }
        if record.is_empty() {
            early.push(position);
        } else {
            record.clone_into(&mut launch);
        }
        if !launch.is_empty() {
            for kernel in early.drain(..) {
                pairs.push([kernel, way, 0], |out| out.extend(&launch))?;
            }
        }
    }
    Ok(pairs.finish()?)
}

/// What the points of one arrow have in common.
pub(crate) fn arrow_of(entry: &Entry) -> i64 {
    let Event { tie, label, .. } = entry.item.event;
    hash((entry.input, label.category(), tie.map(|tie| unquoted(tie.id))))
}

fn hash(value: impl Hash) -> i64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value) as i64
}

struct Finder<'a> {
    merged: &'a Merged,
    /// By the way of joining, the id and the position. A kernel's record is empty.
    ends: Sorter,
}

/// A slice's position, and its record.
type End = (i64, Vec<u8>);

impl Visitor for Finder<'_> {
    type Mark = Option<End>;

    fn slice(&mut self, entry: &Entry) -> Result<Self::Mark> {
        let role = entry.item.role;
        if !role.is_work() {
            return Ok(None);
        }
        let record = if entry.kind() == Kind::Device { Vec::new() } else { Launch::encode(entry) };
        let (args, position) = (entry.item.event.args.json(), entry.position as i64);
        let mut keys = self.merged.inputs[entry.input].producers.correlation_keys(role);
        if let Some(id) = keys.find_map(|key| member(&args, key)) {
            let layout = &self.merged.layout;
            let group = layout.processes[layout.lines[entry.line].process].group;
            self.ends
                .push([0, hash((group, unquoted(id))), position], |out| out.extend(&record))?;
        }
        Ok(Some((position, record)))
    }

    fn point(&mut self, entry: &Entry, on: Option<&Self::Mark>) -> Result<()> {
        // Arrows also lead from a device to the host that waits for it.
        if let Some(Some((position, record))) = on
            && (entry.item.event.what == What::Link(Link::From)) != record.is_empty()
        {
            self.ends.push([1, arrow_of(entry), *position], |out| out.extend(record))?;
        }
        Ok(())
    }
}

/// Looks launches up during a walk.
pub(super) struct Launches<'a> {
    reader: SortedReader<'a>,
    /// With the position of its kernel.
    next: Option<(u64, Launch)>,
}

impl<'a> Launches<'a> {
    pub(super) fn new(found: &'a Sorted) -> io::Result<Self> {
        let mut launches = Self { reader: found.read()?, next: None };
        launches.advance().map(|()| launches)
    }

    /// The launch of the kernel at `position`. Positions must rise from call to call.
    pub(super) fn of(&mut self, position: u64) -> io::Result<Option<&Launch>> {
        while self.next.as_ref().is_some_and(|(kernel, _)| *kernel < position) {
            self.advance()?;
        }
        Ok(self.next.as_ref().filter(|(kernel, _)| *kernel == position).map(|(_, launch)| launch))
    }

    fn advance(&mut self) -> io::Result<()> {
        let record = self.reader.next_record()?;
        self.next = record
            .and_then(|([kernel, ..], record)| Some((kernel as u64, Launch::decode(record)?)));
        Ok(())
    }
}
