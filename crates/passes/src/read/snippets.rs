//! The dump folder of debugcaps's `snippets`, whose names are those of OpenVINO's.
//!
//! ```text
//! [<prefix>_]lir_<n>_<Pass>_<format>[_in|_out][-<copy>].<extension>
//! ```

use crate::dump::{Content, Dump, Side, Target};
use crate::ir::Syntax;
use crate::track::{Tracker, Trouble};
use std::io;
use std::path::Path;

/// From the best for a diff to the worst. One of them is read.
const FORMATS: [&str; 4] = ["_text", "_control_flow", "_data_flow", "_dot"];

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Name<'a> {
    /// Its place in [`FORMATS`].
    format: usize,
    /// Which process wrote it, from 1.
    copy: u64,
    number: u64,
    prefix: &'a str,
    pass: &'a str,
    /// `None` for the final IR.
    is_output: Option<bool>,
    file: &'a str,
}

impl<'a> Name<'a> {
    fn parse(file: &'a str) -> Option<Self> {
        let (stem, _) = file
            .rsplit_once('.')
            .filter(|(_, extension)| ["txt", "xml", "dot"].contains(extension))?;
        let copy = stem.rsplit_once('-').and_then(|(stem, copy)| Some((stem, copy.parse().ok()?)));
        let (stem, copy) = copy.unwrap_or((stem, 1));
        let (stem, is_output) = match stem.rsplit_once('_')? {
            (stem, "in") => (stem, Some(false)),
            (stem, "out") => (stem, Some(true)),
            _ => (stem, None),
        };
        let (format, stem) = FORMATS
            .iter()
            .enumerate()
            .find_map(|(format, end)| Some((format, stem.strip_suffix(end)?)))?;
        stem.match_indices("lir_").find_map(|(at, mark)| {
            let (number, pass) = stem[at + mark.len()..].split_once('_')?;
            let prefix = if at == 0 { "" } else { stem[..at].strip_suffix('_')? };
            Some(Self { format, copy, number: number.parse().ok()?, prefix, pass, is_output, file })
        })
    }

    fn subgraph(&self) -> String {
        let name = if self.prefix.is_empty() { "(unnamed)" } else { self.prefix };
        if self.copy == 1 { name.into() } else { format!("{name} #{}", self.copy) }
    }
}

pub(super) fn is_dump(file: &str) -> bool {
    Name::parse(file).is_some()
}

/// A pass may run inside another, and subgraphs may share a name. So each output is compared with
/// its own input, and not with the dump before it.
pub(super) fn read(folder: &Path, files: &[String], tracker: &mut Tracker) -> io::Result<()> {
    let mut names: Vec<_> = files.iter().filter_map(|file| Name::parse(file)).collect();
    names.sort();
    let best = names.first().map(|name| name.format);
    names.retain(|name| Some(name.format) == best);
    if names.iter().any(|name| name.prefix.is_empty()) {
        tracker.note("These files do not name their subgraph. To tell several apart, dump with name_modifier=subgraph_name.");
    }
    let mut unfinished: Vec<&Name> = Vec::new();
    for name in &names {
        let is_its_input = |input: &&Name| {
            (input.copy, input.prefix, input.pass) == (name.copy, name.prefix, name.pass)
        };
        let input = match name.is_output {
            Some(false) => {
                unfinished.push(name);
                continue;
            }
            Some(true) => unfinished.iter().rposition(is_its_input).map(|at| unfinished.remove(at)),
            None => Some(name),
        };
        if let Some(input) = input {
            track(folder, input, Side::Before, tracker)?;
        }
        track(folder, name, Side::After, tracker)?;
    }
    if let Some(input) = unfinished.pop() {
        track(folder, input, Side::Before, tracker)?;
        let message = format!(
            "It has an input, {}, and no output: it panicked, aborted or hung.",
            input.file
        );
        tracker.fail(Trouble { pass: Some(input.pass.into()), message, ..Trouble::default() });
    }
    Ok(())
}

fn track(folder: &Path, name: &Name, side: Side, tracker: &mut Tracker) -> io::Result<()> {
    let text = std::fs::read(folder.join(name.file))?;
    let subgraph = name.subgraph();
    if side == Side::Before {
        tracker.reset(&subgraph, &text, Syntax::Plain);
    }
    tracker.dump(&Dump {
        pass: name.pass,
        side,
        target: Target::Functions(vec![subgraph.as_str().into()]),
        is_changed: None,
        content: Content::of_function(&subgraph, &text, Syntax::Plain),
    });
    Ok(())
}
