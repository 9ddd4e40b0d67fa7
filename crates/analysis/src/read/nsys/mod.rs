//! Nsight Systems' SQLite export. Its events get the categories and keys that PyTorch gives them.

mod database;
mod processes;
mod session;

use super::document::Document;
use super::output::{Found, Ids, Output, Queue};
use crate::json::Object;
use crate::units::counted;
use anyhow::{Result, bail, ensure};
use database::{Database, Row};
use debugcaps_trace::model::{Reach, Sink, Tie, What};
use rusqlite::types::ValueRef;
use rustc_hash::{FxHashMap, FxHashSet};
use session::{Session, Span};
use std::collections::BTreeSet;
use std::path::Path;

/// The tables of calls, with their categories.
const CALLS: [(&str, &str); 4] = [
    ("CUPTI_ACTIVITY_KIND_RUNTIME", "cuda_runtime"),
    ("CUBLAS_EVENTS", "cublas_api"),
    ("CUDNN_EVENTS", "cudnn_api"),
    ("OSRT_API", "osrt_api"),
];
/// By CUPTI's number for the direction.
const DIRECTIONS: [&str; 14] = [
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
/// By the numbers of `ENUM_CUDA_MEM_KIND`, which are not CUPTI's.
const MEMORIES: [&str; 7] =
    ["pageable", "pinned", "device", "array", "managed", "device static", "managed static"];

/// The numbers of `ENUM_NSYS_EVENT_TYPE`. Those of `nvtxt` are from a text file that was merged in.
mod event_type {
    pub(super) const MARK: i64 = 34;
    pub(super) const PUSH_POP: i64 = 59;
    pub(super) const START_END: i64 = 60;
    pub(super) const NVTXT_MARK: i64 = 65;
    pub(super) const NVTXT_PUSH_POP: i64 = 70;
    pub(super) const NVTXT_START_END: i64 = 71;
    pub(super) const DOMAIN: i64 = 75;
    /// Names of categories, threads, files and devices, and the end of a domain.
    pub(super) const NO_EVENTS: [i64; 10] = [33, 39, 64, 72, 73, 74, 76, 97, 98, 99];
}

/// `file` holds the content of what the user called `path`.
pub(super) fn read(file: &Path, path: &Path, sink: &mut dyn Sink) -> Result<Document> {
    let mut database = Database::open(file)?;
    check_profiler(&database, path)?;
    let mut reader = Reader {
        output: Output::new(sink),
        session: Session::read(&mut database)?,
        threads: FxHashSet::default(),
        device_users: BTreeSet::new(),
    };
    reader.calls(&mut database)?;
    reader.kernels(&mut database)?;
    reader.copies(&mut database)?;
    reader.graphs(&mut database)?;
    reader.nvtx(&mut database)?;
    reader.describe(&mut database)?;
    let mut output = reader.output;
    if let (0, Some(problem)) = (output.events, database.problems.first()) {
        bail!("its SQLite data is cut off or damaged; export it again: {problem}");
    }
    ensure!(
        output.events > 0,
        "this export of Nsight Systems has no kernel, call or NVTX range; record with \
         `nsys profile --trace cuda,nvtx`"
    );
    if !database.has("StringIds") {
        output.document.damage.note("it has no table StringIds, so names are missing".into());
    }
    for (table, rows) in database.unread_events() {
        output.leave_out(rows, "row", table);
    }
    for problem in database.problems {
        output.document.damage.note_a_loss(problem);
    }
    Ok(output.finish()?)
}

/// Refuses the database of any other program.
fn check_profiler(database: &Database, path: &Path) -> Result<()> {
    ensure!(
        !database.tables.iter().any(|table| table.starts_with("rocpd_")),
        "it is a rocpd database of rocprofv3; convert it, and give the result: \
         rocpd convert --output-format pftrace -i {}",
        path.display()
    );
    let is_known = |table: &String| table == "StringIds" || table.starts_with("CUPTI_ACTIVITY_");
    let first_tables = database.tables[..database.tables.len().min(5)].join(", ");
    ensure!(
        database.tables.iter().any(is_known),
        "it is an SQLite database, but no export of Nsight Systems (it has {}); have its \
         profiler write Chrome JSON or a Perfetto trace",
        if first_tables.is_empty() { "no table" } else { &first_tables }
    );
    Ok(())
}

struct Reader<'a> {
    output: Output<'a>,
    session: Session,
    /// The tracks that have an event.
    threads: FxHashSet<Ids>,
    /// The pids that have given a device work.
    device_users: BTreeSet<u64>,
}

