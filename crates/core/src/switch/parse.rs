//! The one parser for each type of switch.

use std::ffi::OsStr;
use std::fmt;
use std::path::PathBuf;

/// The type of a switch.
///
/// It is implemented for `bool`, integers, `f64`, `String`, `PathBuf`, [`ByteSize`], and for
/// `Option` and `Vec` (a comma list) of those. `#[derive(Options)]` implements it for enums and for
/// `key=value` grammars.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the type of a switch",
    note = "use `bool`, an integer, `String`, `PathBuf`, a `Vec` or `Option` of those, or a type with `#[derive(Options)]`"
)]
pub trait SwitchValue: Clone + Send + Sync + 'static {
    /// Parses `text`, which has no space around it.
    fn parse(text: &str) -> Result<Self, ParseError>;

    /// What `parse` accepts, for the help and for warnings: "an integer from 0 to 255".
    fn syntax() -> String;

    /// Text that parses to this value.
    fn to_text(&self) -> String;

    /// Whether the value asks for anything: it is not false, zero, empty or `None`.
    fn is_on(&self) -> bool;

    /// Parses a variable as it stands in the environment. `None` means the switch's default.
    ///
    /// This drops space and quotes around the value, and takes an empty one as unset. Override it
    /// to agree with foreign code that reads the same variable.
    fn from_variable(text: &OsStr) -> Result<Option<Self>, ParseError> {
        let text = unwrapped(text.to_str().ok_or_else(|| ParseError::new("expected UTF-8 text"))?);
        (!text.is_empty()).then(|| Self::parse(text)).transpose()
    }
}

/// What is wrong with a switch's value, and what would work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError(String);

impl ParseError {
    /// `message` follows "VARIABLE=value is not valid: ".
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    /// The error for text that does not fit the syntax of `T`.
    pub fn expected<T: SwitchValue>() -> Self {
        Self(format!("expected {}", T::syntax()))
    }
}

impl fmt::Display for ParseError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for ParseError {}

/// `cmd.exe` and Docker's env files leave in the quotes that a shell would remove.
fn unwrapped(text: &str) -> &str {
    let text = text.trim();
    match text.as_bytes() {
        [open @ (b'"' | b'\''), inside @ .., close] if open == close && !inside.contains(open) => {
            text[1..text.len() - 1].trim()
        }
        _ => text,
    }
}

/// As `join`, which is compiled anew for each type of text, at a cost to every user's build.
pub(super) fn joined(items: &mut dyn Iterator<Item = String>, separator: &str) -> String {
    let mut text = items.next().unwrap_or_default();
    for item in items {
        text += separator;
        text += &item;
    }
    text
}

pub(super) fn without_underscores(text: &str) -> String {
    let mut kept = String::new();
    for part in text.split('_') {
        kept += part;
    }
    kept
}

/// The sign, digits and radix of a C integer. A leading zero does not mean octal.
fn integer_parts(text: &str) -> Option<(bool, &str, u32)> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let hex = unsigned.strip_prefix("0x").or_else(|| unsigned.strip_prefix("0X"));
    let (digits, radix) = hex.map_or((unsigned, 10), |digits| (digits, 16));
    let is_number = !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix));
    is_number.then_some((text.starts_with('-'), digits, radix))
}

#[diagnostic::do_not_recommend]
impl SwitchValue for bool {
    fn parse(text: &str) -> Result<Self, ParseError> {
        match text.to_ascii_lowercase().as_str() {
            "y" | "yes" | "t" | "true" | "on" => Ok(true),
            "" | "n" | "no" | "f" | "false" | "off" => Ok(false),
            number => {
                let (_, digits, _) =
                    integer_parts(number).ok_or_else(ParseError::expected::<Self>)?;
                Ok(digits.chars().any(|digit| digit != '0'))
            }
        }
    }

    fn syntax() -> String {
        "a boolean: 1, yes, true or on; 0, no, false or off".into()
    }

    fn to_text(&self) -> String {
        if *self { "on" } else { "off" }.into()
    }

    fn is_on(&self) -> bool {
        *self
    }

    /// An empty value is off, even where the default is on.
    fn from_variable(text: &OsStr) -> Result<Option<Self>, ParseError> {
        Self::parse(unwrapped(&text.to_string_lossy())).map(Some)
    }
}

macro_rules! integers {
    ($($type:ty),+) => {$(
        #[diagnostic::do_not_recommend]
        impl SwitchValue for $type {
            #[inline]
            fn parse(text: &str) -> Result<Self, ParseError> {
                let number = integer_parts(&without_underscores(text)).and_then(|(is_negative, digits, radix)| {
                    let size = i128::from_str_radix(digits, radix).ok()?;
                    Self::try_from(if is_negative { -size } else { size }).ok()
                });
                number.ok_or_else(|| ParseError(format!("expected an integer from {} to {}", Self::MIN, Self::MAX)))
            }

            #[inline]
            fn syntax() -> String {
                if Self::MIN == 0 { "an integer, 0 or more" } else { "an integer" }.into()
            }

            #[inline]
            fn to_text(&self) -> String {
                self.to_string()
            }

            #[inline]
            fn is_on(&self) -> bool {
                *self != 0
            }
        }
    )+};
}

