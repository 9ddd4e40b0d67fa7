//! Level Zero: what was never released, what was released twice, and which calls failed.

mod markers;

use super::analysis::{Analysis, Gravest};
use crate::content::Finding;
use crate::content::{Block, Cell, Table, Tone};
use crate::examined::Examined;
use crate::json::{member, text};
use crate::sorting::Arrange;
use crate::timeline::Timeline;
use crate::units::{counted, duration, parse_scaled};
use debugcaps_trace::model::{Event, Id, What};
use debugcaps_trace::schema::{Ended, category, event};
use markers::Place;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::json;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use unit_prefix::NumberPrefix;

/// How many objects are listed for people. Scripts get them all.
const ROWS_SHOWN: usize = 1000;

/// An object's process, its number there, and its handle.
type Key = (Id, u64, String);

#[derive(Default)]
pub(super) struct LevelZero {
    created: FxHashMap<Key, Object>,
    released: FxHashMap<Key, Place>,
    double_frees: Vec<DoubleFree>,
    /// The functions whose handles the recorder could not see.
    untracked: BTreeSet<String>,
    /// By function and result: how often, and the first time.
    failures: BTreeMap<(String, String), (u64, Place)>,
}

#[derive(Serialize)]
struct Object {
    kind: String,
    handle: String,
    size: Option<u64>,
    #[serde(flatten)]
    made: Call,
}

#[derive(Clone, Serialize)]
struct Call {
    call: String,
    #[serde(flatten)]
    place: Place,
}

#[derive(Serialize)]
struct DoubleFree {
    #[serde(skip)]
    key: Key,
    kind: String,
    handle: String,
    first_call: String,
    /// These two are unknown if their events were dropped.
    made: Option<Call>,
    released: Option<Call>,
    released_again: Call,
}

impl Analysis for LevelZero {
    type Summary = Gravest;
    const CATEGORIES: &[&str] = &[category::LEVEL_ZERO];

    fn event(&mut self, event: &Event) {
        let args = event.args.json();
        let field = |key| member(&args, key).map(text).unwrap_or_default();
        let number = |key| u64::try_from(parse_scaled(field(key).as_bytes(), 0)?).ok();
        let key =
            || (event.track.pid.clone(), number("id").unwrap_or(0), field("handle").into_owned());
        let call = || Call { call: field("call").into(), place: Place::of(event) };
        match (event.what, event.name()) {
            (What::Slice { .. }, function) if is_error(&field("result")) => {
                let place = Place::of(event);
                let failure = self.failures.entry((function.into(), field("result").into()));
                let (count, first) = failure.or_insert((0, place.clone()));
                *count += 1;
                if place.time_ns < first.time_ns {
                    *first = place;
                }
            }
            (What::Instant, event::L0_CREATED) => {
                let (kind, handle) = (field("kind").into(), field("handle").into());
                let object = Object { kind, handle, size: number("size"), made: call() };
                self.created.insert(key(), object);
            }
            (What::Instant, event::L0_RELEASED) => {
                _ = self.released.insert(key(), Place::of(event))
            }
            (What::Instant, event::L0_DOUBLE_FREE) => self.double_frees.push(DoubleFree {
                key: key(),
                kind: field("kind").into(),
                handle: field("handle").into(),
                first_call: field("first_call").into(),
                made: None,
                released: None,
                released_again: call(),
            }),
            (What::Instant, event::L0_UNTRACKED) => _ = self.untracked.insert(field("call").into()),
            _ => {}
        }
    }

    fn summarise(self, file: &Examined) -> Gravest {
        let mut findings = self.findings(&file.timeline);
        // A selection may have kept an object and removed its release.
        findings.retain(|finding| finding.kind != "l0_leaks" || !file.is_trimmed());
        Gravest::of(file, findings)
    }
}

impl LevelZero {
    fn findings(mut self, timeline: &Timeline) -> Vec<Finding> {
        [self.double_frees(timeline), self.failures(timeline), self.leaks(timeline)]
            .into_iter()
            .flatten()
            .collect()
    }
}

