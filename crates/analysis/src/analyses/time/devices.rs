//! How busy each device was from its first work to its last, and its longest gaps.

use super::account::Account;
use super::device::{Device, Part, Parts};
use crate::content::Finding;
use crate::content::{Block, Cell, Table, Tone, shortened};
use crate::examined::{Examined, Member, Rank, Work};
use crate::intervals::{Interval, total};
use crate::sorting::Arrange;
use crate::timeline::Timeline;
use crate::units::{Nanos, duration, percent, share};
use debugcaps_trace::model::Kind;
use serde::Serialize;
use serde_json::{Value, json};
use std::cmp::Reverse;
use std::collections::BTreeMap;

const GAPS_KEPT: usize = 20;
/// From this share of its time, a device is simply busy, and its gaps are not listed.
const BUSY: f64 = 0.9;

/// The selected work of one device.
#[derive(Clone)]
pub(super) struct Busy {
    name: String,
    start: Nanos,
    parts: Parts,
    /// All its communication, hidden or not.
    communication: Nanos,
}

#[derive(Serialize)]
pub(super) struct Gap {
    #[serde(flatten)]
    member: Member,
    #[serde(serialize_with = "serialize_name")]
    device: String,
    start_ns: Nanos,
    duration_ns: Nanos,
    cause: &'static str,
    /// The work that ended it.
    next: String,
    /// How far into it that was launched. It is negative if the launch came before.
    launched_after_ns: Option<Nanos>,
    /// The outermost first.
    host_inside: Vec<String>,
}

/// `explained` are the rank's devices, unless the gaps between selected work say nothing.
pub(super) fn measure(
    rank: &Rank,
    explained: Option<&[Device]>,
    file: &Examined,
    gaps: &mut Vec<Gap>,
) -> Vec<Busy> {
    let timeline = &file.timeline;
    let own;
    let devices = match explained {
        Some(devices) if file.part.is_none() => devices,
        _ => {
            own =
                Device::all(rank.work.iter().filter(|work| file.is_selected(work.place)), timeline);
            &own
        }
    };
    let mut longest = Vec::new();
    let mut all = Vec::new();
    for selected in devices {
        let Some(span) = selected.busy.parts().iter().copied().reduce(Interval::hull) else {
            continue;
        };
        let whole = explained.and_then(|all| {
            Some(&all[all.binary_search_by(|device| device.name.cmp(&selected.name)).ok()?])
        });
        let device = whole.unwrap_or(selected);
        all.push(Busy {
            name: device.name.clone(),
            start: timeline.since_start(span.start),
            parts: device.parts(span),
            communication: device.communication.within(span),
        });
        longest.extend(
            whole.iter().flat_map(|device| device.busy.gaps_in(span).map(|gap| (*device, gap))),
        );
    }
    longest.arrange_by_key(|(_, gap)| Reverse(gap.length()));
    gaps.extend(
        longest
            .into_iter()
            .take(GAPS_KEPT)
            .map(|(device, gap)| Gap::new(gap, device, rank, timeline)),
    );
    all
}

pub(super) fn keep_longest(gaps: &mut Vec<Gap>) {
    gaps.arrange_by_key(|gap| {
        (Reverse(gap.duration_ns), gap.member.clone(), gap.device.clone(), gap.start_ns)
    });
    gaps.truncate(GAPS_KEPT);
}

impl Gap {
    fn new(gap: Interval, device: &Device, rank: &Rank, timeline: &Timeline) -> Self {
        let next: &Work =
            device.work[device.work.partition_point(|work| work.when.start < gap.end)];
        let parts = device.parts(gap);
        let cause = match Part::ALL.into_iter().max_by_key(|part| parts[*part]) {
            Some(Part::Host) => "late launch",
            Some(Part::Sync) => "wait",
            Some(Part::Latency) => "between kernels",
            _ => "unknown",
        };
        // On the thread that launched the next work, or else on any other.
        let on_any_thread = || {
            let threads = rank.tracks.iter().filter(|index| timeline[**index].kind == Kind::Host);
            let around = threads.filter_map(|thread| timeline.around(*thread, gap));
            around.min_by_key(|place| timeline[*place].duration())
        };
        let inside = next
            .launch
            .and_then(|launch| timeline.around(launch.track, gap))
            .or_else(on_any_thread);
        Self {
            member: rank.member.clone(),
            device: device.name.clone(),
            start_ns: timeline.since_start(gap.start),
            duration_ns: gap.length(),
            cause,
            next: timeline.name(&timeline[next.place]).into(),
            launched_after_ns: next.launch.map(|launch| timeline[launch].start - gap.start),
            host_inside: inside.map(|place| timeline.stack(place)).unwrap_or_default(),
        }
    }
}

/// A device's name in JSON.
pub(super) fn number_or_text(name: &str) -> Value {
    name.parse::<u32>().map_or(name.into(), Value::from)
}

fn serialize_name<S: serde::Serializer>(name: &str, out: S) -> Result<S::Ok, S::Error> {
    number_or_text(name).serialize(out)
}

/// A device's name for people. In a job it has its rank's too.
pub(super) fn label(member: &Member, device: &str, is_job: bool) -> String {
    let device =
        if device.parse::<u32>().is_ok() { format!("device {device}") } else { device.into() };
    if is_job { format!("{member}, {device}") } else { device }
}

/// Sorts `9` before `10`.
pub(super) fn in_order(name: &str) -> (usize, &str) {
    (name.len(), name)
}

