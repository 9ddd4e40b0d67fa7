//! NumPy's `.npy` files.

use super::dtype::DType;
use super::layout::Layout;
use super::tensor::{Stored, Tensor};
use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use std::io::Read;
use std::sync::LazyLock;

/// NumPy itself refuses a header of more than 10,000 bytes.
const MAX_HEADER: u32 = 1 << 16;

pub(super) const SIGNATURE: &[u8] = b"\x93NUMPY";

/// `size` is that of the whole file.
pub(super) fn read(mut file: impl Stored + 'static, size: u64) -> Result<Tensor> {
    let header = Header::read(&mut file)?;
    let lengths = header.field("shape")?.split(',').map(str::trim);
    let lengths = lengths.filter(|length| !length.is_empty()).map(str::parse);
    let shape: Vec<usize> = lengths.collect::<Result<_, _>>().context("its shape is damaged")?;

    let available = size.saturating_sub(header.bytes);
    let mut tensor = Tensor::new(file, available, header.dtype()?, shape.clone())?;
    tensor.is_big_endian = header.field("descr")?.starts_with('>');
    match header.field("fortran_order")? {
        "True" => tensor.in_layout(Layout::column_major(&shape), &shape),
        _ => Ok(tensor),
    }
}

pub(super) struct Header {
    /// A Python dictionary.
    text: String,
    /// How many come before the values.
    bytes: u64,
}

impl Header {
    pub(super) fn read(file: &mut impl Read) -> Result<Self> {
        let mut start = [0; 8];
        let is_npy = file.read_exact(&mut start).is_ok() && start.starts_with(SIGNATURE);
        ensure!(is_npy, "it is not a .npy file. Write it with numpy.save");
        let width = if start[SIGNATURE.len()] == 1 { 2 } else { 4 };
        let mut length = [0; 4];
        file.read_exact(&mut length[..width])?;
        let length = u32::from_le_bytes(length);
        ensure!(length <= MAX_HEADER, "its header is longer than {MAX_HEADER} bytes");
        let mut text = vec![0; length as usize];
        file.read_exact(&mut text).context("its header is cut short")?;
        let bytes = (start.len() + width + text.len()) as u64;
        Ok(Self { text: String::from_utf8_lossy(&text).into(), bytes })
    }

    /// `numpy.savez` also makes arrays of a string, a date, and a dictionary or any other object.
    pub(super) fn describes_numbers(&self) -> bool {
        !self.type_code().is_ok_and(|code| code.starts_with(['U', 'S', 'O', 'M', 'm']))
    }

    fn field(&self, key: &str) -> Result<&str> {
        static FIELD: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"['"](\w+)['"]\s*:\s*(?:['"]([^'"]*)|\(([^)]*)|(\w+))"#).unwrap()
        });
        let mut fields = FIELD.captures_iter(&self.text).map(|field| field.extract().1);
        let value = fields.find_map(|[name, value]| (name == key).then_some(value));
        value.with_context(|| format!("its header has no plain `{key}`"))
    }

    /// As in `f4`.
    fn type_code(&self) -> Result<&str> {
        Ok(self.field("descr")?.trim_start_matches(['<', '>', '|', '=']))
    }

    fn dtype(&self) -> Result<DType> {
        let code = self.type_code()?;
        match code.split_at_checked(1) {
            Some(("b", "1")) => Ok(DType::Bool),
            // NumPy has no such types, so `ml_dtypes` saves them as these.
            Some(("V", "2")) => DType::named("bf16"),
            Some(("V", "1")) => Ok(DType::UnnamedByte),
            Some(("f", "1")) => DType::named("f8e5m2"),
            Some((kind @ ("f" | "i" | "u" | "c"), size)) if let Ok(size) = size.parse::<u16>() => {
                DType::named(&format!("{kind}{}", u32::from(size) * 8))
            }
            _ => bail!("the type {code} cannot be read. Save one array of float32"),
        }
    }
}
