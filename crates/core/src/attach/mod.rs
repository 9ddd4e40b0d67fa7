//! Letting `debugcaps attach` record a window of this process.
//!
//! Each copy of debugcaps in a process has its own switches and recorder, and so its own listener:
//! one thread on one socket. The tool finds them all, and asks each in turn. A *window* is a capture
//! that lasts as long as the connection that asked for it, so a tool that is killed ends it too. The
//! tool holds the window's journal open, and exports it, whatever becomes of this process.

mod invitation;
mod listener;
pub mod protocol;
mod requests;
mod window;

use crate::message::warn;
use crate::os::{self, socket};
use crate::switch::{SwitchValue, outside, variables};
use crate::{postponed, recorder};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_ALLOWED: AtomicBool = AtomicBool::new(false);
static IS_LISTENING: AtomicBool = AtomicBool::new(false);

/// Runs before `main`, or when our library is loaded.
#[used]
#[allow(unsafe_code)]
#[unsafe(link_section = ".init_array")]
pub static LISTEN_AT_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        // Not through the switch, whose first use expects all others to be registered.
        let Some(text) = std::env::var_os(variables::ATTACH) else { return };
        match bool::from_variable(&text) {
            // A program that marks nothing gets no thread, which would make `unshare` fail there.
            Ok(Some(true)) if recorder::is_guest() => postponed::set(allow, true),
            Ok(Some(true)) => allow(),
            Ok(_) => {}
            Err(error) => {
                warn(format_args!("{}={text:?} is not valid: {error}", variables::ATTACH))
            }
        }
    }
    on_load
};

pub(crate) fn allow() {
    os::unnoticed(|| {
        if !IS_ALLOWED.swap(true, Relaxed) {
            postponed::set(allow, false);
            socket::call_in_children(in_child);
            recorder::watch_exit();
        }
        if !IS_LISTENING.swap(true, Relaxed) && os::stay_loaded() {
            match listener::start() {
                Ok(()) => invitation::accept(),
                Err(error) => warn(format_args!(
                    "nobody can attach to this process, since it cannot listen: {error}"
                )),
            }
        }
    });
}

/// Most children only run another program, so one gets its thread at its first marker.
extern "C" fn in_child() {
    os::unnoticed(socket::close_inherited);
    IS_LISTENING.store(false, Relaxed);
    postponed::set(allow, true);
    outside::reset_gates();
}
