//! Which interfaces the tool has chosen.

use debugcaps_core::__private::guest;
use debugcaps_interfaces::{CHOICE, Interface};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// Every way in asks this first: another library's constructor can call us before ours has run.
#[inline]
pub(crate) fn is_collected(interface: Interface) -> bool {
    chosen() & 1 << interface as u32 != 0
}

pub(crate) const UNREAD: u32 = u32::MAX;

pub(crate) static CHOSEN: AtomicU32 = AtomicU32::new(UNREAD);

#[inline]
pub(crate) fn chosen() -> u32 {
    match CHOSEN.load(Relaxed) {
        UNREAD => read_choice(),
        chosen => chosen,
    }
}

#[cold]
pub(crate) fn read_choice() -> u32 {
    guest::become_guest();
    let list = std::env::var(CHOICE).unwrap_or_default();
    let chosen =
        list.split(',').filter_map(Interface::named).fold(0, |all, it| all | 1 << it as u32);
    CHOSEN.store(chosen, Relaxed);
    chosen
}
