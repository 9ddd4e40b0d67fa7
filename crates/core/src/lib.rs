//! The switches, events and sinks of debugcaps.
//!
//! Depend on `debugcaps`, which re-exports all of this.

pub mod backend;
mod capture;
mod channel;
mod constructor;
mod device;
mod files;
mod guard;
#[cfg(feature = "layer")]
mod layer;
mod macros;
mod message;
mod settings;
mod switch;
mod value;

cfg_if::cfg_if! {
    if #[cfg(feature = "record")] {
        mod recorder;
    } else {
        #[path = "recorder/compiled_out.rs"]
        mod recorder;
    }
}

pub use capture::{Capture, CaptureBuilder, CaptureError, capture};
pub use channel::Channel;
pub use debugcaps_trace::Value;
pub use device::{DeviceClock, DeviceRange};
pub use guard::{AsyncRange, Link, Range};
#[cfg(feature = "layer")]
pub use layer::layer;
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
    recorder::metadata(key, value.to_value());
}

/// Puts each panic's message and location in the trace, and then runs the hook that was set
/// before. Calling it again does nothing.
///
/// The hook belongs to the whole process, so this is for programs rather than libraries.
#[inline]
pub fn record_panics() {
    recorder::record_panics();
}

/// For the code that our macros expand to. Not public API.
#[doc(hidden)]
pub mod __private {
    pub use crate::constructor::Submission;
    pub use crate::macros::{checked_keys, crate_name, unraw};
    #[cfg(feature = "record")]
    pub use crate::recorder::launcher;
    pub use crate::switch::{About, Registration, options};
    pub use crate::value::formatted;
    pub use core::convert::AsRef;
    pub use core::default::Default;
    pub use core::option::Option::{None, Some};
    pub use core::primitive::{bool, str};
    pub use core::result::Result;
    pub use core::{
        assert, cfg, compile_error, concat, format_args, module_path, option_env, stringify,
    };
    pub use std::string::String;
}
