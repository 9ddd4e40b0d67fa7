//! A stack as text: a frame on each line, the outermost first.
//!
//! The user's own is `train (train.py:12)`, a library's `backward [torch/_tensor.py:631]`, and `…`
//! stands for frames that were left out, or `… importing` if an import is among them.

use py_spy::Frame;
use std::path::Path;

/// Of a run of library frames, the first say what was called and the last what it is doing.
const FIRST_KEPT: usize = 2;
const LAST_KEPT: usize = 4;
/// Deep recursion must not push the innermost frames past the length at which text is cut.
const OUTERMOST_LINES: usize = 16;
const INNERMOST_LINES: usize = 48;

/// `frames` has the innermost first. The user's files are named from the `folder` of her program.
pub(super) fn text(frames: &[Frame], folder: &Path) -> String {
    // A forked worker still has the frames that its parent was in.
    let own_frames = frames.iter().take_while(|frame| !starts_a_worker(frame));
    let mut frames: Vec<_> = own_frames.filter(|frame| !is_plumbing(frame)).collect();
    frames.reverse();
    let program = frames.first().map_or("", |frame| &frame.filename);
    let is_of_a_library = |frame: &Frame| library_path(&frame.filename, program).is_some();
    let are_of_libraries = |a: &&Frame, b: &&Frame| is_of_a_library(a) && is_of_a_library(b);
    let mut lines = Vec::new();
    for run in frames.chunk_by(are_of_libraries) {
        let run = run.iter().map(|frame| line(frame, program, folder)).collect();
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

fn line(Frame { name, filename, line, .. }: &Frame, program: &str, folder: &Path) -> String {
    let text = match library_path(filename, program) {
        Some(path) => format!("{name} [{path}:{line}]"),
        None => {
            let path = Path::new(filename);
            format!("{name} ({}:{line})", path.strip_prefix(folder).unwrap_or(path).display())
        }
    };
    text.replace('\n', " ")
}

/// The path from the folder of installed packages or of the standard library, if it is in one.
/// Generated code counts as a library's too, unless it is the `program`, as with `python -c`.
fn library_path<'a>(file: &'a str, program: &str) -> Option<&'a str> {
    let installed = ["/site-packages/", "/dist-packages/"].map(|folder| file.rsplit_once(folder));
    let standard = ["/lib/python", "/lib64/python"].map(|folder| {
        let (_, versioned) = file.rsplit_once(folder)?;
        versioned.split_once('/').filter(|(version, _)| version.starts_with(['2', '3']))
    });
    let path = installed.into_iter().chain(standard).flatten().next().map(|(_, path)| path);
    let is_generated =
        (file.starts_with('<') && file != program) || file.contains("/torchinductor_");
    path.or((is_generated || file.starts_with("<frozen ")).then_some(file))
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
        text(&frames, Path::new("/home/me"))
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
