//! The one path by which debugcaps speaks on stderr.

use std::borrow::Cow;
use std::fmt::Display;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Prints `debugcaps: <message>` on stderr, in one write. It never panics. Control characters
/// other than line breaks are escaped, since a message may quote users' text.
pub fn say(message: impl Display) {
    say_text(&message.to_string());
}

fn say_text(message: &str) {
    let mut text = String::from("debugcaps: ");
    for line in message.split('\n') {
        text += &printable(line);
        text += "\n";
    }
    crate::os::write_stderr(&text);
}

/// As [`say`], but only once in a process for each distinct message.
pub fn warn(message: impl Display) {
    warn_of_text(&message.to_string());
}

fn warn_of_text(message: &str) {
    // Not a lock, which a forked child could inherit shut.
    static SAID: [AtomicU64; 256] = [const { AtomicU64::new(0) }; 256];
    let mut hasher = DefaultHasher::new();
    message.hash(&mut hasher);
    let hash = hasher.finish() | 1;
    let is_repeat =
        SAID.iter().find_map(|slot| match slot.compare_exchange(0, hash, Relaxed, Relaxed) {
            Ok(_) => Some(false),
            Err(earlier) => (earlier == hash).then_some(true),
        });
    if is_repeat != Some(true) {
        say_text(message);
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
