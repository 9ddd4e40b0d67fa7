//! NumPy's `.npy` files.

use super::values::{DType, Values};
use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use std::fs::File;
use std::io::Read;
use std::sync::LazyLock;

/// NumPy itself refuses a header of more than 10,000 bytes.
const MAX_HEADER: u32 = 1 << 16;

pub(super) fn read(mut file: File) -> Result<Values> {
    static FIELD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"['"](\w+)['"]\s*:\s*(?:['"]([^'"]*)|\(([^)]*)|(\w+))"#).unwrap()
    });
    let mut start = [0; 8];
    let is_npy = file.read_exact(&mut start).is_ok() && start.starts_with(b"\x93NUMPY");
    ensure!(is_npy, "it is not a .npy file. Write it with numpy.save");
    let mut length = [0; 4];
    file.read_exact(&mut length[..if start[6] == 1 { 2 } else { 4 }])?;
    let length = u32::from_le_bytes(length);
    ensure!(length <= MAX_HEADER, "its header is longer than {MAX_HEADER} bytes");
    let mut header = vec![0; length as usize];
    file.read_exact(&mut header).context("its header is cut short")?;
    let header = String::from_utf8_lossy(&header);
    let field = |key: &str| {
        let mut fields = FIELD.captures_iter(&header).map(|field| field.extract().1);
        let value = fields.find_map(|[name, value]| (name == key).then_some(value));
        value.with_context(|| format!("its header has no plain `{key}`"))
    };

    let description = field("descr")?;
    let dtype = match description.trim_start_matches(['<', '>', '|', '=']).split_at_checked(1) {
        Some(("b", "1")) => DType::named("bool")?,
        Some((kind @ ("f" | "i" | "u"), size)) if let Ok(size) = size.parse::<u16>() => {
            DType::named(&format!("{kind}{}", u32::from(size) * 8))?
        }
        _ => bail!("the type {description} cannot be compared. Save one array of float32"),
    };
    let lengths = field("shape")?.split(',').map(str::trim).filter(|length| !length.is_empty());
    let shape: Vec<usize> =
        lengths.map(str::parse).collect::<Result<_, _>>().context("its shape is damaged")?;
    let is_column_major = field("fortran_order")? == "True";

    let mut values = Values::read(file, dtype, shape.clone())?;
    if description.starts_with('>') {
        values.bytes.chunks_exact_mut(dtype.size).for_each(<[u8]>::reverse);
    }
    let place = |index: &[usize]| {
        index.iter().zip(&shape).rfold(0, |place, (at, length)| place * length + at)
    };
    Ok(if is_column_major { values.rearranged(&shape, place) } else { values })
}
