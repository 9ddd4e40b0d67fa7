//! Writes the table of `docs/reference/parquet.md`: a row for each slice, a group of rows at a
//! time.

use super::summary::Summary;
use crate::lineage::Traced;
use crate::merged::{Merged, Nest, Visitor};
use crate::select::{Key, Value};
use crate::units::Nanos;
use anyhow::{Context, Result};
use debugcaps_trace::model::{Memo, What};
use parquet::basic::{Compression, Encoding};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, Int64Type};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use std::io::Write;
use std::sync::Arc;

/// The version of `docs/reference/parquet.md`.
const FORMAT: &str = "1";
/// A group of rows is written at whichever comes first.
const GROUP_ROWS: usize = 1 << 15;
const GROUP_BYTES: usize = 16 << 20;

const NUMBER: &str = "int64";
const TEXT: &str = "binary";
const FLAG: &str = "boolean";
const COLUMNS: [(&str, &str); 21] = [
    ("rank", NUMBER),
    ("pid", NUMBER),
    ("tid", NUMBER),
    ("track", TEXT),
    ("kind", TEXT),
    ("category", TEXT),
    ("name", TEXT),
    ("start_ns", NUMBER),
    ("duration_ns", NUMBER),
    ("self_ns", NUMBER),
    ("depth", NUMBER),
    ("id", NUMBER),
    ("parent_id", NUMBER),
    ("launch_id", NUMBER),
    ("op", TEXT),
    ("step", NUMBER),
    ("unfinished", FLAG),
    ("args", TEXT),
    ("role", TEXT),
    ("device", TEXT),
    ("stream", TEXT),
];
/// The columns that hold what `--where` would find.
const KEYS: [&str; 6] = ["rank", "track", "op", "step", "device", "stream"];
/// Above these, the upper bits of an id are a hash.
const RANKS: u64 = 1 << 20;
const SELF_NS: usize = 9;

pub(crate) enum Cell {
    Null,
    Number(i64),
    Text(ByteArray),
    Flag(bool),
}

fn text(text: &str) -> Cell {
    Cell::Text(text.into())
}

fn as_text(value: Option<Value>) -> Cell {
    value.map_or(Cell::Null, |value| text(&value.text()))
}

fn as_number(value: Option<Value>) -> Cell {
    match value {
        Some(Value::Number(number)) => Cell::Number(number),
        Some(other) => other.text().parse().map_or(Cell::Null, Cell::Number),
        None => Cell::Null,
    }
}

/// A column's part of a group. Only the list of its own type is used.
#[derive(Default)]
struct Column {
    numbers: Vec<i64>,
    texts: Vec<ByteArray>,
    flags: Vec<bool>,
    /// For each row, 1 if it has a value.
    levels: Vec<i16>,
}

pub(super) struct Table<'a, W: Write + Send> {
    merged: &'a Merged,
    summary: &'a mut Summary,
    file: SerializedFileWriter<W>,
    columns: [Column; COLUMNS.len()],
    bytes: usize,
    anchor: Nanos,
    /// What stands in for a rank in ids.
    unranked: u64,
    /// Each category and name, so that rows share their bytes.
    labels: Memo<[ByteArray; 2]>,
    keys: [Key; KEYS.len()],
}

impl<'a, W: Write + Send> Table<'a, W> {
    pub(super) fn new(out: W, merged: &'a Merged, summary: &'a mut Summary) -> Result<Self> {
        let column = |(name, kind)| {
            format!("optional {kind} {name}{};", if kind == TEXT { " (STRING)" } else { "" })
        };
        let schema =
            parse_message_type(&format!("message slices {{ {} }}", COLUMNS.map(column).join(" ")))?;
        let clock = if merged.anchor().is_some() { "unix" } else { "trace" };
        let about = [("debugcaps.format", FORMAT), ("debugcaps.clock", clock)];
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_key_value_metadata(Some(
                about.map(|(key, value)| KeyValue::new(key.into(), String::from(value))).into(),
            ));
        // These rise from row to row, and never repeat.
        for name in ["start_ns", "id"] {
            properties = properties
                .set_column_dictionary_enabled(name.into(), false)
                .set_column_encoding(name.into(), Encoding::DELTA_BINARY_PACKED);
        }
        let file = SerializedFileWriter::new(out, Arc::new(schema), Arc::new(properties.build()))?;
        Ok(Self {
            merged,
            summary,
            file,
            columns: Default::default(),
            bytes: 0,
            anchor: merged.anchor().unwrap_or(0),
            unranked: RANKS
                + FxBuildHasher.hash_one((merged.anchor(), merged.span())) % (7 * RANKS),
            labels: Memo::default(),
            keys: KEYS.map(Key::new),
        })
    }

