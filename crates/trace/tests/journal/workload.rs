//! Random events on three streams, with a model of what the trace must then hold.

use debugcaps_trace::journal::{
    Deferred, Event, Folder, Prepared, Process, RangeId, Section, Settings, Stream,
};
use debugcaps_trace::{Point, Site, Split, Value};
use fastrand::Rng;
use serde_json::json;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};
use test_support::{Sandbox, Trace};

static SITE: Site = Site::new("workload", "static name", &["id", "value"]);
static REPEATED: Site = Site::new("workload", "repeated", &["value", "id"]);
static RESULT: Site = Site::new("workload", "result", &["later"]);

pub(crate) struct Workload {
    pub(crate) file: PathBuf,
    /// The name and arguments of each event, by its argument `id`.
    pub(crate) events: BTreeMap<u64, (String, serde_json::Value)>,
    pub(crate) still_open: Vec<u64>,
    random: Rng,
    last_link: RangeId,
    /// All streams use both.
    repeated: Repeated,
    result: Repeated,
    _folder: Sandbox,
}

/// A prepared event with one value.
struct Repeated {
    prepared: Prepared,
    name: String,
    json: serde_json::Value,
}

impl Repeated {
    fn new(site: &'static Site, name: &str, value: Value<'_>, json: serde_json::Value) -> Self {
        let prepared = Prepared::new(&Event { site, name: Some(name), values: &[value] });
        Self { prepared, name: name.into(), json }
    }
}

/// A stream, with the id and serial number of each range that is open on it.
struct Writer {
    stream: Stream,
    open: Vec<(u64, u64)>,
    is_thread: bool,
}

impl Workload {
    pub(crate) fn run(seed: u64, steps: u64, limit: u64) -> Self {
        let folder = Sandbox::new();
        let process = Process { host: "host".into(), pid: 7, started: 1 };
        let settings = Settings { process, limit, warn: |message| panic!("{message}") };
        let journal =
            Folder::of_trace(&folder.path("t")).join(&settings, SystemTime::now()).unwrap().journal;
        assert!(journal.describe(Section::Metadata, "seed", &Value::Unsigned(seed)));
        let mut writers = [false, true, true].map(|is_thread| Writer {
            stream: journal.stream(),
            open: Vec::new(),
            is_thread,
        });
        (1..3).for_each(|tid| writers[tid].stream.start_thread(tid as u64, "first"));

        let mut workload = Self {
            file: folder.path("t.journal/7-1-0.dcj"),
            events: BTreeMap::new(),
            still_open: Vec::new(),
            random: Rng::with_seed(seed),
            last_link: RangeId::default(),
            repeated: Repeated::new(&REPEATED, "first", Value::Absent, json!(null)),
            result: Repeated::new(&RESULT, "", Value::Absent, json!(null)),
            _folder: folder,
        };
        for id in 0..steps {
            let writer = workload.random.usize(..3);
            workload.step(id, &mut writers[writer]);
        }
        workload.still_open =
            writers.iter().flat_map(|writer| &writer.open).map(|(id, _)| *id).collect();
        workload
            .still_open
            .clone()
            .into_iter()
            .for_each(|id| workload.set(id, "unfinished", json!(true)));
        workload
    }

    /// Every event of `trace` is one that was written, unchanged, and is there once.
    pub(crate) fn assert_agrees_with(&self, trace: &Trace) {
        let mut unseen = self.events.clone();
        for event in trace
            .phase("X")
            .into_iter()
            .chain(trace.phase("i"))
            .filter(|event| event["cat"] == "workload")
        {
            let expected = unseen.remove(&event["args"]["id"].as_u64().unwrap());
            assert_eq!(
                Some((event["name"].as_str().unwrap().into(), event["args"].clone())),
                expected
            );
        }
    }

