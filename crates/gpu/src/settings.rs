//! The types of the backend's switches.

use debugcaps_core::{ParseError, SwitchValue};
use std::ops::RangeInclusive;

/// An enum that is a boolean, or a word for a third choice.
macro_rules! boolean_or {
    ($(#[$docs:meta])* $name:ident { $on:ident, $third:ident = $word:literal }, $syntax:literal) => {
        $(#[$docs])*
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub enum $name {
            /// 0
            #[default]
            Off,
            /// 1
            $on,
            #[doc = $word]
            $third,
        }

        impl SwitchValue for $name {
            fn parse(text: &str) -> Result<Self, ParseError> {
                match bool::parse(text) {
                    Ok(is_on) => Ok(if is_on { Self::$on } else { Self::Off }),
                    Err(_) if text.eq_ignore_ascii_case($word) => Ok(Self::$third),
                    Err(_) => Err(ParseError::expected::<Self>()),
                }
            }

            fn syntax() -> String {
                $syntax.into()
            }

            fn to_text(&self) -> String {
                ["off", "on", $word][*self as usize].into()
            }

            fn is_on(&self) -> bool {
                *self != Self::Off
            }
        }
    };
}

boolean_or! {
    /// What `LIST_LAYERS` asks for.
    Listing { Exit, Continue = "continue" },
    "1 to list and exit, continue to list and go on, or 0"
}

boolean_or! {
    /// What `VALIDATE_OUTPUT_BUFFER` asks for.
    Validation { Report, Panic = "panic" },
    "1 to report and go on, panic to stop at the first, or 0"
}

/// An enum that is written as one word. The first is the default.
macro_rules! words {
    ($(#[$docs:meta])* $name:ident { $first:ident = $first_word:literal $(, $rest:ident = $word:literal)+ }) => {
        $(#[$docs])*
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub enum $name {
            #[doc = $first_word]
            #[default]
            $first,
            $(#[doc = $word] $rest,)+
        }

        impl SwitchValue for $name {
            fn parse(text: &str) -> Result<Self, ParseError> {
                match text.to_ascii_lowercase().as_str() {
                    $first_word => Ok(Self::$first),
                    $($word => Ok(Self::$rest),)+
                    _ => Err(ParseError::expected::<Self>()),
                }
            }

            fn syntax() -> String {
                concat!("one of ", $first_word $(, ", ", $word)+).into()
            }

            fn to_text(&self) -> String {
                [$first_word $(, $word)+][*self as usize].into()
            }

            fn is_on(&self) -> bool {
                *self != Self::$first
            }
        }
    };
}

words! {
    /// Which of a layer's tensors are dumped.
    Sides { All = "all", In = "in", Out = "out" }
}

words! {
    /// The format of a dumped tensor.
    Format { Text = "text", TextRaw = "text_raw", Binary = "binary", Npy = "npy" }
}

impl Format {
    /// The default for a variable that starts with `name`. Scripts expect text of OpenVINO's.
    pub fn default_for(name: &str) -> Self {
        if name.starts_with("OV_GPU_") { Self::Text } else { Self::Npy }
    }
}

/// The iterations to dump. With no range, that is all of them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Iterations(Vec<RangeInclusive<u64>>);

impl Iterations {
    /// Whether `iteration` is one of them.
    pub fn contains(&self, iteration: u64) -> bool {
        self.0.is_empty() || self.0.iter().any(|range| range.contains(&iteration))
    }
}

impl SwitchValue for Iterations {
    fn parse(text: &str) -> Result<Self, ParseError> {
        let text = text.replace("..=", "-").replace("..", "-");
        // `1 - 3` is one range, although spaces also separate items.
        let text = text.split('-').map(str::trim).collect::<Vec<_>>().join("-");
        let range = |item: &str| {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            let last = if last.is_empty() { u64::MAX } else { last.parse().ok()? };
            Some(first.parse().ok()?..=last).filter(|range| !range.is_empty())
        };
        let items = text.split(|c: char| c == ',' || c.is_whitespace());
        let ranges: Option<Vec<_>> = items.filter(|item| !item.is_empty()).map(range).collect();
        ranges
            .filter(|ranges| !ranges.is_empty())
            .map(Self)
            .ok_or_else(ParseError::expected::<Self>)
    }

    fn syntax() -> String {
        "numbers and rising ranges, such as 0,2 or 1-3 or 5-".into()
    }

    fn to_text(&self) -> String {
        let item = |range: &RangeInclusive<u64>| match (range.start(), range.end()) {
            (first, last) if first == last => first.to_string(),
            (first, &u64::MAX) => format!("{first}-"),
            (first, last) => format!("{first}-{last}"),
        };
        self.0.iter().map(item).collect::<Vec<_>>().join(",")
    }

    fn is_on(&self) -> bool {
        !self.0.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn iterations_mean_what_they_say_in_every_spelling() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let (mut text, mut expected) = (String::new(), [false; 40]);
            for _ in 0..random.usize(1..4) {
                let first = random.usize(..20);
                let last = first + random.usize(..3) * random.usize(..5);
                expected[first..=last].fill(true);
                text += &first.to_string();
                if last > first {
                    text += &format!("{}{last}", random.choice(["-", "..", " - ", "..="]).unwrap());
                }
                text += random.choice([",", " ", ", ", "\n"]).unwrap();
            }
            let parsed = Iterations::parse(&text).unwrap();
            assert_eq!(std::array::from_fn(|n| parsed.contains(n as u64)), expected, "{text}");
            assert_eq!(Iterations::parse(&parsed.to_text()), Ok(parsed));
        }
        assert!(Iterations::parse("5-").unwrap().contains(u64::MAX));
        for bad in ["3-1", "-1", "1-2-3", "one", "1.5", "1:2", ",", "99999999999999999999"] {
            assert!(Iterations::parse(bad).is_err(), "{bad}");
        }
    }
}
