//! What each compiler's arguments mean, and how it is given a pass limit.

use super::plan::{Stage, Wanted};
use crate::bisect::trial::as_option;
use debugcaps_passes::bisect::Pass;
use std::path::{Path, PathBuf};

const C_SOURCES: [&str; 12] =
    ["c", "cc", "cpp", "cxx", "c++", "C", "cu", "hip", "cl", "m", "mm", "ll"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// It starts a [`ClangFrontEnd`](Self::ClangFrontEnd) for each source, and the linker.
    ClangDriver,
    /// `clang -cc1`.
    ClangFrontEnd,
    /// `opt` or `llc`.
    LlvmTool,
    Rustc,
}

/// A compiler's arguments, without its own name.
pub(super) struct CommandLine {
    pub(super) kind: Kind,
    pub(super) words: Vec<String>,
}

impl CommandLine {
    pub(super) fn new(family: &str, words: Vec<String>) -> Self {
        let kind = match family {
            "clang" if words.first().is_some_and(|first| first.starts_with("-cc1")) => {
                Kind::ClangFrontEnd
            }
            "clang" => Kind::ClangDriver,
            "rustc" => Kind::Rustc,
            _ => Kind::LlvmTool,
        };
        Self { kind, words }
    }

    /// The file that it turns into code, if it does.
    pub(super) fn source(&self) -> Option<&str> {
        let has_any = |flags: &[&str]| self.words.iter().any(|word| flags.contains(&word.as_str()));
        match self.kind {
            Kind::ClangDriver => None,
            Kind::ClangFrontEnd => {
                let makes_code = self.words[0] == "-cc1"
                    && has_any(&["-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc"]);
                self.values("-x")
                    .next()
                    .and(self.words.last())
                    .filter(|_| makes_code)
                    .map(String::as_str)
            }
            Kind::LlvmTool if has_any(&["--version", "-version", "--help", "-help"]) => None,
            Kind::LlvmTool => Some(self.inputs(&["ll", "bc", "mir"]).next().unwrap_or("-")),
            Kind::Rustc => {
                let is_code =
                    |emit: &str| !emit.starts_with("metadata") && !emit.starts_with("dep-info");
                let mut emits = self.values("--emit").flat_map(|list| list.split(',')).peekable();
                let makes_code = emits.peek().is_none() || emits.any(is_code);
                self.inputs(&["rs"])
                    .next()
                    .filter(|_| makes_code && self.values("--print").next().is_none())
            }
        }
    }

    /// The options by which two compiles of one file differ. Paths are left out, since those of
    /// outputs may be new in each run.
    pub(super) fn variant(&self) -> String {
        let starts = ["-O", "-passes", "--passes", "-mcpu", "-mtriple", "--test"];
        let flags =
            self.words.iter().filter(|word| starts.iter().any(|start| word.starts_with(start)));
        let options = ["-D", "-triple", "-target-cpu", "-pic-level", "--crate-name", "--target"];
        let values = options.into_iter().flat_map(|option| self.values(option));
        let all: Vec<_> =
            flags.map(String::as_str).chain(values).chain(self.rustc_suffix()).collect();
        all.join(" ")
    }

    /// The files that it may write.
    pub(super) fn possible_outputs(&self) -> Vec<PathBuf> {
        if let Some(output) = self.values("-o").last() {
            return vec![output.into()];
        }
        let source = Path::new(self.source().unwrap_or_default());
        match self.kind {
            Kind::ClangDriver => {
                let joined = self.words.iter().filter_map(|word| word.strip_prefix("-o"));
                joined.chain(["a.out"]).map(Into::into).collect()
            }
            Kind::ClangFrontEnd => Vec::new(),
            Kind::LlvmTool => ["s", "o"].map(|extension| source.with_extension(extension)).into(),
            Kind::Rustc => {
                let folder = Path::new(self.values("--out-dir").last().unwrap_or("."));
                let name = self
                    .values("--crate-name")
                    .last()
                    .or(source.file_stem().and_then(|stem| stem.to_str()));
                let stem = format!(
                    "{}{}",
                    name.unwrap_or_default(),
                    self.rustc_suffix().unwrap_or_default()
                );
                let libraries =
                    ["rlib", "rmeta", "so", "a"].map(|extension| format!("lib{stem}.{extension}"));
                libraries
                    .into_iter()
                    .chain([format!("{stem}.o"), stem])
                    .map(|name| folder.join(name))
                    .collect()
            }
        }
    }

