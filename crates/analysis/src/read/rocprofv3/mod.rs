//! The JSON of `rocprofv3 --output-format json`: for each process, tables of names and lists of
//! records that refer to them. The tables may come last, so it is read twice.

mod walk;

use super::document::Document;
use super::scratch::on_disk;
use super::stored::Stored;
use super::streams::Streams;
use crate::json::{integer, items, member, text};
use crate::units::MAX_NANOS;
use anyhow::{Result, bail};
use debugcaps_trace::model::{Args, Description, Event, Labels, Origin, Sink, Track, What};
use debugcaps_trace::stages::Arrows;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::json;
use std::io;
use walk::{ROOT, walk};

/// Whether a text that starts with `head` is such a file.
pub(super) fn is_at(head: &[u8]) -> bool {
    let object = head.trim_ascii_start().strip_prefix(b"{").unwrap_or_default();
    object.trim_ascii_start().starts_with(format!("\"{ROOT}\"").as_bytes())
}

/// Returns why the content ended early, too.
pub(super) fn read(stored: &Stored, sink: &mut impl Sink) -> Result<(Document, Option<io::Error>)> {
    let mut processes = FxHashMap::<usize, Tables>::default();
    let is_table = |path: &str| {
        let tables = [
            "metadata",
            "agents",
            "kernel_symbols",
            "strings.buffer_records",
            "strings.marker_api",
        ];
        tables.contains(&path)
    };
    walk(stored, &is_table, &mut |process, path, json| {
        processes.entry(process).or_default().add(path, json);
        Ok(())
    })?;
    let (labels, streams, document) = Default::default();
    let mut reader =
        Reader { sink, labels, streams, document, arrows: Arrows::new(on_disk), events: 0 };
    let (stop, broken) =
        walk(stored, &|path| path.starts_with("buffer_records."), &mut |process, path, json| {
            let list = path.trim_start_matches("buffer_records.");
            reader.record(processes.entry(process).or_default(), list, json)
        })?;
    let Reader { sink, mut arrows, mut document, events, .. } = reader;
    match (events, stop) {
        (0, Some((line, _))) => {
            bail!("rocprofv3's JSON is cut off or damaged at line {line}, before its first record")
        }
        (0, None) if document.damage.skipped_events > 0 => {
            bail!("no record has the form that rocprofv3 writes; give its file unchanged")
        }
        (0, None) => bail!(
            "this output of rocprofv3 has no kernel, copy or call; record with `rocprofv3 --sys-trace`"
        ),
        (_, Some(place)) => {
            document.damage.skip(place, "the rest of the file is cut off or not valid JSON")
        }
        (_, None) => {}
    }
    arrows.draw(sink)?;
    for Tables { pid, program, host, .. } in processes.into_values() {
        let track = Track::new(pid, pid);
        sink.describe(&track, Description::Process(program))?;
        sink.describe(&track, Description::Origin(Origin { rank: None, group: pid }))?;
        if let Some(host) = host {
            document.set("host_name", host);
        }
    }
    Ok((document, broken))
}

/// What one process's records refer to.
#[derive(Default)]
struct Tables {
    pid: u64,
    program: String,
    host: Option<String>,
    /// Each GPU's index, by its handle.
    gpus: FxHashMap<u64, i64>,
    kernels: FxHashMap<u64, String>,
    /// The names of the operations of each kind of record.
    operations: Vec<Vec<String>>,
    /// The texts of roctx's markers, by correlation id.
    messages: FxHashMap<u64, String>,
}

