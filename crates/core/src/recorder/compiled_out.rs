//! The recorder of a build without `record`: the same functions, with nothing in them.

use crate::capture_error::CaptureError;
use debugcaps_trace::{Layout, Point, Site, Split, Value};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Token(());

impl Token {
    #[inline(always)]
    pub(crate) fn is_on(self) -> bool {
        false
    }
}

pub(crate) enum Origin {
    Marker,
    #[cfg(feature = "layer")]
    Tracing,
}

macro_rules! empty {
    ($(fn $name:ident($($parameter:ty),*) $(-> $result:ty)?;)+) => {$(
        #[inline(always)]
        pub(crate) fn $name($(_: $parameter),*) $(-> $result)? {
            Default::default()
        }
    )+};
}

empty! {
    fn begin(&'static Site, Option<&str>, &[Value<'_>], Origin) -> Token;
    fn end(Token);
    fn begin_async(&'static Site, Option<&str>, &[Value<'_>]) -> Token;
    fn end_async(Token);
    fn point(Point, &'static Site, Option<&str>, &[Value<'_>], Origin);
    fn prepare(&'static Site, Option<&str>, &[Value<'_>]) -> Prepared;
    fn begin_prepared(&mut Prepared, &[Value<'_>]) -> Token;
    fn end_prepared(Token, &mut Prepared);
    fn note(Token, &str, Value<'_>);
    fn link(Token);
    fn follow(Token, Token);
    fn set_metadata(&str, Value<'_>);
    fn record_panics();
    fn at_exit(fn());
    fn is_recording() -> bool;
    fn is_wanted() -> bool;
    fn finish_capture(u32) -> Option<Result<PathBuf, CaptureError>>;
}

#[derive(Default)]
pub(crate) struct Prepared(());

#[inline(always)]
pub(crate) fn begin_split<const N: usize>(
    _: &'static Site,
    _: Option<&str>,
    _: Split<'_, N>,
) -> Token {
    Token::default()
}

#[inline(always)]
pub(crate) fn point_split<const N: usize>(
    _: Point,
    _: &'static Site,
    _: [u64; N],
    _: Layout,
    _: Option<&str>,
) {
}

#[cfg(feature = "layer")]
empty! {
    fn begin_life(&'static Site, &[Value<'_>], Option<Instant>) -> Token;
    fn end_life(Token, Range<Instant>);
    fn withdraw_life(Token);
}

#[inline]
pub(crate) fn write_snapshot(_: &Path, _: Option<Duration>) -> Result<PathBuf, CaptureError> {
    Err(cannot_record())
}

pub(crate) fn start_capture(_: &Path, _: Vec<(String, String)>) -> Result<u32, CaptureError> {
    Err(cannot_record())
}

fn cannot_record() -> CaptureError {
    let cure = if cfg!(target_family = "wasm") {
        "Nothing is recorded in WebAssembly"
    } else {
        "Rebuild with the library's own debug feature, or with `--features debugcaps/record`"
    };
    CaptureError::CompiledOut(format!("this build cannot record. {cure}"))
}

#[derive(Debug, Default)]
pub(crate) struct Launched(());

impl Launched {
    #[inline(always)]
    pub(crate) fn new(_: &'static Site, _: Option<&str>, _: &[Value<'_>]) -> Self {
        Self(())
    }

    #[inline(always)]
    pub(crate) fn is_on(&self) -> bool {
        false
    }

    #[inline(always)]
    pub(crate) fn finish(&self, _: &str, _: Range<Instant>, _: Token) {}
}
