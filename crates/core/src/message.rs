//! The one path by which debugcaps speaks on stderr.

use debugcaps_trace::start_of;
use std::borrow::Cow;
use std::fmt::Display;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Prints `debugcaps: <message>` on stderr, in one write. It never panics. Control characters
/// other than line breaks are escaped, since a message may quote users' text.
pub fn say(message: impl Display) {
    let message = message.to_string();
    let lines: Vec<_> = message.split('\n').map(printable).collect();
    crate::os::write_stderr(&format!("debugcaps: {}\n", lines.join("\n")));
}

/// As [`say`], but only once in a process for each distinct message.
pub fn warn(message: impl Display) {
    // Not a lock, which a forked child could inherit shut.
    static SAID: [AtomicU64; 256] = [const { AtomicU64::new(0) }; 256];
    let message = message.to_string();
    let mut hasher = DefaultHasher::new();
    message.hash(&mut hasher);
    let hash = hasher.finish() | 1;
    let is_repeat =
        SAID.iter().find_map(|slot| match slot.compare_exchange(0, hash, Relaxed, Relaxed) {
            Ok(_) => Some(false),
            Err(earlier) => (earlier == hash).then_some(true),
        });
    if is_repeat != Some(true) {
        say(message);
    }
}

/// `text` on one line, with its control characters escaped so that a terminal only shows them.
pub fn printable(text: &str) -> Cow<'_, str> {
    // The ranges are those that change the direction of writing.
    let steers = |character: char| {
        character.is_control()
            || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(steers) {
        return text.into();
    }
    let mut shown = String::new();
    for character in text.chars() {
        if steers(character) {
            shown.extend(character.escape_debug())
        } else {
            shown.push(character)
        }
    }
    shown.into()
}

/// The three or fewer `names` most like `wanted`, best first, for a "did you mean".
pub fn nearest<'a>(wanted: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    // Comparing is quadratic in length, and the start of a name is enough to rank it.
    let comparable = |name: &str| start_of(name, 200).to_lowercase();
    let wanted = comparable(wanted);
    let mut best: Vec<(f64, &str)> = Vec::new();
    for name in names {
        let likeness = strsim::normalized_damerau_levenshtein(&wanted, &comparable(name));
        if !best.contains(&(likeness, name)) {
            let ranks_higher = |other: &(f64, &str)| (-other.0, other.1) < (-likeness, name);
            best.insert(best.partition_point(ranks_higher), (likeness, name));
            best.truncate(3);
        }
    }
    best.into_iter().map(|(_, name)| name).collect()
}
