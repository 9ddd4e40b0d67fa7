//! Finds CUPTI, which does not come with the driver. A second copy in a process would break the first.

use super::cupti::Cupti;
use crate::hints::mapped_files;
use debugcaps_interfaces::CUPTI;
use std::env::var_os;
use std::path::{Path, PathBuf};

/// From the folder of libcudart: in the wheels for CUDA 13 and for 12, and in the toolkit.
const NEARBY: [&str; 4] =
    [".", "../../cuda_cupti/lib", "../extras/CUPTI/lib64", "../../../extras/CUPTI/lib64"];
const SONAMES: [&str; 4] = ["libcupti.so", "libcupti.so.13", "libcupti.so.12", "libcupti.so.11.8"];

pub(super) fn open() -> Result<Cupti, String> {
    let maps = mapped_files();
    let mapped = |prefix: &str| {
        let mut paths = maps.lines().filter_map(|line| Some(Path::new(&line[line.find('/')?..])));
        paths.find(|path| is_named(path, prefix)).map(Path::to_owned)
    };
    // PyTorch's wheels give their copy a name such as libcupti-a1b2.so.12.
    if let Some(path) = mapped("libcupti").or(var_os(CUPTI).map(PathBuf::from)) {
        return Cupti::open(&path);
    }
    let runtime = mapped("libcudart").and_then(|it| Some(it.parent()?.to_owned()));
    let toolkits =
        ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(var_os).chain(["/usr/local/cuda".into()]);
    let homes = runtime.into_iter().chain(toolkits.map(|it| Path::new(&it).join("lib64")));
    let folders = homes.flat_map(|home| NEARBY.map(|it| home.join(it)));
    let files = folders.flat_map(|it| it.read_dir()).flatten().flatten().map(|entry| entry.path());
    let mut candidates =
        files.filter(|it| is_named(it, "libcupti.so")).chain(SONAMES.map(PathBuf::from));
    candidates.find_map(|path| Cupti::open(&path).ok()).ok_or_else(|| {
        "libcupti was not found. Install the CUDA toolkit or the wheel nvidia-cuda-cupti-cu12, and give its path with --cupti".into()
    })
}

fn is_named(path: &Path, prefix: &str) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
}
