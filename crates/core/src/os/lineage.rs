//! This process and its ancestors, as Linux's `/proc` shows them. Elsewhere none is known.

use debugcaps_trace::journal::Process;
use debugcaps_trace::journal::host::machine_name;
use std::ffi::OsStr;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

#[derive(Clone, Copy)]
pub(crate) struct Relative {
    pub(crate) pid: u32,
    has_ended: bool,
    parent: u32,
    group: u32,
    session: u32,
    /// The group that its terminal is given to.
    foreground: Option<u32>,
    /// In ticks since the machine started.
    started: u64,
}

impl Relative {
    pub(crate) fn this_process() -> Option<Self> {
        // qemu-user makes up `self/stat`, in a file that `ulimit -f` may forbid it to write.
        Self::read(&format!("self/task/{}", std::process::id())).or_else(|| Self::read("self"))
    }

    pub(crate) fn of(pid: u32) -> Option<Self> {
        Self::read(&pid.to_string())
    }

    pub(crate) fn parent(&self) -> Option<Self> {
        Self::of(self.parent)
    }

    fn read(pid: &str) -> Option<Self> {
        let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The fields are counted from after the program's name, which can hold anything.
        let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        let number = |index: usize| fields.get(index)?.parse().ok();
        Some(Self {
            pid: stat.split(' ').next()?.parse().ok()?,
            has_ended: *fields.first()? == "Z",
            parent: number(1)?,
            group: number(2)?,
            session: number(3)?,
            foreground: number(5),
            started: fields.get(19)?.parse().ok()?,
        })
    }

    /// The value of a variable with which its program was started.
    pub(crate) fn given(&self, variable: &str) -> Option<String> {
        let entries = std::fs::read(format!("/proc/{}/environ", self.pid)).ok()?;
        let entries = String::from_utf8_lossy(&entries);
        let mut values = entries.split('\0').filter_map(|entry| entry.strip_prefix(variable));
        values.find_map(|rest| rest.strip_prefix('=')).map(String::from)
    }

    /// Whether its program was started with this value of the variable.
    pub(crate) fn was_given(&self, variable: &str, value: &OsStr) -> bool {
        let wanted = [variable.as_bytes(), b"=", value.as_encoded_bytes()].concat();
        let entries = std::fs::read(format!("/proc/{}/environ", self.pid)).unwrap_or_default();
        entries.split(|&byte| byte == 0).any(|entry| entry == wanted)
    }

    /// Whether `parent` has handed it the terminal, as a shell does with a command that was typed.
    pub(crate) fn is_job_of(&self, parent: &Self) -> bool {
        self.foreground == Some(self.group) && parent.group != self.group
    }

    /// Whether `parent` only took it over when its real parent ended.
    pub(crate) fn was_adopted_by(&self, parent: &Self) -> bool {
        let has_lost_its_leader = || {
            self.group != 0
                && self.group != parent.group
                && Self::read(&self.group.to_string()).is_none_or(|it| it.has_ended)
        };
        if parent.session == self.session {
            return has_lost_its_leader() && !self.is_job_of(parent);
        }
        !self.leads_a_session() || parent.pid == 1
    }

    /// As a service does, or a login's shell.
    pub(crate) fn leads_a_session(&self) -> bool {
        self.session == self.pid
    }

    /// It started at some moment within these times.
    pub(crate) fn birth(&self) -> Option<Range<SystemTime>> {
        /// `/proc` counts in hundredths of a second on every processor that Rust runs on.
        const TICK: Duration = Duration::from_millis(10);
        // Some sandboxes say 0 for every process.
        let started = Duration::from_millis(Some(self.started).filter(|&ticks| ticks > 0)? * 10);
        let earliest = SystemTime::now().checked_sub(uptime()?.checked_sub(started)?)?;
        Some(earliest..earliest + TICK)
    }
}

/// How a journal knows this process.
pub fn this_process() -> Process {
    let otherwise = || if cfg!(unix) { 0 } else { LOAD_TIME.load(Relaxed) / 1_000_000_000 };
    let started = Relative::this_process().map_or_else(otherwise, |process| process.started);
    Process { host: machine_name(), pid: std::process::id(), started }
}

static LOAD_TIME: AtomicU64 = AtomicU64::new(0);

/// When this was first called, which a constructor does where there is one.
pub(crate) fn load_time() -> SystemTime {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
    let first = LOAD_TIME.compare_exchange(0, now, Relaxed, Relaxed).err().unwrap_or(now);
    SystemTime::UNIX_EPOCH + Duration::from_nanos(first)
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn uptime() -> Option<Duration> {
    // SAFETY: a `timespec` is numbers, and the call writes one through a valid pointer.
    let now = unsafe {
        let mut now = std::mem::zeroed::<libc::timespec>();
        (libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut now) == 0).then_some(now)?
    };
    Some(Duration::new(now.tv_sec as u64, now.tv_nsec as u32))
}

#[cfg(not(target_os = "linux"))]
fn uptime() -> Option<Duration> {
    None
}

/// Whether the main thread has ended, and only threads of this `name` are left. Until then this
/// does not allocate, since a shell's own `malloc` may not expect a second thread.
#[cfg(target_os = "linux")]
pub(crate) fn is_left_to(name: &str) -> bool {
    use std::io::Read;
    let has_ended =
        |stat: &[u8]| stat.rsplit(|&it| it == b')').next().is_some_and(|it| it.starts_with(b" Z"));
    let mut stat = [0; 64];
    let length = std::fs::File::open("/proc/self/stat").and_then(|mut file| file.read(&mut stat));
    let is_no_hindrance = |thread: std::fs::DirEntry| {
        let stat = std::fs::read(thread.path().join("stat")).unwrap_or_default();
        has_ended(&stat) || String::from_utf8_lossy(&stat).contains(&format!("({name})"))
    };
    has_ended(&stat[..length.unwrap_or(0)])
        && std::fs::read_dir("/proc/self/task").is_ok_and(|all| all.flatten().all(is_no_hindrance))
}
