//! The program's descendants, as `/proc` shows them.

use rustc_hash::{FxHashMap, FxHashSet};
use std::fs;
use std::path::PathBuf;

pub(super) type Pid = u32;

/// Only a process's parent is on record, and not every kernel lists children. So all processes are
/// listed, and each is read once.
pub(super) struct Family {
    /// Each with the parent that it had when it was found. An orphan stays a member.
    members: FxHashMap<Pid, Pid>,
    strangers: FxHashSet<Pid>,
    this_tool: Option<PathBuf>,
}

impl Family {
    pub(super) fn of(program: Pid) -> Self {
        Self {
            members: FxHashMap::from_iter([(program, std::process::id())]),
            strangers: FxHashSet::default(),
            this_tool: executable(std::process::id()),
        }
    }

    /// Each member that is alive now, with its parent.
    pub(super) fn look(&mut self) -> &FxHashMap<Pid, Pid> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let alive: FxHashSet<Pid> =
            entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
        let is_new = |pid: &&Pid| !self.members.contains_key(pid) && !self.strangers.contains(pid);
        let mut new: Vec<_> =
            alive.iter().filter(is_new).filter_map(|&pid| Some((pid, parent(pid)?))).collect();
        while let Some(place) = new.iter().position(|&(_, parent)| self.has_our_children(parent)) {
            let (pid, parent) = new.swap_remove(place);
            self.members.insert(pid, parent);
        }
        self.strangers.extend(new.iter().map(|(pid, _)| pid));
        self.strangers.retain(|pid| alive.contains(pid));
        self.members.retain(|pid, _| alive.contains(pid));
        &self.members
    }

    /// An inner `debugcaps run` records what it starts, in its own trace.
    fn has_our_children(&self, parent: Pid) -> bool {
        self.members.contains_key(&parent) && executable(parent) != self.this_tool
    }
}

/// The file that a process runs. One that has ended has none, even before it is waited for.
pub(super) fn executable(pid: Pid) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/exe")).ok()
}

pub(super) fn has_ended(pid: Pid) -> bool {
    status_field(pid, 0).is_none_or(|state| state == "Z" || state == "X")
}

/// Whether its main thread is on a CPU or ready for one.
pub(super) fn is_running(pid: Pid) -> bool {
    status_field(pid, 0).is_some_and(|state| state == "R")
}

fn parent(pid: Pid) -> Option<Pid> {
    status_field(pid, 1)?.parse().ok()
}

/// Counted from after the program's name, which can hold anything.
fn status_field(pid: Pid, index: usize) -> Option<String> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    Some(stat.rsplit_once(')')?.1.split_whitespace().nth(index)?.to_owned())
}
