//! Splits a line into its shape, and the names that a compiler may change at will.
//!
//! `%5 = add i32 %3, 1, !dbg !9 ; sum` has the shape of `% = add i32 %, 1`, and the names `5` and `3`.

use super::aliases::Aliases;
use super::syntax::{Syntax, without_slot_index};
use rustc_hash::FxHasher;
use std::hash::Hasher;

const IN_NAME: [bool; 256] =
    table(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$.-");
const STARTS_TOKEN_IN_LLVM: [bool; 256] = table(b"\"%!#;");
const STARTS_TOKEN_IN_MLIR: [bool; 256] = table(b"\"%^/(#");
const STARTS_TOKEN_IN_RUST: [bool; 256] = table(b"\"_ab/");

/// The one comment that matters: it is all that a function's dump shows of its attributes.
const ATTRIBUTES: &[u8] = b"; Function Attrs:";

const fn table(members: &[u8]) -> [bool; 256] {
    let mut table = [false; 256];
    let mut at = 0;
    while at < members.len() {
        table[members[at] as usize] = true;
        at += 1;
    }
    table
}

/// What starts at a byte, with its length.
enum Token {
    /// Part of the shape.
    Text(usize),
    Name(usize),
    /// Debug information, which began `back` bytes earlier.
    Ignored {
        back: usize,
        length: usize,
    },
    Comment,
}

pub(super) struct Lexer<'a> {
    syntax: Syntax,
    aliases: Option<&'a Aliases>,
    expanded: Vec<u8>,
    shape: Vec<u8>,
    names: Vec<u64>,
    /// Whether the last line began one of LLVM's functions.
    is_at_entry: bool,
}

impl<'a> Lexer<'a> {
    pub(super) fn new(syntax: Syntax, aliases: Option<&'a Aliases>) -> Self {
        Self {
            syntax,
            aliases,
            expanded: Vec::new(),
            shape: Vec::new(),
            names: Vec::new(),
            is_at_entry: false,
        }
    }

    /// A hash of the line's shape, or `None` if nothing in it matters.
    pub(super) fn read(&mut self, line: &[u8]) -> Option<u64> {
        self.shape.clear();
        self.names.clear();
        let code = match self.syntax {
            Syntax::Plain => return Some(hash(line)),
            Syntax::Machine => without_slot_index(line).trim_ascii(),
            _ => line.trim_ascii(),
        };
        if self.syntax.is_debug_information(code) {
            return None;
        }
        // It lists properties such as `NoPHIs`, which passes that print nothing set too.
        if code.starts_with(b"# Machine code for function ") {
            return Some(0);
        }
        if code.starts_with(ATTRIBUTES) {
            return Some(hash(code));
        }
        let label = match self.syntax {
            Syntax::Llvm if !line.starts_with(b" ") => llvm_label(code),
            Syntax::Machine if code.starts_with(b"bb.") => 3 + digits(&code[3..]),
            _ => 0,
        };
        let begins_function = self.syntax == Syntax::Llvm && line.starts_with(b"define ");
        // The first block has a label only if it has a name.
        if std::mem::replace(&mut self.is_at_entry, begins_function) && label > 0 {
            return None;
        }
        if label > 0 {
            self.names.push(hash(&code[..label]));
        }
        let mut expanded = std::mem::take(&mut self.expanded);
        let code = self.aliases.map_or(&code[label..], |aliases| {
            expanded.clear();
            aliases.expand(code, &mut expanded);
            &expanded
        });
        match self.syntax {
            Syntax::Mlir => self.split(code, &STARTS_TOKEN_IN_MLIR, mlir_token),
            Syntax::Rust => self.split(code, &STARTS_TOKEN_IN_RUST, rust_token),
            Syntax::Machine => self.split(code, &STARTS_TOKEN_IN_LLVM, machine_token),
            _ => self.split(code, &STARTS_TOKEN_IN_LLVM, llvm_token),
        }
        self.expanded = expanded;
        if self.syntax == Syntax::Machine {
            remove_instruction_number(&mut self.shape);
        }
        let shape = self.shape.trim_ascii_end();
        (!shape.is_empty()).then(|| hash(shape))
    }

    /// A hash of each name in the last line that was read.
    pub(super) fn names(&self) -> &[u64] {
        &self.names
    }

    /// `token` is given the line's shape so far, and the rest of the line.
    fn split(
        &mut self,
        mut rest: &[u8],
        starts: &[bool; 256],
        token: impl Fn(&[u8], &[u8]) -> Token,
    ) {
        while let Some(at) = rest.iter().position(|&byte| starts[usize::from(byte)]) {
            self.shape.extend_from_slice(&rest[..at]);
            rest = &rest[at..];
            let length = match token(&self.shape, rest) {
                Token::Text(length) => {
                    self.shape.extend_from_slice(&rest[..length]);
                    length
                }
                Token::Name(length) => {
                    self.shape.push(rest[0]);
                    // A label is written without the `%` of its uses.
                    let start = usize::from(rest[0] == b'%');
                    self.names.push(hash(&rest[start..length]));
                    length
                }
                Token::Ignored { back, length } => {
                    self.shape.truncate(self.shape.len() - back);
                    length
                }
                Token::Comment => return,
            };
            rest = &rest[length..];
        }
        self.shape.extend_from_slice(rest);
    }
}

