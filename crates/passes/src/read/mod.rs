//! Reads a compiler's dumps, from a log or from a folder.

pub(crate) mod llvm;
mod mlir;
mod mlir_tree;
mod rustc;
pub(crate) mod sections;
mod snippets;
mod trouble;

use crate::step::{Ending, Observer};
use crate::track::Tracker;
use std::io::{self, ErrorKind, Read};
use std::ops::ControlFlow;
use std::path::Path;

/// The likely causes of a log with no dumps, and their cures.
pub const HOW_TO_GET_DUMPS: &str = "A compiler prints its dumps on stderr, so keep them with \
    `2> FILE`, not `> FILE`. It prints them only if asked: add `-mllvm -print-changed` or \
    `--mlir-print-ir-after-all`, or for Triton set MLIR_ENABLE_DUMP=1 and TRITON_ALWAYS_COMPILE=1";

/// A real pipeline has dozens of passes. With so few, the user may have chosen some to print.
const FEW_PASSES: usize = 3;

/// Whether any line of `text` is the header of a dump. It reads no further than the second.
pub fn has_dumps(text: impl Read) -> bool {
    let mut is_found = false;
    // A damaged file may still have dumps, and the real reading reports the damage.
    let _ = sections::split(text, is_header, |_, _| {
        is_found = true;
        ControlFlow::Break(())
    });
    is_found
}

/// Shows `observer` the steps of LLVM's or MLIR's log. Damage ends the reading, with a note.
pub fn log(text: impl Read, observer: &mut dyn Observer) -> io::Result<Ending> {
    let mut tracker = Tracker::new(observer);
    read_log(text, &mut tracker)?;
    Ok(tracker.finish())
}

fn read_log(text: impl Read, tracker: &mut Tracker) -> io::Result<()> {
    let mut of_llvm = llvm::Reader::default();
    let mut of_mlir = mlir::Reader::default();
    let mut is_in_mlir = false;
    let outcome = sections::split(text, is_header, |line, body| {
        let header = llvm::Header::parse(line);
        // Triton and IREE hand their result to LLVM, whose functions have the same names.
        if std::mem::replace(&mut is_in_mlir, header.is_none()) != header.is_none() {
            of_mlir.finish(tracker);
            tracker.begin_compile();
        }
        if let Some(header) = header {
            of_llvm.read(&header, body, tracker);
        } else if let Some(header) = mlir::Header::parse(line) {
            of_mlir.read(line, header, body, tracker);
        }
        ControlFlow::Continue(())
    });
    of_mlir.finish(tracker);
    match outcome {
        Err(error) if error.kind() == ErrorKind::FileTooLarge => return Err(error),
        Err(error) => tracker.note(format!("Only the start of the log can be read: {error}.")),
        Ok(()) => {}
    }
    if !of_llvm.is_changed_only() && matches!(tracker.passes_with_one_side(), Some(1..=FEW_PASSES))
    {
        tracker.note(
            "The log has dumps on one side of very few passes. If others ran between them, their \
             changes are counted here too. Print all passes, or both sides of these.",
        );
    }
    Ok(())
}

fn is_header(line: &str) -> bool {
    llvm::Header::parse(line).is_some() || mlir::Header::parse(line).is_some()
}

/// A kind of folder that a compiler fills with dumps.
#[derive(Clone, Copy)]
pub enum Folder {
    /// `--mlir-print-ir-tree-dir`.
    MlirTree,
    /// `-Zdump-mir`.
    Rustc,
    /// That of debugcaps's own `snippets`.
    Snippets,
}

impl Folder {
    /// Which kind `folder` is, by the names of its files.
    pub fn at(folder: &Path) -> Option<Self> {
        let names = file_names(folder).ok()?;
        if names.iter().any(|name| rustc::is_dump(name)) {
            Some(Self::Rustc)
        } else if names.iter().any(|name| snippets::is_dump(name)) {
            Some(Self::Snippets)
        } else {
            mlir_tree::is_at(folder).then_some(Self::MlirTree)
        }
    }

    /// Shows `observer` the steps in `folder`.
    pub fn read(self, folder: &Path, observer: &mut dyn Observer) -> io::Result<Ending> {
        let mut tracker = Tracker::new(observer);
        match self {
            Self::MlirTree => read_log(mlir_tree::open(folder)?, &mut tracker)?,
            Self::Rustc => rustc::read(folder, &file_names(folder)?, &mut tracker)?,
            Self::Snippets => snippets::read(folder, &file_names(folder)?, &mut tracker)?,
        }
        Ok(tracker.finish())
    }
}

fn file_names(folder: &Path) -> io::Result<Vec<String>> {
    let entries = folder.read_dir()?.collect::<io::Result<Vec<_>>>()?;
    Ok(entries.into_iter().filter_map(|entry| entry.file_name().into_string().ok()).collect())
}
