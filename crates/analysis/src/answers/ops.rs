//! Which op costs the device's time?

use super::{Answer, Question, Subject};
use crate::content::{Block, Cell, Table, Tone, shortened};
use crate::findings::Finding;
use crate::producers::without_counters;
use crate::timeline::Work;
use crate::units::{Nanos, duration, percent, share};
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::json;
use std::collections::BTreeMap;

const NO_OP: &str = "No kernel was launched inside an op. To see ops, mark ranges around the \
    launches, and record the host's calls too.";

/// By op, and then by kernel.
#[derive(Default)]
pub(super) struct Ops(BTreeMap<Option<String>, BTreeMap<String, (u64, Nanos)>>);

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
        let (lineage, mut sums) = (&subject.lineage, FxHashMap::<_, (u64, Nanos)>::default());
        for work @ Work { place, .. } in
            lineage.work().iter().filter(|it| subject.is_selected(it.place))
        {
            let slice = lineage.slice(*place);
            add(sums.entry((lineage.op(*work), slice.name)).or_default(), (1, slice.duration()));
        }
        for ((op, kernel), sum) in sums {
            let kernels = self.0.entry(op.map(|it| without_counters(&it).into())).or_default();
            add(kernels.entry(lineage.timeline.name(kernel).into()).or_default(), sum);
        }
    }

    fn answer(self: Box<Self>) -> Vec<Answer> {
        let mut ops: Vec<_> =
            self.0.iter().filter_map(|(op, kernels)| Op::new(op.as_deref(), kernels)).collect();
        ops.sort_by_key(|op| std::cmp::Reverse(op.total_ns));
        let Some(first) = ops.first() else { return Vec::new() };
        let whole = ops.iter().map(|op| op.total_ns).fold(0, Nanos::saturating_add);
        let part =
            |time| format!("{}, {} of its work", duration(time), percent(share(time, whole)));
        let headline = match first.op {
            Some(op) => {
                format!("{} costs the device the most: {}", shortened(op), part(first.total_ns))
            }
            None => {
                let time = self.0[&None][first.kernel].1;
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
        let table = Table::new(&["kernels", "total", "%", "op"], ops.iter().map(row));
        let blocks = match (first.op, ops.len()) {
            (None, 1) => vec![Block::Text(NO_OP.into()), Block::More(vec![Block::Table(table)])],
            _ => vec![
                Block::Table(table),
                Block::Text("--slowest KERNEL shows what launched a kernel.".into()),
            ],
        };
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

impl<'a> Op<'a> {
    fn new(op: Option<&'a str>, kernels: &'a BTreeMap<String, (u64, Nanos)>) -> Option<Self> {
        let mut sum = (0, 0);
        kernels.values().for_each(|it| add(&mut sum, *it));
        let (kernel, _) = kernels.iter().max_by_key(|(_, (_, time))| time)?;
        Some(Self { op, count: sum.0, total_ns: sum.1, kernel })
    }
}

fn add(sum: &mut (u64, Nanos), (count, time): (u64, Nanos)) {
    *sum = (sum.0 + count, sum.1.saturating_add(time));
}
