//! Joins each kernel to its launch, by the id that they share or by an arrow between them.
//!
//! Clocks may put a kernel before its launch, and one launch of a graph has many kernels. So both
//! are sorted by that id on disk, and the pairs are sorted back into the order of the walk.

use super::inputs::Merged;
use super::launched::Launch;
use super::walk::{Entry, Visitor};
use crate::json::{member, unquoted};
use crate::read::on_disk;
use anyhow::Result;
use debugcaps_trace::model::{Event, Kind, Link, What};
use debugcaps_trace::stages::{Sorted, Sorter};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

impl Launch {
    fn encode(entry: &Entry) -> Vec<u8> {
        let numbers = [entry.position as i64, entry.step.unwrap_or(i64::MIN)].map(i64::to_le_bytes);
        [numbers.as_flattened(), entry.op.unwrap_or_default().as_bytes()].concat()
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

impl Merged {
    /// Makes later walks give each slice's step, and each kernel's launch and op.
    pub(crate) fn trace_lineage(&mut self) -> Result<()> {
        let mut rows = self.inputs.iter().flat_map(|input| &input.rows);
        if !std::mem::replace(&mut self.has_lineage, true)
            && rows.any(|it| it.facts.kind == Kind::Device)
        {
            self.launches = Some(find(self)?);
        }
        Ok(())
    }
}
