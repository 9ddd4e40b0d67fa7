//! The grammars of `<prefix>DUMP_LIR` and `DEBUGCAPS_PASS_LIMIT`.
//!
//! The tables are what `#[derive(Options)]` would write, so that users inherit no procedural macro.

use debugcaps_core::__private::options::{self, Key};
use debugcaps_core::{ParseError, SwitchValue};
use std::path::PathBuf;
use std::sync::Arc;

/// The value of `<prefix>DUMP_LIR`. Not public API.
#[derive(Clone, Debug, Default)]
pub struct DumpRequest(pub(crate) Option<Arc<Settings>>);

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Settings {
    pub(crate) passes: Passes,
    /// Empty for the default.
    pub(crate) dir: PathBuf,
    pub(crate) formats: Formats,
    pub(crate) name_modifier: NameModifier,
    pub(crate) changed_only: bool,
}

/// `alone` is the value that the key stands for with no `=`.
macro_rules! key {
    ($field:ident: $type:ty, alone = $alone:expr) => {
        Key {
            name: stringify!($field),
            alone: $alone,
            syntax: <$type>::syntax,
            set: |settings, text| <$type>::parse(text).map(|value| settings.$field = value),
            get: |settings| settings.$field.to_text(),
        }
    };
}

const KEYS: &[Key<Settings>] = &[
    key!(passes: Passes, alone = None),
    key!(dir: PathBuf, alone = Some("")),
    key!(formats: Formats, alone = Some("")),
    key!(name_modifier: NameModifier, alone = Some("")),
    key!(changed_only: bool, alone = None),
];

impl SwitchValue for Settings {
    fn parse(text: &str) -> Result<Self, ParseError> {
        options::parse(text, KEYS)
    }

    fn syntax() -> String {
        options::syntax(KEYS)
    }

    fn to_text(&self) -> String {
        options::to_text(self, KEYS)
    }

    fn is_on(&self) -> bool {
        *self != Self::default()
    }
}

impl SwitchValue for DumpRequest {
    fn parse(text: &str) -> Result<Self, ParseError> {
        let text = match bool::parse(text) {
            Ok(true) => "passes=all",
            Ok(false) => return Ok(Self(None)),
            Err(_) => text,
        };
        let is_key = |word: &str| KEYS.iter().any(|key| key.name.eq_ignore_ascii_case(word));
        if !text.contains('=') && !text.split_whitespace().any(is_key) {
            return Err(ParseError::new(format!(
                "to name passes, write `passes={text}`. The grammar is {}",
                Self::syntax()
            )));
        }
        let settings = Settings::parse(text)?;
        if !settings.passes.is_on() {
            return Err(ParseError::new(format!(
                "`passes` must be given, as in `passes=final`. The grammar is {}",
                Self::syntax()
            )));
        }
        Ok(Self(Some(Arc::new(settings))))
    }

    fn syntax() -> String {
        format!("1 for passes=all, or {}", Settings::syntax())
    }

    fn to_text(&self) -> String {
        self.0.as_deref().map(Settings::to_text).unwrap_or_default()
    }

    fn is_on(&self) -> bool {
        self.0.is_some()
    }
}

/// The names as they were typed.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Passes(pub(crate) Vec<String>);

impl SwitchValue for Passes {
    fn parse(text: &str) -> Result<Self, ParseError> {
        Vec::parse(text).map(Self)
    }

    fn syntax() -> String {
        "a comma list of pass names, final and all".into()
    }

    fn to_text(&self) -> String {
        self.0.to_text()
    }

    fn is_on(&self) -> bool {
        self.0.is_on()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Default)]
pub(crate) enum Format {
    #[default]
    ControlFlow,
    DataFlow,
    Text,
    Dot,
}

const FORMAT_NAMES: &[&str] = &["control_flow", "data_flow", "text", "dot"];

