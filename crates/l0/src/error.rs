//! Why tracing could not start.

use std::fmt;

/// Why Level Zero calls cannot be traced.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AttachError {
    /// This is not 64-bit Linux.
    Unsupported,
    /// The loader could not be opened, for this reason.
    NoLoader(String),
    /// `zeInit` failed, with this result.
    NoDriver(String),
    /// The loader's tracing layer refused, with this result.
    NoTracingLayer(String),
}

impl fmt::Display for AttachError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unsupported => write!(out, "that needs 64-bit Linux"),
            Self::NoLoader(reason) => write!(
                out,
                "{reason}. Install the Level Zero loader, or put its folder in LD_LIBRARY_PATH"
            ),
            Self::NoDriver(result) => write!(
                out,
                "zeInit gave {result}. Check that a Level Zero driver is installed, and that you \
                 may open its device"
            ),
            Self::NoTracingLayer(result) => write!(
                out,
                "the loader's tracing layer gave {result}. Set ZE_ENABLE_TRACING_LAYER=1, and check \
                 that libze_tracing_layer.so.1 is installed with the loader"
            ),
        }
    }
}

impl std::error::Error for AttachError {}
