//! The JSON of `rocprofv3 --output-format json`: for each process, tables of names and lists of
//! records that refer to them. The tables may come last, so it is read twice.

mod walk;

use super::document::Document;
use super::output::{Found, Output, Queue};
use super::stored::Stored;
use crate::json::{Object, integer, items, member, text};
use crate::units::MAX_NANOS;
use anyhow::{Result, bail};
use debugcaps_trace::model::{Description, Origin, Sink, What};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use walk::{ROOT, walk};

const TABLES: [&str; 5] =
    ["metadata", "agents", "kernel_symbols", "strings.buffer_records", "strings.marker_api"];
/// The `type` of an agent that is a GPU.
const GPU: i64 = 2;

/// Whether a text that starts with `head` is such a file.
pub(super) fn is_at(head: &[u8]) -> bool {
    let object = head.trim_ascii_start().strip_prefix(b"{").unwrap_or_default();
    object.trim_ascii_start().starts_with(format!("\"{ROOT}\"").as_bytes())
}

pub(super) fn read(stored: &Stored, sink: &mut dyn Sink) -> Result<Document> {
    let mut processes = FxHashMap::<usize, Tables>::default();
    walk(stored, &|path| TABLES.contains(&path), &mut |process, path, json| {
        processes.entry(process).or_default().add(path, json);
        Ok(())
    })?;
    let mut output = Output::new(sink);
    let stop = walk(stored, &|path| list_at(path).is_some(), &mut |process, path, json| {
        let tables = processes.entry(process).or_default();
        tables.record(list_at(path).unwrap_or(path), json, &mut output)
    })?;
    match (output.events, stop) {
        (0, Some((line, _))) => {
            bail!("rocprofv3's JSON is cut off or damaged at line {line}, before its first record")
        }
        (0, None) if output.document.damage.skipped_events > 0 => {
            bail!("no record has the form that rocprofv3 writes; give its file unchanged")
        }
        (0, None) => bail!(
            "this output of rocprofv3 has no kernel, copy or call; record with `rocprofv3 --sys-trace`"
        ),
        (_, Some(place)) => {
            output.document.damage.skip(place, "the rest of the file is cut off or not valid JSON")
        }
        (_, None) => {}
    }
    for Tables { pid, program, host, .. } in processes.into_values() {
        output.describe([pid, pid], Description::Process(program))?;
        output.describe([pid, pid], Description::Origin(Origin { rank: None, group: pid }))?;
        if let Some(host) = host {
            output.document.set("host_name", host);
        }
    }
    Ok(output.finish()?)
}

/// The name of the list of records at `path`, if that is one.
fn list_at(path: &str) -> Option<&str> {
    path.strip_prefix("buffer_records.").or(path.strip_prefix("callback_records."))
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
            "agents" if integer(json, "type") == Some(GPU) => {
                let index = integer(json, "gpu_index").or(integer(json, "logical_node_type_id"));
                let handle = string(member(json, "id")?, "handle")?.parse().ok()?;
                self.gpus.insert(handle, index.unwrap_or(self.gpus.len() as i64));
            }
            "kernel_symbols" => {
                let names = ["formatted_kernel_name", "kernel_name"].map(|key| string(json, key));
                let name =
                    names.into_iter().flatten().find(|name| !name.is_empty() && name != "null");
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

impl Size {
    fn list(&self) -> [u64; 3] {
        [self.x, self.y, self.z]
    }
}

impl Tables {
    /// Its category is the name of its `list`, as in rocprofv3's own Perfetto traces.
    fn record(&self, list: &str, json: &[u8], output: &mut Output) -> Result<()> {
        if !list.ends_with("_api") && !matches!(list, "kernel_dispatch" | "memory_copy") {
            output.leave_out(1, "record", list);
            return Ok(());
        }
        let record: Record = serde_json::from_slice(json).unwrap_or_default();
        let time = |time: Option<i64>| time.filter(|time| (0..=MAX_NANOS).contains(time));
        let (Some(start), Some(end)) = (time(record.start_timestamp), time(record.end_timestamp))
        else {
            output.document.damage.skipped_events += 1;
            return Ok(());
        };
        let correlation = record.correlation_id.internal;
        let operation =
            self.operations.get(record.kind).and_then(|names| names.get(record.operation));
        let gpu = |agent: &Handle| self.gpus.get(&agent.handle).copied();
        let queue = |gpu: Option<i64>, name| Queue::new(self.pid, gpu.unwrap_or(0), name);
        let mut args = Object::default();
        args.add("correlation", correlation);
        let (name, queue) = match (list, &record.dispatch_info) {
            (_, Some(dispatch)) => {
                args.add("grid", dispatch.grid_size.list());
                args.add("workgroup", dispatch.workgroup_size.list());
                let name = format!("queue {}", dispatch.queue_id.handle);
                (self.kernels.get(&dispatch.kernel_id), Some(queue(gpu(&dispatch.agent_id), name)))
            }
            ("memory_copy", _) => {
                args.add("bytes", record.bytes);
                let device = gpu(&record.dst_agent_id).or(gpu(&record.src_agent_id));
                let name = format!("copies of stream {}", record.stream_id.handle);
                (operation, Some(queue(device, name)))
            }
            ("marker_api", _) => (self.messages.get(&correlation).or(operation), None),
            _ => (operation, None),
        };
        let mut ids = [self.pid, record.thread_id];
        if let Some(queue) = queue {
            args.add("device", queue.device);
            args.add("stream", record.stream_id.handle);
            ids = output.queue(queue)?;
            output.arrows.target([self.pid, correlation], ids, start..end)?;
        } else {
            output.arrows.source([self.pid, correlation], ids, start)?;
        }
        let is_mark = operation.is_some_and(|name| name == "roctxMarkA");
        let what = if is_mark { What::Instant } else { What::until(end) };
        let found = Found::new(ids, start, what, name.map_or(list, String::as_str).as_bytes());
        Ok(output.event(Found { category: list.as_bytes(), args: args.json(), ..found })?)
    }
}
