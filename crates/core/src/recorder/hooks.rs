//! What the C library calls: at load, in a forked child, and at exit.
#![allow(unsafe_code)]

use super::exit;
use crate::os;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Has the trace written at exit, and keeps this library loaded until then.
pub fn watch_exit() {
    static IS_WATCHING: AtomicBool = AtomicBool::new(false);
    if IS_WATCHING.swap(true, Relaxed) {
        return;
    }
    #[cfg(unix)]
    unix::watch();
    if !cfg!(target_os = "linux") {
        os::call_at_exit(on_exit);
    }
}

/// A panic must not cross into the C library that calls this.
extern "C" fn on_exit() {
    let _ = std::panic::catch_unwind(|| os::unnoticed(exit::process_exits));
}

#[cfg(unix)]
mod unix {
    use crate::os;
    use crate::recorder::{rank, role, run};
    use crate::settings::{AT_EXIT, MAX_SIZE, SINKS, TRACE};
    use crate::switch::{Overrides, variables};

    #[used]
    #[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
    #[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
    static ON_LOAD: extern "C" fn() = on_load;

    extern "C" fn on_load() {
        os::unnoticed(|| {
            os::lineage::load_time();
            os::keep_variables(|name| {
                let own = [
                    TRACE.variable(),
                    SINKS.variable(),
                    MAX_SIZE.variable(),
                    AT_EXIT.variable(),
                    role::PAUSED,
                    run::START,
                    variables::GUEST,
                ];
                own.into_iter().chain(rank::variables()).any(|it| it.as_bytes() == name)
            });
            // Now, since a first marker may be in a fork handler, where this call can deadlock.
            // SAFETY: the handler is a plain function, which is forgotten if we are unloaded.
            unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
        });
    }

    extern "C" fn in_child() {
        os::notice_fork();
        Overrides::undo_inherited();
    }

    pub(super) fn watch() {
        // A reference, so that a static library's object with this in it is linked.
        std::hint::black_box(&ON_LOAD);
        os::stay_loaded();
        #[cfg(target_os = "linux")]
        super::linux::watch();
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use super::on_exit;
    use crate::os;
    use crate::recorder::{exit, role};

    /// This runs before the destructors of the code that is linked before ours.
    #[used]
    #[unsafe(link_section = ".fini_array")]
    static FIRST_DESTRUCTOR: extern "C" fn() = {
        extern "C" fn note() {
            os::began_unloading();
        }
        note
    };

    /// An `atexit` handler would run before those that the host registered earlier, and before its
    /// destructors, and miss their events. The low number puts this after ordinary ones.
    #[used]
    #[unsafe(link_section = ".fini_array.00101")]
    static LAST_DESTRUCTOR: extern "C" fn() = on_unload;

    /// A preloaded library is unloaded before the program's own, whose destructors still make
    /// calls. A handler that is registered now runs after all of them.
    extern "C" fn on_unload() {
        // SAFETY: the handler is a plain function, and a guest is never unmapped.
        if !role::is_guest() || unsafe { libc::atexit(on_exit) } != 0 {
            on_exit();
        }
    }

    pub(super) fn watch() {
        unsafe extern "C" {
            safe fn at_quick_exit(handler: extern "C" fn()) -> libc::c_int;
        }
        extern "C" fn on_quick_exit() {
            exit::process_exits_at_once();
        }
        std::hint::black_box((&FIRST_DESTRUCTOR, &LAST_DESTRUCTOR));
        at_quick_exit(on_quick_exit);
    }
}
