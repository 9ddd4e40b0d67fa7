//! Finds the tensors in a folder or a file.

use super::listing::{Entry, Listing, Order, Storage, separate_iterations, some_of};
use super::{index, npy, npz, openvino, safetensors};
use crate::Observer;
use crate::sorting::Arrange;
use anyhow::{Context, Result, bail, ensure};
use memchr::memmem;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// Names with slashes make folders, but none this deep. A loop of links ends here.
const MAX_DEPTH: usize = 32;
/// Tensors that we cannot read are saved under these.
const UNREAD: [&str; 7] = ["pt", "pth", "pkl", "h5", "pb", "bin", "gguf"];
const TRACE_ENDINGS: [&str; 9] = [
    ".json.gz",
    ".json.zst",
    ".pftrace",
    ".perfetto-trace",
    ".xplane.pb",
    ".sqlite",
    ".db",
    ".journal",
    ".dcj",
];
/// PyTorch's profiler describes every device before its first event.
const TRACE_HEAD: u64 = 1 << 16;

#[derive(PartialEq)]
enum Format {
    Index,
    Shards,
    Npy,
    Npz,
    Safetensors,
    OpenVino,
}

/// Whether `path` is meant as tensors. A folder that has traces beside a checkpoint is not.
pub fn are_at(path: &Path) -> bool {
    if !path.is_dir() {
        return format(path).is_some();
    }
    let children = children(path).unwrap_or_default();
    let has_index = children.iter().any(|child| index::run_of(child).is_some());
    has_index || (!children.iter().any(|child| is_trace(child)) && holds_tensors(path, 0))
}

