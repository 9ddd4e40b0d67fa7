//! A stack as text: a frame on each line, the outermost first.
//!
//! The user's own is `train (train.py:12)`, a library's `backward [torch/_tensor.py:631]`, and `…`
//! stands for frames that were left out, or `… importing` if an import is among them.

use super::clock::with_cost;
use debugcaps_interfaces::libraries::Libraries;
use py_spy::Frame;
use rustc_hash::FxHashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Of a run of library frames, the first say what was called and the last what it is doing.
const FIRST_KEPT: usize = 2;
const LAST_KEPT: usize = 4;
/// Deep recursion must not push the innermost frames past the length at which text is cut.
const OUTERMOST_LINES: usize = 16;
const INNERMOST_LINES: usize = 48;

/// Whose the files in stacks are. All processes share it, so that each record is read once.
#[derive(Default)]
pub(super) struct Owners {
    libraries: Libraries,
    /// By a process's folder and then by file: the path in a library, if it is in one.
    known: FxHashMap<PathBuf, FxHashMap<String, Option<String>>>,
    /// The CPU time spent on files that were seen for the first time.
    learning: Duration,
}

impl Owners {
    /// What it has cost to learn about new files since the last call. That cost does not recur.
    pub(super) fn take_cost(&mut self) -> Duration {
        std::mem::take(&mut self.learning)
    }

    fn learn(&mut self, frames: &[&Frame], folder: &Path) -> &FxHashMap<String, Option<String>> {
        let known = self.known.entry(folder.into()).or_default();
        for Frame { filename, .. } in frames {
            if !known.contains_key(filename) {
                let (path, cost) = with_cost(|| self.libraries.path_of(filename, folder));
                known.insert(filename.clone(), path.map(String::from));
                self.learning += cost;
            }
        }
        known
    }
}

/// `frames` has the innermost first. The user's files are named from the `folder` of her program.
pub(super) fn text(frames: &[Frame], folder: &Path, owners: &mut Owners) -> String {
    // A forked worker still has the frames that its parent was in.
    let own_frames = frames.iter().take_while(|frame| !starts_a_worker(frame));
    let mut frames: Vec<_> = own_frames.filter(|frame| !is_plumbing(frame)).collect();
    frames.reverse();
    let program = frames.first().map_or("", |frame| &frame.filename);
    let known = owners.learn(&frames, folder);
    let library_path = |frame: &Frame| {
        let (file, path) = known.get_key_value(&frame.filename)?;
        path.as_deref().or(is_generated(file, program).then_some(file))
    };
    let are_of_libraries = |a: &&Frame, b: &&Frame| library_path(a).and(library_path(b)).is_some();
    let mut lines = Vec::new();
    for run in frames.chunk_by(are_of_libraries) {
        let run = run.iter().map(|frame| line(frame, library_path(frame), folder)).collect();
        lines.extend(without_the_middle(run, FIRST_KEPT, LAST_KEPT));
    }
    without_the_middle(lines, OUTERMOST_LINES, INNERMOST_LINES).join("\n")
}

fn without_the_middle(mut lines: Vec<String>, first: usize, last: usize) -> Vec<String> {
    if lines.len() > first + last + 1 {
        let middle = first..lines.len() - last;
        let is_import =
            lines[middle.clone()].iter().any(|line| line.contains("[<frozen importlib"));
        lines.splice(middle, [if is_import { "… importing" } else { "…" }.to_owned()]);
    }
    lines
}

fn line(frame: &Frame, library_path: Option<&str>, folder: &Path) -> String {
    let Frame { name, filename, line, .. } = frame;
    let text = match library_path {
        Some(path) => format!("{name} [{path}:{line}]"),
        None => {
            let path = Path::new(filename);
            format!("{name} ({}:{line})", path.strip_prefix(folder).unwrap_or(path).display())
        }
    };
    text.replace('\n', " ")
}

/// Generated code counts as a library's, unless it is the `program`, as with `python -c`.
fn is_generated(file: &str, program: &str) -> bool {
    (file.starts_with('<') && file != program)
        || file.starts_with("<frozen ")
        || file.contains("/torchinductor_")
}

fn starts_a_worker(frame: &Frame) -> bool {
    frame.filename.ends_with("/multiprocessing/process.py")
        && (frame.name.ends_with("run") || frame.name.ends_with("_bootstrap"))
}

