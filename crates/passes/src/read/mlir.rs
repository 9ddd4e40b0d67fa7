//! MLIR's `--mlir-print-ir-*`, which Triton and IREE have too.
//!
//! ```text
//! // -----// IR Dump After CSE (cse) //----- //
//! // -----// IR Dump After CSE Failed (cse) //----- //
//! // -----// IR Dump Before CSEPass: cse{…} ('tt.func' operation: @mm) //----- //
//! ```
//!
//! Operations are found by their indentation, since each dialect has a syntax of its own.

use super::trouble::{CUT_DUMP, Listener};
use crate::dump::{Content, Dump, Piece, Side, Target};
use crate::ir::{Aliases, Syntax, indentation, lines};
use crate::step::MODULE;
use crate::track::Tracker;
use memchr::{memchr, memmem};
use rustc_hash::FxHashSet;
use std::borrow::Cow;
use std::rc::Rc;

/// The inliner runs the canonicalizer on each function, between its own changes to that function.
const INSIDE_THE_INLINER: &str = "(canonicalize)";
const INLINER: &str = "(inline)";
/// IREE's pass that only runs other passes. What is new in its dump is the work of a pass around it.
const ADAPTOR: &str = "(iree-op-pipeline-adaptor)";
/// How much of the log waits for the next header, which tells whether it is the inliner's work.
const MOST_HELD: usize = 16 << 20;

pub(super) struct Header<'a> {
    side: Side,
    /// As in `CSE (cse)`, whichever way it was written.
    pass: Cow<'a, str>,
    has_failed: bool,
    /// With `--mlir-print-ir-module-scope`: what the pass ran on, and its name if it has one.
    operation: Option<(&'a str, Option<&'a str>)>,
}

impl<'a> Header<'a> {
    pub(super) fn parse(line: &'a str) -> Option<Self> {
        let (_, inner) = line.split_once("// -----// IR Dump ")?;
        let (inner, _) = inner.split_once(" //----- //")?;
        let (side, mut rest) = match inner.split_once(' ')? {
            ("Before", rest) => (Side::Before, rest),
            ("After", rest) => (Side::After, rest),
            _ => return None,
        };
        let mut operation = None;
        if let Some((start, scope)) = rest.rsplit_once(" ('")
            && let Some((kind, name)) =
                scope.strip_suffix(')').and_then(|scope| scope.split_once("' operation"))
        {
            rest = start;
            operation = Some((kind, name.strip_prefix(": @").map(|name| name.trim_matches('"'))));
        }
        let rest = rest.split('{').next().unwrap_or(rest);
        let has_failed = rest.contains(" Failed");
        let mut pass = Cow::from(rest);
        if has_failed {
            pass = pass.replacen(" Failed", "", 1).into();
        }
        if let Some((class, argument)) = pass.rsplit_once(": ") {
            pass = format!("{class} ({argument})").into();
        }
        Some(Self { side, pass, has_failed, operation })
    }
}

#[derive(Default)]
pub(super) struct Reader {
    /// Those of the last dump that had any. Most passes leave them as they are.
    aliases: Option<Rc<Aliases>>,
    /// The functions of the last whole module that stood in a module inside it.
    nested: FxHashSet<String>,
    /// Whether this log marks a dump of the outermost operation. See [`Root::is_marked_outermost`].
    marks_outermost: bool,
    first_pass: Option<String>,
    has_reached_llvm: bool,
    /// The inliner's name, while it is the last pass on a module to have begun.
    running_inliner: Option<String>,
    /// The names and bodies of dumps that may have been made inside the inliner.
    held: Vec<(String, Vec<u8>)>,
    held_bytes: usize,
    /// The last error, while no pass has been seen to run after it.
    error: Option<Listener>,
}

impl Reader {
    /// `line` is the text of `header`.
    pub(super) fn read(&mut self, line: &str, header: Header, body: &[u8], tracker: &mut Tracker) {
        if header.pass.ends_with(ADAPTOR) {
            return;
        }
        // The inliner's own dump comes after those that were made inside it.
        let may_be_inside = header.side == Side::After && header.pass.ends_with(INSIDE_THE_INLINER);
        if may_be_inside
            && self.running_inliner.is_none()
            && self.held_bytes + body.len() < MOST_HELD
        {
            self.held_bytes += line.len() + body.len();
            return self.held.push((line.into(), body.into()));
        }
        if header.side == Side::After && header.pass.ends_with(INLINER) {
            self.running_inliner = Some(header.pass.to_string());
        }
        self.release(tracker);
        self.track(header, body, tracker);
    }

    pub(super) fn finish(&mut self, tracker: &mut Tracker) {
        self.release(tracker);
        if let Some(trouble) = self.error.take().and_then(Listener::of_mlir) {
            tracker.fail(trouble);
        }
    }