/// `device_time` and `device_gaps`.
pub(super) fn findings(ranks: &[&[Account]], gaps: &[Gap]) -> (Option<Finding>, Option<Finding>) {
    let mut devices = Vec::new();
    for accounts in ranks {
        let mut by_name = BTreeMap::<_, Busy>::new();
        for busy in accounts.iter().flat_map(|account| &account.busy) {
            by_name
                .entry(in_order(&busy.name))
                .and_modify(|sum| sum.add(busy))
                .or_insert_with(|| busy.clone());
        }
        devices.extend(by_name.into_values().map(|busy| (&accounts[0].member, busy)));
    }
    let Some((first_member, _)) = devices.first() else { return (None, None) };
    let is_job = devices.iter().any(|(member, _)| member != first_member);
    let is_sieved = ranks
        .iter()
        .flat_map(|accounts| *accounts)
        .any(|one| !one.busy.is_empty() && one.budget.is_none());
    let is_busy = devices.iter().all(|(_, busy)| busy.share() >= BUSY);
    let gaps = longest_gaps(gaps, devices.len() > 1, is_job).filter(|_| !is_busy);
    (Some(device_time(devices, is_job, is_sieved)), gaps)
}

impl Busy {
    fn share(&self) -> f64 {
        if self.parts.total() == 0 { 1.0 } else { share(self.parts.busy(), self.parts.total()) }
    }

    fn hidden(&self) -> Nanos {
        self.communication - self.parts[Part::Communication]
    }

    /// Adds a later cycle.
    fn add(&mut self, later: &Self) {
        self.parts += later.parts;
        self.communication += later.communication;
    }

    fn to_json(&self, member: &Member) -> Value {
        let parts = &self.parts;
        let mut json = json!({
            "device": number_or_text(&self.name),
            "start_ns": self.start,
            "span_ns": parts.total(),
            "busy_ns": parts.busy(),
            "compute_ns": parts[Part::Compute],
            "communication_ns": self.communication,
            "overlap_ns": self.hidden(),
            "idle": {
                "late_launch_ns": parts[Part::Host],
                "wait_ns": parts[Part::Sync],
                "between_kernels_ns": parts[Part::Latency],
                "unknown_ns": parts[Part::Unknown],
            },
        });
        member.add_to(&mut json);
        json
    }
}

fn device_time(mut devices: Vec<(&Member, Busy)>, is_job: bool, is_sieved: bool) -> Finding {
    let data = Vec::from_iter(devices.iter().map(|(member, busy)| busy.to_json(member)));
    devices.arrange_by(|a, b| a.1.share().total_cmp(&b.1.share()));
    let [least, most] = [0, devices.len() - 1].map(|place| percent(devices[place].1.share()));
    let range = if least == most { least } else { format!("{least} to {most}") };
    let who = match devices.len() {
        1 => "the device".into(),
        count => format!("the {count} devices"),
    };
    let what = if is_sieved { "The selected work" } else { "Work" };
    let mut headline =
        format!("{what} kept {who} busy for {range} of the time from its start to its end");
    let communication = total(devices.iter().map(|(_, busy)| busy.communication));
    if communication > 0 {
        let hidden = total(devices.iter().map(|(_, busy)| busy.hidden()));
        headline += &format!(
            ". Compute hid {} of the communication",
            percent(share(hidden, communication))
        );
    }
    let label = |(member, busy): &(&Member, Busy)| label(member, &busy.name, is_job);
    let row = |device: &(&Member, Busy)| {
        let busy = &device.1;
        vec![
            Cell::Time(busy.parts.total()),
            Cell::Time(busy.parts.busy()),
            Cell::Share(busy.share()),
            Cell::Time(busy.parts[Part::Compute]),
            Cell::Time(busy.communication),
            Cell::Time(busy.hidden()),
            Cell::Text(label(device)),
        ]
    };
    let columns = ["span", "busy", "busy %", "compute", "communication", "hidden", "device"];
    let blocks =
        vec![Block::More(vec![Block::Table(Table::new(&columns, devices.iter().map(row)))])];
    Finding {
        kind: "device_time",
        tone: Tone::Info,
        headline,
        blocks,
        data: json!({ "devices": data }),
    }
}

fn longest_gaps(gaps: &[Gap], has_many_devices: bool, is_job: bool) -> Option<Finding> {
    let longest = gaps.first()?;
    let mut headline = format!("The longest gap lasted {}", duration(longest.duration_ns));
    if let Some(inside) = longest.host_inside.last() {
        headline += &format!(", while the host was inside {}", shortened(inside));
    }
    let row = |gap: &Gap| {
        let mut cells =
            vec![Cell::Time(gap.start_ns), Cell::Time(gap.duration_ns), Cell::text(gap.cause)];
        cells.extend(has_many_devices.then(|| Cell::Text(label(&gap.member, &gap.device, is_job))));
        cells.push(match &gap.host_inside[gap.host_inside.len().saturating_sub(2)..] {
            [] => Cell::text("nothing that was recorded"),
            innermost => Cell::Text(innermost.join(" > ")),
        });
        cells
    };
    let mut columns = vec!["start", "length", "cause"];
    columns.extend(has_many_devices.then_some("device"));
    columns.push("the host was inside");
    let blocks = vec![Block::More(vec![Block::Table(Table::new(&columns, gaps.iter().map(row)))])];
    Some(Finding {
        kind: "device_gaps",
        tone: Tone::Info,
        headline,
        blocks,
        data: json!({ "gaps": gaps }),
    })
}
