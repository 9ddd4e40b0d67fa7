//! Tells the tool what a process that recorded nothing has loaded, so that it can say what to collect.

use debugcaps_interfaces::{HINTS, Interface};
use debugcaps_trace::journal::host::unnoticed;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};

#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = {
    extern "C" fn at_exit() {
        if !debugcaps::backend::is_recording() {
            unnoticed(send);
        }
    }
    at_exit
};

fn send() -> Option<()> {
    let address = SocketAddr::from_abstract_name(std::env::var(HINTS).ok()?).ok()?;
    let names: Vec<_> = Interface::loaded_in(&mapped_files()).map(|it| it.row().name).collect();
    let socket = (!names.is_empty()).then(UnixDatagram::unbound)?.ok()?;
    socket.set_nonblocking(true).ok()?;
    socket.send_to_addr(names.join(",").as_bytes(), &address).ok().map(drop)
}

/// Unlike the loader's own list, this takes no lock, which a forked child may find held.
pub(crate) fn mapped_files() -> String {
    String::from_utf8_lossy(&std::fs::read("/proc/thread-self/maps").unwrap_or_default()).into()
}
