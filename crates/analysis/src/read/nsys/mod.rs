//! Nsight Systems' SQLite export. Its events get the categories and keys that PyTorch gives them.

mod database;

use super::document::Document;
use super::scratch::on_disk;
use super::streams::Streams;
use crate::producers::pytorch::split_nvtx_name;
use crate::units::{MAX_NANOS, Nanos};
use anyhow::{Result, bail, ensure};
use database::{Database, Row};
use debugcaps_trace::model::{
    Args, Description, Event, Labels, Origin, Reach, Sink, Tie, Track, What,
};
use debugcaps_trace::stages::Arrows;
use rusqlite::types::ValueRef;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Map, Value, json};
use std::path::Path;

/// The tables of calls, with their categories.
const CALLS: [(&str, &str); 4] = [
    ("CUPTI_ACTIVITY_KIND_RUNTIME", "cuda_runtime"),
    ("CUBLAS_EVENTS", "cublas_api"),
    ("CUDNN_EVENTS", "cudnn_api"),
    ("OSRT_API", "osrt_api"),
];
/// How the tables of other interfaces start. An export has them only if they were traced.
const UNREAD: [&str; 8] = [
    "MPI_COLLECTIVES",
    "MPI_P2P",
    "MPI_START",
    "OPENMP_EVENT",
    "OPENGL_",
    "VULKAN_",
    "DX12_",
    "NCCL_",
];
/// What every table of device work starts with.
const WORK: [&str; 6] = ["start", "end", "globalPid", "deviceId", "streamId", "correlationId"];
/// By CUPTI's number for the direction.
const COPIES: [&str; 14] = [
    "",
    "HtoD",
    "DtoH",
    "HtoA",
    "AtoH",
    "AtoA",
    "AtoD",
    "DtoA",
    "DtoD",
    "HtoH",
    "PtoP",
    "unified HtoD",
    "unified DtoH",
    "unified DtoD",
];

/// `file` holds the content of what the user called `path`.
pub(super) fn read(file: &Path, path: &Path, sink: &mut impl Sink) -> Result<Document> {
    let mut database = Database::open(file)?;
    if database.tables.iter().any(|table| table.starts_with("rocpd_")) {
        bail!(
            "it is a rocpd database of rocprofv3; convert it, and give the result: \
             rocpd convert --output-format pftrace -i {}",
            path.display()
        );
    }
    let is_known = |table: &String| table == "StringIds" || table.starts_with("CUPTI_ACTIVITY_");
    if !database.tables.iter().any(is_known) {
        let tables = database.tables[..database.tables.len().min(5)].join(", ");
        let tables = if tables.is_empty() { "no table" } else { &tables };
        bail!(
            "it is an SQLite database, but no export of Nsight Systems (it has {tables}); have its \
             profiler write Chrome JSON or a Perfetto trace"
        );
    }
    let (labels, streams, threads, document) = Default::default();
    let mut reader = Reader {
        sink,
        labels,
        streams,
        threads,
        document,
        arrows: Arrows::new(on_disk),
        events: 0,
    };
    reader.calls(&mut database)?;
    reader.device_work(&mut database)?;
    reader.nvtx(&mut database)?;
    reader.describe(&mut database)?;
    let Reader { mut document, mut arrows, events, sink, .. } = reader;
    if let (0, Some(problem)) = (events, database.problems.first()) {
        bail!("its SQLite data is cut off or damaged; export it again: {problem}");
    }
    ensure!(
        events > 0,
        "this export of Nsight Systems has no kernel, call or NVTX range; record with \
         `nsys profile --trace cuda,nvtx`"
    );
    arrows.draw(sink)?;
    if !database.has("StringIds") {
        document.damage.note("it has no table StringIds, so names are missing".into());
    }
    for table in database.tables.iter().filter(|it| UNREAD.iter().any(|api| it.starts_with(api))) {
        document
            .damage
            .note(format!("left out the table {table}, which only Nsight Systems shows"));
    }
    for problem in database.problems {
        document.damage.note(problem);
    }
    Ok(document)
}

struct Reader<'a, S> {
    sink: &'a mut S,
    labels: Labels,
    streams: Streams,
    /// The pid and tid of each track that has an event.
    threads: FxHashSet<[u64; 2]>,
    arrows: Arrows,
    document: Document,
    events: u64,
}

/// The pid and the tid in a `globalTid` or `globalPid`.
fn ids(global: Option<i64>) -> [u64; 2] {
    let global = global.unwrap_or(0) as u64;
    [global >> 24 & 0xff_ffff, global & 0xff_ffff]
}

