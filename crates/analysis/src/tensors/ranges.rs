//! The range of each tensor of one dump.

use super::dtype::{BLOCK, DType};
use super::listing::Entry;
use super::sums::{larger, smaller};
use super::tensor::{Block as Values, Tensor};
use crate::content::{Bar, Bars, Block, Cell, Finding, Plot, Table, Tone};
use crate::units::counted;
use anyhow::{Context, Result, ensure};
use debugcaps_gpu::blame::{Seen, Summary, joined};
use serde::Serialize;
use serde_json::json;

/// A tensor that has been read.
pub(super) struct Scanned<'a> {
    pub(super) entry: &'a Entry,
    /// The name of the type that it was computed in.
    dtype: String,
    shape: Vec<usize>,
    pub(super) summary: Summary,
}

impl<'a> Scanned<'a> {
    pub(super) fn read(entry: &'a Entry) -> Result<Self> {
        let mut tensor = entry.open()?;
        ensure!(
            tensor.dtype != DType::UnnamedByte,
            "{}: its file does not name its one-byte type. Save it as float32, or with safetensors",
            entry.in_its_file()
        );
        let dtype =
            entry.indexed.as_ref().map_or(tensor.dtype.name(), |indexed| indexed.dtype.clone());
        let summary = summarise(&mut tensor).with_context(|| entry.in_its_file())?;
        Ok(Self { entry, dtype, shape: tensor.shape, summary })
    }

    /// As the rule on masks sees it. That needs to know only the types that can overflow to -inf.
    pub(super) fn seen(&self) -> Seen {
        use debugcaps_gpu::DType as Known;
        let dtype = match self.dtype.as_str() {
            "f64" | "c128" => Known::F64,
            "f16" | "f8e5m2" => Known::F16,
            "bf16" => Known::BF16,
            "bool" | "boolean" => Known::Bool,
            name if name.starts_with(['i', 'u']) => Known::I64,
            _ => Known::F32,
        };
        Seen { dtype, shape: self.shape.clone(), summary: Some(self.summary) }
    }

    /// As in `f16[2,4] from -3.0 to 512.0, with 2 +inf`.
    pub(super) fn describe(&self) -> String {
        format!(
            "{}{}",
            self.dtype,
            self.seen().describe().trim_start_matches(char::is_alphanumeric)
        )
    }

    /// Its least and greatest finite values, if it has any.
    fn range(&self) -> Option<[f64; 2]> {
        let Summary { min, max, .. } = self.summary;
        (min <= max).then_some([min, max])
    }

    /// The size of its largest value, if it is a layer's output of floats and holds no mask.
    fn magnitude(&self) -> Option<f64> {
        let is_result = !self.entry.is_input() && !self.dtype.starts_with(['i', 'u']);
        let [min, max] = self.range().filter(|_| is_result && !self.seen().holds_finite_mask())?;
        Some(max.max(-min))
    }
}

fn summarise(tensor: &mut Tensor) -> Result<Summary> {
    let mut summary = Summary::new(tensor.len());
    let mut values = Values::default();
    for start in (0..tensor.len()).step_by(BLOCK) {
        let count = BLOCK.min(tensor.len() - start);
        tensor.read(count, &mut values)?;
        add(&mut summary, start, &values.real[..count]);
        if tensor.dtype.is_complex() {
            add(&mut summary, start, &values.imaginary[..count]);
        }
    }
    Ok(summary)
}

fn add(summary: &mut Summary, start: usize, values: &[f64]) {
    if values.iter().fold(true, |are_finite, value| are_finite & value.is_finite()) {
        summary.min = values.iter().copied().fold(summary.min, smaller);
        summary.max = values.iter().copied().fold(summary.max, larger);
    } else {
        values.iter().zip(start..).for_each(|(&value, index)| summary.add(index, value));
    }
}

/// A tensor, as `--json` has it.
#[derive(Serialize)]
struct Range<'a> {
    #[serde(flatten)]
    entry: &'a Entry,
    dtype: &'a str,
    shape: &'a [usize],
    min: Option<f64>,
    max: Option<f64>,
    nan: usize,
    positive_inf: usize,
    negative_inf: usize,
}

