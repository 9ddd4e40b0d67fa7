//! The budget of each device, and the sentence that opens a report.

use super::account::{Account, Budget};
use super::device::{Part, Parts};
use super::devices::{in_order, label, number_or_text};
use super::ranks::RankWaits;
use super::steps::JobSteps;
use crate::content::Finding;
use crate::content::{Block, Cell, Plot, Table, Tone};
use crate::examined::Member;
use crate::intervals::total;
use crate::sorting::Arrange;
use crate::units::{Nanos, duration, percent, share};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// A device that computes for this share of the time has nothing else worth fixing.
const NEARLY_ALL: f64 = 0.9;
/// If less of the trace is judged, the report says so.
const MOST_OF_THE_TRACE: f64 = 0.8;

/// How many devices the picture shows: those that compute the least.
const DRAWN: usize = 16;

/// One device over all its rank's files.
struct Summed<'a> {
    member: &'a Member,
    name: &'a str,
    start: Nanos,
    judged: Parts,
    steady: Parts,
    is_used: bool,
}

pub(super) fn finding(
    ranks: &[&[Account]],
    steps: Option<&JobSteps>,
    waits: &RankWaits,
) -> Option<Finding> {
    let mut devices: Vec<_> = ranks.iter().flat_map(|accounts| sum_cycles(accounts)).collect();
    let first_member = devices.first()?.member;
    let is_job = devices.iter().any(|device| device.member != first_member);
    let data = json!({ "devices": Vec::from_iter(devices.iter().map(Summed::to_json)) });
    let headline = headline(ranks, &devices, steps, waits);

    let computing = |device: &Summed| share(device.judged[Part::Compute], device.judged.total());
    devices.arrange_by(|a, b| computing(a).total_cmp(&computing(b)));
    let label = |device: &Summed| label(device.member, device.name, is_job);
    let shares =
        |device: &Summed| Part::ALL.map(|part| share(device.judged[part], device.judged.total()));
    let row = |device: &Summed| {
        let mut cells = vec![Cell::Time(device.judged.total())];
        cells.extend(shares(device).map(Cell::Share));
        cells.push(Cell::Text(label(device)));
        cells
    };
    let columns = [&["time"][..], &Part::ALL.map(Part::label), &["device"]].concat();
    let rows =
        devices.iter().take(DRAWN).map(|device| (label(device), shares(device).into())).collect();
    let plot = Plot::Parts { legend: Part::ALL.map(Part::label).into(), rows };
    let mut caption = "Each device's judged time, by what it did or waited for".to_owned();
    if devices.len() > DRAWN {
        caption += &format!(", for the {DRAWN} that compute the least");
    }
    let blocks = vec![
        Block::Plot(caption, plot),
        Block::Table(Table::new(&columns, devices.iter().map(row))),
    ];
    Some(Finding { kind: "budget", tone: Tone::Info, headline, blocks, data })
}

fn sum_cycles(accounts: &[Account]) -> Vec<Summed<'_>> {
    let mut by_name = BTreeMap::new();
    for budget in accounts.iter().filter_map(|account| account.budget.as_ref()) {
        for device in &budget.devices {
            let sum = by_name.entry(in_order(&device.name)).or_insert_with(|| Summed {
                member: &accounts[0].member,
                name: &device.name,
                start: budget.judged.start,
                judged: Parts::default(),
                steady: Parts::default(),
                is_used: false,
            });
            sum.judged += device.judged;
            sum.steady += device.steady;
            sum.is_used |= device.is_used;
        }
    }
    by_name.into_values().collect()
}

impl Summed<'_> {
    fn to_json(&self) -> Value {
        let mut json = json!({
            "device": number_or_text(self.name),
            "start_ns": self.start,
            "total_ns": self.judged.total(),
        });
        for part in Part::ALL {
            json[format!("{}_ns", part.label())] = self.judged[part].into();
        }
        self.member.add_to(&mut json);
        json
    }
}

fn headline(
    ranks: &[&[Account]],
    devices: &[Summed],
    steps: Option<&JobSteps>,
    waits: &RankWaits,
) -> String {
    let used: Vec<_> = devices.iter().filter(|device| device.is_used).collect();
    let count = used.len().max(1) as Nanos;
    let time =
        total(used.iter().map(|device| device.steady.total())) / count - waits.for_a_late_start;
    let computing =
        share(total(used.iter().map(|device| device.steady[Part::Compute])) / count, time).min(1.0);
    let computes = match used.len() {
        1 => format!("the device computes for {}", percent(computing)),
        count => format!("the {count} devices compute for {}", percent(computing)),
    };
    let budgets =
        || ranks.iter().flat_map(|accounts| *accounts).filter_map(|one| one.budget.as_ref());
    let step_count = |budgets: &mut dyn Iterator<Item = &Budget>| {
        budgets.map(|one| one.steady_steps).sum::<u64>()
    };
    let of_ranks = ranks
        .iter()
        .map(|accounts| step_count(&mut accounts.iter().filter_map(|one| one.budget.as_ref())));
    let step_count = of_ranks.max().unwrap_or(0);
    let mut headline = match steps.filter(|_| step_count > 0) {
        Some(_) if step_count == 1 => format!(
            "The step takes {}, and {computes} of it",
            duration(steps.and_then(JobSteps::only).unwrap_or(time))
        ),
        Some(steps) => match steps.usual_step(step_count) {
            Some(usual) => format!("A step takes {}, and {computes} of it", duration(usual)),
            None => format!(
                "The {step_count} steps take {}, and {computes} of that time",
                duration(time)
            ),
        },
        None => format!("The work takes {}, and {computes} of that time", duration(time)),
    };
    if budgets().any(|budget| budget.has_whole_graphs) {
        headline += ". But that counts whole graphs, with their gaps and communication; \
            to see inside them, record with --cuda-graph-trace=node";
    } else if computing >= NEARLY_ALL {
        headline += ", so only faster kernels would help much";
    }
    let of_trace = budgets().map(|budget| budget.share_of_trace).fold(0.0, f64::max);
    if of_trace < MOST_OF_THE_TRACE && step_count == 0 {
        let outside = percent(1.0 - of_trace);
        headline += &format!(
            ". That is from the first launch to the last work; {outside} of the trace lies outside"
        );
    }
    headline
}
