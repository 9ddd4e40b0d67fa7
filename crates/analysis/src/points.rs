//! Events with no duration: counters and instants.

use crate::json::{key_text, members, text};
use crate::sorting::Arrange;
use crate::units::Nanos;
use debugcaps_trace::model::{Event, Id, What};
use debugcaps_trace::schema::category;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Value, json};

/// The counters and instants of a trace.
#[derive(Default)]
pub(crate) struct Points {
    counters: FxHashMap<(Id, String), Counter>,
    instants: FxHashMap<String, u64>,
}

/// One series of one process. The figures are of its finite samples.
#[derive(Serialize)]
#[expect(missing_docs, reason = "the fields are the keys of docs/reference/report-json.md")]
pub struct Counter {
    pub name: String,
    pub pid: Value,
    pub samples: u64,
    pub not_finite: u64,
    pub min: f64,
    pub mean: f64,
    pub max: f64,
    pub last: f64,
    #[serde(skip)]
    last_time: Nanos,
}

/// The instants of one name.
#[derive(Serialize)]
#[expect(missing_docs, reason = "the fields are the keys of docs/reference/report-json.md")]
pub struct Instant {
    pub name: String,
    pub count: u64,
}

impl Points {
    #[inline]
    pub(crate) fn event(&mut self, event: &Event) {
        if matches!(event.what, What::Instant | What::Counter) {
            self.add(event);
        }
    }

    fn add(&mut self, event: &Event) {
        match event.what {
            // Samples have a finding of their own, and one event may stand for many.
            What::Instant if event.category() == category::PYTHON => {}
            What::Instant => match self.instants.get_mut(event.name()) {
                Some(count) => *count += 1,
                None => _ = self.instants.insert(event.name().into(), 1),
            },
            What::Counter => samples(event, |name, value| {
                let counter = self.counters.entry((event.track.pid.clone(), name));
                counter.or_insert_with_key(Counter::new).add(event.time, value);
            }),
            _ => {}
        }
    }

    pub(crate) fn has_instant(&self, name: &str) -> bool {
        self.instants.contains_key(name)
    }

    /// Counters by name, and how many instants each name has.
    pub(crate) fn finish(self) -> (Vec<Counter>, FxHashMap<String, u64>) {
        let mut counters: Vec<_> = self.counters.into_iter().collect();
        counters.arrange_by(|((a_pid, a), _), ((b_pid, b), _)| (a, a_pid).cmp(&(b, b_pid)));
        (counters.into_iter().map(|(_, counter)| counter).collect(), self.instants)
    }
}

impl Counter {
    fn new((pid, name): &(Id, String)) -> Self {
        let (name, pid, last_time) = (name.clone(), json!(pid), Nanos::MIN);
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

/// Gives `sample` the name and the value of each series in a counter's event.
pub(crate) fn samples(event: &Event, mut sample: impl FnMut(String, f64)) {
    members(&event.args.json(), |series, value| {
        let Ok(value) = text(value).parse() else { return };
        let mut name = event.name().to_owned();
        if let Some(tie) = event.tie {
            name += &format!("[{}]", text(tie.id));
        }
        if series != b"value" {
            name += &format!(" {}", key_text(series));
        }
        sample(name, value);
    });
}
