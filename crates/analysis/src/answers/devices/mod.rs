//! How busy was each device, and why was it idle?

mod idle;
mod measure;

use super::question::{Answer, Question};
use super::subject::{Member, Subject};
use crate::content::{Block, Cell, Plot, Table, Tone, shortened};
use crate::findings::Finding;
use crate::units::{Nanos, duration, percent, share};
use idle::{Gap, Idle};
use measure::Device;
use serde_json::json;

/// From this share of its time, a device is simply busy.
const BUSY: f64 = 0.9;
/// How many devices a picture shows: the least busy.
const DRAWN: usize = 16;

#[derive(Default)]
pub(super) struct Devices {
    devices: Vec<Device>,
    gaps: Vec<Gap>,
}

impl Question for Devices {
    fn look(&mut self, subject: &Subject) {
        for (device, gaps) in measure::devices(subject) {
            self.devices.push(device);
            self.gaps.extend(gaps);
        }
        self.gaps.sort_by(|a, b| a.order().cmp(&b.order()));
        self.gaps.truncate(idle::GAPS_KEPT);
    }

    fn answer(mut self: Box<Self>) -> Vec<Answer> {
        self.devices.sort_by(|a, b| a.order().cmp(&b.order()));
        if self.devices.is_empty() {
            return Vec::new();
        }
        let is_busy = self.devices.iter().all(|it| it.busy_share() >= BUSY);
        let time = Answer { topic: "Devices", finding: self.time(is_busy) };
        let gaps = (!is_busy).then(|| self.longest_gaps()).flatten();
        [time]
            .into_iter()
            .chain(gaps.map(|finding| Answer { topic: "Longest gaps", finding }))
            .collect()
    }
}

impl Devices {
    fn sum(&self, figure: impl Fn(&Device) -> Nanos) -> Nanos {
        self.devices.iter().map(figure).fold(0, Nanos::saturating_add)
    }

    fn idle(&self) -> Idle {
        self.devices.iter().fold(Idle::default(), |sum, it| sum.plus(it.idle))
    }

    fn label(&self, member: &Member, device: &str) -> String {
        let is_job = self.devices.iter().any(|it| it.member != *member);
        let device =
            if device.parse::<u32>().is_ok() { format!("device {device}") } else { device.into() };
        if is_job { format!("{member}, {device}") } else { device }
    }

    fn headline(&self, is_busy: bool) -> String {
        let shares = self.devices.iter().map(Device::busy_share);
        let [least, most] =
            [shares.clone().fold(1.0, f64::min), shares.fold(0.0, f64::max)].map(percent);
        let range = if least == most { least } else { format!("{least} to {most}") };
        let mut headline = match self.devices.len() {
            1 => format!("The device was busy {range} of the time"),
            count => format!("The {count} devices were busy {range} of the time"),
        };
        if !is_busy {
            headline += self.idle().reason();
        }
        let (span, communication) = (self.sum(|it| it.span_ns), self.sum(|it| it.communication_ns));
        if communication > 0 {
            let hidden = percent(share(self.sum(|it| it.overlap_ns), communication));
            let part = percent(share(communication, span));
            headline += &format!(". Communication took {part}, and compute hid {hidden} of that");
        }
        let of_trace = self.devices.iter().map(|it| it.share_of_trace).fold(0.0, f64::max);
        if of_trace < 0.2 {
            headline += &format!(
                ". That time, from first kernel to last, is {} of the trace",
                percent(of_trace)
            );
        }
        headline
    }

    fn time(&self, is_busy: bool) -> Finding {
        let mut devices: Vec<_> = self.devices.iter().collect();
        devices.sort_by(|a, b| a.busy_share().total_cmp(&b.busy_share()));
        let label = |it: &Device| self.label(&it.member, &it.device);
        let row = |it: &&Device| {
            let mut cells =
                vec![Cell::Time(it.span_ns), Cell::Time(it.busy_ns), Cell::Share(it.busy_share())];
            cells.extend([it.compute_ns, it.communication_ns, it.overlap_ns].map(Cell::Time));
            cells.push(Cell::Text(label(it)));
            cells
        };
        let columns = ["span", "busy", "busy %", "compute", "communication", "hidden", "device"];
        let table = Block::Table(Table::new(&columns, devices.iter().map(row)));

        devices.truncate(DRAWN);
        let rows = devices.iter().map(|it| (label(it), it.activity.clone())).collect();
        let ends = ["first kernel", "last"].map(String::from);
        let parts = |it: &&Device| {
            let times = [it.busy_ns].into_iter().chain(it.idle.parts());
            (label(it), times.map(|time| share(time, it.span_ns)).collect())
        };
        let legend = ["busy"].into_iter().chain(Idle::CAUSES).collect();
        let mut blocks = vec![
            Block::Plot("Activity over time".into(), Plot::Strips { rows, ends }),
            Block::Plot(
                "Idle time by cause".into(),
                Plot::Parts { legend, rows: devices.iter().map(parts).collect() },
            ),
            table,
        ];
        blocks.extend(self.idle().sentences().into_iter().map(Block::Text));
        if is_busy {
            blocks = vec![Block::More(blocks)];
        }
        let data = json!({ "devices": self.devices });
        Finding {
            kind: "device_time",
            tone: Tone::Info,
            headline: self.headline(is_busy),
            blocks,
            data,
        }
    }

    fn longest_gaps(&self) -> Option<Finding> {
        let longest = self.gaps.first()?;
        let mut headline = format!("The longest gap lasted {}", duration(longest.duration_ns));
        if let Some(inside) = longest.host_inside.last() {
            headline += &format!(", while the host was inside {}", shortened(inside));
        }
        let has_many = self.devices.len() > 1;
        let row = |gap: &Gap| {
            let mut cells =
                vec![Cell::Time(gap.start_ns), Cell::Time(gap.duration_ns), Cell::text(gap.cause)];
            cells.extend(has_many.then(|| Cell::Text(self.label(&gap.member, &gap.device))));
            let innermost = &gap.host_inside[gap.host_inside.len().saturating_sub(2)..];
            cells.push(Cell::Text(if innermost.is_empty() {
                "nothing that was recorded".into()
            } else {
                innermost.join(" > ")
            }));
            cells
        };
        let mut columns = vec!["start", "length", "cause"];
        columns.extend(has_many.then_some("device"));
        columns.push("the host was inside");
        let blocks = vec![Block::Table(Table::new(&columns, self.gaps.iter().map(row)))];
        let data = json!({ "gaps": self.gaps });
        Some(Finding { kind: "device_gaps", tone: Tone::Info, headline, blocks, data })
    }
}
