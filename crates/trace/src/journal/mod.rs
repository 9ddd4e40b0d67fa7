//! The journal: binary records in a memory-mapped file, which the kernel keeps when the process
//! dies. `docs/reference/journal.md` specifies the format.
//!
//! A recorder [joins](Folder::join) a folder and gets a [`Journal`]. Each of its threads appends
//! through a [`Stream`]. A [`Witness`] adds what a process cannot write itself: how it ended. A
//! [`Recording`] reads a folder back as events of the model.

pub mod file_lock;
mod folder;
mod format;
pub mod host;
mod read;
pub(crate) mod record;
mod roster;
mod witness;
mod write;

pub use folder::{Folder, FolderLock, Joined, Leaving};
pub use format::{Process, Section, Status};
pub use read::{Recording, SharedThreads, Summary};
pub use witness::Witness;
pub use write::{Arguments, Deferred, Event, Journal, Prepared, RangeId, Settings, Stream};
