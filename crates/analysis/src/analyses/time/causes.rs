//! The losses of all ranks as one list, the largest gain first, and a sentence on each.

use super::account::{Account, Budget};
use super::loss::{BETWEEN_LAUNCHES, BUBBLE, Cause, Loss, LossKind, NOT_LAUNCHED, UNMARKED};
use super::ranks::{RankWaits, UNEVEN};
use crate::content::Finding;
use crate::content::{Block, Cell, Table, Tone, shortened};
use crate::conventions::collectives::is_send_or_receive;
use crate::conventions::host::{is_allocating, is_launching, is_loading};
use crate::examined::{Member, named};
use crate::intervals::total;
use crate::units::{Nanos, counted, duration, percent, share};
use serde_json::{Value, json};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use unit_prefix::NumberPrefix;

/// How many causes get a sentence, and the share of the time that one needs for that.
const TOLD: usize = 3;
const WORTH_TELLING: f64 = 0.03;
/// The share of the time that one needs to be listed at all.
const WORTH_LISTING: f64 = 0.005;
/// A host that marks less than this in all has no time to explain.
const TRIVIAL: Nanos = 1_000_000;
/// An instance with this share of the judged time has no moment of its own.
const THROUGHOUT: f64 = 0.95;

/// What a gain is measured against. Each is a mean over the ranks.
struct Scale {
    judged: Nanos,
    steady: Nanos,
    steps: u64,
    /// How much of the steady time those take.
    in_steps: Nanos,
    rank_count: usize,
    /// Whether the job has ranks that were not given.
    lacks_ranks: bool,
    has_devices: bool,
}

pub(super) fn finding(ranks: &[&[Account]], waits: &RankWaits) -> Option<Finding> {
    let mut budgets: Vec<(&Member, &Budget)> = Vec::new();
    for account in ranks.iter().flat_map(|accounts| *accounts) {
        budgets.extend(account.budget.as_ref().map(|budget| (&account.member, budget)));
    }
    // Beside ranks that have devices, a process that has none only serves them.
    let has_devices = budgets.iter().any(|(_, budget)| !budget.devices.is_empty());
    budgets.retain(|(_, budget)| budget.devices.is_empty() != has_devices);
    let rank_count = budgets.chunk_by(|a, b| a.0 == b.0).count();
    (rank_count > 0).then_some(())?;
    let mean = |figure: fn(&Budget) -> Nanos| {
        total(budgets.iter().map(|(_, one)| figure(one))) / rank_count as Nanos
    };
    let scale = Scale {
        judged: mean(|budget| budget.judged.length()),
        steady: mean(|budget| budget.steady) - waits.for_a_late_start,
        steps: mean(|budget| budget.steady_steps as Nanos) as u64,
        in_steps: mean(|budget| budget.in_steps) - waits.for_a_late_start,
        rank_count,
        lacks_ranks: rank_count == 1 || ranks[0][0].world_size > rank_count as u64,
        has_devices,
    };
    if !has_devices && scale.steps == 0 && scale.judged < TRIVIAL {
        return None;
    }
    let mut causes = combine(&budgets, rank_count);
    let sends = causes.iter().filter(|cause| cause.loss.quickest.is_some());
    let longest_send =
        sends.max_by_key(|send| send.loss.worst.length()).and_then(|send| send.loss.seen.clone());
    let mut bubble = if rank_count > 1 { take_bubbles(&mut causes, rank_count) } else { 0 };
    // The ranks are compared over the whole run, whatever is selected.
    if budgets.iter().all(|(_, budget)| !budget.is_selected) {
        let waited = add_waits(&mut causes, waits, &scale) + waits.for_a_late_start;
        bubble = discount(&mut causes, waited, bubble, rank_count);
    }
    causes.retain(|cause| share(cause.loss.gain, scale.steady) >= WORTH_LISTING);
    causes.sort_by_key(|cause| Reverse(cause.loss.gain));
    let is_one_slice =
        |cause: &Cause| cause.loss.count == 1 && cause.loss.worst.length() == scale.steady;
    if causes.iter().all(is_one_slice) && bubble == 0 && !has_devices {
        return None;
    }
    let is_worth_telling = |cause: &&Cause| {
        let least = if cause.kind == LossKind::Imbalance { UNEVEN } else { WORTH_TELLING };
        share(cause.loss.gain, scale.steady) >= least
    };
    let worth_telling = causes.iter().filter(is_worth_telling).take(TOLD);
    let mut blocks = Vec::new();
    for cause in worth_telling {
        blocks.push(Block::Text(cause.sentence(&scale) + "."));
        blocks.extend(cause.loss.seen.clone().map(Block::Moment));
    }
    if let Some(sentence) = bubble_sentence(bubble, &scale) {
        blocks.push(Block::Text(sentence + "."));
        blocks.extend(longest_send.map(Block::Moment));
    }
    let headline = match blocks.drain(..blocks.len().min(1)).next() {
        Some(Block::Text(first)) => first.trim_end_matches('.').into(),
        _ => "No one loss stands out".into(),
    };
    let columns = ["gain", "%", "count", "worst at", "worst for", "kind", "cause"];
    let table = Table::new(&columns, causes.iter().map(|cause| cause.row(&scale)));
    blocks.extend((!causes.is_empty()).then(|| Block::More(vec![Block::Table(table)])));
    let data = json!({
        "total_ns": scale.steady,
        "bubble_ns": bubble,
        "causes": Vec::from_iter(causes.iter().map(Cause::to_json)),
    });
    Some(Finding { kind: "causes", tone: Tone::Info, headline, blocks, data })
}

