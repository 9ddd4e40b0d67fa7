//! The tensors of one side. No values are read until a pair is compared.

use anyhow::Result;
use regex::Regex;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

pub(super) struct Listing {
    pub(super) entries: Vec<Entry>,
    pub(super) order: Order,
}

/// How well the entries' order is known, the best first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Order {
    /// From an index or an archive.
    Recorded,
    /// From when the files were written.
    ByFileTimes,
    /// From the names alone.
    Unknown,
}

/// A tensor that has not been read.
#[derive(Serialize)]
pub struct Entry {
    /// An id such as `relu:act#2`, or what a file's name has in its place.
    #[serde(rename = "layer")]
    pub id: String,
    /// The same without the layer's type.
    #[serde(skip)]
    pub(super) name: String,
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
    /// Whether the batch limit left part of it out, where an index says so.
    #[serde(skip)]
    pub(super) is_cut: bool,
    /// Its type before any widening, where an index says so.
    #[serde(skip)]
    pub(super) dtype: Option<String>,
}

fn as_text<S: serde::Serializer>(path: &Path, out: S) -> Result<S::Ok, S::Error> {
    out.collect_str(&path.display())
}

pub(super) enum Storage {
    Npy,
    Npz(Member),
    /// With the true type and shape, where an index gives them.
    Text(Option<(String, Vec<usize>)>),
    Binary {
        dtype: String,
        shape: Vec<usize>,
        layout: Option<String>,
    },
    Safetensors(Place),
}

impl Entry {
    /// A tensor of a reference: the first output of layer `name`, unless that ends in a port.
    pub(super) fn of_reference(name: &str, file: PathBuf, storage: Storage) -> Self {
        static PORT: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?s)^(.+)_((?:src|dst)\d+)$").unwrap());
        let [name, port] = PORT.captures(name).map_or([name, "dst0"], |parts| parts.extract().1);
        let (id, name, port) = (name.to_owned(), name.to_owned(), port.to_owned());
        Self {
            id,
            name,
            port,
            iteration: None,
            network: 0,
            file,
            storage,
            is_cut: false,
            dtype: None,
        }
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
        self.iteration
            .map_or_else(|| self.label(), |it| format!("{} at iteration {it}", self.label()))
    }

    /// For an error.
    pub(super) fn in_its_file(&self) -> String {
        format!("{} in {}", self.label(), self.file.display())
    }
}

impl Listing {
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
                open.pop_if(|it| !is_inside(&entry, it) && it.name != entry.name)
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
        of_one_model.sort_by_key(|entry| entry.iteration);
    }
}

/// The first `limit` of `items`, and how many more there are.
pub(super) fn some_of(items: impl ExactSizeIterator<Item = String>, limit: usize) -> String {
    let more = items.len().saturating_sub(limit);
    let shown = items.take(limit).collect::<Vec<_>>().join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}

/// Where an array lies in an archive.
pub(super) struct Member {
    pub(super) start: u64,
    /// Once it is unpacked.
    pub(super) size: u64,
    pub(super) is_compressed: bool,
}

#[derive(Deserialize)]
pub(super) struct Place {
    pub(super) dtype: String,
    pub(super) shape: Vec<usize>,
    pub(super) data_offsets: [u64; 2],
}