fn llvm_token(shape: &[u8], rest: &[u8]) -> Token {
    match rest {
        [b';', ..] => Token::Comment,
        [b'"', ..] => Token::Text(string(rest)),
        [b'%', name @ ..] => {
            let length = 1 + if name.starts_with(b"\"") { string(name) } else { word(name) };
            let name = name.strip_prefix(b"\"").unwrap_or(name);
            let is_type =
                [&b"struct."[..], b"class.", b"union."].iter().any(|kind| name.starts_with(kind));
            if is_type { Token::Text(length) } else { Token::Name(length) }
        }
        [_, b'0'..=b'9', ..] => Token::Name(1 + digits(&rest[1..])),
        _ => match [&b"!dbg !"[..], b"!DIAssignID !"].iter().find(|kind| rest.starts_with(kind)) {
            Some(kind) => Token::Ignored {
                back: separator(shape),
                length: kind.len() + digits(&rest[kind.len()..]),
            },
            None => Token::Text(1),
        },
    }
}

fn machine_token(shape: &[u8], rest: &[u8]) -> Token {
    match rest {
        [b'%', b'0'..=b'9', ..] => Token::Name(1 + digits(&rest[1..])),
        [b'%', b'b', b'b', b'.', number @ ..] => Token::Name(4 + digits(number)),
        [b'%', b'i', b'r', b'.' | b'-', ..] => Token::Name(1 + word(&rest[1..])),
        [b'%' | b'#', ..] => Token::Text(1),
        [b'!', number @ ..] if shape.ends_with(b"debug-location ") => {
            let kept = &shape[..shape.len() - "debug-location ".len()];
            Token::Ignored {
                back: shape.len() - kept.len() + separator(kept),
                length: 1 + digits(number),
            }
        }
        _ => llvm_token(shape, rest),
    }
}

/// Debug information refers to a machine instruction by such a number.
fn remove_instruction_number(shape: &mut Vec<u8>) {
    const KEY: &[u8] = b"debug-instr-number ";
    let is_at = |&dash: &usize| dash >= 5 && shape[dash - 5..].starts_with(KEY);
    if let Some(start) = memchr::memchr_iter(b'-', shape).find(is_at).map(|dash| dash - 5) {
        let end = start + KEY.len() + digits(&shape[start + KEY.len()..]);
        shape.drain(start - separator(&shape[..start])..end);
    }
}

fn mlir_token(shape: &[u8], rest: &[u8]) -> Token {
    match rest {
        [b'"', ..] => Token::Text(string(rest)),
        [b'%' | b'^', name @ ..] => Token::Name(1 + word(name)),
        [b'/', b'/', ..] => Token::Comment,
        [b'(', ..] if shape.ends_with(b" loc") => {
            Token::Ignored { back: " loc".len(), length: parenthesised(rest) }
        }
        // An operation that knows an attribute's kind prints `layout(<…>)`, or else `layout(#alias)`.
        [b'#', kind @ ..] if shape.ends_with(b"(") && kind.get(word(kind)) == Some(&b'<') => {
            Token::Ignored { back: 0, length: 1 + word(kind) }
        }
        _ => Token::Text(1),
    }
}

fn rust_token(shape: &[u8], rest: &[u8]) -> Token {
    let is_inside_word =
        shape.last().is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let numbered = [&b"_"[..], b"bb", b"alloc"].into_iter().find_map(|prefix| {
        let length = digits(rest.strip_prefix(prefix)?);
        (length > 0 && !is_inside_word).then_some(prefix.len() + length)
    });
    match rest {
        [b'"', ..] => Token::Text(string(rest)),
        [b'/', b'/', ..] => Token::Comment,
        _ => numbered.map_or(Token::Text(1), Token::Name),
    }
}

/// The length of the name, if the line starts a block.
fn llvm_label(line: &[u8]) -> usize {
    let length = if line.starts_with(b"\"") { string(line) } else { word(line) };
    if line.get(length) == Some(&b':') { length } else { 0 }
}

/// The length of the comma or space that `shape` ends with.
fn separator(shape: &[u8]) -> usize {
    usize::from(shape.ends_with(b" ")) + usize::from(shape.ends_with(b", "))
}

fn word(text: &[u8]) -> usize {
    text.iter().take_while(|&&byte| IN_NAME[usize::from(byte)]).count()
}

fn digits(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// The length of the string that `text` starts with, quotes included.
fn string(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(found) = text.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if text[at + found] == b'"' {
            return at + found + 1;
        }
        at += found + 2;
    }
    text.len()
}

/// The length up to the bracket that closes the one which `text` starts with.
fn parenthesised(text: &[u8]) -> usize {
    let mut depth = 0;
    let mut at = 0;
    while let Some(&byte) = text.get(at) {
        at += if byte == b'"' { string(&text[at..]) } else { 1 };
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        if depth == 0 {
            break;
        }
    }
    at
}

fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = FxHasher::default();
    hasher.write(bytes);
    hasher.finish()
}