    /// Whether the word at this place must go. rustc would reuse code that had another limit.
    pub(super) fn is_dropped(&self, at: usize) -> bool {
        let is_incremental = |at: usize| {
            self.words
                .get(at)
                .is_some_and(|word| word.trim_start_matches("-C").starts_with("incremental="))
        };
        self.kind == Kind::Rustc
            && (is_incremental(at) || self.words[at] == "-C" && is_incremental(at + 1))
    }

    /// The words that set `limit`.
    pub(super) fn limit(&self, stage: Stage, limit: Option<usize>) -> Vec<String> {
        let of_llvm = if stage == Stage::Llvm { limit } else { Some(0) };
        let mut words = self.for_llvm(&[format!("-opt-bisect-limit={}", as_option(of_llvm))]);
        if self.kind == Kind::Rustc {
            // Several units would take their numbers from one count, on threads.
            words.push("-Ccodegen-units=1".into());
        }
        if stage == Stage::Mir {
            words.push(format!("-Zmir-opt-bisect-limit={}", limit.unwrap_or(u32::MAX as usize)));
            words.push("-Cllvm-args=-opt-bisect-verbose=false".into());
        }
        words
    }

    /// The words that make LLVM print the IR around the passes on some functions.
    pub(super) fn printing(&self, wanted: &Wanted) -> Vec<String> {
        let mut options = vec!["-print-before-all".to_owned(), "-print-after-all".to_owned()];
        if !wanted.functions.is_empty() {
            options.push(format!("-filter-print-funcs={}", wanted.functions.join(",")));
        }
        if (Pass { name: wanted.pass.clone(), unit: wanted.unit.clone() }).is_on_a_loop() {
            options.push("-print-module-scope".into());
        }
        self.for_llvm(&options)
    }

    /// The words with which a person would compile `source` alone.
    pub(super) fn for_one_source(&self, source: &str) -> Vec<String> {
        let others: Vec<_> = self.inputs(&C_SOURCES).filter(|&input| input != source).collect();
        let is_split = self.kind == Kind::ClangDriver && !others.is_empty();
        let is_kept = |&(at, word): &(usize, &String)| {
            let is_output = word == "-o" || at > 0 && self.words[at - 1] == "-o";
            let is_for_cargo = word.starts_with("--json=") || word.starts_with("--error-format=");
            !(self.is_dropped(at)
                || is_for_cargo
                || is_split && (is_output || others.contains(&word.as_str())))
        };
        let kept = self.words.iter().enumerate().filter(is_kept).map(|(_, word)| word.clone());
        kept.chain((is_split && !self.words.contains(&"-c".into())).then(|| "-c".into())).collect()
    }

    fn for_llvm(&self, options: &[String]) -> Vec<String> {
        let spelt = |option: &String| match self.kind {
            Kind::ClangDriver | Kind::ClangFrontEnd => vec!["-mllvm".into(), option.clone()],
            Kind::LlvmTool => vec![option.clone()],
            Kind::Rustc => vec![format!("-Cllvm-args={option}")],
        };
        options.iter().flat_map(spelt).collect()
    }

    /// What follows each `option`, as the next word or after `=`.
    fn values<'a>(&'a self, option: &'a str) -> impl Iterator<Item = &'a str> {
        self.words.iter().enumerate().filter_map(move |(at, word)| {
            match word.strip_prefix(option)? {
                "" => self.words.get(at + 1).map(String::as_str),
                rest => rest.strip_prefix('='),
            }
        })
    }

    fn inputs<'a>(&'a self, extensions: &'a [&str]) -> impl Iterator<Item = &'a str> {
        let is_input = |&(at, word): &(usize, &String)| {
            let has_extension =
                word.rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension));
            has_extension && !word.starts_with('-') && (at == 0 || self.words[at - 1] != "-o")
        };
        self.words.iter().enumerate().filter(is_input).map(|(_, word)| word.as_str())
    }

    /// What Cargo has added to the names of a crate's files.
    fn rustc_suffix(&self) -> Option<&str> {
        self.words
            .iter()
            .find_map(|word| word.trim_start_matches("-C").strip_prefix("extra-filename="))
    }
}
