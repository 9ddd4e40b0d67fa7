//! Reads one process's Python stacks from its memory, while it runs on.

use super::family::{self, Pid};
use super::frames::{self, Owners};
use anyhow::{Result, anyhow};
use py_spy::config::LockingStrategy;
use py_spy::{Config, PythonSpy};
use std::fs;
use std::io::ErrorKind;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

pub(super) struct Reader {
    spy: PythonSpy,
    /// The process's working folder.
    folder: PathBuf,
}

pub(super) struct Stack {
    /// Python's own id, as `threading.get_ident` gives it.
    pub(super) thread: u64,
    pub(super) is_main: bool,
    /// Whether the thread was on a CPU or ready for one. Before Python 3.11 that is a guess, but
    /// for the main thread.
    pub(super) is_running: bool,
    pub(super) text: String,
}

impl Reader {
    pub(super) fn attach(pid: Pid) -> Result<Self> {
        let config = Config {
            blocking: LockingStrategy::NonBlocking,
            full_filenames: true,
            // Those are the values of variables.
            collect_thread_names: false,
            ..Config::default()
        };
        let spy = without_panic(|| PythonSpy::new(pid as py_spy::Pid, &config))?;
        Ok(Self { spy, folder: fs::read_link(format!("/proc/{pid}/cwd")).unwrap_or_default() })
    }

    /// This fails now and then, when a stack changes while it is read.
    pub(super) fn stacks(&mut self, owners: &mut Owners) -> Result<Vec<Stack>> {
        let traces = without_panic(|| self.spy.get_stack_traces())?;
        let pid = self.spy.pid as Pid;
        // The interpreter lists its newest thread first.
        let main_thread = traces.last().map(|trace| trace.thread_id);
        let stacks = traces.iter().map(|trace| Stack {
            thread: trace.thread_id,
            is_main: Some(trace.thread_id) == main_thread,
            is_running: match trace.os_thread_id {
                None if Some(trace.thread_id) == main_thread => family::is_running(pid),
                _ => trace.active,
            },
            text: frames::text(&trace.frames, &self.folder, owners),
        });
        Ok(stacks.filter(|stack| !stack.text.is_empty()).collect())
    }
}

/// Whether the process is a CPython, or has loaded one. If it is closed to us, its name must tell.
pub(super) fn is_python(pid: Pid, executable: Option<&Path>) -> bool {
    let name = match executable {
        Some(path) => path.file_name().unwrap_or_default().as_encoded_bytes().to_vec(),
        None => fs::read(format!("/proc/{pid}/comm")).unwrap_or_default(),
    };
    let maps = || fs::read(format!("/proc/{pid}/maps")).unwrap_or_default();
    name.starts_with(b"python") || memchr::memmem::find(&maps(), b"/libpython").is_some()
}

/// The kernel asks the same before it opens this file as before it lets us read a process's memory.
pub(super) fn may_read(pid: Pid) -> bool {
    let opened = fs::File::open(format!("/proc/{pid}/mem"));
    !opened.is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
}

/// The memory that is read may hold anything.
fn without_panic<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err(anyhow!("its memory makes no sense")))
}
