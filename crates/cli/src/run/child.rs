//! Standing in for the program: it gets our signals, and we end as it did.
#![allow(unsafe_code)]

use super::relay::Relay;
use debugcaps_trace::journal::{Status, Witness};
use libc::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTSTP, c_int, sigset_t};
use std::ffi::CStr;
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// Between two looks at which of the program's processes are alive.
const LEAST_PAUSE: Duration = Duration::from_millis(20);

const PASSED_ON: [c_int; 9] = [
    SIGTSTP,
    SIGHUP,
    SIGINT,
    SIGQUIT,
    libc::SIGTERM,
    libc::SIGUSR1,
    libc::SIGUSR2,
    libc::SIGALRM,
    libc::SIGABRT,
];

/// What our parent chose for `SIGPIPE`. Rust overwrites that before `main`, and again in a child.
static EARLIER_SIGPIPE: AtomicUsize = AtomicUsize::new(libc::SIG_DFL);
/// Whether our stdin, stdout and stderr were closed. Rust opens `/dev/null` in their place.
static WAS_CLOSED: [AtomicBool; 3] = [const { AtomicBool::new(false) }; 3];

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn note() {
        // SAFETY: the calls take no pointer, and the first does what Rust is about to do.
        unsafe {
            EARLIER_SIGPIPE.store(libc::signal(libc::SIGPIPE, libc::SIG_IGN), Relaxed);
            for (descriptor, was_closed) in (0..).zip(&WAS_CLOSED) {
                was_closed.store(libc::fcntl(descriptor, libc::F_GETFD) < 0, Relaxed);
            }
        }
    }
    note
};

/// The signals that we hold back from ourselves, and how things were before.
pub(super) struct Signals {
    held: sigset_t,
    earlier_mask: sigset_t,
    earlier_sigchld: libc::sighandler_t,
}

impl Signals {
    pub(super) fn take_over() -> Self {
        let others = [SIGCHLD, libc::SIGWINCH, libc::SIGXCPU];
        let held =
            set_of(PASSED_ON.into_iter().chain(others).chain(libc::SIGRTMIN()..=libc::SIGRTMAX()));
        let mut earlier_mask = set_of([]);
        // SAFETY: both sets are initialised. An ignored `SIGCHLD` would lose the exit status.
        let earlier_sigchld = unsafe {
            libc::pthread_sigmask(libc::SIG_BLOCK, &held, &mut earlier_mask);
            libc::signal(SIGCHLD, libc::SIG_DFL)
        };
        Self { held, earlier_mask, earlier_sigchld }
    }

    /// Runs `command` to its end. Afterwards only Ctrl-C can interrupt us, so that the second
    /// `SIGTERM` of an impatient launcher does not cost the trace. The journal that `witness`
    /// watches gets the program's status, and the times at which its processes were last alive.
    pub(super) fn run(
        self,
        command: &mut Command,
        mut witness: Witness,
        on_start: impl FnOnce(u32),
    ) -> io::Result<ExitStatus> {
        let Self { held, earlier_mask, earlier_sigchld } = self;
        // SAFETY: these calls are safe between `fork` and `exec`, and take initialised values.
        unsafe {
            command.pre_exec(move || {
                // The one signal that cannot be passed on.
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                libc::signal(SIGCHLD, earlier_sigchld);
                libc::signal(libc::SIGPIPE, EARLIER_SIGPIPE.load(Relaxed));
                libc::pthread_sigmask(libc::SIG_SETMASK, &earlier_mask, ptr::null_mut());
                for (descriptor, _) in (0..).zip(&WAS_CLOSED).filter(|(_, it)| it.load(Relaxed)) {
                    libc::close(descriptor);
                }
                Ok(())
            });
        }
        let mut child = command.spawn()?;
        on_start(child.id());
        let started = Instant::now();
        let mut next_look = started + LEAST_PAUSE;
        let (pid, mut is_asked_to_stop) = (child.id() as libc::pid_t, false);
        let mut relay = Relay::to(pid);
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            if stop_with(pid, is_asked_to_stop) {
                is_asked_to_stop = false;
                relay.forget(SIGTSTP);
            }
            let now = Instant::now();
            if now >= next_look {
                witness.look();
                // Times are then right to a hundredth, and looking takes at most a fiftieth.
                next_look = now + LEAST_PAUSE.max(started.elapsed() / 100).max(now.elapsed() * 50);
            }
            let wake = relay.pass_on().map_or(next_look, |due| due.min(next_look));
            let patience = wake.saturating_duration_since(Instant::now());
            is_asked_to_stop |= receive_next(&held, pid, patience, &mut relay) == SIGTSTP;
        };
        drop(relay);
        let exited = || Status::Exited(status.code().unwrap_or(1) as u8);
        witness.program_ended(
            child.id(),
            status.signal().map_or_else(exited, |it| Status::Killed(it as u8)),
        );
        let keyboard = set_of([SIGINT, SIGQUIT, SIGTSTP]);
        let at_once = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the set and the time are initialised.
        unsafe {
            while libc::sigtimedwait(&keyboard, ptr::null_mut(), &at_once) > 0 {}
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &keyboard, ptr::null_mut());
        }
        Ok(status)
    }
}

