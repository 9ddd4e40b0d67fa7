//! The tensors that a folder or a file holds. No values are read until a pair is compared.

use super::values::{DType, Values};
use super::{npy, openvino, safetensors};
use crate::output;
use anyhow::{Context, Result, anyhow, bail, ensure};
use regex::Regex;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

/// Names with slashes make folders, but none this deep. A loop of links ends here.
const MAX_DEPTH: usize = 32;

pub(super) struct Listing {
    pub(super) entries: Vec<Entry>,
    pub(super) order: Order,
}

/// How well the entries' order is known, the best first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Order {
    Recorded,
    ByFileTimes,
    Unknown,
}

#[derive(Serialize)]
pub(super) struct Entry {
    /// An id such as `relu:act#2`, or what a file's name has in its place.
    #[serde(rename = "layer")]
    pub(super) id: String,
    /// The same without the layer's type.
    #[serde(skip)]
    pub(super) name: String,
    /// `src0`, `dst0` and so on.
    pub(super) port: String,
    /// A reference has none.
    pub(super) iteration: Option<u64>,
    #[serde(skip)]
    pub(super) network: u64,
    #[serde(serialize_with = "as_text")]
    pub(super) file: PathBuf,
    #[serde(skip)]
    pub(super) storage: Storage,
    /// Whether the batch limit left part of it out, where an index says so.
    #[serde(skip)]
    pub(super) is_cut: bool,
}

fn as_text<S: serde::Serializer>(path: &Path, out: S) -> Result<S::Ok, S::Error> {
    out.collect_str(&path.display())
}

pub(super) enum Storage {
    Npy,
    /// With the true type and shape, where an index gives them.
    Text(Option<(String, Vec<usize>)>),
    Binary {
        dtype: String,
        shape: Vec<usize>,
        layout: Option<String>,
    },
    Safetensors(safetensors::Place),
}

impl Entry {
    /// A tensor of a reference: the first output of layer `name`, unless that ends in a port.
    pub(super) fn of_reference(name: &str, file: PathBuf, storage: Storage) -> Self {
        static PORT: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?s)^(.+)_((?:src|dst)\d+)$").unwrap());
        let [name, port] = PORT.captures(name).map_or([name, "dst0"], |parts| parts.extract().1);
        let (id, name, port) = (name.to_owned(), name.to_owned(), port.to_owned());
        Self { id, name, port, iteration: None, network: 0, file, storage, is_cut: false }
    }

    pub(super) fn is_input(&self) -> bool {
        self.port.starts_with("src")
    }

    /// Its layer, and its port unless that is the first output.
    pub(super) fn label(&self) -> String {
        if self.port == "dst0" { self.id.clone() } else { format!("{} ({})", self.id, self.port) }
    }

    pub(super) fn load(&self) -> Result<Values> {
        let load = || {
            let file = File::open(&self.file)?;
            match &self.storage {
                Storage::Npy => npy::read(file),
                Storage::Text(truth) => openvino::read_text(file, truth.as_ref()),
                Storage::Binary { dtype, shape, layout } => {
                    openvino::read_binary(file, DType::named(dtype)?, shape, layout.as_deref())
                }
                Storage::Safetensors(place) => place.read(file),
            }
        };
        let values =
            load().with_context(|| format!("{} in {}", self.label(), self.file.display()))?;
        Ok(Values { is_cut: values.is_cut || self.is_cut, ..values })
    }
}

impl Listing {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let listing = if path.is_dir() {
            read_folder(path)
        } else if is_index(path) {
            read_index(path)
        } else if has_extension(path, "safetensors") {
            safetensors::list(path).map(|entries| Self { entries, order: Order::Unknown })
        } else if let Err(error) = path.metadata() {
            Err(error.into())
        } else {
            Err(anyhow!("it is not a folder of dumps or a .safetensors file, as the other is"))
        };
        let listing =
            listing.with_context(|| format!("cannot read tensors from {}", path.display()))?;
        ensure!(
            !listing.entries.is_empty(),
            "{} holds no tensors. Give a folder that OV_GPU_DUMP_TENSORS_PATH filled, \
             a folder of <layer name>.npy, or a .safetensors file",
            path.display()
        );
        Ok(listing)
    }

    pub(super) fn iterations(&self) -> BTreeSet<u64> {
        self.entries.iter().filter_map(|entry| entry.iteration).collect()
    }
}

pub(super) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case(extension))
}

pub(super) fn is_index(path: &Path) -> bool {
    run_of_index(path).is_some()
}

/// Which of the runs into one folder an index belongs to, from 1.
fn run_of_index(path: &Path) -> Option<u64> {
    let name = path.file_name()?.to_str()?;
    match name.strip_prefix("debugcaps-index")?.strip_suffix(".jsonl")? {
        "" => Some(1),
        number => number.strip_prefix('-')?.parse().ok(),
    }
}

