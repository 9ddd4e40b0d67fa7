//! What `/proc` says of the process that is attached to.

use anyhow::{Result, bail};
use debugcaps_core::__private::{launcher, protocol};
use std::fmt;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

/// How `/proc/net/unix` flags a socket that listens.
const ACCEPTS_CONNECTIONS: &str = "00010000";

#[derive(Clone, Default)]
pub(super) struct Process {
    pub(super) pid: u32,
    pub(super) name: String,
}

impl Process {
    /// The process `pid`, or its program if that is a `debugcaps run`.
    pub(super) fn chosen(pid: u32) -> Result<Self> {
        // A thread's id, as `top` may show it, leads to its process.
        let group = status(pid, "Tgid").and_then(|it| it.parse().ok());
        let Some(process) = group.and_then(Self::of).filter(Self::is_alive) else {
            bail!("there is no process {pid}; `pgrep NAME` finds a program's pid");
        };
        let is_this_tool = fs::read_link(process.entry("exe")).ok() == std::env::current_exe().ok();
        // The tool has one more child, a `cat`, by which it watches for signals.
        let oldest = || process.descendants().into_iter().min_by_key(|child| child.name == "cat");
        let program = is_this_tool.then(oldest);
        Ok(program.flatten().unwrap_or(process))
    }

    pub(super) fn of(pid: u32) -> Option<Self> {
        Some(Self { pid, name: status(pid, "Name")? })
    }

    pub(super) fn is_alive(&self) -> bool {
        // A process whose first thread has left looks like a zombie.
        status(self.pid, "State").is_some_and(|state| !state.starts_with(['Z', 'X']))
            || status(self.pid, "Threads").is_some_and(|count| count != "1")
    }

    /// Its pid as it sees that itself, in a container.
    pub(super) fn own_pid(&self) -> u32 {
        let pids = status(self.pid, "NSpid").unwrap_or_default();
        pids.split_whitespace().last().and_then(|pid| pid.parse().ok()).unwrap_or(self.pid)
    }

    /// Whether it is part of a `debugcaps run --paused`. A server may have written its title over its
    /// variables, so its parent counts too.
    pub(super) fn is_paused(&self) -> bool {
        let has = |list: Vec<u8>, word: &str| {
            list.split(|byte| *byte == 0).any(|entry| entry == word.as_bytes())
        };
        let parent = status(self.pid, "PPid").unwrap_or_default();
        let parents_words = fs::read(format!("/proc/{parent}/cmdline")).unwrap_or_default();
        let parents_program = fs::read_link(format!("/proc/{parent}/exe")).ok();
        has(self.variables(), &format!("{}=1", launcher::PAUSED))
            || (parents_program == std::env::current_exe().ok() && has(parents_words, "--paused"))
    }

    /// As it was started with, each ending in a zero.
    fn variables(&self) -> Vec<u8> {
        fs::read(self.entry("environ")).unwrap_or_default()
    }

    /// The abstract sockets that are named as its listeners are. Anyone may have made them.
    pub(super) fn sockets(&self) -> Vec<String> {
        let prefix = protocol::name_prefix(self.own_pid());
        let table = fs::read(self.entry("net/unix")).unwrap_or_default();
        let name = |line: &str| {
            let fields: Vec<_> = line.split_whitespace().collect();
            let name = fields.get(7)?.strip_prefix('@')?;
            (fields[3] == ACCEPTS_CONNECTIONS && name.starts_with(&prefix)).then(|| name.into())
        };
        String::from_utf8_lossy(&table).lines().filter_map(name).collect()
    }

    /// Whether it has another network namespace, which hides its sockets from us.
    pub(super) fn is_in_a_container(&self) -> bool {
        let theirs = fs::read_link(self.entry("ns/net"));
        theirs.is_ok() && theirs.ok() != fs::read_link("/proc/self/ns/net").ok()
    }

    /// The folder that is `/` to it. This stays open when the process has ended.
    pub(super) fn root(&self) -> io::Result<File> {
        // A process that has dropped privileges hides its root, even from its own user.
        File::open(self.entry("root")).or_else(|_| File::open("/"))
    }

    /// Children before their own.
    pub(super) fn descendants(&self) -> Vec<Self> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let families: Vec<(u32, u32)> =
            pids.filter_map(|pid| Some((pid, status(pid, "PPid")?.parse().ok()?))).collect();
        let (mut found, mut next) = (vec![self.pid], 0);
        while let Some(&parent) = found.get(next) {
            found.extend(families.iter().filter(|it| it.1 == parent).map(|it| it.0));
            next += 1;
        }
        found.into_iter().skip(1).filter_map(Self::of).collect()
    }

    /// Through a thread that is alive, since the first one may have left.
    fn entry(&self, name: &str) -> PathBuf {
        let own = PathBuf::from(format!("/proc/{}", self.pid));
        let threads = fs::read_dir(own.join("task")).into_iter().flatten().flatten();
        let mut entries = threads.map(|thread| thread.path().join(name));
        entries.find(|entry| entry.exists()).unwrap_or(own.join(name))
    }
}

impl fmt::Display for Process {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "process {} ({})", self.pid, self.name)
    }
}

/// The path by which an open `file` can be opened again, even if it has been removed.
pub(super) fn path_of(file: &File) -> PathBuf {
    Path::new("/proc/self/fd").join(std::os::fd::AsRawFd::as_raw_fd(file).to_string())
}

fn status(pid: u32, key: &str) -> Option<String> {
    let text = fs::read(format!("/proc/{pid}/status")).ok()?;
    let value = |line: &str| Some(line.strip_prefix(key)?.strip_prefix(':')?.trim().to_owned());
    String::from_utf8_lossy(&text).lines().find_map(value)
}
