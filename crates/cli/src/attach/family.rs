//! The process that is attached to, and all that it has started.

use super::listener::{self, Copy};
use super::process::Process;
use crate::output;
use anyhow::{Result, bail};
use debugcaps_core::__private::protocol::{Peer, invitation_name};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

/// Every copy of debugcaps that listens in `process` and its descendants. There may be none in a
/// paused run, whose processes listen only from their first marker.
pub(super) fn look(process: &Process, settings: &[(String, String)]) -> Result<Vec<Copy>> {
    let mut copies = listener::look(process, settings)?;
    for descendant in process.descendants() {
        copies.extend(look_at_descendant(&descendant, settings));
    }
    if copies.is_empty() && (!process.is_paused() || process.is_in_a_container()) {
        bail!(why_nobody_answers(process));
    }
    Ok(copies)
}

/// One that cannot be reached does not cost the others their trace.
pub(super) fn look_at_descendant(process: &Process, settings: &[(String, String)]) -> Vec<Copy> {
    listener::look(process, settings).unwrap_or_else(|error| {
        if process.is_alive() {
            output::warn(format_args!("{error:#}. It is left out"));
        }
        Vec::new()
    })
}

fn why_nobody_answers(process: &Process) -> String {
    if process.is_in_a_container() && (process.is_paused() || !process.sockets().is_empty()) {
        return format!(
            "{process} listens in another network namespace. Run the tool inside its container, or \
             under `nsenter --target {} --net`",
            process.pid
        );
    }
    format!(
        "{process} does not allow attaching. Start it with DEBUGCAPS_ATTACH=1, or have it call \
         debugcaps::allow_attach(); either needs a build with debugcaps' feature `record`. Any other \
         program can be started by `debugcaps run --paused`"
    )
}

/// The socket at which a member of the family calls when it begins to listen.
pub(super) struct Invitation(Receiver<UnixStream>);

/// A process that has just begun to listen. It waits at its first marker until this is dropped.
pub(super) struct Newcomer {
    pub(super) process: Process,
    _waiting: UnixStream,
}

impl Invitation {
    /// Nobody calls if the name is taken, as by another `debugcaps attach`.
    pub(super) fn to_family_of(process: &Process) -> Self {
        let address = SocketAddr::from_abstract_name(invitation_name(process.own_pid()));
        let (sender, receiver) = mpsc::channel();
        if let Ok(socket) = address.and_then(|address| UnixListener::bind_addr(&address)) {
            std::thread::spawn(move || {
                socket.incoming().map_while(Result::ok).try_for_each(|caller| sender.send(caller))
            });
        }
        Self(receiver)
    }

    /// Waits for one for up to `patience`.
    pub(super) fn next(&self, patience: Duration) -> Option<Newcomer> {
        let caller = match self.0.recv_timeout(patience) {
            Ok(caller) => caller,
            Err(RecvTimeoutError::Timeout) => return None,
            Err(RecvTimeoutError::Disconnected) => {
                std::thread::sleep(patience);
                return None;
            }
        };
        let peer = Peer::of(&caller).ok().filter(|peer| peer.is_our_user)?;
        Some(Newcomer { process: Process::of(peer.pid)?, _waiting: caller })
    }
}
