//! The text of a function, and which of its differences matter.
//!
//! Two texts are the same IR if they differ only in the names of values, blocks and metadata, in
//! comments, in debug information, or in which attributes were given an alias.

mod aliases;
pub mod diff;
mod lexer;
mod syntax;

pub(crate) use aliases::Aliases;
pub(crate) use syntax::{Syntax, indentation, lines};

use lexer::Lexer;
use rustc_hash::{FxHashMap, FxHasher};
use std::borrow::Cow;
use std::cell::OnceCell;
use std::hash::Hasher;
use std::rc::Rc;

/// One function at one moment.
pub struct Ir {
    text: Box<[u8]>,
    syntax: Syntax,
    aliases: Option<Rc<Aliases>>,
    size: u32,
    /// Most changes alter the size, and never need this.
    fingerprint: OnceCell<u64>,
}

impl Ir {
    pub(crate) fn new(text: &[u8], syntax: Syntax, aliases: Option<Rc<Aliases>>) -> Self {
        let size = lines(text).filter(|line| syntax.is_operation(line)).count() as u32;
        Self { text: text.into(), syntax, aliases, size, fingerprint: OnceCell::new() }
    }

    /// A function that does not exist.
    pub(crate) fn absent() -> Self {
        Self::new(b"", Syntax::Plain, None)
    }

    /// Whether the function does not exist.
    pub fn is_absent(&self) -> bool {
        self.text.is_empty()
    }

    /// How many instructions or operations it has.
    pub fn size(&self) -> u32 {
        self.size
    }

    /// The text for people: not indented as a whole, and after the aliases that it uses.
    pub fn shown(&self) -> String {
        let all = self.used_aliases().into_iter().chain(self.lines());
        all.map(|line| String::from_utf8_lossy(line) + "\n").collect()
    }

    pub(crate) fn syntax(&self) -> Syntax {
        self.syntax
    }

    pub(crate) fn text(&self) -> &[u8] {
        &self.text
    }

    /// The text with each alias replaced by what it stands for.
    pub(crate) fn expanded(&self) -> Cow<'_, [u8]> {
        let Some(aliases) = &self.aliases else { return self.text().into() };
        let mut expanded = Vec::new();
        aliases.expand(&self.text, &mut expanded);
        expanded.into()
    }

    /// Whether it was printed as exactly `text`, with the same aliases.
    pub(crate) fn is_printed_as(&self, text: &[u8], aliases: Option<&Rc<Aliases>>) -> bool {
        *self.text == *text && self.aliases.as_ref().map(Rc::as_ptr) == aliases.map(Rc::as_ptr)
    }

    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
            || self.size == other.size && self.fingerprint() == other.fingerprint()
    }

    /// Equal for the same IR. Each name is replaced by the order of its first use.
    pub(crate) fn fingerprint(&self) -> u64 {
        *self.fingerprint.get_or_init(|| {
            let mut lexer = Lexer::new(self.syntax, self.aliases.as_deref());
            let mut numbers = FxHashMap::<u64, u32>::default();
            // A guess at one name for each operation spares most of the growing.
            numbers.reserve(self.size as usize * 2);
            let mut hasher = FxHasher::default();
            for line in lines(&self.text) {
                let Some(shape) = lexer.read(line) else { continue };
                hasher.write_u64(shape);
                for &name in lexer.names() {
                    let next = numbers.len() as u32;
                    hasher.write_u32(*numbers.entry(name).or_insert(next));
                }
            }
            hasher.finish()
        })
    }

    /// A hash of each basic block of LLVM's text, names included.
    pub(crate) fn blocks(&self) -> Vec<u64> {
        let mut blocks = Vec::new();
        let mut open: Option<FxHasher> = None;
        for line in lines(&self.text) {
            if matches!(line, [] | [b';' | b'}', ..]) || line.starts_with(b"define ") {
                blocks.extend(open.take().map(|hasher| hasher.finish()));
            } else {
                // A loop's dump numbers metadata and attributes anew in each block.
                let hasher = open.get_or_insert_default();
                for part in line.split(|byte| b"!#".contains(byte)) {
                    hasher.write(
                        &part[part.iter().take_while(|byte| byte.is_ascii_digit()).count()..],
                    );
                }
            }
        }
        blocks.extend(open.map(|hasher| hasher.finish()));
        blocks
    }

    fn lines(&self) -> impl Iterator<Item = &[u8]> {
        let margin = if self.syntax == Syntax::Mlir { indentation(&self.text) } else { 0 };
        lines(&self.text).map(move |line| &line[indentation(line).min(margin)..])
    }

    fn used_aliases(&self) -> Vec<&[u8]> {
        self.aliases.as_ref().map_or(Vec::new(), |aliases| aliases.used_by(&self.text))
    }
}
