//! Linux, macOS and the other Unixes.

mod exit_status;
mod fork;
mod library;
mod per_process;
#[cfg(target_os = "linux")]
pub(crate) mod socket;
#[cfg(target_os = "linux")]
mod spawn;
mod thread;
mod variables;
mod writing;

pub(crate) use debugcaps_trace::journal::host::unnoticed;
pub(crate) use exit_status::{exit_is_a_failure, watch_exit_status};
pub(crate) use fork::{
    is_forked_child, notice_fork, process_identity, wiped, wiped_if_any, wiped_if_ours,
};
#[cfg(target_os = "linux")]
pub(crate) use library::began_unloading;
pub(crate) use library::stay_loaded;
pub use per_process::PerProcess;
#[cfg(target_os = "linux")]
pub use spawn::spawn_deaf;
pub(crate) use thread::thread_name;
pub use thread::{ThreadEnd, thread_id};
pub(crate) use variables::{keep_variables, variable};
pub(crate) use writing::{is_held_elsewhere, open_stream, write_stderr, writing};
