//! LLVM's `-print-changed`, `-print-after-all` and `-print-before-all`.
//!
//! ```text
//! *** IR Dump At Start ***
//! *** IR Dump After SROAPass on main ***
//! *** IR Dump After SROAPass on main omitted because no change ***
//! ; *** IR Dump Before LICMPass on loop %3 in function main ***
//! # *** IR Dump After Register Coalescer (register-coalescer) ***:
//! *** IR Pass LoopDeletionPass invalidated ***
//! ```

use super::trouble::{CUT_DUMP, Listener};
use crate::dump::{Content, Dump, Piece, Side, Target};
use crate::ir::{Syntax, lines};
use crate::step::MODULE;
use crate::track::Tracker;
use memchr::{memchr, memmem};
use std::borrow::Cow;
use std::sync::LazyLock;

const MODULE_START: &[u8] = b"; ModuleID = ";
const ATTRIBUTES: &[u8] = b"; Function Attrs:";
const MACHINE_START: &[u8] = b"# Machine code for function ";

pub(crate) struct Header<'a> {
    pub(crate) side: Side,
    pass: &'a str,
    /// What follows ` on `.
    unit: Option<&'a str>,
    text: Text,
}

/// Why a header has text under it, or has none.
#[derive(PartialEq)]
enum Text {
    Follows,
    Unchanged,
    /// The pass removed the loop or the function.
    Removed,
    /// The same, in the words of `-print-after-all`. The whole module may follow.
    Invalidated,
    FilteredOut,
    /// It is a pass manager, whose passes have their own dumps.
    Ignored,
}

impl<'a> Header<'a> {
    pub(crate) fn parse(line: &'a str) -> Option<Self> {
        let line = &line[line.find('*')?..];
        let (inner, _) = line.strip_prefix("*** IR ")?.rsplit_once(" ***")?;
        let kinds = [
            ("Dump After ", Side::After, Text::Follows),
            ("Dump Before ", Side::Before, Text::Follows),
            ("Dump At Start", Side::Between, Text::Follows),
            ("Deleted After ", Side::After, Text::Removed),
            ("Pass ", Side::After, Text::Ignored),
        ];
        let (mut rest, side, mut text) = kinds
            .into_iter()
            .find_map(|(start, side, text)| Some((inner.strip_prefix(start)?, side, text)))?;
        let endings = [
            (" omitted because no change", Text::Unchanged),
            (" filtered out", Text::FilteredOut),
            (" ignored", Text::Ignored),
            (" invalidated", Text::Removed),
            (" (invalidated)", Text::Invalidated),
        ];
        if let Some(found) =
            endings.into_iter().find_map(|(end, text)| Some((rest.strip_suffix(end)?, text)))
        {
            (rest, text) = found;
        }
        let (pass, unit) = split_unit(rest);
        if text == Text::Removed && (pass.contains("PassManager") || pass.contains("Adaptor")) {
            text = Text::Ignored;
        }
        Some(Self { side, pass, unit, text })
    }

    fn target(&self) -> Option<Target<'a>> {
        let Some(unit) = self.unit else {
            let is_on_loops =
                ["Loop", "LICM", "IndVar"].iter().any(|word| self.pass.contains(word));
            return (self.text == Text::Removed && is_on_loops).then_some(Target::Loop(None));
        };
        Some(target(unit))
    }
}

/// Splits `PASS on UNIT`. The old pass manager names no unit, and its names are phrases.
pub(crate) fn split_unit(text: &str) -> (&str, Option<&str>) {
    let is_unit = |pass: &str, unit: &str| {
        let starts = [
            "(",
            "loop",
            "Loop at depth",
            "Parallel Loop at depth",
            "function (",
            "module (",
            "SCC (",
        ];
        !pass.contains(' ')
            || !unit.contains(' ')
            || starts.iter().any(|start| unit.starts_with(start))
    };
    let mut splits = text
        .match_indices(' ')
        .filter_map(|(at, _)| Some((&text[..at], text[at..].strip_prefix(" on ")?)));
    splits
        .find(|&(pass, unit)| is_unit(pass, unit))
        .map_or((text, None), |(pass, unit)| (pass, Some(unit)))
}

