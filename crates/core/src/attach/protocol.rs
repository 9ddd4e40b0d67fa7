//! What the tool and a listener must agree on. Not public API.
//!
//! A connection carries one request, which is a line of JSON with `version`, `request` and `set`, a
//! list of pairs of a variable and a value. Each answer is a line of JSON too, which has `error` if
//! the request was refused.
//!
//! | `request` | The answer |
//! |---|---|
//! | `look` | `switches`; `state`, which is `idle`, `recording` or `attached`; `journal`, the path of a recording's file; and `set`, with `known`, `intervenes` and `error` for each pair. Nothing changes |
//! | `record` | `journal`, once the window has begun. It ends when the client sends anything more or leaves, or after the request's `seconds`. A second answer then has `unread`, the variables that the program never asked for, and `complaint` |

pub use crate::os::socket::Peer;

/// Raised when a listener of an earlier release would misread a request.
pub const VERSION: u64 = 1;

/// The most bytes in a request.
pub const MAX_REQUEST: usize = 64 << 10;

/// How the names of a process's sockets begin, in Linux's abstract namespace.
pub fn name_prefix(pid: u32) -> String {
    format!("debugcaps-attach-{pid}-")
}

/// The socket of a tool that is recording the process `pid` and its descendants. One of those that
/// begins to listen connects to it, and waits until the tool has asked it for a window and hung up.
pub fn invitation_name(pid: u32) -> String {
    format!("debugcaps-window-{pid}")
}

/// A name with [`name_prefix`] that nobody can guess, and so take first.
pub(super) fn fresh_name() -> String {
    use std::hash::{BuildHasher, RandomState};
    let pid = std::process::id();
    format!("{}{:016x}", name_prefix(pid), RandomState::new().hash_one(std::time::Instant::now()))
}
