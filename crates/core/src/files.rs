//! File names made from users' text.

use debugcaps_trace::start_of;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

/// Leaves room, within the usual 255 bytes, for a second such part and an extension.
const MAX_PART: usize = 100;

/// `text` as part of a file name that is valid on every platform and cannot leave its folder.
///
/// Separators, control characters and the characters that Windows forbids become `_`, as does a
/// dot at either end. Text of more than 100 bytes is shortened, and ends in a hash of the whole.
/// Different texts can give one result, so create the file with [`create_unique`].
#[inline]
pub fn safe_file_name(text: &str) -> String {
    let is_unsafe = |(at, character): (usize, char)| match character {
        '.' => at == 0 || at + 1 == text.len(),
        _ => character.is_control() || r#"/\:*?"<>|"#.contains(character),
    };
    let mut name: String =
        text.char_indices().map(|found| if is_unsafe(found) { '_' } else { found.1 }).collect();
    if name.len() > MAX_PART {
        // FNV-1a: unlike the standard hasher, it gives the same name in every release.
        let hash = text
            .bytes()
            .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
        name.truncate(start_of(&name, MAX_PART - 9).len());
        name += &format!("-{hash:08x}");
    }
    if name.is_empty() { "_".into() } else { name }
}

/// Creates the file `path`, and any missing folders. If that name is taken it creates
/// `<stem>-2.<extension>`, or a higher number, so that no two writers ever share a file.
#[inline]
pub fn create_unique(path: &Path) -> io::Result<(File, PathBuf)> {
    std::fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
    let numbered = |number: u64| {
        if number == 1 { path.to_owned() } else { with_suffix(path, &format!("-{number}")) }
    };
    let is_taken = |number| numbered(number).symlink_metadata().is_ok();
    let mut number = 1;
    loop {
        match File::create_new(numbered(number)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            created => return created.map(|file| (file, numbered(number))),
        }
        // Doubling steps keep many files of one name from taking quadratic time.
        let mut step = 1;
        while is_taken(number + 2 * step) {
            step *= 2;
        }
        number += step;
    }
}

/// Creates or empties the file `path`, and any missing folders, and keeps it until it is closed. If
/// another live process keeps it, as another rank may, this is [`create_unique`] of `otherwise`.
#[inline]
pub fn create_or_replace(path: &Path, otherwise: &Path) -> io::Result<(File, PathBuf)> {
    std::fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
    // Windows cannot empty a file through a handle that only appends.
    let file =
        File::options().write(true).append(cfg!(unix)).create(true).truncate(false).open(path)?;
    if file.metadata()?.is_file() {
        if crate::os::is_held_elsewhere(&file) {
            return create_unique(otherwise);
        }
        file.set_len(0)?;
    }
    Ok((file, path.into()))
}

/// `path` with `suffix` before its extension.
#[inline]
pub(crate) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(suffix);
    if let Some(extension) = path.extension() {
        name.push(".");
        name.push(extension);
    }
    path.with_file_name(name)
}

/// `path` with `ending` after its extension.
#[cfg(feature = "record")]
pub(crate) fn with_ending(path: &Path, ending: &str) -> PathBuf {
    let mut path = path.as_os_str().to_owned();
    path.push(ending);
    path.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_gives_a_new_file_inside_the_folder() {
        let folder = tempfile::tempdir().unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        for count in 1..=300 {
            let pieces = ["..", "/", "\\", "a", "é", "\0", "\n", ":", " ", "x".repeat(90).leak()];
            let text: String =
                (0..random.usize(..6)).map(|_| random.choice(pieces).unwrap()).collect();
            let (_, path) = create_unique(&folder.path().join(safe_file_name(&text))).unwrap();
            assert_eq!(path.parent(), Some(folder.path()), "{text:?}");
            assert_eq!(folder.path().read_dir().unwrap().count(), count, "{text:?}");
        }
    }

    #[test]
    fn files_of_one_name_are_numbered_in_order() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/a.b.txt");
        assert_eq!(create_unique(&path).unwrap().1, path);
        for number in 2..20 {
            assert_eq!(
                create_unique(&path).unwrap().1,
                path.with_file_name(format!("a.b-{number}.txt"))
            );
        }
    }
}
