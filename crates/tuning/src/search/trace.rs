//! A search in the trace. `debugcaps report` reads these events, so their keys are promised.

use crate::reason::Reason;
use crate::summary::{Refusals, Stage, Summary};
use crate::text::shortened;
use debugcaps_core::backend::schema::{category, event};
use debugcaps_core::backend::{self, Site};
use debugcaps_core::{AsyncRange, Range, ToValue, Value};
use std::fmt::Debug;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

const CATEGORY: &str = category::TUNING;
/// Later steps of a search are only counted, so that it cannot flood the trace.
const STEPS_TRACED: u64 = 10_000;

/// Records an instant with these arguments.
macro_rules! instant {
    ($name:expr, $($key:ident = $value:expr),+ $(,)?) => {{
        static SITE: Site = Site::new(CATEGORY, $name, &[$(stringify!($key)),+]);
        backend::mark(&SITE, None, &[$($value.to_value()),+]);
    }};
}

pub(super) struct Tracer {
    /// Ties the events of a search together, within its process.
    search: u64,
    range: AsyncRange,
    steps: AtomicU64,
}

impl Tracer {
    pub(super) fn start(name: &str) -> Self {
        static SEARCH: Site = Site::new(CATEGORY, "tuning", &["search"]);
        static SEARCHES: AtomicU64 = AtomicU64::new(0);
        let search = SEARCHES.fetch_add(1, Relaxed) + 1;
        let name = format!("tuning {name}");
        let range = backend::async_range(&SEARCH, Some(&name), &[Value::Unsigned(search)]);
        Self { search, range, steps: AtomicU64::new(0) }
    }

    pub(super) fn step(&self, stage: Stage, candidate: &dyn Debug) -> Range {
        static STEP: Site = Site::new(CATEGORY, "step", &["search", "candidate"]);
        if self.steps.fetch_add(1, Relaxed) >= STEPS_TRACED {
            return Range::default();
        }
        let candidate = shortened(format_args!("{candidate:?}"));
        backend::range(&STEP, Some(stage.name()), &[self.search.to_value(), candidate.to_value()])
    }

    pub(super) fn finish(self, summary: &Summary) {
        let search = self.search;
        for (rank, refusals) in summary.refusals.iter().enumerate() {
            self.reason(event::TUNING_REFUSALS, rank, Some(refusals), &refusals.example);
        }
        for (rank, miss) in summary.nearest_misses.iter().enumerate() {
            self.reason(event::TUNING_NEAR_MISS, rank, None, miss);
        }
        for (rank, failures) in summary.failures.iter().enumerate() {
            instant!(
                event::TUNING_FAILURES,
                search = search,
                rank = rank,
                count = failures.count,
                stage = failures.stage.name(),
                candidate = failures.candidate,
                error = failures.error,
                mixed = failures.is_mixed,
            );
        }
        for (rank, timing) in summary.fastest.iter().enumerate() {
            instant!(
                event::TUNING_TIME,
                search = search,
                rank = rank,
                candidate = timing.candidate,
                time_ns = nanos(timing.time),
            );
        }
        instant!(
            event::TUNING_SUMMARY,
            search = search,
            name = summary.name,
            tried = summary.tried,
            refused = summary.refused,
            failed = summary.failed,
            timed = summary.timed,
            untimed = summary.untimed,
            winner = summary.winner,
            slowest_ns = summary.slowest.as_ref().map(|slowest| nanos(slowest.time)),
            elapsed_ns = nanos(summary.elapsed),
            untraced_steps = self.steps.load(Relaxed).saturating_sub(STEPS_TRACED),
        );
        self.range.record("tried", summary.tried);
        self.range.record("winner", &summary.winner);
    }

    fn reason(&self, event: &str, rank: usize, group: Option<&Refusals>, reason: &Reason) {
        static REASON: Site = Site::new(
            CATEGORY,
            "reason",
            &[
                "search",
                "rank",
                "count",
                "check",
                "condition",
                "operands",
                "message",
                "location",
                "candidate",
            ],
        );
        let count = group.map(|group| group.count);
        let title = group.map_or(reason.title(), Refusals::title);
        let operands = reason.operands_text();
        let message = reason.message().filter(|message| *message != title);
        let location = format!("{}:{}", reason.file(), reason.line());
        let values = [
            self.search.to_value(),
            rank.to_value(),
            count.to_value(),
            Value::Text(title),
            Value::Text(reason.condition()),
            operands.to_value(),
            message.to_value(),
            location.to_value(),
            Value::Text(reason.candidate()),
        ];
        backend::mark(&REASON, Some(event), &values);
    }
}

fn nanos(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}
