//! Joins each kernel to its launch, by the id that they share or else by an arrow between them.
//!
//! Clocks may put a kernel before its launch, and one launch of a graph has many kernels. So both
//! are sorted by that id, and the pairs are sorted back into the order of the kernels.

use super::entry::{Entry, Source, arrow_of};
use super::ops::{Op, Ops};
use super::steps::{Step, Steps};
use crate::catalog::Layout;
use crate::units::Nanos;
use anyhow::Result;
use debugcaps_trace::model::{Kind, Link, Role, What};
use debugcaps_trace::stages::{Key, Sorted, SortedReader, Sorter, Spill};
use std::io;

/// The first byte of a record.
const KERNEL: u8 = 0;
const LAUNCH_BY_ID: u8 = 1;
const LAUNCH_BY_ARROW: u8 = 2;

/// What a kernel takes over from its launch.
pub(super) struct Launch<'a> {
    pub(super) position: u64,
    pub(super) step: Option<Step>,
    pub(super) is_in_a_collective: bool,
    pub(super) op: Option<&'a str>,
    pub(super) op_args: &'a [u8],
}

impl<'a> Launch<'a> {
    fn encode(&self, out: &mut Vec<u8>) {
        let Step { number, began } = self.step.unwrap_or(Step { number: 0, began: 0 });
        let op = self.op.unwrap_or_default();
        let numbers = [self.position as i64, number, began, op.len() as i64];
        out.extend([self.step.is_some(), self.is_in_a_collective].map(u8::from));
        out.extend_from_slice(numbers.map(i64::to_le_bytes).as_flattened());
        out.extend_from_slice(op.as_bytes());
        out.extend_from_slice(self.op_args);
    }

    fn decode(record: &'a [u8]) -> Option<Self> {
        let ([has_step, is_in_a_collective], rest) = record.split_first_chunk()?;
        let ([position, number, began, op_length], rest) = split_numbers(rest)?;
        let (op, op_args) = rest.split_at_checked(op_length as usize)?;
        Some(Self {
            position: position as u64,
            step: (*has_step == 1).then_some(Step { number, began }),
            is_in_a_collective: *is_in_a_collective == 1,
            op: str::from_utf8(op).ok().filter(|op| !op.is_empty()),
            op_args,
        })
    }
}

fn split_numbers<const N: usize>(bytes: &[u8]) -> Option<([i64; N], &[u8])> {
    let (numbers, rest) = bytes.split_at_checked(8 * N)?;
    let (numbers, _) = numbers.as_chunks();
    Some((std::array::from_fn(|place| i64::from_le_bytes(numbers[place])), rest))
}

/// The launches by the keys of their kernels, if any kernel has one.
pub(super) fn pair(
    source: &impl Source,
    inherited: &[String],
    spill: Spill,
) -> Result<Option<Sorted>> {
    let mut ends = find_ends(source, inherited, spill, true)?;
    if ends.has_skipped_echoes && ends.has_kernels_by_arrow {
        ends = find_ends(source, inherited, spill, false)?;
    }
    let ends = ends.sorter.finish()?;
    let mut ends = ends.read()?;
    let mut pairs = Sorter::new(spill);
    let mut has_pairs = false;
    // An id may be used again, so a kernel goes with the last launch before it, or else the first.
    let mut current_id = None;
    let mut launch = Vec::new();
    let mut waiting_kernels = Vec::<Key>::new();
    while let Some(([id, scope, _], record)) = ends.next_record()? {
        if current_id.replace([id, scope]) != Some([id, scope]) {
            launch.clear();
            waiting_kernels.clear();
        }
        match record {
            [KERNEL, key @ ..] => waiting_kernels.extend(split_numbers(key).map(|(key, _)| key)),
            _ => record.clone_into(&mut launch),
        }
        if !launch.is_empty() {
            for kernel in waiting_kernels.drain(..) {
                pairs.push(kernel, |out| out.extend_from_slice(&launch))?;
                has_pairs = true;
            }
        }
    }
    Ok(has_pairs.then(|| pairs.finish()).transpose()?)
}

/// An echo is an arrow whose id is the correlation id of its slice. PyTorch draws one for each launch,
/// and none is needed unless some kernel lacks that id.
fn find_ends<'a>(
    source: &'a impl Source,
    inherited: &'a [String],
    spill: Spill,
    skips_echoes: bool,
) -> Result<Ends<'a>> {
    let layout = source.layout();
    let mut finder = Finder {
        steps: Steps::new(layout),
        slots: layout.slots.iter().map(|_| OnSlot::default()).collect(),
        skips_echoes,
        ends: Ends {
            layout,
            ops: Ops::new(inherited, layout.processes.len()),
            sorter: Sorter::new(spill),
            count: 0,
            has_skipped_echoes: false,
            has_kernels_by_arrow: false,
        },
    };
    source.replay(|entry| Ok(finder.follow(entry)?))?;
    Ok(finder.ends)
}

struct Finder<'a> {
    skips_echoes: bool,
    steps: Steps<'a>,
    slots: Vec<OnSlot>,
    ends: Ends<'a>,
}

#[derive(Default)]
struct OnSlot {
    /// The work that may hold later events, the outermost first. Each ends no later than the one before.
    open: Vec<Open>,
    /// The start of the last slice that was not work, such as a wait. Arrows lead to those too.
    last_not_work: Option<Nanos>,
    /// Arrows that end at the next slice.
    waiting: Vec<[i64; 2]>,
}

struct Open {
    key: Key,
    end: Nanos,
    position: u64,
    step: Option<Step>,
    op: Option<Op>,
    correlation: Option<i64>,
}

impl Open {
    fn start(&self) -> Nanos {
        self.key[0]
    }
}

