//! `DEBUGCAPS_PASS_LIMIT`: numbers the optional passes, and skips the later ones.
//!
//! Under `debugcaps bisect` all processes of the command share one count, through these files in
//! `DEBUGCAPS_BISECT_DIR`. The tool reads them, so a change of form needs a new name for the log.
//!
//! | File | Holds |
//! |---|---|
//! | `count` | One byte for each number given out |
//! | `passes-1.tsv` | A line for each: the number, the pid, the pass and the subgraph |
//! | `before.txt`, `after.txt`, `change.diff` | The IR around the last pass that the limit allows |
//! | `rewrite` | Nothing. It stands for those three if the last was no pass, but one rewrite |

use super::snapshot::text_of;
use crate::formats::diff;
use crate::ir::Ir;
use debugcaps_core::backend::{printable, say, warn, writing};
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Debug)]
pub(super) struct Limit {
    last: u64,
    bisect_dir: Option<PathBuf>,
}

/// Keeps the IR around one pass for `debugcaps bisect`.
pub(super) struct Witness<'a> {
    dir: &'a Path,
    number: u64,
    before: String,
}

impl Limit {
    pub(super) fn new(last: u64, bisect_dir: PathBuf) -> Self {
        Self { last, bisect_dir: Some(bisect_dir).filter(|dir| !dir.as_os_str().is_empty()) }
    }

    /// Gives an optional pass its number, from 1, and logs it.
    pub(super) fn count(&self, pass: &str, subgraph: &str) -> u64 {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let (pass, subgraph) = (printable(pass), printable(subgraph));
        if let Some(dir) = &self.bisect_dir {
            match writing(|| count_in(dir, &pass, &subgraph)) {
                Ok(number) => return number,
                Err(error) => cannot_write(dir, &error),
            }
        }
        let number = COUNT.fetch_add(1, Relaxed) + 1;
        let action = if self.allows(number) { "running" } else { "skipping" };
        say(format_args!("{action} pass {number}: {pass} on {subgraph}"));
        number
    }

    pub(super) fn allows(&self, number: u64) -> bool {
        number <= self.last
    }

    /// Tells `debugcaps bisect` why the last number that the limit allows has no IR.
    pub(super) fn note_rewrite(&self, number: u64) {
        if let Some(dir) = self.bisect_dir.as_deref().filter(|_| number == self.last) {
            save(dir, "rewrite", "");
        }
    }

    pub(super) fn witness(&self, number: u64, ir: &dyn Ir) -> Option<Witness<'_>> {
        let dir = self.bisect_dir.as_deref().filter(|_| number == self.last)?;
        let before = text_of(ir);
        save(dir, "before.txt", &before);
        Some(Witness { dir, number, before })
    }
}

impl Witness<'_> {
    pub(super) fn end(self, ir: &dyn Ir) {
        let after = text_of(ir);
        save(self.dir, "after.txt", &after);
        let title = format!("pass {}", self.number);
        save(self.dir, "change.diff", &diff::unified(&title, &self.before, &after));
    }
}

fn count_in(dir: &Path, pass: &str, subgraph: &str) -> io::Result<u64> {
    let append_to = |name| File::options().create(true).append(true).open(dir.join(name));
    // An append is atomic, and a file opened anew has a position of its own: no lock is needed.
    let mut count = append_to("count")?;
    count.write_all(b".")?;
    let number = count.stream_position()?;
    let line = format!("{number}\t{}\t{pass}\t{subgraph}\n", std::process::id());
    append_to("passes-1.tsv")?.write_all(line.as_bytes())?;
    Ok(number)
}

fn save(dir: &Path, name: &str, text: &str) {
    if let Err(error) = writing(|| std::fs::write(dir.join(name), text)) {
        cannot_write(dir, &error);
    }
}

fn cannot_write(dir: &Path, error: &io::Error) {
    warn(format_args!("cannot write in {}, where `bisect` will look: {error}", dir.display()));
}
