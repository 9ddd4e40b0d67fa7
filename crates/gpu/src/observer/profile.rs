//! Upstream's `perf_raw<N>.csv`: the mean time of each layer for each set of shapes.

use super::formats::plain_format;
use super::log::Log;
use crate::blame::joined;
use crate::tensor::Tensor;
use debugcaps_core::backend::{create_unique, writing};
use rustc_hash::FxHashMap;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

const HEADER: &str =
    "prim_id,prim_type,stage,net_in_shapes,in_shapes,out_shapes,impl,iters,time_usec";

pub(super) struct Profile {
    pub(super) folder: PathBuf,
    rows: FxHashMap<Row, Total>,
    /// A forked child has a copy, which it must not write as its own.
    process: u32,
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Row {
    pub(super) id: String,
    pub(super) kind: String,
    pub(super) network_inputs: String,
    pub(super) inputs: String,
    pub(super) outputs: String,
    pub(super) kernel: Option<String>,
}

struct Total {
    /// The layer's place in execution order, then the row's among those added.
    rank: (u64, usize),
    calls: u128,
    time: Duration,
}

impl Profile {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self { folder, rows: FxHashMap::default(), process: std::process::id() }
    }

    pub(super) fn add(&mut self, row: Row, order: u64, time: Duration) {
        let rank = (order, self.rows.len());
        let total = self.rows.entry(row).or_insert(Total { rank, calls: 0, time: Duration::ZERO });
        total.calls += 1;
        total.time += time;
    }

    pub(super) fn write(&self, network: u64, log: &Log) {
        let path = self.folder.join(format!("perf_raw{network}.csv"));
        if self.process == std::process::id() {
            match writing(|| self.write_to(&path)) {
                Ok(path) => log.say(format_args!("wrote the layers' times to {}", path.display())),
                Err(error) => log.say(format_args!("cannot write {}: {error}", path.display())),
            }
        }
    }

    fn write_to(&self, path: &Path) -> io::Result<PathBuf> {
        let (file, path) = create_unique(path)?;
        let mut out = BufWriter::new(file);
        let mut rows: Vec<_> = self.rows.iter().collect();
        rows.sort_by_key(|(_, total)| total.rank);
        writeln!(out, "{HEADER}")?;
        for (Row { id, kind, network_inputs, inputs, outputs, kernel }, total) in rows {
            let [id, kind, kernel] = [id, kind, kernel.as_deref().unwrap_or("undef")].map(field);
            let (calls, mean) = (total.calls, total.time.as_micros() / total.calls);
            writeln!(
                out,
                "{id},{kind},inference,{network_inputs},{inputs},{outputs},{kernel},{calls},{mean}"
            )?;
        }
        out.flush().map(|()| path)
    }
}

/// `text` as one CSV field that a spreadsheet does not take for a formula.
fn field(text: &str) -> String {
    let guard = if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { "'" } else { "" };
    if text.contains([',', '"', '\n', '\r']) {
        format!("\"{guard}{}\"", text.replace('"', "\"\""))
    } else {
        format!("{guard}{text}")
    }
}

/// As in `f16:bfyx:1x3x224x224:nopad`.
pub(super) fn layout(tensor: &Tensor<'_>) -> String {
    let (dtype, format) = (tensor.dtype.name(), plain_format(tensor.shape.len()));
    let padding = if tensor.is_contiguous() { "nopad" } else { "pad" };
    format!("{dtype}:{format}:{}:{padding}", joined(tensor.shape, "x"))
}

pub(super) fn layouts(tensors: &[Tensor<'_>]) -> String {
    tensors.iter().map(layout).collect::<Vec<_>>().join(";")
}
