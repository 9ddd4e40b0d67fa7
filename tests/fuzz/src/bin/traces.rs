//! Whatever a file holds, it is refused, or is examined and exported in every format. The exports
//! can be read again, with no damage.
#![no_main]

use debugcaps_analysis::report::{Request, report};
use debugcaps_analysis::{Export, Format, Observer, Progress, Reading, Selection};
use std::path::Path;

struct Silent;

impl Observer for Silent {
    fn warn(&self, _: &str) {}

    fn progress(&self, _: &str, _: &Path, _: Option<u64>) -> Progress {
        Box::new(drop)
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = ([folder.path().join("in")], folder.path().join("out"));
    std::fs::write(&input[0], bytes).unwrap();
    let (reading, all) = (Reading { observer: &Silent, device_tracks: None }, Selection::default());
    let request = Request { with_tree: true, ..Request::default() };
    if report(&input, reading, &request).is_err() {
        return;
    }
    let export = |format| {
        let mut written = Vec::new();
        Export::load(&input, reading, &all, format).unwrap().write(&mut written, &output).unwrap();
        written
    };
    export(Format::Parquet);
    let json = export(Format::Chrome);
    serde_json::from_slice::<serde::de::IgnoredAny>(&json).expect("strict JSON");
    for written in [json, export(Format::Perfetto)] {
        std::fs::write(&output, written).unwrap();
        let again = report(std::slice::from_ref(&output), reading, &request)
            .expect("an export can be read");
        assert_eq!(again.damage.skipped_events, 0);
    }
});