/// What lies between any two modules, and our own hooks.
fn is_plumbing(Frame { name, filename, .. }: &Frame) -> bool {
    filename.contains(super::hooks::FOLDER_PREFIX)
        || name.ends_with("_call_impl") && filename.ends_with("/torch/nn/modules/module.py")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The `files` are given with the outermost first.
    fn text_of(files: &[&str]) -> String {
        text_in(Path::new("/home/me"), files)
    }

    fn text_in(folder: &Path, files: &[&str]) -> String {
        let frame = |(file, line): (&&str, i32)| Frame {
            name: "run".into(),
            filename: (*file).into(),
            module: None,
            short_filename: None,
            line,
            locals: None,
            is_entry: false,
            is_shim_entry: false,
        };
        let mut frames: Vec<_> = files.iter().zip(1..).map(frame).collect();
        frames.reverse();
        text(&frames, folder, &mut Owners::default())
    }

    #[test]
    fn the_users_files_are_told_from_libraries() {
        let files = [
            "/home/me/lib/python/train.py",
            "/home/me/.venv/lib/python3.12/site-packages/torch/a.py",
            "/usr/lib64/python3.9/queue.py",
            "/elsewhere/b.py",
            "<string>",
        ];
        let expected = "run (lib/python/train.py:1)\nrun [torch/a.py:2]\nrun [queue.py:3]\n\
                        run (/elsewhere/b.py:4)\nrun [<string>:5]";
        assert_eq!(text_of(&files), expected);
        assert_eq!(text_of(&["<string>"; 2]), "run (<string>:1)\nrun (<string>:2)");
    }

    #[test]
    fn a_package_anywhere_is_a_library_if_its_installer_says_so() {
        let folder = tempfile::tempdir().unwrap();
        for (record, content) in [
            ("deps/pillow-9.dist-info/RECORD", "PIL/Image.py,sha256=x,1\r\nspace/theirs.py,,\r\n"),
            ("deps/mine-1.dist-info/RECORD", "__editable__.mine-1.pth,sha256=x,1\n"),
            ("deps/PyYAML-6-py3.11.egg-info/top_level.txt", "_yaml\nyaml\n"),
            ("deps/six-1.dist-info/METADATA", ""),
            ("src/developed.egg-info/top_level.txt", "developed\n"),
        ] {
            let record = folder.path().join(record);
            std::fs::create_dir_all(record.parent().unwrap()).unwrap();
            std::fs::write(record, content).unwrap();
        }
        for (file, expected) in [
            ("deps/PIL/Image.py", "run [PIL/Image.py:1]"),
            ("deps/space/theirs.py", "run [space/theirs.py:1]"),
            ("deps/yaml/loader.py", "run [yaml/loader.py:1]"),
            ("deps/six.py", "run [six.py:1]"),
            ("deps/old-1-py3.8.egg/old/a.py", "run [old/a.py:1]"),
            ("deps/space/ours.py", "run (deps/space/ours.py:1)"),
            ("deps/mine/a.py", "run (deps/mine/a.py:1)"),
            ("deps/handler.py", "run (deps/handler.py:1)"),
            ("src/developed/a.py", "run (src/developed/a.py:1)"),
        ] {
            let absolute = folder.path().join(file);
            assert_eq!(text_in(folder.path(), &[absolute.to_str().unwrap()]), expected);
            assert_eq!(text_in(folder.path(), &[file]), expected);
        }
    }

    #[test]
    fn a_forked_worker_starts_at_its_target() {
        let files = ["parent.py", "/usr/lib/python3.11/multiprocessing/process.py", "worker.py"];
        assert_eq!(text_of(&files), "run (worker.py:3)");
    }

    #[test]
    fn any_stack_is_short_and_keeps_both_its_ends() {
        let mut random = fastrand::Rng::with_seed(29);
        for _ in 0..200 {
            let kinds = ["own.py", "/usr/lib/python3.11/os.py", "/usr/lib/python3.11/re.py"];
            let depth = random.usize(1..400);
            let files: Vec<_> = (0..depth).map(|_| kinds[random.usize(..3)]).collect();
            let text = text_of(&files);
            let number = |line: &str| line[..line.len() - 1].rsplit(':').next()?.parse().ok();
            assert_eq!(text.lines().next().and_then(number), Some(1));
            assert_eq!(text.lines().last().and_then(number), Some(depth));
            assert!(text.lines().count() <= OUTERMOST_LINES + INNERMOST_LINES + 1);
        }
    }
}