/// By its name, and for JSON, which a model's configuration is too, by its start.
fn is_trace(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let has_events = || {
        let head = head(path, TRACE_HEAD).unwrap_or_default();
        [&br#""traceEvents""#[..], br#""ph""#].iter().any(|key| memmem::find(&head, key).is_some())
    };
    TRACE_ENDINGS.iter().any(|ending| name.ends_with(ending))
        || (name.ends_with(".json")
            && !name.ends_with("vocab.json")
            && !name.starts_with("tokenizer")
            && has_events())
}

fn holds_tensors(folder: &Path, depth: usize) -> bool {
    let is_or_holds = |child: &PathBuf| match child.is_dir() {
        true => depth < MAX_DEPTH && !child.is_symlink() && holds_tensors(child, depth + 1),
        false => format(child).is_some(),
    };
    children(folder).unwrap_or_default().iter().any(is_or_holds)
}

/// A pipe has none, since it must be left whole for the reader of traces.
fn head(file: &Path, length: u64) -> Option<Vec<u8>> {
    let mut head = Vec::new();
    file.is_file().then(|| File::open(file).ok())??.take(length).read_to_end(&mut head).ok()?;
    Some(head)
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

/// By its name, so that a damaged file gets its format's error, and else by its first bytes.
fn format(file: &Path) -> Option<Format> {
    let name = file.file_name()?.to_string_lossy().to_lowercase();
    let endings = [
        (".safetensors.index.json", Format::Shards),
        (".npy", Format::Npy),
        (".npz", Format::Npz),
        (".safetensors", Format::Safetensors),
    ];
    let by_content = || {
        let head = head(file, 512)?;
        match head[..] {
            _ if head.starts_with(npy::SIGNATURE) => Some(Format::Npy),
            [b'P', b'K', 3, 4, ..] if memmem::find(&head, b".npy").is_some() => Some(Format::Npz),
            [_, _, _, _, 0, 0, 0, 0, b'{', b'"', ..] => Some(Format::Safetensors),
            _ => None,
        }
    };
    (index::run_of(file).map(|_| Format::Index))
        .or_else(|| openvino::entry(file).map(|_| Format::OpenVino))
        .or_else(|| {
            endings.into_iter().find(|(ending, _)| name.ends_with(ending)).map(|(_, format)| format)
        })
        .or_else(by_content)
}

pub(super) fn list(path: &Path, observer: &dyn Observer) -> Result<Listing> {
    let listing = if path.is_dir() { in_folder(path, observer) } else { in_file(path, observer) };
    let mut listing =
        listing.with_context(|| format!("cannot read tensors from {}", path.display()))?;
    ensure!(
        !listing.entries.is_empty(),
        "{} holds no tensors. Give a folder that <PREFIX>_DUMP_TENSORS_PATH filled, a folder of \
         <layer name>.npy, or a .npz or .safetensors file. To compare traces, name them",
        path.display()
    );
    if listing.iterations().is_empty() {
        listing.put_blocks_last();
    }
    Ok(listing)
}

fn in_file(file: &Path, observer: &dyn Observer) -> Result<Listing> {
    file.metadata()?;
    let entries = match format(file) {
        Some(Format::Index) => return index::read(file, observer),
        Some(Format::Shards) => return safetensors::list(&safetensors::shards(file)?),
        Some(Format::Safetensors) => return safetensors::list(&[file.into()]),
        Some(Format::Npz) => npz::list(file, observer)?,
        Some(Format::Npy) => vec![array(file, "")],
        Some(Format::OpenVino) => openvino::entry(file).into_iter().collect(),
        None => bail!("it is not a folder of dumps or a .npy, .npz or .safetensors file"),
    };
    Ok(Listing::new(entries, Order::Recorded))
}

fn array(file: &Path, prefix: &str) -> Entry {
    let name = format!("{prefix}{}", file.file_stem().unwrap_or_default().display());
    Entry::of_reference(&name, file.into(), Storage::Npy)
}

/// A folder's entries by name, without those such as macOS's `._x.npy`.
fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for child in folder.read_dir()? {
        let (child, name) =
            child.map(|child| (child.path(), child.file_name().to_string_lossy().into_owned()))?;
        if !name.starts_with('.') || (name.ends_with(".npy") && !name.starts_with("._")) {
            paths.push(child);
        }
    }
    paths.sort();
    Ok(paths)
}

/// Our own dump, if the folder is one.
fn by_index(folder: &Path, observer: &dyn Observer) -> Result<Option<Listing>> {
    let indexes: Vec<_> = children(folder)?
        .into_iter()
        .filter_map(|child| Some((index::run_of(&child)?, child)))
        .collect();
    if let Some((_, latest)) = indexes.iter().max() {
        if indexes.len() > 1 {
            observer.warn(&format!(
                "{} holds {} runs, and this compares the latest. For another, give its index in place of the folder",
                folder.display(),
                indexes.len()
            ));
        }
        return index::read(latest, observer).map(Some);
    }
    Ok(None)
}

fn in_folder(folder: &Path, observer: &dyn Observer) -> Result<Listing> {
    if let Some(listing) = by_index(folder, observer)? {
        return Ok(listing);
    }
    let mut ranks = Vec::new();
    for child in children(folder)?.into_iter().filter(|child| child.is_dir()) {
        let name = child.file_name().unwrap_or_default().display().to_string();
        ranks.extend(by_index(&child, observer)?.map(|listing| (name, listing)));
    }
    if !ranks.is_empty() {
        return Ok(Listing::of_ranks(ranks));
    }
    let mut found = Found::default();
    found.search(folder, "", 0, observer)?;
    if !found.unread.is_empty() {
        let files = some_of(found.unread.iter().map(|file| file.display().to_string()), 3);
        observer.warn(&format!(
            "these are left out, as only .npy, .npz and safetensors are read: {files}"
        ));
    }
    let (mut entries, mut rest) = (found.entries, safetensors::list(&found.shards)?);
    if entries.is_empty() {
        return Ok(rest);
    }
    entries.arrange_by_key(|entry| {
        (
            entry.file.metadata().and_then(|file| file.modified()).ok(),
            !entry.is_input() && !matches!(entry.storage, Storage::Npz(_)),
        )
    });
    separate_iterations(&mut entries);
    entries.append(&mut rest.entries);
    Ok(Listing::new(entries, Order::ByFileTimes))
}

#[derive(Default)]
struct Found {
    entries: Vec<Entry>,
    shards: Vec<PathBuf>,
    unread: Vec<PathBuf>,
}

impl Found {
    fn search(
        &mut self,
        folder: &Path,
        prefix: &str,
        depth: usize,
        observer: &dyn Observer,
    ) -> Result<()> {
        ensure!(depth < MAX_DEPTH, "{} is more than {MAX_DEPTH} folders deep", folder.display());
        for path in children(folder)? {
            if path.is_dir() {
                let name = path.file_name().unwrap_or_default().display();
                self.search(&path, &format!("{prefix}{name}/"), depth + 1, observer)?;
                continue;
            }
            match format(&path) {
                Some(Format::OpenVino) => self.entries.extend(openvino::entry(&path)),
                Some(Format::Npy) => self.entries.push(array(&path, prefix)),
                Some(Format::Npz) => self.entries.extend(
                    npz::list(&path, observer).with_context(|| path.display().to_string())?,
                ),
                Some(Format::Safetensors) => self.shards.push(path),
                None if UNREAD.iter().any(|extension| has_extension(&path, extension)) => {
                    self.unread.push(path)
                }
                _ => {}
            }
        }
        Ok(())
    }
}
