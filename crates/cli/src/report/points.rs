//! Events with no duration: counters and instants.

use crate::read::{Event, Id, key_text, members, text};
use crate::units::Nanos;
use rustc_hash::FxHashMap;
use serde::Serialize;

#[derive(Default)]
pub(super) struct Points {
    counters: FxHashMap<(Id, String), Counter>,
    instants: FxHashMap<String, u64>,
}

/// One series of one process. The figures are of its finite samples.
#[derive(Serialize)]
pub(super) struct Counter {
    pub(super) name: String,
    pub(super) pid: Id,
    pub(super) samples: u64,
    pub(super) not_finite: u64,
    pub(super) min: f64,
    pub(super) mean: f64,
    pub(super) max: f64,
    pub(super) last: f64,
    #[serde(skip)]
    last_time: Nanos,
}

#[derive(Serialize)]
pub(super) struct Instant {
    pub(super) name: String,
    pub(super) count: u64,
}

impl Points {
    pub(super) fn event(&mut self, event: &Event) {
        match event.phase {
            b'i' | b'I' | b'R' | b'n' => match self.instants.get_mut(&*event.name()) {
                Some(count) => *count += 1,
                None => _ = self.instants.insert(event.name().into_owned(), 1),
            },
            b'C' => members(event.args_json(), |series, value| {
                let Ok(value) = text(value).parse() else { return };
                let mut name = event.name().into_owned();
                if !event.id().is_empty() {
                    name += &format!("[{}]", key_text(event.id()));
                }
                if series != b"value" {
                    name += &format!(" {}", key_text(series));
                }
                let counter =
                    self.counters.entry((event.pid(), name)).or_insert_with_key(Counter::new);
                counter.add(event.ts.unwrap_or_default(), value);
            }),
            _ => {}
        }
    }

    /// Counters by name, and instants with the most frequent first.
    pub(super) fn finish(self) -> (Vec<Counter>, Vec<Instant>) {
        let mut counters: Vec<_> = self.counters.into_values().collect();
        counters.sort_by(|a, b| (&a.name, &a.pid).cmp(&(&b.name, &b.pid)));
        let mut instants: Vec<_> =
            self.instants.into_iter().map(|(name, count)| Instant { name, count }).collect();
        instants.sort_by(|a, b| b.count.cmp(&a.count).then_with(|| a.name.cmp(&b.name)));
        (counters, instants)
    }
}

impl Counter {
    fn new((pid, name): &(Id, String)) -> Self {
        let (name, pid, last_time) = (name.clone(), pid.clone(), Nanos::MIN);
        let [min, mean, max, last] = [f64::NAN; 4];
        Self { name, pid, samples: 0, not_finite: 0, min, mean, max, last, last_time }
    }

    fn add(&mut self, time: Nanos, value: f64) {
        self.samples += 1;
        if !value.is_finite() {
            self.not_finite += 1;
            return;
        }
        let finite = (self.samples - self.not_finite) as f64;
        self.mean = if finite == 1.0 { value } else { self.mean + (value - self.mean) / finite };
        (self.min, self.max) = (self.min.min(value), self.max.max(value));
        if time >= self.last_time {
            (self.last_time, self.last) = (time, value);
        }
    }
}