fn combine(budgets: &[(&Member, &Budget)], rank_count: usize) -> Vec<Cause> {
    let mut causes = BTreeMap::new();
    for (member, budget) in budgets {
        for (kind, name, loss) in budget.losses.iter() {
            let new =
                || Cause { kind, name: name.into(), members: Vec::new(), loss: Loss::default() };
            let cause = causes.entry((kind, name)).or_insert_with(new);
            cause.loss.add(loss.clone());
            if cause.members.last() != Some(*member) {
                cause.members.push((*member).clone());
            }
        }
    }
    let mut causes: Vec<_> = causes.into_values().collect();
    for cause in &mut causes {
        cause.loss.gain /= rank_count as Nanos;
        cause.loss.count /= cause.members.len() as u64;
    }
    causes
}

/// Puts the ranks' waits for each other down to their causes, and returns their total.
fn add_waits(causes: &mut Vec<Cause>, waits: &RankWaits, scale: &Scale) -> Nanos {
    // What recurs goes on where a record is lost, or a rank is not yet recorded.
    let in_all = |gain: Nanos, count: u64| match count {
        2.. => gain.max((share(gain, waits.time) * scale.steady as f64) as Nanos),
        _ => gain,
    };
    let mut waited = 0;
    let of_hosts = |cause: &&mut Cause| matches!(cause.kind, LossKind::Host | LossKind::Compile);
    for Cause { name, loss, .. } in causes.iter_mut().filter(of_hosts) {
        let part = |of: &Option<(String, Nanos)>| {
            of.as_ref().filter(|(chore, _)| chore == name).map_or(0, |(_, time)| *time)
        };
        let passed_on = in_all(part(&waits.for_a_chore), loss.count);
        loss.gain += passed_on - part(&waits.of_stragglers).min(loss.gain);
        waited += passed_on;
    }
    for mut cause in waits.causes.iter().cloned() {
        cause.loss.gain = in_all(cause.loss.gain, cause.loss.count);
        waited += cause.loss.gain;
        causes.push(cause);
    }
    waited
}

/// Time inside a collective that was spent waiting for a rank is that rank's, and no network would help.
/// It is taken from where waiting is likeliest. Returns what is left of the `bubble`.
fn discount(causes: &mut [Cause], mut waited: Nanos, bubble: Nanos, rank_count: usize) -> Nanos {
    let mut take = |wanted: Nanos, part: &dyn Fn(&Cause) -> Nanos| {
        let is_communication = |cause: &&mut Cause| cause.kind == LossKind::Communication;
        let all = total(causes.iter_mut().filter(is_communication).map(|cause| part(cause)));
        for cause in causes.iter_mut().filter(is_communication) {
            cause.loss.gain -= (part(cause) as f64 * share(wanted, all).min(1.0)) as Nanos;
        }
        wanted.min(all)
    };
    let beyond_the_quickest = |cause: &Cause| {
        cause.loss.gain - cause.needed(cause.loss.quickest.unwrap_or(0), rank_count)
    };
    waited -= take(waited, &beyond_the_quickest);
    take((waited - bubble).max(0), &|cause| cause.loss.gain);
    (bubble - waited).max(0)
}

