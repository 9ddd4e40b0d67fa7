//! What the recorder needs from the operating system.

cfg_if::cfg_if! {
    if #[cfg(unix)] {
        mod unix;
        pub(crate) use unix::*;
    } else {
        mod portable;
        pub(crate) use portable::*;
    }
}

use std::sync::OnceLock;
use std::time::SystemTime;

/// When this library was loaded, as nearly as is known. Files from before that are an earlier run's.
pub(super) fn load_time() -> SystemTime {
    static LOADED: OnceLock<SystemTime> = OnceLock::new();
    *LOADED.get_or_init(SystemTime::now)
}

/// A panic must not cross into the C library that calls this.
extern "C" fn on_exit() {
    let _ = std::panic::catch_unwind(super::lifecycle::process_exits);
}