/// A folder's entries by name, without those such as macOS's `._x.npy`.
fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for child in folder.read_dir()? {
        let child = child?;
        if !child.file_name().as_encoded_bytes().starts_with(b".") {
            paths.push(child.path());
        }
    }
    paths.sort();
    Ok(paths)
}

fn read_folder(folder: &Path) -> Result<Listing> {
    let paths = children(folder)?;
    let indexes: Vec<_> = paths.iter().filter(|path| is_index(path)).collect();
    if let Some(latest) = indexes.iter().max_by_key(|path| run_of_index(path)) {
        if indexes.len() > 1 {
            output::note(format_args!(
                "{} holds {} runs, and this compares the latest. For another, give its index in place of the folder",
                folder.display(),
                indexes.len()
            ));
        }
        return read_index(latest);
    }
    let mut entries: Vec<_> = paths.iter().filter_map(|path| openvino::entry(path)).collect();
    if entries.is_empty() {
        add_references(folder, "", 0, &mut entries)?;
    }
    let archives: Vec<_> = paths.iter().filter(|it| has_extension(it, "safetensors")).collect();
    if let ([], [only]) = (&*entries, &*archives) {
        return Ok(Listing { entries: safetensors::list(only)?, order: Order::Unknown });
    }
    entries.sort_by_cached_key(|entry| {
        let written = entry.file.metadata().and_then(|it| it.modified()).ok();
        (written, !entry.is_input())
    });
    separate_iterations(&mut entries);
    Ok(Listing { entries, order: Order::ByFileTimes })
}

/// Concurrent requests write in turns. But each model counts its own iterations, and the first of
/// one may follow from the last of another, so nothing moves past another model's tensors.
fn separate_iterations(entries: &mut [Entry]) {
    for of_one_model in entries.chunk_by_mut(|a, b| a.network == b.network) {
        of_one_model.sort_by_key(|entry| entry.iteration);
    }
}

fn add_references(
    folder: &Path,
    prefix: &str,
    depth: usize,
    entries: &mut Vec<Entry>,
) -> Result<()> {
    ensure!(depth < MAX_DEPTH, "{} is more than {MAX_DEPTH} folders deep", folder.display());
    for path in children(folder)? {
        if path.is_dir() {
            let name = path.file_name().unwrap_or_default().display();
            add_references(&path, &format!("{prefix}{name}/"), depth + 1, entries)?;
        } else if has_extension(&path, "npy") {
            let name = format!("{prefix}{}", path.file_stem().unwrap_or_default().display());
            entries.push(Entry::of_reference(&name, path, Storage::Npy));
        }
    }
    Ok(())
}

#[derive(Deserialize)]
struct Header {
    format: String,
    version: u64,
}

#[derive(Deserialize)]
struct Line {
    file: PathBuf,
    format: String,
    network: u64,
    iteration: u64,
    id: String,
    name: String,
    call: u64,
    port: String,
    dtype: String,
    shape: Vec<usize>,
    full_shape: Vec<usize>,
}

fn read_index(path: &Path) -> Result<Listing> {
    let mut lines = BufReader::new(File::open(path)?).split(b'\n');
    let header =
        serde_json::from_slice::<Header>(&lines.next().transpose()?.unwrap_or_default()).ok();
    let header = header.filter(|header| header.format == "debugcaps-tensors");
    let version = header
        .with_context(|| format!("{} does not start as an index does", path.display()))?
        .version;
    ensure!(
        version == 1,
        "the index has version {version}, and this tool reads 1. Update debugcaps"
    );
    let mut entries = Vec::new();
    for (line, number) in lines.zip(2..) {
        let line = line?;
        match entry(&line, path.parent().unwrap_or(path)) {
            Ok(entry) => entries.push(entry),
            Err(_) if line.trim_ascii().is_empty() => {}
            // A crash can cut the last line.
            Err(error) => output::warn(format_args!(
                "line {number} of {} is skipped: {error}",
                path.display()
            )),
        }
    }
    separate_iterations(&mut entries);
    Ok(Listing { entries, order: Order::Recorded })
}

fn entry(line: &[u8], folder: &Path) -> Result<Entry> {
    let Line { file, format, network, iteration, id, name, call, port, dtype, shape, full_shape } =
        serde_json::from_slice(line)?;
    let is_inside = file.components().all(|part| matches!(part, Component::Normal(_)));
    ensure!(is_inside, "{} is outside the folder", file.display());
    let is_cut = shape != full_shape;
    let storage = match format.as_str() {
        "npy" => Storage::Npy,
        "text" | "text_raw" => Storage::Text(Some((dtype, shape))),
        "binary" => Storage::Binary { dtype, shape, layout: None },
        _ => bail!("this tool cannot read the format {format}. Update debugcaps"),
    };
    let name = if call > 1 { format!("{name}#{call}") } else { name };
    Ok(Entry {
        id,
        name,
        port,
        iteration: Some(iteration),
        network,
        file: folder.join(file),
        storage,
        is_cut,
    })
}
