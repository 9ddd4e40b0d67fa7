//! Passes on the signals that were sent to the tool alone.
//!
//! One that is sent to the whole process group, as by `timeout` or a scheduler, reaches the program
//! by itself. Nothing in a signal tells which kind it is. So a bystander stands in the group with
//! every signal blocked: what is pending there was sent to all.
#![allow(unsafe_code)]

use libc::c_int;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// `timeout` signals its child and then the group, and a scheduler one process after another.
const GRACE: Duration = Duration::from_millis(50);

pub(super) struct Relay {
    program: libc::pid_t,
    /// Without one, every signal is passed on.
    bystander: Option<Bystander>,
    /// When each signal was last found to have been sent to all.
    sent_to_all: FxHashMap<c_int, Instant>,
    /// Those that we have received, and when, the oldest first.
    waiting: VecDeque<(c_int, Instant)>,
}

impl Relay {
    /// `program` must not be reaped while this is used, so that its pid stays its own.
    pub(super) fn to(program: libc::pid_t) -> Self {
        let bystander = Bystander::start();
        Self { program, bystander, sent_to_all: FxHashMap::default(), waiting: VecDeque::new() }
    }

    pub(super) fn receive(&mut self, signal: c_int) {
        self.waiting.push_back((signal, Instant::now()));
    }

    /// For a signal that has had its effect.
    pub(super) fn forget(&mut self, signal: c_int) {
        self.waiting.retain(|(waiting, _)| *waiting != signal);
        self.sent_to_all.remove(&signal);
    }

    /// Passes on what is due. Returns when it must be called again, if it has more.
    pub(super) fn pass_on(&mut self) -> Option<Instant> {
        self.ask_bystander();
        while let Some((signal, received)) =
            self.waiting.pop_front_if(|(_, received)| received.elapsed() >= GRACE)
        {
            let was_for_all =
                self.sent_to_all.get(&signal).is_some_and(|at| *at + GRACE >= received);
            // SAFETY: the calls take no pointer.
            unsafe {
                if !was_for_all || libc::getpgid(self.program) != libc::getpgrp() {
                    libc::kill(self.program, signal);
                }
            }
        }
        self.waiting.front().map(|(_, received)| *received + GRACE)
    }

    fn ask_bystander(&mut self) {
        if self.bystander.as_ref().is_none_or(|bystander| bystander.pending() == 0) {
            return;
        }
        // A pending signal cannot be cleared from outside, so another takes over, before this one goes.
        let earlier = std::mem::replace(&mut self.bystander, Bystander::start());
        let pending = earlier.map_or(0, |bystander| bystander.pending());
        for signal in (1..=64).filter(|signal| pending >> (signal - 1) & 1 == 1) {
            self.sent_to_all.insert(signal, Instant::now());
        }
    }
}

/// A `cat` that waits for input from us, and so ends when we do. A copy of the tool would also get
/// what `pkill debugcaps` means for the tool alone.
struct Bystander(Child);

impl Bystander {
    fn start() -> Option<Self> {
        let mut command = Command::new("/bin/cat");
        command.env_clear().stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // SAFETY: the calls are safe between `fork` and `exec`, and the first fills the set.
        unsafe {
            command.pre_exec(|| {
                let mut all = MaybeUninit::zeroed();
                libc::sigfillset(all.as_mut_ptr());
                libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), std::ptr::null_mut());
                Ok(())
            });
        }
        command.spawn().ok().map(Self)
    }

    /// A bit for each signal, from 1.
    fn pending(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.0.id()));
        let mask = status.ok().and_then(|status| {
            let digits = status.lines().find_map(|line| line.strip_prefix("ShdPnd:"))?;
            u64::from_str_radix(digits.trim(), 16).ok()
        });
        mask.unwrap_or(0)
    }
}

impl Drop for Bystander {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