impl SwitchValue for Format {
    fn parse(text: &str) -> Result<Self, ParseError> {
        let formats = [Self::ControlFlow, Self::DataFlow, Self::Text, Self::Dot];
        options::choose::<Self>(text, FORMAT_NAMES).map(|index| formats[index])
    }

    fn syntax() -> String {
        options::one_of(FORMAT_NAMES)
    }

    fn to_text(&self) -> String {
        FORMAT_NAMES[*self as usize].into()
    }

    fn is_on(&self) -> bool {
        true
    }
}

/// In the order of [`Format`], each at most once. `None` if the key was left out.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Formats(Option<Vec<Format>>);

#[cfg(any(feature = "snippets-debug", test))]
impl Formats {
    /// Those that `variable` asks for. Scripts expect XML of OpenVINO's, and people can read text.
    pub(crate) fn of(&self, variable: &str) -> &[Format] {
        match &self.0 {
            Some(formats) => formats,
            None if variable.starts_with("OV_SNIPPETS_") => &[Format::ControlFlow],
            None => &[Format::Text],
        }
    }
}

impl SwitchValue for Formats {
    fn parse(text: &str) -> Result<Self, ParseError> {
        let mut formats = Vec::new();
        for item in Vec::<String>::parse(if text.is_empty() { "all" } else { text })? {
            let name = item.strip_prefix('-').unwrap_or(&item);
            let named = if name.eq_ignore_ascii_case("all") {
                vec![Format::ControlFlow, Format::DataFlow]
            } else {
                let unknown = |_| ParseError::new(format!("there is no format {name:?}"));
                vec![Format::parse(name).map_err(unknown)?]
            };
            formats.retain(|format| !named.contains(format));
            if !item.starts_with('-') {
                formats.extend(named);
            }
        }
        formats.sort();
        Ok(Self(Some(formats)))
    }

    fn syntax() -> String {
        "a comma list of control_flow, data_flow, all (those two), text and dot; -name removes one"
            .into()
    }

    fn to_text(&self) -> String {
        if self.is_on() { self.0.to_text() } else { "-all".into() }
    }