/// `own`, and the columns that every table of device work has.
fn work_columns(own: &[&'static str]) -> Vec<&'static str> {
    [&["start", "end", "globalPid", "deviceId", "streamId", "correlationId"], own].concat()
}

/// `cudaLaunchKernel_v7000` without the release that brought the function.
fn without_release(name: &str) -> &str {
    let is_release = |text: &str| text.len() >= 4 && text.bytes().all(|byte| byte.is_ascii_digit());
    match name.rsplit_once("_v") {
        Some((function, release)) if is_release(release) => function,
        _ => name,
    }
}

impl Reader<'_> {
    /// Counts a row whose times are damaged.
    fn span(&mut self, row: &Row) -> Option<Span> {
        let span = self.session.span(row);
        self.output.document.damage.skipped_events += u64::from(span.is_none());
        span
    }

    fn emit(&mut self, found: Found, category: &str, args: &[u8]) -> Result<()> {
        self.threads.insert(found.ids);
        Ok(self.output.event(Found { category: category.as_bytes(), args, ..found })?)
    }

    fn calls(&mut self, database: &mut Database) -> Result<()> {
        let columns = ["start", "end", "globalTid", "$nameId", "correlationId", "returnValue"];
        for (table, category) in CALLS {
            database.each(table, &columns, |row| {
                let Some(span) = self.span(row) else { return Ok(()) };
                let ids @ [pid, _] = row.ids("globalTid");
                let mut args = Object::default();
                if let Some(correlation) = row.integer("correlationId") {
                    args.add("correlation", correlation);
                    self.output.arrows.source([pid, correlation as u64], ids, span.start)?;
                }
                args.add("result", row.integer("returnValue").filter(|result| *result != 0));
                let name = row.text("$nameId");
                let found =
                    Found::new(ids, span.start, span.slice(), without_release(&name).as_bytes());
                self.emit(found, category, args.json())
            })?;
        }
        Ok(())
    }

    fn kernels(&mut self, database: &mut Database) -> Result<()> {
        let grid = ["gridX", "gridY", "gridZ"];
        let block = ["blockX", "blockY", "blockZ"];
        let names = ["$demangledName", "$shortName"];
        let own = [&grid[..], &block, &names, &["registersPerThread", "graphNodeId"]].concat();
        database.each("CUPTI_ACTIVITY_KIND_KERNEL", &work_columns(&own), |row| {
            let mut args = Object::default();
            args.add("grid", grid.map(|column| row.integer(column)));
            args.add("block", block.map(|column| row.integer(column)));
            args.add("registers per thread", row.integer("registersPerThread"));
            args.add("graph node id", row.integer("graphNodeId"));
            self.work(row, "kernel", &row.first_text(names), args)
        })
    }

    fn copies(&mut self, database: &mut Database) -> Result<()> {
        let word = |words: &[&'static str], row: &Row, column| {
            words.get(usize::try_from(row.integer(column)?).ok()?).copied()
        };
        let columns = work_columns(&["bytes", "copyKind", "srcKind", "dstKind"]);
        database.each("CUPTI_ACTIVITY_KIND_MEMCPY", &columns, |row| {
            let mut args = Object::default();
            args.add("bytes", row.integer("bytes"));
            args.add("source", word(&MEMORIES, row, "srcKind"));
            args.add("destination", word(&MEMORIES, row, "dstKind"));
            let name = format!("Memcpy {}", word(&DIRECTIONS, row, "copyKind").unwrap_or(""));
            self.work(row, "gpu_memcpy", name.trim_end(), args)
        })?;
        database.each("CUPTI_ACTIVITY_KIND_MEMSET", &work_columns(&["bytes", "memKind"]), |row| {
            let mut args = Object::default();
            args.add("bytes", row.integer("bytes"));
            args.add("destination", word(&MEMORIES, row, "memKind"));
            self.work(row, "gpu_memset", "Memset", args)
        })
    }

    /// By default a graph is recorded as a whole, without its kernels.
    fn graphs(&mut self, database: &mut Database) -> Result<()> {
        let mut runs = 0;
        database.each("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", &work_columns(&["graphId"]), |row| {
            runs += 1;
            let mut args = Object::default();
            args.add("graph id", row.integer("graphId"));
            self.work(row, "kernel", "CUDA graph", args)
        })?;
        if runs > 0 {
            self.output.document.damage.note(format!(
                "it has {} of CUDA graphs without their kernels, so gaps and communication inside \
                 them count as compute; record with `nsys profile --cuda-graph-trace=node`",
                counted(runs, "run")
            ));
        }
        Ok(())
    }

    fn work(&mut self, row: &Row, category: &str, name: &str, mut args: Object) -> Result<()> {
        let Some(span) = self.span(row) else { return Ok(()) };
        let [pid, _] = row.ids("globalPid");
        let device = row.integer("deviceId").unwrap_or(0);
        let stream = row.integer("streamId").unwrap_or(0);
        let queue =
            Queue { stream: Some(stream), ..Queue::new(pid, device, format!("stream {stream}")) };
        let ids = self.output.queue(queue)?;
        self.device_users.insert(pid);
        args.add("device", device);
        args.add("stream", stream);
        if let Some(correlation) = row.integer("correlationId") {
            args.add("correlation", correlation);
            let when = span.start..span.end.unwrap_or(span.start);
            self.output.arrows.target([pid, correlation as u64], ids, when)?;
        }
        self.emit(Found::new(ids, span.start, span.slice(), name.as_bytes()), category, args.json())
    }

    /// An event's category is its domain's name.
    fn nvtx(&mut self, database: &mut Database) -> Result<()> {
        use event_type::*;
        let about = ["eventType", "globalTid", "domainId", "text", "$textId"];
        let payloads =
            ["uint64Value", "int64Value", "doubleValue", "uint32Value", "int32Value", "floatValue"];
        let domain_of = |row: &Row| (row.ids("globalTid")[0], row.integer("domainId"));
        // Rows are grouped by thread, so a domain may be made after its first use.
        let mut domains = FxHashMap::default();
        database.each_where("NVTX_EVENTS", &about, &format!("eventType = {DOMAIN}"), |row| {
            domains.insert(domain_of(row), row.first_text(["text", "$textId"]).into_owned());
            Ok(())
        })?;
        let columns = [&["start", "end"][..], &about, &payloads].concat();
        database.each("NVTX_EVENTS", &columns, |row| {
            let Some(span) = self.span(row) else { return Ok(()) };
            let name = row.first_text(["text", "$textId"]);
            let mut args = Object::default();
            match payloads
                .iter()
                .map(|column| row.get(column))
                .find(|value| *value != ValueRef::Null)
            {
                Some(ValueRef::Integer(number)) => args.add("payload", number),
                Some(ValueRef::Real(number)) => args.add("payload", number),
                _ => {}
            }
            let category = domains.get(&domain_of(row)).map_or("nvtx", String::as_str);
            let found = Found::new(row.ids("globalTid"), span.start, span.slice(), name.as_bytes());
            match row.integer("eventType").unwrap_or(0) {
                PUSH_POP | NVTXT_PUSH_POP => self.emit(found, category, args.json()),
                MARK | NVTXT_MARK => {
                    self.emit(Found { what: What::Instant, ..found }, category, args.json())
                }
                START_END | NVTXT_START_END => self.task(found, span, category, args.json()),
                other => {
                    let is_event = other != DOMAIN && !NO_EVENTS.contains(&other);
                    self.output.leave_out(is_event.into(), "row", "NVTX_EVENTS");
                    Ok(())
                }
            }
        })
    }

    /// A range that need not nest. It is an async slice of the thread that started it.
    fn task(&mut self, range: Found, span: Span, category: &str, args: &[u8]) -> Result<()> {
        let id = self.output.events.to_string();
        let tie = Some(Tie { id: id.as_bytes(), reach: Reach::Process });
        let begin = Found { what: What::Begin, is_async: true, tie, ..range };
        self.emit(begin, category, args)?;
        match span.end.filter(|_| !span.is_unfinished) {
            Some(time) => self.emit(Found { what: What::End, time, ..begin }, category, b""),
            None => Ok(()),
        }
    }
}
