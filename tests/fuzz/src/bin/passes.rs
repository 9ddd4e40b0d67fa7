//! Whatever a compiler's log holds, it is read without a panic. Each change has a diff, and the log
//! does not differ from itself.
#![no_main]

use debugcaps_passes::bisect::Witness;
use debugcaps_passes::compare::{Compile, compare};
use debugcaps_passes::find::Finder;
use debugcaps_passes::read::{self, Folder};
use debugcaps_passes::summary::{Filter, Keep, Summariser};
use regex::bytes::Regex;
use std::sync::LazyLock;

static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new("add").unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let keep = Keep { changes: usize::MAX, bytes: usize::MAX, texts: true };
    let finder = Finder::new(PATTERN.clone(), Filter::default());
    let mut observers = (Summariser::new(Filter::default(), keep), Some(finder));
    read::log(bytes, &mut observers).unwrap();

    let mut compile = Compile::default();
    read::log(bytes, &mut compile).unwrap();
    assert!(compare([&compile, &compile]).partings.is_empty());
    Witness::in_log(bytes, 1).unwrap();

    // For the readers of folders, it is files with a zero byte between them, each with its name first.
    if bytes.contains(&0) {
        let folder = tempfile::tempdir().unwrap();
        for file in bytes.split(|&byte| byte == 0).take(8) {
            let name = file.split(|&byte| byte == b'\n').next().unwrap_or_default();
            let path = folder.path().join(String::from_utf8_lossy(name).replace('/', "_"));
            let _ = std::fs::write(path, &file[name.len()..]);
        }
        if let Some(kind) = Folder::at(folder.path()) {
            kind.read(folder.path(), &mut observers).unwrap();
        }
    }
    for change in &observers.0.summary.changes {
        let [before, after] = change.texts.as_ref().unwrap().each_ref().map(|ir| ir.shown());
        assert!(
            !change.diff.is_empty() || change.size_before != change.size_after,
            "{before}\n{after}"
        );
    }
});
