//! Goes through a merge in order of time, and tells each event's place among the others.

use super::inputs::Merged;
use super::launched::Launches;
use super::steps::Steps;
use crate::intake::{Item, Owned, Row};
use crate::json::{member, strict, text};
use crate::nesting::Nesting;
use crate::units::Nanos;
use anyhow::Result;
use debugcaps_trace::model::{Event, Kind, Label, Link, Role, What};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::rc::Rc;

/// An event of a merge. Its track and time are the merge's, and its role is final.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    pub(crate) item: Item<'a>,
    pub(crate) input: usize,
    /// Its row in the layout, and the one that it has in its input.
    pub(crate) line: usize,
    pub(crate) row: &'a Row,
    /// Its place in the walk.
    pub(crate) position: u64,
    pub(crate) depth: u32,
    /// These two are positions.
    pub(crate) parent: Option<u64>,
    pub(crate) launch: Option<u64>,
    /// For device work, its op. For a host's slice, the op of whatever it launches.
    pub(crate) op: Option<&'a str>,
    pub(crate) step: Option<i64>,
}

impl Entry<'_> {
    pub(crate) fn kind(&self) -> Kind {
        if self.item.event.is_async { Kind::Async } else { self.row.facts.kind }
    }

    /// Its own argument `device`, or else its track's.
    pub(crate) fn device(&self) -> Option<Cow<'_, str>> {
        self.argument("device").or(self.row.facts.device.as_deref().map(Cow::from))
    }

    /// Its own argument `stream`, or else its track's.
    pub(crate) fn stream(&self) -> Option<Cow<'_, str>> {
        self.argument("stream").or(self.row.facts.stream.as_deref().map(Cow::from))
    }

    /// An argument's value as text.
    pub(crate) fn argument(&self, key: &str) -> Option<Cow<'static, str>> {
        let mut json = Vec::new();
        strict::rewrite(member(&self.item.event.args.json(), key)?, &mut json);
        Some(text(&json).into_owned().into())
    }

    /// The op, if this is device work.
    pub(crate) fn device_op(&self) -> Option<&str> {
        self.op.filter(|_| self.kind() == Kind::Device)
    }
}

/// Is shown the events of a walk.
pub(crate) trait Visitor {
    /// What it keeps of a slice while that is open.
    type Mark;

    fn slice(&mut self, entry: &Entry) -> Result<Self::Mark>;

    /// Any other event. An arrow's point comes with the slice that it belongs to.
    fn point(&mut self, entry: &Entry, on: Option<&Self::Mark>) -> Result<()>;

    /// A slice has ended. What is not work has no self time.
    fn close(&mut self, _mark: Self::Mark, _self_time: Nanos) -> Result<()> {
        Ok(())
    }
}

struct Open<M> {
    position: u64,
    depth: u32,
    /// The innermost op so far.
    op: Option<Rc<Label>>,
    step: Option<i64>,
    mark: M,
}

struct LineState<M> {
    work: Nesting<Open<M>>,
    not_work: Nesting<Open<M>>,
    /// Points of arrows that end at the next slice, with their inputs.
    waiting: Vec<(usize, Owned)>,
}

struct Walk<'a, V: Visitor> {
    merged: &'a Merged,
    visitor: &'a mut V,
    lines: Vec<LineState<V::Mark>>,
    /// By input and group.
    tasks: FxHashMap<(usize, u32), Nesting<Open<V::Mark>>>,
    steps: Steps,
    launches: Option<Launches<'a>>,
    position: u64,
}

impl Merged {
    pub(crate) fn walk<V: Visitor>(&self, visitor: &mut V) -> Result<()> {
        let line = || LineState {
            work: Nesting::default(),
            not_work: Nesting::default(),
            waiting: Vec::new(),
        };
        let mut walk = Walk {
            merged: self,
            visitor,
            lines: self.layout.lines.iter().map(|_| line()).collect(),
            tasks: FxHashMap::default(),
            steps: Steps::new(&self.layout),
            launches: self.launches.as_ref().map(Launches::new).transpose()?,
            position: 0,
        };
        let track =
            |input: usize, row: usize| &self.layout.lines[self.layout.line_of[input][row]].track;
        self.stored.replay(track, |input, item| walk.item(input, item))?;
        walk.finish()
    }

    fn entry<'a>(&'a self, input: usize, item: &Item<'a>, position: u64) -> Entry<'a> {
        let (rows, line) = (&self.inputs[input].rows, self.layout.line_of[input][item.row]);
        let row = &rows[rows[item.row].home];
        let role = if item.event.is_async { item.role } else { row.role_of(item.role) };
        let (item, depth, parent, launch, op, step) =
            (Item { role, ..*item }, 0, None, None, None, None);
        Entry { item, input, line, row, position, depth, parent, launch, op, step }
    }

    /// The process and the group of a line.
    fn owners(&self, line: usize) -> [usize; 2] {
        let process = self.layout.lines[line].process;
        [process, self.layout.processes[process].group]
    }
}

