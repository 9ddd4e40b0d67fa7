//! Which op costs the device's time, and what launched the costliest kernels?

use super::{Analysis, Cycles, Finding, Summary};
use crate::content::{Block, Cell, Table, Tone, printable, shortened};
use crate::conventions::counters::without_counters;
use crate::examined::{Activity, Examined, Work};
use crate::intervals::total;
use crate::sorting::Arrange;
use crate::units::{Nanos, counted, duration, percent, share};
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::json;
use std::cmp::Reverse;
use std::collections::BTreeMap;

const NO_OP: &str = "No kernel was launched inside an op. To see ops, mark ranges around the \
    launches, and record the host's calls too.";
/// How many kernels of each file keep the stack of a launch, and how many are shown.
const STACKS: usize = 30;
/// An op with this share of all the work, in several kernels, only holds the program.
const NEARLY_ALL: f64 = 0.95;

#[derive(Default)]
pub(super) struct Ops;

/// By op, and then by kernel.
#[derive(Default)]
pub(super) struct Kernels(BTreeMap<Option<String>, BTreeMap<String, Kernel>>);

#[derive(Default)]
struct Kernel {
    count: u64,
    total_ns: Nanos,
    /// How much of that is neither a copy, nor communication, nor left over from before the recording.
    compute_ns: Nanos,
    /// Its longest time, and the stack of that launch.
    slowest: (Nanos, Vec<String>),
}

#[derive(Serialize)]
struct Op<'a> {
    op: Option<&'a str>,
    count: u64,
    total_ns: Nanos,
    /// The one that has the most of that.
    kernel: &'a str,
}

impl Analysis for Ops {
    type Summary = Kernels;

    fn summarise(self, file: &Examined) -> Kernels {
        let timeline = &file.timeline;
        let mut sums = FxHashMap::<_, (Kernel, &Work)>::default();
        let all = file.ranks.iter().flat_map(|rank| {
            let leftovers =
                if file.part.is_none() && !file.is_trimmed() { leftovers(&rank.work) } else { 0 };
            rank.work.iter().enumerate().map(move |(place, work)| (work, place < leftovers))
        });
        for (work, is_leftover) in all.filter(|(work, _)| file.is_selected(work.place)) {
            let key = (work.op, timeline.name_id(&timeline[work.place]));
            let (kernel, slowest) = sums.entry(key).or_insert_with(|| (Kernel::default(), work));
            kernel.count += 1;
            kernel.total_ns = kernel.total_ns.saturating_add(work.when.length());
            if work.activity == Activity::Compute && !is_leftover {
                kernel.compute_ns = kernel.compute_ns.saturating_add(work.when.length());
            }
            if work.when.length() > slowest.when.length() {
                *slowest = work;
            }
        }
        let mut sums = Vec::from_iter(sums.into_values());
        sums.arrange_by_key(|(kernel, slowest)| (Reverse(kernel.total_ns), slowest.place));
        let mut kernels = Kernels::default();
        for (place, (mut kernel, slowest)) in sums.into_iter().enumerate() {
            if let Some(launch) = slowest.launch.filter(|_| place < STACKS) {
                kernel.slowest = (slowest.when.length(), timeline.stack(launch));
            }
            let op = file.op(slowest).map(|op| without_counters(op).into());
            kernels.add(op, file.kernel(slowest).into(), kernel);
        }
        kernels
    }
}

/// How many kernels at the start were launched before the recording, and so can have no op. They would
/// make every op's share too small. If they are most of the work, or later kernels lack ops too, they count.
fn leftovers(work: &[Work]) -> usize {
    let count = work.iter().take_while(|one| one.op.is_none() && one.launch.is_none()).count();
    let (first, rest) = work.split_at(count);
    let time = |work: &[Work]| total(work.iter().map(|one| one.when.length()));
    let with_an_op = total(rest.iter().filter(|one| one.op.is_some()).map(|one| one.when.length()));
    let are_left_over = time(first) < time(rest) && share(with_an_op, time(rest)) >= NEARLY_ALL;
    if are_left_over { count } else { 0 }
}

impl Summary for Kernels {
    fn combine(&mut self, other: Self) {
        for (op, kernels) in other.0 {
            kernels.into_iter().for_each(|(name, kernel)| self.add(op.clone(), name, kernel));
        }
    }

