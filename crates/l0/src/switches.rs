//! The variables, and their parsers.

use debugcaps_core::{ParseError, SwitchValue};
use std::ffi::OsStr;

debugcaps_core::switch! {
    /// Follow Level Zero calls: log them on stderr, trace them as slices, or track what leaks.
    pub(crate) static MODES: Modes = env("DEBUGCAPS_L0"), feature("l0-log"), package("debugcaps"), lazy(), read_once();

    /// The Level Zero functions to log and trace. `*` matches any text, and a leading `-` excludes.
    pub(crate) static FILTER: Vec<String> =
        env("DEBUGCAPS_L0_FILTER"), feature("l0-log"), package("debugcaps"), lazy(), no_events(), read_once();

    /// A mask: 1 has the Level Zero loader log each call, and 2 has it validate arguments.
    pub(crate) static DEBUG: Atoi = env("UR_L0_DEBUG"), feature("l0-log"), package("debugcaps"), lazy(), no_events(), read_once();

    /// Stands in for UR_L0_DEBUG when that is not set.
    pub(crate) static OLD_DEBUG: Atoi = env("ZE_DEBUG"), feature("l0-log"), package("debugcaps"), lazy(), no_events(), read_once();

    /// Has the Level Zero loader count what is created and destroyed.
    pub(crate) static LEAKS_DEBUG: Atoi =
        env("UR_L0_LEAKS_DEBUG"), feature("l0-log"), package("debugcaps"), lazy(), no_events(), read_once();

    /// Chooses Unified Runtime's v2 adapter. The loader's variables are set for either.
    pub(crate) static UR_V2: UsesV2 =
        env("UR_LOADER_USE_LEVEL_ZERO_V2"), feature("l0-log"), package("debugcaps"), lazy(), no_events(), read_once();

    /// As UR_LOADER_USE_LEVEL_ZERO_V2. Either one is enough.
    pub(crate) static SYCL_V2: UsesV2 =
        env("SYCL_UR_USE_LEVEL_ZERO_V2"), feature("l0-log"), package("debugcaps"), lazy(), no_events(), read_once();
}

/// What `DEBUGCAPS_L0` asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Modes {
    pub(crate) log: bool,
    pub(crate) trace: bool,
    pub(crate) leaks: bool,
}

impl SwitchValue for Modes {
    fn parse(text: &str) -> Result<Self, ParseError> {
        let mut modes = Self::default();
        for name in Vec::<String>::parse(&text.to_ascii_lowercase())? {
            match name.as_str() {
                "log" => modes.log = true,
                "trace" => modes.trace = true,
                "leaks" => modes.leaks = true,
                off if bool::parse(off) == Ok(false) => {}
                _ => return Err(ParseError::expected::<Self>()),
            }
        }
        Ok(modes)
    }

    fn syntax() -> String {
        "a comma list of log, trace, leaks".into()
    }

    fn to_text(&self) -> String {
        let all = [(self.log, "log"), (self.trace, "trace"), (self.leaks, "leaks")];
        all.into_iter()
            .filter_map(|(is_on, name)| is_on.then_some(name))
            .collect::<Vec<_>>()
            .join(",")
    }

    fn is_on(&self) -> bool {
        *self != Self::default()
    }
}

/// A number as Unified Runtime reads it, with C's `atoi`: what follows the digits is ignored.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Atoi(pub(crate) i32);

impl Atoi {
    pub(crate) fn read(text: &OsStr) -> Self {
        let text = text.to_string_lossy();
        let text = text.trim_start_matches([' ', '\t', '\n', '\x0b', '\x0c', '\r']);
        let sign = if text.starts_with('-') { -1 } else { 1 };
        let digits = text.strip_prefix(['+', '-']).unwrap_or(text).chars();
        let long = digits.map_while(|digit| digit.to_digit(10)).fold(0_i64, |long, digit| {
            long.saturating_mul(10).saturating_add(sign * i64::from(digit))
        });
        Self(long as i32)
    }
}

impl SwitchValue for Atoi {
    fn parse(text: &str) -> Result<Self, ParseError> {
        Ok(Self::read(text.as_ref()))
    }

    fn from_variable(text: &OsStr) -> Result<Option<Self>, ParseError> {
        Ok(Some(Self::read(text)))
    }

    fn syntax() -> String {
        "a decimal integer".into()
    }

    fn to_text(&self) -> String {
        self.0.to_string()
    }

    fn is_on(&self) -> bool {
        self.0 != 0
    }
}

/// A boolean as Unified Runtime reads it: all but five words are false.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct UsesV2(pub(crate) bool);

impl UsesV2 {
    pub(crate) fn read(text: &OsStr) -> Self {
        Self(["1", "y", "yes", "t", "true"].iter().any(|word| text.eq_ignore_ascii_case(word)))
    }
}

impl SwitchValue for UsesV2 {
    fn parse(text: &str) -> Result<Self, ParseError> {
        Ok(Self::read(text.as_ref()))
    }

    fn from_variable(text: &OsStr) -> Result<Option<Self>, ParseError> {
        Ok(Some(Self::read(text)))
    }

    fn syntax() -> String {
        "1, y, yes, t or true for v2; 0 for legacy".into()
    }

    fn to_text(&self) -> String {
        u8::from(self.0).to_string()
    }

    /// Choosing an adapter asks nothing of us: neither a trace nor a rebuild.
    fn is_on(&self) -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::ffi::{CString, c_char, c_int};

    #[test]
    #[allow(unsafe_code, reason = "it calls the C library")]
    fn masks_are_read_as_the_c_library_reads_them() {
        unsafe extern "C" {
            fn atoi(text: *const c_char) -> c_int;
        }
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..20_000 {
            let pieces = ["0", "1", "2", "47", "-", "+", " ", "\t", "x", "true", "\u{a0}", "\""];
            let text: String =
                (0..random.usize(..5)).map(|_| random.choice(pieces).unwrap()).collect();
            // SAFETY: the string is terminated, and outlives the call.
            let expected = unsafe { atoi(CString::new(&*text).unwrap().as_ptr()) };
            assert_eq!(Atoi::read(text.as_ref()).0, expected, "{text:?}");
        }
    }

    #[test]
    fn modes_are_read_as_people_type_them() {
        let both = Modes { log: true, trace: false, leaks: true };
        for text in ["log,leaks", " LEAKS , Log,", "'leaks,log,log'", &both.to_text()] {
            assert_eq!(Modes::from_variable(text.as_ref()), Ok(Some(both)), "{text}");
        }
        assert_eq!(Modes::parse("0"), Ok(Modes::default()));
        let error = Modes::parse("log,leak").unwrap_err();
        assert_eq!(error.to_string(), "expected a comma list of log, trace, leaks");
    }
}
