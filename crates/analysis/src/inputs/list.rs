//! Finds the files that some paths stand for.

use crate::intake::Input;
use crate::read::is_journal;
use crate::sorting::Arrange;
use anyhow::{Context, Result, ensure};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// Profilers write a few folders down. Deeper than this, a link has made a loop.
const DEEPEST: usize = 16;

/// The traces that `paths` are or hold, each once.
pub(super) fn list(paths: &[PathBuf]) -> Result<Vec<Input>> {
    let mut inputs = Vec::new();
    for path in paths {
        if paths.len() > 1 && path != Path::new("-") && !journal_of(path).is_dir() {
            path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
        }
        let is_folder = path.is_dir() && !is_journal(path);
        let files = if is_folder { in_folder(path)? } else { vec![path.clone()] };
        inputs.extend(files.into_iter().map(|path| Input {
            path,
            is_found: is_folder,
            after: None,
        }));
    }
    let mut seen = HashSet::new();
    inputs.retain(|Input { path, .. }| seen.insert(path.canonicalize().unwrap_or(path.clone())));
    if inputs.len() > 1 {
        // A journal that is still there is of a later run than its trace, or of the same.
        let has_journal =
            |path: &Path| journal_of(path).canonicalize().is_ok_and(|j| seen.contains(&j));
        inputs.retain(|input| !has_journal(&input.path));
    }
    Ok(inputs)
}

fn journal_of(trace: &Path) -> PathBuf {
    trace.with_added_extension("journal")
}

fn in_folder(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let mut visited = HashSet::new();
    let mut pending = vec![(folder.to_owned(), 0)];
    while let Some((inner, depth)) = pending.pop() {
        if depth > DEEPEST || !visited.insert(inner.canonicalize().unwrap_or(inner.clone())) {
            continue;
        }
        let entries =
            inner.read_dir().with_context(|| format!("cannot read {}", inner.display()))?;
        for entry in entries.flatten() {
            let path = entry.path();
            if entry.file_name().as_encoded_bytes().starts_with(b".") {
                continue;
            } else if path.is_file() || is_journal(&path) {
                files.push(path);
            } else if path.is_dir() {
                pending.push((path, depth + 1));
            }
        }
    }
    ensure!(!files.is_empty(), "{} holds no trace and is no journal", folder.display());
    let all: HashSet<_> = files.iter().cloned().collect();
    files.retain(|file| !is_drawn_from_another(file, &all));
    // So that rank2 comes before rank10.
    files.arrange_by_key(|file| (file.as_os_str().len(), file.clone()));
    Ok(files)
}

/// XLA writes each host's profile, and beside it the same for viewers, cut to a million events.
fn is_drawn_from_another(file: &Path, all: &HashSet<PathBuf>) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let host = name.strip_suffix(".trace.json.gz");
    let is_a_profile = |other: &PathBuf| {
        other.parent() == file.parent() && other.to_string_lossy().ends_with(".xplane.pb")
    };
    host.is_some_and(|host| all.contains(&file.with_file_name(format!("{host}.xplane.pb"))))
        || (name == "perfetto_trace.json.gz" && all.iter().any(is_a_profile))
}
