//! Goes through a merge for a writer, which must know what is inside what.

use super::Merged;
use crate::catalog::{KnownTrack, SlotIndex};
use crate::intake::Owned;
use crate::lineage::{Entry, Traced, Tracer};
use crate::nesting::Nesting;
use crate::units::Nanos;
use anyhow::Result;
use debugcaps_trace::model::{Event, Link, Role, What};
use rustc_hash::FxHashMap;

/// Is shown the events of a walk.
pub(crate) trait Visitor {
    /// What it keeps of a slice while that is open.
    type Mark;

    fn slice(&mut self, slice: &Traced, nest: Nest) -> Result<Self::Mark>;

    /// Any other event. An arrow's point comes with the slice that it belongs to.
    fn point(&mut self, point: &Traced, on: Option<&Self::Mark>) -> Result<()>;

    /// A slice has ended. What is not work has no self time.
    fn close(&mut self, _mark: Self::Mark, _self_time: Nanos) -> Result<()> {
        Ok(())
    }
}

/// What a slice is inside.
#[derive(Clone, Copy)]
pub(crate) struct Nest {
    pub(crate) depth: u32,
    /// The position of its parent.
    pub(crate) parent: Option<u64>,
}

struct Open<M> {
    position: u64,
    depth: u32,
    is_work: bool,
    mark: M,
}

struct OnSlot<M> {
    work: Nesting<Open<M>>,
    not_work: Nesting<Open<M>>,
    /// Points of arrows that end at the next slice, with their inputs.
    waiting: Vec<(usize, Owned)>,
}

struct Walk<'a, V: Visitor> {
    visitor: &'a mut V,
    slots: Vec<OnSlot<V::Mark>>,
    /// By input and group.
    tasks: FxHashMap<(usize, u32), Nesting<Open<V::Mark>>>,
}

impl Merged {
    /// With no `tracer`, every lineage is empty.
    pub(crate) fn walk<V: Visitor>(&self, tracer: Option<&Tracer>, visitor: &mut V) -> Result<()> {
        let empty =
            |_| OnSlot { work: Nesting::default(), not_work: Nesting::default(), waiting: vec![] };
        let slots = self.layout.slots.iter().map(empty).collect();
        let mut walk = Walk { visitor, slots, tasks: FxHashMap::default() };
        let mut pass = tracer.map(|tracer| tracer.start(&self.layout)).transpose()?;
        self.each(|entry, group| match &mut pass {
            Some(pass) => walk.event(&pass.follow(entry)?, group),
            None => walk.event(&Traced::untraced(entry), group),
        })?;
        for (index, slot) in (0..).zip(&self.layout.slots) {
            walk.finish_slot(SlotIndex(index), &self.inputs[slot.input][slot.track])?;
        }
        walk.tasks.values_mut().try_for_each(|task| close(task, Nanos::MAX, walk.visitor))
    }
}

impl<V: Visitor> Walk<'_, V> {
    #[inline]
    fn event(&mut self, traced: &Traced, group: u32) -> Result<()> {
        let event = &traced.event;
        let slot = &mut self.slots[traced.slot.0 as usize];
        match event.what {
            What::Slice { .. } => self.slice(traced, group),
            What::Link(Link::ToNext) => {
                slot.waiting.push((traced.input, Owned::new(event)));
                Ok(())
            }
            What::Link(_) => {
                // A slice that ends at that very time still holds the point.
                close(&mut slot.work, event.time.saturating_sub(1), self.visitor)?;
                close(&mut slot.not_work, event.time.saturating_sub(1), self.visitor)?;
                let around = [slot.not_work.latest(), slot.work.latest()].into_iter().flatten();
                let on = around.max_by_key(|(start, _)| *start);
                self.visitor.point(traced, on.map(|(_, open)| &open.mark))
            }
            _ => self.visitor.point(traced, None),
        }
    }

    #[inline]
    fn slice(&mut self, traced: &Traced, group: u32) -> Result<()> {
        let Entry { ref event, role, position, .. } = *traced.entry;
        let (start, end) = (event.time, event.end());
        let slot = &mut self.slots[traced.slot.0 as usize];
        let nesting = match (event.is_async, role.is_work()) {
            (true, _) => self.tasks.entry((traced.input, group)).or_default(),
            (false, true) => &mut slot.work,
            (false, false) => &mut slot.not_work,
        };
        close(nesting, start, self.visitor)?;
        let is_flat = role.is_device_work() || !role.is_work();
        let parent = if is_flat { None } else { nesting.parent(start, end) };
        let depth = parent.map_or(0, |parent| parent.depth.saturating_add(1));
        let nest = Nest { depth, parent: parent.map(|parent| parent.position) };
        let mark = self.visitor.slice(traced, nest)?;
        if !event.is_async {
            for (input, point) in std::mem::take(&mut slot.waiting) {
                // On the slice itself, since that may move to another lane.
                let event = Event { time: start, what: What::Link(Link::To), ..point.event() };
                let entry = Entry { event, input, ..*traced.entry };
                self.visitor.point(&Traced::untraced(&entry), Some(&mark))?;
            }
        }
        nesting.open(start, end, is_flat, Open { position, depth, is_work: role.is_work(), mark });
        Ok(())
    }

    fn finish_slot(&mut self, slot: SlotIndex, track: &KnownTrack) -> Result<()> {
        let OnSlot { work, not_work, waiting } = &mut self.slots[slot.0 as usize];
        close(work, Nanos::MAX, self.visitor)?;
        close(not_work, Nanos::MAX, self.visitor)?;
        for &(input, ref point) in &*waiting {
            let event = point.event();
            let entry =
                Entry { event, role: Role::Range, input, track, slot, order: 0, position: 0 };
            self.visitor.point(&Traced::untraced(&entry), None)?;
        }
        Ok(())
    }
}

#[inline]
fn close<V: Visitor>(
    nesting: &mut Nesting<Open<V::Mark>>,
    time: Nanos,
    visitor: &mut V,
) -> Result<()> {
    while let Some((open, own)) = nesting.close_until(time) {
        visitor.close(open.mark, if open.is_work { own } else { 0 })?;
    }
    Ok(())
}
