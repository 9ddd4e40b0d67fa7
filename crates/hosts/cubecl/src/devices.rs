//! Which device a kernel is for, which CubeCL does not say.
//!
//! It names a device's threads as in `DSU-100-0`, with that device's type and number. burn's fusion
//! launches from one of them, and autotune from another. A kernel from any other thread is placed
//! only if the process has one device.

use cubecl_runtime::logging::TimingMethod;
use std::sync::{Mutex, PoisonError};

/// A device's type, and its number among those of that type.
type Id = (u32, u32);

/// In the order in which they were found.
static KNOWN: Mutex<Vec<Id>> = Mutex::new(Vec::new());

pub(crate) fn this_thread() -> String {
    let thread = std::thread::current();
    thread.name().map_or_else(|| format!("{:?}", thread.id()), String::from)
}

/// The track of a kernel that `thread` has launched.
pub(crate) fn track(thread: &str, method: TimingMethod) -> String {
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let device = device_name(thread, &mut known, thread_names);
    let remark = if method == TimingMethod::System { " (timed by the host)" } else { "" };
    format!("{device} stream {thread}{remark}")
}

fn device_name(thread: &str, known: &mut Vec<Id>, all_threads: fn() -> Vec<String>) -> String {
    let own = id_of(thread);
    let others = if own.is_none() && known.len() < 2 { all_threads() } else { Vec::new() };
    for id in own.into_iter().chain(others.iter().filter_map(|name| id_of(name))) {
        if !known.contains(&id) {
            known.push(id);
        }
    }
    match own.or_else(|| known.first().copied().filter(|_| known.len() == 1)) {
        // A device of its own, so that its kernels are added to no real one's.
        None => format!("CubeCL, unknown device of {thread}"),
        Some((kind, number)) if kind != known[0].0 => format!("CubeCL {kind}-{number}"),
        Some((_, 0)) => "CubeCL".into(),
        Some((_, number)) => format!("CubeCL {number}"),
    }
}

fn id_of(thread: &str) -> Option<Id> {
    let numbers = thread.strip_prefix("DSU-").or_else(|| thread.strip_prefix("DSD-"))?;
    let (kind, number) = numbers.split_once('-')?;
    Some((kind.parse().ok()?, number.parse().ok()?))
}

/// Only Linux tells.
fn thread_names() -> Vec<String> {
    let threads = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    let names =
        threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("comm")).ok());
    names.map(|name| name.trim_end().into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn devices_of_two_types_stay_apart() {
        let mut known = Vec::new();
        let threads = ["DSU-100-0", "DSD-100-0", "DSD-100-1", "DSU-101-0"];
        let names = threads.map(|thread| device_name(thread, &mut known, Vec::new));
        assert_eq!(names, ["CubeCL", "CubeCL", "CubeCL 1", "CubeCL 101-0"]);
    }

    #[test]
    fn another_threads_kernel_is_placed_only_if_there_is_one_device() {
        let one = || vec!["main".into(), "DSU-0-3".into(), "DSD-0-3".into()];
        assert_eq!(device_name("main", &mut Vec::new(), one), "CubeCL 3");
        let two = || vec!["DSD-0-0".into(), "DSD-0-1".into()];
        assert_eq!(device_name("main", &mut Vec::new(), two), "CubeCL, unknown device of main");
    }
}
