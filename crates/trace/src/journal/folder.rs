//! The folder `<trace>.journal`, which the recorders of one run share.
//!
//! Each holds a lock on its own file while it lives. The folder itself is locked while one joins
//! or leaves, so that exactly one of them finds itself last, and exports.

use super::file_lock::{self, Attempt};
use super::format::{EXTENSION, Process};
use super::read::source::{Ended, Source};
use super::write::disk::identity;
use super::{Journal, Settings};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

/// Longer than any export takes. A holder that has been stopped must not hang the others.
const PATIENCE: Duration = Duration::from_secs(20);

/// The journal folder of one trace.
#[derive(Clone, Debug)]
pub struct Folder(PathBuf);

/// A recorder's place in a folder.
pub struct Joined {
    /// Its own file.
    pub journal: Arc<Journal>,
    /// Whether no other recorder was live.
    pub is_first: bool,
    /// Where the journal of an earlier run was moved to.
    pub set_aside: Option<PathBuf>,
}

/// What a recorder that has finished must do.
pub enum Leaving {
    /// Nothing: this process, at least, is still recording, and the last one exports.
    Before(Process),
    /// Export, while this keeps newcomers out.
    Last(FolderLock),
}

/// Keeps other recorders from joining or leaving.
pub struct FolderLock(Option<File>);

impl Drop for FolderLock {
    fn drop(&mut self) {
        // Closing is not enough if the host has forked meanwhile.
        if let Some(folder) = &self.0 {
            file_lock::unlock(folder);
        }
    }
}

impl Folder {
    /// The folder that belongs to the trace at `trace`.
    pub fn of_trace(trace: &Path) -> Self {
        let mut path = trace.as_os_str().to_owned();
        path.push(".journal");
        Self(path.into())
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Adds a recorder. What a run that ended before `run_start` left here is moved, not lost.
    pub fn join(&self, settings: &Settings, run_start: SystemTime) -> io::Result<Joined> {
        let mut lock = self.create_and_lock()?;
        let mut set_aside = None;
        let is_first = self.live().next().is_none();
        let of_this_run = |other: Source| {
            let started = SystemTime::UNIX_EPOCH + Duration::from_nanos(other.header.origin);
            other.header.process == settings.process
                || (run_start..=SystemTime::now()).contains(&started)
        };
        if is_first && self.recorders().next().is_some() && !self.recorders().any(of_this_run) {
            set_aside = Some(self.move_aside()?);
            lock = self.create_and_lock()?;
        }
        let Process { pid, started, .. } = settings.process;
        let mut number = 0;
        let journal = loop {
            match Journal::create(
                &self.0.join(format!("{pid}-{started}-{number}.{EXTENSION}")),
                settings,
            ) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
                created => break created.inspect_err(|_| drop(fs::remove_dir(&self.0)))?,
            }
        };
        drop(lock);
        Ok(Joined { journal, is_first, set_aside })
    }

    /// Finishes `journal`, and says whether its recorder was the last.
    pub fn leave(&self, journal: &Journal) -> Leaving {
        let lock = self.lock();
        journal.finish();
        self.live().next().map_or(Leaving::Last(lock), Leaving::Before)
    }

    /// The process of each recorder that has neither finished nor died. Files are opened only as
    /// they are asked for, since a run can have thousands.
    pub fn live(&self) -> impl Iterator<Item = Process> + use<> {
        let live = self.recorders().filter(|other| other.ended == Ended::Running);
        live.map(|other| other.header.process)
    }

    /// Removes the recorders' files, and the folder if it held nothing else.
    pub fn remove(&self) -> io::Result<()> {
        journal_files(&self.0)?.iter().try_for_each(fs::remove_file)?;
        fs::remove_dir(&self.0)
    }

    fn recorders(&self) -> impl Iterator<Item = Source> + use<> {
        let files = journal_files(&self.0).unwrap_or_default();
        files.into_iter().filter_map(|file| Source::of_file(&file).ok())
    }

    fn move_aside(&self) -> io::Result<PathBuf> {
        let mut names =
            (1..).map(|number| self.0.with_extension(format!("earlier-{number}.journal")));
        let unused = names.find(|name| !name.exists()).unwrap_or_default();
        fs::rename(&self.0, &unused).map(|()| unused)
    }

    fn create_and_lock(&self) -> io::Result<FolderLock> {
        loop {
            fs::create_dir_all(&self.0)?;
            let lock = self.lock();
            // The holder that we waited for may have removed or moved the folder.
            let in_place = match &lock.0 {
                Some(held) => {
                    File::open(&self.0).and_then(|now| identity(&now)).ok() == identity(held).ok()
                }
                None => self.0.is_dir(),
            };
            if in_place {
                return Ok(lock);
            }
        }
    }

    /// Holds nothing where folders cannot be locked, as on Windows and NFS.
    fn lock(&self) -> FolderLock {
        let start = Instant::now();
        FolderLock(File::open(&self.0).ok().filter(|folder| {
            loop {
                match file_lock::try_exclusive(folder) {
                    Attempt::Busy if start.elapsed() < PATIENCE => {
                        std::thread::sleep(Duration::from_millis(1));
                    }
                    locked => break locked == Attempt::Taken,
                }
            }
        }))
    }
}

/// The recorders' files in `folder`, sorted.
pub(super) fn journal_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == EXTENSION));
    files.sort();
    Ok(files)
}