/// What a header or a line of `-opt-bisect-limit` means by `unit`.
pub(crate) fn target(unit: &str) -> Target<'_> {
    let listed = ["(", "function (", "SCC ("]
        .iter()
        .find_map(|start| unit.strip_prefix(start)?.strip_suffix(')'));
    if unit == MODULE || unit.starts_with("module (") {
        Target::Module
    } else if let Some(names) = listed {
        Target::Functions(names.split(", ").filter(|&name| name != "...").map(Into::into).collect())
    } else if unit == "loop" || unit.starts_with("loop ") || unit.contains("Loop at depth ") {
        Target::Loop(unit.split_once(" in function ").map(|(_, function)| function))
    } else {
        Target::Functions(vec![unit.into()])
    }
}

#[derive(Default)]
pub(super) struct Reader {
    /// Whether a dump means that the pass changed something.
    is_changed_only: bool,
    /// The first line of the last whole module.
    module_line: Option<Vec<u8>>,
    first_pass: Option<String>,
    has_machine_code: bool,
}

impl Reader {
    pub(super) fn read(&mut self, header: &Header, body: &[u8], tracker: &mut Tracker) {
        let mut listener = Listener::default();
        let mut content = match header.text {
            Text::Follows | Text::Invalidated => content(body, |line| listener.hear(line)),
            _ => {
                lines(body).for_each(|line| listener.hear(line));
                Content::default()
            }
        };
        self.is_changed_only |= header.side == Side::Between || header.text == Text::Unchanged;
        if self.begins_compile(header, &content) {
            tracker.begin_compile();
        }
        if content.is_cut {
            tracker.note(CUT_DUMP);
        } else if header.text == Text::Follows && content.is_empty() && is_diff(body) {
            tracker.note("Its dumps are diffs, which do not show whole functions. Use -print-changed with no value.");
        }
        let is_changed = match header.text {
            Text::Follows => (self.is_changed_only && header.side == Side::After).then_some(true),
            Text::Unchanged => Some(false),
            Text::Removed | Text::Invalidated => Some(true),
            Text::FilteredOut | Text::Ignored => None,
        };
        if header.text != Text::Ignored {
            let target = header.target().unwrap_or_else(|| content.implied_target());
            // Before instruction selection there is a frame for the machine code, and nothing in it.
            let is_frame = |piece: &Piece| {
                piece.syntax == Syntax::Machine && memmem::find(&piece.text, b"bb.").is_none()
            };
            content.pieces.retain(|piece| !is_frame(piece));
            tracker.dump(&Dump {
                pass: header.pass,
                side: header.side,
                target,
                is_changed,
                content,
            });
        }
        if let Some(trouble) = listener.of_llvm() {
            tracker.fail(trouble);
        }
    }

    pub(super) fn is_changed_only(&self) -> bool {
        self.is_changed_only
    }

    /// A build's log holds one compile after another.
    fn begins_compile(&mut self, header: &Header, content: &Content) -> bool {
        let module_line = content.module.and_then(|text| lines(text).next());
        let is_other_module =
            module_line.zip(self.module_line.as_deref()).is_some_and(|(new, old)| new != old);
        let is_first_pass =
            self.first_pass.get_or_insert_with(|| header.pass.into()) == header.pass;
        let starts_over = is_first_pass && self.has_machine_code && module_line.is_some();
        let begins = header.side == Side::Between || is_other_module || starts_over;
        self.has_machine_code &= !begins;
        self.has_machine_code |= content.pieces.iter().any(|piece| piece.syntax == Syntax::Machine);
        if let Some(line) = module_line {
            self.module_line = Some(line.into());
        }
        begins
    }
}

fn is_diff(body: &[u8]) -> bool {
    lines(body).any(|line| {
        line.starts_with(b"+  ") || line.starts_with(b"-  ") || line.starts_with(b"\x1b[")
    })
}