integers!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

#[diagnostic::do_not_recommend]
impl SwitchValue for f64 {
    #[inline]
    fn parse(text: &str) -> Result<Self, ParseError> {
        text.parse().map_err(|_| ParseError::expected::<Self>())
    }

    #[inline]
    fn syntax() -> String {
        "a number, such as 0.5 or 1e-3".into()
    }

    #[inline]
    fn to_text(&self) -> String {
        self.to_string()
    }

    #[inline]
    fn is_on(&self) -> bool {
        *self != 0.0
    }
}

#[diagnostic::do_not_recommend]
impl SwitchValue for String {
    fn parse(text: &str) -> Result<Self, ParseError> {
        Ok(text.into())
    }

    fn syntax() -> String {
        "text".into()
    }

    fn to_text(&self) -> String {
        self.clone()
    }

    fn is_on(&self) -> bool {
        !self.is_empty()
    }
}

#[diagnostic::do_not_recommend]
impl SwitchValue for PathBuf {
    fn parse(text: &str) -> Result<Self, ParseError> {
        Ok(with_home(text.as_ref()))
    }

    fn syntax() -> String {
        "a path".into()
    }

    fn to_text(&self) -> String {
        self.display().to_string()
    }

    fn is_on(&self) -> bool {
        !self.as_os_str().is_empty()
    }

    /// A path need not be UTF-8.
    fn from_variable(text: &OsStr) -> Result<Option<Self>, ParseError> {
        match text.to_str().map(unwrapped) {
            None => Ok(Some(with_home(text))),
            Some("") => Ok(None),
            Some(text) => Self::parse(text).map(Some),
        }
    }
}

/// A shell expands `~` only where it is not quoted, and not after `key=`.
fn with_home(text: &OsStr) -> PathBuf {
    let path = PathBuf::from(text);
    let rest = path.strip_prefix("~").ok().filter(|_| text.as_encoded_bytes().starts_with(b"~/"));
    #[allow(deprecated, reason = "only for what it did on Windows before Rust 1.85")]
    rest.and_then(|rest| Some(std::env::home_dir()?.join(rest))).unwrap_or(path)
}

/// On whenever the variable is set, even to zero.
#[diagnostic::do_not_recommend]
impl<T: SwitchValue> SwitchValue for Option<T> {
    fn parse(text: &str) -> Result<Self, ParseError> {
        (!text.is_empty()).then(|| T::parse(text)).transpose()
    }

    fn syntax() -> String {
        T::syntax()
    }

    fn to_text(&self) -> String {
        self.as_ref().map(T::to_text).unwrap_or_default()
    }

    fn is_on(&self) -> bool {
        self.is_some()
    }

    fn from_variable(text: &OsStr) -> Result<Option<Self>, ParseError> {
        Ok(T::from_variable(text)?.map(Some))
    }
}

#[diagnostic::do_not_recommend]
impl<T: SwitchValue> SwitchValue for Vec<T> {
    fn parse(text: &str) -> Result<Self, ParseError> {
        let mut items = Self::new();
        for item in text.split(',') {
            match unwrapped(item) {
                "" => {}
                item => match T::parse(item) {
                    Ok(item) => items.push(item),
                    Err(error) => return Err(ParseError(format!("for {item:?}, {error}"))),
                },
            }
        }
        Ok(items)
    }

    fn syntax() -> String {
        format!("a comma list, each {}", T::syntax())
    }

    fn to_text(&self) -> String {
        joined(&mut self.iter().map(T::to_text), ",")
    }

    fn is_on(&self) -> bool {
        !self.is_empty()
    }
}

/// A number of bytes, written as `4096`, `64M` or `1.5 GiB`. Units are powers of 1024.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ByteSize(pub u64);

const UNITS: [&str; 5] = ["", "K", "M", "G", "T"];

#[diagnostic::do_not_recommend]
impl SwitchValue for ByteSize {
    fn parse(text: &str) -> Result<Self, ParseError> {
        let text = without_underscores(&text.to_ascii_uppercase());
        let number = text.trim_end_matches(char::is_alphabetic);
        let unit = &text[number.len()..];
        let unit = unit.strip_suffix("IB").or_else(|| unit.strip_suffix('B')).unwrap_or(unit);
        let bytes = UNITS.iter().position(|known| *known == unit).and_then(|power| {
            let bytes = number.trim().parse::<f64>().ok()? * (1u64 << (10 * power)) as f64;
            (0.0..(1u64 << 53) as f64).contains(&bytes).then_some(bytes as u64)
        });
        bytes.map(Self).ok_or_else(ParseError::expected::<Self>)
    }

    fn syntax() -> String {
        "a size, such as 512K, 64M or 2G".into()
    }

    fn to_text(&self) -> String {
        let power = if self.0 == 0 {
            0
        } else {
            (self.0.trailing_zeros() as usize / 10).min(UNITS.len() - 1)
        };
        format!("{}{}", self.0 >> (10 * power), UNITS[power])
    }

    fn is_on(&self) -> bool {
        self.0 != 0
    }
}