    fn release(&mut self, tracker: &mut Tracker) {
        self.held_bytes = 0;
        for (line, body) in std::mem::take(&mut self.held) {
            if let Some(header) = Header::parse(&line) {
                self.track(header, &body, tracker);
            }
        }
    }

    fn track(&mut self, mut header: Header, body: &[u8], tracker: &mut Tracker) {
        let mut listener = Listener::default();
        let root = Root::parse(body, |line| listener.hear(line));
        let is_function = root.is_function;
        let content = self.content(root, header.operation.is_some());
        let target = match header.operation {
            Some((kind, Some(name))) if is_function_kind(kind.as_bytes()) => {
                Target::Functions(vec![name.into()])
            }
            Some(("builtin.module", _)) if content.module.is_some() => Target::Module,
            None if is_function || content.module.is_some() => content.implied_target(),
            _ => Target::Part,
        };
        if content.is_cut {
            tracker.note(CUT_DUMP);
        }
        if self.begins_compile(&header, &content, tracker) {
            self.finish(tracker);
            tracker.begin_compile();
        }
        let is_on_function = matches!(target, Target::Functions(_));
        match &self.running_inliner {
            Some(inliner) if is_on_function && header.pass.ends_with(INSIDE_THE_INLINER) => {
                header.pass = inliner.clone().into();
            }
            // A dump of a module that was held is of a pass before the inliner.
            _ if header.side == Side::After && header.pass.ends_with(INSIDE_THE_INLINER) => {}
            _ => {
                let begins_inliner = header.side == Side::Before && header.pass.ends_with(INLINER);
                self.running_inliner = begins_inliner.then(|| header.pass.to_string());
            }
        }
        let dump =
            Dump { pass: &header.pass, side: header.side, target, is_changed: None, content };
        let said_before = self.error.take().and_then(Listener::of_mlir);
        if header.has_failed {
            let message = said_before.map_or("The pass failed.".into(), |trouble| trouble.message);
            tracker.fail_in(dump, message);
        } else {
            if let Some(trouble) = said_before {
                tracker.hear_error(trouble);
            }
            tracker.dump(&dump);
        }
        self.error = Some(listener);
    }

    fn content<'a>(&mut self, root: Root<'a>, is_module_scope: bool) -> Content<'a> {
        let mut content = Content { is_cut: root.is_cut, ..Content::default() };
        if !root.aliases.is_empty() {
            if self.aliases.as_ref().is_none_or(|known| known.definitions() != root.aliases) {
                self.aliases = Some(Rc::new(Aliases::new(root.aliases.clone())));
            }
            content.aliases = self.aliases.clone();
        }
        if !root.is_cut && (is_module_scope || self.is_outermost(&root)) {
            self.marks_outermost |= root.is_marked_outermost;
            let nested = root.functions.iter().filter(|piece| indentation(&piece.text) > 2);
            self.nested = nested.map(|piece| piece.name.to_string()).collect();
            content.module = Some(root.text);
            content.pieces.push(Piece {
                name: MODULE.into(),
                text: root.outside.into(),
                syntax: Syntax::Mlir,
            });
        }
        content.pieces.extend(root.functions);
        content
    }

    /// A module inside a module is printed with the same first line as the outermost.
    fn is_outermost(&self, root: &Root) -> bool {
        let was_nested =
            |piece: &Piece| indentation(&piece.text) == 2 && self.nested.contains(&*piece.name);
        root.is_module
            && (root.is_marked_outermost
                || root.functions.first().map_or(!self.marks_outermost, |first| !was_nested(first)))
    }

    /// Triton compiles each kernel, and each config of one, into the same log.
    fn begins_compile(&mut self, header: &Header, content: &Content, tracker: &Tracker) -> bool {
        let is_first_pass =
            *self.first_pass.get_or_insert_with(|| header.pass.to_string()) == header.pass;
        let [_, functions @ ..] = &content.pieces[..] else { return false };
        if content.module.is_none() || functions.is_empty() {
            return false;
        }
        let is_llvm =
            functions.iter().all(|piece| piece.text.trim_ascii_start().starts_with(b"llvm."));
        let has_gone_back = std::mem::replace(&mut self.has_reached_llvm, is_llvm) && !is_llvm;
        let are_all_new =
            tracker.knows(MODULE) && !functions.iter().any(|piece| tracker.knows(&piece.name));
        is_first_pass && (has_gone_back || are_all_new)
    }
}

/// The operation that a dump shows.
#[derive(Default)]
struct Root<'a> {
    /// With its aliases.
    text: &'a [u8],
    is_module: bool,
    is_function: bool,
    /// Unless told `--mlir-print-local-scope`, MLIR gives aliases and a second empty line to the
    /// outermost operation, and to no other.
    is_marked_outermost: bool,
    is_cut: bool,
    /// Without those of locations.
    aliases: Vec<u8>,
    functions: Vec<Piece<'a>>,
    /// Its lines that are in no function.
    outside: Vec<u8>,
}

