//! Applies a selection to an export.
//!
//! An arrow stays only if all its slices do, so a first walk looks for those that lose one. Each slice
//! that stays takes along the step and the op that it had, since their ranges may not.

use crate::catalog::Kept;
use crate::json::{members, push_member};
use crate::lineage::{Entry, Traced, Tracer, arrow_of};
use crate::merged::{Merged, Nest, Visitor};
use crate::observer::Observer;
use crate::read::on_disk;
use crate::select::{self, Filter, Selection};
use crate::units::Nanos;
use anyhow::Result;
use debugcaps_trace::model::{Args, Event, Link, What, push_text};
use debugcaps_trace::schema::export;
use debugcaps_trace::stages::{Sorted, SortedReader, Sorter};

/// A merge, and which of its events are written.
pub(super) struct Selected {
    pub(super) merged: Merged,
    pub(super) selection: Selection,
    tracer: Option<Tracer>,
    /// The numbers of the arrows' points that go, if a first walk was needed.
    dropped_points: Option<Sorted>,
}

impl Selected {
    /// Fails if the selection makes no sense for `merged`, or if nothing meets its conditions.
    pub(super) fn new(
        merged: Merged,
        selection: &Selection,
        needs_lineage: bool,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let mut filter = Filter::new(selection, &merged.layout, merged.span())?;
        let inherited = select::inherited(selection.keys());
        let tracer = (needs_lineage || selection.is_active())
            .then(|| Tracer::new(&merged, &inherited, on_disk))
            .transpose()?;
        let has_arrows = merged.inputs.iter().any(|input| input.has_arrows);
        let mut dropped_points = None;
        if !selection.conditions.is_empty() || (selection.is_active() && has_arrows) {
            let tracer =
                tracer.as_ref().filter(|_| selection.keys().any(|key| key.needs_lineage()));
            let mut survey = Survey { filter: &mut filter, points: Sorter::new(on_disk), count: 0 };
            merged.walk(tracer, &mut survey)?;
            dropped_points = Some(survey.dropped_points()?);
            filter.check(&merged, tracer, observer)?;
        }
        Ok(Self { merged, selection: selection.clone(), tracer, dropped_points })
    }

    /// Shows `visitor` what is kept. Returns how many events were not. A trace needs `notes` of each
    /// slice's lineage, and a table has columns for that.
    pub(super) fn walk(
        &self,
        visitor: &mut impl Visitor,
        notes: bool,
        observer: &dyn Observer,
    ) -> Result<u64> {
        let Self { merged, selection, tracer, dropped_points } = self;
        if !selection.is_active() {
            return merged.walk(tracer.as_ref(), visitor).map(|()| 0);
        }
        let mut sieve = Sieve {
            filter: Filter::new(selection, &merged.layout, merged.span())?,
            visitor,
            args: (notes && selection.kept() != Kept::All).then(Vec::new),
            dropped_points: dropped_points.as_ref().map(Sorted::read).transpose()?,
            next_dropped: None,
            point_count: 0,
            dropped: 0,
        };
        sieve.find_next_dropped()?;
        merged.walk(tracer.as_ref(), &mut sieve)?;
        if dropped_points.is_none() {
            sieve.filter.check(merged, None, observer)?;
        }
        Ok(sieve.dropped)
    }
}

/// Stands between a walk and a visitor.
struct Sieve<'a, V> {
    filter: Filter<'a>,
    visitor: &'a mut V,
    /// Room for a slice's arguments with the notes, if any are to be added.
    args: Option<Vec<u8>>,
    dropped_points: Option<SortedReader<'a>>,
    next_dropped: Option<i64>,
    point_count: i64,
    dropped: u64,
}

impl<V> Sieve<'_, V> {
    fn find_next_dropped(&mut self) -> Result<()> {
        let record = self.dropped_points.as_mut().map(SortedReader::next_record).transpose()?;
        self.next_dropped = record.flatten().map(|([number, ..], _)| number);
        Ok(())
    }
}