fn time(value: Option<i64>) -> Option<Nanos> {
    value.filter(|time| (-MAX_NANOS..=MAX_NANOS).contains(time))
}

fn until(end: Option<i64>) -> What {
    What::Slice { end: time(end).unwrap_or(What::NO_END), is_unfinished: time(end).is_none() }
}

impl<S: Sink> Reader<'_, S> {
    /// The start that `row` has in its first column, unless that or the end beside it is damaged.
    fn start(&mut self, row: &Row<'_>) -> Option<Nanos> {
        let has_sound_end = row.get(1) == ValueRef::Null || time(row.integer(1)).is_some();
        let start = time(row.integer(0)).filter(|_| has_sound_end);
        self.document.damage.skipped_events += u64::from(start.is_none());
        start
    }

    /// `task` is the id of an async event.
    fn emit(
        &mut self,
        (ids, time, what): ([u64; 2], Nanos, What),
        [category, name]: [&str; 2],
        mut args: Value,
        task: Option<&str>,
    ) -> Result<()> {
        self.threads.insert(ids);
        self.events += 1;
        if let Some(members) = args.as_object_mut() {
            members.retain(|_, value| !value.is_null());
        }
        let args = args.as_object().filter(|it| !it.is_empty()).map(|_| args.to_string());
        let track = Track::new(ids[0], ids[1]);
        let label = self.labels.get(category.as_bytes(), name.as_bytes());
        let mut event = Event::new(&track, time, what, label);
        event.args = Args::Json(args.as_deref().unwrap_or_default().as_bytes());
        event.tie = task.map(|id| Tie { id: id.as_bytes(), reach: Reach::Process });
        event.is_async = task.is_some();
        Ok(self.sink.event(&event)?)
    }

    fn calls(&mut self, database: &mut Database) -> Result<()> {
        let columns = ["start", "end", "globalTid", "$nameId", "correlationId", "returnValue"];
        for (table, category) in CALLS {
            database.each(table, &columns, |row| {
                let Some(start) = self.start(row) else { return Ok(()) };
                let (ids, name, correlation) = (ids(row.integer(2)), row.text(3), row.integer(4));
                // As in `cudaLaunchKernel_v7000`, with the release that brought the function.
                let plain = name.rsplit_once("_v").filter(|(_, release)| {
                    release.len() >= 4 && release.bytes().all(|byte| byte.is_ascii_digit())
                });
                if let Some(correlation) = correlation {
                    self.arrows.source([ids[0], correlation as u64], ids, start)?;
                }
                let args = json!({"correlation": correlation, "result": row.integer(5).filter(|it| *it != 0)});
                let name = plain.map_or(&*name, |(name, _)| name);
                self.emit((ids, start, until(row.integer(1))), [category, name], args, None)
            })?;
        }
        Ok(())
    }

    fn device_work(&mut self, database: &mut Database) -> Result<()> {
        let sizes = ["gridX", "gridY", "gridZ", "blockX", "blockY", "blockZ"];
        let names = ["$demangledName", "$shortName", "registersPerThread", "graphNodeId"];
        database.each(
            "CUPTI_ACTIVITY_KIND_KERNEL",
            &[&WORK[..], &sizes, &names].concat(),
            |row| {
                let size = |first: usize| [first, first + 1, first + 2].map(|it| row.integer(it));
                let args = json!({
                    "grid": size(6), "block": size(9),
                    "registers per thread": row.integer(14), "graph node id": row.integer(15),
                });
                let name =
                    Some(row.text(12)).filter(|it| !it.is_empty()).unwrap_or_else(|| row.text(13));
                self.work(row, ["kernel", &name], args)
            },
        )?;
        database.each(
            "CUPTI_ACTIVITY_KIND_MEMCPY",
            &[&WORK[..], &["bytes", "copyKind"]].concat(),
            |row| {
                let direction = row.integer(7).and_then(|kind| COPIES.get(kind as usize));
                let name = format!("Memcpy {}", direction.unwrap_or(&""));
                self.work(row, ["gpu_memcpy", name.trim_end()], json!({"bytes": row.integer(6)}))
            },
        )?;
        database.each("CUPTI_ACTIVITY_KIND_MEMSET", &[&WORK[..], &["bytes"]].concat(), |row| {
            self.work(row, ["gpu_memset", "Memset"], json!({"bytes": row.integer(6)}))
        })?;
        // By default a graph is recorded as a whole, without its kernels.
        database.each(
            "CUPTI_ACTIVITY_KIND_GRAPH_TRACE",
            &[&WORK[..], &["graphId"]].concat(),
            |row| self.work(row, ["kernel", "CUDA graph"], json!({"graph id": row.integer(6)})),
        )
    }

    fn work(&mut self, row: &Row<'_>, label: [&str; 2], mut args: Value) -> Result<()> {
        let Some(start) = self.start(row) else { return Ok(()) };
        let [pid, _] = ids(row.integer(2));
        let [device, stream] = [3, 4].map(|column| row.integer(column).unwrap_or(0));
        let ids = [pid, self.streams.tid((pid, device, "stream", stream), self.sink)?];
        (args["device"], args["stream"]) = (device.into(), stream.into());
        if let Some(correlation) = row.integer(5) {
            args["correlation"] = correlation.into();
            self.arrows.target(
                [pid, correlation as u64],
                ids,
                start..row.integer(1).unwrap_or(start),
            )?;
        }
        self.emit((ids, start, until(row.integer(1))), label, args, None)
    }

    fn nvtx(&mut self, database: &mut Database) -> Result<()> {
        let about = ["start", "end", "eventType", "globalTid", "domainId", "text", "$textId"];
        let payloads =
            ["uint64Value", "int64Value", "doubleValue", "uint32Value", "int32Value", "floatValue"];
        let mut domains = FxHashMap::<_, String>::default();
        database.each("NVTX_EVENTS", &[&about[..], &payloads].concat(), |row| {
            let ids = ids(row.integer(3));
            let text = Some(row.text(5)).filter(|it| !it.is_empty()).unwrap_or_else(|| row.text(6));
            let (name, numbers) = split_nvtx_name(&text);
            let mut args: Map<_, _> = numbers.into_iter().collect();
            let payload = (7..13).find_map(|column| match row.get(column) {
                ValueRef::Integer(number) => Some(Value::from(number)),
                ValueRef::Real(number) => Some(number.into()),
                _ => None,
            });
            args.extend(payload.map(|value| ("payload".to_owned(), value)));
            let domain = (ids[0], row.integer(4));
            let label = [domains.get(&domain).map_or("nvtx", String::as_str), name];
            // The numbers are those of ENUM_NSYS_EVENT_TYPE.
            let (what, task) = match row.integer(2) {
                Some(59 | 70) => (until(row.integer(1)), None),
                Some(60 | 71) => (What::Begin, Some(self.events.to_string())),
                Some(34 | 65) => (What::Instant, None),
                Some(75) => {
                    domains.insert(domain, text.into_owned());
                    return Ok(());
                }
                _ => return Ok(()),
            };
            let Some(start) = self.start(row) else { return Ok(()) };
            self.emit((ids, start, what), label, args.into(), task.as_deref())?;
            match (task, time(row.integer(1))) {
                (Some(task), Some(end)) => {
                    self.emit((ids, end, What::End), label, Value::Null, Some(&task))
                }
                _ => Ok(()),
            }
        })
    }

    fn describe(&mut self, database: &mut Database) -> Result<()> {
        let Self { sink, threads, document, .. } = self;
        let mut pids: Vec<_> = threads.iter().map(|[pid, _]| *pid).collect();
        pids.sort_unstable();
        pids.dedup();
        for &pid in &pids {
            // Each process counts its correlation ids from 1.
            sink.describe(
                &Track::new(pid, pid),
                Description::Origin(Origin { rank: None, group: pid }),
            )?;
        }
        database.each("PROCESSES", &["globalPid", "name"], |row| {
            let [pid, _] = ids(row.integer(0));
            if pids.binary_search(&pid).is_ok() {
                sink.describe(&Track::new(pid, pid), Description::Process(row.text(1).into()))?;
            }
            Ok(())
        })?;
        database.each("ThreadNames", &["globalTid", "$nameId"], |row| {
            if let Some(&[pid, tid]) = threads.get(&ids(row.integer(0))) {
                sink.describe(&Track::new(pid, tid), Description::Thread(row.text(1).into()))?;
            }
            Ok(())
        })?;
        database.each("TARGET_INFO_SESSION_START_TIME", &["utcEpochNs"], |row| {
            if let Some(anchor) = row.integer(0) {
                document.set("baseTimeNanoseconds", anchor);
            }
            Ok(())
        })?;
        database.each("TARGET_INFO_SYSTEM_ENV", &["name", "value"], |row| {
            if row.text(0) == "Hostname" {
                document.set("host_name", row.text(1));
            }
            Ok(())
        })
    }
}
