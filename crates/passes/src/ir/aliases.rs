//! MLIR's aliases, such as `#blocked = #ttg.blocked<…>`.
//!
//! A dump of a module uses them, and a dump of one function spells each out. Their numbers also
//! shift from dump to dump. So texts are compared with each alias replaced.

use super::syntax::lines;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::ops::Range;

/// Aliases of aliases can double in length at each level. One that grows past this stands for its
/// hash. IREE's description of a GPU, the longest seen, takes a few thousand bytes.
const LONGEST_MEANING: usize = 16 << 10;

pub(crate) struct Aliases {
    /// Their lines.
    definitions: Vec<u8>,
    by_name: FxHashMap<Box<[u8]>, Alias>,
}

struct Alias {
    /// Where its line is in `definitions`.
    line: Range<usize>,
    /// With no alias left in it.
    meaning: Box<[u8]>,
}

impl Aliases {
    /// `definitions` are lines that end in `\n`. Each may use those above it.
    pub(crate) fn new(definitions: Vec<u8>) -> Self {
        let mut aliases = Self { definitions: Vec::new(), by_name: FxHashMap::default() };
        let mut start = 0;
        for line in lines(&definitions) {
            if let Some((name, value)) = Self::split(line) {
                let mut meaning = Vec::new();
                aliases.expand(value, &mut meaning);
                if meaning.len() > LONGEST_MEANING {
                    meaning = format!("{:x}", FxBuildHasher.hash_one(&meaning)).into();
                }
                let alias = Alias { line: start..start + line.len(), meaning: meaning.into() };
                aliases.by_name.insert(name.into(), alias);
            }
            start += line.len() + 1;
        }
        Self { definitions, ..aliases }
    }

    /// The name and the value, if the line defines an alias.
    pub(crate) fn split(line: &[u8]) -> Option<(&[u8], &[u8])> {
        let name = matches!(line, [b'#' | b'!', ..]).then(|| name_at(line))?;
        Some((name, line[name.len()..].strip_prefix(b" = ")?))
    }

    pub(crate) fn definitions(&self) -> &[u8] {
        &self.definitions
    }

    /// Appends `text`, with each alias replaced.
    pub(super) fn expand(&self, text: &[u8], out: &mut Vec<u8>) {
        let mut copied = 0;
        for (place, alias) in self.uses(text) {
            out.extend_from_slice(&text[copied..place.start]);
            out.extend_from_slice(&alias.meaning);
            copied = place.end;
        }
        out.extend_from_slice(&text[copied..]);
    }

    /// The lines that define the aliases which `text` needs, in their order.
    pub(super) fn used_by(&self, text: &[u8]) -> Vec<&[u8]> {
        let mut found = BTreeSet::new();
        let mut unread = vec![text];
        while let Some(text) = unread.pop() {
            for (_, Alias { line, .. }) in self.uses(text) {
                if found.insert((line.start, line.end)) {
                    unread.push(&self.definitions[line.clone()]);
                }
            }
        }
        found.into_iter().map(|(start, end)| &self.definitions[start..end]).collect()
    }

    fn uses<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = (Range<usize>, &'a Alias)> {
        memchr::memchr2_iter(b'#', b'!', text).filter_map(|start| {
            let name = name_at(&text[start..]);
            Some((start..start + name.len(), self.by_name.get(name)?))
        })
    }
}

/// The sigil that `text` starts with, and the name after it.
fn name_at(text: &[u8]) -> &[u8] {
    let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_$.-".contains(byte);
    &text[..1 + text[1..].iter().take_while(is_in_name).count()]
}