impl<V: Visitor> Visitor for Sieve<'_, V> {
    type Mark = Option<V::Mark>;

    fn slice(&mut self, slice: &Traced, nest: Nest) -> Result<Self::Mark> {
        if !self.filter.keeps(slice) {
            self.dropped += 1;
            return Ok(None);
        }
        // What an earlier selection has noted still holds.
        let Some(args) = self.args.as_mut().filter(|_| slice.track.kept == Kept::All) else {
            return self.visitor.slice(slice, nest).map(Some);
        };
        write_with_notes(slice, args);
        let entry =
            Entry { event: Event { args: Args::Json(args), ..slice.event }, ..*slice.entry };
        self.visitor.slice(&Traced::untraced(&entry), nest).map(Some)
    }

    fn point(&mut self, point: &Traced, on: Option<&Self::Mark>) -> Result<()> {
        let is_kept = match point.event.what {
            What::Metadata => true,
            What::Link(_) => {
                self.point_count += 1;
                let is_dropped = self.next_dropped == Some(self.point_count);
                if is_dropped {
                    self.find_next_dropped()?;
                }
                !is_dropped
            }
            _ => self.filter.keeps(point),
        };
        self.dropped += u64::from(!is_kept);
        if is_kept { self.visitor.point(point, on.and_then(Option::as_ref)) } else { Ok(()) }
    }

    fn close(&mut self, mark: Self::Mark, self_time: Nanos) -> Result<()> {
        mark.map_or(Ok(()), |mark| self.visitor.close(mark, self_time))
    }
}

fn write_with_notes(slice: &Traced, args: &mut Vec<u8>) {
    let lineage = &slice.lineage;
    args.clear();
    slice.event.args.push_json(args);
    // The object is opened again.
    args.pop();
    args.truncate(args.trim_ascii_end().len());
    if args.is_empty() {
        args.push(b'{');
    }
    let own = slice.event.args.json();
    members(lineage.op_args, |key, value| {
        let mut is_own = false;
        members(&own, |own_key, _| is_own |= own_key == key);
        if !is_own {
            push_member(args, key, value);
        }
    });
    if let Some(step) = lineage.step {
        push_member(
            args,
            export::STEP.as_bytes(),
            itoa::Buffer::new().format(step.number).as_bytes(),
        );
    }
    if let Some(op) = &lineage.op {
        push_member(args, export::OP.as_bytes(), b"");
        push_text(args, op);
    }
    if lineage.is_communication {
        push_member(args, export::COMMUNICATION.as_bytes(), b"true");
    }
    match args.len() {
        1 => args.clear(),
        _ => args.push(b'}'),
    }
}

/// The first walk.
struct Survey<'a, 'f> {
    filter: &'a mut Filter<'f>,
    /// The points of arrows, by arrow and in the order of the walk.
    points: Sorter,
    count: i64,
}

#[derive(Clone, Copy)]
struct ArrowPoint {
    arrow: [i64; 2],
    number: i64,
    is_start: bool,
    is_on_a_kept_slice: bool,
}

impl Visitor for Survey<'_, '_> {
    type Mark = bool;

    fn slice(&mut self, slice: &Traced, _: Nest) -> Result<bool> {
        Ok(self.filter.keeps(slice))
    }

    fn point(&mut self, point: &Traced, on: Option<&bool>) -> Result<()> {
        match point.event.what {
            What::Link(link) => {
                self.count += 1;
                let [id, scope] = arrow_of(point);
                let flags = [link == Link::From, on == Some(&true)].map(u8::from);
                self.points.push([id, scope, self.count], |out| out.extend(flags))?;
            }
            What::Metadata => {}
            _ => _ = self.filter.keeps(point),
        }
        Ok(())
    }
}

impl Survey<'_, '_> {
    /// The numbers of the points whose arrows have lost a slice.
    fn dropped_points(self) -> Result<Sorted> {
        let points = self.points.finish()?;
        let mut points = points.read()?;
        let mut dropped = Sorter::new(on_disk);
        let mut arrow = Vec::<ArrowPoint>::new();
        loop {
            let next = points.next_record()?.map(|([id, scope, number], flags)| ArrowPoint {
                arrow: [id, scope],
                number,
                is_start: flags[0] == 1,
                is_on_a_kept_slice: flags[1] == 1,
            });
            // An id may be used again once its arrow is whole.
            let is_whole = arrow.len() > 1 && arrow.iter().take(2).any(|point| point.is_start);
            let goes_on = next.is_some_and(|next| {
                arrow.first().is_none_or(|first| first.arrow == next.arrow)
                    && !(next.is_start && is_whole)
            });
            if !goes_on {
                if arrow.iter().any(|point| !point.is_on_a_kept_slice) {
                    arrow
                        .iter()
                        .try_for_each(|point| dropped.push([point.number, 0, 0], |_| {}))?;
                }
                arrow.clear();
            }
            let Some(next) = next else { return Ok(dropped.finish()?) };
            arrow.push(next);
        }
    }
}
