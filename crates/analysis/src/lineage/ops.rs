//! Which op a host's slice is in: the innermost range that a user would recognise.

use super::entry::Entry;
use crate::conventions::collectives::{NAME_KEY, is_collective};
use crate::json::{key_text, member, members, push_member, text};
use crate::producers::Standing;
use crate::units::Nanos;
use debugcaps_trace::model::{Label, Memo};
use std::rc::Rc;

/// With more async ranges open in a process, they are requests, and none is the op of a launch.
const MOST_ASYNC: usize = 16;

#[derive(Clone)]
pub(super) struct Op {
    pub(super) label: Rc<Label>,
    /// Those that its kernels inherit, as a JSON object.
    pub(super) args: Option<Rc<[u8]>>,
    pub(super) is_collective: bool,
    standing: Standing,
    start: Nanos,
    end: Nanos,
}

pub(super) struct Ops<'a> {
    inherited: &'a [String],
    collectives: Memo<bool>,
    /// By process, the ranges that a start and an end mark, on any thread.
    open_async: Vec<Vec<Op>>,
}

impl<'a> Ops<'a> {
    pub(super) fn new(inherited: &'a [String], processes: usize) -> Self {
        Self { inherited, collectives: Memo::default(), open_async: vec![Vec::new(); processes] }
    }

    /// The op of whatever is launched directly in `range`, which lies in the op `outer`.
    pub(super) fn inside(&mut self, range: &Entry, outer: Option<&Op>) -> Option<Op> {
        let mut op = self.op(range);
        let keeps_outer = match (op.standing, outer) {
            // As `nccl:all_reduce` is inside `c10d::allreduce_`.
            (Standing::Remark | Standing::Bookkeeping, Some(outer)) if outer.is_collective => true,
            (Standing::Remark, Some(outer)) => {
                outer.standing == Standing::Operator && !op.is_collective
            }
            (Standing::Bookkeeping, _) => {
                let args = range.event.args.json();
                let collective = member(&args, NAME_KEY).map(text);
                op.is_collective = true;
                op.label = Label::new("", collective.as_deref().unwrap_or("collective"), &[]);
                false
            }
            _ => false,
        };
        // A stand-in for a name gives way to a real one.
        let outer = outer.filter(|outer| outer.standing != Standing::Bookkeeping);
        Some(outer.filter(|_| keeps_outer).cloned().unwrap_or(op))
    }

    pub(super) fn begin_async(&mut self, range: &Entry, process: usize) {
        let op = self.op(range);
        let open = &mut self.open_async[process];
        open.retain(|other| other.end > op.start);
        if open.len() <= MOST_ASYNC {
            open.push(op);
        }
    }

    /// The op of a launch at `time`, whose thread is in the op `on_thread`. An async range counts
    /// if it began later, and the other open ones all hold it.
    pub(super) fn at<'o>(
        &'o self,
        time: Nanos,
        process: usize,
        on_thread: Option<&'o Op>,
    ) -> Option<&'o Op> {
        let all = &self.open_async[process];
        let mut open = all.iter().rev().filter(|op| op.end > time && all.len() <= MOST_ASYNC);
        let innermost = open.next().filter(|inner| open.all(|outer| outer.end >= inner.end));
        let is_inner = |op: &&Op| on_thread.is_none_or(|other| other.start < op.start);
        innermost.filter(is_inner).or(on_thread)
    }

    fn op(&mut self, range: &Entry) -> Op {
        let label = range.event.label;
        Op {
            label: Rc::clone(label),
            args: (!self.inherited.is_empty()).then(|| self.inherited_args(range)),
            is_collective: *self.collectives.get(label, || is_collective(label.name())),
            standing: range.track.producer.rules().standing(label),
            start: range.event.time,
            end: range.event.end(),
        }
    }

    fn inherited_args(&self, range: &Entry) -> Rc<[u8]> {
        let mut args = vec![b'{'];
        members(&range.event.args.json(), |key, value| {
            if self.inherited.iter().any(|wanted| *wanted == key_text(key)) {
                push_member(&mut args, key, value);
            }
        });
        args.push(b'}');
        args.into()
    }
}
