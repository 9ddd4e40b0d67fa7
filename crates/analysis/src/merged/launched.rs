//! The launch of each kernel, read back in the order of a walk.

use debugcaps_trace::stages::{Sorted, SortedReader};
use std::io;

pub(super) struct Launch {
    pub(super) position: u64,
    pub(super) step: Option<i64>,
    pub(super) op: Option<String>,
}

/// Looks launches up during a walk.
pub(super) struct Launches<'a> {
    pub(super) reader: SortedReader<'a>,
    /// With the position of its kernel.
    pub(super) next: Option<(u64, Launch)>,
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

    pub(super) fn advance(&mut self) -> io::Result<()> {
        let record = self.reader.next_record()?;
        self.next = record
            .and_then(|([kernel, ..], record)| Some((kernel as u64, Launch::decode(record)?)));
        Ok(())
    }
}

impl Launch {
    pub(super) fn decode(record: &[u8]) -> Option<Self> {
        let (position, rest) = record.split_first_chunk()?;
        let (step, op) = rest.split_first_chunk()?;
        Some(Self {
            position: u64::from_le_bytes(*position),
            step: Some(i64::from_le_bytes(*step)).filter(|step| *step != i64::MIN),
            op: (!op.is_empty()).then(|| String::from_utf8_lossy(op).into()),
        })
    }
}
