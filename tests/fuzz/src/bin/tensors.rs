//! Whatever a file of tensors holds, it is refused, or is reported on and has no difference from itself.
#![no_main]

use debugcaps_analysis::tensors::{Options, Sides, report};
use debugcaps_analysis::{Observer, Progress};
use std::path::Path;

/// A file's name chooses its reader.
const NAMES: [&str; 5] = [
    "x.npy",
    "x.npz",
    "x.safetensors",
    "program1_network1_0_relu_x_dst0.txt",
    "program1_network1_0_relu_x_dst0__f16__1_3_2_3__b_fs_yx_fsv16.bin",
];

struct Silent;

impl Observer for Silent {
    fn warn(&self, _: &str) {}

    fn progress(&self, _: &str, _: &Path, _: Option<u64>) -> Progress {
        Box::new(drop)
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    for file in NAMES.map(|name| folder.path().join(name)) {
        std::fs::write(&file, bytes).unwrap();
        if report(&file, &|_| true, &Silent).is_err() {
            continue;
        }
        let options =
            Options { atol: None, rtol: None, precision: None, map: None, iteration: None };
        let sides = Sides::list([&file, &file], options, &Silent).expect("it was listed before");
        assert!(sides.compare(&Silent).is_ok_and(|outcome| outcome.first.is_none()));
    }
});
