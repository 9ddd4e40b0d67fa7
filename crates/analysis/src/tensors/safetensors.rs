//! A safetensors file: a JSON header, and then the tensors. Each is read by itself.

use super::dtype::DType;
use super::listing::{Entry, Listing, Order, Place, Storage};
use super::tensor::Tensor;
use crate::sorting::Arrange;
use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

/// The format's own limit.
const MAX_HEADER: u64 = 100_000_000;

/// The tensors of one file or of all the shards of one. Their order is known if the metadata has the
/// key `order`, with a JSON list of their names.
pub(super) fn list(shards: &[PathBuf]) -> Result<Listing> {
    let (mut entries, mut order) = (Vec::new(), Vec::new());
    for shard in shards {
        entries.extend(list_one(shard, &mut order).with_context(|| shard.display().to_string())?);
    }
    let places: FxHashMap<_, _> = order.iter().zip(0..).collect();
    let is_known = entries.iter().all(|(key, _)| places.contains_key(key));
    entries.arrange_by_key(|(key, entry)| {
        (places.get(key).filter(|_| is_known), natural_order(&entry.name), !entry.is_input())
    });
    let entries = entries.into_iter().map(|(_, entry)| entry).collect();
    Ok(Listing::new(entries, if is_known { Order::Recorded } else { Order::Unknown }))
}

/// The files that an index such as `model.safetensors.index.json` names.
pub(super) fn shards(index: &Path) -> Result<Vec<PathBuf>> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: FxHashMap<String, PathBuf>,
    }
    let text = encoding_rs_io::DecodeReaderBytes::new(File::open(index)?);
    let Index { weight_map } =
        serde_json::from_reader(BufReader::new(text)).context("it is no index of shards")?;
    let names: std::collections::BTreeSet<_> =
        weight_map.values().filter_map(|shard| shard.file_name()).collect();
    Ok(names.into_iter().map(|name| index.with_file_name(name)).collect())
}

/// Each with its key.
fn list_one(path: &Path, order: &mut Vec<String>) -> Result<Vec<(String, Entry)>> {
    const NOT_ONE: &str = "it is not a safetensors file. Write it with safetensors' save_file";
    let (mut file, mut length) = (BufReader::new(File::open(path)?), [0; 8]);
    file.read_exact(&mut length).context(NOT_ONE)?;
    let length = u64::from_le_bytes(length);
    ensure!(length <= MAX_HEADER, NOT_ONE);
    let mut header: serde_json::Map<_, _> =
        serde_json::from_reader(file.take(length)).context(NOT_ONE)?;
    let metadata = header.remove("__metadata__").unwrap_or_default();
    let listed =
        metadata["order"].as_str().and_then(|list| serde_json::from_str::<Vec<String>>(list).ok());
    order.extend(listed.unwrap_or_default());
    let entry = |(name, place): (String, _)| {
        let mut place: Place =
            serde_json::from_value(place).with_context(|| format!("{name} is damaged"))?;
        place.data_offsets = place.data_offsets.map(|offset| offset.saturating_add(8 + length));
        let entry = Entry::of_reference(&name, path.to_owned(), Storage::Safetensors(place));
        Ok((name, entry))
    };
    header.into_iter().map(entry).collect()
}

/// Puts `layer.2` before `layer.10`, which is the best guess at execution order.
fn natural_order(name: &str) -> Vec<(usize, Vec<u8>)> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { 0 }, run.to_vec())).collect()
}

impl Place {
    pub(super) fn read(&self, mut file: File) -> Result<Tensor> {
        let [start, end] = self.data_offsets;
        let available = file.metadata()?.len().saturating_sub(start);
        file.seek(SeekFrom::Start(start))?;
        let tensor = Tensor::new(file, available, DType::named(&self.dtype)?, self.shape.clone())?;
        let length = tensor.dtype.bytes_for(tensor.len()) as u64;
        ensure!(end.checked_sub(start) == Some(length), "its shape does not fit its bytes");
        Ok(tensor)
    }
}
