//! What a thread needs to wait on local sockets inside someone else's program.
#![allow(unsafe_code)]

use std::io;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// Who is at the other end of a socket, by the kernel's word.
pub struct Peer {
    /// As this process's namespace numbers it.
    pub pid: u32,
    /// Whether it has this process's effective user id.
    pub is_our_user: bool,
}

impl Peer {
    /// Asks the kernel.
    pub fn of(stream: &UnixStream) -> io::Result<Self> {
        let mut peer = libc::ucred { pid: 0, uid: !0, gid: !0 };
        let mut length = size_of_val(&peer) as libc::socklen_t;
        let (socket, answer) = (stream.as_raw_fd(), (&raw mut peer).cast());
        // SAFETY: the call writes no more than `length` bytes of `peer`.
        if unsafe {
            libc::getsockopt(socket, libc::SOL_SOCKET, libc::SO_PEERCRED, answer, &mut length)
        } != 0
        {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the call takes no argument and cannot fail.
        Ok(Self { pid: peer.pid as u32, is_our_user: peer.uid == unsafe { libc::geteuid() } })
    }
}

/// A socket whose descriptor the host may close, and may then get for a file of its own.
pub(crate) struct Held<T: AsRawFd> {
    socket: ManuallyDrop<T>,
    identity: Option<u64>,
}

impl<T: AsRawFd> Held<T> {
    pub(crate) fn new(socket: T) -> Self {
        Self { identity: identity(socket.as_raw_fd()), socket: ManuallyDrop::new(socket) }
    }

    /// `None` once the descriptor is no longer ours.
    pub(crate) fn get(&self) -> Option<&T> {
        (self.identity.is_some() && identity(self.descriptor()) == self.identity)
            .then_some(&self.socket)
    }

    pub(crate) fn descriptor(&self) -> RawFd {
        self.socket.as_raw_fd()
    }

    /// Has [`close_inherited`] close this one.
    pub(crate) fn keep_from_children(&self) {
        NOT_FOR_CHILDREN.0.store(self.descriptor(), Relaxed);
        NOT_FOR_CHILDREN.1.store(self.identity.unwrap_or(0), Relaxed);
    }
}

impl<T: AsRawFd> Drop for Held<T> {
    fn drop(&mut self) {
        if self.get().is_some() {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.socket) };
        }
    }
}

static NOT_FOR_CHILDREN: (AtomicI32, AtomicU64) = (AtomicI32::new(-1), AtomicU64::new(0));

/// For a fork handler in the child.
pub(crate) fn close_inherited() {
    let descriptor = NOT_FOR_CHILDREN.0.swap(-1, Relaxed);
    if identity(descriptor) == Some(NOT_FOR_CHILDREN.1.load(Relaxed)) {
        // SAFETY: it is our socket, and the thread that owned it is not in this process.
        unsafe { libc::close(descriptor) };
    }
}

/// A socket's inode.
fn identity(descriptor: RawFd) -> Option<u64> {
    let mut about = MaybeUninit::<libc::stat>::zeroed();
    // SAFETY: the structure is valid as zeros, and the call only fills it.
    let about =
        unsafe { (libc::fstat(descriptor, about.as_mut_ptr()) == 0).then(|| about.assume_init()) }?;
    (about.st_mode & libc::S_IFMT == libc::S_IFSOCK).then_some(about.st_ino as _)
}

/// Connects to the abstract socket `name`. Unlike `std`, this never waits for a listener that is busy.
pub(crate) fn connect_at_once(name: &str) -> Option<UnixStream> {
    let kind = libc::SOCK_STREAM | libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC;
    // SAFETY: the address is valid as zeros and `length` is within it. The descriptor is new.
    unsafe {
        let mut address = MaybeUninit::<libc::sockaddr_un>::zeroed().assume_init();
        address.sun_family = libc::AF_UNIX as _;
        for (place, byte) in address.sun_path.get_mut(1..=name.len())?.iter_mut().zip(name.bytes())
        {
            *place = byte as _;
        }
        let length = std::mem::offset_of!(libc::sockaddr_un, sun_path) + 1 + name.len();
        let descriptor =
            Some(libc::socket(libc::AF_UNIX, kind, 0)).filter(|number| *number >= 0)?;
        let stream = UnixStream::from_raw_fd(descriptor);
        (libc::connect(descriptor, (&raw const address).cast(), length as _) == 0).then_some(stream)
    }
}

/// Waits until one of the first `MOST` `descriptors` can be read, or for that long.
pub(crate) fn wait<const MOST: usize>(
    descriptors: impl Iterator<Item = RawFd>,
    patience: Duration,
) {
    let mut entries = [libc::pollfd { fd: -1, events: libc::POLLIN, revents: 0 }; MOST];
    for (entry, descriptor) in entries.iter_mut().zip(descriptors) {
        entry.fd = descriptor;
    }
    // SAFETY: there are that many entries.
    let ready =
        unsafe { libc::poll(entries.as_mut_ptr(), MOST as _, patience.as_millis() as i32 + 1) };
    if ready < 0 && io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
        std::thread::sleep(patience);
    }
}

/// Has `handler` run in each forked child.
pub(crate) fn call_in_children(handler: extern "C" fn()) {
    // SAFETY: the handler is a plain function, which is forgotten if we are unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(handler as _)) };
}
