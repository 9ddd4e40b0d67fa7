//! Tells the files of Python's libraries from the user's own, for the sampler and for the hooks.
//!
//! A package outside `site-packages` is known by the record that its installer left beside it. The
//! record of an editable install lists none of its sources, so those stay the user's.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

/// It reads each folder's records once.
#[derive(Default)]
pub struct Libraries {
    installed: HashMap<PathBuf, Installed>,
}

impl Libraries {
    /// The path from the folder of installed packages or of the standard library, if `file` is a
    /// library's. A relative one starts at `working_folder`.
    pub fn path_of<'a>(&mut self, file: &'a str, working_folder: &Path) -> Option<&'a str> {
        if let Some(path) = by_the_name_of_its_folder(file) {
            return Some(path);
        }
        let in_each_folder = file.match_indices('/').map(|(slash, _)| file.split_at(slash + 1));
        let in_working_folder = (!file.starts_with('/')).then_some(("", file));
        let mut splits = in_each_folder.rev().chain(in_working_folder);
        let is_installed = |(folder, path): &(&str, &str)| {
            let known = self.installed.entry(working_folder.join(folder));
            known.or_insert_with_key(|folder| Installed::in_folder(folder)).has(path)
        };
        splits.find(is_installed).map(|(_, path)| path)
    }
}

fn by_the_name_of_its_folder(file: &str) -> Option<&str> {
    let installed =
        ["/site-packages/", "/dist-packages/", ".egg/"].map(|folder| file.rsplit_once(folder));
    let standard = ["/lib/python", "/lib64/python"].map(|folder| {
        let (_, versioned) = file.rsplit_once(folder)?;
        versioned.split_once('/').filter(|(version, _)| version.starts_with(['2', '3']))
    });
    installed.into_iter().chain(standard).flatten().next().map(|(_, path)| path)
}

/// What installers have put in one folder.
#[derive(Default)]
struct Installed {
    files: HashSet<String>,
    /// The packages and modules of those that left no list of files.
    top_levels: HashSet<String>,
}

impl Installed {
    fn in_folder(folder: &Path) -> Self {
        let mut installed = Self::default();
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = entry.file_name();
            let name = name.to_string_lossy();
            let stem = name.strip_suffix(".dist-info").or(name.strip_suffix(".egg-info"));
            // setuptools leaves an `.egg-info` beside the user's sources too, but with no version.
            if let Some((project, _version)) = stem.and_then(|stem| stem.split_once('-')) {
                installed.add(project, &entry.path());
            }
        }
        installed
    }

    fn add(&mut self, project: &str, record: &Path) {
        let read = |name| fs::read_to_string(record.join(name));
        if let Ok(files) = read("RECORD") {
            // Each line has a path, a hash and a size. A path with a comma is in quotes.
            let paths = files.lines().filter_map(|line| line.rsplitn(3, ',').nth(2));
            let sources = paths.map(|path| path.trim_matches('"'));
            self.files.extend(sources.filter(|path| path.ends_with(".py")).map(String::from));
        } else if let Ok(names) = read("top_level.txt") {
            self.top_levels.extend(names.lines().map(String::from));
        } else {
            self.top_levels.insert(project.to_lowercase());
        }
    }

    fn has(&self, path: &str) -> bool {
        let top_level = path.split(['/', '.']).next().unwrap_or_default();
        self.files.contains(path) || self.top_levels.contains(top_level)
    }
}