    pub(super) fn finish(mut self) -> Result<()> {
        if !self.columns[0].levels.is_empty() {
            self.write_group()?;
        }
        Ok(self.file.into_inner()?.flush()?)
    }

    fn write_group(&mut self) -> Result<()> {
        let mut group = self.file.next_row_group()?;
        for ((_, kind), column) in COLUMNS.into_iter().zip(std::mem::take(&mut self.columns)) {
            let mut writer = group.next_column()?.context("the schema lacks a column")?;
            let levels = Some(&column.levels[..]);
            match kind {
                NUMBER => writer.typed::<Int64Type>().write_batch(&column.numbers, levels, None),
                TEXT => writer.typed::<ByteArrayType>().write_batch(&column.texts, levels, None),
                _ => writer.typed::<BoolType>().write_batch(&column.flags, levels, None),
            }?;
            writer.close()?;
        }
        self.bytes = 0;
        Ok(group.close().map(drop)?)
    }
}

impl<W: Write + Send> Visitor for Table<'_, W> {
    /// A row waits for its slice's self time.
    type Mark = Box<[Cell; COLUMNS.len()]>;

    fn slice(&mut self, entry: &Traced, nest: Nest) -> Result<Self::Mark> {
        let event = &entry.event;
        let layout = &self.merged.layout;
        let slot = &layout[entry.slot];
        let [rank, track, op, step, device, stream] =
            self.keys.each_ref().map(|key| key.value(entry, layout));
        let number = |value: Option<u64>| value.map_or(Cell::Null, |n| Cell::Number(n as i64));
        // So that an id is unique in a folder of one job's tables.
        let prefix = layout.rank_number(slot.rank).map_or(self.unranked, |rank| rank % RANKS);
        let id = |position: Option<u64>| number(position.map(|position| prefix << 40 | position));
        let [category, name] =
            self.labels.get(event.label, || [event.category().into(), event.name().into()]).clone();
        let is_unfinished = matches!(event.what, What::Slice { is_unfinished: true, .. });
        self.summary.events += 1;
        self.summary.unfinished += u64::from(is_unfinished);
        let args = event.args.json();
        Ok(Box::new([
            as_number(rank),
            number(slot.ids.pid.number()),
            number(slot.ids.tid.number()),
            as_text(track),
            text(entry.kind().label()),
            Cell::Text(category),
            Cell::Text(name),
            Cell::Number(event.time.saturating_add(self.anchor)),
            Cell::Number(event.end().saturating_sub(event.time)),
            Cell::Null,
            Cell::Number(nest.depth.into()),
            id(Some(entry.position)),
            id(nest.parent),
            id(entry.lineage.launch),
            as_text(op),
            as_number(step),
            Cell::Flag(is_unfinished),
            if args.is_empty() { text("{}") } else { Cell::Text(args.into_owned().into()) },
            text(entry.role.label()),
            as_text(device),
            as_text(stream),
        ]))
    }

    fn point(&mut self, _: &Traced, _: Option<&Self::Mark>) -> Result<()> {
        Ok(())
    }

    fn close(&mut self, mut row: Self::Mark, self_time: Nanos) -> Result<()> {
        row[SELF_NS] = Cell::Number(self_time);
        for (cell, column) in (*row).into_iter().zip(&mut self.columns) {
            column.levels.push(i16::from(!matches!(cell, Cell::Null)));
            match cell {
                Cell::Null => {}
                Cell::Number(number) => column.numbers.push(number),
                Cell::Flag(flag) => column.flags.push(flag),
                Cell::Text(text) => {
                    self.bytes += text.len();
                    column.texts.push(text);
                }
            }
        }
        let is_full = self.columns[0].levels.len() >= GROUP_ROWS || self.bytes >= GROUP_BYTES;
        if is_full { self.write_group() } else { Ok(()) }
    }
}