impl Finder<'_> {
    #[inline]
    fn follow(&mut self, entry: &Entry) -> io::Result<()> {
        match entry.event.what {
            What::Slice { .. } => self.slice(entry),
            What::Link(link) => self.arrow(entry, link),
            _ => Ok(()),
        }
    }

    fn slice(&mut self, entry: &Entry) -> io::Result<()> {
        let (start, end) = (entry.event.time, entry.event.end());
        let (step, starts) = self.steps.follow(entry);
        let slot = &mut self.slots[entry.slot.0 as usize];
        if entry.kind() == Kind::Async {
            if starts.is_none() {
                self.ends.ops.begin_async(entry, self.ends.layout[entry.slot].process);
            }
            return Ok(());
        }
        if !entry.role.is_work() {
            slot.last_not_work = Some(start);
            slot.waiting.clear();
            return Ok(());
        }
        // Clocks are not exact, so a slice is inside another if most of it is.
        while slot
            .open
            .pop_if(|outer| outer.end <= start.midpoint(end) && outer.end < end)
            .is_some()
        {}
        let outer = slot.open.last().and_then(|outer| outer.op.as_ref());
        let op = match entry.role {
            // A step is no op, and neither is what holds the whole loop.
            _ if starts.is_some() || entry.kind() == Kind::Device => None,
            Role::Range => self.ends.ops.inside(entry, outer),
            _ => outer.cloned(),
        };
        let correlation = entry.correlation();
        let open = Open { key: entry.key(), end, position: entry.position, step, op, correlation };
        if let Some(id) = correlation {
            let rank = self.ends.layout[entry.slot].rank;
            self.ends.push([id, 2 * i64::from(rank.0)], LAUNCH_BY_ID, &open, entry)?;
        }
        for arrow in slot.waiting.drain(..).filter(|_| entry.kind() == Kind::Device) {
            self.ends.push(arrow, LAUNCH_BY_ARROW, &open, entry)?;
        }
        while slot.open.pop_if(|outlasted| outlasted.end < end).is_some() {}
        slot.open.push(open);
        Ok(())
    }

    fn arrow(&mut self, point: &Entry, link: Link) -> io::Result<()> {
        let time = point.event.time;
        let slot = &mut self.slots[point.slot.0 as usize];
        let arrow = arrow_of(point);
        if link == Link::ToNext {
            slot.waiting.push(arrow);
            return Ok(());
        }
        while slot.open.pop_if(|open| open.end < time).is_some() {}
        let Some(open) = slot.open.last() else { return Ok(()) };
        let is_of_a_wait = open.start() < time && slot.last_not_work == Some(time);
        let is_echo = open.correlation == Some(arrow[0]);
        // Arrows also lead from a device to the host that waits for it.
        let leads_to_a_device = match point.kind() {
            Kind::Device => link != Link::From && !is_echo,
            _ => link == Link::From,
        };
        if is_of_a_wait || !leads_to_a_device {
            return Ok(());
        }
        if is_echo && self.skips_echoes {
            self.ends.has_skipped_echoes = true;
            return Ok(());
        }
        self.ends.push(arrow, LAUNCH_BY_ARROW, open, point)
    }
}

/// Launches and kernels, by the id that joins them and then in order of time.
struct Ends<'a> {
    layout: &'a Layout,
    ops: Ops<'a>,
    sorter: Sorter,
    count: i64,
    has_skipped_echoes: bool,
    has_kernels_by_arrow: bool,
}

impl Ends<'_> {
    /// `entry` is the slice itself, or a point on it.
    fn push(&mut self, id: [i64; 2], way: u8, slice: &Open, entry: &Entry) -> io::Result<()> {
        self.count += 1;
        self.has_kernels_by_arrow |= way == LAUNCH_BY_ARROW && entry.kind() == Kind::Device;
        self.sorter.push([id[0], id[1], self.count], |out| {
            if entry.kind() == Kind::Device {
                out.push(KERNEL);
                out.extend_from_slice(slice.key.map(i64::to_le_bytes).as_flattened());
                return;
            }
            let op = self.ops.at(slice.start(), self.layout[entry.slot].process, slice.op.as_ref());
            let launch = Launch {
                position: slice.position,
                step: slice.step,
                is_in_a_collective: op.is_some_and(|op| op.is_collective),
                op: op.map(|op| op.label.name()),
                op_args: op.and_then(|op| op.args.as_deref()).unwrap_or_default(),
            };
            out.push(way);
            launch.encode(out);
        })
    }
}

/// Looks launches up during a replay.
pub(super) struct Launches<'a> {
    reader: SortedReader<'a>,
    /// The next record, and the key of its kernel.
    next: Vec<u8>,
    next_key: Option<Key>,
    found: Vec<u8>,
}

impl<'a> Launches<'a> {
    pub(super) fn new(pairs: &'a Sorted) -> io::Result<Self> {
        let mut launches =
            Self { reader: pairs.read()?, next: Vec::new(), next_key: None, found: Vec::new() };
        launches.advance().map(|()| launches)
    }

    pub(super) fn of(&mut self, kernel: &Entry) -> io::Result<Option<Launch<'_>>> {
        let wanted = kernel.key();
        self.found.clear();
        while let Some(key) = self.next_key.filter(|key| *key <= wanted) {
            if key == wanted && self.found.first() != Some(&LAUNCH_BY_ID) {
                std::mem::swap(&mut self.found, &mut self.next);
            }
            self.advance()?;
        }
        Ok(self.found.get(1..).and_then(Launch::decode))
    }

    fn advance(&mut self) -> io::Result<()> {
        let record = self.reader.next_record()?;
        self.next_key = record.map(|(key, _)| key);
        record.map_or(&[][..], |(_, bytes)| bytes).clone_into(&mut self.next);
        Ok(())
    }
}
