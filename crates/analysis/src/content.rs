//! Content that is written once, and shown on a terminal or a page.
//!
//! Every string here is plain text. The renderers escape it, so it may come from a trace.

use crate::overview::{Moment, Overview};
use crate::units::{self, Nanos};
pub use debugcaps_core::backend::printable;
use std::borrow::Cow;

/// An answer, for people and for scripts.
#[derive(serde::Serialize)]
pub struct Finding {
    /// What scripts know it by. It never changes.
    pub kind: &'static str,
    /// Errors and warnings stand first.
    #[serde(rename = "severity")]
    pub tone: Tone,
    /// The answer in one line.
    pub headline: String,
    /// The details, for people.
    #[serde(skip)]
    pub blocks: Vec<Block>,
    /// The details, for scripts. Its form is promised, and described in
    /// docs/reference/report-json.md.
    pub data: serde_json::Value,
}

impl From<Finding> for Section {
    fn from(finding: Finding) -> Self {
        Self { title: finding.headline, tone: finding.tone, blocks: finding.blocks }
    }
}

/// A heading and what stands under it.
pub struct Section {
    /// The heading.
    pub title: String,
    /// How grave it is.
    pub tone: Tone,
    /// What stands under it.
    pub blocks: Vec<Block>,
}

impl Section {
    /// One that raises no alarm.
    pub fn plain(title: impl Into<String>, blocks: Vec<Block>) -> Self {
        Self { title: title.into(), tone: Tone::Info, blocks }
    }
}

/// How much a section should alarm its reader.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    /// Something has failed.
    Error,
    /// Something may be wrong.
    Warning,
    /// No alarm.
    Info,
}

/// A part of a section.
pub enum Block {
    /// A sentence or two, on one line.
    Text(String),
    /// What else to type, which only a terminal shows.
    Hint(String),
    /// Where on a page the sentence before it, or else the heading, leads.
    Moment(Moment),
    /// What those moments are shown on.
    Overview(Overview),
    /// Lines whose layout matters, under a caption. If they hold a unified diff, it is coloured.
    Lines {
        /// What they are.
        caption: String,
        /// The lines.
        text: String,
    },
    /// Captions, each over lines that only the page shows.
    Folded(Vec<(String, String)>),
    /// Labels and their values.
    Facts(Vec<(String, String)>),
    /// Rows and columns.
    Table(Table),
    /// A picture under a caption.
    Plot(String, Plot),
    /// What a terminal shows only when it is asked for more.
    More(Vec<Block>),
}

/// A picture. Its values are from 0 to 1.
pub enum Plot {
    /// A bar for each row, split into parts.
    Parts {
        /// What the parts are.
        legend: Vec<&'static str>,
        /// Each row's label and parts.
        rows: Vec<(String, Vec<f64>)>,
    },
    /// Upright bars.
    Bars(Bars),
}

/// Values in a row.
pub struct Bars {
    /// From left to right.
    pub bars: Vec<Bar>,
    /// What the first and the last stand for.
    pub ends: [String; 2],
    /// What the base and the top stand for.
    pub scale: [String; 2],
    /// The place of the one that the sentence names.
    pub blamed: Option<usize>,
}

/// One of [`Bars`].
pub struct Bar {
    /// What it stands for, with its value in words.
    pub label: String,
    /// Its height.
    pub value: f64,
    /// Whether it stands out.
    pub is_marked: bool,
}

/// The first table in `blocks`.
pub fn first_table(blocks: &[Block]) -> Option<&Table> {
    blocks.iter().find_map(|block| match block {
        Block::Table(table) => Some(table),
        Block::More(blocks) => first_table(blocks),
        _ => None,
    })
}

/// A name that fits in a sentence. C++ kernels' run to kilobytes.
pub fn shortened(name: &str) -> Cow<'_, str> {
    name.char_indices().nth(80).map_or(name.into(), |(end, _)| format!("{}…", &name[..end]).into())
}

/// Rows, the most important first: a terminal shows only the first of them.
pub struct Table {
    /// The headings.
    pub columns: Vec<String>,
    /// A cell for each column.
    pub rows: Vec<Vec<Cell>>,
    /// How many further rows were never put in.
    pub omitted: usize,
}

impl Table {
    /// One with all its rows.
    pub fn new(columns: &[&str], rows: impl IntoIterator<Item = Vec<Cell>>) -> Self {
        let columns = columns.iter().map(|title| title.to_string()).collect();
        Self { columns, rows: rows.into_iter().collect(), omitted: 0 }
    }

    /// Whether a column holds numbers, which are aligned to the right.
    pub fn is_numeric(&self, column: usize) -> bool {
        self.rows.iter().any(|row| row.get(column).is_some_and(|cell| cell.value().is_some()))
    }
}

/// A value, with how it is shown.
pub enum Cell {
    /// Words.
    Text(String),
    /// A whole number.
    Count(u64),
    /// A length of time.
    Time(Nanos),
    /// Any other number.
    Number(f64),
    /// A part of a whole, from 0 to 1.
    Share(f64),
    /// A number that has words of its own, such as `+3.1%` or `2.0e-3`.
    Figure(f64, String),
}

impl Cell {
    /// Anything, as words.
    pub fn text(text: impl ToString) -> Self {
        Self::Text(text.to_string())
    }

    /// As people read it.
    pub fn shown(&self) -> Cow<'_, str> {
        match *self {
            Self::Text(ref text) | Self::Figure(_, ref text) => printable(text),
            Self::Count(count) => units::grouped(count).into(),
            Self::Time(nanos) => units::duration(nanos).into(),
            Self::Number(number) => figures(number).into(),
            Self::Share(share) => format!("{:.1}%", share * 100.0).into(),
        }
    }

    /// What a number is sorted by.
    pub fn value(&self) -> Option<f64> {
        match *self {
            Self::Text(_) => None,
            Self::Count(count) => Some(count as f64),
            Self::Time(nanos) => Some(nanos as f64),
            Self::Number(number) | Self::Share(number) | Self::Figure(number, _) => Some(number),
        }
    }
}

/// A whole number in full, and any other to about five figures.
fn figures(number: f64) -> String {
    let size = number.abs();
    if size < 1e15 && (number.fract() == 0.0 || size >= 1e4) {
        format!("{}{}", if number < 0.0 { "-" } else { "" }, units::grouped(size.round() as u64))
    } else if (1e-3..1e4).contains(&size) {
        let decimals = (4.0 - size.log10().floor()) as usize;
        format!("{number:.decimals$}").trim_end_matches('0').trim_end_matches('.').to_owned()
    } else {
        format!("{number:.4e}")
    }
}
