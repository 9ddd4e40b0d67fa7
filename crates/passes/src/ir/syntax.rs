//! The languages that compilers print, and what counts as an operation in each.

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Syntax {
    Llvm,
    /// What stands outside the functions of an LLVM module.
    LlvmGlobals,
    /// LLVM's machine code.
    Machine,
    Mlir,
    /// rustc's MIR.
    Rust,
    /// Any text. Every difference in it matters.
    Plain,
}

impl Syntax {
    /// Whether the line adds to a function's size.
    pub(super) fn is_operation(self, line: &[u8]) -> bool {
        let starts_with_any = |text: &[u8], starts: &[&str]| {
            starts.iter().any(|start| text.starts_with(start.as_bytes()))
        };
        match self {
            // The cases of a switch and the rest of an invoke are indented further.
            Self::Llvm => {
                matches!(line, [b' ', b' ', first, ..] if !b" ];".contains(first))
                    && !self.is_debug_information(&line[2..])
            }
            Self::LlvmGlobals => line.starts_with(b"@"),
            Self::Machine => {
                let line = without_slot_index(line);
                let code = line.trim_ascii_start();
                let others = ["successors:", "liveins:", ";", "fi#", "cp#", "}"];
                line.starts_with(b"  ")
                    && !starts_with_any(code, &others)
                    && !self.is_debug_information(code)
            }
            Self::Mlir => !matches!(line.trim_ascii_start(), [] | [b'}' | b'^' | b'/', ..]),
            Self::Rust => {
                let code = line.trim_ascii();
                code.ends_with(b";") && !starts_with_any(code, &["let ", "debug "])
            }
            Self::Plain => true,
        }
    }

    /// Whether the line, without its indentation, only tells a debugger where a variable is.
    pub(super) fn is_debug_information(self, code: &[u8]) -> bool {
        match self {
            Self::Llvm => {
                let call = code.strip_prefix(b"tail ").unwrap_or(code);
                code.starts_with(b"#dbg_") || call.starts_with(b"call void @llvm.dbg.")
            }
            Self::Machine => code.starts_with(b"DBG_"),
            _ => false,
        }
    }
}

/// Around register allocation, each line of machine code starts with a number such as `16B`.
pub(super) fn without_slot_index(line: &[u8]) -> &[u8] {
    let digits = line.iter().take_while(|byte| byte.is_ascii_digit()).count();
    match &line[digits..] {
        [b'B', b'\t', rest @ ..] | [b'\t', rest @ ..] => rest,
        _ => line,
    }
}

/// The lines of `text`, without their endings.
pub(crate) fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let unterminated = (!text.is_empty() && !text.ends_with(b"\n")).then_some(text.len());
    let mut start = 0;
    memchr::memchr_iter(b'\n', text).chain(unterminated).map(move |end| {
        let line = &text[start..end];
        start = end + 1;
        line.strip_suffix(b"\r").unwrap_or(line)
    })
}

pub(crate) fn indentation(line: &[u8]) -> usize {
    line.iter().take_while(|&&byte| byte == b' ').count()
}
