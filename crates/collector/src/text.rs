//! Text from C, which may be null or in no valid encoding.

use debugcaps::Value;
use debugcaps_trace::journal::host::keeping_errno;
use libc::wchar_t;
use std::borrow::Cow;
use std::ffi::c_char;

/// The name of an event that has none.
pub(crate) const UNNAMED: &str = "(unnamed)";

/// Just past the length at which the recorder cuts text.
const MAX_LENGTH: usize = Value::MAX_TEXT + 1;

/// A string that the program passed. It is null, or ends in a zero and outlives the call.
pub(crate) trait Foreign: Copy {
    fn text(&self) -> Option<Cow<'_, str>>;

    #[inline]
    fn name(&self) -> Cow<'_, str> {
        self.text().unwrap_or(UNNAMED.into())
    }
}

/// A `const char *`. Only C makes one, as an argument or a field.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Narrow(*const c_char);

/// A `const wchar_t *`. Only C makes one.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Wide(*const wchar_t);

impl Narrow {
    /// # Safety
    ///
    /// `text` must end in a zero, and outlive the result.
    pub(crate) unsafe fn new(text: *const c_char) -> Self {
        Self(text)
    }

    pub(crate) fn address(self) -> usize {
        self.0 as usize
    }

    /// The text up to its zero or to `length` bytes, whichever comes first.
    #[inline]
    pub(crate) fn prefix(&self, length: usize) -> Option<Cow<'_, str>> {
        if self.0.is_null() {
            return None;
        }
        // SAFETY: the program passed a string, and this reads no further than its end.
        let bytes = unsafe {
            std::slice::from_raw_parts(self.0.cast(), libc::strnlen(self.0, length.min(MAX_LENGTH)))
        };
        if bytes.is_ascii() {
            // SAFETY: ASCII is UTF-8. Checking for that alone takes a fraction of the time.
            return Some(Cow::Borrowed(unsafe { std::str::from_utf8_unchecked(bytes) }));
        }
        Some(keeping_errno(|| String::from_utf8_lossy(bytes)))
    }
}

impl Foreign for Narrow {
    #[inline]
    fn text(&self) -> Option<Cow<'_, str>> {
        self.prefix(MAX_LENGTH)
    }
}

impl Foreign for Wide {
    fn text(&self) -> Option<Cow<'_, str>> {
        // SAFETY: the program passed a string, and the reading stops at its zero.
        let units = (0..MAX_LENGTH).map(|at| unsafe { *self.0.add(at) }).take_while(|&it| it != 0);
        let decode = |unit| char::from_u32(unit as _).unwrap_or(char::REPLACEMENT_CHARACTER);
        (!self.0.is_null()).then(|| keeping_errno(|| units.map(decode).collect()))
    }
}
