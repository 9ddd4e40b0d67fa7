//! The tensors of one side. No values are read until a pair is compared.

use crate::sorting::Arrange;
use anyhow::Result;
use debugcaps_gpu::blame;
use regex::Regex;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

pub(super) struct Listing {
    pub(super) entries: Vec<Entry>,
    pub(super) order: Order,
    /// Its last tensor, if that was left out as the other side has none of its kind.
    pub(super) last_left_out: Option<Entry>,
}

/// How well the entries' order is known, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Order {
    /// From an index or an archive.
    Recorded,
    /// From when the files were written.
    ByFileTimes,
    /// From the names alone.
    Unknown,
}

impl Order {
    /// What it is taken from, if it is not recorded.
    pub fn guess(self) -> Option<&'static str> {
        match self {
            Self::Recorded => None,
            Self::ByFileTimes => Some("the files' times"),
            Self::Unknown => {
                Some("the names. A .npz file keeps its order, and so does `debugcaps run --dump`")
            }
        }
    }
}

/// A tensor that has not been read.
#[derive(Clone, Serialize)]
pub struct Entry {
    /// An id such as `relu:act#2`, or what a file's name has in its place.
    #[serde(rename = "layer")]
    pub id: String,
    /// The same without the layer's type.
    #[serde(skip)]
    pub(super) name: String,
    /// The layer's type, which a reference lacks.
    #[serde(skip)]
    pub(super) kind: String,
    /// `src0`, `dst0` and so on.
    pub(super) port: String,
    /// A reference has none.
    pub iteration: Option<u64>,
    #[serde(skip)]
    pub(super) network: u64,
    /// Where it lies.
    #[serde(serialize_with = "as_text")]
    pub file: PathBuf,
    #[serde(skip)]
    pub(super) storage: Storage,
    #[serde(skip)]
    pub(super) indexed: Option<Indexed>,
}

/// A rank, a network and an iteration.
pub(super) type Inference = (usize, u64, Option<u64>);

/// What only an index says of a tensor.
#[derive(Clone)]
pub(super) struct Indexed {
    /// Before any widening.
    pub(super) dtype: String,
    pub(super) elements: usize,
    /// Whether the batch limit left part of it out.
    pub(super) is_cut: bool,
    /// Its layer's place in the inference, and how many layers that is inside.
    pub(super) order: u64,
    pub(super) depth: usize,
    /// The place of its dump among those of a job's ranks.
    pub(super) rank: usize,
}

fn as_text<S: serde::Serializer>(path: &Path, out: S) -> Result<S::Ok, S::Error> {
    out.collect_str(&path.display())
}

#[derive(Clone)]
pub(super) enum Storage {
    Npy,
    Npz(Member),
    Text(Option<Truth>),
    Binary { dtype: String, shape: Vec<usize>, layout: Option<String> },
    Safetensors(Place),
}

/// What an index says of a text file, which the file itself does not.
#[derive(Clone)]
pub(super) struct Truth {
    pub(super) dtype: String,
    pub(super) shape: Vec<usize>,
    /// Whether each value has all the decimals that it needs.
    pub(super) is_exact: bool,
}

impl Entry {
    /// A tensor of a reference: the first output of layer `name`, unless that ends in a port.
    pub(super) fn of_reference(name: &str, file: PathBuf, storage: Storage) -> Self {
        static PORT: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?s)^(.+)_((?:src|dst)\d+)$").unwrap());
        let [name, port] = PORT.captures(name).map_or([name, "dst0"], |parts| parts.extract().1);
        Self {
            id: name.to_owned(),
            name: name.to_owned(),
            kind: String::new(),
            port: port.to_owned(),
            iteration: None,
            network: 0,
            file,
            storage,
            indexed: None,
        }
    }

    /// Whether its program has said that it is a result of the model.
    pub fn is_declared_output(&self) -> bool {
        self.kind.eq_ignore_ascii_case(blame::OUTPUT) && !self.is_input()
    }

    pub(super) fn rank(&self) -> usize {
        self.indexed.as_ref().map_or(0, |indexed| indexed.rank)
    }

    /// Its id without the number of the call, and that number, from 1.
    pub(super) fn call(&self) -> (&str, u64) {
        let numbered = self.id.rsplit_once('#');
        let numbered = numbered.and_then(|(layer, call)| Some((layer, call.parse().ok()?)));
        numbered.unwrap_or((&self.id, 1))
    }

    /// Whether its layer is known by its type alone, as an ONNX node may be.
    pub(super) fn is_unnamed(&self) -> bool {
        let has_no_name = self.name.is_empty() || self.name.starts_with('#');
        !self.kind.is_empty() && (has_no_name || self.call().0.ends_with(':'))
    }

    pub(super) fn inference(&self) -> Inference {
        (self.rank(), self.network, self.iteration)
    }

    /// Tells it from any other entry, even one of the same name.
    pub(super) fn address(&self) -> *const Self {
        self
    }

    /// Whether the two may hold the same values, as far as can be told unread.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let elements = |entry: &Self| entry.indexed.as_ref().map(|indexed| indexed.elements);
        self.inference() == other.inference() && elements(self) == elements(other)
    }

    /// Whether its layer reads it.
    pub fn is_input(&self) -> bool {
        self.port.starts_with("src")
    }

    /// Its layer, and its port unless that is the first output.
    pub fn label(&self) -> String {
        if self.port == "dst0" { self.id.clone() } else { format!("{} ({})", self.id, self.port) }
    }

    /// That, and its inference.
    pub fn place(&self) -> String {
        self.iteration.map_or_else(
            || self.label(),
            |number| format!("{} at iteration {number}", self.label()),
        )
    }

    /// How much work it is to read, as far as a bar of progress needs to know.
    pub(super) fn file_size(&self) -> u64 {
        match &self.storage {
            Storage::Npz(member) => member.size,
            Storage::Safetensors(Place { data_offsets: [start, end], .. }) => {
                end.saturating_sub(*start)
            }
            _ => self.file.metadata().map_or(0, |file| file.len()),
        }
        // A damaged header may claim any size, and the sizes are added up.
        .min(1 << 40)
    }

    /// For an error.
    pub(super) fn in_its_file(&self) -> String {
        format!("{} in {}", self.label(), self.file.display())
    }
}

