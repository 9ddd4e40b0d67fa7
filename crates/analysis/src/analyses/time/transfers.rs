//! Names the losses of a device that are not its host's doing.

use super::device::{Device, Part};
use super::loss::{BUBBLE, Loss, LossKind, Losses, NOT_LAUNCHED, QUEUED, SMALL_GAPS};
use crate::conventions::collectives::is_collective;
use crate::examined::{Activity, Examined, Work};
use crate::intervals::Interval;
use crate::json::integer;
use crate::sorting::Arrange;
use crate::units::Nanos;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

pub(super) const BYTES_KEY: &str = "bytes";

pub(super) fn add_losses(device: &Device, window: Interval, file: &Examined, losses: &mut Losses) {
    let transfers = [
        (Activity::Communication, LossKind::Communication, &device.compute),
        (Activity::Copy, LossKind::Copy, &device.kernels),
    ];
    let collectives = usual_collectives(device, file);
    for (activity, kind, hiding) in transfers {
        // Where two overlap, the time goes to the first.
        let mut counted_until = window.start;
        for work in device.work.iter().filter(|work| work.activity == activity) {
            let new = work.when.within(Interval::new(counted_until, window.end));
            if work.when.shared(window) == 0 {
                continue;
            }
            counted_until = counted_until.max(new.end);
            let exposed = new.length() - hiding.within(new);
            let mut loss = match activity {
                Activity::Communication => Loss::communicating(exposed, work.when),
                _ => Loss::once(exposed, work.when),
            };
            if let Some(bytes) =
                integer(file.timeline.arguments(&file.timeline[work.place]), BYTES_KEY)
            {
                loss.bytes = bytes.max(0) as u64;
                loss.transfer_time = work.when.length();
            }
            let kernel = file.kernel(work);
            let collective = collective_of(work, file).or_else(|| collectives.get(kernel).copied());
            losses.add(kind, collective.unwrap_or(kernel), loss);
        }
    }
    for idle in device.idle_in(window) {
        let was_launched = idle.next.is_some_and(|next| device.work[next].launch.is_some());
        let (kind, name) = match idle.part {
            _ if idle.is_bubble => (LossKind::Unknown, BUBBLE),
            Part::Latency => (LossKind::Latency, SMALL_GAPS),
            Part::Unknown if was_launched => (LossKind::Unknown, QUEUED),
            Part::Unknown => (LossKind::Unknown, NOT_LAUNCHED),
            _ => continue,
        };
        losses.add(kind, name, Loss::once(idle.when.length(), idle.when));
    }
}

/// What the program called, as in `c10d::allreduce_`.
fn collective_of<'f>(work: &Work, file: &'f Examined) -> Option<&'f str> {
    (work.activity == Activity::Communication).then_some(())?;
    file.op(work).filter(|op| is_collective(op))
}

/// For each kernel, the collective that it spends the most time on. It stands in for the launches
/// that came before the recording.
fn usual_collectives<'f>(device: &Device, file: &'f Examined) -> FxHashMap<&'f str, &'f str> {
    let mut times = BTreeMap::<_, Nanos>::new();
    for work in &device.work {
        if let Some(collective) = collective_of(work, file) {
            *times.entry((file.kernel(work), collective)).or_default() += work.when.length();
        }
    }
    let mut times = Vec::from_iter(times);
    times.arrange_by_key(|(_, time)| *time);
    times.into_iter().map(|(names, _)| names).collect()
}
