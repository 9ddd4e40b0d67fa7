//! What to say when a run has collected nothing, by what its processes had loaded.

use super::args::Args;
use super::environment::other_profiler;
use crate::output;
use debugcaps_interfaces::{ALL, HINTS, Interface};
use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::process::Command;

/// Without its socket, the advice is only general.
pub(super) struct Hints(Option<UnixDatagram>);

impl Hints {
    pub(super) fn listen(command: &mut Command) -> Self {
        let name = format!("debugcaps-hints-{:x}", RandomState::new().hash_one(std::process::id()));
        let socket =
            SocketAddr::from_abstract_name(&name).and_then(|it| UnixDatagram::bind_addr(&it));
        command.env(HINTS, name);
        Self(socket.ok().filter(|it| it.set_nonblocking(true).is_ok()))
    }

    fn loaded(&self) -> BTreeSet<Interface> {
        let (mut loaded, mut names) = (BTreeSet::new(), [0; 256]);
        while let Some(Ok(length)) = self.0.as_ref().map(|socket| socket.recv(&mut names)) {
            loaded.extend(
                String::from_utf8_lossy(&names[..length]).split(',').filter_map(Interface::named),
            );
        }
        loaded
    }

    /// For a run that has only Python's stacks. One that reads tensors has got what it asked for.
    pub(super) fn say_what_was_missed(&self, args: &Args) {
        if !args.python.reads_tensors() {
            advise(args, &self.loaded());
        }
    }

    pub(super) fn say_nothing_was_seen(&self, args: &Args, outcome: &str) {
        if args.collects(Interface::L0) && debugcaps_l0::only_logs() {
            return output::note(format_args!(
                "{outcome}. DEBUGCAPS_L0=log prints Level Zero calls; to record them too, add trace"
            ));
        }
        output::note(format_args!("saw nothing while collecting {}. {outcome}", args.collected()));
        let mut loaded = self.loaded();
        let mut is_explained = false;
        for interface in ALL.iter().filter(|interface| args.collects(**interface)) {
            if let Some(profiler) = other_profiler(interface.row()) {
                let (name, library) = (interface.row().name, profiler.library.display());
                output::note(format_args!("all that the program gave to {name} went to {library}"));
                loaded.remove(interface);
                is_explained = true;
            }
        }
        advise(args, &loaded);
        if loaded.is_empty() && !is_explained {
            let others = Vec::from_iter(
                ALL.iter().filter(|it| !args.collects(**it)).map(|it| it.row().name),
            );
            output::note(
                "the program must mark its work, as Python's `nvtx.annotate` does, with its markers switched on",
            );
            output::note(
                "it must be linked dynamically, not be setuid, and not be started with a cleared environment",
            );
            if !args.names(Interface::Roctx) {
                output::note(
                    "if it marks only where it finds a roctx library, give it one with --collect roctx",
                );
            }
            if !others.is_empty() {
                output::note(format_args!("--collect also has {}", others.join(", ")));
            }
        }
    }
}

/// Says what to do about each interface that was `loaded` and gave nothing.
fn advise(args: &Args, loaded: &BTreeSet<Interface>) {
    let (silent, missed): (Vec<&Interface>, Vec<_>) =
        loaded.iter().partition(|interface| args.collects(**interface));
    for row in missed.iter().map(|interface| interface.row()) {
        output::note(format_args!(
            "the program loaded {}: record that with --collect {}",
            row.product, row.name
        ));
    }
    for row in silent.iter().map(|interface| interface.row()) {
        output::note(format_args!("the program loaded {}: {}", row.product, row.if_silent));
    }
}
