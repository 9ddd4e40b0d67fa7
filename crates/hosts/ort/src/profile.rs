//! ONNX Runtime's own profile of one run, which it writes to a file as the run ends.

use crate::view::View;
use debugcaps::backend::warn;
use ort::session::RunOptions;
use serde::Deserialize;
use std::collections::HashMap;
use std::error::Error;
use std::ops::Range;
use std::time::{Duration, Instant};
use tempfile::TempDir;

pub(crate) struct Profile {
    folder: TempDir,
    start: Instant,
}

/// A node as it ran.
pub(crate) struct Timed {
    /// As it stands in the file.
    pub(crate) name: String,
    pub(crate) kind: String,
    pub(crate) track: String,
    pub(crate) when: Range<Instant>,
    pub(crate) inputs: Vec<View<'static>>,
    pub(crate) outputs: Vec<View<'static>>,
}

#[derive(Deserialize)]
struct Event {
    #[serde(skip)]
    name: String,
    tid: i64,
    ts: u64,
    dur: u64,
    args: Arguments,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    op_name: String,
    provider: String,
    input_type_shape: Shapes,
    output_type_shape: Shapes,
}

/// Each has one type, with its shape.
type Shapes = Vec<HashMap<String, Vec<usize>>>;

impl Event {
    fn has_a_body(&self) -> bool {
        matches!(&*self.args.op_name, "If" | "Loop" | "Scan")
    }
}

impl Profile {
    /// Profiles the run with `options`, which must start at once.
    pub(crate) fn start(options: &mut RunOptions) -> Result<Self, Box<dyn Error>> {
        let folder = tempfile::tempdir()?;
        options.enable_profiling(folder.path().join("run"))?;
        Ok(Self { folder, start: Instant::now() })
    }

    /// In order of time, without the nodes of loops' and branches' bodies.
    pub(crate) fn nodes(self) -> Result<Vec<Timed>, Box<dyn Error>> {
        let file = self
            .folder
            .path()
            .read_dir()?
            .next()
            .ok_or("no profile was written; leave out the session's own `with_profiling`")??;
        let text = std::fs::read(file.path())?;
        let (mut events, mut busy_until) =
            (events(&String::from_utf8_lossy(&text)), HashMap::new());
        // A body's nodes are written before their loop.
        events.sort_by_key(|event| (event.ts, !event.has_a_body()));
        let at = |micros| self.start + Duration::from_micros(micros);
        let views = |shapes: Shapes| {
            shapes
                .into_iter()
                .flatten()
                .map(|(dtype, shape)| View::described(&dtype, shape))
                .collect()
        };
        let node = |event: Event| {
            let has_a_body = event.has_a_body();
            let Event { name, tid, ts, dur, args } = event;
            let name = name.strip_suffix("_kernel_time")?.to_owned();
            let busy_until = busy_until.entry(tid).or_insert(0);
            if ts < *busy_until && ts + dur <= *busy_until {
                return None;
            }
            if has_a_body {
                *busy_until = ts + dur;
            }
            Some(Timed {
                name,
                kind: args.op_name,
                track: format!(
                    "ONNX Runtime, {}",
                    args.provider.trim_end_matches("ExecutionProvider")
                ),
                when: at(ts)..at(ts + dur),
                inputs: views(args.input_type_shape),
                outputs: views(args.output_type_shape),
            })
        };
        Ok(events.into_iter().filter_map(node).collect())
    }
}

/// The file is JSON but for the names, which some versions do not escape. So each is cut out by what stands
/// around it, and the rest is parsed.
fn events(text: &str) -> Vec<Event> {
    let event = |record: &str| {
        let (before, rest) = record.split_once(r#""name" :""#)?;
        let (name, arguments) = rest.rsplit_once(r#"","args" :"#)?;
        let nameless = format!(r#"{{"cat":"Node"{before}"args":{arguments}"#);
        let event = serde_json::Deserializer::from_str(&nameless).into_iter().next()?.ok()?;
        Some(Event { name: name.into(), ..event })
    };
    let records = text.split("\n{\"cat\" : ").filter_map(|record| record.strip_prefix("\"Node\""));
    let records: Vec<_> = records.collect();
    let events: Vec<_> = records.iter().copied().filter_map(event).collect();
    if let lost @ 1.. = records.len() - events.len() {
        warn(format_args!("the times of {lost} nodes in ONNX Runtime's profile cannot be read"));
    }
    events
}