impl<V: Visitor> Walk<'_, V> {
    #[inline]
    fn item(&mut self, input: usize, item: &Item) -> Result<()> {
        self.position += 1;
        let mut entry = self.merged.entry(input, item, self.position);
        let (event, state) = (&item.event, &mut self.lines[entry.line]);
        match event.what {
            What::Slice { .. } => self.slice(entry),
            What::Link(Link::ToNext) => {
                state.waiting.push((input, Owned::new(event)));
                Ok(())
            }
            What::Link(_) => {
                // A slice that ends at that very time still holds the point.
                close(&mut state.work, event.time.saturating_sub(1), true, self.visitor)?;
                close(&mut state.not_work, event.time.saturating_sub(1), false, self.visitor)?;
                let around = [state.not_work.latest(), state.work.latest()].into_iter().flatten();
                let on = around.max_by_key(|(start, _)| *start);
                self.visitor.point(&entry, on.map(|(_, open)| &open.mark))
            }
            _ => {
                entry.step = self.steps.at(event.time, self.merged.owners(entry.line));
                self.visitor.point(&entry, None)
            }
        }
    }

    #[inline]
    fn slice(&mut self, entry: Entry) -> Result<()> {
        let Entry { item: Item { event, role, group, .. }, input, line, .. } = entry;
        let (start, end, state) = (event.time, event.end(), &mut self.lines[line]);
        let nesting = match (event.is_async, role.is_work()) {
            (true, _) => self.tasks.entry((input, group)).or_default(),
            (false, true) => &mut state.work,
            (false, false) => &mut state.not_work,
        };
        close(nesting, start, role.is_work(), self.visitor)?;
        let is_flat = role.is_device_work() || !role.is_work();
        let parent = if is_flat { None } else { nesting.parent(start, end) };
        let mut entry = Entry { parent: parent.map(|it| it.position), ..entry };
        entry.depth = parent.map_or(0, |it| it.depth.saturating_add(1));

        let (mut op, args) = (None, event.args.json());
        let own_op;
        if self.merged.has_lineage {
            let (producers, owners) =
                (self.merged.inputs[input].producers, self.merged.owners(line));
            let (said, parents) =
                (producers.step(&event, entry.row), parent.and_then(|it| it.step));
            let marked = said.map(|it| self.steps.mark(it, parents, owners, end));
            entry.step = marked.or(parents).or(self.steps.at(start, owners));
            if entry.kind() != Kind::Device {
                let outer = parent.and_then(|it| it.op.as_ref());
                let is_op = role == Role::Range
                    && !outer
                        .is_some_and(|it| producers.remarks_on(event.category(), it.category()));
                op = if is_op { Some(event.label) } else { outer }.cloned();
                entry.op = op.as_deref().map(Label::name);
            } else if role.is_work() {
                if let Some(launch) =
                    self.launches.as_mut().map(|it| it.of(entry.position)).transpose()?.flatten()
                {
                    (entry.launch, entry.op, entry.step) =
                        (Some(launch.position), launch.op.as_deref(), launch.step);
                }
                own_op = producers.op_keys().find_map(|key| member(&args, key)).map(text);
                entry.op = own_op.as_deref().filter(|it| !it.is_empty()).or(entry.op);
            }
        }
        let mark = self.visitor.slice(&entry)?;
        if !event.is_async {
            for (input, point) in std::mem::take(&mut state.waiting) {
                // On the slice itself, since that may move to another lane.
                let event = Event { time: start, what: What::Link(Link::To), ..point.event() };
                self.visitor.point(
                    &Entry { item: Item { event, ..entry.item }, input, ..entry },
                    Some(&mark),
                )?;
            }
        }
        let Entry { position, depth, step, .. } = entry;
        nesting.open(start, end, is_flat, Open { position, depth, op, step, mark });
        Ok(())
    }

    fn finish(mut self) -> Result<()> {
        for (line, state) in self.merged.layout.lines.iter().zip(&mut self.lines) {
            close(&mut state.work, Nanos::MAX, true, self.visitor)?;
            close(&mut state.not_work, Nanos::MAX, false, self.visitor)?;
            for (input, point) in &state.waiting {
                let entry = self.merged.entry(
                    line.input,
                    &Item::new(point.event(), line.row, 0),
                    self.position,
                );
                self.visitor.point(&Entry { input: *input, ..entry }, None)?;
            }
        }
        self.tasks.values_mut().try_for_each(|task| close(task, Nanos::MAX, true, self.visitor))
    }
}

#[inline]
fn close<V: Visitor>(
    nesting: &mut Nesting<Open<V::Mark>>,
    time: Nanos,
    is_work: bool,
    visitor: &mut V,
) -> Result<()> {
    while let Some((open, own)) = nesting.close_until(time) {
        visitor.close(open.mark, if is_work { own } else { 0 })?;
    }
    Ok(())
}
