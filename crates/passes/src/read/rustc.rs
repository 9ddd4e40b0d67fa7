//! rustc's `-Zdump-mir`: a file for each function, pass and side.
//!
//! ```text
//! app.{impl#0}-get.3-2-016.GVN.before.mir
//! ```

use crate::dump::{Content, Dump, Side, Target};
use crate::ir::Syntax;
use crate::track::Tracker;
use std::io;
use std::path::Path;

/// Dumps that mark the start of a phase. They are named as if they followed a pass.
const PHASES: [&str; 6] = [
    "built",
    "analysis",
    "analysis-post-cleanup",
    "runtime",
    "runtime-post-cleanup",
    "runtime-optimized",
];

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Name<'a> {
    item: &'a str,
    /// The phase and the pass's number in it, which are padded to sort as text.
    place: &'a str,
    is_after: bool,
    pass: &'a str,
    file: &'a str,
}

impl<'a> Name<'a> {
    fn parse(file: &'a str) -> Option<Self> {
        let (rest, side) = file.strip_suffix(".mir")?.rsplit_once('.')?;
        let (rest, pass) = rest.rsplit_once('.')?;
        let (item, place) = rest.rsplit_once('.')?;
        let is_numbered = place.split('-').all(|number| number.parse::<u32>().is_ok());
        let name = Self { item, place, is_after: side == "after", pass, file };
        (is_numbered && ["before", "after"].contains(&side)).then_some(name)
    }
}

pub(super) fn is_dump(file: &str) -> bool {
    Name::parse(file).is_some()
}

pub(super) fn read(folder: &Path, files: &[String], tracker: &mut Tracker) -> io::Result<()> {
    let mut names: Vec<_> = files.iter().filter_map(|file| Name::parse(file)).collect();
    names.sort();
    for dumps in names.chunk_by(|first, second| first.item == second.item) {
        // As `-Zmir-opt-bisect-limit` names it.
        let function = dumps[0].item.replacen('.', "::", 1).replace('-', "::");
        for name in dumps {
            let text = std::fs::read(folder.join(name.file))?;
            let side = match name.is_after {
                true if PHASES.contains(&name.pass) => Side::Between,
                true => Side::After,
                false => Side::Before,
            };
            tracker.dump(&Dump {
                pass: name.pass,
                side,
                target: Target::Functions(vec![function.as_str().into()]),
                is_changed: None,
                content: Content::of_function(&function, without_title(&text), Syntax::Rust),
            });
        }
        tracker.end_dumps();
    }
    Ok(())
}

/// Without the comment that names the pass, and the table of type annotations under it.
fn without_title(text: &[u8]) -> &[u8] {
    let is_title = |line: &&[u8]| {
        line.starts_with(b"//") || line.starts_with(b"|") || line.trim_ascii().is_empty()
    };
    let length: usize =
        text.split_inclusive(|&byte| byte == b'\n').take_while(is_title).map(<[u8]>::len).sum();
    &text[length..]
}
