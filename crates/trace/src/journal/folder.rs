//! The folder `<trace>.journal`, which the recorders of one run share.
//!
//! Each holds a lock on its own file while it lives. The folder itself is locked while one joins
//! or leaves, so that exactly one of them finds itself last, and exports.

use super::file_lock::{self, Attempt};
use super::format::{EXTENSION, Process};
use super::read::source::{Source, journal_files};
use super::write::disk::identity;
use super::write::file::{Journal, Settings};
use super::{roster, witness};
use crate::schema::Ended;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

/// Longer than any export takes. A holder that has been stopped must not hang the others.
const PATIENCE: Duration = Duration::from_secs(20);

/// From this many files on, a folder has a roster.
const CROWD: usize = 32;

/// The journal folder of one trace.
#[derive(Clone, Debug)]
pub struct Folder(PathBuf);

/// A recorder's place in a folder.
pub struct Joined {
    /// Its own file.
    pub journal: Arc<Journal>,
    /// The path of that file.
    pub file: PathBuf,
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

    /// Tells the folder that `process` runs another program now, so its recorders have not died.
    pub fn note_exec(&self, process: &Process) {
        let mut number = 0;
        while witness::finish_after_exec(&self.file_of(process, number)).is_ok() {
            number += 1;
        }
    }

    /// Adds a member that records nothing, and only keeps the others from being the last.
    pub fn attend(&self, process: Process, warn: fn(&str)) -> io::Result<Joined> {
        self.join(&Settings { process, limit: Settings::MIN_LIMIT, warn }, SystemTime::now())
    }

    /// Adds a recorder. What a run that ended before `run_start` left here is moved, not lost.
    pub fn join(&self, settings: &Settings, run_start: SystemTime) -> io::Result<Joined> {
        let mut lock = self.create_and_lock()?;
        let mut set_aside = None;
        self.note_exec(&settings.process);
        let is_first = self.any_live().is_none();
        let of_this_run = |other: Source| {
            let started = SystemTime::UNIX_EPOCH + Duration::from_nanos(other.header.origin);
            other.header.process == settings.process
                || (run_start..=SystemTime::now()).contains(&started)
        };
        if is_first && self.recorders().next().is_some() && !self.recorders().any(of_this_run) {
            set_aside = Some(self.move_aside()?);
            lock = self.create_and_lock()?;
        }
        let mut number = 0;
        let journal = loop {
            match Journal::create(&self.file_of(&settings.process, number), settings) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
                created => break created.inspect_err(|_| drop(fs::remove_dir(&self.0)))?,
            }
        };
        let file = self.file_of(&settings.process, number);
        let _ = roster::add(&self.0, &file);
        drop(lock);
        Ok(Joined { journal, file, is_first, set_aside })
    }

    /// Finishes `journal`, and says whether its recorder was the last.
    pub fn leave(&self, journal: &Journal) -> Leaving {
        let lock = self.lock();
        journal.finish();
        self.any_live().map_or(Leaving::Last(lock), Leaving::Before)
    }

    /// The process of each recorder that has neither finished nor died. Files are opened only as
    /// they are asked for, since a run can have thousands.
    pub fn live(&self) -> impl Iterator<Item = Process> + use<> {
        journal_files(&self.0).unwrap_or_default().into_iter().filter_map(|file| if_live(&file))
    }

    /// Removes the recorders' files, and the folder if it held nothing else.
    pub fn remove(&self) -> io::Result<()> {
        journal_files(&self.0)?.iter().try_for_each(fs::remove_file)?;
        let _ = fs::remove_file(roster::path(&self.0));
        fs::remove_dir(&self.0)
    }

    fn file_of(&self, Process { pid, started, .. }: &Process, number: u32) -> PathBuf {
        self.0.join(format!("{pid}-{started}-{number}.{EXTENSION}"))
    }

    /// The caller has the folder's lock.
    fn any_live(&self) -> Option<Process> {
        if let Ok(Some(live)) = roster::find(&self.0, if_live) {
            return Some(live);
        }
        let files = journal_files(&self.0).ok()?;
        let mut live = files.iter().filter_map(|file| Some((file.as_path(), if_live(file)?)));
        if files.len() < CROWD {
            return live.next().map(|(_, process)| process);
        }
        let mut live: Vec<_> = live.collect();
        let _ = roster::create(&self.0, live.iter().map(|(file, _)| *file));
        live.pop().map(|(_, process)| process)
    }

    fn recorders(&self) -> impl Iterator<Item = Source> + use<> {
        let files = journal_files(&self.0).unwrap_or_default();
        files.into_iter().filter_map(|file| Source::of_file(&file).ok())
    }

    fn move_aside(&self) -> io::Result<PathBuf> {
        let name = |number: u64| self.0.with_extension(format!("earlier-{number}.journal"));
        let mut number = 1;
        while name(number).exists() {
            // Doubling steps keep many crashes from taking quadratic time.
            let mut step = 1;
            while name(number + 2 * step).exists() {
                step *= 2;
            }
            number += step;
        }
        fs::rename(&self.0, name(number)).map(|()| name(number))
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

fn if_live(file: &Path) -> Option<Process> {
    let recorder = Source::of_file(file).ok()?;
    (recorder.ended == Ended::Running).then_some(recorder.header.process)
}
