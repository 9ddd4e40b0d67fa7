//! The text and binary dumps of OpenVINO's GPU plugin, which ours follow.

use super::dtype::DType;
use super::layout::{Layout, Level, scratch_file};
use super::listing::{Entry, Storage, Truth};
use super::tensor::{Tensor, element_count};
use anyhow::{Context, Result, ensure};
use regex::Regex;
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};
use std::path::Path;
use std::sync::LazyLock;

/// Text has six decimals, unless an index says that it is exact.
const TEXT_ROUNDING: f64 = 5e-7;

/// The tensor that a file's name describes, in a folder with no index.
pub(super) fn entry(path: &Path) -> Option<Entry> {
    // Upstream's path is a prefix, so anything may come first.
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let stem = r"program\d+_network(\d+)_(\d+)_(.+)_((?:src|dst)\d+)";
        Regex::new(&format!(r"{stem}(?:\.(txt|npy)|__([a-z0-9]+)__([0-9_]+)__(\w+)\.bin)$"))
            .unwrap()
    });
    let name = path.file_name()?.to_string_lossy();
    let parts = NAME.captures(&name)?;
    let storage = match parts.get(5).map(|extension| extension.as_str()) {
        Some("txt") => Storage::Text(None),
        Some(_) => Storage::Npy,
        None => Storage::Binary {
            dtype: parts[6].to_owned(),
            shape: parts[7].split('_').map(|length| length.parse().ok()).collect::<Option<_>>()?,
            layout: Some(parts[8].to_owned()),
        },
    };
    let (kind, layer) = parts[3].split_once('_').unwrap_or(("", &parts[3]));
    Some(Entry {
        id: parts[3].to_owned(),
        name: layer.to_owned(),
        kind: kind.to_owned(),
        port: parts[4].to_owned(),
        iteration: Some(parts[2].parse().ok()?),
        network: parts[1].parse().ok()?,
        file: path.to_owned(),
        storage,
        indexed: None,
    })
}

pub(super) fn read_text(file: File, truth: Option<&Truth>) -> Result<Tensor> {
    static AXIS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"([a-z]):(\d+)").unwrap());
    static PLAIN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"format: bfv?u?w?z?yx\b").unwrap());
    let (mut file, mut line) = (BufReader::new(file), String::new());
    file.read_line(&mut line)?;
    let (axes, rest) = (line.strip_prefix("shape: [").and_then(|header| header.split_once(']')))
        .context("it does not start with `shape: [`. OpenVINO leaves bf16 dumps empty: use the binary format")?;
    ensure!(
        !rest.contains("raw data") || PLAIN.is_match(rest),
        "a text_raw dump is in the device's order. Use the text format"
    );
    let is_cut = rest.contains("original shape");
    let (dtype, shape) = match truth {
        Some(truth) => (DType::named(&truth.dtype)?, truth.shape.clone()),
        None => {
            let stated: Vec<[&str; 2]> =
                AXIS.captures_iter(axes).map(|axis| axis.extract().1).collect();
            let outermost_first = ["g", "b", "f", "v", "u", "w", "z", "y", "x"].into_iter();
            let lengths = outermost_first.filter_map(|wanted| {
                stated.iter().find(|&&[axis, length]| {
                    axis == wanted && (length != "1" || "bfyx".contains(axis))
                })
            });
            (DType::F64, lengths.map(|[_, length]| length.parse()).collect::<Result<_, _>>()?)
        }
    };

    let is_exact = truth.is_some_and(|truth| truth.is_exact);
    let mut bytes = BufWriter::new(scratch_file());
    let mut count = 0;
    for number in 2.. {
        line.clear();
        if file.read_line(&mut line)? == 0 {
            break;
        }
        let text = line.trim();
        if text.is_empty() || text == "Empty buffer" {
            continue;
        }
        let not_a_number = || format!("line {number} is not a number");
        count += 1;
        if dtype.is_integer() {
            let value: i128 =
                text.trim_end_matches(".000000").parse().with_context(not_a_number)?;
            bytes.write_all(&value.to_le_bytes()[..8])?;
        } else {
            // Microsoft's C library writes `-nan(ind)`.
            let text = text.split('(').next().unwrap_or(text);
            // Exact text has just enough decimals to tell one f32 from the next.
            let value = match is_exact && dtype != DType::F64 {
                true => text.parse::<f32>().map(f64::from),
                false => text.parse::<f64>(),
            };
            bytes.write_all(&value.with_context(not_a_number)?.to_le_bytes())?;
        }
    }
    let expected = element_count(&shape)?;
    ensure!(count == expected, "it has {count} values, and its shape {shape:?} has {expected}");
    let wide = match dtype {
        DType::Signed(_) => DType::Signed(8),
        DType::Unsigned(_) | DType::Bool => DType::Unsigned(8),
        _ => DType::F64,
    };
    let mut bytes = bytes.into_inner().map_err(|error| error.into_error())?;
    bytes.rewind()?;
    let mut tensor = Tensor::new(bytes, u64::MAX, wide, shape)?;
    tensor.precision = truth.and(dtype.precision());
    tensor.rounding = if is_exact { 0.0 } else { TEXT_ROUNDING };
    tensor.is_cut = is_cut;
    Ok(tensor)
}

/// `layout` is OpenVINO's name for the order in memory. With none, that is row-major.
pub(super) fn read_binary(
    file: File,
    dtype: DType,
    shape: &[usize],
    layout: Option<&str>,
) -> Result<Tensor> {
    let length = file.metadata()?.len();
    let Some(layout) = layout else { return Tensor::new(file, length, dtype, shape.to_vec()) };
    let levels = levels(layout, shape)
        .with_context(|| format!("the layout {layout} is not known. Use the text format"))?;
    let layout = Layout(levels);
    let mut tensor = Tensor::new(file, length, dtype, layout.stored_shape())?;
    // A dynamic model's buffer is larger too, and then the values come first.
    tensor.may_have_padding = length > dtype.bytes_for(tensor.len()) as u64;
    tensor.in_layout(layout, shape)
}

/// The loops, outermost first, of a name such as `byxf` or `b_fs_yx_fsv16`: there `fs` counts
/// slices of the features, and `fsv16` the 16 features of a slice.
fn levels(layout: &str, shape: &[usize]) -> Option<Vec<Level>> {
    let spatial = "vuwzyx".get(8_usize.checked_sub(shape.len())?..)?;
    let axis = |letter: char| format!("bf{spatial}").find(letter);
    let (mut outer, mut blocks) = (Vec::new(), Vec::new());
    for word in layout.split('_') {
        match word.split_once("sv") {
            Some((letter, length)) => {
                blocks.push((
                    axis(letter.parse().ok()?)?,
                    length.parse().ok().filter(|&length: &usize| length > 0)?,
                ));
            }
            None => outer.extend(word.trim_end_matches('s').chars().map(axis)),
        }
    }
    let outer: Vec<_> = outer.into_iter().collect::<Option<_>>()?;
    if outer.len() != shape.len() || !(0..shape.len()).all(|axis| outer.contains(&axis)) {
        return None;
    }
    let (mut steps, mut levels) = (vec![1_usize; shape.len()], Vec::new());
    for &(axis, length) in blocks.iter().rev() {
        levels.push(Level { axis, step: steps[axis], length });
        steps[axis] = steps[axis].checked_mul(length)?;
    }
    let slices = |&axis: &usize| Level {
        axis,
        step: steps[axis],
        length: shape[axis].div_ceil(steps[axis]),
    };
    levels.extend(outer.iter().rev().map(slices));
    levels.reverse();
    Some(levels)
}
