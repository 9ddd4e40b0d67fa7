//! The index of a folder of our dumps.

use super::listing::{Entry, Indexed, Listing, Order, Storage, Truth, separate_iterations};
use super::tensor::element_count;
use crate::Observer;
use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Component, Path, PathBuf};

/// Which of the runs into one folder an index belongs to, from 1.
pub(super) fn run_of(path: &Path) -> Option<u64> {
    let name = path.file_name()?.to_str()?;
    match name.strip_prefix("debugcaps-index")?.strip_suffix(".jsonl")? {
        "" => Some(1),
        number => number.strip_prefix('-')?.parse().ok(),
    }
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
    #[serde(default, rename = "type")]
    kind: String,
    #[serde(default)]
    order: u64,
    #[serde(default)]
    depth: usize,
    #[serde(default)]
    exact: bool,
}

pub(super) fn read(path: &Path, observer: &dyn Observer) -> Result<Listing> {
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
            Err(error) => {
                observer.warn(&format!("line {number} of {} is skipped: {error}", path.display()))
            }
        }
    }
    separate_iterations(&mut entries);
    Ok(Listing::new(entries, Order::Recorded))
}

fn entry(line: &[u8], folder: &Path) -> Result<Entry> {
    let line: Line = serde_json::from_slice(line)?;
    let Line { file, format, name, call, dtype, shape, .. } = line;
    let is_inside = file.components().all(|part| matches!(part, Component::Normal(_)));
    ensure!(is_inside, "{} is outside the folder", file.display());
    let indexed = Indexed {
        dtype: dtype.clone(),
        elements: element_count(&shape)?,
        is_cut: shape != line.full_shape,
        order: line.order,
        depth: line.depth,
        rank: 0,
    };
    let storage = match format.as_str() {
        "npy" => Storage::Npy,
        "text" | "text_raw" => Storage::Text(Some(Truth { dtype, shape, is_exact: line.exact })),
        "binary" => Storage::Binary { dtype, shape, layout: None },
        _ => bail!("this tool cannot read the format {format}. Update debugcaps"),
    };
    Ok(Entry {
        id: line.id,
        name: if call > 1 { format!("{name}#{call}") } else { name },
        kind: line.kind,
        port: line.port,
        iteration: Some(line.iteration),
        network: line.network,
        file: folder.join(file),
        storage,
        indexed: Some(indexed),
    })
}
