//! The switches, event macros and recorder of debugcaps.
//!
//! `debugcaps` re-exports all of this, and adds the backends, `#[marker]` and `#[derive(Options)]`.
//! A library that needs none of those can depend on the core alone, and gets no procedural macro:
//!
//! ```toml
//! [dependencies]
//! debugcaps = { package = "debugcaps-core", version = "0.1" }
//! [features]
//! marker = ["debugcaps/record"]
//! ```

// Cold functions that few libraries call are `#[inline]`, so that only those compile them.
#![cfg_attr(
    target_family = "wasm",
    allow(dead_code, unused_imports, reason = "what only the recorder uses")
)]

pub mod backend;
mod call_site;
mod capture;
mod capture_error;
mod channel;
mod device;
mod device_clock;
mod files;
mod guard;
#[cfg(feature = "layer")]
mod layer;
mod likeness;
mod macros;
mod message;
mod names;
mod os;
mod postponed;
mod prepared;
mod settings;
mod snapshot;
mod switch;
mod value;

cfg_if::cfg_if! {
    if #[cfg(all(feature = "record", not(target_family = "wasm")))] {
        mod recorder;
    } else {
        #[path = "recorder/compiled_out.rs"]
        mod recorder;
    }
}

cfg_if::cfg_if! {
    if #[cfg(all(feature = "record", target_os = "linux"))] {
        mod attach;
    } else {
        #[path = "attach/compiled_out.rs"]
        mod attach;
    }
}

pub use capture::{Capture, CaptureBuilder, capture};
pub use capture_error::CaptureError;
pub use channel::Channel;
pub use debugcaps_trace::Value;
pub use device::DeviceRange;
pub use device_clock::DeviceClock;
pub use guard::{AsyncRange, Link, Range};
#[cfg(feature = "layer")]
pub use layer::layer;
pub use snapshot::{Snapshot, snapshot};
pub use switch::{ByteSize, ParseError, Switch, SwitchValue, init};
pub use value::ToValue;

/// Describes the run: a rank, a model's name, a commit. A later value replaces an earlier one.
///
/// It is in every trace that the process writes from now on, and is never dropped. By itself it
/// starts no recording.
///
/// ```
/// debugcaps::metadata("rank", 3);
/// ```
#[inline]
pub fn metadata(key: &str, value: impl ToValue) {
    recorder::set_metadata(key, value.to_value());
}

/// Puts each panic's message and location in the trace, and then runs the hook that was set
/// before. Calling it again does nothing.
///
/// The hook belongs to the whole process, so this is for programs rather than libraries.
#[inline]
pub fn record_panics() {
    recorder::record_panics();
}

/// Lets the process's own user record it with `debugcaps attach`, as `DEBUGCAPS_ATTACH=1` does.
///
/// It starts one thread, which waits on a local socket. Calling it again does nothing, and so does
/// calling it in a build that does not record, or outside Linux.
#[inline]
pub fn allow_attach() {
    attach::allow();
}

/// For the code that our macros expand to. Not public API.
#[doc(hidden)]
pub mod __private {
    #[cfg(feature = "record")]
    pub use crate::attach::LISTEN_AT_LOAD;
    #[cfg(all(feature = "record", target_os = "linux"))]
    pub use crate::attach::protocol;
    pub use crate::call_site::{Arguments, async_range, counter, device_range, mark, range};
    pub use crate::names::{checked_keys, crate_name, explain_braces, is_format_string, unraw};
    #[cfg(all(feature = "record", not(target_family = "wasm")))]
    pub use crate::recorder::{guest, launcher};
    pub use crate::switch::{About, Registration, options};
    pub use crate::value::formatted;
    pub use core::convert::AsRef;
    pub use core::default::Default;
    pub use core::option::Option::{None, Some};
    pub use core::primitive::{bool, str};
    pub use core::result::Result;
    pub use core::{
        assert, cfg, compile_error, concat, file, format_args, line, module_path, option_env,
        stringify,
    };
    #[cfg(not(target_family = "wasm"))]
    pub use inventory::submit;
    pub use std::string::String;
    pub use std::sync::atomic::AtomicBool;
}