/// A pipeline's stages wait for each other by its design. No faster network would gain that time, so
/// it is no cause. Of a send and its receive, one comes last and takes only as long as the data needs.
fn take_bubbles(causes: &mut Vec<Cause>, rank_count: usize) -> Nanos {
    let is_a_send =
        |cause: &Cause| cause.loss.quickest.is_some() && is_send_or_receive(&cause.name);
    let sends = causes.iter().filter(|cause| is_a_send(cause));
    let transfer = sends.filter_map(|cause| cause.loss.quickest).min().unwrap_or(0);
    let mut bubble =
        total(causes.extract_if(.., |cause| cause.name == BUBBLE).map(|one| one.loss.gain));
    for cause in causes.iter_mut().filter(|cause| is_a_send(cause)) {
        let needed = cause.needed(transfer, rank_count);
        bubble += std::mem::replace(&mut cause.loss.gain, needed) - needed;
    }
    bubble
}

fn bubble_sentence(bubble: Nanos, scale: &Scale) -> Option<String> {
    let part = share(bubble, scale.steady);
    (part >= WORTH_TELLING).then(|| {
        format!(
            "Sends and receives wait for the other side for {} of the time, which is no rank's fault. \
            In a pipeline that is the bubble, which more microbatches shrink",
            percent(part)
        )
    })
}

impl Cause {
    /// How much of its gain is left if no instance takes longer than a `transfer`.
    fn needed(&self, transfer: Nanos, rank_count: usize) -> Nanos {
        let on_all_ranks = (self.loss.count * self.members.len() as u64) as Nanos;
        (transfer.saturating_mul(on_all_ranks) / rank_count as Nanos).min(self.loss.gain)
    }

    fn to_json(&self) -> Value {
        let Loss { gain, count, worst, bytes, transfer_time, blocker, .. } = &self.loss;
        json!({
            "kind": self.kind,
            "name": self.name,
            "ranks": Vec::from_iter(self.members.iter().filter_map(|member| member.rank)),
            "gain_ns": gain,
            "count": count,
            "start_ns": worst.start,
            "duration_ns": worst.length(),
            "blocker": blocker,
            "bytes_per_second": (*transfer_time > 0).then(|| (*bytes as f64 * 1e9 / *transfer_time as f64).round()),
        })
    }

    fn row(&self, scale: &Scale) -> Vec<Cell> {
        vec![
            Cell::Time(self.loss.gain),
            Cell::Share(share(self.loss.gain, scale.steady)),
            Cell::Count(self.loss.count),
            Cell::Time(self.loss.worst.start),
            Cell::Time(self.loss.worst.length()),
            Cell::Text(json!(self.kind).as_str().unwrap_or_default().into()),
            Cell::text(&self.name),
        ]
    }

    /// What it is, what it costs, when it was worst, and what usually helps.
    fn sentence(&self, scale: &Scale) -> String {
        let Loss { gain, count, worst, .. } = self.loss;
        // What happens in few of the steps has no cost for each.
        let amount = match scale.steps {
            steps @ 2.. if count * 2 >= steps => {
                let step = scale.in_steps as f64 / steps as f64;
                format!("{} a step", duration((share(gain, scale.steady) * step) as Nanos))
            }
            _ => duration(gain),
        };
        let is_of_some = self.members.len() < scale.rank_count
            && !matches!(self.kind, LossKind::Rank | LossKind::Imbalance);
        let whose =
            if is_of_some { format!(" on {}", named(&self.members)) } else { String::new() };
        let (what, advice) = match scale.has_devices || self.kind != LossKind::Host {
            true => self.loss_and_cure(scale),
            false => (shortened(&self.name).into(), String::new()),
        };
        let verb = if scale.has_devices || self.kind != LossKind::Host { "costs" } else { "takes" };
        let part = percent(share(gain, scale.steady));
        let start = duration(worst.start);
        let moment = match count {
            _ if share(worst.length(), scale.steady) >= THROUGHOUT => String::new(),
            2.. => format!(", at its longest from {start} into the trace"),
            _ => format!(", from {start} into the trace"),
        };
        let advice = if advice.is_empty() { advice } else { format!(". {advice}") };
        format!("{what}{whose} {verb} {amount} ({part}){moment}{advice}")
    }

