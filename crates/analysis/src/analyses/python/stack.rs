//! A sampled stack, and what the libraries in it say that the thread is doing.

use serde::Serialize;
use std::fmt;

/// Where PyTorch's Python calls the C++ that waits for other ranks, or for a device that does.
const WAITING_FILES: [&str; 6] = [
    COLLECTIVES_FILE,
    "torch/distributed/_functional_collectives.py",
    "torch/distributed/rendezvous.py",
    "torch/distributed/utils.py",
    "torch/nn/parallel/distributed.py",
    "torch/cuda/streams.py",
];
const COLLECTIVES_FILE: &str = "torch/distributed/distributed_c10d.py";
const LOADER_FILE: &str = "torch/utils/data/dataloader.py";
/// The starts of the files in which a process waits for those that it has started.
const LAUNCHING_FILES: [&str; 9] = [
    "torch/distributed/run.py",
    "torch/distributed/launch",
    "torch/distributed/elastic/agent/",
    "torch/multiprocessing/spawn.py",
    "deepspeed/launcher/",
    "accelerate/commands/",
    "multiprocessing/popen_",
    "multiprocessing/forkserver.py",
    "subprocess.py",
];
/// `multiprocessing` runs this in a process of its own, which does none of the program's work.
const HOUSEKEEPING_FILE: &str = "multiprocessing/resource_tracker.py";
/// The standard library's ways to wait for other threads and processes.
const HANDING_OVER_FILES: [&str; 4] =
    ["threading.py", "queue.py", "concurrent/", "multiprocessing/"];
const COMPREHENSIONS: [&str; 4] = ["<genexpr>", "<listcomp>", "<dictcomp>", "<setcomp>"];
/// The functions of decorators, which say nothing of what was called.
const WRAPPERS: [&str; 5] = ["wrapper", "wrapped", "inner", "decorate_context", "_fn"];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Frame {
    pub(super) function: String,
    /// Empty for `…`, which stands for frames that were left out.
    pub(super) file: String,
    pub(super) line: u32,
    /// Whether it is the user's, and no library's.
    #[serde(skip)]
    pub(super) is_own: bool,
}

impl Frame {
    /// Reads `train (train.py:12)` or `backward [torch/_tensor.py:631]`. Other text is kept whole.
    fn parse(text: &str) -> Self {
        let between = |opening, closing| {
            let (function, place) = text.strip_suffix(closing)?.split_once(opening)?;
            let (file, line) = place.rsplit_once(':')?;
            let line = line.parse().ok().filter(|_| !file.is_empty())?;
            Some(Self {
                function: function.into(),
                file: file.into(),
                line,
                is_own: closing == ')',
            })
        };
        let unknown =
            || Self { function: text.into(), file: String::new(), line: 0, is_own: false };
        between(" (", ')').or_else(|| between(" [", ']')).unwrap_or_else(unknown)
    }

    pub(super) fn has_the_function_of(&self, other: &Self) -> bool {
        self.function == other.function && self.file == other.file
    }

    /// Python 3.11 and later put its class, or the function around it, in front.
    fn bare_function(&self) -> &str {
        self.function.rsplit('.').next().unwrap_or_default()
    }

    fn is_in_any(&self, files: &[&str]) -> bool {
        !self.is_own && files.iter().any(|file| self.file.starts_with(file))
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { function, file, line, is_own } = self;
        match (file.is_empty(), is_own) {
            (true, _) => out.write_str(function),
            (false, true) => write!(out, "{function} ({file}:{line})"),
            (false, false) => write!(out, "{function} [{file}:{line}]"),
        }
    }
}

/// What the user's innermost frame has called.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Call {
    /// Nothing that has Python frames.
    Nothing,
    Import,
    Loader,
    Backward,
    /// A function that returns when other ranks have come.
    Collective(String),
    /// A wait for other threads or processes.
    HandOver(String),
    Library(String),
}

impl Call {
    pub(super) fn name(&self) -> Option<&str> {
        match self {
            Self::Nothing => None,
            Self::Import => Some("import"),
            Self::Loader => Some("DataLoader"),
            Self::Backward => Some("backward"),
            Self::Collective(name) | Self::HandOver(name) | Self::Library(name) => Some(name),
        }
    }

    /// Whether the work is done elsewhere in the same rank, if the thread is idle.
    pub(super) fn may_wait_for_a_helper(&self) -> bool {
        matches!(self, Self::Loader | Self::HandOver(_))
    }

