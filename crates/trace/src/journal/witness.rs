//! What a process cannot write in its own journal: that it was still alive, and how it ended.

use super::format::{FileHeader, Process, Status};
use super::read::source::{Source, journal_files};
use crate::schema::Ended;
use rustc_hash::{FxHashMap, FxHashSet};
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Watches the recorders of a folder, for the process that started their program.
pub struct Witness {
    folder: PathBuf,
    ourselves: Process,
    /// When each recorder was last found running.
    live: FxHashMap<PathBuf, SystemTime>,
    /// Those that there is nothing more to learn of by looking.
    over: FxHashSet<PathBuf>,
}

impl Witness {
    /// A witness of the journal in `folder`.
    pub fn new(folder: &Path, ourselves: Process) -> Self {
        Self {
            folder: folder.into(),
            ourselves,
            live: FxHashMap::default(),
            over: FxHashSet::default(),
        }
    }

    /// Notes in a recorder's `file` that its process was alive until a moment ago.
    pub fn saw_it_go(file: &Path) -> io::Result<()> {
        let Source { header, .. } = Source::of_file(file)?;
        testify(file, FileHeader::SEEN_AT, header.time_of(SystemTime::now()))
    }

    /// Notes who is alive. A recorder that has died since the last look gets the time of that one.
    pub fn look(&mut self) {
        for file in journal_files(&self.folder).unwrap_or_default() {
            if self.over.contains(&file) {
                continue;
            }
            let now = SystemTime::now();
            let Ok(source) = Source::of_file(&file) else { continue };
            if source.ended == Ended::Running && source.header.process.host == self.ourselves.host {
                self.live.insert(file, now);
                continue;
            }
            if let (Some(seen), Ended::Crashed) = (self.live.remove(&file), source.ended) {
                let _ = testify(&file, FileHeader::SEEN_AT, source.header.time_of(seen));
            }
            self.over.insert(file);
        }
    }

    /// Records that the program, whose process was `pid`, has just ended.
    pub fn program_ended(mut self, pid: u32, status: Status) {
        let now = SystemTime::now();
        self.look();
        for file in self.over.iter().chain(self.live.keys()) {
            let Ok(Source { header, ended, .. }) = Source::of_file(file) else { continue };
            if header.process.host != self.ourselves.host {
                continue;
            }
            if header.process.pid == pid {
                let time_at = match status {
                    Status::Exited(_) => FileHeader::FINISHED_AT,
                    Status::Killed(_) => FileHeader::SEEN_AT,
                };
                if ended != Ended::Finished {
                    let _ = testify(file, time_at, header.time_of(now));
                }
                let _ = testify(file, FileHeader::STATUS_AT, status.encode());
            } else if ended == Ended::Crashed
                // Where several witnesses share a folder, one program's success hides no failure.
                && matches!(header.program_status, None | Some(Status::Exited(0)))
            {
                let _ = testify(file, FileHeader::PROGRAM_STATUS_AT, status.encode());
            }
        }
    }
}

/// Finishes the file of a recorder of this very process that is no longer there, since the process
/// has run another program.
pub(super) fn finish_after_exec(file: &Path) -> io::Result<()> {
    let Source { header, ended, .. } = Source::of_file(file)?;
    if ended == Ended::Crashed {
        testify(file, FileHeader::FINISHED_AT, header.time_of(SystemTime::now()))?;
    }
    Ok(())
}

/// Sets one word of a file's header.
fn testify(file: &Path, at: usize, word: u64) -> io::Result<()> {
    let mut file = File::options().write(true).open(file)?;
    file.seek(SeekFrom::Start(at as u64))?;
    file.write_all(&word.to_le_bytes())
}