    fn loss_and_cure(&self, scale: &Scale) -> (String, String) {
        let name = shortened(&self.name);
        let blocker = self.loss.blocker.as_deref().map(shortened);
        let often = match (self.loss.count, scale.steps) {
            (1, _) => "once".into(),
            (count, steps @ 2..) if count == steps => "once a step".into(),
            (count, steps @ 2..) if count > steps => {
                format!("{} a step", counted(count.div_ceil(steps), "time"))
            }
            (count, _) => counted(count, "time"),
        };
        let (what, cure) = match self.kind {
            LossKind::Host if self.name == BETWEEN_LAUNCHES => (
                "Waiting for the host between launches".into(),
                "Larger batches, graphs or fused ops usually help",
            ),
            LossKind::Host | LossKind::Unknown if self.name == UNMARKED => (
                if scale.has_devices {
                    "Waiting for code that no range marks"
                } else {
                    "Code that no range marks"
                }
                .into(),
                "Put ranges around it, or see what Python's stacks say",
            ),
            LossKind::Host => {
                let cure = match &*self.name {
                    name if is_loading(name) => "Workers or prefetching usually help",
                    name if is_allocating(name) => {
                        "Keep memory and use it again, or record after warm-up"
                    }
                    name if is_launching(name) => {
                        "A launch is that slow when it loads its kernel, so record after warm-up"
                    }
                    _ => "Shorten it, or do it while the device works",
                };
                let blocked =
                    blocker.map(|call| format!("; {call} keeps the host from running ahead"));
                return (
                    format!("Waiting for the host's {name}"),
                    format!("{cure}{}", blocked.unwrap_or_default()),
                );
            }
            LossKind::Sync => {
                let call = blocker.filter(|call| *call != name).map(|call| format!(" in {call}"));
                let what = format!(
                    "{name} blocks the host{} {often}, and the idle time after that",
                    call.unwrap_or_default()
                );
                (what, "Synchronise less often, or later")
            }
            LossKind::Communication if scale.rank_count == 1 && is_send_or_receive(&self.name) => (
                format!("Waiting in {name}"),
                "In a pipeline that is the bubble, or a slower stage; give the other ranks' traces too",
            ),
            LossKind::Communication if scale.lacks_ranks => (
                format!("Communication that nothing hides, in {name},"),
                "That includes any wait for other ranks; give their traces too",
            ),
            LossKind::Communication => (
                format!("Communication that nothing hides, in {name},"),
                "Overlap it with compute, or send less",
            ),
            LossKind::Copy if self.name.contains("Pageable") => (
                format!("{name}{}, which nothing hides,", self.rate()),
                "Its memory is pageable; pin it, and copy on another stream",
            ),
            LossKind::Copy => (
                format!("{name}{}, which nothing hides,", self.rate()),
                "Copy less, or on another stream",
            ),
            LossKind::Latency => (
                "The gap from one queued kernel to the next".into(),
                "Fewer, larger kernels usually help",
            ),
            LossKind::Unknown if self.name == NOT_LAUNCHED => (
                "Idle time that the trace cannot explain".into(),
                "The work after it has no launch; record the host's calls to the device's runtime too",
            ),
            LossKind::Unknown => (
                "Idle time that the trace cannot explain".into(),
                "Work was queued and did not start; record all the device's work, with graphs' kernels and other processes'",
            ),
            LossKind::Compile if scale.steps > 0 => (
                format!("Compiling in {name}, {often} after warm-up,"),
                "Changing shapes are the usual reason; pad them, or mark them dynamic",
            ),
            LossKind::Compile => {
                (format!("Compiling in {name}, {often},"), "A cache of compiled code usually helps")
            }
            LossKind::Rank => (
                format!("Waiting for {}", named(&self.members)),
                "Spread the work evenly, or check that machine",
            ),
            LossKind::Imbalance => {
                ("Uneven load between the ranks".into(), "Give the ranks equal work in each step")
            }
        };
        (what, cure.into())
    }

    /// As in ` at 9.9 GB/s`, where the trace has sizes.
    fn rate(&self) -> String {
        if self.loss.transfer_time == 0 || self.loss.bytes == 0 {
            return String::new();
        }
        match NumberPrefix::decimal(self.loss.bytes as f64 * 1e9 / self.loss.transfer_time as f64) {
            NumberPrefix::Standalone(rate) => format!(" at {rate:.0} B/s"),
            NumberPrefix::Prefixed(prefix, rate) => format!(" at {rate:.1} {prefix}B/s"),
        }
    }
}
