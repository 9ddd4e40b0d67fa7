//! Hears of a crash or a failed verifier, in what a compiler prints between its dumps.

use crate::track::Trouble;

pub(super) const CUT_DUMP: &str = "A dump stops in the middle, and what is unfinished in it is left \
    out. The log is cut, or several compilers wrote to it at once.";

/// Longer lines are IR or stack frames, which tell nothing here. It also bounds a message.
const LONGEST_LINE: usize = 2000;

#[derive(Default)]
pub(super) struct Listener {
    /// `None` for nearly every dump.
    heard: Option<Box<Heard>>,
}

#[derive(Default)]
struct Heard {
    /// The first line that gives a reason for ending the process.
    reason: Option<String>,
    /// MLIR's first diagnostic of the kind `error`.
    error: Option<String>,
    has_crashed: bool,
    /// The crash was in clang's front end, and so of a compile that has no dumps.
    is_in_parser: bool,
    /// What the innermost entry of the stack dump names.
    running: Option<String>,
    function: Option<String>,
    /// The pass after which a verifier ran.
    verified: Option<String>,
    is_broken: bool,
}

impl Listener {
    pub(super) fn hear(&mut self, line: &[u8]) {
        if line.is_empty() || line.len() > LONGEST_LINE || line.starts_with(b"  ") {
            return;
        }
        let line = String::from_utf8_lossy(line);
        let heard = self.heard.get_or_insert_default();
        let reasons = [
            "LLVM ERROR: ",
            "error in backend: ",
            "Assertion `",
            "Assertion failed",
            "UNREACHABLE executed",
            "*** Bad machine code",
        ];
        if reasons.iter().any(|reason| line.contains(reason)) {
            heard.reason.get_or_insert_with(|| line.to_string());
        }
        let crashes = ["Stack dump", "PLEASE submit a bug report", "Please report issues to"];
        heard.has_crashed |= crashes.iter().any(|start| line.starts_with(start));
        heard.is_in_parser |= line.contains(": current parser token ");
        heard.is_broken |= ["Broken function found", "Broken module found", "*** Bad machine code"]
            .iter()
            .any(|words| line.contains(words));
        if let Some((_, rest)) = line.split_once(" found after pass ") {
            heard.verified = quoted(rest).map(Into::into);
        } else if let Some(pass) = line.strip_prefix("# After ") {
            heard.verified.get_or_insert_with(|| pass.into());
        } else if let Some((_, rest)) = line.split_once("\tRunning pass ") {
            let pass = quoted(rest).and_then(|pass| pass.split('<').next());
            heard.running = pass.map(Into::into);
            let function = rest.split_once(" on function ").and_then(|(_, name)| quoted(name));
            heard.function = function.map(|name| name.trim_start_matches('@').into());
        } else if is_diagnostic_error(&line) {
            heard.error.get_or_insert_with(|| line.to_string());
        }
    }

    pub(super) fn of_llvm(self) -> Option<Trouble> {
        let heard = *self.heard.filter(|heard| heard.has_crashed || heard.reason.is_some())?;
        // A manager on top of the stack is named by its whole pipeline, which blames no one pass.
        let is_manager = |pass: &String| {
            pass.contains("Pass Manager") || pass.ends_with(')') && !pass.contains(' ')
        };
        (!heard.is_in_parser).then(|| Trouble {
            pass: if heard.is_broken {
                heard.verified
            } else {
                heard.running.filter(|pass| !is_manager(pass))
            },
            function: heard.function,
            message: heard.reason.unwrap_or_else(|| "The compiler crashed.".into()),
            is_after_the_pass: heard.is_broken,
        })
    }

    pub(super) fn of_mlir(self) -> Option<Trouble> {
        let heard = *self.heard?;
        let crash = heard.has_crashed.then(|| "The compiler crashed.".into());
        Some(Trouble { message: heard.error.or(heard.reason).or(crash)?, ..Trouble::default() })
    }
}

/// MLIR's errors start with a place in the source. A linker's or a shell's do not.
fn is_diagnostic_error(line: &str) -> bool {
    line.split_once(": error: ").is_some_and(|(place, _)| {
        place.ends_with(|last: char| last.is_ascii_digit() || last == ')') && place.contains(':')
    })
}

/// What stands in the quotes that `text` starts with.
fn quoted(text: &str) -> Option<&str> {
    let quote = text.chars().next().filter(|first| ['"', '\''].contains(first))?;
    text[1..].split(quote).next()
}
