//! A safetensors file: a JSON header, and then the tensors. Each is read by itself.

use super::listing::{Entry, Storage};
use super::values::{DType, Values};
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::Path;

/// The format's own limit.
const MAX_HEADER: u64 = 100_000_000;

#[derive(Deserialize)]
pub(super) struct Place {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: [u64; 2],
}

pub(super) fn list(path: &Path) -> Result<Vec<Entry>> {
    const NOT_ONE: &str = "it is not a safetensors file. Write it with safetensors' save_file";
    let (mut file, mut length) = (BufReader::new(File::open(path)?), [0; 8]);
    file.read_exact(&mut length).context(NOT_ONE)?;
    let length = u64::from_le_bytes(length);
    ensure!(length <= MAX_HEADER, NOT_ONE);
    let mut header: serde_json::Map<_, _> =
        serde_json::from_reader(file.take(length)).context(NOT_ONE)?;
    header.remove("__metadata__");
    let entry = |(name, place): (String, _)| {
        let mut place: Place =
            serde_json::from_value(place).with_context(|| format!("{name} is damaged"))?;
        place.data_offsets = place.data_offsets.map(|offset| offset.saturating_add(8 + length));
        Ok(Entry::of_reference(&name, path.to_owned(), Storage::Safetensors(place)))
    };
    let mut entries = header.into_iter().map(entry).collect::<Result<Vec<_>>>()?;
    entries.sort_by_cached_key(|entry| natural_order(&entry.name));
    Ok(entries)
}

/// Puts `layer.2` before `layer.10`, which is the best guess at execution order.
fn natural_order(name: &str) -> Vec<(usize, Vec<u8>)> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { 0 }, run.to_vec())).collect()
}

impl Place {
    pub(super) fn read(&self, mut file: File) -> Result<Values> {
        let [start, end] = self.data_offsets;
        file.seek(SeekFrom::Start(start))?;
        let values = Values::read(file, DType::named(&self.dtype)?, self.shape.clone())?;
        ensure!(
            end.checked_sub(start) == Some(values.bytes.len() as u64),
            "its shape does not fit its bytes"
        );
        Ok(values)
    }
}