    fn step(&mut self, id: u64, Writer { stream, open, is_thread }: &mut Writer) {
        let text = self.text();
        let (value, json) = self.value(&text);
        let name = self.random.bool().then_some(text.as_str());
        let event = Event { site: &SITE, name, values: &[Value::Unsigned(id), value] };
        let any_open = self.random.choice(0..open.len());
        match (self.random.u8(..26), any_open) {
            (0..7, _) if open.len() < 12 => {
                let quickly = stream.try_begin(&SITE, name, event.values);
                open.push((id, quickly.or_else(|| stream.begin(&event)).unwrap()));
            }
            (7, _) if *is_thread => {
                if stream.try_point(Point::Mark, &SITE, name, event.values).is_none() {
                    stream.point(Point::Mark, &event);
                }
            }
            (20..22, _) if open.len() < 12 && !json.is_null() => {
                let values = [Value::Unsigned(id), value];
                let site = site_with_the_layout_of(&values);
                let event = Event { site, name, values: &values };
                open.push((id, begin_split(stream, &event, &values)));
            }
            (22, _) if open.len() < 12 => {
                let Repeated { prepared, name, json } = &mut self.repeated;
                let values = &[Value::Unsigned(id)];
                let quickly = stream.try_begin_prepared(prepared, values);
                open.push((
                    id,
                    quickly.or_else(|| stream.begin_prepared(prepared, values)).unwrap(),
                ));
                self.events.insert(id, (name.clone(), json!({ "id": id })));
                let json = json.clone();
                return self.set(id, "value", json);
            }
            (23, Some(at)) => {
                let (id, serial) = open.remove(at);
                if stream.try_end_prepared(serial, &self.result.prepared).is_none() {
                    stream.end_prepared(serial, &mut self.result.prepared);
                }
                return self.set(id, "later", self.result.json.clone());
            }
            (24, _) if self.random.u8(..4) == 0 => {
                self.repeated = Repeated::new(&REPEATED, &text, value, json.clone());
                return self.result = Repeated::new(&RESULT, "", value, json);
            }
            (8, _) => {
                let start = Instant::now() + Duration::from_micros(self.random.u64(..500));
                stream.device(
                    &Deferred::new(&event),
                    "queue",
                    &(start..start + Duration::from_micros(self.random.u64(..99))),
                    self.last_link,
                );
            }
            (9, Some(at)) if !json.is_null() => {
                let key = self.random.choice(["value", "later"]).unwrap();
                stream.note(open[at].1, key, &value);
                return self.set(open[at].0, key, json);
            }
            (10, Some(at)) => return self.last_link = stream.link(open[at].1),
            (11, Some(at)) => return stream.follow(open[at].1, self.last_link),
            (12, Some(at)) => return stream.end(open.remove(at).1),
            (13, _) if *is_thread && self.random.u8(..20) == 0 => {
                stream.end_thread();
                open.drain(..).for_each(|(id, _)| self.set(id, "unfinished", json!(true)));
                return stream.start_thread(100 + id, &text);
            }
            _ => {
                if let Some((_, serial)) = open.pop() {
                    stream.try_end(serial).unwrap_or_else(|| stream.end(serial));
                }
                return;
            }
        }
        self.events.insert(id, (event.name().into(), json!({ "id": id })));
        self.set(id, "value", json);
    }

    fn set(&mut self, id: u64, key: &str, value: serde_json::Value) {
        if !value.is_null() {
            self.events.get_mut(&id).unwrap().1[key] = value;
        }
    }

    fn text(&mut self) -> String {
        let pieces = ["a", "\"", "\\", "\n", "\0", "é", "🚀", "a longer piece of text"];
        (0..self.random.usize(..4)).map(|_| self.random.choice(pieces).unwrap()).collect()
    }

    fn value<'a>(&mut self, text: &'a str) -> (Value<'a>, serde_json::Value) {
        let (signed, small) = (self.random.i64(..) >> self.random.u32(..64), self.random.i16(..));
        let choices = [
            (Value::Absent, json!(null)),
            (Value::Bool(small > 0), json!(small > 0)),
            (Value::Unsigned(signed as u64), json!(signed as u64)),
            (Value::Signed(signed), json!(signed)),
            (Value::F32(f32::from(small) / 4.0), json!(f64::from(small) / 4.0)),
            (Value::F64(f64::from(small) / 8.0), json!(f64::from(small) / 8.0)),
            (Value::Address(signed as u64), json!(format!("{signed:#x}"))),
            (Value::Text(text), json!(text)),
        ];
        self.random.choice(choices).unwrap()
    }
}

/// One site for each type of the second value, with the name and keys of [`SITE`].
fn site_with_the_layout_of(values: &[Value<'_>; 2]) -> &'static Site {
    static SITES: [Site; 7] = [const { Site::new("workload", "static name", &["id", "value"]) }; 7];
    let layout = Split::of(values).unwrap().layout;
    SITES.iter().find(|site| site.settle_layout(layout) == layout).unwrap()
}

/// As a macro does. `values` are those of `event`.
fn begin_split(stream: &mut Stream, event: &Event<'_>, values: &[Value<'_>; 2]) -> u64 {
    let quickly = stream.try_begin(event.site, event.name, Split::of(values).unwrap());
    quickly.or_else(|| stream.begin(event)).unwrap()
}
