//! The IR around one numbered pass.

use super::lines::{Numbered, Pass};
use crate::dump::Side;
use crate::ir::{Ir, diff, lines};
use crate::read::{Folder, llvm, sections};
use crate::step::{Function, MODULE, Observer, Step};
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::Path;
use std::rc::Rc;

/// What a pass was given, and what it left.
pub struct Witness {
    /// The text before it.
    pub before: Vec<u8>,
    /// `None` if the pass never returned.
    pub after: Option<After>,
}

/// What a pass left.
pub struct After {
    /// The text.
    pub text: Vec<u8>,
    /// A unified diff of each function that it changed.
    pub diff: String,
    /// The names of those functions.
    pub changed: Vec<String>,
}

impl Witness {
    /// From what LLVM prints with `-print-before-all -print-after-all` and a pass limit.
    ///
    /// The pass's own line stands above its two dumps, or for the old pass manager between them.
    pub fn in_log(log: impl Read, number: usize) -> io::Result<Option<Self>> {
        // The first pass's line comes before any header.
        let log = b"*** IR Pass of the start ignored ***\n".chain(log);
        let mut before = None;
        let mut after = None;
        let mut latest = 0;
        let is_header = |line: &str| llvm::Header::parse(line).is_some();
        sections::split(log, is_header, |line, body| {
            let side = llvm::Header::parse(line).map(|header| header.side);
            if latest == number && side == Some(Side::After) {
                after = Some(body.to_vec());
                return ControlFlow::Break(());
            }
            before = (side == Some(Side::Before)).then(|| body.to_vec());
            latest =
                lines(body).filter_map(Numbered::parse).last().map_or(latest, |line| line.number);
            if latest > number { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        let before = before.filter(|_| latest == number).map(|body| Printed::new(&body));
        Ok(before.map(|before| {
            let after = after.map(|body| Printed::new(&body).compared_with(&before, number));
            Self { before: before.text, after }
        }))
    }

    /// From the folder of `-Zdump-mir`, for the last run that `pass` has there.
    pub fn in_folder(folder: &Path, pass: &Pass) -> io::Result<Option<Self>> {
        let functions = Pass::functions_of_last(std::slice::from_ref(pass));
        let mut last = LastRun { pass, functions, texts: None };
        Folder::Rustc.read(folder, &mut last)?;
        Ok(last.texts.map(|(before, after)| Self {
            after: after.map(|after| {
                let [from, to] = ["before", "after"].map(|side| format!("{side} {pass}"));
                let diff = diff::unified([&before, &after], [&from, &to]);
                let changed = if diff.is_empty() { Vec::new() } else { last.functions };
                After { text: after.shown().into(), diff, changed }
            }),
            before: before.shown().into(),
        }))
    }
}

/// One dump, without the messages after it.
struct Printed {
    text: Vec<u8>,
    functions: BTreeMap<String, Ir>,
}

impl Printed {
    fn new(body: &[u8]) -> Self {
        let content = llvm::content(body, |_| {});
        let pieces = || content.pieces.iter();
        let joined = || pieces().map(|piece| &*piece.text).collect::<Vec<_>>().join(&b'\n');
        Self {
            text: content.module.or(content.part).map_or_else(joined, Into::into),
            functions: pieces()
                .map(|piece| (piece.name.to_string(), Ir::new(&piece.text, piece.syntax, None)))
                .collect(),
        }
    }

    fn compared_with(self, before: &Self, number: usize) -> After {
        let absent = Ir::absent();
        let names: BTreeSet<_> = before.functions.keys().chain(self.functions.keys()).collect();
        let mut diff = String::new();
        let mut changed = Vec::new();
        for name in names {
            let texts = [before, &self].map(|side| side.functions.get(name).unwrap_or(&absent));
            let [from, to] =
                ["before", "after"].map(|side| format!("{side} pass {number} on {name}"));
            let of_function = diff::unified(texts, [&from, &to]);
            if !of_function.is_empty() && name != MODULE {
                changed.push(name.clone());
            }
            diff += &of_function;
        }
        After { text: self.text, diff, changed }
    }
}

struct LastRun<'a> {
    pass: &'a Pass,
    functions: Vec<String>,
    texts: Option<(Rc<Ir>, Option<Rc<Ir>>)>,
}

impl Observer for LastRun<'_> {
    fn input(&mut self, _: &Function, _: &Rc<Ir>) {}

    fn step(&mut self, step: &Step) {
        if **step.pass == self.pass.name
            && self.functions.iter().any(|name| **name == *step.function.name)
        {
            self.texts = step.before.map(|before| (before.clone(), step.after.cloned()));
        }
    }
}