impl Tables {
    fn add(&mut self, path: &str, json: &[u8]) -> Option<()> {
        let string = |json, key| member(json, key).map(|value| text(value).into_owned());
        let strings = |key| {
            let mut all = Vec::new();
            items(member(json, key).unwrap_or_default(), |item| all.push(text(item).into_owned()));
            all
        };
        match path {
            "metadata" => {
                self.pid = integer(json, "pid")?.try_into().ok()?;
                self.host = member(json, "node").and_then(|node| string(node, "hostname"));
                self.program = strings("command").first()?.rsplit('/').next()?.into();
            }
            "agents" if integer(json, "type") == Some(2) => {
                let index = integer(json, "gpu_index").or(integer(json, "logical_node_type_id"));
                let handle = string(member(json, "id")?, "handle")?.parse().ok()?;
                self.gpus.insert(handle, index.unwrap_or(self.gpus.len() as i64));
            }
            "kernel_symbols" => {
                let names = ["formatted_kernel_name", "kernel_name"].map(|key| string(json, key));
                let name = names.into_iter().flatten().find(|it| !it.is_empty() && it != "null");
                self.kernels.insert(integer(json, "kernel_id")? as u64, name?);
            }
            "strings.buffer_records" => self.operations.push(strings("operations")),
            "strings.marker_api" => {
                self.messages.insert(integer(json, "key")? as u64, string(json, "value")?);
            }
            _ => {}
        }
        Some(())
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Record {
    kind: usize,
    operation: usize,
    thread_id: u64,
    correlation_id: Correlation,
    start_timestamp: Option<i64>,
    end_timestamp: Option<i64>,
    dispatch_info: Option<Dispatch>,
    stream_id: Handle,
    src_agent_id: Handle,
    dst_agent_id: Handle,
    bytes: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Correlation {
    internal: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Handle {
    handle: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Dispatch {
    agent_id: Handle,
    queue_id: Handle,
    kernel_id: u64,
    workgroup_size: Size,
    grid_size: Size,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Size {
    x: u64,
    y: u64,
    z: u64,
}

struct Reader<'a, S> {
    sink: &'a mut S,
    labels: Labels,
    streams: Streams,
    arrows: Arrows,
    document: Document,
    events: u64,
}

impl<S: Sink> Reader<'_, S> {
    /// Its category is the name of its `list`, as in rocprofv3's own Perfetto traces.
    fn record(&mut self, tables: &Tables, list: &str, json: &[u8]) -> Result<()> {
        if !list.ends_with("_api") && !matches!(list, "kernel_dispatch" | "memory_copy") {
            return Ok(());
        }
        let record: Record = serde_json::from_slice(json).unwrap_or_default();
        let time = |time: Option<i64>| time.filter(|time| (0..=MAX_NANOS).contains(time));
        let (Some(start), Some(end)) = (time(record.start_timestamp), time(record.end_timestamp))
        else {
            self.document.damage.skipped_events += 1;
            return Ok(());
        };
        let (pid, correlation) = (tables.pid, record.correlation_id.internal);
        let operation = tables.operations.get(record.kind).and_then(|it| it.get(record.operation));
        let gpu = |agent: &Handle| tables.gpus.get(&agent.handle).copied();
        let mut args = json!({ "correlation": correlation });
        let (name, queue) = match (list, &record.dispatch_info) {
            (_, Some(Dispatch { agent_id, queue_id, kernel_id, workgroup_size, grid_size })) => {
                let size = |Size { x, y, z }: &Size| json!([x, y, z]);
                (args["grid"], args["workgroup"]) = (size(grid_size), size(workgroup_size));
                (tables.kernels.get(kernel_id), Some((gpu(agent_id), "queue", queue_id.handle)))
            }
            ("memory_copy", _) => {
                args["bytes"] = record.bytes.into();
                let device = gpu(&record.dst_agent_id).or(gpu(&record.src_agent_id));
                (operation, Some((device, "copies of stream", record.stream_id.handle)))
            }
            ("marker_api", _) => (tables.messages.get(&correlation).or(operation), None),
            _ => (operation, None),
        };
        let mut tid = record.thread_id;
        if let Some((device, noun, number)) = queue {
            let device = device.unwrap_or(0);
            (args["device"], args["stream"]) = (device.into(), record.stream_id.handle.into());
            tid = self.streams.tid((pid, device, noun, number as i64), self.sink)?;
            self.arrows.target([pid, correlation], [pid, tid], start..end)?;
        } else {
            self.arrows.source([pid, correlation], [pid, tid], start)?;
        }
        self.events += 1;
        let is_mark = operation.is_some_and(|it| it == "roctxMarkA");
        let what = if is_mark { What::Instant } else { What::until(end) };
        let label = self.labels.get(list.as_bytes(), name.map_or(list, String::as_str).as_bytes());
        let (track, args) = (Track::new(pid, tid), args.to_string());
        let event = Event::new(&track, start, what, label);
        Ok(self.sink.event(&Event { args: Args::Json(args.as_bytes()), ..event })?)
    }
}
