//! The recorder: takes events from call sites to the sinks.
//!
//! `docs/architecture.md` defines session, stream and token, and gives the order of the locks and
//! the rules for fork. From the top down:
//!
//! | Module | Job |
//! |---|---|
//! | `events`, `prepared`, `device`, `lives`, `captures`, `snapshots`, `panics`, `guest`, `launcher` | The ways in |
//! | `local` | Each thread's view of the session, so that an event takes no lock |
//! | `start`, `hooks`, `exit` | What starts and ends the session of a whole run |
//! | `current`, `lifecycle` | Which session runs, and how that changes |
//! | `session`, `lane`, `metadata` | One recording |
//! | `sinks`, `chrome` | Where its events go |
//! | `destination`, `template`, `run`, `rank`, `role`, `token` | Names and facts |

mod captures;
mod chrome;
mod current;
mod destination;
mod device;
mod events;
mod exit;
pub mod guest;
mod hooks;
mod lane;
pub mod launcher;
mod lifecycle;
mod lives;
mod local;
mod metadata;
mod panics;
mod prepared;
mod rank;
mod role;
mod run;
mod session;
mod sinks;
mod snapshots;
mod start;
mod template;
mod token;

pub(crate) use captures::{finish_capture, start_capture};
pub(crate) use current::is_recording;
pub(crate) use device::Launched;
pub(crate) use events::{
    at_exit, begin, begin_async, begin_split, end, end_async, follow, link, note, point,
    point_split, set_metadata,
};
pub(crate) use lives::{begin_life, end_life, withdraw_life};
pub(crate) use panics::record_panics;
pub(crate) use prepared::{Prepared, begin_prepared, end_prepared, prepare};
pub(crate) use snapshots::write_snapshot;
pub(crate) use start::is_wanted;
pub(crate) use token::{Origin, Token};
#[cfg(target_os = "linux")]
pub(crate) use {
    captures::start_window,
    hooks::watch_exit,
    role::is_guest,
    snapshots::{Occupation, occupation},
};
