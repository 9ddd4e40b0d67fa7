//! The fields of a span or an event, as our values.

use crate::value::{OwnedValue, ToValue, formatted};
use debugcaps_trace::Value;
use std::fmt;
use tracing::field::{Field, Visit};

/// Values by field index.
#[derive(Default)]
pub(super) struct Fields(Vec<OwnedValue>);

impl Fields {
    pub(super) fn set(&mut self, index: usize, value: impl Into<OwnedValue>) {
        self.0.resize(self.0.len().max(index + 1), Value::Absent.into());
        self.0[index] = value.into();
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those that have a value, each with its index.
    pub(super) fn given(self) -> impl Iterator<Item = (usize, OwnedValue)> {
        self.0.into_iter().enumerate().filter(|(_, value)| value.to_value() != Value::Absent)
    }

    /// Gives `action` the text of the field `name_at`, and the values of the others.
    pub(super) fn with_values<T>(
        &self,
        name_at: Option<usize>,
        action: impl FnOnce(Option<&str>, &[Value<'_>]) -> T,
    ) -> T {
        let (mut few, mut many) = ([Value::Absent; 8], Vec::new());
        let values = few.get_mut(..self.0.len()).unwrap_or_else(|| {
            many.resize(self.0.len(), Value::Absent);
            &mut many
        });
        let mut name = None;
        for (index, field) in self.0.iter().enumerate() {
            match field.to_value() {
                Value::Text(text) if name_at == Some(index) => name = Some(text),
                value => values[index] = value,
            }
        }
        action(name, values)
    }
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.set(field.index(), OwnedValue::Text(formatted(format_args!("{value:?}"))));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field.index(), Value::Text(value));
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.set(field.index(), Value::Bool(value));
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.set(field.index(), Value::Signed(value));
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.set(field.index(), Value::Unsigned(value));
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.set(field.index(), Value::F64(value));
    }
}

/// Leaves out what would run the user's `Debug` or `Display`, for a span that may never be recorded.
pub(super) struct Unformatted<'a>(pub(super) &'a mut Fields);

impl Visit for Unformatted<'_> {
    fn record_debug(&mut self, _: &Field, _: &dyn fmt::Debug) {}

    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.record_str(field, value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.0.record_bool(field, value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.0.record_i64(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.0.record_u64(field, value);
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.0.record_f64(field, value);
    }
}
