//! The file behind a mapping. It grows only by reserving disk, because a write to a mapped page
//! that has none is a SIGBUS.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

pub(super) struct Disk {
    path: PathBuf,
    identity: Identity,
    /// The host may close this, and may then get its number for a file of its own.
    file: Option<File>,
}

impl Disk {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        // A duplicate is never 0, 1 or 2, which a daemon may have closed and still write to.
        let file = File::options().read(true).write(true).open(path)?.try_clone()?;
        Ok(Self { path: path.into(), identity: identity(&file)?, file: Some(file) })
    }

    pub(super) fn reserve(&mut self, bytes: Range<usize>) -> io::Result<()> {
        allocate(self.file_up_to(bytes.end)?, bytes)
    }

    /// Fails where a mapping of the file might not see the bytes.
    pub(super) fn write_at(&mut self, offset: usize, bytes: &[u8]) -> io::Result<()> {
        write_at(self.file_up_to(offset + bytes.len())?, offset as u64, bytes)
    }

    fn file_up_to(&mut self, end: usize) -> io::Result<&File> {
        // Passing the limit would raise SIGXFSZ, which kills.
        if end as u64 > file_size_limit() {
            return Err(io::Error::new(
                io::ErrorKind::FileTooLarge,
                "`ulimit -f` allows no larger file",
            ));
        }
        self.file()
    }

    /// Our file, opened again if the descriptor is no longer ours.
    pub(super) fn file(&mut self) -> io::Result<&File> {
        let file = match self.take_own_file() {
            Some(file) => file,
            None => {
                let mut again = Self::open(&self.path)?;
                let same = again.file.take().filter(|_| again.identity == self.identity);
                same.ok_or_else(|| io::Error::other("another file has taken its place"))?
            }
        };
        Ok(self.file.insert(file))
    }

    fn take_own_file(&mut self) -> Option<File> {
        let file = self.file.take()?;
        if identity(&file).is_ok_and(|found| found == self.identity) {
            return Some(file);
        }
        // Closing it could close a file of the host's.
        std::mem::forget(file);
        None
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        self.take_own_file();
    }
}

/// Device and inode.
pub(in crate::journal) type Identity = (u64, u64);

cfg_if::cfg_if! {
    if #[cfg(unix)] {
        pub(in crate::journal) fn identity(file: &File) -> io::Result<Identity> {
            use std::os::unix::fs::MetadataExt;
            file.metadata().map(|metadata| (metadata.dev(), metadata.ino()))
        }

        fn file_size_limit() -> u64 {
            soft_limit(libc::RLIMIT_FSIZE as _)
        }

        pub(super) fn address_space_limit() -> u64 {
            soft_limit(libc::RLIMIT_AS as _)
        }

        fn soft_limit(resource: u8) -> u64 {
            let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
            // SAFETY: the call writes one `rlimit` through a valid pointer.
            unsafe { libc::getrlimit(resource.into(), &mut limit) };
            limit.rlim_cur as _
        }
    } else {
        pub(in crate::journal) fn identity(file: &File) -> io::Result<Identity> {
            file.metadata().map(|_| (0, 0))
        }

        fn file_size_limit() -> u64 {
            u64::MAX
        }

        pub(super) fn address_space_limit() -> u64 {
            u64::MAX
        }
    }
}

cfg_if::cfg_if! {
    if #[cfg(target_os = "linux")] {
        /// A copy-on-write file system needs new room for each overwrite, and has only SIGBUS to say
        /// that there is none. Btrfs and bcachefs turn that off for a file that is still empty.
        pub(super) fn overwrite_in_place(file: &File) {
            use std::os::fd::AsRawFd;
            const FS_NOCOW_FL: libc::c_int = 0x0080_0000;
            const FS_COMPR_FL: libc::c_int = 0x4;
            let mut flags: libc::c_int = 0;
            // SAFETY: both requests take a pointer to one `int`. Other file systems refuse or ignore them.
            unsafe {
                if libc::ioctl(file.as_raw_fd(), libc::FS_IOC_GETFLAGS, &raw mut flags) == 0 {
                    // Btrfs refuses the two together, and a file may inherit the second from its folder.
                    flags = (flags | FS_NOCOW_FL) & !FS_COMPR_FL;
                    libc::ioctl(file.as_raw_fd(), libc::FS_IOC_SETFLAGS, &raw const flags);
                }
            }
        }

        fn write_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
            std::os::unix::fs::FileExt::write_all_at(file, bytes, offset)
        }

        fn allocate(file: &File, bytes: Range<usize>) -> io::Result<()> {
            use std::os::fd::AsRawFd;
            loop {
                // SAFETY: the call takes no pointer, and the descriptor is open.
                match unsafe { libc::posix_fallocate(file.as_raw_fd(), bytes.start as _, bytes.len() as _) } {
                    0 => return Ok(()),
                    libc::EINTR => {}
                    code => return Err(io::Error::from_raw_os_error(code)),
                }
            }
        }
    } else {
        pub(super) fn overwrite_in_place(_: &File) {}

        fn write_at(_: &File, _: u64, _: &[u8]) -> io::Result<()> {
            Err(io::ErrorKind::Unsupported.into())
        }

        fn allocate(mut file: &File, bytes: Range<usize>) -> io::Result<()> {
            use std::io::{Read, Seek};
            file.seek(io::SeekFrom::Start(bytes.start as u64))?;
            io::copy(&mut io::repeat(0).take(bytes.len() as u64), &mut file).map(drop)
        }
    }
}
