//! Whatever a journal's file holds, it is refused or becomes strict JSON.
#![no_main]

use debugcaps_trace::journal::Recording;
use std::io::Write;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    if let Ok(recording) = Recording::open(file.path()) {
        let mut json = Vec::new();
        let summary = recording.write_chrome(&mut json).unwrap();
        serde_json::from_slice::<serde_json::Value>(&json).expect("strict JSON");
        assert!(summary.events <= bytes.len() as u64);
    }
});