/// Waits for one of the `held` signals, and gives it to `relay` unless `child` surely has it already.
fn receive_next(
    held: &sigset_t,
    child: libc::pid_t,
    patience: Duration,
    relay: &mut Relay,
) -> c_int {
    let patience =
        libc::timespec { tv_sec: patience.as_secs() as _, tv_nsec: patience.subsec_nanos().into() };
    let mut about = MaybeUninit::<libc::siginfo_t>::zeroed();
    // SAFETY: the structure is valid as zeros, and the child is not reaped yet, so its pid is its own.
    unsafe {
        let signal = libc::sigtimedwait(held, about.as_mut_ptr(), &patience);
        let about = about.assume_init();
        // A terminal signals the whole group, except that a hang-up goes to the session's leader.
        let is_leader = libc::getsid(0) == libc::getpid();
        let is_from_terminal = about.si_code == libc::SI_KERNEL
            && ([SIGINT, SIGQUIT, SIGTSTP, libc::SIGWINCH].contains(&signal)
                || (signal == SIGHUP && !is_leader));
        let has_it = (is_from_terminal && libc::getpgid(child) == libc::getpgrp())
            || about.si_pid() == child;
        if signal > 0 && signal != SIGCHLD && !has_it {
            relay.receive(signal);
        }
        signal
    }
}

/// If job control has stopped `child`, stops us too, so that the shell sees it, and returns true once
/// both go on. Another's `SIGSTOP` is followed by a `SIGCONT` that we would not get.
fn stop_with(child: libc::pid_t, is_asked_to_stop: bool) -> bool {
    // SAFETY: the structure is valid as zeros, and the child is not reaped yet, so its pid is its own.
    unsafe {
        let change = |kind| {
            let mut about = MaybeUninit::<libc::siginfo_t>::zeroed().assume_init();
            libc::waitid(libc::P_PID, child as _, &mut about, kind | libc::WNOHANG);
            (about.si_pid() == child).then(|| about.si_status())
        };
        let Some(signal) = change(libc::WSTOPPED).filter(|it| *it == SIGTSTP || is_asked_to_stop)
        else {
            return false;
        };
        let only = set_of([signal]);
        // The terminal's own may still be pending, and would stop us a second time.
        libc::sigtimedwait(
            &set_of([SIGTSTP]),
            ptr::null_mut(),
            &libc::timespec { tv_sec: 0, tv_nsec: 0 },
        );
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &only, ptr::null_mut());
        libc::raise(signal);
        libc::pthread_sigmask(libc::SIG_BLOCK, &set_of([SIGTSTP]), ptr::null_mut());
        if change(libc::WCONTINUED).is_none() {
            libc::kill(child, libc::SIGCONT);
        }
        true
    }
}

/// Says which signal ended the program, if one did.
pub(super) fn death(status: ExitStatus) -> Option<String> {
    let signal = status.signal().filter(|&signal| signal != libc::SIGPIPE)?;
    // SAFETY: glibc describes every number, and the text is copied at once.
    let meaning = unsafe { CStr::from_ptr(libc::strsignal(signal)) }.to_string_lossy();
    Some(format!("was ended by signal {signal} ({meaning})"))
}

/// Dies of the program's signal if it had one, so that a shell or launcher sees the same status.
pub(super) fn end_as(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else {
        return ExitCode::from(status.code().unwrap_or(1) as u8);
    };
    // SAFETY: the set is initialised, and the other calls take no pointer.
    unsafe {
        // Our core dump would replace the program's.
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        libc::signal(signal, libc::SIG_DFL);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set_of([signal]), ptr::null_mut());
        libc::raise(signal);
    }
    // The first process of a container cannot be killed from within.
    ExitCode::from(128 + signal as u8)
}

fn set_of(signals: impl IntoIterator<Item = c_int>) -> sigset_t {
    let mut set = MaybeUninit::zeroed();
    // SAFETY: `sigemptyset` initialises the set.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        signals.into_iter().for_each(|signal| _ = libc::sigaddset(set.as_mut_ptr(), signal));
        set.assume_init()
    }
}
