//! Which op costs the device's time, and what launched the costliest kernels?

use super::question::{Answer, Question};
use super::subject::Subject;
use crate::content::{Block, Cell, Table, Tone, printable, shortened};
use crate::findings::Finding;
use crate::producers::without_counters;
use crate::timeline::Work;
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

/// By op, and then by kernel.
#[derive(Default)]
pub(super) struct Ops(BTreeMap<Option<String>, BTreeMap<String, Kernel>>);

#[derive(Default)]
struct Kernel {
    count: u64,
    total_ns: Nanos,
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

impl Question for Ops {
    fn look(&mut self, subject: &Subject) {
        let (lineage, mut sums) = (&subject.lineage, FxHashMap::<_, (u64, Nanos, Work)>::default());
        let time = |work: Work| lineage.slice(work.place).duration();
        for &work in lineage.work().iter().filter(|it| subject.is_selected(it.place)) {
            let key = (lineage.op(work), lineage.slice(work.place).name);
            let (count, total, slowest) = sums.entry(key).or_insert((0, 0, work));
            (*count, *total) = (*count + 1, total.saturating_add(time(work)));
            *slowest = std::cmp::max_by_key(work, *slowest, |it| time(*it));
        }
        let mut sums = Vec::from_iter(sums);
        sums.sort_by_key(|(_, (_, total, _))| Reverse(*total));
        for (place, ((op, name), (count, total, slowest))) in sums.into_iter().enumerate() {
            let kernels = self.0.entry(op.map(|it| without_counters(&it).into())).or_default();
            let kernel = kernels.entry(lineage.timeline.name(name).into()).or_default();
            (kernel.count, kernel.total_ns) =
                (kernel.count + count, kernel.total_ns.saturating_add(total));
            if let Some(launch) =
                slowest.launch.filter(|_| place < STACKS && time(slowest) > kernel.slowest.0)
            {
                kernel.slowest = (time(slowest), lineage.stack(launch));
            }
        }
    }

    fn answer(self: Box<Self>) -> Vec<Answer> {
        let mut ops: Vec<_> =
            self.0.iter().filter_map(|(op, kernels)| Op::new(op.as_deref(), kernels)).collect();
        ops.sort_by_key(|op| Reverse(op.total_ns));
        let Some(first) = ops.first() else { return Vec::new() };
        let whole = ops.iter().map(|op| op.total_ns).fold(0, Nanos::saturating_add);
        let part =
            |time| format!("{}, {} of its work", duration(time), percent(share(time, whole)));
        let headline = match first.op {
            Some(op) => {
                format!("{} costs the device the most: {}", shortened(op), part(first.total_ns))
            }
            None => {
                let time = self.0[&None][first.kernel].total_ns;
                format!(
                    "The costliest kernel outside any op is {}: {}",
                    shortened(first.kernel),
                    part(time)
                )
            }
        };
        let row = |op: &Op| {
            let (total, part) = (Cell::Time(op.total_ns), Cell::Share(share(op.total_ns, whole)));
            vec![Cell::Count(op.count), total, part, Cell::text(op.op.unwrap_or("(no op)"))]
        };
        let table = Block::Table(Table::new(&["kernels", "total", "%", "op"], ops.iter().map(row)));
        let mut blocks = match (first.op, ops.len()) {
            (None, 1) => vec![Block::Text(NO_OP.into()), Block::More(vec![table])],
            _ => vec![table, Block::Text("--slowest KERNEL shows what launched a kernel.".into())],
        };
        blocks.extend(self.launches());
        let finding = Finding {
            kind: "device_ops",
            tone: Tone::Info,
            headline,
            blocks,
            data: json!({ "ops": ops }),
        };
        vec![Answer { topic: "Device time by op", finding }]
    }
}

impl Ops {
    /// The costliest kernels, each over the stack that launched its slowest run.
    fn launches(&self) -> Option<Block> {
        let mut kernels: Vec<_> =
            self.0.values().flatten().filter(|(_, it)| !it.slowest.1.is_empty()).collect();
        kernels.sort_by_key(|(_, kernel)| Reverse(kernel.total_ns));
        let item = |(name, kernel): (&String, &Kernel)| {
            let caption = format!(
                "{} in {} of {name}",
                duration(kernel.total_ns),
                counted(kernel.count, "run")
            );
            (
                caption,
                Vec::from_iter(kernel.slowest.1.iter().rev().map(|it| printable(it))).join("\n"),
            )
        };
        let items: Vec<_> = kernels.into_iter().take(STACKS).map(item).collect();
        let caption = Block::Text(
            "The costliest kernels, each of which has the stack that launched it:".into(),
        );
        (!items.is_empty()).then(|| Block::More(vec![caption, Block::Folded(items)]))
    }
}

impl<'a> Op<'a> {
    fn new(op: Option<&'a str>, kernels: &'a BTreeMap<String, Kernel>) -> Option<Self> {
        let count = kernels.values().map(|it| it.count).sum();
        let total_ns = kernels.values().map(|it| it.total_ns).fold(0, Nanos::saturating_add);
        let (kernel, _) = kernels.iter().max_by_key(|(_, it)| it.total_ns)?;
        Some(Self { op, count, total_ns, kernel })
    }
}
