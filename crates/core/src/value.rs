//! Turning users' values into arguments.

use debugcaps_trace::Value;
use std::borrow::Cow;
use std::cell::Cell;
use std::fmt::{self, Write};
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// A type that can be an argument of an event as it is.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an argument of an event as it is",
    label = "not an integer, float, boolean, pointer or text",
    note = "write `key = %value` to record it with `Display`, or `key = ?value` with `Debug`"
)]
pub trait ToValue {
    /// The argument.
    fn to_value(&self) -> Value<'_>;

    /// As `to_value`. It clears the flag unless every value of this type gives the same variant.
    #[doc(hidden)]
    #[inline(always)]
    fn __to_argument(&self, has_a_fixed_type: &mut bool) -> Value<'_> {
        *has_a_fixed_type = false;
        self.to_value()
    }
}

macro_rules! of_a_fixed_type {
    ($($($type:ty),+ => |$given:ident| $value:expr;)+) => {$($(
        #[diagnostic::do_not_recommend]
        impl ToValue for $type {
            #[inline(always)]
            fn to_value(&self) -> Value<'_> {
                let $given = self;
                $value
            }

            #[inline(always)]
            fn __to_argument(&self, _: &mut bool) -> Value<'_> {
                self.to_value()
            }
        }
    )+)+};
}

of_a_fixed_type! {
    u8, u16, u32, u64, usize => |number| Value::Unsigned(*number as _);
    i8, i16, i32, i64, isize => |number| Value::Signed(*number as _);
    NonZero<u8>, NonZero<u16>, NonZero<u32>, NonZero<u64>, NonZero<usize> => |number| Value::Unsigned(number.get() as _);
    NonZero<i8>, NonZero<i16>, NonZero<i32>, NonZero<i64>, NonZero<isize> => |number| Value::Signed(number.get() as _);
    f32 => |number| Value::F32(*number);
    f64 => |number| Value::F64(*number);
    bool => |truth| Value::Bool(*truth);
    str, String, Box<str>, std::rc::Rc<str>, std::sync::Arc<str>, Cow<'_, str> => |text| Value::Text(text);
}

macro_rules! of_any_type {
    ($($($type:ty),+ => |$given:ident| $value:expr;)+) => {$($(
        #[diagnostic::do_not_recommend]
        impl ToValue for $type {
            #[inline]
            fn to_value(&self) -> Value<'_> {
                let $given = self;
                $value
            }
        }
    )+)+};
}

of_any_type! {
    u128 => |wide| u64::try_from(*wide).map_or(Value::F64(*wide as f64), Value::Unsigned);
    i128 => |wide| i64::try_from(*wide).map_or(Value::F64(*wide as f64), Value::Signed);
    Value<'_> => |value| *value;
}

macro_rules! references {
    ($($type:ty),+) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: ?Sized + ToValue> ToValue for $type {
            #[inline]
            fn to_value(&self) -> Value<'_> {
                (**self).to_value()
            }

            #[inline(always)]
            fn __to_argument(&self, has_a_fixed_type: &mut bool) -> Value<'_> {
                (**self).__to_argument(has_a_fixed_type)
            }
        }
    )+};
}

references!(&T, &mut T);

macro_rules! pointers {
    ($($type:ty),+) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: ?Sized> ToValue for $type {
            #[inline(always)]
            fn to_value(&self) -> Value<'_> {
                Value::Address(self.addr() as u64)
            }

            #[inline(always)]
            fn __to_argument(&self, _: &mut bool) -> Value<'_> {
                self.to_value()
            }
        }
    )+};
}

pointers!(*const T, *mut T);

/// `None` leaves the argument out.
#[diagnostic::do_not_recommend]
impl<T: ToValue> ToValue for Option<T> {
    #[inline]
    fn to_value(&self) -> Value<'_> {
        self.as_ref().map_or(Value::Absent, T::to_value)
    }
}

/// A value that outlives the call that gave it.
#[cfg(feature = "layer")]
#[derive(Clone)]
pub(crate) enum OwnedValue {
    Text(String),
    Other(Value<'static>),
}

#[cfg(feature = "layer")]
impl From<Value<'_>> for OwnedValue {
    fn from(value: Value<'_>) -> Self {
        Self::Other(match value {
            Value::Text(text) => return Self::Text(text.into()),
            Value::Bool(truth) => Value::Bool(truth),
            Value::Unsigned(number) => Value::Unsigned(number),
            Value::Signed(number) => Value::Signed(number),
            Value::F32(number) => Value::F32(number),
            Value::F64(number) => Value::F64(number),
            Value::Address(address) => Value::Address(address),
            _ => Value::Absent,
        })
    }
}

#[cfg(feature = "layer")]
#[diagnostic::do_not_recommend]
impl ToValue for OwnedValue {
    fn to_value(&self) -> Value<'_> {
        match self {
            Self::Text(text) => Value::Text(text),
            Self::Other(value) => *value,
        }
    }
}

/// Runs a user's `Display` or `Debug`, which may itself hold markers. Call it before the event, so
/// that the cost is not charged to the range.
///
/// It stops just past the 16 KiB at which a text value is cut. A panic ends the text with
/// `…[panicked]`, and a call nested more than four deep gives no text.
#[inline]
pub fn formatted(arguments: fmt::Arguments<'_>) -> String {
    /// A marker in a `fmt` that shows `self` would otherwise recurse without end.
    const MAX_DEPTH: u8 = 4;
    thread_local!(static DEPTH: Cell<u8> = const { Cell::new(0) });

    let depth = DEPTH.get();
    if depth == MAX_DEPTH {
        // Not even a note, since the allocator may be what holds the marker.
        return String::new();
    }
    DEPTH.set(depth + 1);
    let mut text = Bounded(String::new());
    // The program would not have run this code without us, so its failure must not spread.
    let write = || catch_unwind(AssertUnwindSafe(|| text.write_fmt(arguments)));
    if crate::os::unnoticed(write).is_err() {
        text.0 += "…[panicked]";
    }
    DEPTH.set(depth);
    text.0
}

/// Stops the formatting just past the length at which text is cut.
struct Bounded(String);

impl Write for Bounded {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let room = (Value::MAX_TEXT + 1).saturating_sub(self.0.len());
        self.0.push_str((room..text.len()).find_map(|end| text.get(..end)).unwrap_or(text));
        if text.len() > room { Err(fmt::Error) } else { Ok(()) }
    }
}
