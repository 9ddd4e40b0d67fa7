//! Which interfaces the tool has chosen.

use debugcaps_core::__private::guest;
use debugcaps_interfaces::{CHOICE, Interface, STAND_IN};
use std::ffi::c_char;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

const UNREAD: u32 = u32::MAX;
/// Above the bit of any interface.
const STANDS_IN: u32 = 1 << 30;

static CHOSEN: AtomicU32 = AtomicU32::new(UNREAD);

/// Every way in asks this first: another library's constructor can call us before ours has run.
#[inline]
pub(crate) fn is_collected(interface: Interface) -> bool {
    chosen() & bit(interface) != 0
}

/// Whether a program that lacks the interface's library is given the collector in its place.
pub(crate) fn stands_in_for(interface: Interface) -> bool {
    interface == Interface::Roctx && chosen() & STANDS_IN != 0
}

/// False before the C library has started, when there is no environment yet.
pub(crate) fn can_be_read() -> bool {
    unsafe extern "C" {
        static environ: *const *const c_char;
    }
    // SAFETY: it is read only while the program starts, before there is a second thread.
    CHOSEN.load(Relaxed) != UNREAD || unsafe { !environ.is_null() }
}

#[inline]
pub(crate) fn chosen() -> u32 {
    match CHOSEN.load(Relaxed) {
        UNREAD => read_choice(),
        chosen => chosen,
    }
}

#[cold]
fn read_choice() -> u32 {
    guest::become_guest();
    let list = std::env::var(CHOICE).unwrap_or_default();
    let stands_in = if std::env::var_os(STAND_IN).is_some() { STANDS_IN } else { 0 };
    let bits = list.split(',').filter_map(Interface::named).map(bit);
    let chosen = bits.fold(stands_in, |all, bit| all | bit);
    CHOSEN.store(chosen, Relaxed);
    chosen
}

fn bit(interface: Interface) -> u32 {
    1 << interface as u32
}