    /// Whether it is other ranks that hold the thread up, if it is idle.
    pub(super) fn may_wait_for_ranks(&self) -> bool {
        matches!(self, Self::Backward | Self::Collective(_))
    }
}

/// The outermost frame first.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Stack(pub(super) Vec<Frame>);

impl Stack {
    pub(super) fn parse(text: &str) -> Self {
        let mut frames: Vec<_> = text.lines().map(Frame::parse).collect();
        // People take a comprehension for a part of the line that it stands on.
        frames.dedup_by(|inner, outer| {
            inner.file == outer.file && COMPREHENSIONS.contains(&inner.bare_function())
        });
        Self(frames)
    }

    /// The user's innermost frame.
    pub(super) fn own(&self) -> Option<&Frame> {
        self.0.iter().rfind(|frame| frame.is_own)
    }

    /// That frame, or the innermost of a stack that is all a library's.
    pub(super) fn place(&self) -> Option<&Frame> {
        self.own().or(self.0.last())
    }

    /// The libraries' frames inside the user's innermost.
    pub(super) fn called(&self) -> &[Frame] {
        &self.0[self.0.iter().rposition(|frame| frame.is_own).map_or(0, |own| own + 1)..]
    }

    pub(super) fn call(&self) -> Call {
        let called = self.called();
        let [.., innermost] = called else { return Call::Nothing };
        let is_import = |frame: &Frame| {
            frame.file.starts_with("<frozen importlib") || frame.function == "… importing"
        };
        let is_backward = |frame: &Frame| {
            frame.function.ends_with("backward")
                && frame.is_in_any(&["torch/autograd/", "torch/_tensor.py"])
        };
        let outermost_in = |files: &[&str]| called.iter().find(|frame| frame.is_in_any(files));
        if called.iter().any(is_import) {
            Call::Import
        } else if outermost_in(&[LOADER_FILE]).is_some() {
            Call::Loader
        } else if let Some(collective) = outermost_in(&[COLLECTIVES_FILE]) {
            Call::Collective(collective.function.clone())
        } else if innermost.is_in_any(&WAITING_FILES)
            || (innermost.bare_function() == "synchronize" && innermost.is_in_any(&["torch/"]))
        {
            Call::Collective(innermost.function.clone())
        } else if called.iter().any(is_backward) {
            Call::Backward
        } else if outermost_in(&["torch/optim/"]).is_some() {
            Call::Library("the optimizer".into())
        } else if called[0].is_in_any(&HANDING_OVER_FILES) {
            Call::HandOver(qualified(&called[0]))
        } else {
            let is_a_wrapper =
                |frame: &Frame| frame.file.is_empty() || WRAPPERS.contains(&frame.bare_function());
            Call::Library(qualified(
                called.iter().find(|one| !is_a_wrapper(one)).unwrap_or(innermost),
            ))
        }
    }

    pub(super) fn is_launching(&self) -> bool {
        self.called().iter().any(|frame| frame.is_in_any(&LAUNCHING_FILES))
    }

    pub(super) fn is_housekeeping(&self) -> bool {
        self.0.iter().any(|frame| frame.is_in_any(&[HOUSEKEEPING_FILE]))
    }

    pub(super) fn lines(&self) -> Vec<String> {
        self.0.iter().map(Frame::to_string).collect()
    }
}

/// As in `forward [torch/nn/modules/linear.py]`: a library's many lines count as one call.
fn qualified(frame: &Frame) -> String {
    format!("{} [{}]", frame.function, frame.file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_is_a_stack_that_reads_as_it_was_written() {
        let pieces = ["f", " (", " [", ")", "]", ":", "12", "…", " ", "a b.py", "<module>"];
        let mut random = fastrand::Rng::with_seed(29);
        for _ in 0..5000 {
            let text: String =
                (0..random.usize(1..9)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let stack = Stack::parse(&text);
            stack.call();
            assert_eq!(stack.lines(), [text]);
        }
    }

    #[test]
    fn a_path_may_hold_brackets_and_colons() {
        let stack = Stack::parse("main (old (2) [x]/a:b.py:7)\nget [queue (1).py:9]");
        let own = stack.own().unwrap();
        assert_eq!((&*own.function, &*own.file, own.line), ("main", "old (2) [x]/a:b.py", 7));
        assert_eq!(stack.called()[0].file, "queue (1).py");
    }
}