    fn conclude(self, _: &Cycles) -> Vec<Finding> {
        let ops = self.0.iter().filter_map(|(op, kernels)| Op::new(op.as_deref(), kernels));
        let mut ops: Vec<_> = ops.collect();
        ops.arrange_by_key(|op| Reverse(op.total_ns));
        let whole = total(ops.iter().map(|op| op.total_ns));
        let Some(headline) = self.headline() else { return Vec::new() };
        let row = |op: &Op| {
            vec![
                Cell::Count(op.count),
                Cell::Time(op.total_ns),
                Cell::Share(share(op.total_ns, whole)),
                Cell::text(op.op.unwrap_or("(no op)")),
            ]
        };
        let table = Block::Table(Table::new(&["kernels", "total", "%", "op"], ops.iter().map(row)));
        let mut blocks = match &ops[..] {
            [Op { op: None, .. }] => vec![Block::Text(NO_OP.into()), Block::More(vec![table])],
            _ => vec![table, Block::Hint("--slowest KERNEL shows what launched a kernel.".into())],
        };
        blocks.extend(self.launches());
        let data = json!({ "ops": ops });
        vec![Finding { kind: "device_ops", tone: Tone::Info, headline, blocks, data }]
    }
}

impl Kernels {
    fn add(&mut self, op: Option<String>, name: String, more: Kernel) {
        let kernel = self.0.entry(op).or_default().entry(name).or_default();
        kernel.count += more.count;
        kernel.total_ns = kernel.total_ns.saturating_add(more.total_ns);
        kernel.compute_ns = kernel.compute_ns.saturating_add(more.compute_ns);
        kernel.slowest = std::mem::take(&mut kernel.slowest).max(more.slowest);
    }

    /// Names the op that computes the longest. Copies and communication are causes, and are named
    /// here only where there is nothing else. A kernel that has no op stands for itself.
    fn headline(&self) -> Option<String> {
        let all = || self.0.values().flat_map(BTreeMap::values);
        let computes = all().any(|kernel| kernel.compute_ns > 0);
        let time = |kernel: &Kernel| if computes { kernel.compute_ns } else { kernel.total_ns };
        let whole = total(all().map(time));
        let mut costs = BTreeMap::<_, Nanos>::new();
        for (op, kernels) in &self.0 {
            let of_op = total(kernels.values().map(time));
            let holds_the_program = share(of_op, whole) >= NEARLY_ALL && kernels.len() > 1;
            for (name, kernel) in kernels {
                let key = match op {
                    Some(op) if !holds_the_program => ("op", op),
                    _ => ("kernel", name),
                };
                let cost = costs.entry(key).or_default();
                *cost = cost.saturating_add(time(kernel));
            }
        }
        let ((noun, name), cost) = costs.into_iter().min_by_key(|(_, cost)| Reverse(*cost))?;
        let part = percent(share(cost, whole));
        let work = if computes { "the compute" } else { "the device's work" };
        Some(format!("The costliest {noun} is {}, with {part} of {work}", shortened(name)))
    }

    /// The costliest kernels, each over the stack that launched its slowest run.
    fn launches(&self) -> Option<Block> {
        let of_ops =
            self.0.iter().flat_map(|(op, kernels)| kernels.iter().map(move |one| (op, one)));
        let mut kernels: Vec<_> =
            of_ops.filter(|(_, (_, one))| !one.slowest.1.is_empty()).collect();
        kernels.arrange_by_key(|(_, (_, kernel))| Reverse(kernel.total_ns));
        let item = |(op, (name, kernel)): (&Option<String>, (&String, &Kernel))| {
            let (time, runs) = (duration(kernel.total_ns), counted(kernel.count, "run"));
            let op = op.as_ref().map(|op| format!(", for {op}")).unwrap_or_default();
            let stack = Vec::from_iter(kernel.slowest.1.iter().rev().map(|name| printable(name)));
            (format!("{time} in {runs} of {name}{op}"), stack.join("\n"))
        };
        let items: Vec<_> = kernels.into_iter().take(STACKS).map(item).collect();
        let caption =
            "The costliest kernels of each op, with the stack that launched the slowest run:";
        (!items.is_empty())
            .then(|| Block::More(vec![Block::Text(caption.into()), Block::Folded(items)]))
    }
}

impl<'a> Op<'a> {
    fn new(op: Option<&'a str>, kernels: &'a BTreeMap<String, Kernel>) -> Option<Self> {
        let count = kernels.values().map(|kernel| kernel.count).sum();
        let total_ns = total(kernels.values().map(|kernel| kernel.total_ns));
        let (kernel, _) = kernels.iter().max_by_key(|(_, kernel)| kernel.total_ns)?;
        Some(Self { op, count, total_ns, kernel })
    }
}