/// A result newer than its recorder is a number. In spec 1.17 these of them are no errors: a build to
/// retry or deferred, a query's true and false, and a warning.
const NO_ERRORS: [&str; 7] = [
    "0x7ff00005",
    "0x7ff00006",
    "0x7800001d",
    "0x7800001e",
    "0x78000022",
    "0x78000023",
    "0x7800001b",
];

fn is_error(result: &str) -> bool {
    let is_unknown =
        result.starts_with("0x7") && result.len() == 10 && !NO_ERRORS.contains(&result);
    result.contains("_ERROR_") || is_unknown
}

impl LevelZero {
    fn leaks(&mut self, timeline: &Timeline) -> Option<Finding> {
        let total = Some(self.created.len() as u64).filter(|&total| total > 0)?;
        let live = self.created.drain().filter(|(key, _)| !self.released.contains_key(key));
        let mut live: Vec<_> = live.map(|(_, object)| object).collect();
        markers::find(timeline, live.iter_mut().map(|object| object.made.locate()));
        live.arrange_by_key(|object| (Reverse(object.size), object.made.place.time_ns));
        let memory = live.iter().filter(|object| object.kind.ends_with("memory"));
        let bytes = memory.filter_map(|object| object.size).fold(0, u64::saturating_add);

        let is_partial = timeline.catalog.dropped() > 0;
        let owners: BTreeSet<_> = live.iter().map(|object| &object.made.place.pid).collect();
        let was_cut_short =
            timeline.catalog.runs.iter().any(|(pid, run)| {
                owners.contains(pid) && run.ending.ended != Some(Ended::Finished)
            });
        let objects = counted(live.len() as u64, "Level Zero object");
        let amount = if bytes > 0 { format!(" ({})", size(bytes)) } else { String::new() };
        let mut headline = match (live.is_empty(), was_cut_short) {
            (true, _) => format!("No Level Zero leak among {}", counted(total, "object")),
            (false, true) => format!("{objects}{amount} still live where the trace ends"),
            (false, false) => format!("{objects}{amount} never released"),
        };
        let mut blocks = Vec::new();
        if is_partial {
            headline += ": partial";
            blocks.push(Block::Text(
                "The journal dropped events, so older objects may be missing, and some of these \
                 may have been released. Raise DEBUGCAPS_MAX_SIZE, or set DEBUGCAPS_L0=leaks alone."
                    .into(),
            ));
        }
        if !live.is_empty() {
            if let Some(origins) = by_origin(&live) {
                blocks.extend([origins, Block::Text("One by one, the largest first:".into())]);
            }
            blocks.push(each(&live, owners.len() > 1));
        }
        if !self.untracked.is_empty() {
            let functions = self.untracked.iter().cloned().collect::<Vec<_>>().join(", ");
            blocks.push(Block::Text(format!("Not tracked: any object made by {functions}.")));
        }
        let tone = if live.is_empty() && !is_partial { Tone::Info } else { Tone::Warning };
        let data = json!({
            "created": total,
            "bytes": bytes,
            "partial": is_partial,
            "untracked": self.untracked,
            "live": live,
        });
        Some(Finding { kind: "l0_leaks", tone, headline, blocks, data })
    }

    fn double_frees(&mut self, timeline: &Timeline) -> Option<Finding> {
        let all = &mut self.double_frees;
        all.arrange_by_key(|free| free.released_again.place.time_ns);
        for it in all.iter_mut() {
            it.made = self.created.get(&it.key).map(|object| object.made.clone());
            let place = self.released.get(&it.key).cloned();
            it.released = place.map(|place| Call { call: it.first_call.clone(), place });
        }
        let calls = all.iter_mut().flat_map(|free| {
            free.made.iter_mut().chain(&mut free.released).chain([&mut free.released_again])
        });
        markers::find(timeline, calls.map(Call::locate));
        let first = all.first()?;
        let row = |it: &DoubleFree| {
            let calls = [it.made.as_ref(), it.released.as_ref(), Some(&it.released_again)];
            let calls = calls.map(|call| Cell::text(call.map_or("unknown".into(), Call::describe)));
            [Cell::text(&it.kind), Cell::text(&it.handle)].into_iter().chain(calls).collect()
        };
        let columns = ["Kind", "Handle", "Made by", "Released by", "And again by"];
        Some(Finding {
            kind: "l0_double_frees",
            tone: Tone::Error,
            headline: format!(
                "{}, the first in {}",
                counted(all.len() as u64, "Level Zero double free"),
                first.released_again.call
            ),
            blocks: vec![table(&columns, all.iter().map(row))],
            data: json!({ "double_frees": all }),
        })
    }