impl<'a> Root<'a> {
    /// `other` is given each line that is no IR.
    fn parse(body: &'a [u8], mut other: impl FnMut(&[u8])) -> Self {
        let mut root = Self::default();
        let mut at = 0;
        let mut end = None;
        let mut empty_lines = 0;
        while at < body.len() {
            let line = first_line(&body[at..]);
            let code = line.trim_ascii_end();
            let mut length = line.len();
            if let Some((_, value)) = Aliases::split(code) {
                if !value.starts_with(b"loc(") {
                    root.aliases.extend_from_slice(code);
                    root.aliases.push(b'\n');
                }
                root.is_marked_outermost = true;
                end = end.map(|_| at + length);
            } else if code.is_empty() {
                empty_lines += usize::from(end.is_some());
                root.is_marked_outermost |= empty_lines == 2;
            } else if end.is_none() && !root.is_cut && is_operation(code) {
                match root.read_operation(&body[at..]) {
                    Some(whole) => (length, end) = (whole, Some(at + whole)),
                    None => root.is_cut = true,
                }
            } else if end.is_some() || root.is_cut {
                lines(&body[at..]).for_each(&mut other);
                break;
            } else {
                other(code);
            }
            at += length;
        }
        root.text = &body[..end.unwrap_or(0)];
        root
    }

    /// Splits the operation that `text` starts with. Gives its length, or `None` if it has no end.
    fn read_operation(&mut self, text: &'a [u8]) -> Option<usize> {
        let kind = kind(first_line(text));
        self.is_module = kind == b"module" || kind == b"builtin.module";
        self.is_function = function_name(text).is_some();
        let text = &text[..operation_length(text)?];
        let mut at = 0;
        while at < text.len() {
            let rest = &text[at..];
            let length = if let Some(name) = function_name(rest) {
                let length = operation_length(rest)?;
                self.functions.push(Piece {
                    name,
                    text: rest[..length].into(),
                    syntax: Syntax::Mlir,
                });
                length
            } else {
                let line = first_line(rest);
                self.outside.extend_from_slice(line);
                line.len()
            };
            at += length;
        }
        Some(text.len())
    }
}

/// With its ending.
fn first_line(text: &[u8]) -> &[u8] {
    &text[..memchr(b'\n', text).map_or(text.len(), |newline| newline + 1)]
}

/// The name of the operation on this line, such as `func.func`.
fn kind(line: &[u8]) -> &[u8] {
    let code = line.trim_ascii_start();
    let code = code.strip_prefix(b"\"").unwrap_or(code);
    let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_.".contains(byte);
    &code[..code.iter().take_while(is_in_name).count()]
}

/// Tells the first line of an operation from a message, such as `a.mlir:3:1: warning: …`.
fn is_operation(line: &[u8]) -> bool {
    let kind = kind(line);
    let after = line.get(kind.len() + usize::from(line.starts_with(b"\"")));
    let is_named = kind.contains(&b'.') || kind == b"module" || kind == b"func";
    is_named && !line.starts_with(b" ") && matches!(after, Some(b' ' | b'"'))
}

fn is_function_kind(kind: &[u8]) -> bool {
    kind == b"func" || kind.ends_with(b".func")
}

/// The name of the function that `text` starts with, if it does.
fn function_name(text: &[u8]) -> Option<Cow<'_, str>> {
    if !is_function_kind(kind(
        text.get(indentation(text)..).filter(|code| !code.starts_with(b"\n"))?,
    )) {
        return None;
    }
    let line = first_line(text);
    let name = if line.trim_ascii_start().starts_with(b"\"") {
        // The generic form has it on the first line, or in old releases on the last.
        let whole = &text[..operation_length(text)?];
        let last_line = lines(whole).last()?;
        let key = b"sym_name = ";
        [line, last_line]
            .into_iter()
            .find_map(|line| Some(&line[memmem::find(line, key)? + key.len()..]))?
    } else {
        &line[memchr(b'@', line)? + 1..]
    };
    Some(String::from_utf8_lossy(match name {
        [b'"', quoted @ ..] => &quoted[..memchr(b'"', quoted)?],
        name => &name[..memchr(b'(', name)?],
    }))
}

/// The length of the operation that `text` starts with, or `None` if it has no end.
fn operation_length(text: &[u8]) -> Option<usize> {
    let opens_region = |line: &[u8]| line.trim_ascii_end().ends_with(b"{");
    let mut length = first_line(text).len();
    if !opens_region(&text[..length]) {
        return text[..length].ends_with(b"\n").then_some(length);
    }
    let closing = [b"\n", &text[..indentation(text)], b"}"].concat();
    loop {
        let start = length + memmem::find(&text[length - 1..], &closing)?;
        length = start + first_line(&text[start..]).len();
        if !opens_region(&text[start..length]) {
            return Some(length);
        }
    }
}