impl Listing {
    pub(super) fn new(entries: Vec<Entry>, order: Order) -> Self {
        Self { entries, order, last_left_out: None }
    }

    /// The dumps of a job's ranks, each with its folder's name. They ran side by side, so they take turns.
    pub(super) fn of_ranks(dumps: Vec<(String, Self)>) -> Self {
        let mut placed = Vec::new();
        for (rank, (folder, listing)) in dumps.into_iter().enumerate() {
            for (place, mut entry) in listing.entries.into_iter().enumerate() {
                entry.id = format!("{folder}/{}", entry.id);
                entry.name = format!("{folder}/{}", entry.name);
                entry.indexed.iter_mut().for_each(|indexed| indexed.rank = rank);
                placed.push((place, entry));
            }
        }
        placed.arrange_by_key(|(place, _)| *place);
        Self::new(placed.into_iter().map(|(_, entry)| entry).collect(), Order::Recorded)
    }

    /// Its last output, or if it has only inputs, the last of those.
    pub(super) fn last(&self) -> Option<&Entry> {
        self.entries.iter().rfind(|entry| !entry.is_input()).or(self.entries.last())
    }

    pub(super) fn iterations(&self) -> BTreeSet<u64> {
        self.entries.iter().filter_map(|entry| entry.iteration).collect()
    }

    /// Moves a block that is listed before the layers inside it, such as `mlp` before `mlp.up`, to
    /// where its output is made: after them.
    pub(super) fn put_blocks_last(&mut self) {
        let is_inside = |inner: &Entry, block: &Entry| {
            inner.name.strip_prefix(&block.name).is_some_and(|rest| rest.starts_with(['.', '/']))
        };
        let mut open = Vec::<Entry>::new();
        for entry in std::mem::take(&mut self.entries) {
            let mut ended = Vec::new();
            while let Some(block) =
                open.pop_if(|block| !is_inside(&entry, block) && block.name != entry.name)
            {
                ended.push(block);
            }
            // The outputs of one layer stay in their order.
            ended.chunk_by_mut(|a, b| a.name == b.name).for_each(<[_]>::reverse);
            self.entries.extend(ended);
            if entry.is_input() { self.entries.push(entry) } else { open.push(entry) }
        }
        open.chunk_by_mut(|a, b| a.name == b.name).for_each(<[_]>::reverse);
        self.entries.extend(open.into_iter().rev());
    }
}

/// Concurrent requests write in turns. But each model counts its own iterations, and the first of
/// one may follow from the last of another, so nothing moves past another model's tensors.
pub(super) fn separate_iterations(entries: &mut [Entry]) {
    for of_one_model in entries.chunk_by_mut(|a, b| a.network == b.network) {
        of_one_model.arrange_by_key(|entry| entry.iteration);
    }
}

/// The first `limit` of `items`, and how many more there are.
pub(super) fn some_of(items: impl ExactSizeIterator<Item = String>, limit: usize) -> String {
    let more = items.len().saturating_sub(limit);
    let shown = items.take(limit).collect::<Vec<_>>().join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}

/// Where an array lies in an archive.
#[derive(Clone)]
pub(super) struct Member {
    pub(super) start: u64,
    /// Once it is unpacked.
    pub(super) size: u64,
    pub(super) is_compressed: bool,
}

#[derive(Clone, Deserialize)]
pub(super) struct Place {
    pub(super) dtype: String,
    pub(super) shape: Vec<usize>,
    pub(super) data_offsets: [u64; 2],
}
