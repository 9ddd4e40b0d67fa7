//! Joining a window that began before this process listened, as a worker's first request may.

use super::protocol::invitation_name;
use crate::os::lineage::Relative;
use crate::os::socket::{self, Peer};
use std::os::fd::AsRawFd;
use std::time::Duration;

/// The tool needs a few milliseconds. This is for one that has been stopped.
const PATIENCE: Duration = Duration::from_secs(1);

/// If a tool is recording this process or an ancestor, waits until it records this one too.
pub(super) fn accept() {
    let mut lineage = std::iter::successors(Relative::this_process(), Relative::parent);
    let tool = lineage.find_map(|process| {
        let stream = socket::connect_at_once(&invitation_name(process.pid))?;
        Peer::of(&stream).ok()?.is_our_user.then_some(stream)
    });
    if let Some(tool) = tool {
        socket::wait::<1>([tool.as_raw_fd()].into_iter(), PATIENCE);
    }
}
