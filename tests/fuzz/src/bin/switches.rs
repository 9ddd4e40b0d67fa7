//! Whatever a variable holds, it is refused, or gives a value whose own text gives it again.
#![no_main]

use debugcaps::{ByteSize, Options, SwitchValue};
use std::ffi::OsStr;
use std::fmt::Debug;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, Default, PartialEq, Options)]
enum Level {
    #[default]
    Off,
    VeryLoud,
}

#[derive(Clone, Debug, Default, PartialEq, Options)]
struct Grammar {
    levels: Vec<Level>,
    label: String,
    limit: Option<i32>,
    size: Option<ByteSize>,
    quiet: bool,
}

fn check<T: SwitchValue + Debug>(variable: &OsStr) {
    if let Ok(Some(value)) = T::from_variable(variable) {
        let text = value.to_text();
        let again =
            T::parse(&text).unwrap_or_else(|error| panic!("{value:?} as {text:?}: {error}"));
        assert_eq!(again.to_text(), text, "{value:?}");
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for check in [
        check::<bool>,
        check::<i8>,
        check::<u64>,
        check::<f64>,
        check::<ByteSize>,
        check::<String>,
        check::<PathBuf>,
        check::<Level>,
        check::<Vec<Level>>,
        check::<Vec<u32>>,
        check::<Grammar>,
    ] {
        check(OsStr::from_bytes(bytes));
    }
});
