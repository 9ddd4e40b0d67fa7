//! Says a cause in a sentence, with what usually helps.

use super::loss::{BETWEEN_LAUNCHES, Cause, Loss, LossKind, NOT_LAUNCHED, Nature, UNMARKED};
use crate::content::shortened;
use crate::conventions::collectives::is_send_or_receive;
use crate::conventions::host::{is_allocating, is_launching, is_loading, is_synchronization};
use crate::examined::named;
use crate::units::{Nanos, counted, duration, percent, share};
use unit_prefix::NumberPrefix;

/// With fewer waits than this, fusing launches has nothing to work on.
const MANY_LAUNCHES: u64 = 10;
/// An instance with this share of the judged time has no moment of its own.
const THROUGHOUT: f64 = 0.95;

/// What a gain is measured against. Each is a mean over the ranks.
pub(super) struct Scale {
    pub(super) judged: Nanos,
    pub(super) steady: Nanos,
    pub(super) steps: u64,
    /// How much of the steady time those take.
    pub(super) in_steps: Nanos,
    pub(super) rank_count: usize,
    /// Whether the job has ranks that were not given.
    pub(super) lacks_ranks: bool,
    pub(super) has_devices: bool,
}

pub(super) fn bubble_sentence(bubble: Nanos, scale: &Scale) -> String {
    format!(
        "Ranks that send to each other wait for the other side for {} of the time, which is no rank's fault. \
        In a pipeline that is the bubble, which more microbatches shrink",
        percent(share(bubble, scale.steady))
    )
}

impl Cause {
    /// What it is, what it costs, when it was worst, and what usually helps.
    pub(super) fn sentence(&self, scale: &Scale) -> String {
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
            false if self.loss.nature == Nature::OfOneThread => {
                (format!("On the busiest thread, {}", shortened(&self.name)), String::new())
            }
            false => (shortened(&self.name).into(), String::new()),
        };
        let verb = if scale.has_devices || self.kind != LossKind::Host { "costs" } else { "takes" };
        let part = percent(share(gain, scale.steady));
        let start = duration(worst.start);
        let moment = match count {
            _ if share(worst.length(), scale.steady) >= THROUGHOUT => String::new(),
            2.. => format!(", at its worst from {start} into the trace"),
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
            (count, steps @ 2..) if count >= 2 * steps => {
                format!("{} a step", counted((count + steps / 2) / steps, "time"))
            }
            (count, _) => counted(count, "time"),
        };
        let (what, cure) = match self.kind {
            LossKind::Host if self.name == BETWEEN_LAUNCHES && self.loss.count < MANY_LAUNCHES => {
                ("The host's work around its few launches".into(), "")
            }
            LossKind::Host if self.loss.nature == Nature::Delegated => (
                format!("Waiting for the threads that launch during {name}"),
                "Look at what those threads did then, or record after warm-up",
            ),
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
                    name if is_synchronization(name) => {
                        "It waits while the device is idle, so the runtime was busy with something else"
                    }
                    name if is_launching(name) => {
                        "A launch is that slow when it loads its kernel, so record after warm-up"
                    }
                    _ if self.loss.nature == Nature::Rare && scale.steps < 3 => {
                        "Most of its calls are quick, so this may be first use; record after warm-up"
                    }
                    _ if self.loss.nature == Nature::Rare => {
                        "Most of its calls are quick, so look at the slow ones"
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
                match self.loss.nature {
                    Nature::Upload => (
                        what,
                        "It copies to the device and waits; pin the memory, and copy without blocking",
                    ),
                    _ => (what, "Synchronise less often, or later"),
                }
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