    fn is_on(&self) -> bool {
        self.0.as_ref().is_none_or(Vec::is_on)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum NameModifier {
    #[default]
    None,
    SubgraphName,
    Prefix(String),
}

impl SwitchValue for NameModifier {
    fn parse(text: &str) -> Result<Self, ParseError> {
        Ok(match text {
            "" => Self::None,
            _ if text.eq_ignore_ascii_case("subgraph_name") => Self::SubgraphName,
            _ => Self::Prefix(text.into()),
        })
    }

    fn syntax() -> String {
        "subgraph_name, or text to begin each file's name".into()
    }

    fn to_text(&self) -> String {
        match self {
            Self::None => "",
            Self::SubgraphName => "subgraph_name",
            Self::Prefix(prefix) => prefix,
        }
        .into()
    }

    fn is_on(&self) -> bool {
        *self != Self::None
    }
}

/// The value of `DEBUGCAPS_PASS_LIMIT`. Not public API.
#[derive(Clone, Debug, Default)]
pub struct LastPass(pub(crate) u64);

impl LastPass {
    /// Whether any pass is skipped.
    pub fn skips(&self) -> bool {
        self.0 != u64::MAX
    }
}

impl SwitchValue for LastPass {
    fn parse(text: &str) -> Result<Self, ParseError> {
        // As in LLVM, where this is how the numbers are first looked at.
        let number = if text == "-1" { Ok(u64::MAX) } else { u64::parse(text) };
        number.map(Self).map_err(|_| ParseError::new(format!("expected {}", Self::syntax())))
    }

    fn syntax() -> String {
        "the number of the last pass to run, or -1 to run them all".into()
    }

    fn to_text(&self) -> String {
        if self.0 == u64::MAX { "-1".into() } else { self.0.to_text() }
    }

    fn is_on(&self) -> bool {
        true
    }
}

#[cfg(test)]
mod tests {
    use super::Format::{ControlFlow, DataFlow, Dot, Text};
    use super::*;

    fn parsed(text: &str) -> Settings {
        Arc::unwrap_or_clone(DumpRequest::parse(text).unwrap().0.unwrap())
    }

    #[test]
    fn formats_start_from_nothing_and_apply_left_to_right() {
        let cases: [(&str, &[Format]); 9] = [
            ("", &[ControlFlow]),
            ("formats", &[ControlFlow, DataFlow]),
            ("formats=", &[ControlFlow, DataFlow]),
            ("FORMATS=All", &[ControlFlow, DataFlow]),
            ("formats=all,-data_flow", &[ControlFlow]),
            ("formats=-data_flow", &[]),
            ("formats=-data_flow,Data_Flow", &[DataFlow]),
            ("formats=dot,all,text,-all", &[Text, Dot]),
            ("formats=dot formats=text", &[Text]),
        ];
        for (text, formats) in cases {
            let settings = parsed(&format!("{text} passes=all"));
            assert_eq!(settings.formats.of("OV_SNIPPETS_DUMP_LIR"), formats, "{text}");
        }
        assert_eq!(parsed("passes=all").formats.of("MYLIB_DUMP_LIR"), [Text]);
        assert_eq!(
            parsed("passes=all formats=control_flow").formats.of("MYLIB_DUMP_LIR"),
            [ControlFlow]
        );
    }

    #[test]
    fn only_the_folder_and_a_prefix_keep_their_case() {
        let settings = parsed("  Passes=Final   DIR='My Dumps' Name_Modifier=SUBGRAPH_NAME");
        assert_eq!(settings.dir, PathBuf::from("My Dumps"));
        assert_eq!(settings.name_modifier, NameModifier::SubgraphName);
        assert_eq!(parsed("passes=a name_modifier=Try").name_modifier.to_text(), "Try");
        assert_eq!(parsed("passes=a dir name_modifier"), parsed("passes=a"));
    }

    #[test]
    fn a_boolean_means_all_passes_or_none() {
        assert_eq!(parsed("1"), parsed("passes=all"));
        assert!(!DumpRequest::parse("0").unwrap().is_on());
    }

    #[test]
    fn every_error_names_its_cause_and_the_grammar() {
        for (text, cause) in [
            ("dir=x", "`passes` must be given"),
            ("final", "write `passes=final`"),
            ("passes=", "`passes` must be given"),
            ("passes", "`passes` needs a value"),
            ("pases=all", "the nearest is `passes`"),
            ("passes=all,dir=x", "holds a second `=`"),
            ("passes=all formats=svg", "there is no format \"svg\""),
            ("passes=all dir='a b", "never closed"),
        ] {
            let error = DumpRequest::parse(text).unwrap_err().to_string();
            assert!(error.contains(cause) && error.contains("name_modifier=<"), "{error}");
        }
    }

    #[test]
    fn whatever_parses_is_shown_as_text_that_means_the_same() {
        let keys = ["passes=", "PASSES=", "dir=", "formats=", "name_modifier=", "changed_only", ""];
        let values = ["all", "-all", "dot", "é", ",", "'a b'", "\"x=y\"", "=", "Final", " ", "-"];
        let mut random = fastrand::Rng::with_seed(6);
        let mut accepted = 0;
        for _ in 0..5000 {
            let mut text = String::new();
            for _ in 0..random.usize(1..4) {
                text += random.choice(keys).unwrap();
                (0..random.usize(..3)).for_each(|_| text += random.choice(values).unwrap());
                text += " ";
            }
            if let Ok(DumpRequest(Some(settings))) = DumpRequest::parse(text.trim()) {
                assert_eq!(parsed(&settings.to_text()), *settings, "{text}");
                accepted += 1;
            }
        }
        assert!(accepted > 200, "{accepted}");
    }
}
