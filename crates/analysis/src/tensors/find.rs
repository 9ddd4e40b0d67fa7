//! Finds the tensors in a folder or a file.

use super::listing::{Entry, Listing, Order, Storage, separate_iterations, some_of};
use super::{index, npy, openvino, safetensors};
use crate::Observer;
use anyhow::{Context, Result, bail, ensure};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// Names with slashes make folders, but none this deep. A loop of links ends here.
const MAX_DEPTH: usize = 32;
/// Tensors that we cannot read are saved under these.
const UNREAD: [&str; 7] = ["pt", "pth", "pkl", "h5", "pb", "bin", "gguf"];

#[derive(PartialEq)]
enum Format {
    Index,
    Shards,
    Npy,
    Npz,
    Safetensors,
    OpenVino,
}

/// Whether `path` is meant as tensors. A journal is a folder too, but it is a trace.
pub fn are_at(path: &Path) -> bool {
    if path.is_dir() { !crate::read::is_journal(path) } else { format(path).is_some() }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case(extension))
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
        let mut head = [0; 10];
        // A pipe must be left whole for the reader of traces.
        file.is_file().then(|| File::open(file).ok())??.read_exact(&mut head).ok()?;
        match head {
            _ if head.starts_with(npy::SIGNATURE) => Some(Format::Npy),
            [b'P', b'K', 3, 4, ..] if !UNREAD.iter().any(|it| has_extension(file, it)) => {
                Some(Format::Npz)
            }
            [_, _, _, _, 0, 0, 0, 0, b'{', b'"'] => Some(Format::Safetensors),
            _ => None,
        }
    };
    (index::run_of(file).map(|_| Format::Index))
        .or_else(|| openvino::entry(file).map(|_| Format::OpenVino))
        .or_else(|| endings.into_iter().find(|(ending, _)| name.ends_with(ending)).map(|it| it.1))
        .or_else(by_content)
}

pub(super) fn list(path: &Path, observer: &dyn Observer) -> Result<Listing> {
    let listing = if path.is_dir() { in_folder(path, observer) } else { in_file(path, observer) };
    let mut listing =
        listing.with_context(|| format!("cannot read tensors from {}", path.display()))?;
    ensure!(
        !listing.entries.is_empty(),
        "{} holds no tensors. Give a folder that OV_GPU_DUMP_TENSORS_PATH filled, a folder of \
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
        Some(Format::Npz) => npy::list_archive(file)?,
        Some(Format::Npy) => vec![array(file, "")],
        Some(Format::OpenVino) => openvino::entry(file).into_iter().collect(),
        None => bail!(
            "it is not a folder of dumps or a .npy, .npz or .safetensors file, as the other is"
        ),
    };
    Ok(Listing { entries, order: Order::Recorded })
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
            child.map(|it| (it.path(), it.file_name().to_string_lossy().into_owned()))?;
        if !name.starts_with('.') || (name.ends_with(".npy") && !name.starts_with("._")) {
            paths.push(child);
        }
    }
    paths.sort();
    Ok(paths)
}

fn in_folder(folder: &Path, observer: &dyn Observer) -> Result<Listing> {
    let indexes: Vec<_> =
        children(folder)?.into_iter().filter_map(|it| Some((index::run_of(&it)?, it))).collect();
    if let Some((_, latest)) = indexes.iter().max() {
        if indexes.len() > 1 {
            observer.warn(&format!(
                "{} holds {} runs, and this compares the latest. For another, give its index in place of the folder",
                folder.display(),
                indexes.len()
            ));
        }
        return index::read(latest, observer);
    }
    let mut found = Found::default();
    found.search(folder, "", 0)?;
    if !found.unread.is_empty() {
        let files = some_of(found.unread.iter().map(|it| it.display().to_string()), 3);
        observer.warn(&format!(
            "these are left out, as only .npy, .npz and safetensors are read: {files}"
        ));
    }
    let (mut entries, mut rest) = (found.entries, safetensors::list(&found.shards)?);
    if entries.is_empty() {
        return Ok(rest);
    }
    entries.sort_by_cached_key(|entry| {
        (
            entry.file.metadata().and_then(|it| it.modified()).ok(),
            !entry.is_input() && !matches!(entry.storage, Storage::Npz(_)),
        )
    });
    separate_iterations(&mut entries);
    entries.append(&mut rest.entries);
    Ok(Listing { entries, order: Order::ByFileTimes })
}

#[derive(Default)]
struct Found {
    entries: Vec<Entry>,
    shards: Vec<PathBuf>,
    unread: Vec<PathBuf>,
}

impl Found {
    fn search(&mut self, folder: &Path, prefix: &str, depth: usize) -> Result<()> {
        ensure!(depth < MAX_DEPTH, "{} is more than {MAX_DEPTH} folders deep", folder.display());
        for path in children(folder)? {
            if path.is_dir() {
                let name = path.file_name().unwrap_or_default().display();
                self.search(&path, &format!("{prefix}{name}/"), depth + 1)?;
                continue;
            }
            match format(&path) {
                Some(Format::OpenVino) => self.entries.extend(openvino::entry(&path)),
                Some(Format::Npy) => self.entries.push(array(&path, prefix)),
                Some(Format::Npz) => self
                    .entries
                    .extend(npy::list_archive(&path).with_context(|| path.display().to_string())?),
                Some(Format::Safetensors) => self.shards.push(path),
                None if UNREAD.iter().any(|it| has_extension(&path, it)) => self.unread.push(path),
                _ => {}
            }
        }
        Ok(())
    }
}