impl<'a> Range<'a> {
    fn of(tensor: &'a Scanned) -> Self {
        Self {
            entry: tensor.entry,
            dtype: &tensor.dtype,
            shape: &tensor.shape,
            min: tensor.range().map(|[min, _]| min),
            max: tensor.range().map(|[_, max]| max),
            nan: tensor.summary.nan.count,
            positive_inf: tensor.summary.positive_infinity.count,
            negative_inf: tensor.summary.negative_infinity.count,
        }
    }

    fn cells(&self, has_iterations: bool) -> Vec<Cell> {
        let number = |value: Option<f64>| value.map_or(Cell::text(""), Cell::Number);
        vec![
            number(self.min),
            number(self.max),
            Cell::Count(self.nan as u64),
            Cell::Count(self.positive_inf as u64),
            Cell::Count(self.negative_inf as u64),
            Cell::Text(format!("{}[{}]", self.dtype, joined(self.shape, ","))),
            Cell::Text(if has_iterations { self.entry.place() } else { self.entry.label() }),
        ]
    }
}

/// `is_listed` chooses the rows by their layer.
pub(super) fn finding(tensors: &[&Scanned], is_listed: &dyn Fn(&str) -> bool) -> Finding {
    let listed: Vec<_> =
        tensors.iter().copied().filter(|tensor| is_listed(&tensor.entry.id)).collect();
    let ranges: Vec<_> = listed.iter().map(|tensor| Range::of(tensor)).collect();
    let has_iterations =
        tensors.iter().any(|tensor| tensor.entry.iteration != tensors[0].entry.iteration);
    let table = Table::new(
        &["min", "max", "NaN", "+inf", "-inf", "tensor", "layer"],
        ranges.iter().map(|range| range.cells(has_iterations)),
    );
    let magnitudes = listed.iter().filter_map(|tensor| Some((tensor.magnitude()?, tensor.entry)));
    let count = counted(listed.len() as u64, "tensor");
    let headline = match magnitudes.rev().max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((size, entry)) => {
            format!(
                "Of {count}, {} has the largest finite value: {}",
                entry.place(),
                Cell::Number(size).shown()
            )
        }
        None => format!("The ranges of {count}"),
    };
    Finding {
        kind: "ranges",
        tone: Tone::Info,
        headline,
        blocks: plot(&listed).into_iter().chain([Block::Table(table)]).collect(),
        data: json!({ "tensors": ranges }),
    }
}

/// The largest value of each output, on a logarithmic scale.
fn plot(tensors: &[&Scanned]) -> Option<Block> {
    let size = |tensor: &Scanned| match tensor.summary.is_surely_bad() {
        true => (!tensor.entry.is_input()).then_some(f64::INFINITY),
        false => tensor.magnitude(),
    };
    let sizes: Vec<_> =
        tensors.iter().filter_map(|tensor| Some((tensor.entry, size(tensor)?))).collect();
    let bar = |&(entry, size): &(&Entry, f64)| Bar {
        label: format!("{}: {size:.1e}", entry.place()),
        value: size,
        is_marked: size.is_infinite(),
    };
    let [(first, _), _, .., (last, _)] = sizes[..] else { return None };
    logarithmic_plot("Largest value by layer", sizes.iter().map(bar).collect(), [first, last])
}

/// Draws bars of any positive values, over at most eight powers of ten. The first that is marked is blamed.
pub fn logarithmic_plot(caption: &str, mut bars: Vec<Bar>, ends: [&Entry; 2]) -> Option<Block> {
    let powers = bars.iter().map(|bar| bar.value.log10()).filter(|power| power.is_finite());
    let high = powers.clone().reduce(f64::max)?.ceil() + 0.0;
    let low = powers.fold(high - 1.0, f64::min).floor().max(high - 8.0);
    for bar in &mut bars {
        bar.value = ((bar.value.log10() - low) / (high - low)).clamp(0.0, 1.0);
    }
    let blamed = bars.iter().position(|bar| bar.is_marked);
    let scale = [low, high].map(|power| format!("1e{power}"));
    let plot = Plot::Bars(Bars { bars, ends: ends.map(Entry::label), scale, blamed });
    Some(Block::Plot(format!("{caption}, on a logarithmic scale"), plot))
}
