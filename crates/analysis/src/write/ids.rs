//! The ids of arrows, async slices and counters in the output.

use crate::json::{text, unquoted};
use debugcaps_trace::model::{Event, Reach, What, push_text};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// JavaScript, and so every viewer, holds integers exactly up to twice this.
const HALF_OF_EXACT: u64 = 1 << 52;

/// The id that an event of the input at `place` among `count` must get instead of its own. No
/// table is kept: a trace can have as many arrows as slices.
pub(super) fn rewrite(event: &Event, place: usize, count: usize) -> Option<Vec<u8>> {
    let tie = event.tie?;
    let number = || number(tie.id, place as u64, count as u64);
    Some(match (event.what, tie.reach) {
        // Perfetto uses a counter's id only if it is a string. A counter belongs to its process.
        (What::Counter, _) => {
            let mut quoted = Vec::new();
            push_text(&mut quoted, &text(tie.id));
            quoted
        }
        (_, Reach::Trace) if count > 1 => format!("\"{:#x}\"", number()).into(),
        (_, Reach::Unsaid | Reach::Arrow) if count > 1 => number().to_string().into(),
        // Perfetto drops an arrow whose id is not a 64-bit number, plain or in hexadecimal.
        (What::Link(_), _) if integer(tie.id).is_none() => number().to_string().into(),
        _ => return None,
    })
}

/// Any id as a number.
pub(super) fn as_number(id: &[u8]) -> u64 {
    integer(id).unwrap_or_else(|| number(id, 0, 1))
}

fn number(id: &[u8], place: u64, count: u64) -> u64 {
    match integer(id) {
        Some(id) if id < HALF_OF_EXACT / count => id * count + place,
        large => {
            let hash =
                BuildHasherDefault::<DefaultHasher>::new().hash_one((place, large.ok_or(id)));
            HALF_OF_EXACT + hash % HALF_OF_EXACT
        }
    }
}

fn integer(id: &[u8]) -> Option<u64> {
    let text = str::from_utf8(unquoted(id)).ok()?;
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}
