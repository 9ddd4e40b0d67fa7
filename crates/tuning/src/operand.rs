//! The values in a condition that failed.

use std::fmt;

/// The value of a part of a condition.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Operand {
    /// An integer of any width.
    Integer(i128),
    /// A floating-point number.
    Float(f64),
    /// A boolean.
    Bool(bool),
    /// The `Debug` text of anything else.
    Text(String),
}

impl Operand {
    fn size(&self) -> Option<f64> {
        match *self {
            Self::Integer(number) => Some(number as f64),
            Self::Float(number) => Some(number),
            _ => None,
        }
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(number) => number.fmt(out),
            Self::Float(number) => fmt::Debug::fmt(number, out),
            Self::Bool(truth) => truth.fmt(out),
            Self::Text(text) => text.fmt(out),
        }
    }
}

/// Operands by their source text. Not public API.
#[derive(Default)]
pub struct Operands {
    values: Vec<(&'static str, Operand)>,
    /// How far the closest comparison of numbers was from holding, relative to its larger side.
    gap: Option<f64>,
}

/// The source text of a side of a comparison, empty for a literal, and its value.
type Side = (&'static str, Option<Operand>);

impl Operands {
    /// Keeps the first value of each name.
    pub fn add(&mut self, name: &'static str, value: Option<Operand>) {
        let Some(value) = value else { return };
        if !name.is_empty() && self.values.iter().all(|(known, _)| *known != name) {
            self.values.push((name, value));
        }
    }

    /// The sides of a comparison that went the wrong way.
    pub fn compared(&mut self, left: Side, right: Side) {
        let size = |side: &Side| side.1.as_ref()?.size();
        if let (Some(left), Some(right)) = (size(&left), size(&right)) {
            let gap = (left - right).abs() / left.abs().max(right.abs()).max(f64::MIN_POSITIVE);
            self.gap = Some(self.gap().min(gap));
        }
        self.add(left.0, left.1);
        self.add(right.0, right.1);
    }

    /// From 0 for a hair's breadth to 1, which is also the gap of what cannot be measured.
    pub(crate) fn gap(&self) -> f64 {
        self.gap.unwrap_or(1.0)
    }

    /// As they stand in `condition`, a whole before its parts.
    pub(crate) fn in_order_of(&self, condition: &str) -> Vec<(&'static str, Operand)> {
        let is_in_name = |character: char| character.is_alphanumeric() || "_.".contains(character);
        let start = |name: &str| {
            let mut places = condition.match_indices(name).map(|(place, _)| place);
            places.find(|&place| {
                !condition[..place].trim_end_matches("..").ends_with(is_in_name)
                    && !condition[place + name.len()..].starts_with(char::is_alphanumeric)
            })
        };
        let mut values = self.values.clone();
        // `Some(4) = Some(4)` says nothing.
        values.retain(|(name, value)| !matches!(value, Operand::Text(text) if text == name));
        values
            .sort_by_key(|(name, _)| (start(name).unwrap_or(usize::MAX), usize::MAX - name.len()));
        values
    }
}

/// A value of any type. Method lookup finds the most that can be shown of it, since it tries the
/// receiver with the most references first. Not public API.
pub struct Probe<'a, T: ?Sized>(pub &'a T);

/// The methods of a [`Probe`]. Not public API.
#[allow(missing_docs, reason = "one method, for three kinds of type")]
pub mod probes {
    use super::{Operand, Probe};
    use std::fmt::Debug;

    pub trait __Number {
        fn __operand(&self) -> Operand;
    }

    macro_rules! numbers {
        ($($($type:ty),+ => |$it:ident| $operand:expr;)+) => {$($(
            impl __Number for $type {
                #[inline]
                fn __operand(&self) -> Operand {
                    let $it = *self;
                    $operand
                }
            }
        )+)+};
    }

    numbers! {
        u8, u16, u32, u64, usize, i8, i16, i32, i64, isize => |it| Operand::Integer(it as i128);
        i128 => |it| Operand::Integer(it);
        u128 => |it| it.try_into().map_or_else(|_| Operand::Text(it.to_string()), Operand::Integer);
        // By way of its text, or 0.1 would be shown as 0.10000000149011612.
        f32 => |it| Operand::Float(it.to_string().parse().unwrap_or(it.into()));
        f64 => |it| Operand::Float(it);
        bool => |it| Operand::Bool(it);
    }

    impl<T: __Number> __Number for &T {
        fn __operand(&self) -> Operand {
            (**self).__operand()
        }
    }

    pub trait __ShownAsNumber {
        fn __shown(&self, shows_text: bool) -> Option<Operand>;
    }

    impl<T: __Number> __ShownAsNumber for &&Probe<'_, T> {
        fn __shown(&self, _: bool) -> Option<Operand> {
            Some(self.0.__operand())
        }
    }

    pub trait __ShownAsText {
        fn __shown(&self, shows_text: bool) -> Option<Operand>;
    }

    impl<T: Debug + ?Sized> __ShownAsText for &Probe<'_, T> {
        fn __shown(&self, shows_text: bool) -> Option<Operand> {
            shows_text.then(|| Operand::Text(crate::text::shortened(format_args!("{:?}", self.0))))
        }
    }

    pub trait __NotShown {
        fn __shown(&self, _: bool) -> Option<Operand> {
            None
        }
    }

    impl<T: ?Sized> __NotShown for Probe<'_, T> {}

    pub trait __Copied<T> {
        fn __copied(&self) -> T;
    }

    impl<T: Copy> __Copied<T> for Probe<'_, T> {
        fn __copied(&self) -> T {
            *self.0
        }
    }

    /// Stands for a value that could not be copied. It is not `Debug`, so it is not shown.
    pub struct __Missing;

    pub trait __NotCopied {
        fn __copied(&self) -> __Missing {
            __Missing
        }
    }

    impl<T: ?Sized> __NotCopied for &Probe<'_, T> {}
}

/// One `check!` in the source. Not public API.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "`Reason` documents them")]
pub struct Rule {
    pub name: &'static str,
    pub condition: &'static str,
    pub file: &'static str,
    pub line: u32,
}
