//! Our sites as `tracing` callsites, which must be static and are made here on first use.
//!
//! `FieldSet::value_set` is the only way to give such a callsite its values. `tracing-core` leaves
//! it out of its documentation, but released versions of `tracing` call it, so it cannot go in 0.1.

use crate::names::OWN_TARGET;
use debugcaps_trace::journal::Event;
use debugcaps_trace::{Site, Value};
use std::collections::BTreeMap;
use std::sync::{OnceLock, PoisonError, RwLock};
use tracing::field::{self, Field, FieldSet, ValueSet};
use tracing::subscriber::Interest;
use tracing::{Level, Metadata};
use tracing_core::{Callsite, Kind, identify_callsite};

/// A span's name is static, so a name known only at run time goes here, as OpenTelemetry expects.
const RUN_TIME_NAME: &str = "otel.name";
/// An event's name, where subscribers look for it.
const MESSAGE: &str = "message";
/// A span's fields are fixed too, so what `record` adds goes here as `key=value` text.
const RECORDED: &str = "recorded";
const MAX_FIELDS: usize = Site::MAX_KEYS + 2;

struct Leaked(OnceLock<Metadata<'static>>);

impl Callsite for Leaked {
    fn set_interest(&self, _: Interest) {}

    fn metadata(&self) -> &Metadata<'_> {
        self.0.get().expect("set before the callsite is registered")
    }
}

/// The metadata of a span or an event from `site`. Its first field holds the name.
pub(super) fn metadata(site: &'static Site, is_span: bool) -> &'static Metadata<'static> {
    static KNOWN: RwLock<BTreeMap<(u32, bool), &'static Metadata<'static>>> =
        RwLock::new(BTreeMap::new());
    let key = (site.index(), is_span);
    if let Some(known) = KNOWN.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
        return known;
    }
    let (first, kind) = if is_span { (RUN_TIME_NAME, Kind::SPAN) } else { (MESSAGE, Kind::EVENT) };
    let names: Vec<_> = [first]
        .into_iter()
        .chain(site.keys().iter().copied())
        .chain(is_span.then_some(RECORDED))
        .collect();
    let target = format!("{OWN_TARGET}{}", site.category()).leak();
    let callsite: &'static Leaked = Box::leak(Box::new(Leaked(OnceLock::new())));
    let fields = FieldSet::new(names.leak(), identify_callsite!(callsite));
    let metadata = callsite.0.get_or_init(|| {
        Metadata::new(site.name(), target, Level::INFO, None, None, None, fields, kind)
    });
    // Filters that match on span names learn of them here.
    tracing_core::callsite::register(callsite);
    KNOWN.write().unwrap_or_else(PoisonError::into_inner).entry(key).or_insert(metadata)
}

/// Calls `action` with the event's name and arguments as the fields of `metadata`.
pub(super) fn with_values<T>(
    metadata: &Metadata<'_>,
    event: &Event<'_>,
    action: impl FnOnce(&ValueSet<'_>) -> T,
) -> T {
    let name = if metadata.is_span() { event.name } else { Some(event.name()) };
    let arguments = event.values.iter().take(event.site.keys().len()).map(typed);
    let values: Vec<_> = [name.map(|name| Box::new(field::display(name)) as _)]
        .into_iter()
        .chain(arguments)
        .collect();
    let fields: Vec<Field> = metadata.fields().iter().collect();
    // Only arrays are accepted, so this one is padded with fields that have no value.
    let pairs: [_; MAX_FIELDS] = std::array::from_fn(|index| {
        (fields.get(index).unwrap_or(&fields[0]), values.get(index).and_then(Option::as_deref))
    });
    action(&metadata.fields().value_set(&pairs))
}

/// Calls `action` with `text` as a span's `recorded` field.
pub(super) fn with_recorded(
    metadata: &Metadata<'_>,
    text: &str,
    action: impl FnOnce(&ValueSet<'_>),
) {
    if let Some(field) = metadata.fields().iter().last() {
        action(
            &metadata.fields().value_set(&[(
                &field,
                Some(&field::display(text.trim_start()) as &dyn field::Value),
            )]),
        );
    }
}

fn typed<'a>(value: &Value<'a>) -> Option<Box<dyn field::Value + 'a>> {
    Some(match *value {
        Value::Absent => return None,
        Value::Bool(truth) => Box::new(truth),
        Value::Unsigned(number) => Box::new(number),
        Value::Signed(number) => Box::new(number),
        Value::F32(number) => Box::new(number),
        Value::F64(number) => Box::new(number),
        Value::Text(text) => Box::new(text),
        other => Box::new(field::display(other)),
    })
}
