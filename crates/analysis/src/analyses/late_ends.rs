//! Kernels whose recorded ends cannot be true, since later kernels of their streams end first.

use super::{Analysis, Finding, Gravest};
use crate::content::{Block, Cell, Table, Tone};
use crate::examined::Examined;
use crate::producers::pytorch::is_in_a_graph;
use crate::sorting::Arrange;
use crate::timeline::{Slice, Timeline, Track};
use crate::units::{Nanos, counted};
use debugcaps_trace::model::{Event, Id, Kind};
use rustc_hash::FxHashSet;
use serde::Serialize;
use serde_json::json;
use std::cmp::Reverse;

/// Profilers round times to microseconds, and a stream may start a kernel as another drains.
const TOLERANCE: Nanos = 10_000;
const KERNELS_KEPT: usize = 100;

#[derive(Default)]
pub(super) struct LateEnds {
    /// The starts and ends of graphs' kernels. Branches run at once, whatever stream they name.
    of_graphs: FxHashSet<(Nanos, Nanos)>,
}

#[derive(Serialize)]
struct Late<'a> {
    name: &'a str,
    pid: &'a Id,
    tid: Option<&'a Id>,
    start_ns: Nanos,
    duration_ns: Nanos,
    /// How many later kernels of its stream lie inside it.
    covered: u64,
    /// From its start to that of the next.
    at_most_ns: Nanos,
}

impl Analysis for LateEnds {
    type Summary = Gravest;
    const CATEGORIES: &[&str] = &["kernel"];

    fn event(&mut self, event: &Event) {
        if is_in_a_graph(&event.args.json()) {
            self.of_graphs.insert((event.time, event.end()));
        }
    }

    fn summarise(self, file: &Examined) -> Gravest {
        Gravest::of(file, self.findings(&file.timeline))
    }
}

impl LateEnds {
    fn findings(self, timeline: &Timeline) -> Vec<Finding> {
        let streams = timeline.tracks.iter().filter(|track| {
            track.kind == Kind::Device && timeline.catalog[track.known].facts.stream.is_some()
        });
        let mut late: Vec<_> =
            streams.flat_map(|track| on_stream(track, &self.of_graphs, timeline)).collect();
        late.arrange_by_key(|kernel| Reverse(kernel.duration_ns - kernel.at_most_ns));
        let count = late.len() as u64;
        late.truncate(KERNELS_KEPT);
        let Some(Late { name, covered, .. }) = late.first() else { return Vec::new() };
        let later = counted(*covered, "later kernel");
        let headline = match count {
            1 => format!("The end of one kernel, {name}, covers {later} of its stream"),
            _ => format!(
                "The ends of {} cover later ones of their streams",
                counted(count, "kernel")
            ),
        };
        let row = |it: &Late| {
            let times = [it.start_ns, it.duration_ns, it.at_most_ns].map(Cell::Time);
            times.into_iter().chain([Cell::Count(it.covered), Cell::text(it.name)]).collect()
        };
        let advice = "A stream runs one kernel at a time, so the profiler has probably recorded such an \
                      end late, and the kernel's time is too high. The figures use the recorded times.";
        let table = Table::new(
            &["start", "recorded", "until the next", "covers", "kernel"],
            late.iter().map(row),
        );
        let blocks = vec![Block::Text(advice.into()), Block::Table(table)];
        let data = json!({ "count": count, "kernels": late });
        vec![Finding { kind: "late_ends", tone: Tone::Warning, headline, blocks, data }]
    }
}

fn on_stream<'a>(
    track: &'a Track,
    of_graphs: &FxHashSet<(Nanos, Nanos)>,
    timeline: &'a Timeline,
) -> Vec<Late<'a>> {
    let is_sound = |it: &&Slice| {
        it.role().is_device_work() && it.duration() > 0 && !of_graphs.contains(&(it.start, it.end))
    };
    let mut kernels = track.slices.iter().filter(is_sound).peekable();
    let mut late = Vec::new();
    while let Some(kernel) = kernels.next() {
        let is_inside =
            |it: &&Slice| it.start > kernel.start && it.end.saturating_add(TOLERANCE) < kernel.end;
        let Some(next) = kernels.next_if(is_inside) else { continue };
        let more = std::iter::from_fn(|| kernels.next_if(|later| later.end <= kernel.end)).count();
        late.push(Late {
            name: timeline.name(kernel),
            pid: &track.pid,
            tid: track.tid.as_ref(),
            start_ns: kernel.start - timeline.catalog.span().0,
            duration_ns: kernel.duration(),
            covered: 1 + more as u64,
            at_most_ns: next.start - kernel.start,
        });
    }
    late
}