/// The IR that `body` starts with. `other` is given each line that is no IR.
pub(crate) fn content<'a>(body: &'a [u8], mut other: impl FnMut(&[u8])) -> Content<'a> {
    let body = body.trim_ascii_start();
    if body.starts_with(b"; Preheader:") || body.starts_with(b"; Loop:") {
        let end = loop_length(body);
        lines(&body[end..]).for_each(other);
        return Content { part: Some(&body[..end]), ..Content::default() };
    }
    let mut content = Content::default();
    let is_module = body.starts_with(MODULE_START);
    let mut globals = Vec::new();
    // Where the comment above the current line starts, if that lists a function's attributes.
    let mut attributes = None;
    let mut ir_end = 0;
    let mut at = 0;
    while at < body.len() {
        let rest = &body[at..];
        let line = &rest[..memchr(b'\n', rest).map_or(rest.len(), |newline| newline + 1)];
        let start = attributes.take().unwrap_or(at);
        let is_reprinted =
            line.starts_with(b"# After ") || at > 0 && line.starts_with(MODULE_START);
        if is_reprinted {
            // By a verifier, or as the program's own output.
            lines(rest).for_each(&mut other);
            break;
        }
        if let Some((name, syntax)) = function_start(line) {
            let Some(length) = function_length(rest, syntax) else {
                content.is_cut = true;
                lines(rest).for_each(&mut other);
                break;
            };
            at += length;
            ir_end = at;
            content.pieces.push(Piece { name, text: body[start..at].into(), syntax });
            continue;
        }
        at += line.len();
        if line.starts_with(ATTRIBUTES) {
            attributes = Some(start);
        } else if is_module && is_global(line) {
            if !line.starts_with(b"declare void @llvm.dbg.") {
                globals.extend_from_slice(&body[start..at]);
            }
            ir_end = at;
        } else if is_module && is_not_compared(line) {
            ir_end = at;
        } else {
            other(line.trim_ascii_end());
        }
    }
    // A module with functions ends in attributes or metadata, each on a whole line.
    content.is_cut |= is_module && !body.ends_with(b"\n");
    if is_module && !content.is_cut {
        content.module = Some(&body[..ir_end]);
        content.pieces.insert(
            0,
            Piece { name: MODULE.into(), text: globals.into(), syntax: Syntax::LlvmGlobals },
        );
    }
    content
}

fn is_global(line: &[u8]) -> bool {
    let starts = ["@", "%", "$", "declare ", "target ", "module asm "];
    starts.iter().any(|start| line.starts_with(start.as_bytes()))
}

/// The file's name differs between compiles that are the same, and the others are mostly numbers.
fn is_not_compared(line: &[u8]) -> bool {
    ["!", "attributes #", "source_filename = "]
        .iter()
        .any(|start| line.starts_with(start.as_bytes()))
}

fn function_start(line: &[u8]) -> Option<(Cow<'_, str>, Syntax)> {
    if let Some(rest) = line.strip_prefix(MACHINE_START) {
        let end = memmem::rfind(rest, b":")?;
        return Some((String::from_utf8_lossy(&rest[..end]), Syntax::Machine));
    }
    let rest = line.strip_prefix(b"define ")?;
    let name = match &rest[memchr(b'@', rest)? + 1..] {
        [b'"', quoted @ ..] => unescaped(&quoted[..memchr(b'"', quoted)?]).into(),
        name => String::from_utf8_lossy(&name[..memchr(b'(', name)?]),
    };
    Some((name, Syntax::Llvm))
}

/// A header has a name as it is, and the IR writes some of its bytes as `\C3`.
fn unescaped(mut name: &[u8]) -> String {
    let mut bytes = Vec::new();
    while let [first, rest @ ..] = name {
        let digits = rest
            .get(..2)
            .filter(|_| *first == b'\\')
            .and_then(|digits| str::from_utf8(digits).ok());
        let escaped = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(escaped.unwrap_or(*first));
        name = &rest[if escaped.is_some() { 2 } else { 0 }..];
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The length of the function that `text` starts with, or `None` if it has no end.
fn function_length(text: &[u8], syntax: Syntax) -> Option<usize> {
    static ENDS: LazyLock<[memmem::Finder; 2]> =
        LazyLock::new(|| ["\n}", "\n# End machine code"].map(memmem::Finder::new));
    let last_line = ENDS[usize::from(syntax == Syntax::Machine)].find(text)? + 1;
    Some(memchr(b'\n', &text[last_line..]).map_or(text.len(), |newline| last_line + newline + 1))
}

/// A loop has no last line of its own. It ends where a line is neither a label nor indented.
fn loop_length(text: &[u8]) -> usize {
    let is_in_loop = |line: &&[u8]| {
        let label = line.split(|&byte| byte == b';').next().unwrap_or_default().trim_ascii();
        line.starts_with(b"  ")
            || label.is_empty()
            || label.ends_with(b":") && !label.contains(&b' ')
            || label.starts_with(b"\"")
    };
    text.split_inclusive(|&byte| byte == b'\n').take_while(is_in_loop).map(<[u8]>::len).sum()
}
