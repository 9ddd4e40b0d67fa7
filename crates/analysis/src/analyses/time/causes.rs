//! The losses of all ranks as one list, the largest gain first, and a sentence on each.

use super::account::{Account, Budget};
use super::loss::{BUBBLE, Cause, Loss, LossKind};
use super::ranks::{RankWaits, UNEVEN};
use super::wording::{Scale, bubble_sentence};
use crate::content::Finding;
use crate::content::{Block, Cell, Table, Tone};
use crate::conventions::collectives::is_send_or_receive;
use crate::examined::Member;
use crate::intervals::total;
use crate::sorting::Arrange;
use crate::units::{Nanos, share};
use debugcaps_trace::schema::event;
use serde_json::{Value, json};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// How many causes get a sentence, and the share of the time that one needs for that.
const TOLD: usize = 3;
const WORTH_TELLING: f64 = 0.03;
/// A cause of this share gets one however many are larger.
const ALWAYS_TOLD: f64 = 0.08;
/// The share of the time that one needs to be listed at all.
const WORTH_LISTING: f64 = 0.005;
/// A host that marks less than this in all has no time to explain.
const TRIVIAL: Nanos = 1_000_000;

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
    if !has_devices && scale.judged < TRIVIAL {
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
    causes.arrange_by_key(|cause| Reverse(cause.loss.gain));
    let is_one_slice =
        |cause: &Cause| cause.loss.count == 1 && cause.loss.worst.length() == scale.steady;
    // Where nothing else is marked, these have all the time, and tuning has a finding of its own.
    let says_nothing = |cause: &Cause| is_one_slice(cause) || cause.name == event::TRY_CONFIG;
    if causes.iter().all(says_nothing) && bubble == 0 && !has_devices {
        return None;
    }
    let is_worth_telling = |cause: &&Cause| {
        let least = if cause.kind == LossKind::Imbalance { UNEVEN } else { WORTH_TELLING };
        share(cause.loss.gain, scale.steady) >= least
    };
    let is_told = |(place, cause): &(usize, &Cause)| {
        *place < TOLD || share(cause.loss.gain, scale.steady) >= ALWAYS_TOLD
    };
    let worth_telling = causes.iter().filter(is_worth_telling).enumerate().take_while(is_told);
    let mut blocks = Vec::new();
    for (_, cause) in worth_telling {
        blocks.push(Block::Text(cause.sentence(&scale) + "."));
        blocks.extend(cause.loss.seen.clone().map(Block::Moment));
    }
    if share(bubble, scale.steady) >= WORTH_TELLING {
        blocks.push(Block::Text(bubble_sentence(bubble, &scale) + "."));
        blocks.extend(longest_send.map(Block::Moment));
    }
    let headline = match blocks.drain(..blocks.len().min(1)).next() {
        Some(Block::Text(first)) => first.trim_end_matches('.').into(),
        _ => "No single cause of lost time stands out".into(),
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
            cause.loss.least_on_a_rank = Some(
                cause.loss.least_on_a_rank.map_or(loss.mean(), |least| least.min(loss.mean())),
            );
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
    let of_hosts = |cause: &&mut Cause| {
        matches!(cause.kind, LossKind::Host | LossKind::Sync | LossKind::Compile)
    };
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
    let transfer = sends.filter_map(|cause| cause.loss.quickest).min();
    let mut bubble =
        total(causes.extract_if(.., |cause| cause.name == BUBBLE).map(|one| one.loss.gain));
    let Some(transfer) = transfer else { return bubble };
    for cause in causes.iter_mut().filter(|cause| cause.kind == LossKind::Communication) {
        // A stage that has drained waits for the others in whatever collective comes next.
        let transfer =
            if is_a_send(cause) { transfer } else { cause.loss.least_on_a_rank.unwrap_or(0) };
        let needed = cause.needed(transfer, rank_count);
        bubble += std::mem::replace(&mut cause.loss.gain, needed) - needed;
    }
    bubble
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
}
