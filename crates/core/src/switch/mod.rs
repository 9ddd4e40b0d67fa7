//! Switches: environment variables that a Cargo feature compiles in.
//!
//! A declaration makes a static [`Switch`] and puts it in the `registry`. A call site asks only its
//! `gate`. The first question reads the variable, and has [`init`] look over the whole environment.
//! A live process can give a switch another value through `Overrides`.

mod about;
mod captured;
mod channels;
mod declare;
mod gate;
mod help;
mod hint;
mod idle;
mod init;
pub mod options;
#[cfg(all(feature = "record", target_os = "linux"))]
pub(crate) mod outside;
#[cfg(all(feature = "record", not(target_family = "wasm")))]
mod overrides;
mod parse;
mod registry;
mod spelling;
mod submit;
mod typed;
mod unread;

pub use about::About;
pub(crate) use about::variables;
pub(crate) use channels::is_selected;
pub(crate) use gate::Gate;
pub(crate) use help::Help;
#[cfg(all(feature = "record", not(feature = "nvtx")))]
pub(crate) use hint::how_to_rebuild;
pub use init::init;
#[cfg(all(feature = "record", target_os = "linux"))]
pub(crate) use overrides::check;
pub use parse::{ByteSize, ParseError, SwitchValue};
pub(crate) use registry::ChannelEntry;
pub use registry::Registration;
pub use typed::Switch;
#[cfg(all(feature = "record", not(target_family = "wasm")))]
pub(crate) use {
    idle::recording_began,
    init::skip_init,
    overrides::Overrides,
    registry::{any_was_found_on, asks_for_a_trace},
};
