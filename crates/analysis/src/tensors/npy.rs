//! NumPy's `.npy` files, and the `.npz` archives of them.

use super::dtype::DType;
use super::listing::{Entry, Member, Storage};
use super::tensor::Tensor;
use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::LazyLock;

/// NumPy itself refuses a header of more than 10,000 bytes.
const MAX_HEADER: u32 = 1 << 16;

pub(super) const SIGNATURE: &[u8] = b"\x93NUMPY";

/// In the order in which they were saved.
pub(super) fn list_archive(path: &Path) -> Result<Vec<Entry>> {
    let mut archive = zip::ZipArchive::new(BufReader::new(File::open(path)?))
        .context("it is not a whole .npz file")?;
    let count = archive.len();
    let entry = |number| {
        let file = archive.by_index_raw(number)?;
        let name = file.name().strip_suffix(".npy").with_context(|| {
            format!("it holds {}, which is no array. Write it with numpy.savez or safetensors' save_file", file.name())
        })?;
        let is_compressed = file.compression() != zip::CompressionMethod::Stored;
        let member = Member { start: file.data_start(), size: file.size(), is_compressed };
        Ok(Entry::of_reference(name, path.into(), Storage::Npz(member)))
    };
    (0..count).map(entry).collect()
}

impl Member {
    pub(super) fn read(&self, mut file: File) -> Result<Tensor> {
        file.seek(SeekFrom::Start(self.start))?;
        match self.is_compressed {
            true => read(flate2::read::DeflateDecoder::new(file), self.size),
            false => read(file, self.size),
        }
    }
}

/// `size` is that of the whole file.
pub(super) fn read(mut file: impl Read + 'static, size: u64) -> Result<Tensor> {
    static FIELD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"['"](\w+)['"]\s*:\s*(?:['"]([^'"]*)|\(([^)]*)|(\w+))"#).unwrap()
    });
    let mut start = [0; 8];
    let is_npy = file.read_exact(&mut start).is_ok() && start.starts_with(SIGNATURE);
    ensure!(is_npy, "it is not a .npy file. Write it with numpy.save");
    let (mut length, width) = ([0; 4], if start[6] == 1 { 2 } else { 4 });
    file.read_exact(&mut length[..width])?;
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
        // NumPy has no such types, so `ml_dtypes` saves them as these.
        Some(("V", "2")) => DType::named("bf16")?,
        Some(("V", "1")) => DType::named("f8e4m3")?,
        Some(("f", "1")) => DType::named("f8e5m2")?,
        Some((kind @ ("f" | "i" | "u" | "c"), size)) if let Ok(size) = size.parse::<u16>() => {
            DType::named(&format!("{kind}{}", u32::from(size) * 8))?
        }
        _ => bail!("the type {description} cannot be compared. Save one array of float32"),
    };
    let lengths = field("shape")?.split(',').map(str::trim).filter(|length| !length.is_empty());
    let shape: Vec<usize> =
        lengths.map(str::parse).collect::<Result<_, _>>().context("its shape is damaged")?;
    let is_column_major = field("fortran_order")? == "True";

    let available = size.saturating_sub(8 + width as u64 + u64::from(length));
    let mut tensor = Tensor::new(file, available, dtype, shape.clone())?;
    tensor.is_big_endian = description.starts_with('>');
    let place = |index: &[usize]| {
        index.iter().zip(&shape).rfold(0, |place, (at, length)| place * length + at)
    };
    if is_column_major { tensor.rearranged(&shape, place) } else { Ok(tensor) }
}
