//! A strict reader of our own Chrome traces, which shares no code with the product.

use serde_json::Value;
use std::path::Path;

/// A whole trace in memory.
pub struct Trace {
    /// The document.
    pub json: Value,
    /// Its complete events, by track and then by start.
    pub slices: Vec<Slice>,
}

/// One complete event. Times are in nanoseconds.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the fields are those of the Chrome format")]
pub struct Slice {
    pub name: String,
    pub category: String,
    pub pid: u64,
    pub tid: u64,
    pub start: u64,
    pub end: u64,
    pub args: Value,
    /// The names of the enclosing slices and this one's, joined by `/`.
    pub path: String,
}

impl Slice {
    /// Its length in milliseconds.
    pub fn millis(&self) -> f64 {
        (self.end - self.start) as f64 / 1e6
    }

    /// Whether the range never ended.
    pub fn is_unfinished(&self) -> bool {
        self.args["unfinished"] == true
    }
}

impl Trace {
    /// Reads a file, as [`Trace::parse`].
    #[track_caller]
    pub fn read(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        Self::parse(&std::fs::read(path).unwrap_or_else(|error| panic!("{path:?}: {error}")))
    }

    /// Fails the test unless this is strict JSON in which no two slices of a track cross.
    #[track_caller]
    pub fn parse(bytes: &[u8]) -> Self {
        let json: Value = serde_json::from_slice(bytes).expect("the trace is strict JSON");
        let events = json["traceEvents"].as_array().expect("the trace has events");
        let mut slices: Vec<_> = events.iter().filter(|e| e["ph"] == "X").map(slice).collect();
        slices.sort_by_key(|s| (s.pid, s.tid, s.start, std::cmp::Reverse(s.end)));
        let mut enclosing: Vec<Slice> = Vec::new();
        for slice in &mut slices {
            enclosing.retain(|o| (o.pid, o.tid) == (slice.pid, slice.tid) && o.end > slice.start);
            if let Some(parent) = enclosing.last() {
                assert!(slice.end <= parent.end, "{slice:?} crosses {parent:?}");
                slice.path = format!("{}/{}", parent.path, slice.name);
            }
            enclosing.push(slice.clone());
        }
        Self { json, slices }
    }

    /// The events of one phase, in file order.
    pub fn phase(&self, phase: &str) -> Vec<&Value> {
        self.json["traceEvents"].as_array().unwrap().iter().filter(|e| e["ph"] == phase).collect()
    }

    /// The events of one phase and name, in file order.
    pub fn events(&self, phase: &str, name: &str) -> Vec<&Value> {
        self.phase(phase).into_iter().filter(|event| event["name"] == name).collect()
    }

    /// The slices of one name.
    pub fn named(&self, name: &str) -> Vec<&Slice> {
        self.slices.iter().filter(|slice| slice.name == name).collect()
    }

    /// The only slice of that name.
    #[track_caller]
    pub fn one(&self, name: &str) -> &Slice {
        let found = self.named(name);
        assert_eq!(found.len(), 1, "slices named {name:?}");
        found[0]
    }

    /// Every slice's path.
    pub fn paths(&self) -> Vec<&str> {
        self.slices.iter().map(|slice| slice.path.as_str()).collect()
    }

    /// The name of the thread or track that a slice is on.
    pub fn track_of(&self, slice: &Slice) -> &str {
        let names = self.events("M", "thread_name");
        let name = names.iter().rfind(|e| e["pid"] == slice.pid && e["tid"] == slice.tid);
        name.expect("every track has a name")["args"]["name"].as_str().unwrap()
    }

    /// The description of the first recorder: host, command, metadata, dropped events.
    pub fn run(&self) -> &Value {
        &self.events("M", "debugcaps_run")[0]["args"]
    }
}

fn slice(event: &Value) -> Slice {
    let nanos = |key: &str| (event[key].as_f64().unwrap() * 1e3).round() as u64;
    let name = event["name"].as_str().unwrap().to_owned();
    Slice {
        path: name.clone(),
        name,
        category: event["cat"].as_str().unwrap_or_default().to_owned(),
        pid: event["pid"].as_u64().unwrap(),
        tid: event["tid"].as_u64().unwrap(),
        start: nanos("ts"),
        end: nanos("ts") + nanos("dur"),
        args: event["args"].clone(),
    }
}