    fn failures(&mut self, timeline: &Timeline) -> Option<Finding> {
        let mut all: Vec<_> = std::mem::take(&mut self.failures).into_iter().collect();
        all.arrange_by_key(|(_, (_, first))| first.time_ns);
        markers::find(timeline, all.iter_mut().map(|((call, _), (_, first))| (&**call, first)));
        let total = all.iter().map(|(_, (count, _))| *count).reduce(u64::saturating_add)?;
        let rows = all.iter().map(|((call, result), (count, first))| {
            let (time, marker) = (Cell::Time(first.time_ns), Cell::text(first.marker()));
            vec![Cell::text(call), Cell::text(result), Cell::Count(*count), time, marker]
        });
        let data = all.iter().map(|((call, result), (count, first))| {
            json!({ "call": call, "result": result, "count": count, "first": first })
        });
        Some(Finding {
            kind: "l0_failures",
            tone: Tone::Warning,
            headline: format!("{} failed", counted(total, "Level Zero call")),
            blocks: vec![table(&["Call", "Result", "Count", "First at", "Inside"], rows)],
            data: json!({ "failures": data.collect::<Vec<_>>() }),
        })
    }
}

impl Call {
    fn locate(&mut self) -> (&str, &mut Place) {
        (&self.call, &mut self.place)
    }

    fn describe(&self) -> String {
        match self.place.markers.last() {
            Some(marker) => format!("{} in {marker}", self.call),
            None => format!("{} at {}", self.call, duration(self.place.time_ns)),
        }
    }
}

/// A leak in a loop is one row here. It is left out if it would only repeat the list.
fn by_origin(live: &[Object]) -> Option<Block> {
    let mut origins = BTreeMap::<_, (u64, u64)>::new();
    for Object { kind, size, made, .. } in live {
        let (bytes, count) = origins.entry((kind, &made.call, made.place.marker())).or_default();
        (*bytes, *count) = (bytes.saturating_add(size.unwrap_or(0)), *count + 1);
    }
    let mut origins: Vec<_> = origins.into_iter().collect();
    origins.arrange_by_key(|(_, totals)| Reverse(*totals));
    let rows = origins.iter().map(|((kind, call, marker), (bytes, count))| {
        let bytes = bytes_cell(Some(*bytes).filter(|&bytes| bytes > 0));
        vec![Cell::text(kind), Cell::Count(*count), bytes, Cell::text(call), Cell::text(marker)]
    });
    (origins.len() < live.len())
        .then(|| table(&["Kind", "Count", "Bytes", "Made by", "Inside"], rows))
}

fn each(live: &[Object], shows_process: bool) -> Block {
    let row = |Object { kind, handle, size, made }: &Object| {
        let Call { call, place } = made;
        let mut row =
            vec![Cell::text(kind), Cell::text(handle), bytes_cell(*size), Cell::text(call)];
        row.extend([Cell::Time(place.time_ns), Cell::text(place.marker())]);
        row.extend(shows_process.then(|| Cell::text(&place.pid)));
        row
    };
    let columns = ["Kind", "Handle", "Bytes", "Made by", "At", "Inside", "Pid"];
    table(&columns[..columns.len() - usize::from(!shows_process)], live.iter().map(row))
}

fn table(columns: &[&'static str], rows: impl ExactSizeIterator<Item = Vec<Cell>>) -> Block {
    let omitted = rows.len().saturating_sub(ROWS_SHOWN);
    Block::Table(Table { omitted, ..Table::new(columns, rows.take(ROWS_SHOWN)) })
}

fn bytes_cell(bytes: Option<u64>) -> Cell {
    bytes.map_or(Cell::text(""), Cell::Count)
}

fn size(bytes: u64) -> String {
    match NumberPrefix::binary(bytes as f64) {
        NumberPrefix::Standalone(bytes) => format!("{bytes} B"),
        NumberPrefix::Prefixed(prefix, number) => format!("{number:.2} {prefix}B"),
    }
}
