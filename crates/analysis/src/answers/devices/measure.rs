//! The times of each device. All are unions of intervals over its streams, never sums.

use super::idle::{Explainer, Gap, Idle, number_or_text};
use crate::answers::subject::{Member, Subject};
use crate::intervals::{Interval, Union};
use crate::producers;
use crate::producers::collectives::is_communication;
use crate::timeline::{Lineage, Work};
use crate::units::{Nanos, share};
use debugcaps_trace::model::Role;
use serde::Serialize;
use std::collections::BTreeMap;

/// How many parts of its span a device's activity is drawn in.
const CELLS: i64 = 240;

#[derive(Serialize)]
pub(super) struct Device {
    #[serde(flatten)]
    pub(super) member: Member,
    #[serde(serialize_with = "number_or_text")]
    pub(super) device: String,
    pub(super) start_ns: Nanos,
    pub(super) span_ns: Nanos,
    pub(super) busy_ns: Nanos,
    pub(super) compute_ns: Nanos,
    pub(super) communication_ns: Nanos,
    pub(super) overlap_ns: Nanos,
    pub(super) idle: Idle,
    #[serde(skip)]
    pub(super) activity: Vec<f64>,
    #[serde(skip)]
    pub(super) share_of_trace: f64,
}

impl Device {
    pub(super) fn busy_share(&self) -> f64 {
        if self.span_ns == 0 { 1.0 } else { share(self.busy_ns, self.span_ns) }
    }

    pub(super) fn order(&self) -> impl Ord {
        (&self.member, self.device.len(), &self.device, self.start_ns)
    }
}

/// Each device that has selected work, with its longest gaps.
pub(super) fn devices(subject: &Subject) -> Vec<(Device, Vec<Gap>)> {
    let (lineage, mut devices) = (&subject.lineage, BTreeMap::<_, Vec<Work>>::new());
    for work in lineage.work().chunk_by(|a, b| a.place.track == b.place.track) {
        let track = work[0].place.track;
        devices.entry((lineage.group(track), name(track, lineage))).or_default().extend(work);
    }
    let mut explainer = Explainer::new(subject);
    devices
        .into_iter()
        .filter_map(|((_, name), work)| measure(name, work, subject, &mut explainer))
        .collect()
}

/// Where a producer does not say which device a track is of, each process stands for one.
fn name(track: u32, lineage: &Lineage) -> String {
    let catalog = &lineage.timeline.catalog;
    let row = &catalog.rows[track as usize];
    let of_process =
        || catalog.process_of(row).name.clone().unwrap_or(format!("pid {}", row.track.pid));
    producers::device(catalog, row).unwrap_or_else(of_process)
}

/// A selection chooses only the span. Work that it leaves out has kept the device busy all the same.
fn measure(
    device: String,
    mut work: Vec<Work>,
    subject: &Subject,
    explainer: &mut Explainer,
) -> Option<(Device, Vec<Gap>)> {
    let lineage = &subject.lineage;
    let selected = work.iter().filter(|it| subject.is_selected(it.place));
    let (first, last) = selected
        .map(|it| lineage.interval(it.place))
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
    work.sort_by_key(|it| lineage.slice(it.place).start);

    let mut communicates = subject.test_of_names(is_communication);
    let [mut all, mut compute, mut communication]: [Vec<Interval>; 3] = Default::default();
    for slice in work.iter().map(|it| lineage.slice(it.place)) {
        let interval = (slice.start.max(first), slice.end.min(last));
        all.push(interval);
        if communicates(slice.name) {
            communication.push(interval);
        } else if slice.role() != Role::Copy {
            compute.push(interval);
        }
    }
    let [busy, compute, communication] = [all, compute, communication].map(Union::from_iter);
    let member = subject.member(work[0].place.track);
    let (idle, gaps) = explainer.explain(&busy, &work, &member, &device);
    let (span_ns, shown) = (last - first, subject.selected.catalog.span());
    let edge =
        |cell: i64| first + (i128::from(span_ns) * i128::from(cell) / i128::from(CELLS)) as Nanos;
    let activity =
        |cell| share(busy.within((edge(cell), edge(cell + 1))), edge(cell + 1) - edge(cell));
    let device = Device {
        member,
        device,
        start_ns: subject.since_start(first),
        span_ns,
        busy_ns: busy.length(),
        compute_ns: compute.length(),
        communication_ns: communication.length(),
        overlap_ns: communication.overlap(&compute),
        idle,
        activity: (0..CELLS).map(activity).collect(),
        share_of_trace: share(span_ns, shown.1.saturating_sub(shown.0)),
    };
    Some((device, gaps))
}
